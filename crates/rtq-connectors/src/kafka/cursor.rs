//! The reading of one partition: what has been fetched, what is held back, and what was lost.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use rtq_api::Fault;

use super::native::{Message, Queue, Topic};
use super::watcher::OffsetRange;
use crate::records::Backlog;
use crate::{Position, Split};

pub(super) struct Cursor {
    topic: Arc<Topic>,
    number: i32,
    state: State,
    /// After the last offset that came off the queue. It is ahead of the position by what is held.
    pub fetched: i64,
    pub skip: BTreeSet<i64>,
    pub paused: bool,
    /// What came while the partition was paused. Stopping the fetch instead would throw away what is
    /// queued, and make every short pause cost a round trip.
    pub held: Backlog,
    pub known_end: KnownEnd,
    /// The first offset that a run leaves unread.
    pub limit: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Stopped,
    Fetching,
    /// The broker did not have the next offset at this time. A later discovery says why.
    OutOfRange(Instant),
    /// All that lies before the limit has come off the queue.
    Ended,
}

/// What the last discovery said of the partition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum KnownEnd {
    /// There was no discovery, it failed, or the partition is expected back.
    Unknown,
    EndsAt(i64),
    /// The cluster has no such partition, and the query may do without it.
    Gone,
}

impl Cursor {
    pub fn new(
        topic: Arc<Topic>,
        position: &Position,
        skip: BTreeSet<i64>,
        known_end: KnownEnd,
    ) -> Self {
        Self {
            topic,
            number: position.partition,
            state: State::Stopped,
            fetched: position.next_offset,
            skip,
            paused: false,
            held: Backlog::default(),
            known_end,
            limit: None,
        }
    }

    pub fn reads(&self, message: Message<'_>) -> bool {
        message.partition() == self.number && message.is_from(&self.topic)
    }

    /// Starts fetching, unless it is under way or the partition is waiting for something.
    pub fn resume(&mut self, queue: &Queue) -> Result<(), Fault> {
        if self.state == State::Stopped && self.held.is_empty() {
            self.topic
                .start(self.number, self.fetched, queue)
                .map_err(|code| {
                    let message = format!(
                        "can't read partition {} from offset {}: {code}",
                        self.number, self.fetched
                    );
                    Fault::terminal(rtq_codes::KAFKA_READ_FAILED, message)
                })?;
            self.state = State::Fetching;
        }
        Ok(())
    }

    pub fn stop(&mut self) {
        if self.state == State::Fetching {
            self.topic.stop(self.number);
        }
        self.state = State::Stopped;
    }

    pub fn finish(&mut self) {
        self.stop();
        self.state = State::Ended;
    }

    /// A run can't wait for offsets that a truncated or recreated log no longer has.
    pub fn limit_to(&mut self, end: i64) {
        if (self.limit).is_some_and(|limit| (self.fetched..limit).contains(&end)) {
            self.limit = Some(end);
            if end == self.fetched {
                self.finish();
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        self.state == State::Ended
    }

    pub fn out_of_range(&mut self) {
        self.stop();
        self.state = State::OutOfRange(Instant::now());
    }

    /// The end that the last discovery found, if it is being fetched and has not been reached.
    pub fn unfetched_end(&self) -> Option<i64> {
        let KnownEnd::EndsAt(end) = self.known_end else {
            return None;
        };
        (self.state == State::Fetching && self.fetched < end).then_some(end)
    }

    /// The limit, or else the partition's end: from the discovery, or from the last fetch, which is
    /// newer while data flows.
    pub fn end(&self) -> Option<i64> {
        let discovered = match self.known_end {
            KnownEnd::EndsAt(end) => Some(end),
            KnownEnd::Unknown | KnownEnd::Gone => None,
        };
        (self.limit).or_else(|| discovered.max(self.topic.last_seen_end(self.number)))
    }

    /// Compares the partition with what a discovery that began at `began` found. If records are gone
    /// that were still to be read, returns the fault and moves on to those that are there.
    pub fn find_loss(
        &mut self,
        partition: &mut Split,
        range: &OffsetRange,
        began: Instant,
    ) -> Option<Fault> {
        // Held records are still good, and the position can't jump over them.
        if !self.held.is_empty() || self.has_ended() {
            return None;
        }
        let position = &mut partition.position;
        let next = position.next_offset;
        let (fault, restart) = if is_recreated(position, range.topic_id.as_deref()) {
            (recreated(position), range.beginning)
        } else if !matches!(self.state, State::OutOfRange(since) if since < began) {
            position.topic_id = position.topic_id.take().or_else(|| range.topic_id.clone());
            return None;
        } else if next < range.beginning {
            partition.lost += (range.beginning - next) as u64;
            let what = format!(
                "offsets {next}-{} were deleted before they were read",
                range.beginning - 1
            );
            (
                data_loss(
                    rtq_codes::KAFKA_DATA_LOSS_START_OFFSET_OUT_OF_RANGE,
                    position,
                    &what,
                ),
                range.beginning,
            )
        } else {
            let what =
                format!("offset {next} is past the end, so the log was truncated or replaced");
            // With no id, this is all that shows of a topic that was recreated.
            let restart = if range.topic_id.is_some() {
                next.min(range.end)
            } else {
                range.beginning
            };
            (
                data_loss(
                    rtq_codes::KAFKA_DATA_LOSS_PARTITION_OFFSET_CHANGED,
                    position,
                    &what,
                ),
                restart,
            )
        };
        self.stop();
        self.fetched = restart;
        self.limit = self.limit.map(|limit| limit.min(range.end));
        position.next_offset = restart;
        position.topic_id = range.topic_id.clone();
        Some(fault)
    }
}

impl Drop for Cursor {
    /// librdkafka can't be destroyed while a partition is being fetched.
    fn drop(&mut self) {
        self.stop();
    }
}

pub(super) fn is_recreated(position: &Position, current_id: Option<&str>) -> bool {
    let ids = position.topic_id.as_deref().zip(current_id);
    ids.is_some_and(|(stored, current)| stored != current)
}

pub(super) fn recreated(position: &Position) -> Fault {
    let what = "the topic was deleted and recreated since it was last read, so the stored offset is not of this topic";
    data_loss(rtq_codes::KAFKA_DATA_LOSS_TOPIC_RECREATED, position, what)
}

fn data_loss(code: &str, position: &Position, what: &str) -> Fault {
    let Position {
        topic, partition, ..
    } = position;
    let message = format!(
        "topic {topic}, partition {partition}: {what}. With failOnDataLoss: false, the query goes on with what is there"
    );
    Fault::terminal(code, message)
}
