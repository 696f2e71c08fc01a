//! A worker's Prometheus metrics, worked out at each scrape. Worker 0 adds the whole query's.
//!
//! Labels hold only names from the plan, so their number doesn't grow with partitions, keys or workers.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, NoLabelSet};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::{MetricType, TypedMetric};
use prometheus_client::registry::Registry;
use rtq_api::CheckpointStatus;
use rtq_api::worker::WorkerState;
use rtq_engine::{Latency, QueryMetrics, Report, TaskMetrics, TimeBreakdown};
use rtq_plan::{SinkPlan, StageInput};
use tokio::sync::watch;

use super::restart_state::RestartState;

/// In seconds. The long ones are for a query that works through a backlog.
const BUCKETS: [f64; 19] = [
    0.00025,
    0.0005,
    0.001,
    0.0025,
    0.005,
    0.01,
    0.025,
    0.05,
    0.1,
    0.25,
    0.5,
    1.0,
    2.5,
    5.0,
    10.0,
    60.0,
    300.0,
    3600.0,
    f64::INFINITY,
];

#[derive(Clone, Debug)]
pub struct Metrics {
    query: String,
    /// Of the attempts before this one.
    restarts: u64,
    sink_errors: u64,
    report: watch::Receiver<Report>,
}

impl Metrics {
    pub fn new(query: &str, saved: &RestartState, report: watch::Receiver<Report>) -> Self {
        Self {
            query: query.to_owned(),
            restarts: saved.restarts,
            sink_errors: saved.sink_errors,
            report,
        }
    }

    /// The namespace is left to the scraper, which needn't take a user's image at its word.
    pub fn registry(&self) -> Registry {
        let labels = [("query".into(), self.query.clone().into())];
        let mut registry = Registry::with_prefix_and_labels("rtq", labels.into_iter());
        registry.register_collector(Box::new(self.clone()));
        registry
    }
}

impl Collector for Metrics {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let (page, report) = (&mut Page(encoder), self.report.borrow().clone());
        let running = report.state == WorkerState::Running;
        page.gauge("worker_running", "1 while it runs its tasks.", running)?;
        let degraded = !report.degraded.is_empty();
        page.gauge(
            "worker_degraded",
            "1 while it waits out an outage.",
            degraded,
        )?;
        page.counter(
            "worker_restarts",
            "Attempts that ended in a fault.",
            self.restarts,
        )?;
        page.counter(
            "sink_errors",
            "Rows that the sink refused, and times that it gave up.",
            self.sink_errors + report.sink_errors,
        )?;
        let Some(reading) = report.gauges.read() else {
            return Ok(());
        };
        sources(page, &reading)?;
        stages(page, &reading)?;
        state(page, &reading)?;
        output(page, &reading)?;
        (report.checkpoint).map_or(Ok(()), |it| checkpoint(page, &it, &reading))
    }
}

fn sources(page: &mut Page, reading: &QueryMetrics) -> fmt::Result {
    let sources = named(reading, "source", |_, head| match head {
        StageInput::Source(source) => Some(reading.plan.sources[*source].name.clone()),
        _ => None,
    });
    let total = |figure: fn(&TaskMetrics) -> u64| {
        move |stage| Some(ConstCounter::new(reading.sum(stage, figure)))
    };
    page.each(
        "source_records",
        "Records read.",
        &sources,
        total(|it| it.rows_in),
    )?;
    page.each(
        "source_lag_records",
        "Records not yet read.",
        &sources,
        |stage| reading.lag(stage).map(ConstGauge::new),
    )?;
    page.each(
        "source_lag_seconds",
        "How far the slowest Kinesis shard is behind its newest record.",
        &sources,
        |stage| (reading.millis_behind(stage)).map(|ms| ConstGauge::new(ms as f64 / 1000.0)),
    )?;
    page.each(
        "source_lost_records",
        "Records that were deleted before they were read.",
        &sources,
        total(|it| it.lost_records),
    )?;
    page.each(
        "source_future_rows",
        "Rows dated too far ahead to move the watermark.",
        &sources,
        total(|it| it.future_rows),
    )?;
    reading.watermark.map_or(Ok(()), |time| {
        let seconds = time.as_duration().as_secs_f64();
        page.gauge(
            "watermark_timestamp_seconds",
            "The lowest watermark of the sources.",
            seconds,
        )
    })
}

fn stages(page: &mut Page, reading: &QueryMetrics) -> fmt::Result {
    let stages = named(reading, "stage", |stage, _| Some(stage.to_string()));
    page.each("stage_rows", "Rows taken in.", &stages, |stage| {
        Some(ConstCounter::new(reading.sum(stage, |it| it.rows_in)))
    })?;
    // The mean, so that its rate is a share of the time.
    let mean = |part: fn(&TimeBreakdown) -> Duration| {
        move |stage| {
            let sum: Duration = reading.of_stage(stage).map(|it| part(&it.spent)).sum();
            let mean = sum.checked_div(reading.of_stage(stage).count() as u32)?;
            Some(ConstCounter::new(mean.as_secs_f64()))
        }
    };
    page.each(
        "stage_busy_seconds",
        "Time at work, as the mean of its threads.",
        &stages,
        mean(|it| it.busy),
    )?;
    page.each(
        "stage_shuffle_blocked_seconds",
        "Time waiting for a later stage, as the mean of its threads.",
        &stages,
        mean(|it| it.on_shuffle),
    )?;
    page.each(
        "stage_sink_blocked_seconds",
        "Time waiting for room in the sink, as the mean of its threads.",
        &stages,
        mean(|it| it.on_sink),
    )
}

fn state(page: &mut Page, reading: &QueryMetrics) -> fmt::Result {
    let operators = named(reading, "operator", |_, head| match head {
        StageInput::Stateful { id, .. } => Some(id.name.clone()),
        _ => None,
    });
    page.each("state_rows", "Keys in state.", &operators, |stage| {
        Some(ConstGauge::new(reading.sum(stage, |it| it.state_rows)))
    })?;
    page.each(
        "state_bytes",
        "Memory that state takes.",
        &operators,
        |stage| Some(ConstGauge::new(reading.sum(stage, |it| it.state_bytes))),
    )?;
    page.each(
        "late_rows",
        "Rows that arrived behind the watermark.",
        &operators,
        |stage| Some(ConstCounter::new(reading.sum(stage, |it| it.late_rows))),
    )?;
    page.each(
        "null_time_rows",
        "Rows that were dropped because their event time is null.",
        &operators,
        |stage| {
            Some(ConstCounter::new(
                reading.sum(stage, |it| it.null_time_rows),
            ))
        },
    )
}

fn output(page: &mut Page, reading: &QueryMetrics) -> fmt::Result {
    let (stages, sinks) = (0..reading.plan.stages.len(), &reading.plan.sinks);
    let written = |sink: usize| {
        (stages.clone())
            .map(|stage| reading.sum(stage, |it| it.rows_by_sink[sink]))
            .sum()
    };
    let (rows, stalled) = (
        "Rows handed to the sink.",
        "1 while writes go unacknowledged.",
    );
    if sinks[0].is_named() {
        let labelled = |(index, sink): (usize, &SinkPlan)| (index, [("sink", sink.name.clone())]);
        let sinks = sinks.iter().enumerate().map(labelled).collect();
        page.each("sink_rows", rows, &sinks, |sink| {
            Some(ConstCounter::<u64>::new(written(sink)))
        })?;
        page.each("sink_stalled", stalled, &sinks, |sink| {
            Some(ConstGauge::new(f64::from(reading.stalled_sinks[sink])))
        })?;
    } else {
        page.counter("sink_rows", rows, written(0))?;
        page.gauge("sink_stalled", stalled, reading.stalled_sinks[0])?;
    }
    page.counter(
        "dead_letters",
        "Records sent to the dead-letter topic.",
        reading.dead_letters,
    )?;
    page.histogram(
        "source_queuing_latency_seconds",
        "From a record's timestamp until it is read.",
        &reading.latencies.queuing,
    )?;
    page.histogram(
        "processing_latency_seconds",
        "From reading a record until its result is handed to the sink.",
        &reading.latencies.processing,
    )?;
    page.histogram(
        "e2e_latency_seconds",
        "From a record's timestamp until its result is handed to the sink.",
        &reading.latencies.end_to_end,
    )
}

fn checkpoint(page: &mut Page, last: &CheckpointStatus, reading: &QueryMetrics) -> fmt::Result {
    let age = Timestamp::now().duration_since(last.time).as_secs_f64();
    page.gauge(
        "checkpoint_age_seconds",
        "Time since the last commit.",
        age.max(0.0),
    )?;
    let interval = reading.plan.checkpoint_interval.as_secs_f64();
    page.gauge(
        "checkpoint_interval_seconds",
        "The trigger's interval.",
        interval,
    )?;
    let duration = last.duration_ms as f64 / 1000.0;
    page.gauge(
        "checkpoint_duration_seconds",
        "How long the last one took.",
        duration,
    )?;
    let size = last.size_bytes as f64;
    page.gauge(
        "checkpoint_size_bytes",
        "The state that the last one holds.",
        size,
    )
}

/// Some of the stages or sinks, each with the label of its series.
type Named = Vec<(usize, [(&'static str, String); 1])>;

fn named(
    reading: &QueryMetrics,
    label: &'static str,
    name: impl Fn(usize, &StageInput) -> Option<String>,
) -> Named {
    let stages = reading.plan.stages.iter().enumerate();
    stages
        .filter_map(|(index, stage)| Some((index, [(label, name(index, &stage.input)?)])))
        .collect()
}

struct Page<'a>(DescriptorEncoder<'a>);

impl Page<'_> {
    fn gauge(&mut self, name: &str, help: &str, value: impl Into<f64>) -> fmt::Result {
        let series = (self.0).encode_descriptor(name, help, None, MetricType::Gauge)?;
        ConstGauge::new(value.into()).encode(series)
    }

    fn counter(&mut self, name: &str, help: &str, value: u64) -> fmt::Result {
        let series = (self.0).encode_descriptor(name, help, None, MetricType::Counter)?;
        ConstCounter::new(value).encode(series)
    }

    fn each<M: EncodeMetric + TypedMetric>(
        &mut self,
        name: &str,
        help: &str,
        stages: &Named,
        metric: impl Fn(usize) -> Option<M>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, M::TYPE)?;
        for (stage, labels) in stages {
            if let Some(metric) = metric(*stage) {
                metric.encode(family.encode_family(labels)?)?;
            }
        }
        Ok(())
    }

    fn histogram(&mut self, name: &str, help: &str, latency: &Latency) -> fmt::Result {
        let (mut buckets, mut sum, mut total) = (BUCKETS.map(|bound| (bound, 0)), 0.0, 0);
        for (micros, count) in latency.samples() {
            let seconds = micros as f64 / 1e6;
            buckets[BUCKETS.partition_point(|&bound| bound < seconds)].1 += count;
            sum += seconds * count as f64;
            total += count;
        }
        let mut series = (self.0).encode_descriptor(name, help, None, MetricType::Histogram)?;
        series.encode_histogram::<NoLabelSet>(sum, total, &buckets, None)
    }
}
