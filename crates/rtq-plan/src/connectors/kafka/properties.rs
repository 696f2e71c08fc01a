//! Checks a Kafka connection's `properties`, and gives Java's names as librdkafka's.
//! No message here repeats a value.

use std::collections::BTreeMap;

use rtq_sql::did_you_mean;

use crate::fields::credentials;
use crate::report::Report;

/// One a line. A test of rtq-connectors compares them with those of the library that is linked.
const KNOWN: &str = include_str!("librdkafka_properties.txt");

const BUFFER_MEMORY: &str = "buffer.memory";

/// Java's names, and librdkafka's for the same settings.
const RENAMED: [(&str, &str); 5] = [
    (BUFFER_MEMORY, "queue.buffering.max.kbytes"),
    ("fetch.max.wait.ms", "fetch.wait.max.ms"),
    ("max.request.size", "message.max.bytes"),
    ("receive.buffer.bytes", "socket.receive.buffer.bytes"),
    ("send.buffer.bytes", "socket.send.buffer.bytes"),
];

/// How the names of Java's other settings start, with what to do instead.
const REPLACED: &[(&[&str], &str)] = &[
    (
        &["ssl.truststore."],
        "Put the authorities in `tls.ca`, as PEM.",
    ),
    (
        &["ssl.keystore."],
        "Put the certificate in `tls.certificate` and its key in `tls.key`, as PEM.",
    ),
    (
        &["ssl.protocol", "ssl.enabled.protocols"],
        "Set `tls: {}`, which agrees on the newest version of TLS.",
    ),
    (
        &["sasl.oauthbearer.", "sasl.login.", "https.ca."],
        "For OAuth, set `sasl.oidc`.",
    ),
    (
        &["sasl.client.callback."],
        "Set `sasl.mechanism`, which is `AWS_MSK_IAM` for MSK's IAM access control.",
    ),
    (&["key.serializer", "key.deserializer"], "Set `keyFormat`."),
    (&["value.serializer", "value.deserializer"], "Set `format`."),
    (
        &["schema.registry.", "basic.auth.", "specific.avro."],
        "Set `schemaRegistry`.",
    ),
    (
        &["auto.register.schemas", "use.latest.version"],
        "Set the sink's `registerSchema`.",
    ),
    (
        &["partitioner."],
        "Keys go where Java's default puts them, unless `partitioner` names another hash.",
    ),
    (
        &["compression.gzip.", "compression.lz4.", "compression.zstd."],
        "Set `compression.level`.",
    ),
    (
        &["max.block.ms", "default.api.timeout.ms"],
        "Remove it: an outage is waited out for as long as it lasts.",
    ),
    (
        &["interceptor.classes", "metric.reporters", "metrics."],
        "Remove it: rtq runs no Java, and has metrics of its own.",
    ),
];

/// The settings that rtq owns, each with the values that change nothing, and the reason.
const OWNED: &[(&[&str], &[&str], &str)] = &[
    (
        &[
            "bootstrap.servers",
            "metadata.broker.list",
            "test.mock.num.brokers",
        ],
        &[],
        "set `bootstrapServers`",
    ),
    (
        &["group.id", "group.instance.id"],
        &[],
        "partitions are assigned by rtq; for lag tools, set the source's `groupId`",
    ),
    (
        &[
            "enable.auto.commit",
            "auto.commit.enable",
            "enable.auto.offset.store",
        ],
        &["false"],
        "offsets are kept in checkpoints; for lag tools, set the source's `groupId`",
    ),
    (
        &["auto.offset.reset"],
        &["error"],
        "it would skip records silently; set `startingOffsets` or `failOnDataLoss`",
    ),
    (
        &["enable.partition.eof"],
        &[],
        "watermarks rely on knowing where each partition ends",
    ),
    (
        &["acks", "request.required.acks"],
        &["all", "-1"],
        "a checkpoint could cover output that Kafka then loses",
    ),
    (
        &["enable.idempotence"],
        &["true"],
        "retries could reorder the updates of a key",
    ),
    (
        &["message.timeout.ms", "delivery.timeout.ms"],
        &["0"],
        "an outage is waited out for as long as it lasts",
    ),
    (
        &["retries", "message.send.max.retries"],
        &[],
        "an outage is waited out for as long as it lasts",
    ),
    (
        &["queuing.strategy"],
        &["fifo"],
        "it would reorder the updates of a key",
    ),
    (
        &["partitioner"],
        &[
            "murmur2_random",
            "murmur2",
            "consistent_random",
            "consistent",
            "fnv1a_random",
            "fnv1a",
        ],
        "the updates of a key must all go to one partition",
    ),
    (
        &["delivery.report.only.error"],
        &["false"],
        "a checkpoint waits for every record's acknowledgement",
    ),
    (
        &["transactional.id"],
        &[],
        "output is at-least-once, and uses no transactions",
    ),
    (
        &["allow.auto.create.topics"],
        &["false"],
        "a misspelt topic would be created; create topics beforehand",
    ),
    (
        &[
            "plugin.library.paths",
            "ssl.engine.location",
            "ssl.providers",
            "sasl.kerberos.kinit.cmd",
        ],
        &[],
        "it would run other code inside the workers",
    ),
];

pub(super) fn check(field: &str, properties: &BTreeMap<String, String>, report: &mut Report) {
    let advice = "Put it in a Secret, and refer to that from `sasl`, `tls` or `eventHubs`.";
    credentials::check_settings(field, properties, advice, report);
    for (name, value) in properties {
        let field = format!("{field}[{name}]");
        // librdkafka also takes a topic's settings under this prefix.
        let plain = name.strip_prefix("topic.").unwrap_or(name);
        if let Some((_, harmless, reason)) = OWNED.iter().find(|(it, ..)| it.contains(&plain)) {
            if !harmless.contains(&value.to_ascii_lowercase().as_str()) {
                let message = format!("Remove `{name}`: {reason}.");
                report.error(rtq_codes::KAFKA_PROPERTY_NOT_ALLOWED, field, message);
            }
        } else if let Some(ours) = renamed(name) {
            if properties.contains_key(ours) {
                let message = format!("`{name}` is Java's name for `{ours}`. Remove one of them.");
                report.conflict(field, message);
            } else if value.trim().parse::<i64>().is_err() {
                report.invalid(field, "Write a whole number.");
            }
        } else if !is_known(name) && !is_known(plain) && !credentials::names_a_secret(name) {
            let message = format!(
                "`{name}` is not a property of librdkafka, rtq's Kafka client. {}",
                instead_of(name)
            );
            report.error(rtq_codes::KAFKA_UNKNOWN_PROPERTY, field, message);
        }
    }
}

/// A property's name and value, as librdkafka takes them.
pub(super) fn translate((name, value): (String, String)) -> (String, String) {
    let Some(ours) = renamed(&name) else {
        return (name, value);
    };
    let number = match value.trim().parse::<u64>() {
        Ok(bytes) if name == BUFFER_MEMORY => bytes.div_ceil(1024).to_string(),
        // Each leaves the size of a socket's buffer to the system.
        _ if value.trim() == "-1" && ours.starts_with("socket.") => "0".to_owned(),
        _ => value,
    };
    (ours.to_owned(), number)
}

fn renamed(name: &str) -> Option<&'static str> {
    let (_, ours) = RENAMED.iter().find(|(java, _)| *java == name)?;
    Some(ours)
}

fn is_known(name: &str) -> bool {
    KNOWN.lines().any(|known| known == name)
}

fn instead_of(name: &str) -> String {
    // Spark's options have this prefix.
    let plain = name.strip_prefix("kafka.").unwrap_or(name);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| plain.starts_with(prefix));
    if let Some((_, advice)) = REPLACED.iter().find(|(prefixes, _)| starts(prefixes)) {
        return (*advice).to_owned();
    }
    let names = KNOWN.lines().chain(RENAMED.map(|(java, _)| java));
    let nearest = did_you_mean(plain, names);
    let meant = nearest
        .strip_prefix(" Did you mean `")
        .and_then(|it| it.strip_suffix("`?"));
    let Some(meant) = meant else {
        return "Remove it, or find its name in librdkafka's CONFIGURATION.md.".to_owned();
    };
    match OWNED.iter().find(|(names, ..)| names.contains(&meant)) {
        Some((_, [], reason)) => format!("Remove it: {reason}."),
        Some((_, [_] | [_, _], reason)) => {
            format!("Remove it, as `{meant}` can't be changed: {reason}.")
        }
        _ => format!("Did you mean `{meant}`?"),
    }
}
