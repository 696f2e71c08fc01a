//! The floor for latency: copies one topic to another with librdkafka, and does nothing else.
//!
//! It has the settings of rtq's source and sink, starts at the latest offsets, and prints `ready`
//! once it is reading.

use std::time::Duration;

use anyhow::{Context, ensure};
use clap::Parser;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::producer::{BaseRecord, DefaultProducerContext, Producer, ThreadedProducer};
use rdkafka::{Message, Offset, TopicPartitionList};
use rtq_api::KafkaConnection;
use rtq_connectors::kafka::settings;

const TIMEOUT: Duration = Duration::from_secs(30);

/// What the source of a worker with 1 GiB has.
const MEMORY_BYTES: u64 = (1 << 30) / 12;

#[derive(Parser)]
struct Args {
    bootstrap: String,
    in_topic: String,
    out_topic: String,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let connection = KafkaConnection {
        bootstrap_servers: Some(args.bootstrap),
        ..Default::default()
    };
    let producer: ThreadedProducer<DefaultProducerContext> =
        settings::producer(&connection).create()?;
    producer
        .client()
        .fetch_metadata(Some(&args.out_topic), TIMEOUT)?;
    // `assign` needs a group's name, though the group is never joined.
    let consumer: BaseConsumer = settings::consumer(&connection, MEMORY_BYTES)
        .set("group.id", "relay")
        .create()?;

    let metadata = consumer.fetch_metadata(Some(&args.in_topic), TIMEOUT)?;
    let mut start = TopicPartitionList::new();
    for partition in metadata
        .topics()
        .iter()
        .flat_map(|topic| topic.partitions())
    {
        let (_, end) = consumer.fetch_watermarks(&args.in_topic, partition.id(), TIMEOUT)?;
        start.add_partition_offset(&args.in_topic, partition.id(), Offset::Offset(end))?;
    }
    ensure!(start.count() > 0, "there is no topic {}", args.in_topic);
    consumer.assign(&start)?;
    println!("ready");

    for message in consumer.iter() {
        let message = match message {
            Err(KafkaError::PartitionEOF(_)) => continue,
            message => message.context("reading")?,
        };
        let mut record = BaseRecord::<[u8], [u8]>::to(&args.out_topic);
        (record.key, record.payload) = (message.key(), message.payload());
        producer
            .send(record)
            .map_err(|(error, _)| error)
            .context("writing")?;
    }
    Ok(())
}
