//! Bringing the worker pods in line with the newest revision: stop, create, replace, write the roster.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use jiff::SignedDuration;
use rtq_api::worker::{Member, PEER_PORT, Roster, WorkerState};

use super::{Action, Change, delete, loss};
use crate::observe::{Observed, Obstacle, Worker};
use crate::query::Query;
use crate::revision::Revision;

/// After this, deletion asks once more for a last checkpoint, through SIGTERM.
const STOP_DEADLINE: SignedDuration = SignedDuration::from_secs(30);

/// How the workers stand.
#[derive(Clone, Debug, PartialEq)]
pub enum Fleet {
    /// There are none, and none are wanted yet.
    Absent,
    /// They are taking a last checkpoint, or leaving.
    Stopping,
    /// Some are missing, or not yet running under the newest roster.
    Assembling {
        up: u32,
        obstacle: Option<Obstacle>,
    },
    Running,
    /// A worker met an error that would recur.
    Failed,
}

pub(super) fn decide(
    query: &Query,
    observed: &Observed,
    change: &Change,
    actions: &mut Vec<Action>,
) -> Fleet {
    let newest = observed.newest_revision().map(|stored| &stored.revision);
    let live: Vec<&Worker> = observed
        .workers
        .iter()
        .filter(|it| it.pod.deleted_by.is_none())
        .collect();

    // A stop that has begun is seen through, even if the query was resumed meanwhile. Workers whose
    // revision was deleted are left alone until there is a new one.
    let has_begun = live.iter().any(|it| it.stop_requested.is_some());
    let is_superseded = |it: &&Worker| newest.is_some_and(|newest| newest.id != it.revision);
    let why = if query.is_suspended() {
        Some("the query is suspended")
    } else if live.iter().any(is_superseded) {
        Some("the spec has changed")
    } else if live.iter().any(|it| awaits_restart(query, it)) {
        Some("the restart annotation has changed")
    } else {
        has_begun.then_some("a stop has begun")
    };
    if let Some(why) = why.filter(|_| !live.is_empty()) {
        stop(why, &live, observed, actions);
        return Fleet::Stopping;
    }
    let awaits_edit = live.is_empty() && change.is_imminent() && !observed.change_refused;
    match newest {
        _ if query.is_suspended() && observed.has_leaving_worker() => Fleet::Stopping,
        // A query that was edited while suspended must not first run its old spec.
        Some(revision) if !(query.is_suspended() || awaits_edit) => {
            run(query, revision, &live, observed, actions)
        }
        _ => Fleet::Absent,
    }
}

/// A restart makes new pods, which also read `pod.env` from its Secrets again.
fn awaits_restart(query: &Query, worker: &Worker) -> bool {
    let is_new = |token| Some(token) != worker.restart_token.as_deref();
    worker.roster.is_some() && query.restart_token().is_some_and(is_new)
}

fn stop(why: &'static str, workers: &[&Worker], observed: &Observed, actions: &mut Vec<Action>) {
    let Some((holder, roster)) = newest_roster(workers.iter().copied()) else {
        return actions.extend(workers.iter().map(|it| delete(&it.pod)));
    };
    let requested = workers.iter().filter_map(|it| it.stop_requested).min();
    if requested.is_none() {
        actions.push(Action::AnnounceStop { why });
    }
    let stop = Roster {
        stop: true,
        ..roster.clone()
    };
    if write_roster(
        workers.iter().copied(),
        stop,
        holder.restart_token.clone(),
        actions,
    ) {
        return;
    }
    // Workers that are neither working nor on their way to it have nothing to save.
    let is_working = |worker: &&Worker| match worker.state() {
        Some(state) => matches!(state, WorkerState::Running | WorkerState::Restoring),
        None => worker.pod.container.ready,
    };
    let is_late = requested.is_none_or(|time| observed.now.duration_since(time) > STOP_DEADLINE);
    if is_late || !workers.iter().any(is_working) {
        actions.extend(workers.iter().map(|it| delete(&it.pod)));
    }
}

fn run(
    query: &Query,
    revision: &Revision,
    live: &[&Worker],
    observed: &Observed,
    actions: &mut Vec<Action>,
) -> Fleet {
    let wanted = revision.plan.workers;
    let mut by_age = live.to_vec();
    by_age.sort_by_key(|it| (it.roster.is_none(), it.pod.created, &it.pod.name));
    let mut seats: BTreeMap<u32, &Worker> = BTreeMap::new();
    for worker in by_age {
        if let Some(replace) = loss::replacement(worker, live, observed) {
            actions.push(replace);
        } else if worker.index >= wanted || seats.contains_key(&worker.index) {
            actions.push(delete(&worker.pod));
        } else {
            seats.insert(worker.index, worker);
        }
    }
    // A seat is refilled only once its pod is marked for deletion, so that it never has two.
    let vacant: Vec<u32> = (0..wanted)
        .filter(|index| live.iter().all(|it| it.index != *index))
        .collect();
    if !vacant.is_empty() {
        actions.push(Action::CreateWorkers { indexes: vacant });
    }

    let members: Vec<Member> = seats.values().filter_map(|it| member(it)).collect();
    // A new roster would cut short the last checkpoint that a leaving worker is taking.
    let is_saving = observed
        .workers
        .iter()
        .any(|it| it.pod.deleted_by.is_some() && it.state() == Some(WorkerState::Running));
    if members.len() == wanted as usize && !is_saving {
        let roster = next_roster(members, live, observed);
        let generation = roster.generation;
        let token = query.restart_token().map(str::to_owned);
        if !write_roster(seats.values().copied(), roster, token, actions) {
            let reports = seats.values().filter_map(|it| it.report.as_ref());
            let states: Vec<_> = reports
                .filter(|it| it.roster_generation == Some(generation))
                .map(|it| it.state)
                .collect();
            if states.contains(&WorkerState::Failed) {
                return Fleet::Failed;
            }
            if states == vec![WorkerState::Running; seats.len()] {
                return Fleet::Running;
            }
        }
    }
    Fleet::Assembling {
        up: seats.values().filter(|it| it.report.is_some()).count() as u32,
        obstacle: seats.values().find_map(|it| loss::obstacle(it, observed)),
    }
}

fn member(worker: &Worker) -> Option<Member> {
    Some(Member {
        id: worker.pod.uid.clone(),
        address: SocketAddr::new(worker.pod.ip?, PEER_PORT),
    })
}

/// The roster in force if it still fits, and otherwise one of a new generation.
fn next_roster(members: Vec<Member>, live: &[&Worker], observed: &Observed) -> Roster {
    if let Some((_, roster)) =
        newest_roster(live.iter().copied()).filter(|(_, it)| it.members == members)
    {
        return roster.clone();
    }
    // The clock keeps generations growing when no pod is left to remember the last one.
    let after_last =
        newest_roster(observed.workers.iter()).map_or(0, |(_, it)| it.generation.saturating_add(1));
    Roster {
        generation: after_last.max(observed.now.as_millisecond() as u64),
        members,
        stop: false,
    }
}

fn newest_roster<'a>(
    workers: impl Iterator<Item = &'a Worker>,
) -> Option<(&'a Worker, &'a Roster)> {
    workers
        .filter_map(|it| Some((it, it.roster.as_ref()?)))
        .max_by_key(|(_, roster)| roster.generation)
}

/// Returns whether any of the workers lacks the roster.
fn write_roster<'a>(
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
