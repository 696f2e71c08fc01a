//! A running query's rates, offsets, state and latency, under Spark's names.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most partitions of one source whose offsets are listed, so that status stays small.
pub const MAX_LISTED_OFFSETS: usize = 32;

/// The whole query's progress over its last checkpoint interval.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    /// Records read in the interval.
    pub num_input_rows: u64,
    /// The rate at which records reached the sources.
    pub input_rows_per_second: f64,
    /// The rate at which records were read.
    pub processed_rows_per_second: f64,
    /// Records sent to the dead-letter topic.
    pub num_dead_letters: u64,
    /// The watermark, if the query has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event_time: Option<EventTimeProgress>,
    /// The rows that were dropped for their event time, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_rows: Option<DroppedRows>,
    /// Each source's progress.
    pub sources: Vec<SourceProgress>,
    /// Each stateful operator's state.
    pub state_operators: Vec<StateOperatorProgress>,
    /// What the sink wrote, or all the sinks together.
    pub sink: SinkProgress,
    /// What each of `spec.sinks` wrote.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sinks: Vec<SinkProgress>,
    /// Latency percentiles, in milliseconds, if any record was measured in the interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latencies: Option<Latencies>,
    /// How fast each stage ran, and how it spent its time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<StageProgress>,
    /// Where backpressure starts, if there is any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bottleneck: Option<Bottleneck>,
    /// How far a run of the `availableNow` trigger has come in its Kafka sources.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backlog: Option<BacklogProgress>,
    /// What a run of the `availableNow` trigger has read and written so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunProgress>,
}

/// A run's rows, over all attempts at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunProgress {
    /// Records read.
    pub num_input_rows: u64,
    /// Rows written to the sink.
    pub num_output_rows: u64,
}

/// A run's progress in offsets, which include transaction markers and compacted records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BacklogProgress {
    /// What was there to read when the run began.
    pub total: u64,
    /// What has been read of that.
    pub read: u64,
    /// The share that has been read, rounded down.
    pub percent: u8,
}

impl BacklogProgress {
    pub fn new(total: u64, remaining: u64) -> Self {
        let read = total.saturating_sub(remaining);
        let percent = (u128::from(read) * 100).checked_div(total.into());
        Self {
            total,
            read,
            percent: percent.unwrap_or(100) as u8,
        }
    }
}

/// One stage's progress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StageProgress {
    /// The stage's number in `plan.stages`.
    pub id: u32,
    /// The rate at which it took rows in.
    pub processed_rows_per_second: f64,
    /// Records not yet read, if it reads a source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag: Option<u64>,
    /// The share of the time that it was at work, on the thread where that is highest.
    pub busy_percent: u8,
    /// The share of the time that it waited for a later stage or the sink, on the thread where that is highest.
    pub blocked_percent: u8,
}

/// What limits the query's rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Bottleneck {
    /// The stage's number in `plan.stages`.
    pub stage: u32,
    /// Sink if the stage's writes wait to be acknowledged, or Processing if its own work is the limit.
    pub cause: BottleneckCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum BottleneckCause {
    Sink,
    Processing,
}

/// Event time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventTimeProgress {
    /// The lowest watermark of the sources.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub watermark: Option<Timestamp>,
    /// Rows dated too far in the future to move the watermark.
    pub num_future_rows: u64,
    /// The sources whose silence holds the watermark while another source goes on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub silent_sources: Vec<String>,
    /// Batches that were ended early because their state nearly filled the memory. With
    /// `availableNow`, those of this run.
    #[serde(default)]
    pub num_batches_ended_early: u64,
}

/// What to tell a user about the `silent` sources.
pub fn watermark_held(silent: &[String]) -> String {
    let names = Vec::from_iter(silent.iter().map(|name| format!("`{name}`"))).join(", ");
    format!(
        "The watermark waits for {names}, which has had no row with an event time while other input \
         went on. Until it has, no window closes and state grows. To go on without it, set `idleTimeout`."
    )
}

/// Rows that stateful operators dropped: with `availableNow` in this run, and otherwise since the query began.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DroppedRows {
    /// Those that arrived behind the watermark.
    pub late: u64,
    /// Those whose event time is null.
    pub null_event_time: u64,
    /// When the last one was dropped.
    #[schemars(with = "Time")]
    pub last_time: Timestamp,
}

impl fmt::Display for DroppedRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (late, null) = (self.late, self.null_event_time);
        write!(f, "{late} late, {null} with a null event time")
    }
}

/// One source's progress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SourceProgress {
    /// The source's name.
    pub name: String,
    /// Records read in the interval.
    pub num_input_rows: u64,
    /// Records not yet read, over all partitions, once that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag: Option<u64>,
    /// For Kinesis, how far the slowest shard is behind the newest record. Its `lag` is an estimate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub millis_behind_latest: Option<u64>,
    /// Records that were deleted before they were read, with `failOnDataLoss: false`.
    pub num_lost_records: u64,
    /// The number of partitions being read.
    pub num_partitions: u32,
    /// The next offset to read, by `TOPIC-PARTITION`, for at most 32 partitions.
    pub offsets: BTreeMap<String, i64>,
}

/// One stateful operator's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StateOperatorProgress {
    /// The step and the operator within it, such as `sql/aggregate-0`.
    pub operator_name: String,
    /// Keys in its state.
    pub num_rows_total: u64,
    /// Memory that its state takes, over all workers.
    pub memory_used_bytes: u64,
    /// Rows that arrived behind the watermark.
    pub num_rows_dropped_by_watermark: u64,
    /// Rows that it dropped because their event time is null.
    #[serde(default)]
    pub num_rows_dropped_by_null_time: u64,
}

/// What a sink wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SinkProgress {
    /// The sink's name, in `sinks`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Rows written in the interval.
    pub num_output_rows: u64,
    /// The rate at which rows were written.
    #[serde(default)]
    pub output_rows_per_second: f64,
}

/// Latency percentiles, in milliseconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Latencies {
    /// From reading a record to writing its result.
    pub processing_latency_ms: Percentiles,
    /// From a record's Kafka timestamp to reading it.
    pub source_queuing_latency_ms: Percentiles,
    /// From a record's Kafka timestamp to writing its result.
    pub e2e_latency_ms: Percentiles,
}

/// Percentiles of a latency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub struct Percentiles {
    /// The minimum.
    pub p0: f64,
    /// The median.
    pub p50: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The 95th percentile.
    pub p95: f64,
    /// The 99th percentile.
    pub p99: f64,
}
