//! One operator's state on one thread: a map with timers that knows its size and what has changed.
//!
//! **Tombstones.** Deleting an entry writes a tombstone if a checkpoint has the entry. One that came and
//! went between two checkpoints is never written.
//!
//! **Expiry** is a deletion that needs no tombstone: the entry is stored with its time, and a restore
//! skips it if the checkpoint's watermark has reached that. That watermark is the one of the thread that
//! is furthest ahead, so a restore can drop an entry that its own thread still had. Use expiry only for
//! entries that go silently. If something must be emitted first, use a timer, and then delete.

mod cells;
mod index;
mod timers;
mod value;

pub use self::cells::Slot;
use self::cells::{Cell, Cells, Key, Status};
pub use self::index::Index;
use self::index::{HashIndex, OrderedIndex};
use self::timers::TimerQueue;
pub use self::value::{EntryWriter, StateValue};
use crate::{Changes, Entry, NEVER};

/// What an entry takes in the list of changes, and in its operator's list of updates to emit.
const BOOKKEEPING_BYTES: usize = 24;

/// State with lookups by hash.
pub type KeyedState<V> = State<V, HashIndex>;
/// State that can also be read by [`range`](State::range).
pub type OrderedState<V> = State<V, OrderedIndex>;

/// What happens to an entry when the watermark reaches a time. With [`NEVER`], nothing does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timer {
    /// [`State::pop_due`] returns it. Checkpoints don't hold this time, so a restore must work it out
    /// from the key and the value.
    Fire(i64),
    /// [`State::expire`] drops it. The time can't be changed later.
    Expire(i64),
}

/// Values by key group and key.
pub struct State<V, I> {
    cells: Cells<V>,
    index: I,
    timers: TimerQueue,
    expiries: TimerQueue,
    /// May name a slot that was freed or reused since. The cell's own status decides.
    changed: Vec<Slot>,
    /// The start of the next checkpoint's changes: tombstones, and restored pages to write again.
    pending: Changes,
    /// For the entry that is being encoded.
    buffer: Vec<u8>,
    heap_bytes: usize,
}

impl<V, I: Index> Default for State<V, I> {
    fn default() -> Self {
        Self {
            cells: Cells::new(),
            index: I::default(),
            timers: TimerQueue::default(),
            expiries: TimerQueue::default(),
            changed: Vec::new(),
            pending: Changes::default(),
            buffer: Vec::new(),
            heap_bytes: 0,
        }
    }
}

impl<V: StateValue, I: Index> State<V, I> {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory in use, including the cells of deleted entries, which new ones reuse.
    pub fn bytes(&self) -> usize {
        self.cells.bytes()
            + self.index.bytes()
            + self.timers.bytes()
            + self.expiries.bytes()
            + self.changed.len() * size_of::<Slot>()
            + self.pending.bytes()
            + self.heap_bytes
    }

    /// The most that the present entries need, whatever has been deleted or checkpointed.
    pub fn live_bytes(&self) -> usize {
        self.len() * (Cells::<V>::CELL_BYTES + I::ENTRY_BYTES + BOOKKEEPING_BYTES)
            + self.timers.time_bytes()
            + self.expiries.time_bytes()
            + self.heap_bytes
    }

    pub fn find(&self, group: u16, key: &[u8]) -> Option<Slot> {
        (self.index).find(group, key, |slot| has_key(self.cells.get(slot), group, key))
    }

    pub fn get(&self, slot: Slot) -> &V {
        &self.cells.get(slot).value
    }

    pub fn key(&self, slot: Slot) -> &[u8] {
        self.cells.get(slot).key.as_bytes()
    }

    /// When the entry's timer fires or it expires.
    pub fn due_at(&self, slot: Slot) -> i64 {
        self.cells.get(slot).due_at
    }

    /// Adds an entry, in place of any that the key has.
    pub fn put(&mut self, group: u16, key: &[u8], timer: Timer, value: V) -> Slot {
        if let Some(old) = self.find(group, key) {
            self.delete(old);
        }
        self.get_or_put(group, key, timer, || value).0
    }

    /// Adds an entry unless the key has one, and says whether it did. It looks the key up once.
    pub fn get_or_put(
        &mut self,
        group: u16,
        key: &[u8],
        timer: Timer,
        value: impl FnOnce() -> V,
    ) -> (Slot, bool) {
        self.insert(group, key, timer, Status::New, value)
    }

    /// Changes a value, which then goes into the next checkpoint.
    pub fn update<R>(&mut self, slot: Slot, change: impl FnOnce(&mut V) -> R) -> R {
        let cell = self.cells.get_mut(slot);
        let result = tracking_size(&mut self.heap_bytes, &mut cell.value, change);
        if cell.status == Status::Unchanged {
            cell.status = Status::Changed;
            self.note_change(slot);
        }
        result
    }

    pub fn delete(&mut self, slot: Slot) -> V {
        match self.cells.get(slot).expires {
            true => self.expiries.remove(&mut self.cells, slot),
            false => self.timers.remove(&mut self.cells, slot),
        }
        let cell = self.remove(slot);
        if cell.status != Status::New {
            let mut out = EntryWriter {
                changes: &mut self.pending,
                buffer: &mut self.buffer,
                group: cell.group,
                key: cell.key.as_bytes(),
                expires_at: NEVER,
            };
            cell.value.stored_suffixes(|suffix| out.delete(suffix));
        }
        cell.value
    }

    /// Replaces the timer of an entry that doesn't expire. [`NEVER`] cancels it.
    pub fn set_timer(&mut self, slot: Slot, time: i64) {
        let cell = self.cells.get(slot);
        assert!(!cell.expires, "an entry that expires has no timer");
        if cell.due_at != time {
            self.timers.remove(&mut self.cells, slot);
            self.timers.add(&mut self.cells, slot, time);
        }
    }

    /// The entry whose timer is the earliest, if the watermark has reached that. Timers of one time fire
    /// in the order in which they were set. The entry stays, without a timer, until it is deleted.
    pub fn pop_due(&mut self, watermark: i64) -> Option<Slot> {
        self.timers.pop(&mut self.cells, watermark)
    }

    /// Drops the entries that expire at or before the watermark. The next checkpoint must be committed
    /// with this watermark or a later one.
    pub fn expire(&mut self, watermark: i64) {
        while let Some(slot) = self.expiries.pop(&mut self.cells, watermark) {
            self.remove(slot);
        }
    }

    /// What was put, updated or deleted since the last call. `encode` appends a value's bytes.
    pub fn take_changes(&mut self, mut encode: impl FnMut(&V, &mut Vec<u8>)) -> Changes {
        self.take_paged_changes(|value, out| out.put(&[], |bytes| encode(value, bytes)))
    }

    /// As `take_changes`, for values that are stored in pages.
    pub fn take_paged_changes(
        &mut self,
        mut write: impl FnMut(&mut V, &mut EntryWriter<'_>),
    ) -> Changes {
        let (mut changes, mut buffer) = (std::mem::take(&mut self.pending), Vec::new());
        for slot in std::mem::take(&mut self.changed) {
            if let Some(cell) = self.cells.slot_mut(slot)
                && std::mem::replace(&mut cell.status, Status::Unchanged) != Status::Unchanged
            {
                let mut out = EntryWriter {
                    changes: &mut changes,
                    buffer: &mut buffer,
                    group: cell.group,
                    key: cell.key.as_bytes(),
                    expires_at: stored_expiry(cell),
                };
                tracking_size(&mut self.heap_bytes, &mut cell.value, |it| {
                    write(it, &mut out)
                });
            }
        }
        changes
    }

    /// Adds a checkpoint's entry, whose key must not be there yet. If it was stored with another expiry
    /// than `timer` gives it, the next checkpoint writes it again.
    pub fn restore(&mut self, entry: Entry<'_>, timer: Timer, value: V) -> Slot {
        let (slot, _) = self.insert(entry.group, entry.key, timer, Status::Unchanged, || value);
        if entry.expires_at != stored_expiry(self.cells.get(slot)) {
            self.update(slot, |_| ());
        }
        slot
    }

    /// As `restore`, for a page that `add` adds to a restored value.
    pub fn restore_page<R>(
        &mut self,
        slot: Slot,
        page: Entry<'_>,
        add: impl FnOnce(&mut V) -> R,
    ) -> R {
        let cell = self.cells.get_mut(slot);
        let expires_at = stored_expiry(cell);
        if page.expires_at != expires_at {
            (self.pending).put(page.group, page.key, expires_at, page.value);
        }
        tracking_size(&mut self.heap_bytes, &mut cell.value, add)
    }

    /// Deletes a checkpoint's entry instead of restoring it.
    pub fn discard(&mut self, entry: Entry<'_>) {
        self.pending.delete(entry.group, entry.key);
    }

    fn insert(
        &mut self,
        group: u16,
        key: &[u8],
        timer: Timer,
        status: Status,
        value: impl FnOnce() -> V,
    ) -> (Slot, bool) {
        let (cells, slot) = (&self.cells, self.cells.vacant());
        let is_match = |slot| has_key(cells.get(slot), group, key);
        if let Some(found) = self.index.find_or_insert(group, key, is_match, slot) {
            return (found, false);
        }
        let cell = Cell {
            key: Key::new(key),
            value: value(),
            due_at: NEVER,
            next: slot,
            group,
            expires: matches!(timer, Timer::Expire(_)),
            status,
        };
        self.heap_bytes += Self::heap_bytes_of(&cell);
        self.cells.insert(cell);
        match timer {
            Timer::Fire(time) => self.timers.add(&mut self.cells, slot, time),
            Timer::Expire(time) => self.expiries.add(&mut self.cells, slot, time),
        }
        if status == Status::New {
            self.note_change(slot);
        }
        (slot, true)
    }

    /// The entry must not be in a timer queue.
    fn remove(&mut self, slot: Slot) -> Cell<V> {
        let cell = self.cells.remove(slot);
        self.index.remove(cell.group, cell.key.as_bytes(), slot);
        self.heap_bytes -= Self::heap_bytes_of(&cell);
        cell
    }

    fn note_change(&mut self, slot: Slot) {
        self.changed.push(slot);
        // Keys that come and go would otherwise make the list grow until the next checkpoint.
        if self.changed.len() > 4 * self.cells.slots() {
            let changed = (self.cells.iter()).filter(|(_, cell)| cell.status != Status::Unchanged);
            self.changed = changed.map(|(slot, _)| slot).collect();
        }
    }

    fn heap_bytes_of(cell: &Cell<V>) -> usize {
        (1 + usize::from(I::COPIES_KEYS)) * cell.key.heap_bytes() + cell.value.heap_bytes()
    }
}

impl<V> OrderedState<V> {
    /// The group's entries from the key `first` to the key `last`, which must not be before it.
    pub fn range<'a>(
        &'a self,
        group: u16,
        first: &[u8],
        last: &[u8],
    ) -> impl DoubleEndedIterator<Item = (Slot, &'a V)> + use<'a, V> {
        (self.index.range(group, first, last)).map(|slot| (slot, &self.cells.get(slot).value))
    }
}

fn has_key<V>(cell: &Cell<V>, group: u16, key: &[u8]) -> bool {
    cell.group == group && cell.key.as_bytes() == key
}

fn stored_expiry<V>(cell: &Cell<V>) -> i64 {
    if cell.expires { cell.due_at } else { NEVER }
}

/// Runs `change`, and adds to `total` what the value has grown by.
fn tracking_size<V: StateValue, R>(
    total: &mut usize,
    value: &mut V,
    change: impl FnOnce(&mut V) -> R,
) -> R {
    *total -= value.heap_bytes();
    let result = change(value);
    *total += value.heap_bytes();
    result
}
