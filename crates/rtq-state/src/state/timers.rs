//! A queue of entries by the time at which they are due.
//!
//! The entries of one time form a circular linked list through their cells, in the order in which
//! they were added. So the keys of a window, which share a time, need no memory here.

use std::collections::BTreeMap;

use super::cells::{Cells, Slot};
use crate::NEVER;

/// What a B-tree takes for one time, roughly.
const TIME_BYTES: usize = 28;

#[derive(Default)]
pub(super) struct TimerQueue {
    /// The last entry of each time's list.
    last: BTreeMap<i64, Slot>,
    /// The lists' backward links, by slot. Most states only ever take entries from the front, so these
    /// are built when one is first taken from elsewhere.
    previous: Option<Vec<Slot>>,
}

impl TimerQueue {
    pub fn bytes(&self) -> usize {
        self.time_bytes() + self.previous.as_ref().map_or(0, |it| size_of_val(&it[..]))
    }

    pub fn time_bytes(&self) -> usize {
        self.last.len() * TIME_BYTES
    }

    /// The entry must not be in a queue.
    pub fn add<V>(&mut self, cells: &mut Cells<V>, slot: Slot, due_at: i64) {
        if due_at == NEVER {
            return;
        }
        cells.get_mut(slot).due_at = due_at;
        let mut first = slot;
        if let Some(last) = self.last.insert(due_at, slot) {
            first = self.link(cells, last, slot);
        }
        self.link(cells, slot, first);
    }

    /// Takes out the entry that is due first, if that is at or before `time`.
    pub fn pop<V>(&mut self, cells: &mut Cells<V>, time: i64) -> Option<Slot> {
        let list = self.last.first_entry()?;
        if *list.key() > time {
            return None;
        }
        let last = *list.get();
        let first = cells.get(last).next;
        let cell = cells.get_mut(first);
        cell.due_at = NEVER;
        let second = cell.next;
        if first == last {
            list.remove();
        } else {
            self.link(cells, last, second);
        }
        Some(first)
    }

    /// Takes out the entry, if it is in a queue.
    pub fn remove<V>(&mut self, cells: &mut Cells<V>, slot: Slot) {
        let cell = cells.get_mut(slot);
        let (due_at, next) = (std::mem::replace(&mut cell.due_at, NEVER), cell.next);
        if due_at == NEVER {
            return;
        }
        if next == slot {
            self.last.remove(&due_at);
            return;
        }
        let previous = self.previous.get_or_insert_with(|| {
            let mut previous = vec![slot; cells.slots()];
            for &last in self.last.values() {
                let mut from = last;
                loop {
                    let to = cells.get(from).next;
                    previous[to.index()] = std::mem::replace(&mut from, to);
                    if to == last {
                        break;
                    }
                }
            }
            previous
        });
        let before = previous[slot.index()];
        self.link(cells, before, next);
        if let Some(last) = self.last.get_mut(&due_at).filter(|last| **last == slot) {
            *last = before;
        }
    }

    /// Makes `to` follow `from`, and returns what followed it until now.
    fn link<V>(&mut self, cells: &mut Cells<V>, from: Slot, to: Slot) -> Slot {
        if let Some(previous) = &mut self.previous {
            previous.resize(cells.slots(), from);
            previous[to.index()] = from;
        }
        std::mem::replace(&mut cells.get_mut(from).next, to)
    }
}
