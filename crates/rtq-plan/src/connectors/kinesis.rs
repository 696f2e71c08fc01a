//! Checks what a Kinesis source reads, and how it gets there.

use arrow::datatypes::{DataType, Fields};
use jiff::Timestamp;
use rtq_api::{KinesisSource, RecordId, Source};
use rtq_formats::types::{fields_of, timestamp};
use url::Url;

use super::source::warn_of_unused_skip;
use super::{Origin, SourceConnector, SourceContext, SourceSpec};
use crate::defaults;
use crate::fields::credentials::check_encrypted;
use crate::report::Report;

#[derive(Clone)]
pub struct KinesisPlan {
    pub spec: KinesisSource,
    /// The stream's name, also where the spec has its ARN.
    pub stream: String,
    pub region: String,
    pub start: InitialPosition,
    pub fail_on_data_loss: bool,
    pub skip: Vec<RecordId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InitialPosition {
    Latest,
    Earliest,
    At(Timestamp),
}

impl SourceSpec for KinesisSource {
    fn check(&self, field: &str, context: &SourceContext, report: &mut Report) -> Origin {
        if context.source.key_format.is_some() {
            report.conflict(
                format!("{}.keyFormat", context.field),
                "A Kinesis record's key is text, in `partitionKey`. Remove `keyFormat`.",
            );
        }
        let plan = KinesisPlan::check(field, self, &context.source.skip, report);
        check_consumer(field, self, context.earlier, report);
        Origin::Kinesis(Box::new(plan))
    }

    fn start(&self) -> Option<(&'static str, &str)> {
        Some(("initialPosition", self.initial_position.as_deref()?))
    }

    fn fill_defaults(&mut self) {
        (self.fail_on_data_loss).get_or_insert(defaults::FAIL_ON_DATA_LOSS);
    }
}

impl SourceConnector for KinesisPlan {
    fn operator(&self) -> &'static str {
        "KinesisSource"
    }

    /// As Databricks has them.
    fn raw_fields(&self) -> Fields {
        fields_of([
            ("partitionKey", DataType::Utf8),
            ("data", DataType::Binary),
            ("stream", DataType::Utf8),
            ("shardId", DataType::Utf8),
            ("sequenceNumber", DataType::Utf8),
            ("approximateArrivalTimestamp", timestamp()),
        ])
    }

    fn copied_as(&self, column: &str) -> Option<&'static str> {
        match column {
            "partitionKey" => Some("key"),
            "data" => Some("value"),
            _ => None,
        }
    }

    fn max_partitions(&self) -> Option<u32> {
        self.spec.max_partitions
    }

    fn only_topic(&self) -> Option<&str> {
        Some(&self.stream)
    }

    fn check_skip(&self, field: String, record: &RecordId, report: &mut Report) {
        if record.sequence_number.is_none() {
            report.invalid(field, "A record of Kinesis has a `sequenceNumber`. Copy the entry from `status.lastError.record`.");
        } else if !self.stream.is_empty() && self.stream != record.topic {
            warn_of_unused_skip(field, "stream", &record.topic, report);
        }
    }

    fn deferred_check(&self) -> Option<&'static str> {
        Some("that Kinesis answers, and the streams exist")
    }
}

impl KinesisPlan {
    fn check(field: &str, spec: &KinesisSource, skip: &[RecordId], report: &mut Report) -> Self {
        let (stream, region) = check_stream(field, spec, report).unwrap_or_default();
        if let Some(name) = &spec.consumer_name {
            check_name(&format!("{field}.consumerName"), name, report);
        }
        if let Some(endpoint) = &spec.endpoint {
            let field = format!("{field}.endpoint");
            check_endpoint(&field, endpoint, report);
            // An access key only signs requests. The pod's own identity has a token, which is sent.
            if spec.access_key_id.is_none() || spec.session_token.is_some() {
                let what = "The session token";
                check_encrypted(&field, endpoint, spec.allow_http, what, report);
            }
        }
        check_keys(field, spec, report);
        Self {
            spec: spec.clone(),
            stream: stream.to_owned(),
            region: region.to_owned(),
            start: check_start(field, spec, report),
            fail_on_data_loss: spec
                .fail_on_data_loss
                .unwrap_or(defaults::FAIL_ON_DATA_LOSS),
            skip: skip.to_vec(),
        }
    }
}

/// A consumer has one subscription to a shard, so two sources would keep taking it from each other.
fn check_consumer(field: &str, spec: &KinesisSource, earlier: &[Source], report: &mut Report) {
    let stream = |spec| check_stream("", spec, &mut Report::default());
    let mut others = earlier.iter().filter_map(|it| it.kinesis.as_ref());
    if spec.consumer_name.is_some()
        && others.any(|it| {
            (stream(it), &it.endpoint, &it.consumer_name)
                == (stream(spec), &spec.endpoint, &spec.consumer_name)
        })
    {
        report.conflict(
            format!("{field}.consumerName"),
            "Another source reads this stream as the same consumer. Give each its own, or remove `consumerName`.",
        );
    }
}

/// The stream's name and region.
fn check_stream<'a>(
    field: &str,
    spec: &'a KinesisSource,
    report: &mut Report,
) -> Option<(&'a str, &'a str)> {
    let ways = [
        ("streamName", spec.stream_name.is_some()),
        ("streamArn", spec.stream_arn.is_some()),
    ];
    if !report.one_of(field, &ways) {
        return None;
    }
    let (region_field, region) = (format!("{field}.region"), spec.region.as_deref());
    if let Some(arn) = &spec.stream_arn {
        let Some((name, own)) = parse_arn(arn) else {
            report.invalid(
                format!("{field}.streamArn"),
                "This is not a stream's ARN, such as `arn:aws:kinesis:eu-west-1:123456789012:stream/payments`.",
            );
            return None;
        };
        if region.is_some_and(|region| region != own) {
            let message = format!("The stream's ARN is in `{own}`. Remove `region`.");
            report.conflict(region_field, message);
        }
        return Some((name, own));
    }
    let name = spec.stream_name.as_deref()?;
    check_name(&format!("{field}.streamName"), name, report);
    match region {
        None => report.missing(
            region_field,
            "A `streamName` needs its region, such as `region: eu-west-1`.",
        ),
        Some(region) if !is_region(region) => report.invalid(
            region_field,
            format!("`{region}` is not a region. Write one such as `eu-west-1`."),
        ),
        Some(_) => {}
    }
    Some((name, region?))
}

fn parse_arn(arn: &str) -> Option<(&str, &str)> {
    let parts: Vec<_> = arn.split(':').collect();
    let ["arn", _, "kinesis", region, account, resource] = parts[..] else {
        return None;
    };
    let name = resource.strip_prefix("stream/")?;
    let is_account = account.len() == 12 && account.bytes().all(|it| it.is_ascii_digit());
    (is_account && is_name(name) && is_region(region)).then_some((name, region))
}

/// A region becomes part of a host's name.
fn is_region(text: &str) -> bool {
    let is_legal = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=63).contains(&text.len()) && text.chars().all(is_legal)
}

fn is_name(text: &str) -> bool {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    (1..=128).contains(&text.len()) && text.chars().all(is_legal)
}

fn check_name(field: &str, name: &str, report: &mut Report) {
    if !is_name(name) {
        let message = format!(
            "`{name}` is not a name in Kinesis. Use 1 to 128 letters, digits, `.`, `_` and `-`."
        );
        report.invalid(field, message);
    }
}

fn check_endpoint(field: &str, endpoint: &str, report: &mut Report) {
    match Url::parse(endpoint) {
        Ok(url) if url.password().is_some() || !url.username().is_empty() => report.error(
            rtq_codes::LITERAL_CREDENTIAL,
            field,
            "The URL holds a credential. Give keys in `accessKeyId` and `secretAccessKey`.",
        ),
        Ok(url) if ["https", "http"].contains(&url.scheme()) && url.query().is_none() => {}
        _ => report.invalid(
            field,
            "Write a URL with no query, such as `https://kinesis.eu-west-1.amazonaws.com`.",
        ),
    }
}

fn check_keys(field: &str, spec: &KinesisSource, report: &mut Report) {
    let pair = [
        ("accessKeyId", spec.access_key_id.is_some()),
        ("secretAccessKey", spec.secret_access_key.is_some()),
    ];
    if spec.session_token.is_some() || pair.iter().any(|(_, is_set)| *is_set) {
        for (name, _) in pair.iter().filter(|(_, is_set)| !is_set) {
            report.missing(
                format!("{field}.{name}"),
                "An access key needs both `accessKeyId` and `secretAccessKey`. With no key at all, the pod's own AWS identity is used.",
            );
        }
    }
}

fn check_start(field: &str, spec: &KinesisSource, report: &mut Report) -> InitialPosition {
    let text = (spec.initial_position.as_deref()).unwrap_or(defaults::STARTING_OFFSETS);
    match (text.to_ascii_lowercase().as_str(), text.parse()) {
        ("latest", _) => InitialPosition::Latest,
        ("earliest" | "trim_horizon", _) => InitialPosition::Earliest,
        (_, Ok(time)) => InitialPosition::At(time),
        _ => {
            report.invalid(
                format!("{field}.initialPosition"),
                "Write `latest`, `earliest`, `trim_horizon`, or a time with its offset, such as `2027-01-15T08:00:00Z`.",
            );
            InitialPosition::Latest
        }
    }
}
