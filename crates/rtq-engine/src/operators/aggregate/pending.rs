//! The groups whose new values are still to be emitted, so that each is emitted once in an epoch.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use rtq_state::Slot;

use crate::operators::Growth;

/// What a slot takes here, with the room that its two collections keep spare.
const BYTES_PER_SLOT: u64 = 16;

/// It has no more entries than the state has, as a group leaves it before it expires.
#[derive(Default)]
pub struct PendingGroups {
    slots: HashSet<Slot>,
    by_expiry: BTreeMap<i64, Vec<Slot>>,
}

impl PendingGroups {
    pub fn add(&mut self, slot: Slot, expires_at: i64) {
        if self.slots.insert(slot) {
            self.by_expiry.entry(expires_at).or_default().push(slot);
        }
    }

    /// A batch of those that expire by `time`, the earliest first. `size` gives the bytes of one's row.
    pub fn take(&mut self, time: i64, size: impl Fn(Slot) -> usize) -> Vec<Slot> {
        let (mut taken, mut bytes) = (Vec::new(), 0);
        while !Growth::BATCH.is_reached(taken.len(), bytes)
            && let Some(mut due) = self.by_expiry.first_entry().filter(|it| *it.key() <= time)
        {
            let (mut kept, mut count) = (due.get().len(), taken.len());
            while kept > 0 && !Growth::BATCH.is_reached(count, bytes) {
                (kept, count) = (kept - 1, count + 1);
                bytes += size(due.get()[kept]);
            }
            taken.extend(due.get_mut().drain(kept..));
            if kept == 0 {
                due.remove();
            }
        }
        for slot in &taken {
            self.slots.remove(slot);
        }
        taken
    }

    pub fn bytes(&self) -> u64 {
        self.slots.len() as u64 * BYTES_PER_SLOT
    }
}
