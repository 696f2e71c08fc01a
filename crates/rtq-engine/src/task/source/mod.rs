//! A task that reads a source. It sends rows and watermarks on, and starts each checkpoint's barrier.
//!
//! ```text
//! SplitReader ─▶ RecordReader (steps, rate limit, decoder) ─▶ operator chains
//!                                    WatermarkGenerator ◀─┘
//! ```

mod bounds;
mod event_times;
mod rate_limit;
mod reader;
mod steps;
mod watermarks;

use std::time::Duration;

use rtq_api::Fault;

use self::reader::Mode;
pub use self::reader::RecordReader;
pub use self::steps::BatchLength;
use self::steps::Steps;
pub use self::watermarks::{Strategy, WatermarkGenerator};
use super::TaskContext;
use super::chains::Outcome;
use super::context::{Event, Snapshot};
use crate::checkpoint::SplitMeta;
use crate::clock::{ReadTime, Wait};
use crate::exchange::LatencyMarker;
use crate::old_keys::{self, OldStates};
use crate::time::now;
use crate::watermark::{SplitStatus, Watermark};

pub struct SourceTask {
    /// In the plan's sources.
    index: usize,
    reader: RecordReader,
    watermarks: WatermarkGenerator,
    old_keys: OldStates,
    checkpoints_seen: u64,
    /// Whether it has asked for a checkpoint that has not come yet.
    has_requested_checkpoint: bool,
}

impl SourceTask {
    pub fn new(
        index: usize,
        reader: RecordReader,
        watermarks: WatermarkGenerator,
        old_keys: OldStates,
    ) -> Self {
        Self {
            index,
            reader,
            watermarks,
            old_keys,
            checkpoints_seen: 0,
            has_requested_checkpoint: false,
        }
    }

    pub(super) fn poll(&mut self, cx: &mut TaskContext) -> Result<bool, Fault> {
        let (name, signals) = (
            &cx.context.plan.sources[self.index].name,
            &cx.context.signals,
        );
        // A step begins only once the last has ended, so with nothing at hand.
        let RecordReader { steps, source, .. } = &mut self.reader;
        let begins = steps
            .as_mut()
            .is_some_and(|it| it.begin(signals, name, &**source));
        if cx.take_tick() | begins {
            self.follow_checkpoints(cx)?;
            self.tick(cx);
        }
        let mut more = true;
        if !cx.chains.is_busy() {
            if let Some(is_last) = cx.context.signals.closing(cx.epoch) {
                self.follow_checkpoints(cx)?;
                self.close_epoch(cx, is_last);
                return Ok(true);
            }
            if !self.reader.wants_to_read() || cx.is_blocked() {
                return Ok(false);
            }
            if !cx.is_scheduled() {
                self.end_step(cx);
                return Ok(false);
            }
            more = self.read(cx)?;
        }
        if !self.send(cx)? {
            return Ok(false);
        }
        self.end_step(cx);
        if !more && self.reader.reach_end() {
            self.tick(cx);
            cx.metrics.lock().counters.has_ended = true;
            cx.context.send(Event::SourceEnded);
        }
        Ok(more && self.reader.throttle().is_none())
    }

    /// How soon the task must be polled even if nothing arrives.
    pub(super) fn delay(&self, cx: &TaskContext) -> Option<Duration> {
        let until_next_record = || {
            let time = self.reader.source.next_record_time()?;
            // Whatever holds the task up wakes it when it is over.
            let is_free = self.reader.wants_to_read() && !cx.chains.is_busy() && !cx.is_blocked();
            cx.context.clock.delay_until(time).filter(|_| is_free)
        };
        self.reader.throttle().or_else(until_next_record)
    }

    pub(super) fn wait(&self, cx: &TaskContext) -> Wait {
        let RecordReader { source, mode, .. } = &self.reader;
        let now = cx.context.clock.processing_time(now());
        match source.next_record_time() {
            _ if *mode == Mode::AwaitingSchemas => Wait::Work,
            _ if *mode != Mode::Reading || source.has_ended() => Wait::Nothing,
            Some(time) if time > now => Wait::Record(time),
            _ if cx.is_scheduled() => Wait::Work,
            _ => Wait::Record(now),
        }
    }

    /// Gives the chains the next batch, and says whether more may be waiting.
    fn read(&mut self, cx: &mut TaskContext) -> Result<bool, Fault> {
        let (plan, read_time) = (&cx.context.plan, cx.context.clock.read_time());
        let (decoded, more) = self.reader.read(read_time.processing_time)?;
        if let Some((rows, bad)) = decoded {
            old_keys::check(&self.old_keys, plan, self.reader.decoder.take_changes())?;
            self.watermarks.add_new_splits(self.reader.source.splits());
            let plans = (&plan.sources[self.index], &plan.stages[cx.task_id.stage]);
            let cuts = (self.watermarks).begin_batch(plans, &self.reader.records, &rows, read_time);
            let marker = self.measure(cx, read_time);
            cx.chains.begin(rows, marker, bad, &cuts);
        }
        Ok(more)
    }

    /// Counts the batch at hand, and how long its records waited to be read.
    fn measure(&self, cx: &TaskContext, time: ReadTime) -> LatencyMarker {
        let mut marker = LatencyMarker {
            produced: time.read_at,
            read: time.read_at,
        };
        let mut metrics = cx.metrics.lock();
        metrics.counters.rows_in += self.reader.records.len() as u64;
        // Timestamps are in milliseconds, so a backlog has long runs of one.
        let mut times = (self.reader.records.iter())
            .map(|it| time.produced_at(&it))
            .peekable();
        while let Some(produced) = times.next() {
            let equal = std::iter::from_fn(|| times.next_if_eq(&produced)).count() as u64;
            marker.produced = marker.produced.min(produced);
            (metrics.latencies.queuing).record(time.read_at.saturating_sub(produced), 1 + equal);
        }
        marker
    }

    /// Takes the batch at hand down the chains as far as it can now, and says whether all is through.
    fn send(&mut self, cx: &mut TaskContext) -> Result<bool, Fault> {
        while cx.chains.is_busy() {
            if cx.is_blocked() {
                return Ok(false);
            }
            let outcome =
                (cx.chains).advance(&cx.context, cx.task_id.stage, cx.epoch, &mut cx.output_gate);
            match outcome.map_err(|fault| match cx.chains.suspect(&fault) {
                Some(row) => fault.at(self.reader.id_of(row)),
                None => fault,
            })? {
                Some(Outcome::Sent(rows, passed)) => {
                    let future_rows = self.watermarks.observe(&self.reader.records, rows, &passed);
                    if future_rows > 0 {
                        cx.metrics.lock().counters.future_rows += future_rows;
                    }
                    if let Some(watermark) = self.watermarks.after_slice() {
                        cx.output_gate.send_watermark(watermark);
                    }
                }
                Some(Outcome::Bad(row, fault)) => self.reject(cx, row, fault),
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Makes the record a dead letter, or else stops in front of it.
    fn reject(&mut self, cx: &mut TaskContext, row: usize, fault: Fault) {
        let (record, fault) = (
            self.reader.records.get(row),
            fault.at(self.reader.id_of(row)),
        );
        let step = &cx.context.plan.sources[self.index].name;
        if let Err(fault) = (cx.context.dead_letters).send_record(cx.epoch, step, &record, fault) {
            cx.chains.abandon();
            self.reader.mode = Mode::StoppedAt(row);
            cx.context.send(Event::PoisonRecord(fault));
        }
    }

    /// Ends the micro-batch's step, if all of it has been read and sent.
    fn end_step(&mut self, cx: &mut TaskContext) {
        let is_reading = self.reader.mode == Mode::Reading;
        let Some(steps) = self.reader.steps.as_ref().filter(|_| is_reading) else {
            return;
        };
        // A probe waits for nothing but the splits' ends.
        if steps.is_probe() {
            self.tick(cx);
        }
        let is_read = |steps: &Steps| steps.is_step_read(&*self.reader.source);
        if self.reader.steps.as_ref().is_some_and(is_read) {
            self.tick(cx);
            let RecordReader { steps, source, .. } = &mut self.reader;
            let end = |steps: &mut Steps| steps.end(self.index, &**source, &self.watermarks.clocks);
            cx.end_step(steps.as_mut().and_then(end), 0);
        }
    }

    /// Tells the reader of a new checkpoint, from which it may get splits, and asks for one if it waits for that.
    fn follow_checkpoints(&mut self, cx: &TaskContext) -> Result<(), Fault> {
        let name = &cx.context.plan.sources[self.index].name;
        let RecordReader { steps, source, .. } = &mut self.reader;
        let committed = cx
            .context
            .signals
            .take_committed(&mut self.checkpoints_seen);
        if let Some(positions) = committed.as_ref().and_then(|it| it.get(name)) {
            self.has_requested_checkpoint = false;
            source.on_checkpoint(positions)?;
            self.watermarks.add_new_splits(source.splits());
            for (index, _) in source
                .splits()
                .iter()
                .enumerate()
                .filter(|(_, it)| it.retired)
            {
                self.watermarks.clocks.retire(index);
            }
        }
        let holds_records = steps.as_ref().is_some_and(Steps::holds_records);
        if !self.has_requested_checkpoint && !holds_records && source.awaits_checkpoint() {
            self.has_requested_checkpoint = true;
            cx.context.send(Event::RequestCheckpoint);
        }
        Ok(())
    }

    fn tick(&mut self, cx: &mut TaskContext) {
        self.watermarks.add_new_splits(self.reader.source.splits());
        self.reader.source.refresh();
        let degraded = self.reader.degraded();
        match &mut self.reader.steps {
            Some(steps) => steps.probe(self.reader.source.splits()),
            None => self.advance_watermark(cx, degraded.is_none()),
        }
        let splits = || self.reader.source.splits().iter();
        let counters = &mut cx.metrics.lock().counters;
        counters.lag = self.reader.lag();
        counters.lost_records = splits().map(|split| split.lost).sum();
        counters.millis_behind = splits().filter_map(|it| it.by_time?.millis_behind).max();
        counters.degraded = degraded;
    }

    fn advance_watermark(&mut self, cx: &mut TaskContext, is_healthy: bool) {
        let RecordReader { source, mode, .. } = &mut self.reader;
        // While the task is held up, what it knows of its splits may be stale.
        let is_free = *mode == Mode::Reading && !cx.chains.is_busy() && !cx.is_blocked();
        let statuses: Vec<_> = (source.splits().iter())
            .map(|split| SplitStatus {
                readable: is_free && (is_healthy || split.drained),
                drained: split.drained,
                behind: split.lag.is_some_and(|lag| lag > 0),
                finished: split.finished && *mode != Mode::AwaitingSchemas,
            })
            .collect();
        let query = cx.context.signals.times.lock().get(self.index).cloned();
        let watermark =
            (self.watermarks).on_tick(&mut **source, &statuses, query.unwrap_or_default());
        cx.output_gate.send_watermark(watermark);
        cx.metrics.lock().counters.event_time = self.watermarks.clocks.metrics(watermark);
    }

    /// Hands over the positions, and ends the epoch.
    fn close_epoch(&mut self, cx: &mut TaskContext, is_last: bool) {
        self.tick(cx);
        if let Some(watermark) = cx.context.signals.closing_watermark(self.index) {
            cx.output_gate.send_watermark(Watermark::At(watermark));
        }
        let splits = (self.reader.snapshot().into_iter()).map(|(index, position)| SplitMeta {
            position,
            clocks: self.watermarks.clocks.clocks(index),
        });
        cx.close_epoch(Snapshot::Source(splits.collect()));
        if is_last {
            self.reader.stop();
        }
    }
}
