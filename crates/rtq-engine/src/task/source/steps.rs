//! A source task's part in a batch: it reads one step at a time, and knows where the batch ends.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rtq_api::Fault;
use rtq_connectors::{Position, ReaderOutput, Record, Split, SplitReader};

use super::bounds::Bounds;
use crate::micro_batch::{SourceReport, SplitReport, Step};
use crate::task::signals::Signals;
use crate::time::now;
use crate::watermark::SplitClocks;

/// With `processingTime`, a split that gives nothing for this long leaves the rest to a later
/// batch. An outage or an open transaction then holds up no other split.
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

/// Where a source's part of a batch ends, unless a limit comes first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BatchLength {
    /// Where the run that began at this time ends, which the source has been told.
    Run { began: i64 },
    /// With what had arrived when the batch began. PartitionStatus a little past that does no harm.
    Arrived,
    /// At the end of the file, or at the step's simulated time.
    File,
    /// After so many microseconds, as a pipe tells no length and may never end.
    Pipe { interval: i64 },
}

pub struct Steps {
    length: BatchLength,
    /// The one being read.
    step: Option<Arc<Step>>,
    steps_seen: u64,
    /// When the batch did.
    began: i64,
    /// By split, for `Arrived`, the offset to reach once it is known.
    ends: Vec<Option<i64>>,
    /// The splits that have timed out in this batch, and since when polls have found nothing.
    timed_out: BTreeSet<usize>,
    empty_since: Option<Instant>,
    bounds: Bounds,
}

impl Steps {
    pub fn new(length: BatchLength) -> Self {
        Self {
            length,
            step: None,
            steps_seen: 0,
            began: now(),
            ends: Vec::new(),
            timed_out: BTreeSet::new(),
            empty_since: None,
            bounds: Bounds::default(),
        }
    }

    /// Takes up the coordinator's step for the source `name`, and says whether there is a new one.
    pub fn begin(&mut self, signals: &Signals, name: &str, source: &dyn SplitReader) -> bool {
        let Some(step) = signals.take_step(&mut self.steps_seen) else {
            return false;
        };
        if step.is_survey {
            (self.began, self.ends) = (now(), Vec::new());
            self.timed_out.clear();
        }
        self.empty_since = None;
        let default = step.ends.as_ref().map_or(i64::MAX, |_| i64::MIN);
        let end = |position: &Position| step.ends.as_ref()?.get(name, position);
        self.bounds.set(source, default, end);
        self.step = Some(step);
        true
    }

    pub fn is_between_steps(&self) -> bool {
        self.step.is_none()
    }

    pub fn is_survey(&self) -> bool {
        self.step.as_ref().is_some_and(|step| step.is_survey)
    }

    pub fn poll(
        &mut self,
        source: &mut dyn SplitReader,
        output: &mut ReaderOutput<'_>,
    ) -> Result<bool, Fault> {
        let has_more = self.bounds.poll(source, output)?;
        if has_more || !output.records.is_empty() || self.length != BatchLength::Arrived {
            self.empty_since = None;
        } else if self.empty_since.get_or_insert_with(Instant::now).elapsed() >= FETCH_TIMEOUT {
            let splits = source.splits().iter().enumerate();
            let awaited = splits.filter(|&(index, it)| match self.remaining(index, it) {
                None if self.is_survey() => true,
                remaining => remaining != Some(0) && !self.bounds.is_at_end(index, it),
            });
            let awaited = Vec::from_iter(awaited.map(|(index, _)| index));
            self.timed_out.extend(awaited);
        }
        Ok(has_more)
    }

    /// The records that the source has given of the split, and `poll` has not handed on.
    pub fn held(&self, index: usize) -> impl Iterator<Item = Record<'_>> {
        self.bounds.held(index)
    }

    /// The source's lag, with what it has given and is held here.
    pub fn lag(&self, index: usize, split: &Split) -> Option<u64> {
        let next = self.bounds.next_offset(index, split);
        Some(split.lag? + split.position.next_offset.abs_diff(next))
    }

    /// Records that are held would keep a checkpoint from giving the source what it waits for.
    pub fn holds_records(&self) -> bool {
        self.bounds.holds_any()
    }

    /// Takes note of splits whose lag has just been brought up to date.
    pub fn survey(&mut self, splits: &[Split]) {
        if self.length != BatchLength::Arrived || self.is_between_steps() {
            return;
        }
        self.ends.resize(splits.len(), None);
        for (end, split) in self.ends.iter_mut().zip(splits) {
            let next = split.position.next_offset;
            // Where the lag is an estimate, the split's part of a batch ends at a time.
            let lag = (split.lag).filter(|_| split.by_time.is_none());
            let known = lag.or(split.drained.then_some(0));
            let now = known.map(|lag| next.saturating_add_unsigned(lag));
            // A log can be cut short.
            *end = [*end, now].into_iter().flatten().min();
        }
    }

    /// The offsets that the split has left in the batch, if that is known.
    fn remaining(&self, index: usize, split: &Split) -> Option<u64> {
        let is_past = (split.by_time).is_some_and(|it| it.read_until > self.began / 1000);
        let has_ended = split.finished || is_past && self.length == BatchLength::Arrived;
        if has_ended && !self.bounds.holds(index) || self.timed_out.contains(&index) {
            return Some(0);
        }
        match self.length {
            BatchLength::Arrived => {
                let end = self.ends.get(index).copied().flatten()?;
                let left = end.saturating_sub(self.bounds.next_offset(index, split));
                Some(u64::try_from(left).unwrap_or(0))
            }
            // Only the source can tell that it has ended.
            BatchLength::Run { .. } if split.by_time.is_none() => {
                Some(self.lag(index, split)?.max(1))
            }
            _ => None,
        }
    }

    /// A time up to which the split is known to have given all that it had.
    fn complete_until(&self, index: usize, split: &Split) -> Option<i64> {
        let has_successors = split.by_time.is_some_and(|it| it.has_successors);
        match self.length {
            _ if has_successors || self.bounds.holds(index) => None,
            BatchLength::Run { began } if split.finished => Some(began),
            BatchLength::Arrived if split.drained => Some(self.began),
            _ => None,
        }
    }

    fn has_ended(&self, source: &dyn SplitReader) -> bool {
        self.length != BatchLength::Arrived && source.has_ended() && !self.bounds.holds_any()
    }

    fn is_batch_read(&self, step: &Step, source: &dyn SplitReader) -> bool {
        let mut splits = source.splits().iter().enumerate();
        match self.length {
            BatchLength::Arrived => splits.all(|(index, it)| self.remaining(index, it) == Some(0)),
            _ if self.has_ended(source) => true,
            BatchLength::Pipe { interval } => !step.is_survey && now() - self.began >= interval,
            _ => (step.simulated_end.zip(source.next_record_time()))
                .is_some_and(|(end, next)| next > end),
        }
    }

    /// Once all that was polled has been sent: whether the step has been read.
    pub fn is_step_read(&self, source: &dyn SplitReader) -> bool {
        let Some(step) = &self.step else {
            return false;
        };
        let mut splits = source.splits().iter().enumerate();
        if step.is_survey {
            let is_known = |(index, it): (usize, &Split)| {
                it.by_time.is_some() || self.remaining(index, it).is_some()
            };
            let tells_length =
                matches!(self.length, BatchLength::Arrived | BatchLength::Run { .. });
            return !tells_length || splits.all(is_known);
        }
        let is_at_end =
            |(index, it)| self.bounds.is_at_end(index, it) || self.remaining(index, it) == Some(0);
        self.is_batch_read(step, source) || step.ends.is_some() && splits.all(is_at_end)
    }

    /// Ends the step of the plan's source `index`.
    pub fn end(
        &mut self,
        index: usize,
        source: &dyn SplitReader,
        clocks: &SplitClocks,
    ) -> Option<SourceReport> {
        let step = self.step.take()?;
        let splits = source.splits().iter().enumerate();
        let splits = (splits.filter(|(_, it)| !it.retired)).map(|(index, it)| SplitReport {
            position: Position {
                next_offset: self.bounds.next_offset(index, it),
                ..it.position.clone()
            },
            clocks: clocks.clocks(index),
            remaining: self.remaining(index, it),
            has_timed_out: self.timed_out.contains(&index),
            complete_until: self.complete_until(index, it),
        });
        Some(SourceReport {
            source: index,
            splits: splits.collect(),
            is_batch_read: self.is_batch_read(&step, source),
            has_ended: self.has_ended(source),
            next_record_time: source.next_record_time(),
        })
    }
}
