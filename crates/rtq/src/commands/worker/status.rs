//! The worker's HTTP endpoint. It is read-only, and shows no data.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use rtq_api::worker::{VERSION, WorkerConfig, WorkerReport, WorkerState};
use rtq_engine::Report;
use tokio::sync::{Semaphore, watch};

use super::metrics::Metrics;
use super::restart_state::RestartState;
use crate::http;

/// What `/live` measures over, and so how long it takes to answer.
const LIVE_WINDOW: Duration = Duration::from_secs(1);
/// Each request for `/live` holds a copy of the figures while it waits.
static LIVE_REQUESTS: Semaphore = Semaphore::const_new(32);

#[derive(Clone)]
pub struct Status {
    /// This incarnation's, which the engine writes.
    pub report: watch::Sender<Report>,
    roster_generation: watch::Sender<Option<u64>>,
    /// Shown until this incarnation has something newer.
    inherited: Arc<WorkerReport>,
    metrics: Metrics,
}

impl Status {
    pub fn new(config: &WorkerConfig, saved: &RestartState) -> Self {
        let inherited = WorkerReport {
            version: VERSION,
            revision: config.revision.clone(),
            roster_generation: None,
            state: WorkerState::Waiting,
            fault: saved.fault.clone(),
            restart: saved.restart.clone(),
            proven: saved.proven,
            degraded: Vec::new(),
            checkpoint: saved.checkpoint.clone(),
            progress: saved.progress.clone(),
        };
        let report = watch::Sender::default();
        Self {
            metrics: Metrics::new(&config.query.name, saved, report.subscribe()),
            report,
            roster_generation: watch::Sender::default(),
            inherited: Arc::new(inherited),
        }
    }

    /// The state goes first, so that an old one is never seen under a new generation.
    pub fn set(&self, roster_generation: Option<u64>, state: WorkerState) {
        self.report.send_modify(|report| report.state = state);
        self.roster_generation.send_replace(roster_generation);
    }

    pub fn routes(&self) -> Router {
        let (status, live) = (self.clone(), self.clone());
        let router = Router::new()
            .route("/status", get(async move || Json(status.current())))
            .route("/live", get(async move || live.live().await));
        // So that the pods of a query that has failed don't show as ready.
        let report = self.report.clone();
        let unless_failed = from_fn(move |request: Request, next: Next| {
            let has_failed = report.borrow().state == WorkerState::Failed;
            async move {
                match has_failed && request.uri().path() == "/healthz" {
                    true => (StatusCode::SERVICE_UNAVAILABLE, "failed\n").into_response(),
                    false => next.run(request).await,
                }
            }
        });
        http::routes(router, self.metrics.registry()).layer(unless_failed)
    }

    /// The report, with the progress of the coming second. Only a running worker 0 has any.
    async fn live(&self) -> Result<Json<WorkerReport>, StatusCode> {
        let _permit = (LIVE_REQUESTS.try_acquire()).map_err(|_| StatusCode::TOO_MANY_REQUESTS)?;
        let gauges = self.report.borrow().gauges.clone();
        let before = gauges.read();
        tokio::time::sleep(LIVE_WINDOW).await;
        let readings = gauges.read().zip(before);
        Ok(Json(WorkerReport {
            progress: readings.map(|(now, before)| now.since(&before)),
            ..self.current()
        }))
    }

    fn current(&self) -> WorkerReport {
        let roster_generation = *self.roster_generation.borrow();
        let (now, before) = (
            self.report.borrow().clone(),
            WorkerReport::clone(&self.inherited),
        );
        WorkerReport {
            roster_generation,
            state: now.state,
            fault: before.fault.filter(|_| !now.committed),
            proven: before.proven || now.proven,
            degraded: now.degraded,
            checkpoint: now.checkpoint.or(before.checkpoint),
            progress: now.progress.or(before.progress),
            ..before
        }
    }
}
