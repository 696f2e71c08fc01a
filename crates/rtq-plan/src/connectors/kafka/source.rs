//! Checks what a Kafka source reads.

use arrow::datatypes::{DataType, Fields};
use rtq_api::{KafkaConnection, KafkaSource, RecordId, SchemaRegistry};
use rtq_formats::types::{fields_of, timestamp};

use super::subscription::{self, Start, Topics};
use super::{DEFERRED_CHECK, connection};
use crate::connectors::sink::headers_type;
use crate::connectors::source::warn_of_unused_skip;
use crate::connectors::{Origin, SourceConnector, SourceContext, SourceSpec};
use crate::report::Report;
use crate::{Trigger, defaults};

/// A broker then answers a trickle ten times a second, and not once for each record. No fetch is
/// limited to less.
const FETCH_MIN_BYTES: &str = "16384";

#[derive(Clone)]
pub struct KafkaPlan {
    /// The source's own settings over the shared ones.
    pub connection: KafkaConnection,
    pub topics: Topics,
    pub start: Start,
    pub fail_on_data_loss: bool,
    pub include_headers: bool,
    /// Whether anything needs the headers: the query, or a dead letter.
    pub reads_headers: bool,
    pub group_id: Option<String>,
    pub skip: Vec<RecordId>,
    max_partitions: Option<u32>,
    max_offsets_per_trigger: Option<u32>,
}

impl SourceSpec for KafkaSource {
    fn check(&self, field: &str, context: &SourceContext, report: &mut Report) -> Origin {
        let query = context.query;
        let mut connection =
            connection::merge(field, self.connection(), query.kafka.as_ref(), report);
        let topics = subscription::topics(field, self, report);
        let start = subscription::start(field, self, topics.as_ref(), report);
        if (self.group_id.as_ref()).is_some_and(|id| id.trim().is_empty()) {
            report.invalid(
                format!("{field}.groupId"),
                "The group's name is empty. Name one, or remove `groupId`.",
            );
        }
        let limit_field = format!("{field}.maxOffsetsPerTrigger");
        let limit = (self.max_offsets_per_trigger)
            .map(|most| report.count(&limit_field, most, 1..=u32::MAX));
        if !Trigger::of(query).is_real_time() {
            // Gives up latency for cheaper fetches, unless the user's properties say otherwise.
            let least = connection.properties.entry("fetch.min.bytes".to_owned());
            least.or_insert_with(|| FETCH_MIN_BYTES.to_owned());
        } else if limit.is_some() {
            report.conflict(
                limit_field,
                "The trigger `realTime` has no batches to limit. Set the source's `maxRecordsPerSecond` instead, or use `processingTime` or `availableNow`.",
            );
        }
        Origin::Kafka(Box::new(KafkaPlan {
            connection,
            topics: topics.unwrap_or(Topics::Names(Vec::new())),
            start,
            fail_on_data_loss: (self.fail_on_data_loss).unwrap_or(defaults::FAIL_ON_DATA_LOSS),
            include_headers: self.include_headers,
            reads_headers: self.include_headers || query.dead_letter.is_some(),
            group_id: self.group_id.clone(),
            skip: context.source.skip.clone(),
            max_partitions: self.max_partitions,
            max_offsets_per_trigger: limit,
        }))
    }

    fn start(&self) -> Option<(&'static str, &str)> {
        let time = (self.starting_timestamp.as_deref()).map(|it| ("startingTimestamp", it));
        time.or((self.starting_offsets.as_deref()).map(|it| ("startingOffsets", it)))
    }

    fn fill_defaults(&mut self) {
        (self.fail_on_data_loss).get_or_insert(defaults::FAIL_ON_DATA_LOSS);
    }
}

impl SourceConnector for KafkaPlan {
    fn operator(&self) -> &'static str {
        "KafkaSource"
    }

    /// As Spark has them.
    fn raw_fields(&self) -> Fields {
        let columns = [
            ("key", DataType::Binary),
            ("value", DataType::Binary),
            ("topic", DataType::Utf8),
            ("partition", DataType::Int32),
            ("offset", DataType::Int64),
            ("timestamp", timestamp()),
            ("timestampType", DataType::Int32),
        ];
        let headers = self.include_headers.then(|| ("headers", headers_type()));
        fields_of(columns.into_iter().chain(headers))
    }

    fn copied_as(&self, column: &str) -> Option<&'static str> {
        ["key", "value", "headers"]
            .into_iter()
            .find(|it| *it == column)
    }

    fn max_partitions(&self) -> Option<u32> {
        self.max_partitions
    }

    fn known_partitions(&self) -> Option<u32> {
        match &self.topics {
            Topics::Assigned(topics) => Some(topics.values().map(|it| it.len() as u32).sum()),
            Topics::Names(_) | Topics::Pattern(_) => None,
        }
    }

    fn max_offsets_per_trigger(&self) -> Option<u32> {
        self.max_offsets_per_trigger
    }

    fn only_topic(&self) -> Option<&str> {
        match &self.topics {
            Topics::Names(names) if names.len() == 1 => Some(&names[0]),
            Topics::Assigned(topics) if topics.len() == 1 => {
                topics.keys().next().map(String::as_str)
            }
            _ => None,
        }
    }

    fn registry(&self) -> Option<&SchemaRegistry> {
        self.connection.schema_registry.as_ref()
    }

    fn check_skip(&self, field: String, record: &RecordId, report: &mut Report) {
        // Names that were refused say nothing of what is read.
        let is_known = self.topics != Topics::Names(Vec::new());
        if record.sequence_number.is_some() {
            report.invalid(field, "A record of Kafka has no `sequenceNumber`. Copy the entry from `status.lastError.record`.");
        } else if is_known && !self.topics.may_include(&record.topic) {
            warn_of_unused_skip(field, "topic", &record.topic, report);
        }
    }

    fn deferred_check(&self) -> Option<&'static str> {
        Some(DEFERRED_CHECK)
    }
}
