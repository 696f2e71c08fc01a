//! One shard on the engine's thread: its events become records, and its position follows them.

use std::collections::BTreeSet;

use rtq_api::Fault;
use tokio::sync::mpsc::error::TryRecvError;

use super::aggregate::UserRecords;
use super::shard::{Next, Shard, shard_id};
use super::subscription::{Event, Subscription, arrival};
use crate::records::ReaderOutput;
use crate::{Record, Split};

/// How much of a shard's time its rate of records is taken over.
const RATE_SPAN_MS: i64 = 60_000;
/// For how long an event says how things stand. A quiet shard has one about every five seconds.
const CURRENT_MS: i64 = 12_000;

pub(super) struct Cursor {
    /// In the reader's splits.
    index: usize,
    subscription: Subscription,
    /// Sequence numbers, each with an index among its user records.
    skip: BTreeSet<(String, usize)>,
    event: Option<Event>,
    record: Option<Unpacked>,
    /// As the last event had it.
    millis_behind: Option<i64>,
    /// User records that were read, and the milliseconds over which they arrived.
    rate: (u64, i64),
    pub is_paused: bool,
    /// Known to be closed, so that there is more to come however quiet it is.
    pub is_closed: bool,
}

/// The Kinesis record whose user records are being handed on.
struct Unpacked {
    sequence_number: String,
    arrival: Option<i64>,
    records: UserRecords,
    next: usize,
}

impl Cursor {
    pub fn new(index: usize, subscription: Subscription, skip: BTreeSet<(String, usize)>) -> Self {
        Self {
            index,
            subscription,
            skip,
            event: None,
            record: None,
            millis_behind: None,
            rate: (0, 0),
            is_paused: false,
            is_closed: false,
        }
    }

    /// Hands on what has arrived while `batch` has room, but no record that came after `end`.
    pub fn serve(
        &mut self,
        split: &mut Split,
        shard: &mut Shard,
        batch: &mut ReaderOutput<'_>,
        end: i64,
    ) -> Result<(), Fault> {
        let (rows, time) = (batch.records.len(), shard.read_until);
        while batch.has_room() && !shard.has_ended() {
            if let Some(record) = self.record.take() {
                self.record = self.hand_on(record, shard, batch);
            } else if shard.read_until > end || !self.advance(shard, end)? {
                break;
            }
        }
        let rows = batch.records.len() - rows;
        split.position.next_offset += rows as i64;
        let progress = split.by_time.get_or_insert_default();
        (progress.read_until, progress.has_successors) = (shard.read_until, shard.has_ended());
        split.finished = shard.has_ended() || shard.read_until > end;

        let (count, span) = &mut self.rate;
        *count += rows as u64;
        *span += (shard.read_until - time).min(RATE_SPAN_MS);
        if *span > RATE_SPAN_MS {
            (*count, *span) = (*count / 2, *span / 2);
        }
        Ok(())
    }

    /// Takes up the next record or event, and says whether there was one.
    fn advance(&mut self, shard: &mut Shard, end: i64) -> Result<bool, Fault> {
        let Some(mut event) = self.event.take() else {
            self.event = match self.subscription.events.try_recv() {
                Ok(event) => Some(event?),
                Err(TryRecvError::Empty) => None,
                Err(TryRecvError::Disconnected) => {
                    let message = "This is a bug in rtq: a shard's subscription has died.";
                    return Err(Fault::terminal(rtq_codes::INTERNAL_ERROR, message));
                }
            };
            return Ok(self.event.is_some());
        };
        let Some(record) = event.records.pop_front() else {
            self.millis_behind = Some(event.millis_behind);
            shard.read_until = shard.read_until.max(event.read_until);
            // An event may come before the record that was left in the middle.
            if !matches!(
                (&shard.next, &event.next),
                (Next::At { .. }, Next::After(_))
            ) {
                shard.next = event.next;
            }
            return Ok(true);
        };
        let arrival = arrival(&record);
        shard.read_until = shard.read_until.max(arrival.unwrap_or(0));
        if shard.read_until > end {
            return Ok(false);
        }
        self.event = Some(event);
        self.record = Some(Unpacked {
            next: match &shard.next {
                Next::At {
                    sequence_number,
                    index,
                } if *sequence_number == record.sequence_number => *index,
                _ => 0,
            },
            sequence_number: record.sequence_number,
            arrival,
            records: UserRecords::of(record.partition_key, record.data.into_bytes()),
        });
        Ok(true)
    }

    /// Gives `record` back if some of it is left.
    fn hand_on(
        &self,
        mut record: Unpacked,
        shard: &mut Shard,
        batch: &mut ReaderOutput<'_>,
    ) -> Option<Unpacked> {
        while let Some((key, data)) = record.records.get(record.next) {
            let (number, index) = (&record.sequence_number, record.next);
            if !batch.has_room() {
                shard.next = Next::At {
                    sequence_number: number.clone(),
                    index,
                };
                return Some(record);
            }
            if self.skip.is_empty() || !self.skip.contains(&(number.clone(), index)) {
                batch.records.push(Record {
                    split: self.index,
                    offset: index as i64,
                    sequence_number: Some(number.as_bytes()),
                    timestamp_ms: record.arrival,
                    log_append_time: true,
                    key,
                    value: Some(data),
                    ..Record::default()
                });
            }
            record.next += 1;
        }
        shard.next = Next::After(record.sequence_number);
        None
    }

    /// Brings the partition's `drained` and lags up to date. `now` is by the service's clock.
    pub fn measure(&self, split: &mut Split, now: i64) {
        let progress = split.by_time.get_or_insert_default();
        if split.finished {
            (split.drained, split.lag) = (true, Some(0));
            progress.millis_behind = Some(0);
            return;
        }
        let read_until = progress.read_until;
        let waiting = self.event.as_ref().map_or(0, |it| it.records.len())
            + usize::from(self.record.is_some());
        let has_backlog = waiting > 0 || !self.subscription.events.is_empty();
        let is_live = self.subscription.health.lock().is_live;
        let is_current = |behind: &i64| is_live && now - read_until - behind < CURRENT_MS;
        let told = self.millis_behind.filter(is_current);
        split.drained = told == Some(0) && !has_backlog && !self.is_closed;
        let behind = match told {
            Some(behind) if !has_backlog => behind,
            _ => (now - read_until).max(0),
        };
        progress.millis_behind = Some(behind as u64);

        // Kinesis tells only the time, so the records are reckoned from the recent rate.
        let reckoned = self.rate.0.saturating_mul(behind as u64) / self.rate.1.max(1000) as u64;
        split.lag = if split.drained {
            Some(0)
        } else {
            let is_known = has_backlog || is_live || self.is_closed;
            is_known.then(|| reckoned.max(waiting as u64).max(1))
        };
    }

    pub fn degraded(&self, number: i32) -> Option<Fault> {
        let fault = self.subscription.health.lock().degraded.clone()?;
        let message = format!("{}: {}", shard_id(number), fault.message);
        Some(Fault { message, ..fault })
    }
}
