//! Apache Kafka as a source and as a sink.
//!
//! A source joins no consumer group: checkpoints hold the offsets, and every thread works out its
//! own partitions. Records go from librdkafka's queue straight to the engine's thread.
//!
//! ```text
//! enumerator ─ positions ─▶ reader ◀─ watcher
//! writer ─▶ partition buffers ─▶ librdkafka ─▶ delivery reports ─▶ acknowledgements
//! ```

mod assignment;
mod cluster;
mod columns;
mod config_error;
mod connector;
mod cursor;
mod delivery;
mod enumerator;
mod fetch_wait;
mod group_offsets;
mod layout;
mod log;
mod native;
mod part_encoder;
mod partition_buffers;
mod producer;
mod reader;
mod security;
pub mod settings;
mod sink;
mod subscription;
mod watcher;

pub use connector::{KafkaSink, KafkaSource};
pub use enumerator::{check_topic, count_partitions, resolve};
pub use reader::open_reader;
pub use security::{CertificateWatch, event_hubs};
pub use sink::open_dead_letters;
