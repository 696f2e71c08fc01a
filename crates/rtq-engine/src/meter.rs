//! A task's running figures, which heartbeats carry to worker 0.

use std::sync::Arc;

use hdrhistogram::Histogram;
use parking_lot::Mutex;
use rtq_api::Fault;
use serde::{Deserialize, Serialize};

use crate::watermark::Mark;

/// Counts run from the start of the attempt.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Figures {
    pub stage: usize,
    pub rows_in: u64,
    pub rows_to_sink: u64,
    pub late_rows: u64,
    pub future_rows: u64,
    pub state_rows: u64,
    pub state_bytes: u64,
    pub lag: Option<u64>,
    pub lost_records: u64,
    /// Ticks in which a partition delivered.
    pub deliveries: u64,
    pub watermark: Option<Mark>,
    pub slowest: Option<Mark>,
    pub trouble: Option<Fault>,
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

    pub fn drain(&mut self) -> Samples {
        if self.0.is_empty() {
            return Samples::new();
        }
        let buckets = self.0.iter_recorded();
        let samples = buckets
            .map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value()))
            .collect();
        self.0.reset();
        samples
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
pub struct Dials {
    pub figures: Figures,
    pub latencies: Latencies<Latency>,
}

pub type Meter = Arc<Mutex<Dials>>;

/// One look at a task's dials. Its latencies are those since the look before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskReport {
    pub figures: Figures,
    pub latencies: Latencies<Samples>,
}

pub fn read(meter: &Meter) -> TaskReport {
    let Dials { figures, latencies } = &mut *meter.lock();
    TaskReport {
        figures: figures.clone(),
        latencies: Latencies {
            queuing: latencies.queuing.drain(),
            processing: latencies.processing.drain(),
            end_to_end: latencies.end_to_end.drain(),
        },
    }
}
