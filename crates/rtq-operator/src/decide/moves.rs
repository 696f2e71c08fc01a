//! Moving a running worker to a new pod: off a node that is being drained, or after a crash.
//!
//! The kubelet restarts a container at once only the first time. So a worker that has crashed moves
//! to a new pod while it runs, and its next crash is that pod's first.

use rtq_api::worker::WorkerState;

use super::worker_set::{Ordinals, WorkerSet};
use super::{Action, MoveCause, delete, loss, start_blocker};
use crate::observed::Worker;

/// Starts a surge pod for each worker that should move, and deletes the worker when the surge pod
/// can take its ordinal. Of the `surplus` pods, which have no ordinal, the others are deleted.
///
/// Returns what keeps workers on a node that is being drained.
pub(super) fn decide(
    set: &WorkerSet,
    assigned: &Ordinals,
    surplus: Vec<&Worker>,
    actions: &mut Vec<Action>,
) -> Vec<String> {
    let observed = set.observed;
    let mut surge_pods = Ordinals::new();
    for worker in surplus {
        let is_wanted = (assigned.get(&worker.index)).is_some_and(|it| cause(it, set).is_some());
        let is_misplaced =
            drained_node(worker, set).is_some() && observed.age(&worker.pod) >= loss::MIN_AGE;
        if is_wanted && !is_misplaced && !surge_pods.contains_key(&worker.index) {
            surge_pods.insert(worker.index, worker);
        } else {
            actions.push(delete(&worker.pod));
        }
    }

    let all_run = (assigned.values()).all(|it| it.state() == Some(WorkerState::Running));
    let (mut moves, mut missing, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    // Workers move together, as each switch pauses the whole query.
    let (mut drain_waits, mut crash_waits) = (false, false);
    for (&index, worker) in assigned {
        let (name, Some(cause)) = (worker.pod.name.clone(), cause(worker, set)) else {
            continue;
        };
        let surge = (surge_pods.get(&index)).filter(|it| drained_node(it, set).is_none());
        let blocker = surge.and_then(|it| start_blocker(observed, &it.pod));
        let is_drain = matches!(cause, MoveCause::Drain { .. });
        // Only a drain is worth deleting the worker first, to free its volume or its quota.
        let can_move = match surge {
            Some(surge) => surge.is_up() || (is_drain && loss::awaits_volume(surge, set)),
            None => is_drain && observed.is_quota_full,
        };
        if can_move {
            moves.push((name, cause));
            continue;
        }
        missing.extend((surge.is_none() && set.pods_for(index) == 1).then_some(index));
        match (cause, blocker) {
            // With nowhere to go, moving would stop the query.
            (MoveCause::Drain { node }, Some(blocker)) => warnings.push(format!(
                "Worker {name} stays on node {node}, which is being drained, until its replacement starts. {}",
                blocker.message
            )),
            (MoveCause::Drain { .. }, None) => drain_waits = true,
            (MoveCause::Crash, None) => crash_waits |= surge.is_some() || !observed.is_quota_full,
            (MoveCause::Crash, Some(_)) => {}
        }
    }
    set.create(missing, true, actions);
    // After a crash, the query first recovers in place. No drain waits for that.
    moves.retain(|(_, cause)| {
        !drain_waits && (*cause != MoveCause::Crash || (all_run && !crash_waits))
    });
    actions.extend(
        moves
            .into_iter()
            .map(|(name, cause)| Action::Move { name, cause }),
    );
    warnings
}

fn cause(worker: &Worker, set: &WorkerSet) -> Option<MoveCause> {
    if let Some(node) = drained_node(worker, set) {
        return Some(MoveCause::Drain { node });
    }
    let is_worthwhile = !set.revision.has_runs() && worker.state() != Some(WorkerState::Failed);
    (is_worthwhile && loss::would_back_off(worker, set.observed) && loss::may_skip_back_off(set))
        .then_some(MoveCause::Crash)
}

fn drained_node(worker: &Worker, set: &WorkerSet) -> Option<String> {
    let node = worker.pod.node.as_ref()?;
    (node.is_draining && !set.revision.tolerates_drains()).then(|| node.name.clone())
}
