//! A sink's account of the rows that it has taken and that are not yet durable.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rtq_api::Fault;

use crate::waker::WakerSlot;
use crate::{SinkEvent, Waker};

/// Names one call of `SinkWriter::write`.
pub(crate) type WriteId = usize;

/// How much may be unacknowledged before the sink is full.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    pub bytes: usize,
    pub rows: usize,
}

pub(crate) struct AckTracker {
    capacity: Capacity,
    state: Mutex<State>,
    waker: WakerSlot,
}

#[derive(Default)]
struct State {
    writes: BTreeMap<WriteId, Write>,
    next_write_id: WriteId,
    bytes: usize,
    rows: usize,
    events: Vec<SinkEvent>,
    failed: bool,
    /// What the engine was told no about. It is woken for these only, not for every acknowledgement.
    awaited_epochs: Vec<u64>,
    awaits_room: bool,
}

struct Write {
    epoch: u64,
    rows: usize,
    bytes: usize,
    since: Instant,
}

impl State {
    fn is_full(&self, capacity: Capacity) -> bool {
        self.bytes >= capacity.bytes || self.rows >= capacity.rows
    }
}

fn covers(writes: &BTreeMap<WriteId, Write>, epoch: u64) -> bool {
    writes.values().all(|write| write.epoch > epoch)
}

impl AckTracker {
    pub fn new(capacity: Capacity) -> Self {
        Self {
            capacity,
            state: Mutex::default(),
            waker: WakerSlot::default(),
        }
    }

    /// Enters a write of at least one row. Each of its rows must be settled once.
    pub fn open(&self, epoch: u64, rows: usize, bytes: usize) -> WriteId {
        let mut state = self.state.lock();
        let write_id = state.next_write_id;
        state.next_write_id += 1;
        state.rows += rows;
        state.bytes += bytes;
        let write = Write {
            epoch,
            rows,
            bytes,
            since: Instant::now(),
        };
        state.writes.insert(write_id, write);
        write_id
    }

    /// Counts `rows` of a write as done with.
    pub fn settle(&self, write_id: WriteId, rows: usize) {
        let mut guard = self.state.lock();
        let state = &mut *guard;
        let Some(write) = state.writes.get_mut(&write_id) else {
            return;
        };
        let bytes = write.bytes * rows / write.rows;
        write.rows -= rows;
        write.bytes -= bytes;
        state.rows -= rows;
        state.bytes -= bytes;

        let awaited = state.awaited_epochs.len();
        if write.rows == 0 {
            state.writes.remove(&write_id);
            let writes = &state.writes;
            state.awaited_epochs.retain(|&epoch| !covers(writes, epoch));
        }
        let has_room = state.awaits_room && !state.is_full(self.capacity);
        state.awaits_room &= !has_room;
        if has_room || state.awaited_epochs.len() < awaited {
            drop(guard);
            self.waker.wake();
        }
    }

    /// Reports one row of a write as refused, and settles it.
    pub fn reject(
        &self,
        write_id: WriteId,
        fault: Fault,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
    ) {
        let mut state = self.state.lock();
        if let Some(epoch) = state.writes.get(&write_id).map(|write| write.epoch) {
            state.events.push(SinkEvent::Rejected {
                epoch,
                fault,
                key: key.map(<[u8]>::to_vec),
                value: value.map(<[u8]>::to_vec),
            });
        }
        drop(state);
        self.settle(write_id, 1);
        self.waker.wake();
    }

    /// Reports that the sink has given up. Later failures follow from the first, and are dropped.
    pub fn fail(&self, fault: Fault) {
        let mut state = self.state.lock();
        if !std::mem::replace(&mut state.failed, true) {
            state.events.push(SinkEvent::Failed(fault));
        }
        drop(state);
        self.waker.wake();
    }

    pub fn is_full(&self) -> bool {
        let mut state = self.state.lock();
        let full = state.is_full(self.capacity);
        state.awaits_room |= full;
        full
    }

    pub fn is_acknowledged(&self, epoch: u64) -> bool {
        let mut state = self.state.lock();
        let acknowledged = !state.failed && covers(&state.writes, epoch);
        if !acknowledged && !state.awaited_epochs.contains(&epoch) {
            state.awaited_epochs.push(epoch);
        }
        acknowledged
    }

    pub fn take_events(&self) -> Vec<SinkEvent> {
        std::mem::take(&mut self.state.lock().events)
    }

    /// How long the oldest unsettled write has waited.
    pub fn longest_wait(&self) -> Duration {
        let state = self.state.lock();
        let oldest = state.writes.values().next();
        oldest.map_or(Duration::ZERO, |write| write.since.elapsed())
    }

    pub fn set_waker(&self, waker: Waker) {
        self.waker.set(waker);
    }
}
