//! The two ways to find an entry by its key: a hash table, and a B-tree that also gives ranges.

use std::collections::{BTreeMap, btree_map};
use std::hash::{BuildHasher, RandomState};
use std::ops::Bound;

use hashbrown::HashTable;
use twox_hash::XxHash64;

use super::cells::{Key, Slot};
use crate::KEY_GROUPS;

/// The hash index is many small tables, so that growing never moves much.
const SHARDS: usize = 256;

/// Maps a key group and a key to a slot. `has_key` says whether a slot's entry has that group and key.
pub trait Index: Default {
    /// The most that it takes for an entry, beside any copy of the key.
    const ENTRY_BYTES: usize;
    const COPIES_KEYS: bool;

    fn find(&self, group: u16, key: &[u8], has_key: impl Fn(Slot) -> bool) -> Option<Slot>;

    /// Returns the key's slot if it has one, and otherwise gives it `vacant`.
    fn find_or_insert(
        &mut self,
        group: u16,
        key: &[u8],
        has_key: impl Fn(Slot) -> bool,
        vacant: Slot,
    ) -> Option<Slot>;

    fn remove(&mut self, group: u16, key: &[u8], slot: Slot);

    fn bytes(&self) -> usize;
}

pub struct HashIndex {
    /// Random, as keys come from outside and must not be able to collide on purpose.
    seed: u64,
    shards: Vec<HashTable<Hashed>>,
    bytes: usize,
}

/// The hash is kept so that a table can grow without visiting the cells.
#[derive(Clone, Copy)]
struct Hashed {
    hash: u32,
    slot: Slot,
}

/// hashbrown takes the bucket from the low bits and its tag from the top ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Default for HashIndex {
    fn default() -> Self {
        Self {
            seed: RandomState::new().hash_one(()),
            shards: (0..SHARDS).map(|_| HashTable::new()).collect(),
            bytes: 0,
        }
    }
}

impl HashIndex {
    fn shard_and_hash(&self, group: u16, key: &[u8]) -> (usize, u32) {
        let hash = XxHash64::oneshot(self.seed ^ u64::from(group), key);
        ((hash >> 32) as usize % SHARDS, hash as u32)
    }
}

impl Index for HashIndex {
    /// In a table that has just doubled.
    const ENTRY_BYTES: usize = 20;
    const COPIES_KEYS: bool = false;

    fn find(&self, group: u16, key: &[u8], has_key: impl Fn(Slot) -> bool) -> Option<Slot> {
        let (shard, hash) = self.shard_and_hash(group, key);
        let found = self.shards[shard].find(widen(hash), |it| it.hash == hash && has_key(it.slot));
        found.map(|it| it.slot)
    }

    fn find_or_insert(
        &mut self,
        group: u16,
        key: &[u8],
        has_key: impl Fn(Slot) -> bool,
        slot: Slot,
    ) -> Option<Slot> {
        let (shard, hash) = self.shard_and_hash(group, key);
        let table = &mut self.shards[shard];
        if let Some(found) = table.find(widen(hash), |it| it.hash == hash && has_key(it.slot)) {
            return Some(found.slot);
        }
        self.bytes -= table.allocation_size();
        table.insert_unique(widen(hash), Hashed { hash, slot }, |it| widen(it.hash));
        self.bytes += table.allocation_size();
        None
    }

    fn remove(&mut self, group: u16, key: &[u8], slot: Slot) {
        let (shard, hash) = self.shard_and_hash(group, key);
        if let Ok(found) = self.shards[shard].find_entry(widen(hash), |it| it.slot == slot) {
            found.remove();
        }
    }

    fn bytes(&self) -> usize {
        self.bytes
    }
}

pub struct OrderedIndex {
    /// By key group.
    trees: Vec<BTreeMap<Key, Slot>>,
    len: usize,
}

impl Default for OrderedIndex {
    fn default() -> Self {
        Self {
            trees: (0..KEY_GROUPS).map(|_| BTreeMap::new()).collect(),
            len: 0,
        }
    }
}

impl OrderedIndex {
    pub(super) fn range<'a>(
        &'a self,
        group: u16,
        first: &[u8],
        last: &[u8],
    ) -> impl DoubleEndedIterator<Item = Slot> + use<'a> {
        let bounds = (Bound::Included(first), Bound::Included(last));
        let found = self.trees[usize::from(group)].range::<[u8], _>(bounds);
        found.map(|(_, slot)| *slot)
    }
}

impl Index for OrderedIndex {
    /// In a tree whose nodes are half full.
    const ENTRY_BYTES: usize = 2 * size_of::<(Key, Slot)>();
    const COPIES_KEYS: bool = true;

    fn find(&self, group: u16, key: &[u8], _: impl Fn(Slot) -> bool) -> Option<Slot> {
        self.trees[usize::from(group)].get(key).copied()
    }

    fn find_or_insert(
        &mut self,
        group: u16,
        key: &[u8],
        _: impl Fn(Slot) -> bool,
        vacant: Slot,
    ) -> Option<Slot> {
        match self.trees[usize::from(group)].entry(Key::new(key)) {
            btree_map::Entry::Occupied(found) => Some(*found.get()),
            btree_map::Entry::Vacant(entry) => {
                entry.insert(vacant);
                self.len += 1;
                None
            }
        }
    }

    fn remove(&mut self, group: u16, key: &[u8], _: Slot) {
        self.len -= usize::from(self.trees[usize::from(group)].remove(key).is_some());
    }

    fn bytes(&self) -> usize {
        self.len * Self::ENTRY_BYTES
    }
}
