//! What changed in an epoch, gathered cheaply on a worker thread and sorted elsewhere.

use crate::Entry;

/// Entries to store. Of two with one key, the later wins.
#[derive(Default)]
pub struct Changes {
    encoded: Vec<u8>,
}

impl Changes {
    pub fn put(&mut self, group: u16, key: &[u8], expires_at: i64, value: &[u8]) {
        Entry {
            group,
            key,
            expires_at,
            value,
        }
        .encode(&mut self.encoded);
    }

    pub fn is_empty(&self) -> bool {
        self.encoded.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.encoded.len()
    }
}

impl std::fmt::Debug for Changes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Changes({} bytes)", self.bytes())
    }
}

/// The last entry of each key, in key order.
pub(crate) struct SortedChanges {
    changes: Vec<Changes>,
    order: Vec<Position>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    group: u16,
    source: u32,
    offset: usize,
}

impl SortedChanges {
    pub fn new(changes: Vec<Changes>) -> Self {
        let mut order = Vec::new();
        for (source, changes) in (0..).zip(&changes) {
            let mut offset = 0;
            while let Some((group, spans)) = Entry::parse(&changes.encoded, offset) {
                order.push(Position {
                    group,
                    source,
                    offset,
                });
                offset = spans.value.end;
            }
        }
        order.sort_unstable();

        // Group by group, so that the keys being compared stay in the cache.
        let mut kept = 0;
        let mut start = 0;
        let mut keyed = Vec::new();
        while let Some(&Position { group, .. }) = order.get(start) {
            let end = start + order[start..].partition_point(|position| position.group == group);
            keyed.extend(
                order[start..end]
                    .iter()
                    .rev()
                    .map(|&at| (entry_at(&changes, at).key, at)),
            );
            keyed.sort_by_key(|(key, _)| *key);
            keyed.dedup_by_key(|(key, _)| *key);
            for (_, position) in keyed.drain(..) {
                order[kept] = position;
                kept += 1;
            }
            start = end;
        }
        order.truncate(kept);
        Self { changes, order }
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn get(&self, index: usize) -> Entry<'_> {
        entry_at(&self.changes, self.order[index])
    }
}

fn entry_at(changes: &[Changes], position: Position) -> Entry<'_> {
    let encoded = &changes[position.source as usize].encoded;
    let (group, spans) = Entry::parse(encoded, position.offset).expect("it was parsed before");
    spans.entry(group, encoded)
}
