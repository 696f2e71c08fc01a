//! What a state needs to know of its values, and how a value writes itself to a checkpoint.
//!
//! A small value is stored under its key. A large one can be stored in pages, each under the key plus
//! a suffix, so that a checkpoint writes only the pages that changed.

use crate::Changes;

pub trait StateValue {
    /// The memory that it owns beyond `size_of` itself. This is asked at every update, so it must be cheap.
    fn heap_bytes(&self) -> usize;

    /// Visits the suffix of each stored entry that a deletion of this value must write a tombstone for.
    fn stored_suffixes(&self, mut visit: impl FnMut(&[u8])) {
        visit(&[]);
    }
}

impl StateValue for () {
    fn heap_bytes(&self) -> usize {
        0
    }
}

impl StateValue for Vec<u8> {
    fn heap_bytes(&self) -> usize {
        self.capacity()
    }
}

/// Writes the stored entries of one key.
pub struct EntryWriter<'a> {
    pub(super) changes: &'a mut Changes,
    pub(super) buffer: &'a mut Vec<u8>,
    pub(super) group: u16,
    pub(super) key: &'a [u8],
    pub(super) expires_at: i64,
}

impl EntryWriter<'_> {
    /// Stores what `encode` appends, under the key plus `suffix`.
    pub fn put(&mut self, suffix: &[u8], encode: impl FnOnce(&mut Vec<u8>)) {
        self.set_key(suffix);
        encode(self.buffer);
        let (key, value) = self.buffer.split_at(self.key.len() + suffix.len());
        self.changes.put(self.group, key, self.expires_at, value);
    }

    pub fn delete(&mut self, suffix: &[u8]) {
        self.set_key(suffix);
        self.changes.delete(self.group, self.buffer);
    }

    fn set_key(&mut self, suffix: &[u8]) {
        self.buffer.clear();
        self.buffer.extend_from_slice(self.key);
        self.buffer.extend_from_slice(suffix);
    }
}
