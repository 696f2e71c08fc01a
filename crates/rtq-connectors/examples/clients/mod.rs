//! Plain librdkafka clients with the settings of rtq's source and sink.

use std::time::Duration;

use anyhow::ensure;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{DefaultProducerContext, Producer as _, ThreadedProducer};
use rdkafka::{Offset, TopicPartitionList};
use rtq_api::KafkaConnection;
use rtq_connectors::kafka::settings;

pub const TIMEOUT: Duration = Duration::from_secs(30);

/// Those of the benchmarks' topics.
const PARTITIONS: usize = 2;

pub type Producer = ThreadedProducer<DefaultProducerContext>;

fn connection(bootstrap: &str) -> KafkaConnection {
    KafkaConnection {
        bootstrap_servers: Some(bootstrap.to_owned()),
        ..Default::default()
    }
}

/// A producer whose first record waits for nothing.
pub fn producer(bootstrap: &str, topic: &str) -> anyhow::Result<Producer> {
    let producer: Producer = settings::producer(&connection(bootstrap)).create()?;
    // librdkafka asks for its producer id when it gets metadata while connected to a real broker.
    producer.client().fetch_watermarks(topic, 0, TIMEOUT)?;
    producer.client().fetch_metadata(Some(topic), TIMEOUT)?;
    Ok(producer)
}

/// A consumer of all that is written to `topic` from now on.
pub fn consumer(bootstrap: &str, topic: &str, memory_bytes: u64) -> anyhow::Result<BaseConsumer> {
    let consumer: BaseConsumer =
        settings::consumer(&connection(bootstrap), memory_bytes, PARTITIONS)
            // `assign` needs a group's name, though the group is never joined.
            .set("group.id", "bench")
            // Only a watermark has a use for these events.
            .set("enable.partition.eof", "false")
            .create()?;
    let metadata = consumer.fetch_metadata(Some(topic), TIMEOUT)?;
    let mut start = TopicPartitionList::new();
    for partition in metadata
        .topics()
        .iter()
        .flat_map(|topic| topic.partitions())
    {
        let (_, end) = consumer.fetch_watermarks(topic, partition.id(), TIMEOUT)?;
        start.add_partition_offset(topic, partition.id(), Offset::Offset(end))?;
    }
    ensure!(start.count() > 0, "there is no topic {topic}");
    consumer.assign(&start)?;
    Ok(consumer)
}
