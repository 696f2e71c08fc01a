//! Watermarks: made from each split's event times, and combined by minimum at each later stage.
//!
//! In real time each source task sends its own as it reads. With the batch triggers the coordinator
//! works out one for the whole query, between batches.

mod alignment;
mod batch;
mod clock;
mod combine;
mod silence;
mod splits;

use std::time::Duration;

use rtq_plan::SourcePlan;
use serde::{Deserialize, Serialize};

pub use batch::{SourceTimes, SplitTimes, query_watermark, silent_sources, source_watermarks};
pub use clock::{EventClock, RowCounts};
pub use combine::Combiner;
pub use silence::Silence;
pub use splits::{EventTimeMetrics, QueryTimes, SplitClocks, SplitStatus};

use crate::time::micros;

/// The watermark before any row has been seen.
pub const NONE: i64 = i64::MIN;

/// What one sender says of event time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Watermark {
    /// Rows older than this, in Unix microseconds, are late.
    At(i64),
    /// It has nothing to deliver, and holds nobody back.
    Idle,
}

impl Watermark {
    /// The earliest of the watermarks that aren't idle.
    pub fn earliest(watermarks: impl IntoIterator<Item = Self>) -> Self {
        let times = watermarks
            .into_iter()
            .filter_map(|watermark| match watermark {
                Self::At(time) => Some(time),
                Self::Idle => None,
            });
        times.min().map_or(Self::Idle, Self::At)
    }
}

/// How one source's event times become a watermark. Times are in microseconds.
#[derive(Clone, Debug)]
pub struct Rules {
    /// One for each of the source's event times.
    pub delays: Vec<i64>,
    pub idle_timeout: Duration,
    /// Whether the whole source may become idle, and not only some of its splits.
    pub may_be_idle: bool,
    pub max_future_skew: i64,
}

impl Rules {
    pub fn of(source: &SourcePlan) -> Self {
        let delays = source.event_times.iter().map(|time| micros(time.delay));
        Self {
            delays: delays.collect(),
            idle_timeout: source.idle_timeout,
            may_be_idle: source.may_be_idle,
            max_future_skew: micros(source.max_future_skew),
        }
    }
}
