//! Sets up topics on the test broker, through the `rdkafka` crate's own clients.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Instant, SystemTime};

use futures::executor::block_on;
use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rtq_connectors::{Position, Secrets, Share, kafka};
use rtq_plan::KafkaPlan;
use serde_json::{Value, json};

use crate::driver::{Reader, TIMEOUT, plan};

pub const MEMORY: u64 = 16 << 20;

pub fn servers() -> String {
    std::env::var("RTQ_TEST_KAFKA").expect("RTQ_TEST_KAFKA names a broker; `make test` starts one")
}

fn config() -> ClientConfig {
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", servers())
        .set("allow.auto.create.topics", "false");
    config
}

pub fn unique_name() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros();
    format!(
        "connectors-{time}-{}",
        COUNT.fetch_add(1, Ordering::Relaxed)
    )
}

pub fn topic(partitions: i32) -> String {
    topic_with(partitions, &[])
}

/// Returns once every partition is served.
pub fn topic_with(partitions: i32, settings: &[(&str, &str)]) -> String {
    let name = unique_name();
    let mut new = NewTopic::new(&name, partitions, TopicReplication::Fixed(1));
    new.config = settings.to_vec();
    let admin: AdminClient<DefaultClientContext> = config().create().unwrap();
    for result in block_on(admin.create_topics([&new], &AdminOptions::new())).unwrap() {
        result.unwrap();
    }
    let deadline = Instant::now() + TIMEOUT;
    for partition in 0..partitions {
        while let Err(error) = admin
            .inner()
            .fetch_watermarks(&name, partition, TIMEOUT / 60)
        {
            assert!(Instant::now() < deadline, "{error}");
        }
    }
    name
}

/// Writes values to one partition. A value's timestamp is 1000 ms times its place, counted from 1.
pub fn produce(topic: &str, partition: i32, values: impl IntoIterator<Item = impl ToString>) {
    let producer: BaseProducer = config().set("enable.idempotence", "true").create().unwrap();
    producer
        .client()
        .fetch_metadata(Some(topic), TIMEOUT)
        .unwrap();
    for (value, place) in values.into_iter().zip(1..) {
        let value = value.to_string();
        let record = BaseRecord::<(), _>::to(topic)
            .partition(partition)
            .payload(&value);
        producer.send(record.timestamp(place * 1000)).unwrap();
    }
    producer.flush(TIMEOUT).unwrap();
}

/// A raw source with these `kafka` options.
pub fn source(options: Value) -> KafkaPlan {
    let spec = json!({
        "kafka": {"bootstrapServers": servers()},
        "sources": [{"name": "s", "kafka": options}],
    });
    plan(spec).sources[0].kafka().unwrap().clone()
}

pub fn from_beginning(topic: &str) -> KafkaPlan {
    source(json!({"subscribe": topic, "startingOffsets": "earliest"}))
}

/// Opens all of a source's partitions.
pub fn open(plan: &KafkaPlan, stored: Option<&[Position]>) -> Reader {
    let start = kafka::resolve(plan, stored, &Secrets::default()).unwrap();
    let share = Share {
        tasks: vec![0],
        of: 1,
    };
    Reader::new(kafka::open_reader(plan, &start, share, MEMORY, &Secrets::default()).unwrap())
}
