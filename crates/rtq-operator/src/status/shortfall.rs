//! Which of a query's slots have no worker.

use crate::decide::{Decision, WorkersPhase};
use crate::observed::Observed;

const MAX_LISTED_WORKERS: usize = 10;

/// A sentence such as "Missing 14 of 28 slots, those of workers 2, 3."
pub fn describe(observed: &Observed, decision: &Decision) -> Option<String> {
    let (WorkersPhase::Starting { .. }, Some(revision)) =
        (&decision.workers, decision.revision_in_force(observed))
    else {
        return None;
    };
    let plan = &revision.plan;
    let mut is_up = vec![false; plan.workers as usize];
    for worker in &observed.workers {
        if let Some(up) = is_up.get_mut(worker.index as usize) {
            *up |= worker.revision == revision.id
                && worker.pod.deleted_by.is_none()
                && worker.report.is_some();
        }
    }
    let absent: Vec<String> = (0..is_up.len())
        .filter(|index| !is_up[*index])
        .map(|index| index.to_string())
        .collect();
    let workers = match absent.as_slice() {
        [] => return None,
        [only] => format!("worker {only}"),
        few if few.len() <= MAX_LISTED_WORKERS => format!("workers {}", few.join(", ")),
        many => format!(
            "workers {} and {} more",
            many[..MAX_LISTED_WORKERS].join(", "),
            many.len() - MAX_LISTED_WORKERS
        ),
    };
    let available = (plan.workers - absent.len() as u32) * plan.slots_per_worker;
    let missing = plan.required_slots.saturating_sub(available);
    Some(format!(
        "Missing {missing} of {} slots, those of {workers}.",
        plan.required_slots
    ))
}
