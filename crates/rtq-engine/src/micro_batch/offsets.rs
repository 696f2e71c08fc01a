//! A number for each split, and how offsets are shared out among splits.

use std::collections::BTreeMap;

use rtq_connectors::Position;
use serde::{Deserialize, Serialize};

/// By the source's name, and then by the split's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BySplit(BTreeMap<String, BTreeMap<String, i64>>);

impl BySplit {
    pub fn get(&self, source: &str, split: &Position) -> Option<i64> {
        self.0.get(source)?.get(&split.split_name()).copied()
    }

    pub fn set(&mut self, source: &str, split: &Position, value: i64) {
        let splits = self.0.entry(source.to_owned()).or_default();
        splits.insert(split.split_name(), value);
    }
}

/// Shares `total` offsets out as Spark does: in proportion to what each split has left, rounded
/// down, but at least one. A split whose length is unknown counts as having `total` left.
pub(super) fn shares<T: Copy>(total: u64, splits: &[(T, Option<u64>)]) -> Vec<(T, i64)> {
    let length = |left: Option<u64>| u128::from(left.unwrap_or(total));
    let all: u128 = splits.iter().map(|&(_, left)| length(left)).sum();
    let share = |&(split, left): &(T, Option<u64>)| {
        let share = (u128::from(total) * length(left) / all.max(1)).max(1);
        let share = i64::try_from(share.min(length(left)));
        (split, share.unwrap_or(i64::MAX))
    };
    splits.iter().map(share).collect()
}
