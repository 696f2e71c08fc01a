//! A source task's watermark: it observes the event times of the rows that are sent, split by split.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use arrow::array::RecordBatch;
use rtq_connectors::{Records, Split, SplitId, SplitReader};
use rtq_plan::{SourcePlan, Stage, Target};

use super::event_times::EventTimes;
use crate::checkpoint::SplitMeta;
use crate::clock::ReadTime;
use crate::time::now;
use crate::watermark::{EventClock, QueryTimes, Rules, SplitClocks, SplitStatus, Watermark};

/// When the watermark is sent on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    /// At each tick.
    Periodic,
    /// As if after every record, so that whether a row is late depends on the rows before it alone,
    /// and not on how they were batched. Unless it `is_observed`, it is sent only where that matters.
    PerRecord { is_observed: bool },
    /// Between micro-batches, by the coordinator.
    PerBatch,
}

pub struct WatermarkGenerator {
    pub(super) strategy: Strategy,
    pub(super) clocks: SplitClocks,
    /// Whether a split that is far ahead is paused.
    aligns: bool,
    /// From the checkpoint, for the splits that have yet to appear.
    stored: BTreeMap<SplitId, Vec<EventClock>>,
    /// Of the batch at hand.
    times: EventTimes,
    read_time: ReadTime,
    last_tick: Instant,
}

impl WatermarkGenerator {
    pub fn new(
        plan: &SourcePlan,
        strategy: Strategy,
        start: &[SplitMeta],
        is_run: bool,
        aligns: bool,
    ) -> Self {
        Self {
            strategy,
            clocks: SplitClocks::new(Rules::of(plan), is_run),
            aligns,
            stored: (start.iter())
                .map(|it| (it.position.split_id(), it.clocks.clone()))
                .collect(),
            times: EventTimes::default(),
            read_time: ReadTime::default(),
            last_tick: Instant::now(),
        }
    }

    pub(super) fn add_new_splits(&mut self, splits: &[Split]) {
        for split in &splits[self.clocks.count()..] {
            let stored = self.stored.remove(&split.position.split_id());
            self.clocks.add(&stored.unwrap_or_default(), now());
        }
    }

    /// Takes up a batch, and gives the rows in front of which it must be cut into slices, in order.
    pub(super) fn begin_batch(
        &mut self,
        (plan, stage): (&SourcePlan, &Stage),
        records: &Records,
        rows: &RecordBatch,
        read_time: ReadTime,
    ) -> Vec<usize> {
        self.times = EventTimes::of(plan, rows, read_time.processing_time);
        self.read_time = read_time;
        let rows = 1..records.len();
        let mut cuts = match self.strategy {
            _ if plan.event_times.is_empty() => Vec::new(),
            Strategy::PerRecord { is_observed: true } => return rows.collect(),
            Strategy::PerRecord { is_observed: false } => {
                self.times.rows_behind_the_watermark(plan)
            }
            Strategy::Periodic | Strategy::PerBatch => Vec::new(),
        };
        if (stage.chains.iter()).any(|chain| matches!(chain.target, Target::EventTime(_))) {
            let split = |row: usize| records.get(row).split;
            cuts.extend(rows.filter(|&row| split(row) != split(row - 1)));
        }
        cuts.sort_unstable();
        cuts
    }

    /// Observes a slice that has been sent. `passed` has the times that got through the filters
    /// before each watermark. Gives the number of rows from the future.
    pub(super) fn observe(
        &mut self,
        records: &Records,
        rows: Range<usize>,
        passed: &[(usize, RecordBatch)],
    ) -> u64 {
        for (index, times) in passed {
            self.times.keep_passed(*index, rows.clone(), times);
        }
        let (mut future_rows, now) = (0, self.read_time.read_at);
        for (index, times) in self.times.columns().enumerate() {
            for row in rows.clone() {
                let record = records.get(row);
                let produced = self.read_time.produced_at(&record);
                let is_future =
                    (self.clocks).observe(record.split, index, times[row], produced, now);
                future_rows += u64::from(is_future);
            }
        }
        future_rows
    }

    /// What to send after a slice, if anything.
    pub(super) fn after_slice(&self) -> Option<Watermark> {
        matches!(self.strategy, Strategy::PerRecord { .. })
            .then(|| self.clocks.watermark(self.read_time.read_at, true))
    }

    /// In real time: lets time pass, pauses the splits that are far ahead, and gives what to send.
    pub(super) fn on_tick(
        &mut self,
        source: &mut dyn SplitReader,
        statuses: &[SplitStatus],
        query: QueryTimes,
    ) -> Watermark {
        let elapsed = std::mem::replace(&mut self.last_tick, Instant::now()).elapsed();
        self.clocks.tick(elapsed, statuses, query);
        if self.aligns {
            self.clocks
                .align(now(), |split, paused| source.set_paused(split, paused));
        }
        self.after_slice()
            .unwrap_or_else(|| self.clocks.watermark(now(), false))
    }
}
