//! When workers get a new roster, and what it says.

use std::net::SocketAddr;

use jiff::SignedDuration;
use rtq_api::worker::{Member, PEER_PORT, Roster, WorkerState};

use super::worker_set::WorkerSet;
use super::{Action, loss};
use crate::observed::{Observed, Worker};

/// How long a kubelet gets to end a crashed pod. It is less than the wait that this saves.
const POD_END_TIMEOUT: SignedDuration = SignedDuration::from_secs(5);

pub fn member(worker: &Worker) -> Option<Member> {
    Some(Member {
        id: worker.pod.uid.clone(),
        address: SocketAddr::new(worker.pod.ip?, PEER_PORT),
    })
}

/// The roster in force if it still fits, and otherwise one of a new generation, once that is safe.
pub fn next(members: Vec<Member>, set: &WorkerSet) -> Option<Roster> {
    let observed = set.observed;
    if let Some((_, roster)) =
        newest(set.workers.iter().copied()).filter(|(_, it)| it.members == members)
    {
        return Some(roster.clone());
    }
    if would_fence_a_last_checkpoint(&members, observed) || awaits_end_of_crash(&members, observed)
    {
        return None;
    }
    // The clock keeps generations growing when no pod is left to remember the last one.
    let after_last =
        newest(observed.workers.iter()).map_or(0, |(_, it)| it.generation.saturating_add(1));
    Some(Roster {
        generation: after_last.max(observed.now.as_millisecond() as u64),
        members,
        stop: false,
        ended: observed.ended.clone(),
        run: set.run,
    })
}

/// A member of both rosters finishes the old attempt before it joins the new one. With no such
/// member, nothing but the operator makes the new workers wait.
fn would_fence_a_last_checkpoint(members: &[Member], observed: &Observed) -> bool {
    let shares_none = |roster: &Roster| roster.members.iter().all(|it| !members.contains(it));
    let terminating = observed.workers.iter().filter(|it| {
        observed.is_terminating(&it.pod) && it.roster.as_ref().is_some_and(shares_none)
    });
    let any_is = |state| terminating.clone().any(|it| it.state() == Some(state));
    let may_be_working =
        |it: &Worker| it.is_working() || (it.report.is_none() && loss::may_be_alive(it));
    // Those that are connecting may yet start, unless one of them has stopped for good.
    terminating.clone().any(may_be_working)
        || (any_is(WorkerState::Connecting) && !any_is(WorkerState::Stopped))
}

/// A crashed worker has not released its lease, so its successors wait for that to expire unless the
/// roster lists it as ended. That is certain only once its kubelet has ended the pod, as until then
/// the container may have been restarted.
fn awaits_end_of_crash(members: &[Member], observed: &Observed) -> bool {
    let former = observed.workers.iter().filter(|it| it.roster.is_some());
    former.map(|it| &it.pod).any(|pod| {
        let has_crashed = !pod.container.running
            && (pod.container.last_exit.as_ref()).is_some_and(|it| it.exit_code != 0);
        let is_going = match pod.deleted_at {
            Some(time) => observed.now.duration_since(time) < POD_END_TIMEOUT,
            // Its surge pod has its ordinal, and this decision deletes it.
            None => members.iter().all(|it| it.id != pod.uid),
        };
        has_crashed && is_going && !observed.ended.contains(&pod.uid)
    })
}

pub fn newest<'a>(workers: impl Iterator<Item = &'a Worker>) -> Option<(&'a Worker, &'a Roster)> {
    workers
        .filter_map(|it| Some((it, it.roster.as_ref()?)))
        .max_by_key(|(_, roster)| roster.generation)
}

/// Returns whether any of the workers lacks the roster.
pub fn write<'a>(
    workers: impl Iterator<Item = &'a Worker>,
    roster: Roster,
    restart_token: Option<String>,
    actions: &mut Vec<Action>,
) -> bool {
    let pods: Vec<String> = workers
        .filter(|it| it.roster.as_ref() != Some(&roster))
        .map(|it| it.pod.name.clone())
        .collect();
    let is_needed = !pods.is_empty();
    if is_needed {
        actions.push(Action::WriteRoster {
            pods,
            roster,
            restart_token,
        });
    }
    is_needed
}
