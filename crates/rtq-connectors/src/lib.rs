//! Sources and sinks, behind the traits [`Source`] and [`Sink`].
//!
//! ```text
//! kafka::open_source   ─┐                                          ┌─▶ open_sink (Kafka, Postgres, console)
//! kinesis::open_source ─┼─ Records ─▶ Decoder ─▶ the engine ─ rows ┼─▶ json_lines_sink
//! file::open_source    ─┘                                          └─▶ open_dead_letters
//! ```
//!
//! Opening a connector may wait for the network. No method of an open one does: it calls a
//! [`Waker`] when there is something to do.

mod aws;
mod dead_letter;
mod decoder;
pub mod file;
mod file_format;
mod fingerprint;
mod headers;
mod json_lines;
pub mod kafka;
pub mod kinesis;
mod ledger;
pub mod output_file;
mod part_decoder;
mod playback;
pub mod postgres;
mod records;
pub mod registry;
mod script;
mod secrets;
mod sink;
mod source;
mod threads;
mod waker;

use std::sync::Arc;

use rtq_api::Fault;
use rtq_formats::Zone;
use rtq_plan::SinkPlan;

pub use dead_letter::{DeadLetter, dead_letter_batch};
pub use decoder::Decoder;
pub use file_format::FileFormat;
pub use fingerprint::Fingerprint;
pub use json_lines::{json_lines_sink, json_lines_sink_with};
pub use kafka::sink::open_dead_letters;
pub use part_decoder::DecoderSetup;
pub use playback::play;
pub use records::{Header, Headers, Record, Records};
pub use script::Script;
pub use secrets::Secrets;
pub use sink::{Sink, SinkEvent, WriterFence};
pub use source::{End, Partition, Position, Share, Source};
pub use waker::Waker;

/// Opens the plan's sink, which is full once `memory_bytes` of its output are unacknowledged.
pub fn open_sink(
    plan: &SinkPlan,
    zone: &Zone,
    memory_bytes: u64,
    secrets: &Secrets,
) -> Result<Arc<dyn Sink>, Fault> {
    if let Some(table) = &plan.spec.postgres {
        return postgres::open(table, plan, zone, memory_bytes, secrets);
    }
    match plan.destination.kafka() {
        Some(target) => kafka::sink::open(plan, target, zone, memory_bytes, secrets),
        None => Ok(json_lines_sink(plan, zone, Box::new(std::io::stdout()))),
    }
}
