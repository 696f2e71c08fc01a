//! The worker's HTTP endpoint. It is read-only, and shows no data.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Context;
use axum::routing::get;
use axum::{Json, Router};
use rtq_api::worker::{VERSION, WorkerReport, WorkerState};
use rtq_engine::Report;
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::memory::Memory;

#[derive(Clone)]
pub struct Status {
    /// This life's, which the engine writes.
    pub report: watch::Sender<Report>,
    roster_generation: watch::Sender<Option<u64>>,
    /// Shown until this life has something newer.
    remembered: Arc<WorkerReport>,
}

impl Status {
    pub fn new(revision: &str, memory: &Memory) -> Self {
        let remembered = WorkerReport {
            version: VERSION,
            revision: revision.to_owned(),
            roster_generation: None,
            state: WorkerState::Waiting,
            fault: memory.fault.clone(),
            degraded: Vec::new(),
            checkpoint: memory.checkpoint.clone(),
            progress: memory.progress.clone(),
        };
        Self {
            report: watch::Sender::default(),
            roster_generation: watch::Sender::default(),
            remembered: Arc::new(remembered),
        }
    }

    /// The state goes first, so that an old one is never seen under a new generation.
    pub fn set(&self, roster_generation: Option<u64>, state: WorkerState) {
        self.report.send_modify(|report| report.state = state);
        self.roster_generation.send_replace(roster_generation);
    }

    pub async fn serve(&self, address: SocketAddr) -> anyhow::Result<()> {
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("can't listen on {address}"))?;
        let status = self.clone();
        let router = Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/status", get(async move || Json(status.current())));
        tokio::spawn(async { axum::serve(listener, router).await });
        Ok(())
    }

    fn current(&self) -> WorkerReport {
        let roster_generation = *self.roster_generation.borrow();
        let (now, before) = (
            self.report.borrow().clone(),
            WorkerReport::clone(&self.remembered),
        );
        WorkerReport {
            roster_generation,
            state: now.state,
            fault: before.fault.filter(|_| !now.committed),
            degraded: now.degraded,
            checkpoint: now.checkpoint.or(before.checkpoint),
            progress: now.progress.or(before.progress),
            ..before
        }
    }
}
