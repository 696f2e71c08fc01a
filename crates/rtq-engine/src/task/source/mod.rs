//! A task that reads a source: it decodes records, keeps the watermark, and ends epochs when asked.

mod bounds;
mod event_times;
mod rate_limit;
mod steps;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use rtq_api::{Fault, RecordId};
use rtq_connectors::{Decoder, Records, Source};
use rtq_plan::{SourcePlan, Target, TimeMode};

use self::event_times::EventTimes;
use self::rate_limit::RateLimit;
pub use self::steps::BatchLength;
use self::steps::Steps;
use super::chains::Outcome;
use super::{BATCH_BYTES, BATCH_ROWS, TaskContext};
use crate::checkpoint::PartitionMeta;
use crate::exchange::LatencyMarker;
use crate::ids::TaskId;
use crate::old_keys::{self, OldStates};
use crate::simulation::{SimulatedClock, Wait};
use crate::task::context::{Event, Snapshot};
use crate::time::now;
use crate::watermark::{EventClock, PartitionClocks, PartitionStatus, Rules, Watermark};

/// How far a source task reads at a time, and how fast.
pub struct Pace {
    pub is_file: bool,
    /// None in real time.
    pub length: Option<BatchLength>,
    pub records_per_second: Option<f64>,
}

pub struct SourceTask {
    /// In the plan's sources.
    index: usize,
    source: Box<dyn Source>,
    /// For a file in real time: whether a row is late depends on the rows before it alone, and not
    /// on how they were batched.
    repeatable: bool,
    /// With a batch trigger. The coordinator then says what to read, and what the watermark is.
    steps: Option<Steps>,
    rate_limit: Option<RateLimit>,
    decoder: Decoder,
    old_keys: OldStates,
    /// The batch at hand, when it was read, and its rows' event times.
    records: Records,
    read_at: i64,
    simulated: Option<i64>,
    times: EventTimes,
    clocks: PartitionClocks,
    /// From the checkpoint, by topic and partition.
    stored: BTreeMap<(String, i32), Vec<EventClock>>,
    last_tick: Instant,
    tick_due: bool,
    commits_seen: u64,
    /// Whether it has asked for a checkpoint that has not come yet.
    has_requested_checkpoint: bool,
    mode: Mode,
}

#[derive(PartialEq)]
enum Mode {
    Reading,
    /// At the end of its file, or after the last epoch.
    Done,
    /// In front of this row of the batch at hand.
    PoisonRecord(usize),
    /// In front of the batch at hand, until the registry gives its schemas.
    AwaitingSchemas,
}

impl Mode {
    fn wants_to_read(&self) -> bool {
        matches!(self, Self::Reading | Self::AwaitingSchemas)
    }

    /// The first row of the batch at hand that the source has given, and that is not dealt with.
    fn first_held(&self) -> Option<usize> {
        match *self {
            Self::PoisonRecord(row) => Some(row),
            Self::AwaitingSchemas => Some(0),
            Self::Reading | Self::Done => None,
        }
    }
}

impl SourceTask {
    pub fn new(
        index: usize,
        plan: &SourcePlan,
        source: Box<dyn Source>,
        decoder: Decoder,
        start: &[PartitionMeta],
        pace: Pace,
        old_keys: OldStates,
    ) -> Self {
        let is_run = matches!(pace.length, Some(BatchLength::Run { .. }));
        Self {
            index,
            source,
            repeatable: pace.is_file && pace.length.is_none(),
            steps: pace.length.map(Steps::new),
            rate_limit: pace.records_per_second.map(RateLimit::new),
            decoder,
            old_keys,
            records: Records::default(),
            read_at: 0,
            simulated: None,
            times: EventTimes::default(),
            clocks: PartitionClocks::new(Rules::of(plan), is_run),
            stored: start
                .iter()
                .map(|meta| (meta.key(), meta.clocks.clone()))
                .collect(),
            last_tick: Instant::now(),
            tick_due: false,
            commits_seen: 0,
            has_requested_checkpoint: false,
            mode: Mode::Reading,
        }
    }

    pub(super) fn step(&mut self, cx: &mut TaskContext, tick: bool) -> Result<bool, Fault> {
        let (name, signals) = (
            &cx.context.plan.sources[self.index].name,
            &cx.context.signals,
        );
        // A step begins only once the last has ended, so with nothing at hand.
        let begins = (self.steps.as_mut()).is_some_and(|it| it.begin(signals, name, &*self.source));
        // While Python has a batch the task seems held up, and none of its partitions could grow idle.
        self.tick_due |= tick | begins;
        if self.tick_due {
            self.follow_checkpoints(cx)?;
        }
        if self.tick_due && (!cx.chains.is_waiting() || cx.is_blocked()) {
            self.tick_due = false;
            self.tick(cx);
        }
        let mut more = true;
        if !cx.chains.is_busy() {
            if let Some(last) = cx.context.signals.closing(cx.epoch) {
                self.follow_checkpoints(cx)?;
                self.close_epoch(cx, last);
                return Ok(true);
            }
            let is_resting = self.steps.as_ref().is_some_and(Steps::is_resting);
            if is_resting || !self.mode.wants_to_read() || cx.is_blocked() {
                return Ok(false);
            }
            if !cx.is_scheduled() {
                self.end_step(cx);
                return Ok(false);
            }
            more = self.read(cx)?;
        }
        while cx.chains.is_busy() {
            if cx.is_blocked() {
                return Ok(false);
            }
            let outcome =
                cx.chains
                    .advance(&cx.context, cx.task_id.stage, cx.epoch, &mut cx.output_gate);
            match outcome.map_err(|fault| match cx.chains.suspect(&fault) {
                Some(row) => fault.at(self.id_of(row)),
                None => fault,
            })? {
                Some(Outcome::Sent(rows, passed)) => self.note_sent(cx, rows, &passed),
                Some(Outcome::Bad(row, fault)) => self.reject(cx, row, fault),
                None => return Ok(false),
            }
        }
        self.end_step(cx);
        if self.repeatable && self.mode == Mode::Reading && !more && self.source.has_ended() {
            self.mode = Mode::Done;
            self.tick(cx);
            cx.metrics.lock().counters.has_ended = true;
            cx.context.send(Event::SourceEnded);
        }
        Ok(more && !self.rate_limit.as_ref().is_some_and(RateLimit::is_spent))
    }

    /// Ends the batch's step, if all of it has been read and sent.
    fn end_step(&mut self, cx: &mut TaskContext) {
        let Some(steps) = self.steps.as_ref().filter(|_| self.mode == Mode::Reading) else {
            return;
        };
        // A survey waits for nothing but the partitions' ends.
        if steps.is_survey() {
            self.tick(cx);
        }
        let is_read = |steps: &Steps| steps.is_step_read(&*self.source);
        if self.steps.as_ref().is_some_and(is_read) {
            self.tick(cx);
            let (source, clocks) = (&*self.source, &self.clocks);
            let report = (self.steps.as_mut()).and_then(|it| it.end(self.index, source, clocks));
            cx.end_step(report, 0);
        }
    }

    pub(super) fn take_alarm(&mut self) -> Option<Duration> {
        self.rate_limit.as_mut()?.take_alarm()
    }

    pub(super) fn wait(&self, clock: &SimulatedClock, task_id: TaskId) -> Wait {
        match self.source.waits_for() {
            _ if self.mode == Mode::AwaitingSchemas => Wait::Work,
            _ if self.mode != Mode::Reading || self.source.has_ended() => Wait::Nothing,
            Some(time) if time > clock.now() => Wait::Record(time),
            _ if clock.is_scheduled(task_id) => Wait::Work,
            _ => Wait::Record(clock.now()),
        }
    }

    fn poll(&mut self, cx: &TaskContext) -> Result<bool, Fault> {
        self.records.clear();
        self.simulated = cx.context.simulated.as_ref().map(SimulatedClock::now);
        if let Some(now) = self.simulated {
            self.source.set_simulated_time(now);
        }
        let limit = self.rate_limit.as_mut();
        let most = limit.map_or(BATCH_ROWS, |limit| limit.available().min(BATCH_ROWS));
        let more = match &mut self.steps {
            Some(steps) => steps.poll(&mut *self.source, &mut self.records, most)?,
            None => self.source.poll(&mut self.records, most, BATCH_BYTES)?,
        };
        if let Some(limit) = &mut self.rate_limit {
            limit.take(self.records.len());
        }
        Ok(more)
    }

    fn read(&mut self, cx: &mut TaskContext) -> Result<bool, Fault> {
        let more = self.mode == Mode::AwaitingSchemas || self.poll(cx)?;
        if self.records.is_empty() {
            return Ok(more);
        }
        if !self.decoder.prepare(&self.records)? {
            self.mode = Mode::AwaitingSchemas;
            return Ok(false);
        }
        self.mode = Mode::Reading;
        // A simulated clock may be decades behind the rows' event times, which must still be believed.
        self.read_at = now().max(self.simulated.unwrap_or(0));
        self.add_new_partitions();
        let (rows, bad) = self.decoder.decode(&self.records, self.source.partitions());
        old_keys::check(
            &self.old_keys,
            &cx.context.plan,
            self.decoder.take_changes(),
        )?;
        let plan = &cx.context.plan.sources[self.index];
        self.times = EventTimes::of(plan, &rows, self.simulated.unwrap_or(self.read_at));

        let mut age = LatencyMarker {
            produced: self.read_at,
            read: self.read_at,
        };
        let mut metrics = cx.metrics.lock();
        metrics.counters.rows_in += self.records.len() as u64;
        // Timestamps are in milliseconds, so a backlog has long runs of one.
        let mut produced = (0..self.records.len())
            .map(|row| self.produced_at(row))
            .peekable();
        while let Some(time) = produced.next() {
            let equal = std::iter::from_fn(|| produced.next_if_eq(&time)).count() as u64;
            age.produced = age.produced.min(time);
            (metrics.latencies.queuing).record(self.read_at.saturating_sub(time), 1 + equal);
        }
        drop(metrics);

        let cuts = self.cuts(cx);
        cx.chains.begin(rows, age, bad, &cuts);
        Ok(more)
    }

    /// The rows of the batch at hand that must begin a piece of their own, in order.
    fn cuts(&self, cx: &TaskContext) -> Vec<usize> {
        let (plan, rows) = (&cx.context.plan, 1..self.records.len());
        let source = &plan.sources[self.index];
        let mut cuts = match self.repeatable && !source.event_times.is_empty() {
            true if self.is_watched(cx) => return rows.collect(),
            true => self.times.rows_behind_the_watermark(source),
            false => Vec::new(),
        };
        let chains = &plan.stages[cx.task_id.stage].chains;
        if (chains.iter()).any(|chain| matches!(chain.target, Target::EventTime(_))) {
            let partition = |row: usize| self.records.get(row).partition;
            cuts.extend(rows.filter(|&row| partition(row) != partition(row - 1)));
        }
        cuts.sort_unstable();
        cuts
    }

    /// Whether a processor can tell where the watermark stands between any two rows.
    fn is_watched(&self, cx: &TaskContext) -> bool {
        (cx.context.plan.processors()).any(|(_, processor)| match processor.time_mode {
            TimeMode::Event => true,
            TimeMode::Processing => self.simulated.is_some(),
            TimeMode::None => false,
        })
    }

    fn produced_at(&self, row: usize) -> i64 {
        let record = self.records.get(row);
        let is_simulated = self.simulated.is_some() && record.log_append_time;
        let timestamp = record.timestamp_ms.filter(|_| !is_simulated);
        timestamp.map_or(self.read_at, |millis| millis.saturating_mul(1000))
    }

    /// `passed` has the times that have got through the filters before each watermark.
    fn note_sent(
        &mut self,
        cx: &mut TaskContext,
        rows: Range<usize>,
        passed: &[(usize, RecordBatch)],
    ) {
        for (index, times) in passed {
            self.times.keep_passed(*index, rows.clone(), times);
        }
        let (mut future_rows, now) = (0, self.read_at);
        for (index, times) in self.times.columns().enumerate() {
            for row in rows.clone() {
                let (partition, produced) =
                    (self.records.get(row).partition, self.produced_at(row));
                let is_future = (self.clocks).observe(partition, index, times[row], produced, now);
                future_rows += u64::from(is_future);
            }
        }
        if future_rows > 0 {
            cx.metrics.lock().counters.future_rows += future_rows;
        }
        if self.repeatable {
            cx.output_gate.send_watermark(self.clocks.mark(now, true));
        }
    }

    fn id_of(&mut self, row: usize) -> RecordId {
        self.records.get(row).id(self.source.partitions())
    }

    fn reject(&mut self, cx: &mut TaskContext, row: usize, fault: Fault) {
        let (id, record) = (self.id_of(row), self.records.get(row));
        let step = &cx.context.plan.sources[self.index].name;
        if let Err(fault) =
            cx.context
                .dead_letters
                .send_record(cx.epoch, step, &record, fault.at(id))
        {
            cx.chains.abandon();
            self.mode = Mode::PoisonRecord(row);
            cx.context.send(Event::PoisonRecord(fault));
        }
    }

    fn add_new_partitions(&mut self) {
        for partition in &self.source.partitions()[self.clocks.count()..] {
            let key = (
                partition.position.topic.clone(),
                partition.position.partition,
            );
            let stored = self.stored.remove(&key).unwrap_or_default();
            self.clocks.add(&stored, now());
        }
    }

    /// A source of shards learns from each checkpoint which it may read, and asks for the next.
    fn follow_checkpoints(&mut self, cx: &TaskContext) -> Result<(), Fault> {
        let name = &cx.context.plan.sources[self.index].name;
        let shards = cx.context.signals.take_committed(&mut self.commits_seen);
        if let Some(positions) = shards.as_ref().and_then(|shards| shards.get(name)) {
            self.has_requested_checkpoint = false;
            self.source.committed(positions)?;
            self.add_new_partitions();
            for (index, partition) in self.source.partitions().iter().enumerate() {
                if partition.retired {
                    self.clocks.retire(index);
                }
            }
        }
        let holds_records = self.steps.as_ref().is_some_and(Steps::holds_records);
        if !self.has_requested_checkpoint && !holds_records && self.source.awaits_checkpoint() {
            self.has_requested_checkpoint = true;
            cx.context.send(Event::RequestCheckpoint);
        }
        Ok(())
    }

    fn tick(&mut self, cx: &mut TaskContext) {
        self.add_new_partitions();
        self.source.refresh();
        let degraded = self.source.degraded().or_else(|| self.decoder.degraded());
        match &mut self.steps {
            Some(steps) => steps.survey(self.source.partitions()),
            None => self.advance_watermark(cx, degraded.is_none()),
        }
        let partitions = self.source.partitions();
        let lags = partitions
            .iter()
            .enumerate()
            .filter_map(|(index, it)| match &self.steps {
                Some(steps) => steps.lag(index, it),
                None => it.lag,
            });
        let counters = &mut cx.metrics.lock().counters;
        counters.lag = lags.reduce(|a, b| a + b);
        counters.lost_records = partitions.iter().map(|partition| partition.lost).sum();
        counters.millis_behind = partitions.iter().filter_map(|it| it.millis_behind).max();
        counters.degraded = degraded;
    }

    /// In real time, sends the watermark on, and makes the partitions that are far ahead wait.
    fn advance_watermark(&mut self, cx: &mut TaskContext, is_healthy: bool) {
        let elapsed = std::mem::replace(&mut self.last_tick, Instant::now()).elapsed();
        // While the task is held up, what it knows of its partitions may be stale.
        let is_free = self.mode == Mode::Reading && !cx.chains.is_busy() && !cx.is_blocked();
        let statuses: Vec<_> = (self.source.partitions().iter())
            .map(|partition| PartitionStatus {
                readable: is_free && (is_healthy || partition.drained),
                drained: partition.drained,
                behind: partition.lag.is_some_and(|lag| lag > 0),
                finished: partition.finished && self.mode != Mode::AwaitingSchemas,
            })
            .collect();
        let query = cx.context.signals.times.lock().get(self.index).cloned();
        self.clocks
            .tick(elapsed, &statuses, query.unwrap_or_default());
        // A source that waited for another in its own turn would wait for ever.
        if cx.context.simulated.is_none() {
            let pause = |partition, waits| self.source.set_paused(partition, waits);
            self.clocks.align(now(), pause);
        }
        let now = if self.repeatable { self.read_at } else { now() };
        let mark = self.clocks.mark(now, self.repeatable);
        cx.output_gate.send_watermark(mark);
        cx.metrics.lock().counters.event_time = self.clocks.metrics(mark);
    }

    fn close_epoch(&mut self, cx: &mut TaskContext, last: bool) {
        self.tick(cx);
        if let Some(watermark) = cx.context.signals.closing_watermark(self.index) {
            cx.output_gate.send_watermark(Watermark::At(watermark));
        }
        let mut partitions: Vec<_> = (self.source.partitions().iter().enumerate())
            .map(|(index, partition)| PartitionMeta {
                position: match &self.steps {
                    Some(steps) => steps.position(index, partition),
                    None => partition.position.clone(),
                },
                clocks: self.clocks.clocks(index),
            })
            .collect();
        if let Some(first) = self.mode.first_held() {
            for row in (first..self.records.len()).rev() {
                let record = self.records.get(row);
                partitions[record.partition].position.rewind(&record);
            }
        }
        if last {
            self.mode = self
                .mode
                .first_held()
                .map_or(Mode::Done, Mode::PoisonRecord);
        }
        let mut known = self.source.partitions().iter();
        partitions.retain(|_| known.next().is_some_and(|partition| !partition.retired));
        cx.close_epoch(Snapshot::Source(partitions));
    }
}
