//! Watermarks: made per partition at the sources, and combined by minimum at each later stage.

mod combine;
mod partitions;

use serde::{Deserialize, Serialize};

pub use combine::Combiner;
pub use partitions::{PartitionClocks, Reading, Rules};

/// The watermark before any row has been seen.
pub const NONE: i64 = i64::MIN;

/// What one sender says of event time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mark {
    /// Rows older than this, in Unix microseconds, are late.
    At(i64),
    /// It has nothing to deliver, and holds nobody back.
    Idle,
}

impl Mark {
    /// The earliest of the marks that aren't idle.
    pub fn earliest(marks: impl IntoIterator<Item = Self>) -> Self {
        let times = marks.into_iter().filter_map(|mark| match mark {
            Self::At(time) => Some(time),
            Self::Idle => None,
        });
        times.min().map_or(Self::Idle, Self::At)
    }
}
