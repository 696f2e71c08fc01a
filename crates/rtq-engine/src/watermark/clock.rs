//! The latest event time of one split, and what a row from the future does to it.
//!
//! A row is *ahead* if it is dated more than `maxFutureSkew` after its record was written. A few such
//! rows come from a broken clock, and must move nothing. If nearly all rows are ahead, that is how
//! this data is dated, and they must move the watermark or it would never move.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::NONE;

const MINUTE: i64 = 60_000_000;
/// A row this far after the wall clock moves nothing, however many there are.
const FAR_FUTURE: i64 = 366 * 24 * 60 * MINUTE;
/// No two time zones are further apart.
const LARGEST_ZONE_OFFSET: i64 = 26 * 60 * MINUTE;
/// Rows that are ahead count only once no other row has come for this long.
const OTHER_ROWS_TIMEOUT: i64 = MINUTE;
/// How many rows must be ahead to tell of a split, and of a whole source.
const LEAST_PARTITION_ROWS: u64 = 3;
const LEAST_SOURCE_ROWS: u64 = 10;
/// Counts are halved here, so that they follow a producer that changes.
const MOST_COUNTED_ROWS: u64 = 100_000;
const RECENT_OFFSETS: usize = 16;

/// Checkpoints store it. Times are in Unix microseconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EventClock {
    /// The latest time of the rows that were not ahead.
    latest: Option<i64>,
    /// When the last of those was written.
    written: i64,
    /// When a row last moved it, or could have.
    pub last_heard: Option<i64>,
    pub counts: RowCounts,
    /// By how much the last rows that were ahead were so.
    #[serde(default, skip_serializing_if = "VecDeque::is_empty")]
    offsets: VecDeque<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ahead: Option<RowsAhead>,
}

/// The rows that have been ahead since the last one that was not.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct RowsAhead {
    first: i64,
    latest: i64,
    written: i64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RowCounts {
    all: u64,
    ahead: u64,
}

impl RowCounts {
    fn add(&mut self, is_ahead: bool) {
        self.all += 1;
        self.ahead += u64::from(is_ahead);
        if self.all > MOST_COUNTED_ROWS {
            (self.all, self.ahead) = (self.all / 2, self.ahead / 2);
        }
    }

    fn are_nearly_all_ahead(self, least: u64) -> bool {
        self.ahead >= least && self.ahead * 10 >= self.all * 9
    }

    /// The latest event time that a source with these counts can have. Below the wall clock it
    /// makes no row of a correct clock late, so it passes that only if there are hardly any.
    pub fn ceiling(self, now: i64) -> i64 {
        match self.are_nearly_all_ahead(LEAST_SOURCE_ROWS) {
            true => now.saturating_add(LARGEST_ZONE_OFFSET),
            false => now,
        }
    }
}

impl std::iter::Sum for RowCounts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |a, b| Self {
            all: a.all + b.all,
            ahead: a.ahead + b.ahead,
        })
    }
}

impl EventClock {
    /// From a checkpoint that holds only these two. Its time comes from rows that were not ahead.
    pub fn at(latest: Option<i64>, last_heard: Option<i64>) -> Self {
        Self {
            latest,
            written: last_heard.unwrap_or(0),
            last_heard,
            counts: RowCounts {
                all: latest.map_or(0, |_| LEAST_SOURCE_ROWS * 10),
                ahead: 0,
            },
            ..Self::default()
        }
    }

    /// Takes note of a row whose record was `written` no later than `now`. False if it is too far
    /// in the future to be believed.
    #[inline]
    pub fn observe(&mut self, time: i64, written: i64, now: i64, max_skew: i64) -> bool {
        if time > written.saturating_add(max_skew) {
            return time <= now.saturating_add(FAR_FUTURE)
                && self.observe_ahead(time, written, now, max_skew);
        }
        self.latest = self.latest.max(Some(time.min(now)));
        (self.written, self.ahead) = (written, None);
        self.counts.add(false);
        true
    }

    fn observe_ahead(&mut self, time: i64, written: i64, now: i64, max_skew: i64) -> bool {
        self.counts.add(true);
        let offset = time.saturating_sub(written);
        let shared = self.shared_offset(offset);
        // Record timestamps that far off say nothing of event time, and only the wall clock is left to go by.
        let is_believed = offset <= shared.saturating_add(max_skew)
            || shared > LARGEST_ZONE_OFFSET && time <= now.saturating_add(max_skew);
        let time = match is_believed {
            true => time,
            false => written.saturating_add(shared),
        };
        let rows = self.ahead.get_or_insert(RowsAhead {
            first: time,
            latest: time,
            written,
        });
        (rows.latest, rows.written) = (rows.latest.max(time), rows.written.max(written));
        is_believed && self.time_ahead().is_some()
    }

    /// The offset that three quarters of the recent rows have at least, this row among them.
    fn shared_offset(&mut self, offset: i64) -> i64 {
        if self.offsets.len() >= RECENT_OFFSETS {
            self.offsets.pop_front();
        }
        self.offsets.push_back(offset);
        let mut recent = [i64::MAX; RECENT_OFFSETS];
        (recent.iter_mut().zip(&self.offsets)).for_each(|(place, &offset)| *place = offset);
        let quartile = self.offsets.len().min(RECENT_OFFSETS) / 4;
        *recent.select_nth_unstable(quartile).1
    }

    /// Where the rows that are ahead take it, if they count.
    fn time_ahead(&self) -> Option<i64> {
        let rows = self.ahead.as_ref()?;
        let elapsed = rows.written.saturating_sub(self.written);
        if self.counts.are_nearly_all_ahead(LEAST_PARTITION_ROWS) {
            let span = elapsed.max(rows.latest.saturating_sub(rows.first));
            return (self.latest.is_none() || span >= OTHER_ROWS_TIMEOUT).then_some(rows.latest);
        }
        // The other rows may come back, so time goes on from theirs, as fast as records are written.
        let counts = self.counts.ahead >= LEAST_SOURCE_ROWS && elapsed >= OTHER_ROWS_TIMEOUT;
        (self.latest.filter(|_| counts)).map(|latest| latest.saturating_add(elapsed))
    }

    /// The latest event time, or [`NONE`]. `ceiling` is from [`RowCounts::ceiling`].
    pub fn time(&self, ceiling: i64) -> i64 {
        let ahead = self.time_ahead().map(|time| time.min(ceiling));
        self.latest.max(ahead).unwrap_or(NONE)
    }
}
