//! Detecting a dead node by its Lease, which its kubelet renews every 10 s. Its conditions change only
//! after most of a minute.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::Lease;
use kube::{Api, Client};

use crate::observed::{Observed, Worker};

const NAMESPACE: &str = "kube-node-lease";
const OVERDUE: SignedDuration = SignedDuration::from_secs(12);
/// How long a worker must have been silent before its node is in doubt.
const MIN_SILENCE: SignedDuration = SignedDuration::from_secs(4);
const TIMEOUT: Duration = Duration::from_secs(1);

/// By the name of each node that is in doubt. Only their Leases are read, so a healthy cluster of
/// any size costs nothing.
#[derive(Clone, Debug, Default)]
pub struct Heartbeats(HashMap<String, Heartbeat>);

#[derive(Clone, Copy, Debug)]
struct Heartbeat {
    /// As the Lease has it, if it could be read.
    renewed: Option<Timestamp>,
    /// When the next renewal is overdue, by our clock.
    due: Timestamp,
    is_missed: bool,
}

impl Heartbeats {
    /// Reads, through `renewal`, the Leases of those `nodes` that are new or due.
    pub async fn after<F: Future<Output = Option<Timestamp>>>(
        &self,
        nodes: &BTreeSet<String>,
        now: Timestamp,
        renewal: impl Fn(String) -> F,
    ) -> Self {
        let mut next = HashMap::new();
        let mut reads = Vec::new();
        for node in nodes {
            match self.0.get(node).copied() {
                Some(last) if now < last.due => drop(next.insert(node.clone(), last)),
                last => {
                    let (node, renewed) = (node.clone(), renewal(node.clone()));
                    reads.push(async move { (node, Heartbeat::after(last, renewed.await, now)) });
                }
            }
        }
        next.extend(join_all(reads).await);
        Self(next)
    }

    /// The nodes that have missed a renewal.
    pub fn missed(&self) -> BTreeSet<&str> {
        let missed = self.0.iter().filter(|(_, it)| it.is_missed);
        missed.map(|(node, _)| node.as_str()).collect()
    }
}

impl Heartbeat {
    /// The node's clock is believed only for the first renewal that we see, and never to be ahead.
    fn after(last: Option<Self>, renewed: Option<Timestamp>, now: Timestamp) -> Self {
        let due = match (last, renewed) {
            (None, Some(renewed)) => renewed.min(now) + OVERDUE,
            (Some(last), Some(_)) if last.renewed == renewed => last.due,
            _ => now + OVERDUE,
        };
        Self {
            renewed,
            due,
            is_missed: due <= now,
        }
    }
}

/// Whether the worker's node may be dead.
pub fn is_in_doubt(worker: &Worker, observed: &Observed) -> bool {
    let pod = &worker.pod;
    (pod.deleted_by.is_none() || observed.is_terminating(pod))
        && (worker.silence >= MIN_SILENCE
            || (!pod.acknowledged && observed.age(pod) >= MIN_SILENCE))
}

pub async fn renewal(client: Client, node: String) -> Option<Timestamp> {
    let leases = Api::<Lease>::namespaced(client, NAMESPACE);
    let lease = tokio::time::timeout(TIMEOUT, leases.get_opt(&node))
        .await
        .ok()?;
    let lease =
        lease.inspect_err(|error| tracing::warn!(node, %error, "could not read a node's Lease"));
    Some(lease.ok()??.spec?.renew_time?.0)
}
