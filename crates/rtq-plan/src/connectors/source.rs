//! What the planner asks of a source's connector.

use arrow::datatypes::Fields;
use rtq_api::{RealTimeQuerySpec, RecordId, SchemaRegistry, Source};

use super::Origin;
use crate::report::Report;

/// A source, and the query around it.
#[derive(Clone, Copy)]
pub(crate) struct SourceContext<'a> {
    pub query: &'a RealTimeQuerySpec,
    /// `spec.sources[0]`, say.
    pub field: &'a str,
    pub source: &'a Source,
    /// The sources before it in the spec.
    pub earlier: &'a [Source],
}

/// A connector's part of a source's spec, as the user wrote it.
pub(crate) trait SourceSpec {
    /// `field` is its own, such as `spec.sources[0].kafka`. Harmless values stand in for bad ones.
    fn check(&self, field: &str, context: &SourceContext, report: &mut Report) -> Origin;

    /// The field that says where a first start reads from, and its value.
    fn start(&self) -> Option<(&'static str, &str)> {
        None
    }

    /// Writes out the defaults that a later release must not change under a running query.
    fn fill_defaults(&mut self);
}

/// A connector's part of a source, checked.
pub(crate) trait SourceConnector {
    /// Its operator in `status.plan`, such as `KafkaSource`.
    fn operator(&self) -> &'static str;

    /// The columns of a record, as they are without a `format` and under `_metadata` with one.
    fn raw_fields(&self) -> Fields;

    /// Whether its records are rows of those columns, and have no bytes for a `format` to decode.
    fn gives_rows(&self) -> bool {
        false
    }

    /// The name by which a sink with no `format` writes this raw column, if a plain copy keeps it.
    fn copied_as(&self, _column: &str) -> Option<&'static str> {
        None
    }

    /// The most tasks that the spec allows.
    fn max_partitions(&self) -> Option<u32> {
        None
    }

    /// The number of partitions, if the spec alone tells it.
    fn known_partitions(&self) -> Option<u32> {
        None
    }

    fn max_offsets_per_trigger(&self) -> Option<u32> {
        None
    }

    /// The name of its topic or stream, if it reads just one. Default subjects are named after it.
    fn only_topic(&self) -> Option<&str> {
        None
    }

    /// A Schema Registry that takes the place of the shared one.
    fn registry(&self) -> Option<&SchemaRegistry> {
        None
    }

    /// Checks an entry of `skip`, whose numbers are not negative.
    fn check_skip(&self, field: String, record: &RecordId, report: &mut Report);

    /// What preflight checks of it, in words that follow "deferred:".
    fn deferred_check(&self) -> Option<&'static str> {
        None
    }
}

/// For an entry of `skip` that names another `kind` of thing, such as a topic, than its source reads.
pub(super) fn warn_of_unused_skip(field: String, kind: &str, name: &str, report: &mut Report) {
    let message = format!("This source doesn't read the {kind} `{name}`, so nothing is skipped.");
    report.warn(rtq_codes::UNUSED_SKIP, field, message);
}
