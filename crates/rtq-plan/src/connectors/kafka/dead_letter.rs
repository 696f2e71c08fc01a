//! Checks the topic that takes dead letters.

use rtq_api::{KafkaConnection, RealTimeQuerySpec};

use super::sink::KafkaDestination;
use crate::connectors::Origin;
use crate::defaults;
use crate::report::Report;

#[derive(Clone, Debug)]
pub struct DeadLetterPlan {
    pub connection: KafkaConnection,
    pub topic: String,
    pub max_per_minute: u32,
    pub late_rows: bool,
}

impl DeadLetterPlan {
    /// `origins` are the query's sources, by name.
    pub(crate) fn check(
        spec: &RealTimeQuerySpec,
        origins: &[(&str, &Origin)],
        report: &mut Report,
    ) -> Option<Self> {
        let (dead_letter, topic_field) =
            (spec.dead_letter.as_ref()?, "spec.deadLetter.kafka.topic");
        let destination =
            KafkaDestination::check("spec.deadLetter.kafka", &dead_letter.kafka, spec, report);
        let most = (dead_letter.max_per_minute).unwrap_or(defaults::DEAD_LETTERS_PER_MINUTE);
        let max_per_minute = report.count("spec.deadLetter.maxPerMinute", most, 1..=u32::MAX);
        if let Some(message) = destination.find_loop(origins) {
            report.error(rtq_codes::TOPIC_LOOP, topic_field, message);
        }
        let Some(topic) = destination.topic else {
            report.missing(topic_field, "Name the topic that takes dead letters.");
            return None;
        };
        Some(Self {
            connection: destination.connection,
            topic,
            max_per_minute,
            late_rows: dead_letter.late_rows,
        })
    }

    pub(crate) fn deferred_check(&self) -> &'static str {
        super::DEFERRED_CHECK
    }
}
