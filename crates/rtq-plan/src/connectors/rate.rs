//! Checks a `rate` source.

use std::collections::BTreeSet;

use arrow::datatypes::{DataType, Fields};
use rtq_api::{RateSource, RecordId};
use rtq_formats::types::{fields_of, timestamp};

use super::source::warn_of_unused_skip;
use super::{Origin, SourceConnector, SourceContext, SourceSpec};
use crate::report::Report;

const DEFAULT_ROWS_PER_SECOND: u32 = 1;

#[derive(Clone)]
pub struct RatePlan {
    /// The source's name, which its records have as their topic.
    pub name: String,
    pub rows_per_second: u32,
    /// The values to pass over.
    pub skip: BTreeSet<i64>,
}

impl SourceSpec for RateSource {
    fn check(&self, field: &str, context: &SourceContext, report: &mut Report) -> Origin {
        let (source, rate) = (
            context.source,
            self.rows_per_second.unwrap_or(DEFAULT_ROWS_PER_SECOND),
        );
        let ours = source.skip.iter().filter(|it| it.topic == source.name);
        Origin::Rate(Box::new(RatePlan {
            name: source.name.clone(),
            rows_per_second: report.count(&format!("{field}.rowsPerSecond"), rate, 1..=u32::MAX),
            skip: ours.map(|record| record.offset).collect(),
        }))
    }

    fn fill_defaults(&mut self) {
        self.rows_per_second.get_or_insert(DEFAULT_ROWS_PER_SECOND);
    }
}

impl SourceConnector for RatePlan {
    fn operator(&self) -> &'static str {
        "RateSource"
    }

    /// As Spark has them.
    fn raw_fields(&self) -> Fields {
        fields_of([("timestamp", timestamp()), ("value", DataType::Int64)])
    }

    fn gives_rows(&self) -> bool {
        true
    }

    fn known_partitions(&self) -> Option<u32> {
        Some(1)
    }

    fn check_skip(&self, field: String, record: &RecordId, report: &mut Report) {
        if record.topic != self.name {
            warn_of_unused_skip(field, "topic", &record.topic, report);
        }
    }
}
