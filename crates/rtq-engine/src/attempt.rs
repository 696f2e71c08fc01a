//! One attempt at running a query: from meeting the other workers to a stop or the first fault.

use std::sync::Arc;

use rtq_api::Fault;
use rtq_api::worker::WorkerState;
use tokio::sync::watch;

use crate::control::{self, Link};
use crate::exchange::{Mesh, Peers};
use crate::job::Job;
use crate::report::Report;

/// Who runs the attempt.
pub enum Deployment {
    /// This process, with no network. Attempts with one `id` are known never to overlap.
    Local {
        id: String,
        generation: u64,
        /// As a roster's.
        run: u64,
    },
    Cluster(Box<Peers>),
}

/// Runs until any worker's `stop` turns true or every source ends, and then takes a last
/// checkpoint. All workers get the same result, unless they can't hear each other.
///
/// After an attempt among peers, the threads that served its connections stay behind, so the
/// process should end or re-execute itself.
pub async fn attempt(
    job: Arc<Job>,
    deployment: Deployment,
    mut stop: watch::Receiver<bool>,
    report: watch::Sender<Report>,
) -> Result<(), Fault> {
    report.send_modify(|report| report.state = WorkerState::Connecting);
    let (worker, generation, members, ended) = match &deployment {
        Deployment::Local { id, generation, .. } => (0, *generation, vec![id.clone()], Vec::new()),
        Deployment::Cluster(peers) => {
            let ids = peers.roster.members.iter().map(|member| member.id.clone());
            let ended = peers.roster.ended.clone();
            (peers.index, peers.roster.generation, ids.collect(), ended)
        }
    };
    let run = match &deployment {
        Deployment::Local { run, .. } => *run,
        Deployment::Cluster(peers) => peers.roster.run.unwrap_or(generation),
    };
    let mut mesh = match deployment {
        Deployment::Local { .. } => None,
        Deployment::Cluster(peers) => Some(
            Mesh::listen(
                *peers,
                &job.query.uid,
                job.plan.fingerprint(),
                report.clone(),
            )
            .await?,
        ),
    };
    let workers = members.len();

    let meet = async {
        match &mut mesh {
            Some(mesh) if worker > 0 => (Link::to_leader(mesh).await, None),
            mesh => {
                let (own, followers) = control::gather(mesh.as_mut(), workers).await;
                (own, Some(followers))
            }
        }
    };
    let ((link, attempt), followers) = tokio::select! {
        met = meet => met,
        Ok(_) = stop.wait_for(|&stop| stop) => return Ok(()),
    };

    let coordinator = async {
        if let Some(links) = followers {
            control::coordinate(&job, links, generation, members, ended, run, &report).await;
        }
    };
    let identity = control::WorkerIdentity {
        worker,
        workers,
        attempt,
        mesh,
    };
    tokio::join!(
        control::serve(&job, identity, link, stop, &report),
        coordinator
    )
    .0
}
