//! Makes a `rate` source's rows as Arrow batches. A row's offset is its value.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, TimestampMicrosecondArray};
use jiff::Timestamp;
use rtq_api::Fault;
use rtq_formats::types;

use super::schedule::Schedule;
use crate::{End, Position, ReaderOutput, Split, SplitReader};

pub(super) struct RateReader {
    splits: [Split; 1],
    schedule: Schedule,
    skip: BTreeSet<i64>,
    /// The first value that a run leaves unread.
    end: Option<i64>,
    is_paused: bool,
}

impl RateReader {
    pub fn new(start: &Position, skip: BTreeSet<i64>) -> Result<Self, Fault> {
        Ok(Self {
            splits: [Split::at(start.clone())],
            schedule: (start.state.read()?).expect("the enumerator stores a schedule"),
            skip,
            end: None,
            is_paused: false,
        })
    }

    /// The value after the last that may be read at `now`.
    fn available(&self, now: i64) -> i64 {
        self.end.unwrap_or_else(|| self.schedule.due_at(now))
    }

    fn batch(&self, values: Range<i64>) -> RecordBatch {
        let times = values.clone().map(|value| self.schedule.time_of(value));
        let times = TimestampMicrosecondArray::from_iter_values(times);
        let columns: [(&str, ArrayRef); 2] = [
            (
                "timestamp",
                Arc::new(times.with_data_type(types::timestamp())),
            ),
            ("value", Arc::new(Int64Array::from_iter_values(values))),
        ];
        RecordBatch::try_from_iter(columns).expect("columns of one length")
    }
}

impl SplitReader for RateReader {
    fn poll(&mut self, output: &mut ReaderOutput<'_>) -> Result<bool, Fault> {
        if self.is_paused {
            return Ok(false);
        }
        let (mut next, available) = (
            self.splits[0].position.next_offset,
            self.available(output.now),
        );
        while next < available && output.has_room() {
            let room = (output.max_records - output.records.len()) as i64;
            let skipped = self.skip.range(next..).next().copied();
            let end = available.min(next + room).min(skipped.unwrap_or(i64::MAX));
            output.records.push_rows(0, next, &self.batch(next..end));
            next = end.max(next + 1);
        }
        let [split] = &mut self.splits;
        split.position.next_offset = next;
        split.finished = self.end.is_some_and(|end| next >= end);
        Ok(next < available)
    }

    fn splits(&self) -> &[Split] {
        &self.splits
    }

    fn refresh(&mut self) {
        let available = self.available(Timestamp::now().as_microsecond());
        let [split] = &mut self.splits;
        let lag = u64::try_from(available - split.position.next_offset).unwrap_or(0);
        (split.lag, split.drained) = (Some(lag), lag == 0);
    }

    fn set_paused(&mut self, _split: usize, paused: bool) {
        self.is_paused = paused;
    }

    fn stop_at(&mut self, end: &End<'_>) {
        self.end = Some(self.schedule.due_at(end.time));
    }

    fn next_record_time(&self) -> Option<i64> {
        let [split] = &self.splits;
        (!self.is_paused && !split.finished)
            .then(|| self.schedule.time_of(split.position.next_offset))
    }
}
