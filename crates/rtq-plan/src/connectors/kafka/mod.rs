//! Kafka as a source, as a sink, and as the place for dead letters.

mod connection;
mod dead_letter;
mod encoding;
mod properties;
mod security;
mod sink;
mod source;
mod subscription;

use rtq_api::{RealTimeQuerySpec, SchemaRegistry};

pub use dead_letter::DeadLetterPlan;
pub use sink::KafkaDestination;
pub use source::KafkaPlan;
pub use subscription::{Start, StartOffset, Topics};

use crate::report::Report;

const DEFERRED_CHECK: &str = "that the brokers answer, and the topics exist";

/// Checks `spec.kafka`.
pub(crate) fn check_shared(spec: &RealTimeQuerySpec, report: &mut Report) {
    if let Some(shared) = &spec.kafka {
        connection::check("spec.kafka", shared, report);
    }
}

/// The Schema Registry of every source that has none of its own, whatever its connector.
pub(crate) fn shared_registry(spec: &RealTimeQuerySpec) -> Option<&SchemaRegistry> {
    spec.kafka.as_ref()?.schema_registry.as_ref()
}
