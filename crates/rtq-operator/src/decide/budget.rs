//! The disruption budget, which holds evictions off while a worker moves.

use super::{Action, Decision, WorkersPhase};
use crate::observed::Observed;

/// The budget allows no eviction until a surge pod is ready, and goes when the workers do. Only a
/// real-time query has one, unless it allows eviction.
pub(super) fn decide(observed: &Observed, decision: &mut Decision) {
    let workers = match (&decision.workers, decision.revision_in_force(observed)) {
        (_, Some(it)) if !it.is_real_time() || it.allows_eviction() => None,
        (WorkersPhase::Running, Some(it)) => (!it.tolerates_drains()).then_some(it.plan.workers),
        (WorkersPhase::Absent, _) => None,
        _ => return,
    };
    if workers != observed.budget {
        decision.actions.push(Action::SetBudget { workers });
    }
}
