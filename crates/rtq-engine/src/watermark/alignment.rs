//! In real time, a split that is far ahead of the slowest one waits for it, which bounds the
//! state that a backlog keeps open.

use std::collections::VecDeque;

use super::{NONE, Watermark};

/// How many rows a split may read while far ahead. It is rows that cost memory, so a sparse
/// backlog that spans years isn't slowed down.
const ROWS_AHEAD: u64 = 100_000;

/// One split's lead.
#[derive(Debug, Default)]
pub(super) struct Alignment {
    /// The first event time since the start, against which a split that has none is compared.
    pub first: Option<i64>,
    pub rows: u64,
    /// `(event time, rows)` at past ticks, back to the last one that wasn't far ahead.
    history: VecDeque<(i64, u64)>,
    pub is_waiting: bool,
}

impl Alignment {
    /// Decides whether the split, now at `time`, must wait, and says whether that has changed.
    /// One that keeps up with the wall clock never waits.
    pub fn update(&mut self, time: i64, slowest: Watermark, drift: i64, now: i64) -> bool {
        let Some(first) = self.first.filter(|_| time != NONE) else {
            return std::mem::take(&mut self.is_waiting);
        };
        let limit = match slowest {
            Watermark::At(slowest) if time < now.saturating_sub(drift) => {
                slowest.max(first).saturating_add(drift)
            }
            _ => i64::MAX,
        };
        if (self.history.back()).is_none_or(|&(_, rows)| rows + ROWS_AHEAD / 16 <= self.rows) {
            self.history.push_back((time, self.rows));
        }
        while self.history.get(1).is_some_and(|&(time, _)| time <= limit) {
            self.history.pop_front();
        }
        let ahead = self.rows - self.history.front().map_or(0, |&(_, rows)| rows);
        let is_waiting = time > limit && ahead > ROWS_AHEAD;
        is_waiting != std::mem::replace(&mut self.is_waiting, is_waiting)
    }
}
