//! What a checkpoint holds of a shard, and in which order shards may be read.

use std::collections::BTreeMap;

use rtq_api::Fault;
use serde::{Deserialize, Serialize};

use crate::{ConnectorState, Position, Record, Stored, TimeProgress};

/// The part of a [`Position`] that only Kinesis has. Checkpoints store it, so its form is fixed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Shard {
    pub hash_keys: HashKeys,
    pub next: Next,
    /// No unread record arrived before this time, in Unix milliseconds by the service's clock.
    /// Kinesis passes over expired records silently, so only this can tell of them.
    pub read_until: i64,
}

impl Stored for Shard {
    const KEY: &'static str = "shard";
}

/// A position with its state read. The topic is the stream, the partition is the shard's number, and
/// the offset merely counts the records that were read.
#[derive(Clone)]
pub(super) struct ShardPosition {
    pub position: Position,
    pub shard: Shard,
}

impl ShardPosition {
    /// Leaves out the positions that another connector stored.
    pub fn read_all(positions: &[Position]) -> Result<Vec<Self>, Fault> {
        let mut shards = Vec::new();
        for position in positions {
            shards.extend(position.state.read()?.map(|shard| Self {
                position: position.clone(),
                shard,
            }));
        }
        Ok(shards)
    }

    pub fn into_position(self) -> Position {
        Position {
            state: ConnectorState::of(&self.shard),
            ..self.position
        }
    }

    pub fn number(&self) -> i32 {
        self.position.partition
    }

    pub fn as_child(&self) -> Child {
        Child {
            number: self.number(),
            hash_keys: self.shard.hash_keys,
        }
    }

    /// The beginning of a shard that descends from this one.
    pub fn descendant(&self, child: &Child) -> Self {
        Self {
            position: Position {
                partition: child.number,
                next_offset: 0,
                ..self.position.clone()
            },
            shard: Shard {
                hash_keys: child.hash_keys,
                next: Next::Beginning,
                read_until: self.shard.read_until,
            },
        }
    }
}

/// Where reading goes on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Next {
    Beginning,
    /// At the first record that arrived at or after this time, in Unix milliseconds.
    Time(i64),
    /// After this sequence number.
    After(String),
    /// At one of the user records that a Kinesis record holds.
    At {
        sequence_number: String,
        index: usize,
    },
    /// In these shards, as this one is closed and has been read. Never stored: see [`succeed`].
    Children(Vec<Child>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Child {
    pub number: i32,
    pub hash_keys: HashKeys,
}

/// The first and the last hash key of a shard. They are stored as text, as JSON's numbers are too small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "[String; 2]", into = "[String; 2]")]
pub struct HashKeys(pub u128, pub u128);

impl TryFrom<[String; 2]> for HashKeys {
    type Error = std::num::ParseIntError;

    fn try_from([first, last]: [String; 2]) -> Result<Self, Self::Error> {
        Ok(Self(first.parse()?, last.parse()?))
    }
}

impl From<HashKeys> for [String; 2] {
    fn from(keys: HashKeys) -> Self {
        [keys.0.to_string(), keys.1.to_string()]
    }
}

impl Child {
    /// A hash key is in one open shard at a time, and later shards have higher numbers. So this is
    /// known without the generations between the two, which may have expired.
    pub(super) fn descends_from(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.hash_keys, other.hash_keys);
        other.number < self.number && ours.0 <= theirs.1 && theirs.0 <= ours.1
    }
}

impl Shard {
    pub fn has_ended(&self) -> bool {
        matches!(self.next, Next::Children(_))
    }

    pub(super) fn progress(&self) -> TimeProgress {
        TimeProgress {
            read_until: self.read_until,
            millis_behind: None,
            has_successors: self.has_ended(),
        }
    }

    pub(super) fn rewind(&mut self, record: &Record<'_>) {
        self.next = Next::At {
            sequence_number: record.sequence_text().unwrap_or_default(),
            index: record.offset as usize,
        };
        self.read_until = (self.read_until).min(record.timestamp_ms.unwrap_or(i64::MAX));
    }
}

pub(super) fn shard_id(number: i32) -> String {
    format!("shardId-{number:012}")
}

pub(super) fn shard_number(id: &str) -> Option<i32> {
    let number = id.strip_prefix("shardId-")?.parse().ok()?;
    (shard_id(number) == id).then_some(number)
}

/// Replaces each of a stream's ended shards with its children.
///
/// A child that is absent has not been begun: it can't be while a parent is among the positions.
pub(super) fn succeed(shards: Vec<ShardPosition>) -> Vec<ShardPosition> {
    let mut waiting: BTreeMap<_, _> = shards.into_iter().map(|it| (it.number(), it)).collect();
    let mut kept = Vec::new();
    // Parents come first, so a child that has ended too is not brought back.
    while let Some((_, parent)) = waiting.pop_first() {
        let Next::Children(children) = &parent.shard.next else {
            kept.push(parent);
            continue;
        };
        for child in children {
            let child = waiting
                .entry(child.number)
                .or_insert_with(|| parent.descendant(child));
            child.shard.read_until = child.shard.read_until.max(parent.shard.read_until);
        }
    }
    kept
}
