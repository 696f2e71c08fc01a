//! The engine's part of a checkpoint's manifest. Later releases must read what this one writes.

use std::collections::BTreeMap;

use rtq_api::Fault;
use rtq_connectors::Position;
use rtq_state::Manifest;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckpointMeta {
    /// By the source's name.
    pub sources: BTreeMap<String, Vec<PartitionMeta>>,
    /// The expressions whose latest values each source's partitions hold, by the source's name.
    pub event_times: BTreeMap<String, Vec<String>>,
    /// What each state's keys and values mean, by its name.
    pub signatures: BTreeMap<String, String>,
    /// The ids of the resets that have been applied.
    pub resets: Vec<String>,
    pub totals: Totals,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PartitionMeta {
    #[serde(flatten)]
    pub position: Position,
    /// The latest of each of the source's event times, in Unix microseconds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub event_times: Vec<Option<i64>>,
}

/// Counts of what a user must not miss, which a restart therefore doesn't clear.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub dead_letters: u64,
    pub future_rows: u64,
    /// By the state's name.
    pub late_rows: BTreeMap<String, u64>,
    /// By the source's name.
    pub lost_records: BTreeMap<String, u64>,
}

impl CheckpointMeta {
    pub fn of(manifest: &Manifest) -> Result<Self, Fault> {
        Self::deserialize(&manifest.meta).map_err(|error| {
            let message = format!(
                "The offsets of checkpoint {} can't be read: {error}",
                manifest.batch_id
            );
            Fault::terminal("CHECKPOINT_CORRUPT", message)
        })
    }

    /// A partition that nobody reports keeps its place.
    pub(crate) fn advance(&mut self, source: &str, reported: Vec<PartitionMeta>) {
        let stored = self.sources.entry(source.to_owned()).or_default();
        let all = stored.drain(..).chain(reported);
        let by_key: BTreeMap<_, _> = all.map(|meta| (meta.key(), meta)).collect();
        *stored = by_key.into_values().collect();
    }

    pub(crate) fn partitions(&self, source: &str) -> &[PartitionMeta] {
        self.sources.get(source).map_or(&[], Vec::as_slice)
    }
}

impl PartitionMeta {
    pub(crate) fn key(&self) -> (String, i32) {
        (self.position.topic.clone(), self.position.partition)
    }
}

pub fn positions(partitions: &[PartitionMeta]) -> Vec<Position> {
    partitions
        .iter()
        .map(|meta| meta.position.clone())
        .collect()
}
