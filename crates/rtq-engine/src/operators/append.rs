//! GROUP BY in append mode: a group is emitted once, when the watermark closes it.
//!
//! State: as in update mode, but no entry expires, and one that has been emitted is deleted. A
//! checkpoint's watermark is that of its foremost thread, and could pass a group that another still has.

use arrow::array::RecordBatch;
use rtq_api::Fault;
use rtq_state::{Changes, Entry};

use super::aggregate::{Aggregate, key_reader};
use super::pages::delete_pages;
use super::{Emitted, NEVER, Operator, Processed, Size, Times, time_at, unreadable_state};

pub struct Append {
    /// It holds all its groups back.
    pub groups: Aggregate,
    /// What the next checkpoint must hold beside the groups that changed.
    pub pending: Changes,
}

impl Operator for Append {
    fn process(
        &mut self,
        side: usize,
        rows: &RecordBatch,
        watermark: i64,
    ) -> Result<Processed, Fault> {
        self.groups.process(side, rows, watermark)
    }

    fn on_watermark(&mut self, watermark: i64) -> Result<Option<Emitted>, Fault> {
        self.groups.on_watermark(watermark)
    }

    fn evict(&mut self, watermark: i64) {
        (self.groups.state).evict_noting(watermark, |group, key, value| {
            self.pending.delete(group, key);
            delete_pages(&mut self.pending, group, key, &value.0);
        });
    }

    fn awaits_watermark(&self) -> bool {
        !self.groups.state.is_empty()
    }

    fn take_changes(&mut self) -> Changes {
        let mut changes = std::mem::take(&mut self.pending);
        self.groups.store(&mut changes, |_| NEVER);
        changes
    }

    fn restore(&mut self, entry: Entry<'_>) -> Result<(), Fault> {
        if self.groups.restore_page(entry)? {
            if entry.expires_at != NEVER {
                self.pending.put(entry.group, entry.key, NEVER, entry.value);
            }
            return Ok(());
        }
        let Some(closes_at) = self.closing_time(entry.key)? else {
            return Ok(());
        };
        let groups = &mut self.groups;
        let slot = groups.restore_group(entry, closes_at)?;
        // Update mode wrote it, so it must be written again.
        if entry.expires_at != NEVER {
            groups.state.update(slot, |_| ());
        }
        if let Some(held) = &mut groups.held {
            held.add(slot, closes_at);
        }
        Ok(())
    }

    fn size(&self) -> Size {
        let mut size = self.groups.size();
        size.bytes += self.pending.bytes() as u64;
        size
    }
}

impl Append {
    /// The watermark that closes the group of this key, unless its event time is null.
    fn closing_time(&self, mut key: &[u8]) -> Result<Option<i64>, Fault> {
        let groups = &self.groups;
        if let Some(window) = (groups.window).filter(|it| groups.event_time == Some(it.time)) {
            let start = key.last_chunk().copied().map(i64::from_be_bytes);
            let start = start.ok_or_else(|| unreadable_state("a key has no window"))?;
            return Ok(Some(start.saturating_add(window.size)));
        }
        let mut reader = key_reader(groups.key_fields());
        reader.push(&mut key).map_err(unreadable_state)?;
        let keys = reader.finish();
        let place = (groups.keys.iter()).position(|&key| groups.event_time == Some(key));
        let time = place.and_then(|place| time_at(Times::of(&keys[place]), 0));
        Ok(time.map(|time| time.saturating_add(1)))
    }
}
