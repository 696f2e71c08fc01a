//! Event time in one task's splits of a source: their watermark, their idleness, and which must wait.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::alignment::Alignment;
use super::{EventClock, NONE, RowCounts, Rules, Watermark};
use crate::time::micros;

/// A split that was drained this recently keeps up with its producers.
const KEEPING_UP: Duration = Duration::from_secs(5);

/// What a source knows of a split at a tick.
#[derive(Clone, Copy, Debug, Default)]
pub struct SplitStatus {
    /// Whether the task could read it, as neither an outage nor a later stage held it up.
    pub readable: bool,
    pub drained: bool,
    /// Known to have records that are not read yet.
    pub behind: bool,
    pub finished: bool,
}

/// What a source task tells the coordinator. Lists have an entry for each of the source's event times.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EventTimeMetrics {
    pub watermark: Watermark,
    /// Ticks in which a split delivered.
    pub deliveries: Vec<u64>,
    pub counts: Vec<RowCounts>,
    /// The event time of the slowest split with a backlog.
    pub slowest_behind: Watermark,
    /// That of the slowest one that is silent, and not yet idle.
    pub slowest_silent: Watermark,
}

/// What the coordinator tells a source's tasks, from the metrics of all workers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct QueryTimes {
    /// For each event time, the deliveries in whose time a silent split becomes idle.
    deliveries: Vec<u64>,
    counts: Vec<RowCounts>,
    /// The event time of the slowest split that is worth waiting for.
    slowest: Option<i64>,
}

impl QueryTimes {
    /// For the source `own`, from the metrics of every source task, each with its source.
    pub fn of(own: usize, rules: &[Rules], tasks: &[(usize, &EventTimeMetrics)]) -> Self {
        let ours = || (tasks.iter()).filter_map(|&(source, it)| (source == own).then_some(it));
        let deliveries = |index: usize| match rules[own].may_be_idle {
            true => tasks.iter().flat_map(|(_, it)| &it.deliveries).sum(),
            false => ours().map(|it| it.deliveries[index]).sum(),
        };
        // A silent split is waited for only by those whose waiting makes it idle.
        let silent = (tasks.iter())
            .filter(|&&(source, _)| source == own || rules[source].may_be_idle)
            .map(|(_, it)| it.slowest_silent);
        let behind = tasks.iter().map(|(_, it)| it.slowest_behind);
        let indexes = 0..rules[own].delays.len();
        Self {
            deliveries: indexes.clone().map(deliveries).collect(),
            counts: (indexes.map(|index| ours().map(|it| it.counts[index]).sum())).collect(),
            slowest: match Watermark::earliest(silent.chain(behind)) {
                Watermark::At(time) => Some(time),
                Watermark::Idle => None,
            },
        }
    }
}

/// One of the source's event times, in one split.
#[derive(Debug, Default)]
struct Tracker {
    clock: EventClock,
    /// Since the last tick.
    has_delivered: bool,
    /// Whether the last row had no time that counts: a null, a future or a filtered one.
    is_untimed: bool,
    silent_for: Duration,
}

#[derive(Debug, Default)]
struct SplitClock {
    trackers: Vec<Tracker>,
    finished: bool,
    retired: bool,
    /// Since the last tick.
    has_read: bool,
    /// How long ago it was last seen drained.
    since_drained: Option<Duration>,
    /// Whether it delivers as its rows are written. Waiting for it would then not speed it up.
    live: bool,
    /// How far it had come at the last tick, and for how long it has been free to go further.
    progress: (i64, Duration),
    alignment: Alignment,
}

impl SplitClock {
    fn keeps_up(&self) -> bool {
        self.since_drained.is_some_and(|since| since < KEEPING_UP)
    }

    /// How far its reading has come in event time.
    fn time(&self) -> i64 {
        let times = self.trackers.iter().map(|it| it.clock.time(i64::MAX));
        times.max().unwrap_or(NONE)
    }
}

/// One of the source's event times, over the task's splits.
#[derive(Clone, Debug, Default)]
struct Deliveries {
    count: u64,
    /// The query's count at the last tick.
    seen: u64,
    since_last: Duration,
}

#[derive(Debug)]
pub struct SplitClocks {
    rules: Rules,
    /// A run isn't there as records arrive, so it tells silence by their timestamps.
    is_run: bool,
    splits: Vec<SplitClock>,
    deliveries: Vec<Deliveries>,
    query: QueryTimes,
}

impl SplitClocks {
    pub fn new(rules: Rules, is_run: bool) -> Self {
        Self {
            deliveries: vec![Deliveries::default(); rules.delays.len()],
            rules,
            is_run,
            splits: Vec::new(),
            query: QueryTimes::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.splits.len()
    }

    /// Adds the next split, with what a checkpoint holds for it.
    pub fn add(&mut self, stored: &[EventClock], now: i64) {
        let tracker = |index: usize| {
            let mut clock = stored.get(index).cloned().unwrap_or_default();
            clock.last_heard = clock.last_heard.or((!self.is_run).then_some(now));
            Tracker {
                clock,
                ..Tracker::default()
            }
        };
        self.splits.push(SplitClock {
            trackers: (0..self.rules.delays.len()).map(tracker).collect(),
            ..SplitClock::default()
        });
    }

    pub fn clocks(&self, split: usize) -> Vec<EventClock> {
        let trackers = self.splits[split].trackers.iter();
        trackers.map(|tracker| tracker.clock.clone()).collect()
    }

    /// Takes note of a row's value for the event time `index`. True if it is from the future, and
    /// so moves nothing.
    #[inline]
    pub fn observe(
        &mut self,
        split: usize,
        index: usize,
        time: Option<i64>,
        produced: i64,
        now: i64,
    ) -> bool {
        let split = &mut self.splits[split];
        let (tracker, written) = (&mut split.trackers[index], produced.min(now));
        let max_skew = self.rules.max_future_skew;
        let counts = time.is_some_and(|time| tracker.clock.observe(time, written, now, max_skew));
        (split.has_read, tracker.is_untimed) = (true, !counts);
        if counts {
            let heard = if self.is_run { written } else { now };
            tracker.clock.last_heard = tracker.clock.last_heard.max(Some(heard));
            (tracker.has_delivered, tracker.silent_for) = (true, Duration::ZERO);
            split.alignment.first = split.alignment.first.or(time);
            split.alignment.rows += 1;
        }
        time.is_some() && !counts
    }

    /// The split holds nobody back any more, and waits for nobody.
    pub fn retire(&mut self, split: usize) {
        let split = &mut self.splits[split];
        (split.retired, split.alignment) = (true, Alignment::default());
    }

    fn is_idle(&self, split: &SplitClock, index: usize) -> bool {
        let is_silent = split.trackers[index].silent_for >= self.rules.idle_timeout;
        split.retired || (!split.finished && is_silent)
    }

    fn counts(&self, index: usize) -> RowCounts {
        let splits = self.splits.iter();
        splits.map(|it| it.trackers[index].clock.counts).sum()
    }

    /// `is_alone` says that this task has all of the source's splits.
    pub fn watermark(&self, now: i64, is_alone: bool) -> Watermark {
        let watermark = |(index, delay): (usize, &i64)| {
            let own = self.counts(index).ceiling(now);
            let ceiling = match self.query.counts.get(index) {
                _ if is_alone => own,
                Some(counts) => counts.ceiling(now),
                None => now,
            };
            // A source that has no split yet is as silent as any.
            let has_delivered = self.query.deliveries.get(index) > Some(&0);
            if self.splits.is_empty() && !self.rules.may_be_idle && !has_delivered {
                return Watermark::At(NONE);
            }
            let active = self.splits.iter().filter(|it| !self.is_idle(it, index));
            let times = active.map(|it| it.trackers[index].clock.time(ceiling));
            Watermark::earliest(times.map(|time| Watermark::At(time.saturating_sub(*delay))))
        };
        Watermark::earliest(self.rules.delays.iter().enumerate().map(watermark))
    }

    /// None for a source with no watermark.
    pub fn metrics(&self, watermark: Watermark) -> Option<EventTimeMetrics> {
        let indexes = 0..self.rules.delays.len();
        let slowest = |keeps_up: bool| {
            let awaited = self.splits.iter().filter(|it| {
                let (_, stuck_for) = it.progress;
                !(it.finished || it.live || stuck_for >= self.drift())
                    && it.keeps_up() == keeps_up
                    && indexes.clone().any(|index| !self.is_idle(it, index))
            });
            Watermark::earliest(awaited.map(|it| Watermark::At(it.time())))
        };
        (!indexes.is_empty()).then(|| EventTimeMetrics {
            watermark,
            deliveries: self.deliveries.iter().map(|it| it.count).collect(),
            counts: indexes.clone().map(|index| self.counts(index)).collect(),
            slowest_behind: slowest(false),
            slowest_silent: slowest(true),
        })
    }

    /// How far a split may be ahead in event time, and how long it waits for one that doesn't move.
    fn drift(&self) -> Duration {
        self.rules.idle_timeout.saturating_mul(2)
    }

    /// Lets `elapsed` pass.
    pub fn tick(&mut self, elapsed: Duration, statuses: &[SplitStatus], query: QueryTimes) {
        self.query = query;
        let indexes = 0..self.rules.delays.len();
        let silences: Vec<_> = indexes.map(|it| self.silence(it, elapsed)).collect();
        for (split, reading) in self.splits.iter_mut().zip(statuses) {
            let (keeps_up, is_waiting) = (split.keeps_up(), split.alignment.is_waiting);
            split.finished = reading.finished;
            split.live = keeps_up && (split.live || split.has_read);
            split.has_read = false;
            split.since_drained = match reading.readable && reading.drained {
                true => Some(Duration::ZERO),
                false => split.since_drained.map(|since| since + elapsed),
            };
            let time = split.time();
            if time != split.progress.0 || is_waiting {
                split.progress = (time, Duration::ZERO);
            } else if reading.readable {
                split.progress.1 += elapsed;
            }
            for (tracker, silence) in split.trackers.iter_mut().zip(&silences) {
                // In a backlog, rows with a time may follow those without.
                let is_as_good_as_drained = tracker.is_untimed && keeps_up;
                let has_delivered = std::mem::take(&mut tracker.has_delivered);
                if reading.behind && !is_as_good_as_drained {
                    tracker.silent_for = Duration::ZERO;
                } else if reading.readable
                    && (reading.drained || is_as_good_as_drained)
                    && !(is_waiting || has_delivered)
                {
                    tracker.silent_for += *silence;
                }
            }
        }
    }

    /// How much of `elapsed` counts toward idleness, as other splits delivered in it, or would
    /// have if they weren't waiting.
    fn silence(&mut self, index: usize, elapsed: Duration) -> Duration {
        let delivered = self.splits.iter().any(|split| {
            let tracker = &split.trackers[index];
            tracker.has_delivered
                || split.alignment.is_waiting && tracker.clock.time(i64::MAX) != NONE
        });
        let deliveries = &mut self.deliveries[index];
        let known = self.query.deliveries.get(index).copied().unwrap_or(0);
        let delivered_elsewhere = std::mem::replace(&mut deliveries.seen, known) < known;
        deliveries.count += u64::from(delivered);
        deliveries.since_last += elapsed;
        if !delivered && !delivered_elsewhere {
            return Duration::ZERO;
        }
        // One delivery counts for a short while only. Otherwise the first split of a burst that
        // follows a long silence would make the others idle just before their rows arrive.
        std::mem::take(&mut deliveries.since_last).min(self.rules.idle_timeout / 4)
    }

    /// Decides which splits are too far ahead of the query's slowest, and calls `set_waiting`
    /// for each change.
    pub fn align(&mut self, now: i64, mut set_waiting: impl FnMut(usize, bool)) {
        let slowest = self.query.slowest.map_or(Watermark::Idle, Watermark::At);
        let drift = micros(self.drift());
        for (index, split) in self.splits.iter_mut().enumerate() {
            let time = split.time();
            if split.alignment.update(time, slowest, drift, now) {
                set_waiting(index, split.alignment.is_waiting);
            }
        }
    }
}
