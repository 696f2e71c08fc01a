//! When a query needs its next reconcile, if nothing changes before then.
//!
//! A change to the query, its children, their nodes or their reports brings a reconcile by itself.
//! Only a time-out needs a timer.

use std::time::Duration;

use jiff::SignedDuration;

use crate::decide::{Decision, WorkersPhase};
use crate::observed::{Observed, Worker};

/// A timer doesn't follow the wall clock when that is set, so a distant time is waited for in steps.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A younger pod may be due for replacement, which waits until it has a certain age.
const SETTLED_AGE: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Requeue {
    /// Something is under way or wrong, and a time-out may be running.
    Soon,
    After(Duration),
    OnChange,
}

pub fn requeue(observed: &Observed, decision: &Decision, is_checking: bool) -> Requeue {
    if is_checking || !observed.preflights.is_empty() || !decision.actions.is_empty() {
        return Requeue::Soon;
    }
    let is_settled = |it: &Worker| {
        it.silence.is_zero()
            && it.roster.is_some()
            && it.pod.deleted_by.is_none()
            && observed.age(&it.pod) >= SETTLED_AGE
    };
    let has_deadline =
        (decision.revision_in_force(observed)).is_some_and(|it| it.deadline().is_some());
    match decision.workers {
        WorkersPhase::Running | WorkersPhase::Failed
            if observed.workers.iter().all(is_settled) && !has_deadline =>
        {
            Requeue::After(LONGEST_WAIT)
        }
        WorkersPhase::Completed => match decision.next_run_time(observed) {
            Some(time) => {
                let wait = time.duration_since(observed.now).unsigned_abs();
                Requeue::After(wait.min(LONGEST_WAIT))
            }
            None => Requeue::OnChange,
        },
        WorkersPhase::Absent => Requeue::OnChange,
        _ => Requeue::Soon,
    }
}
