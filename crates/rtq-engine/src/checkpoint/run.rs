//! A run of the `availableNow` trigger. Checkpoints hold it, so every attempt has the same end.

use std::collections::BTreeMap;

use rtq_connectors::{End, Position};
use serde::{Deserialize, Serialize};

use super::totals::Totals;
use crate::micro_batch::MicroBatches;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: u64,
    /// In Unix microseconds.
    pub began: i64,
    /// By the name of each source whose service can tell.
    pub ends: BTreeMap<String, Vec<Position>>,
    /// The offsets between its start and those ends.
    pub backlog: u64,
    #[serde(default)]
    pub(crate) batches: MicroBatches,
    /// What had been counted before it began.
    #[serde(default)]
    pub(crate) earlier: Totals,
}

impl Run {
    pub(crate) fn end_of(&self, source: &str) -> End<'_> {
        End {
            time: self.began,
            positions: self.ends.get(source).map_or(&[], Vec::as_slice),
        }
    }
}
