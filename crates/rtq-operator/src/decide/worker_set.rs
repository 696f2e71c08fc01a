//! The workers of one revision that are to run together.

use std::collections::BTreeMap;

use super::Action;
use crate::observed::{Observed, Worker};
use crate::query::Query;
use crate::revision::Revision;

/// At most one pod for each ordinal.
pub(super) type Ordinals<'a> = BTreeMap<u32, &'a Worker>;

/// None of its workers is being deleted.
pub(super) struct WorkerSet<'a> {
    pub query: &'a Query,
    pub observed: &'a Observed,
    pub revision: &'a Revision,
    pub workers: Vec<&'a Worker>,
    pub is_on_probation: bool,
    /// The id of their run, if their trigger has runs.
    pub run: Option<u64>,
}

impl WorkerSet<'_> {
    pub fn pods_for(&self, index: u32) -> usize {
        self.workers.iter().filter(|it| it.index == index).count()
    }

    pub fn create(&self, indexes: Vec<u32>, surge: bool, actions: &mut Vec<Action>) {
        if !indexes.is_empty() {
            actions.push(Action::CreateWorkers {
                revision: self.revision.id.clone(),
                indexes,
                surge,
            });
        }
    }
}
