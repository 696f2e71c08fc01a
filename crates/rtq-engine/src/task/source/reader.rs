//! Reads a source a batch at a time: it polls, decodes, and knows the position of what has been processed.

use std::time::Duration;

use arrow::array::RecordBatch;
use rtq_api::{Fault, RecordId};
use rtq_connectors::{Boundedness, Decoder, Position, ReaderOutput, Record, Records, SplitReader};

use super::rate_limit::RateLimit;
use super::steps::{BatchLength, Steps};
use crate::batch::{BATCH_BYTES, BATCH_ROWS};

pub struct RecordReader {
    pub(super) source: Box<dyn SplitReader>,
    pub(super) decoder: Decoder,
    /// With a batch trigger. The coordinator then says what to read.
    pub(super) steps: Option<Steps>,
    rate_limit: Option<RateLimit>,
    /// An unbounded source may have no split just now, and so seem to have ended.
    can_end: bool,
    /// The batch at hand.
    pub(super) records: Records,
    pub(super) mode: Mode,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Reading,
    /// In front of the batch at hand, until the decoder has its schemas.
    AwaitingSchemas,
    /// In front of this row of the batch at hand, for good.
    StoppedAt(usize),
    /// At the end of the input, or after the last epoch.
    Done,
}

/// A row for each record at hand, and the records that can't be decoded.
type Decoded = (RecordBatch, Vec<(usize, Fault)>);

impl RecordReader {
    /// `length` is None in real time.
    pub fn new(
        source: Box<dyn SplitReader>,
        boundedness: Boundedness,
        decoder: Decoder,
        length: Option<BatchLength>,
        records_per_second: Option<f64>,
    ) -> Self {
        Self {
            source,
            decoder,
            can_end: length.is_none() && boundedness != Boundedness::Unbounded,
            steps: length.map(Steps::new),
            rate_limit: records_per_second.map(RateLimit::new),
            records: Records::default(),
            mode: Mode::Reading,
        }
    }

    pub(super) fn wants_to_read(&self) -> bool {
        matches!(self.mode, Mode::Reading | Mode::AwaitingSchemas)
            && !self.steps.as_ref().is_some_and(Steps::is_between_steps)
    }

    /// How long the rate limit keeps it from reading, if it does.
    pub(super) fn throttle(&self) -> Option<Duration> {
        self.rate_limit.as_ref()?.delay()
    }

    /// The next batch, if there is one, and whether more may be waiting.
    pub(super) fn read(&mut self, now: i64) -> Result<(Option<Decoded>, bool), Fault> {
        let more = self.mode == Mode::AwaitingSchemas || self.poll(now)?;
        if self.records.is_empty() {
            return Ok((None, more));
        }
        if !self.decoder.prepare(&self.records)? {
            self.mode = Mode::AwaitingSchemas;
            return Ok((None, false));
        }
        self.mode = Mode::Reading;
        Ok((
            Some(self.decoder.decode(&self.records, self.source.splits())),
            more,
        ))
    }

    fn poll(&mut self, now: i64) -> Result<bool, Fault> {
        self.records.clear();
        let limit = self.rate_limit.as_mut();
        let mut output = ReaderOutput {
            records: &mut self.records,
            max_records: limit.map_or(BATCH_ROWS, |limit| limit.available().min(BATCH_ROWS)),
            max_bytes: BATCH_BYTES,
            now,
        };
        let more = match &mut self.steps {
            Some(steps) => steps.poll(&mut *self.source, &mut output)?,
            None => self.source.poll(&mut output)?,
        };
        if let Some(limit) = &mut self.rate_limit {
            limit.take(self.records.len());
        }
        Ok(more)
    }

    pub(super) fn id_of(&self, row: usize) -> RecordId {
        self.records.get(row).id(self.source.splits())
    }

    pub(super) fn degraded(&self) -> Option<Fault> {
        self.source.degraded().or_else(|| self.decoder.degraded())
    }

    /// Over all splits whose lag is known.
    pub(super) fn lag(&self) -> Option<u64> {
        let splits = self.source.splits().iter().enumerate();
        let lags = splits.filter_map(|(index, split)| match &self.steps {
            Some(steps) => steps.lag(index, split),
            None => split.lag,
        });
        lags.reduce(|a, b| a + b)
    }

    /// The first row of the batch at hand that has not been processed.
    fn first_unread(&self) -> Option<usize> {
        match self.mode {
            Mode::StoppedAt(row) => Some(row),
            Mode::AwaitingSchemas => Some(0),
            Mode::Reading | Mode::Done => None,
        }
    }

    /// In real time, stops if the input has just ended, and says so. A micro-batch's steps report its end.
    pub(super) fn reach_end(&mut self) -> bool {
        let has_ended = self.can_end && self.mode == Mode::Reading && self.source.has_ended();
        if has_ended {
            self.mode = Mode::Done;
        }
        has_ended
    }

    /// Reads no more.
    pub(super) fn stop(&mut self) {
        self.mode = self.first_unread().map_or(Mode::Done, Mode::StoppedAt);
    }

    /// The index and position of each split that checkpoints hold, after the last processed record.
    pub(super) fn snapshot(&self) -> Vec<(usize, Position)> {
        let splits = self.source.splits();
        let mut unread: Vec<Vec<Record<'_>>> = vec![Vec::new(); splits.len()];
        for record in self
            .records
            .iter()
            .skip(self.first_unread().unwrap_or(usize::MAX))
        {
            unread[record.split].push(record);
        }
        let snapshot = |(index, mut unread): (usize, Vec<_>)| {
            unread.extend(self.steps.iter().flat_map(|steps| steps.held(index)));
            (index, self.source.snapshot(index, &unread))
        };
        let current = unread
            .into_iter()
            .enumerate()
            .filter(|&(index, _)| !splits[index].retired);
        current.map(snapshot).collect()
    }
}
