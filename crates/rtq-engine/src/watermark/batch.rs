//! The watermarks of the batch triggers, worked out between batches from every split's event times.

use std::collections::BTreeSet;

use super::{EventClock, NONE, RowCounts, Rules};
use crate::time::micros;

pub struct SourceTimes<'a> {
    pub rules: Rules,
    pub splits: Vec<SplitTimes<'a>>,
}

pub struct SplitTimes<'a> {
    /// One for each of the source's event times.
    pub clocks: &'a [EventClock],
    /// Whether the batch has nothing left to read in it.
    pub is_read: bool,
    /// A time up to which it is known to have given all that it had.
    pub complete_until: Option<i64>,
}

/// One event time of one source.
struct Column<'a> {
    source: usize,
    times: &'a SourceTimes<'a>,
    index: usize,
    ceiling: i64,
}

fn columns<'a>(sources: &'a [SourceTimes<'a>], now: i64) -> Vec<Column<'a>> {
    let of_source = |(source, times): (usize, &'a SourceTimes<'a>)| {
        (0..times.rules.delays.len()).map(move |index| {
            let counts = times.splits.iter().map(|it| it.clocks[index].counts);
            Column {
                source,
                times,
                index,
                ceiling: counts.sum::<RowCounts>().ceiling(now),
            }
        })
    };
    sources.iter().enumerate().flat_map(of_source).collect()
}

impl Column<'_> {
    /// In whole milliseconds, as Spark's is.
    fn watermark_at(&self, time: i64) -> i64 {
        let watermark = time.saturating_sub(self.times.rules.delays[self.index]);
        watermark.saturating_sub(watermark.rem_euclid(1000))
    }

    fn own(&self, split: &SplitTimes) -> i64 {
        self.watermark_at(split.clocks[self.index].time(self.ceiling))
    }

    fn furthest(&self) -> i64 {
        let all = self.times.splits.iter().map(|it| self.own(it));
        all.max().unwrap_or(NONE)
    }

    /// If the split has been silent for the timeout, the time since when it has been.
    fn silent_since(&self, split: &SplitTimes) -> Option<i64> {
        let timeout = micros(self.times.rules.idle_timeout);
        let since = split.complete_until?.saturating_sub(timeout);
        (split.clocks[self.index].last_heard <= Some(since)).then_some(since)
    }

    fn is_silent(&self) -> bool {
        (self.times.splits.iter()).all(|it| self.silent_since(it).is_some())
    }

    /// A batch is too brief to watch a split become idle. So one that has been silent for the
    /// timeout follows the furthest, but leaves room for rows that are still on their way to it.
    fn watermark(&self, all: &[Column]) -> i64 {
        let furthest = match self.times.rules.may_be_idle && self.is_silent() {
            true => all.iter().map(Column::furthest).max().unwrap_or(NONE),
            false => self.furthest(),
        };
        let watermark = |split| match self.silent_since(split) {
            Some(since) => (self.own(split)).max(furthest.min(self.watermark_at(since))),
            None => self.own(split),
        };
        let splits = self.times.splits.iter();
        splits.map(watermark).min().unwrap_or(furthest)
    }
}

/// The least of all sources' watermarks, as in Spark.
pub fn query_watermark(sources: &[SourceTimes], now: i64) -> i64 {
    let all = columns(sources, now);
    let watermarks = all.iter().map(|column| column.watermark(&all));
    watermarks.min().unwrap_or(NONE)
}

/// By source, for a batch that ends early to free state: as far as the splits that are still
/// being read allow.
pub fn source_watermarks(sources: &[SourceTimes], now: i64) -> Vec<i64> {
    let all = columns(sources, now);
    let watermark = |column: &Column| {
        let unread = column.times.splits.iter().filter(|it| !it.is_read);
        let least = unread.map(|split| column.own(split)).min();
        least.unwrap_or_else(|| column.furthest().max(column.watermark(&all)))
    };
    let of_source = |source| all.iter().filter(move |it| it.source == source);
    (0..sources.len())
        .map(|source| of_source(source).map(watermark).min().unwrap_or(NONE))
        .collect()
}

/// The sources that hold the query's watermark by their silence, while another has gone on.
pub fn silent_sources(sources: &[SourceTimes], now: i64) -> BTreeSet<usize> {
    let all = columns(sources, now);
    let heard = |column: &Column| {
        let splits = column.times.splits.iter();
        let times = splits.filter_map(|it| it.clocks[column.index].last_heard);
        times.max().filter(|_| column.furthest() != NONE)
    };
    let holds = |column: &&Column| {
        let timeout = micros(column.times.rules.idle_timeout);
        let silent_after = heard(column).map(|time| time.saturating_add(timeout));
        let has_gone_on = |other: &Column| {
            heard(other) > silent_after && other.watermark(&all) > column.watermark(&all)
        };
        !column.times.rules.may_be_idle && column.is_silent() && all.iter().any(has_gone_on)
    };
    all.iter().filter(holds).map(|it| it.source).collect()
}
