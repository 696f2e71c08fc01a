//! From what is observed to what should be done. Nothing here reads a clock or calls the API.

mod change;
mod loss;
mod workers;

use jiff::SignedDuration;
use rtq_api::Facts;
use rtq_api::worker::Roster;

use crate::check::{Checked, Verdict};
use crate::observe::{Observed, Obstacle, PodState};
use crate::query::Query;
pub use change::{Change, check_request};
pub use workers::Fleet;

/// Long enough for a pod to start, a large image's pull apart.
const SLOW_START: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// `checked` has no plan yet.
    StartPreflight {
        checked: Box<Checked>,
        attempt: u32,
    },
    /// `checked` has its plan.
    Freeze {
        checked: Box<Checked>,
        facts: Facts,
    },
    DeleteRevision {
        name: String,
    },
    /// Of the newest revision.
    CreateWorkers {
        indexes: Vec<u32>,
    },
    WriteRoster {
        pods: Vec<String>,
        roster: Roster,
        restart_token: Option<String>,
    },
    DeletePod {
        name: String,
    },
    /// Deletes a worker that is no longer of use, which the next decision replaces.
    Replace {
        name: String,
        why: String,
        crashed: bool,
    },
    AnnounceStop {
        why: &'static str,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub change: Change,
    pub fleet: Fleet,
    pub actions: Vec<Action>,
}

/// `verdict` answers [`check_request`], and is missing while the check runs.
pub fn decide(query: &Query, observed: &Observed, verdict: Option<&Verdict>) -> Decision {
    let mut actions = Vec::new();
    let change = change::decide(query, observed, verdict, &mut actions);
    let fleet = workers::decide(query, observed, &change, &mut actions);

    let superseded = observed.revisions.iter().rev().skip(1);
    let unused = superseded.filter(|stored| {
        observed
            .workers
            .iter()
            .all(|worker| worker.revision != stored.revision.id)
    });
    actions.extend(unused.map(|stored| Action::DeleteRevision {
        name: stored.name.clone(),
    }));
    Decision {
        change,
        fleet,
        actions,
    }
}

fn delete(pod: &PodState) -> Action {
    Action::DeletePod {
        name: pod.name.clone(),
    }
}

fn obstacle_to_start(observed: &Observed, pod: &PodState) -> Option<Obstacle> {
    let is_slow = !pod.container.running
        && pod.container.last_exit.is_none()
        && observed.age(pod) > SLOW_START;
    pod.obstacle.clone().or_else(|| {
        is_slow.then(|| Obstacle {
            reason: "PodNotStarting",
            message: format!(
                "Pod {0} has not started; a volume may be missing. `kubectl describe pod {0}` says more.",
                pod.name
            ),
            stalls: false,
        })
    })
}
