//! A committed checkpoint, and what goes into one.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ClaimNumber;
use crate::layout::{FileId, Record};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub batch_id: u64,
    pub claim: ClaimNumber,
    pub time: Timestamp,
    /// The engine's own record: offsets, signatures, resets.
    pub meta: serde_json::Value,
    pub states: BTreeMap<String, StateManifest>,
    /// The older checkpoints still retained, oldest first. A manifest that is neither the latest
    /// nor named here by the latest does not count, whatever the store holds.
    pub(crate) earlier: Vec<Retained>,
}

impl Manifest {
    /// The bytes that a restore reads.
    pub fn size_bytes(&self) -> u64 {
        self.states.values().map(StateManifest::size_bytes).sum()
    }

    /// The retained checkpoints as of this one, which comes last.
    pub(crate) fn retained(&self) -> Vec<Retained> {
        let own = Retained {
            claim: self.claim,
            batch_id: self.batch_id,
            time: self.time,
        };
        self.earlier.iter().copied().chain([own]).collect()
    }

    pub(crate) fn file_ids(&self) -> impl Iterator<Item = FileId> {
        self.states
            .values()
            .flat_map(|state| &state.files)
            .map(|file| file.id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Retained {
    pub claim: ClaimNumber,
    pub batch_id: u64,
    pub time: Timestamp,
}

impl Retained {
    pub fn record(self) -> Record {
        Record {
            claim: self.claim,
            batch_id: Some(self.batch_id),
        }
    }
}

/// One operator's state across all of its tasks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateManifest {
    /// Oldest first: a later file's entry replaces an earlier one's.
    pub files: Vec<StateFile>,
    /// Entries that expire at or before this are gone.
    pub watermark: i64,
}

impl StateManifest {
    pub fn size_bytes(&self) -> u64 {
        self.files.iter().map(StateFile::size_bytes).sum()
    }
}

/// A stored, sorted run of entries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StateFile {
    pub(crate) id: FileId,
    pub(crate) entries: u64,
    /// About half of the entries are gone once the watermark is here.
    pub(crate) median_expiry: Option<i64>,
    pub(crate) parts: Vec<Part>,
}

impl StateFile {
    pub fn size_bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.bytes).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub bytes: u64,
    pub crc32: u32,
    /// The first and the last key group in it.
    pub groups: [u16; 2],
}

/// The next checkpoint, as a difference from the base. States that it doesn't name are dropped.
#[derive(Clone, Debug, Default)]
pub struct Commit {
    pub meta: serde_json::Value,
    pub states: BTreeMap<String, StateUpdate>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateUpdate {
    pub new_files: Vec<StateFile>,
    /// The stored watermark never moves back: what is gone stays gone.
    pub watermark: i64,
}
