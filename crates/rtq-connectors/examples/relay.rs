//! The floor for latency: copies one topic to another with librdkafka, and does nothing else.
//!
//! It has the settings of rtq's source and sink, starts at the latest offsets, and prints `ready`
//! once it is reading.

mod clients;

use anyhow::Context;
use clap::Parser;
use rdkafka::Message;
use rdkafka::producer::BaseRecord;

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
    let producer = clients::producer(&args.bootstrap, &args.out_topic)?;
    let consumer = clients::consumer(&args.bootstrap, &args.in_topic, MEMORY_BYTES)?;
    println!("ready");

    for message in consumer.iter() {
        let message = message.context("reading")?;
        let mut record = BaseRecord::<[u8], [u8]>::to(&args.out_topic);
        (record.key, record.payload) = (message.key(), message.payload());
        producer
            .send(record)
            .map_err(|(error, _)| error)
            .context("writing")?;
    }
    Ok(())
}
