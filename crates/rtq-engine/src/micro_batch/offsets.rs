//! A number for each partition, and how offsets are shared out among partitions.

use std::collections::BTreeMap;

use rtq_connectors::Position;
use serde::{Deserialize, Serialize};

/// By the source's name, and then by the split's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ByPartition(BTreeMap<String, BTreeMap<String, i64>>);

impl ByPartition {
    pub fn get(&self, source: &str, partition: &Position) -> Option<i64> {
        self.0.get(source)?.get(&partition.split_name()).copied()
    }

    pub fn set(&mut self, source: &str, partition: &Position, value: i64) {
        let partitions = self.0.entry(source.to_owned()).or_default();
        partitions.insert(partition.split_name(), value);
    }
}

/// Shares `total` offsets out as Spark does: in proportion to what each partition has left, rounded
/// down, but at least one. A partition whose length is unknown counts as having `total` left.
pub(super) fn shares<T: Copy>(total: u64, partitions: &[(T, Option<u64>)]) -> Vec<(T, i64)> {
    let length = |left: Option<u64>| u128::from(left.unwrap_or(total));
    let all: u128 = partitions.iter().map(|&(_, left)| length(left)).sum();
    let share = |&(partition, left): &(T, Option<u64>)| {
        let share = (u128::from(total) * length(left) / all.max(1)).max(1);
        let share = i64::try_from(share.min(length(left)));
        (partition, share.unwrap_or(i64::MAX))
    };
    partitions.iter().map(share).collect()
}
