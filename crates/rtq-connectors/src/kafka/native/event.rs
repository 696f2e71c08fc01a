//! What comes off a librdkafka queue: a message, delivery reports, a problem or a line of log.

use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode;

use super::{Queue, Topic, c_bytes, c_slice, c_string, check};
use crate::Record;
use crate::kafka::log;

pub struct Event<'q> {
    pub(super) ptr: NonNull<c::rd_kafka_event_t>,
    pub(super) _queue: PhantomData<&'q Queue>,
}

pub enum EventKind {
    /// The fate of messages that were sent in one batch.
    Delivered,
    Problem(Problem),
    /// Nothing for the caller: a line of log was passed to `tracing`.
    Handled,
}

/// An error of the client or of one partition. The end of a partition comes this way too.
pub struct Problem {
    pub code: RDKafkaErrorCode,
    pub reason: String,
    /// The client can't be used any more.
    pub fatal: bool,
    /// The topic, partition and offset.
    pub place: Option<(String, i32, i64)>,
}

impl Event<'_> {
    pub fn kind(&self) -> EventKind {
        // SAFETY: the event is live.
        match unsafe { c::rd_kafka_event_type(self.ptr.as_ptr()) } {
            c::RD_KAFKA_EVENT_DR => EventKind::Delivered,
            c::RD_KAFKA_EVENT_ERROR => EventKind::Problem(self.problem()),
            _ => {
                self.log();
                EventKind::Handled
            }
        }
    }

    /// How many messages have not been taken yet.
    pub fn message_count(&self) -> usize {
        // SAFETY: the event is live.
        unsafe { c::rd_kafka_event_message_count(self.ptr.as_ptr()) }
    }

    /// Takes the event's messages. Each comes once.
    pub fn messages(&self) -> impl Iterator<Item = Message<'_>> {
        // SAFETY: the event is live, and keeps the messages that it gave out until it is destroyed.
        std::iter::from_fn(|| unsafe { c::rd_kafka_event_message_next(self.ptr.as_ptr()).as_ref() })
            .map(Message)
    }

    fn problem(&self) -> Problem {
        let event = self.ptr.as_ptr();
        // SAFETY: the event is live.
        unsafe {
            Problem {
                code: c::rd_kafka_event_error(event).into(),
                reason: c_string(c::rd_kafka_event_error_string(event)),
                fatal: c::rd_kafka_event_error_is_fatal(event) != 0,
                place: None,
            }
        }
    }

    fn log(&self) {
        let (mut facility, mut line, mut level) = (ptr::null(), ptr::null(), 0);
        // SAFETY: the event is live, and so are its strings. Another kind of event fills in nothing.
        let (facility, line) = unsafe {
            if c::rd_kafka_event_log(self.ptr.as_ptr(), &mut facility, &mut line, &mut level) != 0 {
                return;
            }
            (c_string(facility), c_string(line))
        };
        log::write(level, &facility, &line);
    }
}

impl Drop for Event<'_> {
    fn drop(&mut self) {
        // SAFETY: we own the event, and nothing borrowed from it is left.
        unsafe { c::rd_kafka_event_destroy(self.ptr.as_ptr()) }
    }
}

/// Messages that were taken off a fetch queue.
pub struct Fetched<'q> {
    pub(super) messages: Vec<*mut c::rd_kafka_message_t>,
    pub(super) _queue: PhantomData<&'q Queue>,
}

impl Fetched<'_> {
    pub fn messages(&self) -> impl ExactSizeIterator<Item = Message<'_>> {
        // SAFETY: we own the messages, which are live until the drop.
        (self.messages.iter()).map(|&message| Message(unsafe { &*message }))
    }
}

impl Drop for Fetched<'_> {
    fn drop(&mut self) {
        for &message in &self.messages {
            // SAFETY: we own the message, and nothing borrowed from it is left.
            unsafe { c::rd_kafka_message_destroy(message) }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Message<'e>(&'e c::rd_kafka_message_t);

impl<'e> Message<'e> {
    pub fn topic(self) -> &'e [u8] {
        // SAFETY: a message holds a reference to its topic.
        unsafe { c_bytes(c::rd_kafka_topic_name(self.0.rkt)) }
    }

    /// What came off a fetch queue may be a partition's error, or its end, and not a record.
    pub fn problem(self) -> Option<Problem> {
        let code = check(self.0.err).err()?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Some(Problem {
            code,
            reason: text(self.value().unwrap_or_default()),
            fatal: code == RDKafkaErrorCode::Fatal,
            place: (!self.0.rkt.is_null())
                .then(|| (text(self.topic()), self.0.partition, self.0.offset)),
        })
    }

    pub fn is_from(self, topic: &Topic) -> bool {
        self.0.rkt == topic.ptr
    }

    pub fn partition(self) -> i32 {
        self.0.partition
    }

    pub fn key(self) -> Option<&'e [u8]> {
        // SAFETY: the bytes belong to the message.
        unsafe { c_slice(self.0.key.cast(), self.0.key_len) }
    }

    pub fn value(self) -> Option<&'e [u8]> {
        // SAFETY: the bytes belong to the message.
        unsafe { c_slice(self.0.payload.cast(), self.0.len) }
    }

    /// Of its key and its value.
    pub fn bytes(self) -> usize {
        self.0.key_len + self.0.len
    }

    pub fn header_bytes(self) -> usize {
        let lengths = self
            .headers()
            .map(|(name, value)| name.len() + value.map_or(0, <[u8]>::len));
        lengths.sum()
    }

    /// The message without its headers, as a record of the source's partition number `partition`.
    pub fn record(self, split: usize) -> Record<'e> {
        use c::rd_kafka_timestamp_type_t::*;
        let mut kind = RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
        // SAFETY: the message is live.
        let timestamp = unsafe { c::rd_kafka_message_timestamp(self.0, &mut kind) };
        Record {
            split,
            offset: self.0.offset,
            timestamp_ms: (timestamp != -1).then_some(timestamp),
            log_append_time: kind == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME,
            key: self.key(),
            value: self.value(),
            ..Record::default()
        }
    }

    pub fn headers(self) -> impl Iterator<Item = (&'e [u8], Option<&'e [u8]>)> {
        let mut headers = ptr::null_mut();
        // SAFETY: the message is live, and owns the list.
        let present = check(unsafe { c::rd_kafka_message_headers(self.0, &mut headers) }).is_ok();
        (0..if present { usize::MAX } else { 0 }).map_while(move |index| {
            let (mut key, mut value, mut size) = (ptr::null(), ptr::null(), 0);
            // SAFETY: the list and its bytes belong to the message. An index past its end is an error.
            unsafe {
                let found =
                    c::rd_kafka_header_get_all(headers, index, &mut key, &mut value, &mut size);
                check(found).ok()?;
                Some((c_bytes(key), c_slice(value.cast(), size)))
            }
        })
    }

    /// In a delivery report: the tag that the message was sent with.
    pub fn tag(self) -> usize {
        self.0._private.addr()
    }

    /// In a delivery report: whether the message was written.
    pub fn outcome(self) -> Result<(), RDKafkaErrorCode> {
        check(self.0.err)
    }
}
