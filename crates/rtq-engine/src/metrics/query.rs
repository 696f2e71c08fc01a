//! The whole query's metrics at one moment, and the progress between two such moments.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rtq_api::{self as api, Bottleneck, BottleneckCause, MAX_LISTED_OFFSETS, Progress};
use rtq_plan::{Plan, SinkPlan, StageInput};

use super::task::{Latencies, Latency, TaskMetrics, TimeBreakdown};
use crate::checkpoint::{CheckpointMeta, Totals};

/// A stage that waits for this share of the time is held back.
const BACKPRESSURED: u8 = 20;
/// A thread that has work for this share of the time has little to spare.
const SATURATED: u8 = 80;

/// Counts run from the start of the attempt.
#[derive(Clone)]
pub struct QueryMetrics {
    pub plan: Arc<Plan>,
    pub latencies: Latencies<Latency>,
    pub dead_letters: u64,
    /// For each of the plan's sinks, whether some worker's writes have gone unacknowledged for seconds.
    pub stalled_sinks: Vec<bool>,
    pub watermark: Option<jiff::Timestamp>,
    /// In the plan's sources, those whose silence holds the watermark.
    pub silent_sources: BTreeSet<usize>,
    pub(crate) time: Instant,
    /// By worker.
    pub(crate) tasks: Vec<Vec<TaskMetrics>>,
    /// With what earlier attempts counted.
    pub(crate) totals: Totals,
    /// The last checkpoint's.
    pub(crate) meta: Arc<CheckpointMeta>,
}

/// What one stage did between two readings.
#[derive(Default)]
struct StageInterval {
    rows_per_second: f64,
    /// For each of the plan's sinks, the rows written, and their rate.
    written: Vec<(u64, f64)>,
    /// Percentages of the time, each from the thread where it is highest: one is enough to hold
    /// up the rest.
    busy: u8,
    occupied: u8,
    on_sink: u8,
    on_shuffle: u8,
    blocked: u8,
    held_by: Option<usize>,
}

impl QueryMetrics {
    /// One entry for each thread that runs the stage.
    pub fn of_stage(&self, stage: usize) -> impl Iterator<Item = &TaskMetrics> {
        let tasks = self.tasks.iter().flatten();
        tasks.filter(move |task| task.stage == stage)
    }

    pub fn sum(&self, stage: usize, figure: impl Fn(&TaskMetrics) -> u64) -> u64 {
        self.of_stage(stage).map(figure).sum()
    }

    pub fn lag(&self, stage: usize) -> Option<u64> {
        let lags = self.of_stage(stage).filter_map(|task| task.lag);
        lags.reduce(|a, b| a + b)
    }

    /// How far the run has come in the sources whose ends are known.
    pub fn backlog(&self) -> Option<api::BacklogProgress> {
        let run = self.meta.run.as_ref().filter(|run| !run.ends.is_empty())?;
        let has_end = |stage: &usize| match self.plan.stages[*stage].input {
            StageInput::Source(source) => run.ends.contains_key(&self.plan.sources[source].name),
            _ => false,
        };
        let stages = (0..self.plan.stages.len()).filter(has_end);
        let remaining: Option<u64> = stages.map(|stage| self.lag(stage)).sum();
        Some(api::BacklogProgress::new(run.backlog, remaining?))
    }

    pub fn millis_behind(&self, stage: usize) -> Option<u64> {
        self.of_stage(stage).filter_map(|it| it.millis_behind).max()
    }

    /// Rows, rates and latencies are those since `earlier`, a reading of the same attempt.
    pub fn since(&self, earlier: &Self) -> Progress {
        let stages = 0..self.plan.stages.len();
        let intervals: Vec<_> = stages.map(|stage| self.interval(stage, earlier)).collect();
        let written = |sinks: Range<usize>| {
            let all = intervals.iter().flat_map(|it| &it.written[sinks.clone()]);
            api::SinkProgress {
                name: None,
                num_output_rows: all.clone().map(|(rows, _)| rows).sum(),
                output_rows_per_second: rounded(all.map(|(_, rate)| rate).sum()),
            }
        };
        let by_name = |(index, sink): (usize, &SinkPlan)| api::SinkProgress {
            name: Some(sink.name.clone()),
            ..written(index..index + 1)
        };
        let mut progress = Progress {
            num_dead_letters: self.totals.dead_letters,
            event_time: self.event_time(),
            dropped_rows: self.dropped_rows(),
            sink: written(0..self.plan.sinks.len()),
            sinks: (self.plan.sinks.iter().enumerate())
                .filter(|(_, sink)| sink.is_named())
                .map(by_name)
                .collect(),
            latencies: self.latencies_since(earlier),
            bottleneck: self.bottleneck(&intervals),
            backlog: self.backlog(),
            run: self.meta.run.as_ref().map(|_| api::RunProgress {
                num_input_rows: self.in_run(|it| it.input_rows),
                num_output_rows: self.in_run(|it| it.output_rows),
            }),
            ..Progress::default()
        };
        let (mut read_per_second, mut lag_growth) = (0.0, 0.0);
        for (index, (stage, interval)) in self.plan.stages.iter().zip(&intervals).enumerate() {
            progress.stages.push(api::StageProgress {
                id: index as u32,
                processed_rows_per_second: rounded(interval.rows_per_second),
                lag: self.lag(index),
                busy_percent: interval.busy,
                blocked_percent: interval.blocked,
            });
            match &stage.input {
                StageInput::Source(source) => {
                    let source = self.source(index, &self.plan.sources[*source].name, earlier);
                    read_per_second += interval.rows_per_second;
                    if let Some((lag, before)) = source.lag.zip(earlier.lag(index)) {
                        lag_growth += lag as f64 - before as f64;
                    }
                    progress.num_input_rows += source.num_input_rows;
                    progress.sources.push(source);
                }
                StageInput::Stateful { id, .. } => {
                    progress.state_operators.push(api::StateOperatorProgress {
                        operator_name: id.name.clone(),
                        num_rows_total: self.sum(index, |task| task.state_rows),
                        memory_used_bytes: self.sum(index, |task| task.state_bytes),
                        num_rows_dropped_by_watermark: self.totals.late_rows[&id.name],
                        num_rows_dropped_by_null_time: self.totals.null_time_rows[&id.name],
                    })
                }
                StageInput::Repartition => {}
            }
        }
        // What arrived is what was read, and what the backlog grew by.
        let seconds = (self.time - earlier.time).as_secs_f64().max(0.001);
        progress.input_rows_per_second = rounded(read_per_second + lag_growth / seconds);
        progress.processed_rows_per_second = rounded(read_per_second);
        progress
    }

    fn source(&self, stage: usize, name: &str, earlier: &Self) -> api::SourceProgress {
        let splits = self.meta.splits(name);
        let listed = splits.iter().take(MAX_LISTED_OFFSETS);
        let read = |reading: &Self| reading.sum(stage, |task| task.rows_in);
        api::SourceProgress {
            name: name.to_owned(),
            num_input_rows: read(self) - read(earlier),
            lag: self.lag(stage),
            millis_behind_latest: self.millis_behind(stage),
            num_lost_records: self.totals.lost_records[name],
            num_partitions: splits.len() as u32,
            offsets: listed
                .map(|meta| &meta.position)
                .map(|at| (at.split_name(), at.next_offset))
                .collect(),
        }
    }

    /// Each thread's metrics are set against its own clock, as heartbeats come at their own pace.
    fn interval(&self, stage: usize, earlier: &Self) -> StageInterval {
        let (mut interval, unstarted) = (
            StageInterval::default(),
            TaskMetrics::new(stage, self.plan.sinks.len()),
        );
        interval.written = vec![(0, 0.0); self.plan.sinks.len()];
        for (tasks, before) in self.tasks.iter().zip(&earlier.tasks) {
            for (index, now) in tasks.iter().enumerate().filter(|(_, it)| it.stage == stage) {
                let before = before.get(index).unwrap_or(&unstarted);
                let during = |part: fn(&TimeBreakdown) -> Duration| {
                    (part(&now.spent) - part(&before.spent)).as_secs_f64()
                };
                let seconds = during(TimeBreakdown::total).max(0.001);
                let percent = |part| (during(part) / seconds * 100.0).round() as u8;
                interval.rows_per_second += (now.rows_in - before.rows_in) as f64 / seconds;
                for (sink, (rows, rate)) in interval.written.iter_mut().enumerate() {
                    let written = now.rows_by_sink[sink] - before.rows_by_sink[sink];
                    (*rows, *rate) = (*rows + written, *rate + written as f64 / seconds);
                }
                interval.busy = interval.busy.max(percent(|it| it.busy));
                interval.occupied = interval.occupied.max(percent(|it| it.busy + it.ready));
                interval.on_sink = interval.on_sink.max(percent(|it| it.on_sink));
                interval.blocked = interval
                    .blocked
                    .max(percent(|it| it.on_sink + it.on_shuffle));
                let on_shuffle = percent(|it| it.on_shuffle);
                if on_shuffle > interval.on_shuffle {
                    (interval.on_shuffle, interval.held_by) = (on_shuffle, now.held_by);
                }
            }
        }
        // The ticks of a stage at rest would otherwise change its status at every report.
        if interval.rows_per_second == 0.0 && interval.busy < BACKPRESSURED {
            interval.busy = 0;
        }
        interval
    }

    /// Backpressure spreads toward the sources, so its cause is at the far end of it.
    fn bottleneck(&self, intervals: &[StageInterval]) -> Option<Bottleneck> {
        let stages = || intervals.iter().enumerate();
        let at = |stage: usize, cause| Bottleneck {
            stage: stage as u32,
            cause,
        };
        if self.stalled_sinks.contains(&true)
            || intervals.iter().any(|it| it.on_sink >= BACKPRESSURED)
        {
            let written = |stage| self.sum(stage, TaskMetrics::rows_written);
            let (stage, _) = stages().max_by_key(|(stage, it)| (it.on_sink, written(*stage)))?;
            return Some(at(stage, BottleneckCause::Sink));
        }
        let backpressured = intervals.iter().filter(|it| it.on_shuffle >= BACKPRESSURED);
        let slow = backpressured.filter_map(|it| it.held_by).max().or_else(|| {
            let is_saturated = intervals.iter().any(|it| it.occupied >= SATURATED);
            let (busiest, _) = stages().max_by_key(|(_, it)| it.busy)?;
            is_saturated.then_some(busiest)
        });
        slow.map(|stage| at(stage, BottleneckCause::Processing))
    }

    fn event_time(&self) -> Option<api::EventTimeProgress> {
        let mut sources = self.plan.sources.iter();
        let has_watermark = sources.any(|source| !source.event_times.is_empty());
        has_watermark.then_some(api::EventTimeProgress {
            watermark: self.watermark,
            num_future_rows: self.totals.future_rows,
            silent_sources: (self.silent_sources.iter())
                .map(|&source| self.plan.sources[source].name.clone())
                .collect(),
            num_batches_ended_early: self.in_run(|it| it.batches_ended_early),
        })
    }

    /// A total since the run began, or with another trigger since the query did.
    fn in_run(&self, total: impl Fn(&Totals) -> u64) -> u64 {
        let earlier = self.meta.run.as_ref().map_or(0, |run| total(&run.earlier));
        total(&self.totals).saturating_sub(earlier)
    }

    fn dropped_rows(&self) -> Option<api::DroppedRows> {
        let sum = |counts: &BTreeMap<String, u64>| counts.values().sum();
        let dropped = api::DroppedRows {
            late: self.in_run(|it| sum(&it.late_rows)),
            null_event_time: self.in_run(|it| sum(&it.null_time_rows)),
            last_time: self.totals.last_drop?,
        };
        (dropped.late + dropped.null_event_time > 0).then_some(dropped)
    }

    /// None unless rows have been both read and written.
    fn latencies_since(&self, earlier: &Self) -> Option<api::Latencies> {
        let percentiles = |now: &Latency, before| {
            let latency = now.since(before);
            Some(api::Percentiles {
                p0: latency.millis_at(0.0)?,
                p50: latency.millis_at(0.5)?,
                p90: latency.millis_at(0.9)?,
                p95: latency.millis_at(0.95)?,
                p99: latency.millis_at(0.99)?,
            })
        };
        let (now, before) = (&self.latencies, &earlier.latencies);
        Some(api::Latencies {
            processing_latency_ms: percentiles(&now.processing, &before.processing)?,
            source_queuing_latency_ms: percentiles(&now.queuing, &before.queuing)?,
            e2e_latency_ms: percentiles(&now.end_to_end, &before.end_to_end)?,
        })
    }
}

fn rounded(rate: f64) -> f64 {
    if rate > 0.0 {
        (rate * 10.0).round() / 10.0
    } else {
        0.0
    }
}
