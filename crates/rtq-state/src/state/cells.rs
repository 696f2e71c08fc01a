//! The memory that a state's entries live in.

use std::borrow::Borrow;
use std::cmp::Ordering;

/// Cells lie in chunks of this many, so that growing never moves much.
const CHUNK: usize = 1024;
const INLINE_KEY: usize = 22;
/// What the allocator adds to a block, roughly.
const ALLOCATION_OVERHEAD: usize = 16;

/// A handle to an entry of a [`State`](super::State). It is valid until the entry is deleted or expires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);

impl Slot {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Bytes that need no allocation if they are few.
pub(super) enum Key {
    Inline { len: u8, bytes: [u8; INLINE_KEY] },
    Boxed(Box<[u8]>),
}

impl Key {
    pub fn new(key: &[u8]) -> Self {
        if key.len() > INLINE_KEY {
            return Key::Boxed(key.into());
        }
        let mut bytes = [0; INLINE_KEY];
        bytes[..key.len()].copy_from_slice(key);
        Key::Inline {
            len: key.len() as u8,
            bytes,
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Key::Inline { len, bytes } => &bytes[..usize::from(*len)],
            Key::Boxed(bytes) => bytes,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Key::Inline { .. } => 0,
            Key::Boxed(bytes) => bytes.len() + ALLOCATION_OVERHEAD,
        }
    }
}

impl Borrow<[u8]> for Key {
    fn borrow(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_bytes().cmp(other.as_bytes())
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.as_bytes() == other.as_bytes()
    }
}

impl Eq for Key {}

/// How an entry compares with the last checkpoint.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    /// No checkpoint has it.
    New,
    Changed,
    Unchanged,
}

pub(super) struct Cell<V> {
    pub key: Key,
    pub value: V,
    /// When it expires or its timer fires. It is in a timer queue unless this is `NEVER`.
    pub due_at: i64,
    /// The next cell that is due at the same time.
    pub next: Slot,
    pub group: u16,
    pub expires: bool,
    pub status: Status,
}

pub(super) struct Cells<V> {
    chunks: Vec<Vec<Option<Cell<V>>>>,
    /// How many slots there are, used or free.
    slots: usize,
    free: Vec<Slot>,
}

impl<V> Cells<V> {
    pub const CELL_BYTES: usize = size_of::<Option<Cell<V>>>();

    pub fn new() -> Self {
        Self {
            chunks: Vec::new(),
            slots: 0,
            free: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.slots - self.free.len()
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    pub fn bytes(&self) -> usize {
        self.slots * Self::CELL_BYTES + self.free.len() * size_of::<Slot>()
    }

    /// The slot that the next `insert` fills.
    pub fn vacant(&self) -> Slot {
        match self.free.last() {
            Some(slot) => *slot,
            None => Slot(
                u32::try_from(self.slots).expect("the memory limit comes long before 2^32 keys"),
            ),
        }
    }

    pub fn insert(&mut self, cell: Cell<V>) {
        if let Some(slot) = self.free.pop() {
            *self.slot_mut(slot) = Some(cell);
            return;
        }
        if self.slots.is_multiple_of(CHUNK) {
            self.chunks.push(Vec::new());
        }
        self.chunks[self.slots / CHUNK].push(Some(cell));
        self.slots += 1;
    }

    pub fn remove(&mut self, slot: Slot) -> Cell<V> {
        self.free.push(slot);
        self.slot_mut(slot).take().expect(STALE_SLOT)
    }

    pub fn get(&self, Slot(slot): Slot) -> &Cell<V> {
        let cell = &self.chunks[slot as usize / CHUNK][slot as usize % CHUNK];
        cell.as_ref().expect(STALE_SLOT)
    }

    pub fn get_mut(&mut self, slot: Slot) -> &mut Cell<V> {
        self.slot_mut(slot).as_mut().expect(STALE_SLOT)
    }

    /// `None` for a free slot.
    pub fn slot_mut(&mut self, Slot(slot): Slot) -> &mut Option<Cell<V>> {
        &mut self.chunks[slot as usize / CHUNK][slot as usize % CHUNK]
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Cell<V>)> {
        let all = (0..).map(Slot).zip(self.chunks.iter().flatten());
        all.filter_map(|(slot, cell)| Some((slot, cell.as_ref()?)))
    }
}

const STALE_SLOT: &str = "a slot is not used after its entry is gone";
