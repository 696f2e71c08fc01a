//! Which checkpoints to keep: all of the last few, and ever fewer as they age.

use std::time::Duration;

use jiff::Timestamp;

use crate::manifest::Retained;

const RECENT: usize = 10;
/// A checkpoint's slice of time is at most this fraction of its age.
const SLICES_PER_AGE: u64 = 4;

/// Of those within `retain`, keeps the most recent and the first in each slice of time. Slices are
/// powers of two seconds long, so they only ever merge, and a survivor is not displaced by a newer one.
pub(crate) fn thin(
    checkpoints: &[Retained],
    now: Timestamp,
    retain: Duration,
    pinned: &[u64],
) -> Vec<Retained> {
    let mut kept: Vec<Retained> = Vec::new();
    for (index, checkpoint) in checkpoints.iter().enumerate() {
        let age = Duration::try_from(now.duration_since(checkpoint.time)).unwrap_or_default();
        let shift = (age.as_secs() / SLICES_PER_AGE).max(1).ilog2();
        let slice = |checkpoint: &Retained| checkpoint.time.as_second() >> shift;
        let is_first_in_slice = kept
            .last()
            .is_none_or(|last| slice(last) != slice(checkpoint));
        let is_due = age < retain && (is_first_in_slice || index + RECENT >= checkpoints.len());
        if is_due || pinned.contains(&checkpoint.batch_id) {
            kept.push(*checkpoint);
        }
    }
    kept
}
