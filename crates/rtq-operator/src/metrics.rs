//! The operator's Prometheus metrics. Each query's are read from the cache at every scrape, so a
//! deleted query leaves none behind.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use kube::ResourceExt;
use kube::runtime::reflector::Store;
use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::{MetricType, TypedMetric};
use prometheus_client::registry::Registry;
use rtq_api::{Phase, RealTimeQueryStatus, RunOutcome};

use crate::observed::Observed;
use crate::query::{Query, StoredQuery};
use crate::revision::schedule_of;

/// Clones count together.
#[derive(Clone, Debug)]
pub struct Metrics {
    leader: Gauge,
    durations: Histogram,
    errors: Counter,
    queries: Arc<Queries>,
}

#[derive(Default)]
struct Queries {
    /// A standby has none.
    caches: Mutex<Vec<Store<StoredQuery>>>,
    /// By the query's UID.
    rosters: Mutex<HashMap<String, Rosters>>,
}

/// Every start of a query's workers has a roster of a new generation.
struct Rosters {
    generation: u64,
    /// The first start of a run is no restart.
    run: Option<u64>,
    restarts: u64,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            leader: Gauge::default(),
            durations: Histogram::new(exponential_buckets(0.001, 4.0, 8)),
            errors: Counter::default(),
            queries: Arc::default(),
        }
    }
}

impl Metrics {
    pub fn registry(&self) -> Registry {
        let Self {
            leader,
            durations,
            errors,
            queries,
        } = self.clone();
        let mut registry = Registry::with_prefix("rtq");
        registry.register_collector(Box::new(queries));
        let own = registry.sub_registry_with_prefix("operator");
        own.register("leader", "1 on the replica that reconciles", leader);
        own.register(
            "reconcile_duration_seconds",
            "How long reconciles take",
            durations,
        );
        own.register("reconcile_errors", "Reconciles that failed", errors);
        registry
    }

    pub(crate) fn lead(&self) {
        self.leader.set(1);
    }

    /// From now on this replica exports the metrics of the queries in `cache`.
    pub(crate) fn export(&self, cache: Store<StoredQuery>) {
        self.queries.caches.lock().push(cache);
    }

    pub(crate) async fn measure<T, E>(
        self,
        reconcile: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let began = Instant::now();
        let outcome = reconcile.await;
        self.durations.observe(began.elapsed().as_secs_f64());
        self.errors.inc_by(outcome.is_err().into());
        outcome
    }

    pub(crate) fn count_restarts(&self, query: &Query, observed: &Observed) {
        let rosters = observed.workers.iter().filter_map(|it| it.roster.as_ref());
        let Some((generation, run)) = rosters.map(|it| (it.generation, it.run)).max() else {
            return;
        };
        let (uid, mut known) = (query.id().uid, self.queries.rosters.lock());
        if let Some(rosters) = known.get_mut(&uid) {
            if generation > rosters.generation {
                rosters.restarts += u64::from(run == rosters.run);
                (rosters.generation, rosters.run) = (generation, run);
            }
            return;
        }
        // Deleted queries are swept out whenever the map would otherwise grow.
        if known.len() == known.capacity() {
            let alive: HashSet<_> = self
                .queries
                .all()
                .iter()
                .filter_map(|it| it.uid())
                .collect();
            known.retain(|uid, _| alive.contains(uid));
        }
        let restarts = 0;
        known.insert(
            uid,
            Rosters {
                generation,
                run,
                restarts,
            },
        );
    }
}

/// One query's figures.
struct Row {
    labels: [(&'static str, String); 2],
    phase: Phase,
    suspended: bool,
    stalled: bool,
    dropping_rows: bool,
    watermark_held: bool,
    real_time_mode: bool,
    required_slots: u32,
    available_slots: u32,
    restarts: u64,
    runs: RunFigures,
}

/// The figures of a query's runs. A figure that it lacks has no series.
#[derive(Debug, PartialEq)]
pub struct RunFigures {
    pub last_success: Option<Timestamp>,
    /// By then, the schedule has asked for two runs since the last success, or since the first run.
    pub success_due: Option<Timestamp>,
    pub last_failed: Option<bool>,
    pub last_seconds: Option<f64>,
}

impl RunFigures {
    pub fn of(query: &Query, status: &RealTimeQueryStatus) -> Self {
        let records = &status.run_history;
        let last = records.iter().find(|it| it.outcome != RunOutcome::Replaced);
        let first_start = (records.last().map(|it| it.start_time))
            .or(status.last_run.as_ref().map(|it| it.start_time));
        let success_due = || {
            let since = status.last_successful_time.or(first_start)?;
            let schedule = schedule_of(&query.spec)?;
            schedule.next_after(schedule.next_after(since)?)
        };
        Self {
            last_success: status.last_successful_time,
            success_due: success_due(),
            last_failed: last.map(|it| it.outcome != RunOutcome::Completed),
            last_seconds: last.map(|it| it.end_time.duration_since(it.start_time).as_secs_f64()),
        }
    }
}

impl Queries {
    fn all(&self) -> Vec<Arc<StoredQuery>> {
        self.caches.lock().iter().flat_map(Store::state).collect()
    }

    fn row(&self, query: &Query) -> Row {
        let (id, status) = (query.id(), query.last_status());
        let real_time_mode = status.plan.as_ref().is_none_or(|it| it.real_time_mode);
        let runs = RunFigures::of(query, &status);
        let plan = status.plan.unwrap_or_default();
        let holds =
            |kind| (status.conditions.iter()).any(|it| it.type_ == kind && it.status == "True");
        Row {
            phase: status.phase.unwrap_or(Phase::Pending),
            suspended: query.is_suspended(),
            stalled: holds("Stalled"),
            dropping_rows: holds("DroppingRows"),
            watermark_held: holds("WatermarkHeld"),
            real_time_mode,
            required_slots: plan.required_slots,
            available_slots: plan.available_slots.unwrap_or(0),
            restarts: (self.rosters.lock().get(&id.uid)).map_or(0, |it| it.restarts),
            runs,
            labels: [("namespace", id.namespace), ("query", id.name)],
        }
    }
}

impl fmt::Debug for Queries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queries").finish_non_exhaustive()
    }
}

impl Collector for Queries {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let queries = self.all().into_iter().map(|it| it.decode());
        // One that waits for its pods to be collected is no longer meant to run.
        let rows: Vec<_> = queries
            .filter(|query| query.metadata.deletion_timestamp.is_none())
            .map(|query| self.row(&query))
            .collect();

        let help = "1, labelled with the query's phase.";
        let mut phases = encoder.encode_descriptor("query_phase", help, None, MetricType::Gauge)?;
        for row in &rows {
            let labels = (
                row.labels.as_slice(),
                [("phase", format!("{:?}", row.phase))],
            );
            ConstGauge::new(1).encode(phases.encode_family(&labels)?)?;
        }
        let page = &mut encoder;
        family(
            page,
            "query_suspended",
            "1 if its spec asks to be suspended.",
            &rows,
            |it| ConstGauge::new(u32::from(it.suspended)),
        )?;
        family(
            page,
            "query_stalled",
            "1 while its Stalled condition holds.",
            &rows,
            |it| ConstGauge::new(u32::from(it.stalled)),
        )?;
        family(
            page,
            "query_dropping_rows",
            "1 while its DroppingRows condition holds.",
            &rows,
            |it| ConstGauge::new(u32::from(it.dropping_rows)),
        )?;
        family(
            page,
            "query_watermark_held",
            "1 while its WatermarkHeld condition holds.",
            &rows,
            |it| ConstGauge::new(u32::from(it.watermark_held)),
        )?;
        family(
            page,
            "query_real_time_mode",
            "0 if it runs with another trigger than realTime.",
            &rows,
            |it| ConstGauge::new(u32::from(it.real_time_mode)),
        )?;
        family(
            page,
            "query_required_slots",
            "The slots that its tasks need.",
            &rows,
            |it| ConstGauge::new(it.required_slots),
        )?;
        family(
            page,
            "query_available_slots",
            "Its slots in workers that are up.",
            &rows,
            |it| ConstGauge::new(it.available_slots),
        )?;
        sparse_family(
            page,
            "query_last_success_timestamp_seconds",
            "When a run last completed.",
            &rows,
            |it| Some(ConstGauge::new(it.runs.last_success?.as_second())),
        )?;
        sparse_family(
            page,
            "query_success_due_timestamp_seconds",
            "The second time in its schedule after the last success.",
            &rows,
            |it| Some(ConstGauge::new(it.runs.success_due?.as_second())),
        )?;
        sparse_family(
            page,
            "query_last_run_failed",
            "1 if the last run to end failed or passed its deadline.",
            &rows,
            |it| Some(ConstGauge::new(u32::from(it.runs.last_failed?))),
        )?;
        sparse_family(
            page,
            "query_last_run_duration_seconds",
            "How long that run took.",
            &rows,
            |it| Some(ConstGauge::new(it.runs.last_seconds?)),
        )?;
        family(
            page,
            "query_restarts",
            "Times that the operator started it again.",
            &rows,
            |it| ConstCounter::new(it.restarts),
        )
    }
}

fn family<M: EncodeMetric + TypedMetric>(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    rows: &[Row],
    metric: fn(&Row) -> M,
) -> fmt::Result {
    sparse_family(encoder, name, help, rows, |row| Some(metric(row)))
}

fn sparse_family<M: EncodeMetric + TypedMetric>(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    rows: &[Row],
    metric: impl Fn(&Row) -> Option<M>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, M::TYPE)?;
    let mut series = rows.iter().filter_map(|row| Some((row, metric(row)?)));
    series.try_for_each(|(row, metric)| metric.encode(family.encode_family(&row.labels)?))
}
