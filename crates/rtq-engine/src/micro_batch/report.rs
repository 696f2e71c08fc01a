//! How things stand at the end of a step.

use rtq_connectors::Position;
use rtq_plan::Plan;
use serde::{Deserialize, Serialize};

use crate::watermark::{EventClock, Rules, SourceTimes, SplitTimes};

/// Of one worker, or of all.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StepReport {
    /// One for each source task.
    pub sources: Vec<SourceReport>,
    pub state: StateUse,
    pub simulated_time: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SourceReport {
    /// In the plan's sources.
    pub source: usize,
    pub splits: Vec<SplitReport>,
    pub is_batch_read: bool,
    /// At the end of a run or a file.
    pub has_ended: bool,
    /// The simulated time of its next record.
    pub next_record_time: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SplitReport {
    pub position: Position,
    pub clocks: Vec<EventClock>,
    /// The offsets up to where the split ended when the batch began, if that is known.
    pub remaining: Option<u64>,
    /// Whether that is 0 only because the rest could not be fetched.
    pub has_timed_out: bool,
    /// A time up to which it is known to have given all that it had.
    pub complete_until: Option<i64>,
}

/// The state of the fullest worker.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct StateUse {
    pub bytes: u64,
    pub limit: u64,
    pub workers: u64,
}

impl StepReport {
    pub fn add(&mut self, other: Self) {
        self.sources.extend(other.sources);
        self.simulated_time = other.simulated_time;
        self.state = StateUse {
            bytes: self.state.bytes.max(other.state.bytes),
            limit: other.state.limit,
            workers: self.state.workers + other.state.workers,
        };
    }

    pub(super) fn splits_of(&self, source: usize) -> impl Iterator<Item = &SplitReport> {
        let tasks = self.sources.iter().filter(move |it| it.source == source);
        tasks.flat_map(|task| &task.splits)
    }

    /// By source.
    pub fn times(&self, plan: &Plan) -> Vec<SourceTimes<'_>> {
        let of_source = |(index, source)| SourceTimes {
            rules: Rules::of(source),
            splits: (self.splits_of(index))
                .map(|split| SplitTimes {
                    clocks: &split.clocks,
                    is_read: split.is_read() && !split.has_timed_out,
                    complete_until: split.complete_until,
                })
                .collect(),
        };
        plan.sources.iter().enumerate().map(of_source).collect()
    }
}

impl SplitReport {
    pub(super) fn is_read(&self) -> bool {
        self.remaining == Some(0)
    }

    /// How far its reading has come in event time. None if its source has no watermark.
    pub(super) fn time(&self) -> Option<i64> {
        self.clocks.iter().map(|clock| clock.time(i64::MAX)).max()
    }
}

impl StateUse {
    pub(super) fn is_nearly_full(self) -> bool {
        self.bytes >= self.limit / 4 * 3
    }
}
