//! What shows only by comparing one observation with the last: restarts, and pods that have gone.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use rtq_api::LastError;

use crate::decide::{Action, Decision, WorkersPhase};
use crate::observed::{Observed, Worker};
use crate::status::events::Event;

/// A new operator records restarts this old. The API server keeps Events for longer, an hour by
/// default, and so refuses those that were already recorded.
const MAX_EVENT_AGE: SignedDuration = SignedDuration::from_mins(30);
/// Workers that report one fault within this time of each other have restarted together.
const SAME_RESTART: SignedDuration = SignedDuration::from_secs(1);

#[derive(Default)]
pub struct PodHistory {
    /// By the pod's UID.
    seen: HashMap<String, Seen>,
    /// Those that went with no container running, until the query runs again.
    ended: Vec<String>,
    last_restart: Option<LastError>,
}

struct Seen {
    name: String,
    /// Whether it is in a roster, and its going would be neither our doing nor already known.
    is_member: bool,
    has_exited: bool,
    container_restarts: i32,
    restarted_at: Option<Timestamp>,
}

impl PodHistory {
    /// The UIDs of former members whose processes are known to have ended.
    pub fn ended(&self, workers: &[Worker]) -> Vec<String> {
        let is_gone = |uid: &String| workers.iter().all(|it| it.pod.uid != *uid);
        let gone = (self.seen.iter()).filter(|(uid, it)| it.has_exited && is_gone(uid));
        let over = (workers.iter())
            .filter(|it| it.roster.is_some() && it.pod.ended.is_some() && has_exited(it));
        let mut ended = self.ended.clone();
        ended.extend(gone.map(|(uid, _)| uid.clone()));
        ended.extend(over.map(|it| it.pod.uid.clone()));
        ended.sort();
        ended.dedup();
        ended
    }

    /// Returns what has restarted the query, other than the operator, since the last call.
    pub fn update(&mut self, observed: &Observed, decision: &Decision) -> Vec<Event> {
        self.ended = match decision.workers {
            WorkersPhase::Running | WorkersPhase::Absent | WorkersPhase::Completed => Vec::new(),
            _ => observed.ended.clone(),
        };

        let (mut events, mut restarts) = (Vec::new(), Vec::new());
        let mut before = std::mem::take(&mut self.seen);
        for worker in &observed.workers {
            let (pod, last) = (&worker.pod, before.remove(&worker.pod.uid));
            let restart = worker.report.as_ref().and_then(|it| it.restart.as_ref());
            let restarted_at = last.as_ref().and_then(|it| it.restarted_at);
            restarts.extend(restart.filter(|it| Some(it.time) != restarted_at));
            if pod.container.restarts > last.as_ref().map_or(0, |it| it.container_restarts) {
                events.extend(container_restarted(worker));
            }
            if pod.deleted_by.is_some() {
                events.extend(last.as_ref().and_then(deleted));
            }
            let seen = Seen {
                name: pod.name.clone(),
                is_member: worker.roster.is_some()
                    && worker.stop_requested.is_none()
                    && pod.deleted_by.is_none()
                    && !is_deleted_by(worker, decision),
                has_exited: worker.roster.is_some() && has_exited(worker),
                container_restarts: pod.container.restarts,
                restarted_at: restart.map(|it| it.time).or(restarted_at),
            };
            self.seen.insert(pod.uid.clone(), seen);
        }
        events.extend(before.values().filter_map(deleted));

        restarts.sort_by_key(|it| it.time);
        for restart in restarts {
            let is_recorded = self.last_restart.as_ref().is_some_and(|last| {
                last.code == restart.code
                    && restart.time.duration_since(last.time).abs() < SAME_RESTART
            });
            if !is_recorded {
                let note = format!("The workers restarted in place. {restart}");
                events.push(Event::warning("WorkerRestarted", note).at(restart.time));
                self.last_restart = Some(restart.clone());
            }
        }
        events.retain(|it| {
            it.time
                .is_none_or(|time| observed.now.duration_since(time) < MAX_EVENT_AGE)
        });
        events
    }
}

fn has_exited(worker: &Worker) -> bool {
    !worker.pod.container.running && worker.pod.container.last_exit.is_some()
}

fn is_deleted_by(worker: &Worker, decision: &Decision) -> bool {
    decision.actions.iter().any(|action| {
        matches!(
            action,
            Action::DeletePod { name } | Action::Replace { name, .. } | Action::Move { name, .. }
                if *name == worker.pod.name
        )
    })
}

fn container_restarted(worker: &Worker) -> Option<Event> {
    let (name, container) = (&worker.pod.name, &worker.pod.container);
    let note = format!(
        "The kubelet restarted worker {name}, which {}.",
        container.exit()?
    );
    let exited = container.last_exit.as_ref()?.finished_at.as_ref();
    Some(Event {
        time: exited.map(|time| time.0),
        ..Event::warning("ContainerRestarted", note)
    })
}

fn deleted(worker: &Seen) -> Option<Event> {
    let note = format!(
        "Replacing worker {}, which was deleted or evicted.",
        worker.name
    );
    worker
        .is_member
        .then(|| Event::warning("WorkerDeleted", note))
}
