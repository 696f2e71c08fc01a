//! Detecting that a worker is lost, and what blocks one.

use jiff::SignedDuration;
use rtq_api::worker::{HTTP_PORT, WorkerState};

use super::worker_set::WorkerSet;
use super::{Action, start_blocker};
use crate::observed::{Blocker, Observed, Worker};

pub const MAX_SILENCE: SignedDuration = SignedDuration::from_secs(10);
/// A node that refuses every pod must not make us create them as fast as we can.
pub const MIN_AGE: SignedDuration = SignedDuration::from_secs(3);
/// Long enough to pull a large image.
const VOLUME_TIMEOUT: SignedDuration = SignedDuration::from_mins(2);
/// The kubelet forgets a crash once the container has run for this long.
const BACK_OFF_RESET: SignedDuration = SignedDuration::from_mins(10);

/// The action that gets rid of `worker`, if it is lost.
pub fn replacement(worker: &Worker, set: &WorkerSet) -> Option<Action> {
    let observed = set.observed;
    let (pod, age) = (&worker.pod, observed.age(&worker.pod));
    let replace = |why: String, crashed| {
        Some(Action::Replace {
            name: pod.name.clone(),
            why,
            crashed,
        })
    };
    if let Some(why) = &pod.ended {
        return replace(format!("has ended: {why}"), false).filter(|_| age >= MIN_AGE);
    }
    let node = pod.node.as_ref()?;
    // The operator alone can't tell a dead worker from its own broken network, so it needs
    // confirmation from the kubelet, the node, or a peer that has lost its connection.
    let missed_by_peer = set.workers.iter().any(|peer| {
        matches!(
            peer.state(),
            Some(WorkerState::Waiting | WorkerState::Connecting)
        )
    });
    let why = if node.is_spot && !set.revision.allows_spot() && age >= MIN_AGE {
        format!("is on spot node {}", node.name)
    } else if node.is_silent
        || (node.is_down && age >= MIN_AGE && worker.state() != Some(WorkerState::Running))
    {
        format!("has lost its node, {}", node.name)
    } else if !pod.acknowledged && age > MAX_SILENCE + MAX_SILENCE {
        format!("was not picked up by node {}", node.name)
    } else if worker.silence >= MAX_SILENCE && (!pod.container.ready || missed_by_peer) {
        format!("has not answered for {MAX_SILENCE:#}")
    } else if is_backing_off(worker) && may_skip_back_off(set) {
        return replace(pod.container.exit()?, true);
    } else {
        return None;
    };
    replace(why, false)
}

/// Whether a worker that gives no report may be at work all the same.
pub fn may_be_alive(worker: &Worker) -> bool {
    let pod = &worker.pod;
    let has_node = (pod.node.as_ref()).is_some_and(|it| !it.is_down && !it.is_silent);
    let is_frozen = worker.silence >= MAX_SILENCE && !pod.container.ready;
    pod.container.running && has_node && !worker.has_closed && !is_frozen
}

/// A new pod skips the kubelet's back-off, which is left in force for a query that makes no
/// progress. On probation, the pod is what keeps count of the crashes.
pub fn may_skip_back_off(set: &WorkerSet) -> bool {
    set.observed.progressed && !set.is_on_probation
}

/// The kubelet restarts a container at once only the first time, or after it has run for long.
fn is_backing_off(worker: &Worker) -> bool {
    let container = &worker.pod.container;
    let uptime = container.last_exit.as_ref().and_then(|exit| {
        // A container that could not start has 1970 for its start.
        let started = exit.started_at.as_ref().filter(|it| it.0.as_second() > 0)?;
        Some(exit.finished_at.as_ref()?.0.duration_since(started.0))
    });
    let is_forgotten = uptime.is_some_and(|it| it > BACK_OFF_RESET);
    !container.running && container.restarts > 0 && !is_forgotten
}

/// Whether the worker runs, and the kubelet would delay its restart if it crashed now.
pub fn would_back_off(worker: &Worker, observed: &Observed) -> bool {
    let container = &worker.pod.container;
    let crashed_at = (container.last_exit.as_ref()).and_then(|it| it.finished_at.as_ref());
    container.running
        && crashed_at.is_some_and(|time| observed.now.duration_since(time.0) < BACK_OFF_RESET)
}

/// Whether a surge pod that has its node is likely waiting for a claimed volume that its predecessor holds.
pub fn awaits_volume(surge: &Worker, set: &WorkerSet) -> bool {
    let (pod, observed) = (&surge.pod, set.observed);
    let mut volumes =
        (set.revision.template.spec.iter()).flat_map(|it| it.volumes.iter().flatten());
    volumes.any(|it| it.persistent_volume_claim.is_some())
        && pod.node.is_some()
        && pod.blocker.is_none()
        && !pod.container.running
        && pod.container.last_exit.is_none()
        && observed.age(pod) > VOLUME_TIMEOUT
}

pub fn unreachable(pod: &str) -> Blocker {
    Blocker {
        reason: "WorkerUnreachable",
        message: format!(
            "The operator can't reach {pod}. Check the network policies, and that a service mesh leaves port {HTTP_PORT} alone."
        ),
        stalls: false,
    }
}

pub fn blocker(worker: &Worker, observed: &Observed) -> Option<Blocker> {
    let name = &worker.pod.name;
    if let Some(exit) = worker
        .pod
        .container
        .exit()
        .filter(|_| is_backing_off(worker))
    {
        return Some(Blocker {
            reason: "WorkerCrashing",
            message: format!("Worker {name} {exit}."),
            stalls: false,
        });
    }
    if worker.silence >= MAX_SILENCE {
        return Some(unreachable(&format!(
            "worker {name}, although its kubelet can"
        )));
    }
    start_blocker(observed, &worker.pod)
}
