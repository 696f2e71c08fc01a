//! How many offsets a step may read without filling the memory.

use serde::{Deserialize, Serialize};

use super::StateUse;

/// More than any split has.
pub(super) const UNLIMITED: u64 = 1 << 48;
const FIRST_OFFSETS: u64 = 1024;
const LEAST_OFFSETS: u64 = 16;
/// The room that is kept for each offset, in case records begin to take more than the last ones did.
const RESERVED_BYTES_PER_OFFSET: u64 = 1024;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StepSize {
    /// The most that a step has been given so far.
    largest: u64,
    /// Of the last step, with the state before it.
    offsets: u64,
    bytes_before: u64,
    bytes_per_offset: u64,
}

impl StepSize {
    /// At the start of a batch, when the watermark may have freed state.
    pub fn restart(&mut self, state: StateUse) {
        (self.offsets, self.bytes_before) = (0, state.bytes);
    }

    /// Enough to take half of the free memory, at the last step's rate. It is a power of two, so
    /// that a few bytes more or less, as after a restore, give the same step.
    pub fn next(&mut self, state: StateUse) -> u64 {
        let before = std::mem::replace(&mut self.bytes_before, state.bytes);
        if self.offsets > 0 {
            self.bytes_per_offset = state.bytes.saturating_sub(before).div_ceil(self.offsets);
        }
        let free = state.limit.saturating_sub(state.bytes);
        let offsets = (free / 2 / self.bytes_per_offset.max(1))
            .min(free / RESERVED_BYTES_PER_OFFSET * state.workers)
            .min((self.largest * 4).max(FIRST_OFFSETS));
        1 << offsets.max(LEAST_OFFSETS).ilog2()
    }

    pub fn planned(&mut self, offsets: u64) {
        (self.offsets, self.largest) = (offsets, self.largest.max(offsets));
    }
}
