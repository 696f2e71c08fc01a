//! Counts that checkpoints carry over from one attempt to the next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Counts of what a user must not miss, which a restart therefore doesn't clear.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub dead_letters: u64,
    pub future_rows: u64,
    /// By the state's name.
    pub late_rows: BTreeMap<String, u64>,
    /// The same, of the rows that were dropped because their event time is null.
    #[serde(default)]
    pub null_time_rows: BTreeMap<String, u64>,
    /// When a row of those two kinds was last dropped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_drop: Option<jiff::Timestamp>,
    /// By the source's name.
    pub lost_records: BTreeMap<String, u64>,
    #[serde(default)]
    pub batches_ended_early: u64,
    #[serde(default)]
    pub input_rows: u64,
    #[serde(default)]
    pub output_rows: u64,
}
