//! librdkafka's settings: our defaults, the user's `properties` over them, and those that the
//! guarantees rest on, which validation keeps out of `properties`.

use rdkafka::ClientConfig;
use rtq_api::{Fault, KafkaConnection};

use super::config_error::invalid;
use super::security::event_hubs;

type Settings = &'static [(&'static str, &'static str)];

const DEFAULTS: Settings = &[
    ("client.id", "rtq"),
    ("reconnect.backoff.max.ms", "1000"),
    ("retry.backoff.ms", "20"),
    ("retry.backoff.max.ms", "500"),
    ("socket.keepalive.enable", "true"),
    ("socket.timeout.ms", "30000"),
    ("socket.connection.setup.timeout.ms", "10000"),
    ("topic.metadata.refresh.interval.ms", "10000"),
    ("topic.metadata.propagation.max.ms", "10000"),
    ("enable.metrics.push", "false"),
];

const CONSUMER_DEFAULTS: Settings = &[
    ("isolation.level", "read_committed"),
    ("check.crcs", "true"),
    ("fetch.queue.backoff.ms", "5"),
    ("fetch.error.backoff.ms", "50"),
];

const PRODUCER_DEFAULTS: Settings = &[("linger.ms", "0"), ("partitioner", "murmur2_random")];

const FIXED: Settings = &[("allow.auto.create.topics", "false")];

const CONSUMER_FIXED: Settings = &[
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("auto.offset.reset", "error"),
    ("enable.partition.eof", "true"),
];

const PRODUCER_FIXED: Settings = &[
    // Retries for ever, in order.
    ("enable.idempotence", "true"),
    ("message.timeout.ms", "0"),
    ("delivery.report.only.error", "false"),
];

pub(super) const MAX_MESSAGE_BYTES: &str = "message.max.bytes";
pub(super) const MAX_QUEUED_ROWS: &str = "queue.buffering.max.messages";
pub(super) const MAX_QUEUED_KIBIBYTES: &str = "queue.buffering.max.kbytes";

/// A waiting fetch returns with the first record. The wait only delays a partition that starts
/// meanwhile, and sets how often an idle source wakes.
pub(super) const FETCH_WAIT_MS: u16 = 100;

/// About what librdkafka keeps for a message beside its bytes.
pub(super) const MESSAGE_OVERHEAD: usize = 400;

/// How many bytes of records a consumer queues ahead of the engine. More than the upper bound would
/// only fall out of the processor's cache before it is read.
pub(super) fn prefetch_bytes(memory_bytes: u64) -> usize {
    (memory_bytes / 4).clamp(256 << 10, 4 << 20) as usize
}

/// The size of a fetch. A broker answers one in each round trip, so a backlog needs large ones. An
/// answer stays compressed until the queue has room for its records, so only its own size counts.
fn fetch_bytes(connection: &KafkaConnection, memory_bytes: u64, partitions: usize) -> u64 {
    // Several brokers may answer together, though no more than there are partitions.
    let brokers = partitions.clamp(1, 8) as u64;
    let bytes = (memory_bytes / 2 / brokers).clamp(16 << 10, 1 << 20);
    // librdkafka wants room for an answer's framing, and itself refuses a value that is no number.
    match count(connection, "receive.message.max.bytes") {
        Ok(Some(most)) => bytes.min(most.saturating_sub(512).max(1000) as u64),
        _ => bytes,
    }
}

/// The settings of a source that may use `memory_bytes` for so many partitions.
pub fn consumer(
    connection: &KafkaConnection,
    memory_bytes: u64,
    partitions: usize,
) -> ClientConfig {
    let prefetch = prefetch_bytes(memory_bytes);
    let fetch = fetch_bytes(connection, memory_bytes, partitions);
    let mut config = with_defaults(CONSUMER_DEFAULTS);
    config
        .set("queued.max.messages.kbytes", (prefetch >> 10).to_string())
        // The limit above counts only the records' own bytes.
        .set(
            "queued.min.messages",
            (prefetch / MESSAGE_OVERHEAD).to_string(),
        )
        .set("fetch.wait.max.ms", FETCH_WAIT_MS.to_string())
        .set("fetch.max.bytes", fetch.to_string());
    finish(&mut config, connection, CONSUMER_FIXED);
    // To a consumer this is only the least that `fetch.max.bytes` may be.
    config.set(MAX_MESSAGE_BYTES, "1000");
    config
}

/// The settings of a sink.
pub fn producer(connection: &KafkaConnection) -> ClientConfig {
    let mut config = with_defaults(PRODUCER_DEFAULTS);
    finish(&mut config, connection, PRODUCER_FIXED);
    // The sink applies these limits itself, as backpressure. librdkafka would refuse a message.
    config
        .set(MAX_QUEUED_ROWS, "0")
        .set(MAX_QUEUED_KIBIBYTES, i32::MAX.to_string());
    config
}

/// Whether records may wait in lanes. A producer that lingers needs them all at hand to fill its
/// batches, and another partitioner would mix the lanes within a partition.
pub(super) fn suits_buffers(connection: &KafkaConnection) -> bool {
    let config = producer(connection);
    config.get("linger.ms") == Some("0") && config.get("partitioner") == Some("murmur2_random")
}

/// The value of one of the user's properties that must be a count.
pub(super) fn count(connection: &KafkaConnection, name: &str) -> Result<Option<usize>, Fault> {
    let value = connection
        .properties
        .get(name)
        .map(|text| text.trim().parse());
    value
        .transpose()
        .map_err(|_| invalid(format!("{name} must be a whole number")))
}

fn with_defaults(defaults: Settings) -> ClientConfig {
    let mut config = ClientConfig::new();
    for (name, value) in DEFAULTS.iter().chain(defaults) {
        config.set(*name, *value);
    }
    config
}

fn finish(config: &mut ClientConfig, connection: &KafkaConnection, fixed: Settings) {
    if connection.event_hubs.is_some() {
        for (name, value) in event_hubs::DEFAULTS {
            config.set(*name, *value);
        }
    }
    for (name, value) in &connection.properties {
        // Given both names of this setting, librdkafka would take whichever came last.
        let name = if name == "queue.buffering.max.ms" {
            "linger.ms"
        } else {
            name
        };
        config.set(name, value);
    }
    for (name, value) in FIXED.iter().chain(fixed) {
        config.set(*name, *value);
    }
    config.set(
        "bootstrap.servers",
        connection.bootstrap_servers.as_deref().unwrap_or_default(),
    );
}
