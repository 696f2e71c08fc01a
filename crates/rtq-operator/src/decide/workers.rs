//! Keeping one revision's workers going: create them, replace those that are lost, write the roster.

use rtq_api::worker::{Member, WorkerState};

use super::worker_set::{Ordinals, WorkerSet};
use super::{Action, Decision, WorkersPhase, loss, moves, roster};
use crate::observed::Worker;

/// What keeps one set of workers going.
pub(super) struct Upkeep {
    pub phase: WorkersPhase,
    actions: Vec<Action>,
    drain_warnings: Vec<String>,
}

impl Upkeep {
    pub fn add_to(self, decision: &mut Decision) -> WorkersPhase {
        decision.actions.extend(self.actions);
        decision.drain_warnings = self.drain_warnings;
        self.phase
    }
}

impl<'a> WorkerSet<'a> {
    pub fn upkeep(&self) -> Upkeep {
        let mut actions = Vec::new();
        let (assigned, surplus) = self.assign(false, &mut actions);
        let drain_warnings = moves::decide(self, &assigned, surplus, &mut actions);
        Upkeep {
            phase: self.run(&assigned, &mut actions),
            actions,
            drain_warnings,
        }
    }

    /// Writes the roster once every ordinal has a pod with an address.
    fn run(&self, assigned: &Ordinals, actions: &mut Vec<Action>) -> WorkersPhase {
        let members: Vec<Member> = assigned
            .values()
            .filter_map(|it| roster::member(it))
            .collect();
        if members.len() == self.revision.plan.workers as usize
            && let Some(roster) = roster::next(members, self)
        {
            let generation = roster.generation;
            let token = self.query.restart_token().map(str::to_owned);
            if !roster::write(assigned.values().copied(), roster, token, actions) {
                let reports = assigned.values().filter_map(|it| it.report.as_ref());
                let states: Vec<_> = reports
                    .filter(|it| it.roster_generation == Some(generation))
                    .map(|it| it.state)
                    .collect();
                if states.contains(&WorkerState::Failed) {
                    return WorkersPhase::Failed;
                }
                // They hear of a run's end one by one.
                let any_runs = states.contains(&WorkerState::Running);
                if states.contains(&WorkerState::Completed) {
                    return if any_runs {
                        WorkersPhase::Running
                    } else {
                        WorkersPhase::Finishing
                    };
                }
                if states == vec![WorkerState::Running; assigned.len()] {
                    return WorkersPhase::Running;
                }
            }
        }
        WorkersPhase::Starting {
            up: assigned.values().filter(|it| it.report.is_some()).count() as u32,
            blocker: (assigned.values()).find_map(|it| loss::blocker(it, self.observed)),
        }
    }

    /// Gets rid of lost workers and creates missing ones. Also returns the pods that got no ordinal.
    pub fn assign(
        &self,
        surge: bool,
        actions: &mut Vec<Action>,
    ) -> (Ordinals<'a>, Vec<&'a Worker>) {
        let wanted = self.revision.plan.workers;
        let mut by_age = self.workers.clone();
        by_age.sort_by_key(|it| (it.roster.is_none(), it.pod.created, &it.pod.name));
        let (mut assigned, mut surplus) = (Ordinals::new(), Vec::new());
        for worker in by_age {
            if let Some(replace) = loss::replacement(worker, self) {
                actions.push(replace);
            } else if worker.index >= wanted || assigned.contains_key(&worker.index) {
                surplus.push(worker);
            } else {
                assigned.insert(worker.index, worker);
            }
        }
        // An ordinal is refilled only once its pod is marked for deletion, so that a deletion that fails
        // doesn't multiply pods.
        let vacant = (0..wanted).filter(|&index| self.pods_for(index) == 0);
        self.create(vacant.collect(), surge, actions);
        (assigned, surplus)
    }
}
