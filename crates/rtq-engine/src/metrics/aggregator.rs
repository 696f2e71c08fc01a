//! The whole query's metrics, added up from every worker's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use rtq_api::{self as api, Fault, Progress};
use rtq_plan::{Plan, StageInput};
use serde::{Deserialize, Serialize};

use super::query::QueryMetrics;
use super::task::{TaskMetrics, TaskReport};
use crate::checkpoint::{CheckpointMeta, Totals};
use crate::dead_letters::RateLimit;
use crate::topology::Graph;
use crate::watermark::{EventTimeMetrics, QueryTimes, Rules, Silence, Watermark};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct WorkerMetrics {
    pub tasks: Vec<TaskReport>,
    pub dead_letters: u64,
    /// For each of the plan's sinks, whether it waits out an outage. Empty until the worker runs.
    pub stalled_sinks: Vec<bool>,
}

/// A view of an attempt's metrics, which costs nothing until it is read.
#[derive(Clone, Debug, Default)]
pub struct Gauges(Weak<Mutex<MetricsAggregator>>);

impl Gauges {
    pub(crate) fn of(aggregator: &Arc<Mutex<MetricsAggregator>>) -> Self {
        Self(Arc::downgrade(aggregator))
    }

    /// None except on worker 0, while every worker is running.
    pub fn read(&self) -> Option<QueryMetrics> {
        let aggregator = self.0.upgrade()?;
        let mut aggregator = aggregator.lock();
        aggregator.is_running().then(|| aggregator.read())
    }
}

pub struct MetricsAggregator {
    /// Its sums over workers are brought up to date when it is read.
    now: QueryMetrics,
    /// By worker.
    dead_letters: Vec<u64>,
    stalled_sinks: Vec<Vec<bool>>,
    dead_letter_limit: Option<RateLimit>,
    /// What earlier attempts counted, and what the coordinator counts itself.
    resumed: Totals,
    /// By source.
    rules: Vec<Rules>,
    silence: Silence,
    /// The metrics at the last report, from which rates are taken.
    reported: QueryMetrics,
    reported_latencies: Option<api::Latencies>,
}

impl MetricsAggregator {
    pub fn new(plan: Arc<Plan>, workers: usize) -> Self {
        let dead_letter_limit = RateLimit::of(&plan).filter(|_| workers > 1);
        let rules = plan.sources.iter().map(Rules::of).collect();
        let now = QueryMetrics {
            plan,
            latencies: Default::default(),
            dead_letters: 0,
            stalled_sinks: Vec::new(),
            watermark: None,
            silent_sources: BTreeSet::new(),
            time: Instant::now(),
            tasks: vec![Vec::new(); workers],
            totals: Totals::default(),
            meta: Arc::default(),
        };
        Self {
            dead_letters: vec![0; workers],
            stalled_sinks: vec![Vec::new(); workers],
            dead_letter_limit,
            resumed: Totals::default(),
            rules,
            silence: Silence::default(),
            reported: now.clone(),
            reported_latencies: None,
            now,
        }
    }

    pub fn resume(&mut self, meta: &CheckpointMeta) {
        self.resumed = meta.totals.clone();
        self.now.meta = Arc::new(meta.clone());
        self.reported.time = Instant::now();
    }

    /// Fails if the workers' dead letters together pass the limit.
    pub fn update(&mut self, worker: usize, metrics: WorkerMetrics) -> Result<(), Fault> {
        let dropped_before = self.dropped();
        let QueryMetrics {
            tasks, latencies, ..
        } = &mut self.now;
        tasks[worker].clear();
        for task in metrics.tasks {
            latencies.queuing.add(&task.latencies.queuing);
            latencies.processing.add(&task.latencies.processing);
            latencies.end_to_end.add(&task.latencies.end_to_end);
            tasks[worker].push(task.counters);
        }
        if self.dropped() > dropped_before {
            self.resumed.last_drop = Some(jiff::Timestamp::now());
        }
        if self.now.plan.trigger.is_real_time() {
            self.silence.update(&event_times(&self.now), Instant::now());
            self.set_silent(self.silence.sources(&self.rules));
        }
        self.stalled_sinks[worker] = metrics.stalled_sinks;
        let before = std::mem::replace(&mut self.dead_letters[worker], metrics.dead_letters);
        let new = metrics.dead_letters.saturating_sub(before);
        self.dead_letter_limit
            .as_mut()
            .map_or(Ok(()), |limit| limit.admit(new))
    }

    fn all(&self) -> impl Iterator<Item = &TaskMetrics> {
        self.now.tasks.iter().flatten()
    }

    fn is_running(&self) -> bool {
        self.now.tasks.iter().all(|tasks| !tasks.is_empty())
    }

    fn dropped(&self) -> u64 {
        self.all().map(|it| it.late_rows + it.null_time_rows).sum()
    }

    /// Whether all sources are files that have been read to their ends, in real time.
    pub fn have_sources_ended(&self) -> bool {
        let stages = &self.now.plan.stages;
        let mut readers =
            (self.all()).filter(|task| matches!(stages[task.stage].input, StageInput::Source(_)));
        self.is_running() && readers.all(|task| task.has_ended)
    }

    /// By source, what its tasks need to know of the others.
    pub fn times(&self) -> Vec<QueryTimes> {
        let (tasks, sources) = (event_times(&self.now), 0..self.rules.len());
        (sources.map(|source| QueryTimes::of(source, &self.rules, &tasks))).collect()
    }

    /// `watermarks` is by source.
    pub fn end_batch(&mut self, watermarks: &[i64], silent: BTreeSet<usize>) {
        let watermarks = (watermarks.iter().zip(&self.rules))
            .filter(|(_, rules)| !rules.delays.is_empty())
            .map(|(&watermark, _)| Watermark::At(watermark));
        self.advance_watermark(Watermark::earliest(watermarks));
        self.set_silent(silent);
    }

    pub fn end_batch_early(&mut self) {
        self.resumed.batches_ended_early += 1;
        tracing::info!("a batch ends early, as its state has nearly filled the memory");
    }

    fn advance_watermark(&mut self, watermark: Watermark) {
        if let Watermark::At(time) = watermark {
            let time = jiff::Timestamp::from_microsecond(time).ok();
            self.now.watermark = self.now.watermark.max(time);
        }
    }

    fn set_silent(&mut self, mut sources: BTreeSet<usize>) {
        let plan = &self.now.plan;
        sources.retain(|_| Graph::new(plan).has_expiring_state());
        for &source in sources.difference(&self.now.silent_sources) {
            let name = &plan.sources[source].name;
            tracing::warn!("{}", api::watermark_held(std::slice::from_ref(name)));
        }
        self.now.silent_sources = sources;
    }

    pub fn totals(&self) -> Totals {
        let mut totals = self.resumed.clone();
        totals.dead_letters += self.dead_letters.iter().sum::<u64>();
        totals.future_rows += self.all().map(|task| task.future_rows).sum::<u64>();
        totals.output_rows += self.all().map(TaskMetrics::rows_written).sum::<u64>();
        for (index, stage) in self.now.plan.stages.iter().enumerate() {
            let add =
                |counts: &mut BTreeMap<_, u64>, name: &String, figure: fn(&TaskMetrics) -> u64| {
                    *counts.entry(name.clone()).or_default() += self.now.sum(index, figure);
                };
            match &stage.input {
                StageInput::Source(source) => {
                    let name = &self.now.plan.sources[*source].name;
                    add(&mut totals.lost_records, name, |it| it.lost_records);
                    totals.input_rows += self.now.sum(index, |it| it.rows_in);
                }
                StageInput::Stateful { id, .. } => {
                    add(&mut totals.late_rows, &id.name, |it| it.late_rows);
                    add(&mut totals.null_time_rows, &id.name, |it| it.null_time_rows);
                }
                StageInput::Repartition => {}
            }
        }
        totals
    }

    /// Rows, rates and latencies are those since the last call. Offsets are `meta`'s.
    pub fn progress(&mut self, meta: &CheckpointMeta) -> Progress {
        self.now.meta = Arc::new(meta.clone());
        let now = self.read();
        let mut progress = now.since(&self.reported);
        let earlier = std::mem::replace(&mut self.reported, now);
        if progress.latencies.is_some() {
            self.reported_latencies = progress.latencies.clone();
        } else {
            // Rows that were read but not yet written count in the next report.
            self.reported.latencies = earlier.latencies;
            progress.latencies = self.reported_latencies.clone();
        }
        progress
    }

    fn read(&mut self) -> QueryMetrics {
        let watermarks = event_times(&self.now).into_iter();
        self.advance_watermark(Watermark::earliest(watermarks.map(|(_, it)| it.watermark)));
        self.now.time = Instant::now();
        self.now.dead_letters = self.dead_letters.iter().sum();
        let is_stalled = |sink| (self.stalled_sinks.iter()).any(|it| it.get(sink) == Some(&true));
        self.now.stalled_sinks = (0..self.now.plan.sinks.len()).map(is_stalled).collect();
        self.now.totals = self.totals();
        self.now.clone()
    }
}

/// The metrics of each task that reads a source with a watermark, with that source.
fn event_times(reading: &QueryMetrics) -> Vec<(usize, &EventTimeMetrics)> {
    let tasks = reading.tasks.iter().flatten();
    let counters = tasks.filter_map(|task| match reading.plan.stages[task.stage].input {
        StageInput::Source(source) => Some((source, task.event_time.as_ref()?)),
        _ => None,
    });
    counters.collect()
}
