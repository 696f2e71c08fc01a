//! What a query's workers are given to run.

use std::sync::Arc;

use rtq_api::Reset;
use rtq_api::worker::QueryId;
use rtq_connectors::{Boundedness, Source};
use rtq_plan::Plan;
use rtq_state::Store;

use crate::endpoints::Endpoints;

/// The same on every worker of a query.
pub struct Job {
    pub query: QueryId,
    pub plan: Arc<Plan>,
    pub endpoints: Arc<dyn Endpoints>,
    /// With none, nothing is stored, and an attempt starts from nothing.
    pub checkpoints: Option<Checkpoints>,
    /// Of each worker.
    pub threads: usize,
    pub memory_bytes: u64,
}

impl Job {
    pub(crate) fn source(&self, index: usize) -> Arc<dyn Source> {
        self.endpoints.source(&self.plan, &self.plan.sources[index])
    }

    /// Whether no source is a service whose records arrive by themselves.
    pub fn reads_only_files(&self) -> bool {
        let mut sources = 0..self.plan.sources.len();
        sources.all(|index| self.source(index).boundedness() != Boundedness::Unbounded)
    }
}

pub struct Checkpoints {
    pub store: Store,
    /// The operator's. A revision that comes back undoes the checkpoints of one that failed its probation.
    pub revision: Option<String>,
    /// The time zone of this store's checkpoints, where they don't tell.
    pub earlier_time_zone: Option<String>,
    pub reset: Option<Reset>,
    /// The store at `reset.fromLocation`.
    pub reset_store: Option<Store>,
}
