//! The whole query's figures, added up from every worker's.

use std::sync::Arc;
use std::time::Instant;

use rtq_api::{self as api, Fault, MAX_LISTED_OFFSETS, Progress};
use rtq_plan::{Head, Plan};

use super::message::WorkerFigures;
use crate::dead_letters::RateLimit;
use crate::meta::{CheckpointMeta, Totals};
use crate::meter::{Figures, Latencies, Latency};
use crate::watermark::{Mark, NONE};

pub struct Tally {
    plan: Arc<Plan>,
    /// The latest, by worker.
    tasks: Vec<Vec<Figures>>,
    dead_letters: Vec<u64>,
    dead_letter_limit: Option<RateLimit>,
    /// What earlier attempts counted.
    resumed: Totals,
    latencies: Latencies<Latency>,
    watermark: i64,
    previous: Previous,
}

/// The figures at the last report, from which rates are taken.
struct Previous {
    time: Instant,
    /// By stage.
    rows_in: Vec<u64>,
    rows_to_sink: u64,
    lag: Option<u64>,
    latencies: Option<api::Latencies>,
}

impl Tally {
    pub fn new(plan: Arc<Plan>, workers: usize) -> Self {
        Self {
            tasks: vec![Vec::new(); workers],
            dead_letters: vec![0; workers],
            dead_letter_limit: RateLimit::of(&plan).filter(|_| workers > 1),
            resumed: Totals::default(),
            latencies: Latencies::default(),
            watermark: NONE,
            previous: Previous {
                time: Instant::now(),
                rows_in: vec![0; plan.stages.len()],
                rows_to_sink: 0,
                lag: None,
                latencies: None,
            },
            plan,
        }
    }

    pub fn resume(&mut self, totals: Totals) {
        self.resumed = totals;
        self.previous.time = Instant::now();
    }

    /// Fails if the workers' dead letters together pass the limit.
    pub fn update(&mut self, worker: usize, figures: WorkerFigures) -> Result<(), Fault> {
        self.tasks[worker].clear();
        for task in figures.tasks {
            self.latencies.queuing.add(&task.latencies.queuing);
            self.latencies.processing.add(&task.latencies.processing);
            self.latencies.end_to_end.add(&task.latencies.end_to_end);
            self.tasks[worker].push(task.figures);
        }
        let before = std::mem::replace(&mut self.dead_letters[worker], figures.dead_letters);
        let new = figures.dead_letters.saturating_sub(before);
        self.dead_letter_limit
            .as_mut()
            .map_or(Ok(()), |limit| limit.admit(new))
    }

    fn all(&self) -> impl Iterator<Item = &Figures> {
        self.tasks.iter().flatten()
    }

    fn of_stage(&self, stage: usize) -> impl Iterator<Item = &Figures> {
        self.all().filter(move |task| task.stage == stage)
    }

    fn sum(&self, stage: usize, figure: impl Fn(&Figures) -> u64) -> u64 {
        self.of_stage(stage).map(figure).sum()
    }

    pub fn deliveries(&self) -> u64 {
        self.all().map(|task| task.deliveries).sum()
    }

    pub fn slowest(&self) -> Mark {
        Mark::earliest(self.all().filter_map(|task| task.slowest))
    }

    pub fn totals(&self) -> Totals {
        let mut totals = self.resumed.clone();
        totals.dead_letters += self.dead_letters.iter().sum::<u64>();
        totals.future_rows += self.all().map(|task| task.future_rows).sum::<u64>();
        for (index, stage) in self.plan.stages.iter().enumerate() {
            let (counts, name, count) = match &stage.head {
                Head::Source(source) => (
                    &mut totals.lost_records,
                    &self.plan.sources[*source].name,
                    self.sum(index, |task| task.lost_records),
                ),
                Head::Stateful { id, .. } => (
                    &mut totals.late_rows,
                    &id.name,
                    self.sum(index, |task| task.late_rows),
                ),
                Head::Repartition => continue,
            };
            *counts.entry(name.clone()).or_default() += count;
        }
        totals
    }

    /// Rows, rates and latencies are those since the last call. Offsets are `meta`'s.
    pub fn progress(&mut self, meta: &CheckpointMeta) -> Progress {
        let totals = self.totals();
        let rows_in: Vec<_> = (0..self.plan.stages.len())
            .map(|stage| self.sum(stage, |task| task.rows_in))
            .collect();
        let (mut sources, mut state_operators) = (Vec::new(), Vec::new());
        for (index, stage) in self.plan.stages.iter().enumerate() {
            match &stage.head {
                Head::Source(source) => {
                    let name = &self.plan.sources[*source].name;
                    let partitions = meta.partitions(name);
                    let listed = partitions
                        .iter()
                        .take(MAX_LISTED_OFFSETS)
                        .map(|meta| &meta.position);
                    sources.push(api::SourceProgress {
                        name: name.clone(),
                        num_input_rows: rows_in[index] - self.previous.rows_in[index],
                        lag: self
                            .of_stage(index)
                            .filter_map(|task| task.lag)
                            .reduce(|a, b| a + b),
                        num_lost_records: totals.lost_records[name],
                        num_partitions: partitions.len() as u32,
                        offsets: listed
                            .map(|at| (format!("{}-{}", at.topic, at.partition), at.next_offset))
                            .collect(),
                    });
                }
                Head::Stateful { id, .. } => state_operators.push(api::StateOperatorProgress {
                    operator_name: id.name.clone(),
                    num_rows_total: self.sum(index, |task| task.state_rows),
                    memory_used_bytes: self.sum(index, |task| task.state_bytes),
                    num_rows_dropped_by_watermark: totals.late_rows[&id.name],
                }),
                Head::Repartition => {}
            }
        }

        let now = Previous {
            time: Instant::now(),
            rows_in,
            rows_to_sink: self.all().map(|task| task.rows_to_sink).sum(),
            lag: sources
                .iter()
                .filter_map(|source| source.lag)
                .reduce(|a, b| a + b),
            latencies: self
                .take_latencies()
                .or_else(|| self.previous.latencies.clone()),
        };
        let read: u64 = sources.iter().map(|source| source.num_input_rows).sum();
        // What arrived is what was read, and what the backlog grew by.
        let arrived = now
            .lag
            .zip(self.previous.lag)
            .map_or(read, |(lag, before)| (read + lag).saturating_sub(before));
        let seconds = (now.time - self.previous.time).as_secs_f64().max(0.001);
        let rate = |rows: u64| (rows as f64 / seconds * 10.0).round() / 10.0;
        let progress = Progress {
            num_input_rows: read,
            input_rows_per_second: rate(arrived),
            processed_rows_per_second: rate(read),
            num_dead_letters: totals.dead_letters,
            event_time: self.event_time(totals.future_rows),
            sources,
            state_operators,
            sink: api::SinkProgress {
                num_output_rows: now.rows_to_sink - self.previous.rows_to_sink,
            },
            latencies: now.latencies.clone(),
        };
        self.previous = now;
        progress
    }

    fn event_time(&mut self, num_future_rows: u64) -> Option<api::EventTimeProgress> {
        if let Mark::At(time) = Mark::earliest(self.all().filter_map(|task| task.watermark)) {
            self.watermark = self.watermark.max(time);
        }
        let has_watermark = self
            .plan
            .sources
            .iter()
            .any(|source| !source.event_times.is_empty());
        let watermark = jiff::Timestamp::from_microsecond(self.watermark).ok();
        has_watermark.then_some(api::EventTimeProgress {
            watermark,
            num_future_rows,
        })
    }

    /// None until rows have been both read and written.
    fn take_latencies(&mut self) -> Option<api::Latencies> {
        let percentiles = |latency: &Latency| {
            Some(api::Percentiles {
                p0: latency.millis_at(0.0)?,
                p50: latency.millis_at(0.5)?,
                p90: latency.millis_at(0.9)?,
                p95: latency.millis_at(0.95)?,
                p99: latency.millis_at(0.99)?,
            })
        };
        let latencies = api::Latencies {
            processing_latency_ms: percentiles(&self.latencies.processing)?,
            source_queuing_latency_ms: percentiles(&self.latencies.queuing)?,
            e2e_latency_ms: percentiles(&self.latencies.end_to_end)?,
        };
        self.latencies = Latencies::default();
        Some(latencies)
    }
}
