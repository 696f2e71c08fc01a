//! What changed in an epoch, gathered cheaply on a worker thread and sorted elsewhere.

use std::cmp::Reverse;
use std::ops::Range;

use crate::{Entry, KEY_GROUPS};

/// Entries lie in chunks of about this size, so that adding one never moves many.
const CHUNK_BYTES: usize = 1 << 20;
/// More than an entry takes beside its key and its value.
const ENTRY_HEADER_BYTES: usize = 32;
/// Entries of this average size are sorted where they lie. A copy would double the memory that they
/// take, and save few cache misses.
const LARGE_ENTRY_BYTES: usize = 128;

/// Entries to store. Of two with one key, the later wins.
#[derive(Default)]
pub struct Changes {
    chunks: Vec<Vec<u8>>,
    bytes: usize,
    entries: usize,
}

impl Changes {
    pub fn put(&mut self, group: u16, key: &[u8], expires_at: i64, value: &[u8]) {
        let room = ENTRY_HEADER_BYTES + key.len() + value.len();
        let chunk = match self.chunks.last_mut() {
            Some(chunk) if chunk.len() + room <= CHUNK_BYTES => chunk,
            Some(_) => (self.chunks).push_mut(Vec::with_capacity(room.max(CHUNK_BYTES))),
            None => self.chunks.push_mut(Vec::new()),
        };
        let before = chunk.len();
        Entry {
            group,
            key,
            expires_at,
            value,
        }
        .encode(chunk);
        self.bytes += chunk.len() - before;
        self.entries += 1;
    }

    /// Writes a tombstone: an entry that every watermark has passed, which hides the key's older entries.
    pub fn delete(&mut self, group: u16, key: &[u8]) {
        self.put(group, key, i64::MIN, &[]);
    }

    pub fn is_empty(&self) -> bool {
        self.entries == 0
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl std::fmt::Debug for Changes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Changes({} bytes)", self.bytes())
    }
}

/// The last entry of each key, in key order.
pub(crate) struct SortedChanges {
    buffers: Vec<Vec<u8>>,
    order: Vec<Position>,
}

/// A buffer, and an offset in it. Of two entries with one key, the later has the greater position.
type Position = (u32, usize);

impl SortedChanges {
    pub fn new(changes: Vec<Changes>) -> Self {
        let bytes: usize = changes.iter().map(Changes::bytes).sum();
        let count: usize = changes.iter().map(|changes| changes.entries).sum();
        let mut buffers: Vec<_> = changes.into_iter().flat_map(|it| it.chunks).collect();
        let mut order = Vec::with_capacity(count);
        if bytes < count * LARGE_ENTRY_BYTES {
            buffers = by_group(buffers);
            let mut keyed = Vec::new();
            for (index, buffer) in (0..).zip(&buffers) {
                keyed.extend(sort_keys(index, buffer));
                keep_last(&mut keyed, &mut order);
            }
        } else {
            let all = (0..).zip(&buffers);
            let keyed = all.flat_map(|(index, buffer)| sort_keys(index, buffer));
            keep_last(&mut keyed.collect(), &mut order);
        }
        Self { buffers, order }
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn get(&self, index: usize) -> Entry<'_> {
        let (buffer, offset) = self.order[index];
        let encoded = &self.buffers[buffer as usize];
        let (group, spans) = Entry::parse(encoded, offset).expect("it was parsed before");
        spans.entry(group, encoded)
    }
}

/// By key group, its entries as they came. Sorting and reading then stay within the cache.
fn by_group(chunks: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    let mut sizes = vec![0; KEY_GROUPS.into()];
    for (span, entry) in chunks.iter().flat_map(|chunk| entries(chunk)) {
        sizes[usize::from(entry.group)] += span.len();
    }
    let mut groups: Vec<_> = sizes.into_iter().map(Vec::with_capacity).collect();
    for chunk in chunks {
        for (span, entry) in entries(&chunk) {
            groups[usize::from(entry.group)].extend_from_slice(&chunk[span]);
        }
    }
    groups
}

type SortKey<'a> = (u16, &'a [u8], Reverse<Position>);

fn sort_keys(index: u32, buffer: &[u8]) -> impl Iterator<Item = SortKey<'_>> {
    entries(buffer).map(move |(span, entry)| (entry.group, entry.key, Reverse((index, span.start))))
}

/// Empties `keyed`, and adds the position of each key's last entry to `order`.
fn keep_last(keyed: &mut Vec<SortKey>, order: &mut Vec<Position>) {
    keyed.sort_unstable();
    keyed.dedup_by_key(|(group, key, _)| (*group, *key));
    order.extend(keyed.drain(..).map(|(.., Reverse(position))| position));
}

/// Each entry, with where it lies.
fn entries(encoded: &[u8]) -> impl Iterator<Item = (Range<usize>, Entry<'_>)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let (group, spans) = Entry::parse(encoded, offset)?;
        let start = std::mem::replace(&mut offset, spans.value.end);
        Some((start..offset, spans.entry(group, encoded)))
    })
}
