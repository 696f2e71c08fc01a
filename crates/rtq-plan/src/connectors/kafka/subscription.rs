//! Reads which partitions a Kafka source takes, and where it first starts.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use rtq_api::KafkaSource;

use super::connection::check_topic;
use crate::defaults;
use crate::report::Report;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topics {
    Names(Vec<String>),
    /// A regular expression that a whole name must match.
    Pattern(String),
    Assigned(BTreeMap<String, BTreeSet<i32>>),
}

/// Where a source with no checkpoint starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    Latest,
    Earliest,
    /// Milliseconds since 1970.
    Timestamp(i64),
    Offsets(BTreeMap<String, BTreeMap<i32, StartOffset>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartOffset {
    Earliest,
    Latest,
    At(i64),
}

impl Topics {
    /// Whether the source names this topic, or has a pattern that is only matched when it runs.
    pub(crate) fn may_include(&self, topic: &str) -> bool {
        match self {
            Self::Names(names) => names.iter().any(|name| name == topic),
            Self::Pattern(_) => true,
            Self::Assigned(topics) => topics.contains_key(topic),
        }
    }
}

pub(super) fn topics(field: &str, kafka: &KafkaSource, report: &mut Report) -> Option<Topics> {
    let alternatives = [
        ("subscribe", kafka.subscribe.is_some()),
        ("subscribePattern", kafka.subscribe_pattern.is_some()),
        ("assign", kafka.assign.is_some()),
    ];
    if !report.one_of(field, &alternatives) {
        return None;
    }
    if let Some(list) = &kafka.subscribe {
        let field = format!("{field}.subscribe");
        let names: BTreeSet<_> = list
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .collect();
        if names.is_empty() {
            report.invalid(
                &field,
                "No topic is named. List topics, with commas between them.",
            );
        }
        names
            .iter()
            .for_each(|name| check_topic(&field, name, report));
        return Some(Topics::Names(names.into_iter().map(String::from).collect()));
    }
    if let Some(pattern) = &kafka.subscribe_pattern {
        if let Err(error) = Regex::new(pattern) {
            let error = error.to_string();
            let cause = error
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            report.invalid(
                format!("{field}.subscribePattern"),
                format!("This is not a regular expression: {cause}."),
            );
        }
        return Some(Topics::Pattern(pattern.clone()));
    }
    let field = format!("{field}.assign");
    let is_sound = |partitions: &BTreeSet<i32>| partitions.first().is_some_and(|first| *first >= 0);
    match serde_json::from_str::<BTreeMap<String, BTreeSet<i32>>>(kafka.assign.as_ref()?) {
        Ok(topics) if !topics.is_empty() && topics.values().all(is_sound) => {
            topics
                .keys()
                .for_each(|name| check_topic(&field, name, report));
            Some(Topics::Assigned(topics))
        }
        _ => {
            report.invalid(
                field,
                r#"Write each topic's partitions as JSON text, such as `{"payments":[0,1]}`."#,
            );
            None
        }
    }
}

pub(super) fn start(
    field: &str,
    kafka: &KafkaSource,
    topics: Option<&Topics>,
    report: &mut Report,
) -> Start {
    if let Some(text) = &kafka.starting_timestamp {
        let field = format!("{field}.startingTimestamp");
        if kafka.starting_offsets.is_some() {
            report.conflict(
                &field,
                "Set only one of `startingOffsets` and `startingTimestamp`.",
            );
        }
        return Start::Timestamp(text.trim().parse().ok().filter(|millis| *millis >= 0).unwrap_or_else(|| {
            report.invalid(field, format!("`{text}` is not a time. Write milliseconds since 1970, such as `1741946400000`."));
            0
        }));
    }
    let field = format!("{field}.startingOffsets");
    let text = kafka
        .starting_offsets
        .as_deref()
        .unwrap_or(defaults::STARTING_OFFSETS)
        .trim();
    if text.eq_ignore_ascii_case("latest") {
        return Start::Latest;
    }
    if text.eq_ignore_ascii_case("earliest") {
        return Start::Earliest;
    }
    let Some(offsets) = parse_offsets(text) else {
        report.invalid(
            field,
            r#"Write `latest`, `earliest`, or JSON text such as `{"payments":{"0":23,"1":-2}}`, where -2 is the earliest offset and -1 the latest."#,
        );
        return Start::Latest;
    };
    for topic in offsets
        .keys()
        .filter(|topic| topics.is_some_and(|topics| !topics.may_include(topic)))
    {
        report.invalid(
            &field,
            format!(
                "This source doesn't read the topic `{topic}`. Remove its offsets, or read it."
            ),
        );
    }
    Start::Offsets(offsets)
}

fn parse_offsets(text: &str) -> Option<BTreeMap<String, BTreeMap<i32, StartOffset>>> {
    let parse_offset = |(partition, offset): (i32, i64)| match (partition, offset) {
        (0.., -2) => Some((partition, StartOffset::Earliest)),
        (0.., -1) => Some((partition, StartOffset::Latest)),
        (0.., 0..) => Some((partition, StartOffset::At(offset))),
        _ => None,
    };
    let topics: BTreeMap<String, BTreeMap<i32, i64>> = serde_json::from_str(text).ok()?;
    topics
        .into_iter()
        .map(|(topic, offsets)| {
            Some((
                topic,
                offsets
                    .into_iter()
                    .map(parse_offset)
                    .collect::<Option<_>>()?,
            ))
        })
        .collect()
}
