//! A task's running metrics, which heartbeats carry to worker 0.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use parking_lot::Mutex;
use rtq_api::Fault;
use serde::{Deserialize, Serialize};

use crate::watermark::EventTimeMetrics;

/// Counts run from the start of the attempt.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskMetrics {
    pub stage: usize,
    pub rows_in: u64,
    /// In the order of the plan's sinks.
    pub rows_by_sink: Vec<u64>,
    pub late_rows: u64,
    pub null_time_rows: u64,
    pub future_rows: u64,
    pub state_rows: u64,
    pub state_bytes: u64,
    pub lag: Option<u64>,
    pub millis_behind: Option<u64>,
    pub lost_records: u64,
    /// Of a source with a watermark, in real time.
    pub event_time: Option<EventTimeMetrics>,
    /// Whether a source has read its file to the end, in real time.
    pub has_ended: bool,
    pub degraded: Option<Fault>,
    pub spent: TimeBreakdown,
    /// The stage that it last waited for.
    pub held_by: Option<usize>,
}

impl TaskMetrics {
    pub fn new(stage: usize, sinks: usize) -> Self {
        Self {
            stage,
            rows_by_sink: vec![0; sinks],
            ..Self::default()
        }
    }

    pub fn rows_written(&self) -> u64 {
        self.rows_by_sink.iter().sum()
    }
}

/// What a task is doing.
#[derive(Clone, Copy, Debug, Default)]
pub enum Activity {
    #[default]
    Idle,
    Busy,
    /// It has more to do, while another stage runs on the thread.
    Ready,
    /// Unacknowledged rows fill the memory of the sink, or of the dead letters.
    AwaitingSink,
    /// It needs credits from this stage.
    AwaitingStage(usize),
}

/// A task's time, by [`Activity`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TimeBreakdown {
    pub idle: Duration,
    pub busy: Duration,
    pub ready: Duration,
    pub on_sink: Duration,
    pub on_shuffle: Duration,
}

impl TimeBreakdown {
    pub fn total(&self) -> Duration {
        self.idle + self.busy + self.ready + self.on_sink + self.on_shuffle
    }
}

/// Microseconds.
#[derive(Clone, Debug)]
pub struct Latency(Histogram<u64>);

/// A histogram in transit: values, each with its count.
pub type Samples = Vec<(u64, u64)>;

impl Default for Latency {
    fn default() -> Self {
        Self(Histogram::new(2).expect("two significant figures are allowed"))
    }
}

impl Latency {
    /// Clocks of different machines can put an end before its start, which counts as zero.
    pub fn record(&mut self, micros: i64, count: u64) {
        // The histogram grows to fit any value that an i64 can hold.
        let _ = self.0.record_n(micros.max(0).unsigned_abs(), count);
    }

    pub fn add(&mut self, samples: &Samples) {
        for &(micros, count) in samples {
            self.record(i64::try_from(micros).unwrap_or(i64::MAX), count);
        }
    }

    /// In ascending order.
    pub fn samples(&self) -> Samples {
        let buckets = self.0.iter_recorded();
        buckets
            .map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value()))
            .collect()
    }

    pub fn drain(&mut self) -> Samples {
        if self.0.is_empty() {
            return Samples::new();
        }
        let samples = self.samples();
        self.0.reset();
        samples
    }

    /// What was recorded after `earlier` was copied from it.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut later = self.clone();
        // It fails only for counts that the copy has and this one lacks.
        let _ = later.0.subtract(&earlier.0);
        later
    }

    pub fn millis_at(&self, quantile: f64) -> Option<f64> {
        (!self.0.is_empty()).then(|| self.0.value_at_quantile(quantile) as f64 / 1000.0)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Latencies<T> {
    /// From a record's timestamp until it is read.
    pub queuing: T,
    /// From then until its result is handed to the sink.
    pub processing: T,
    pub end_to_end: T,
}

#[derive(Debug, Default)]
pub struct MetricsRecorder {
    pub counters: TaskMetrics,
    pub latencies: Latencies<Latency>,
    activity: Activity,
    since: Option<Instant>,
}

impl MetricsRecorder {
    /// Books the time since the last call to the activity that this one ends.
    pub fn set_activity(&mut self, next: Activity) {
        let (now, spent) = (Instant::now(), &mut self.counters.spent);
        let account = match std::mem::replace(&mut self.activity, next) {
            Activity::Idle => &mut spent.idle,
            Activity::Busy => &mut spent.busy,
            Activity::Ready => &mut spent.ready,
            Activity::AwaitingSink => &mut spent.on_sink,
            Activity::AwaitingStage(stage) => {
                self.counters.held_by = Some(stage);
                &mut spent.on_shuffle
            }
        };
        *account += now - self.since.replace(now).unwrap_or(now);
    }
}

pub type MetricsHandle = Arc<Mutex<MetricsRecorder>>;

/// One look at a task's metrics. Its latencies are those since the look before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskReport {
    pub counters: TaskMetrics,
    pub latencies: Latencies<Samples>,
}

pub fn read(handle: &MetricsHandle) -> TaskReport {
    let metrics = &mut *handle.lock();
    metrics.set_activity(metrics.activity);
    let latencies = &mut metrics.latencies;
    TaskReport {
        counters: metrics.counters.clone(),
        latencies: Latencies {
            queuing: latencies.queuing.drain(),
            processing: latencies.processing.drain(),
            end_to_end: latencies.end_to_end.drain(),
        },
    }
}
