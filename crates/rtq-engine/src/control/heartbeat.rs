//! The coordinator's receiving side: it answers heartbeats with write leases, notices silence, and passes the rest on.

use std::sync::Arc;
use std::time::Instant;

use futures::{Stream, StreamExt};
use parking_lot::Mutex;
use rtq_api::Fault;
use tokio::sync::{Notify, mpsc, watch};

use super::link::LinkSender;
use super::protocol::{CheckpointAck, CoordinatorMessage, HeartbeatAck, WorkerMessage};
use crate::faults::peer_lost;
use crate::metrics::MetricsAggregator;
use crate::micro_batch::StepReport;
use crate::time::{HEARTBEAT, PEER_TIMEOUT};

/// What the supervisor and the coordinator's own steps share.
pub struct CoordinatorState {
    pub workers: Vec<LinkSender<CoordinatorMessage>>,
    pub aggregator: Arc<Mutex<MetricsAggregator>>,
    /// Until when the claim lets the query write. None before there is one.
    pub lease: Mutex<Option<ClaimLease>>,
    /// Once set, how the attempt ends after its last checkpoint.
    pub ending: watch::Sender<Option<Result<(), Fault>>>,
    /// From each worker, at the end of each step of a batch.
    pub step_reports: (
        mpsc::UnboundedSender<StepReport>,
        tokio::sync::Mutex<mpsc::UnboundedReceiver<StepReport>>,
    ),
    /// A source waits for the next checkpoint.
    pub checkpoint_requested: Notify,
}

/// Worker 0's lease in the store, which no worker's write lease outlasts.
pub enum ClaimLease {
    Claimed(watch::Receiver<Instant>),
    /// No checkpoints are kept, so there is nobody to make way for.
    Unneeded,
}

/// What the coordinator waits for from every worker.
pub enum Answer {
    Ready,
    CheckpointAck(CheckpointAck),
}

impl CoordinatorState {
    pub fn broadcast(&self, message: &CoordinatorMessage) {
        self.workers
            .iter()
            .for_each(|worker| worker.send(message.clone()));
    }

    pub async fn next_step_report(&self) -> StepReport {
        let report = self.step_reports.1.lock().await.recv().await;
        report.expect("`self` holds the sender")
    }

    /// Returns with the first fault. A message of None is a link that closed.
    pub async fn supervise(
        &self,
        messages: &mut (impl Stream<Item = (usize, Option<WorkerMessage>)> + Unpin),
        answers: mpsc::UnboundedSender<Answer>,
    ) -> Fault {
        let mut heard = vec![Instant::now(); self.workers.len()];
        loop {
            let next = tokio::time::timeout(HEARTBEAT * 2, messages.next()).await;
            // Silence is judged first: after a freeze, what is waiting to be read is old.
            if let Some(worker) = heard
                .iter()
                .position(|heard| heard.elapsed() > PEER_TIMEOUT)
                .filter(|_| heard.len() > 1)
            {
                return peer_lost(format!("worker {worker} was silent for {PEER_TIMEOUT:?}"));
            }
            let (worker, message) = match next {
                Err(_) => continue,
                Ok(Some((worker, Some(message)))) => (worker, message),
                Ok(Some((worker, None))) => return peer_lost(format!("worker {worker} has gone")),
                Ok(None) => return peer_lost("every worker has gone"),
            };
            heard[worker] = Instant::now();
            if let Err(fault) = self.handle(worker, message, &answers) {
                return fault;
            }
        }
    }

    fn handle(
        &self,
        worker: usize,
        message: WorkerMessage,
        answers: &mpsc::UnboundedSender<Answer>,
    ) -> Result<(), Fault> {
        match message {
            WorkerMessage::Heartbeat { clock, metrics } => {
                if let Err(fault) = self.aggregator.lock().update(worker, metrics) {
                    self.end_with(Err(fault));
                }
                if self.aggregator.lock().have_sources_ended() {
                    self.end_with(Ok(()));
                }
                self.workers[worker].send(CoordinatorMessage::HeartbeatAck(HeartbeatAck {
                    write_until: self.write_lease().map(|it| clock.saturating_add(it)),
                    times: self.aggregator.lock().times(),
                }));
            }
            WorkerMessage::Ready => drop(answers.send(Answer::Ready)),
            WorkerMessage::StepEnded(report) => drop(self.step_reports.0.send(report)),
            WorkerMessage::CheckpointAck(ack, metrics) => {
                if let Err(fault) = self.aggregator.lock().update(worker, metrics) {
                    self.end_with(Err(fault));
                }
                drop(answers.send(Answer::CheckpointAck(ack)));
            }
            WorkerMessage::Stop(fault) => self.end_with(fault.map_or(Ok(()), Err)),
            WorkerMessage::RequestCheckpoint => self.checkpoint_requested.notify_one(),
            WorkerMessage::Failed(fault) => return Err(fault),
        }
        Ok(())
    }

    /// Asks for a last checkpoint. The first fault is the one that the query then fails with.
    pub fn end_with(&self, outcome: Result<(), Fault>) {
        self.ending.send_modify(|ending| {
            if !matches!(ending, Some(Err(_))) {
                *ending = Some(outcome);
            }
        });
    }

    /// For how many milliseconds from its heartbeat a worker may write. Among peers it is short, so that a survivor can soon count on the others
    /// having stopped.
    fn write_lease(&self) -> Option<u64> {
        Some(match self.lease.lock().as_ref()? {
            ClaimLease::Unneeded => u64::MAX,
            ClaimLease::Claimed(lease) => {
                let left = lease.borrow().saturating_duration_since(Instant::now());
                (if self.workers.len() > 1 {
                    left.min(PEER_TIMEOUT)
                } else {
                    left
                })
                .as_millis() as u64
            }
        })
    }
}
