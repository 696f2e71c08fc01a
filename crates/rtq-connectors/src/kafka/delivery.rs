//! What becomes of a record that was sent: durable, refused for a fault of its own, or the sink's end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rdkafka::error::RDKafkaErrorCode;
use rtq_api::Fault;

use super::cluster::Cluster;
use super::native::{Event, EventKind, Queue};
use crate::ledger::{Ledger, Ticket};

/// The part of a Kafka sink that its writers share with the thread that takes delivery reports.
pub(super) struct Delivery {
    pub cluster: Cluster,
    pub ledger: Ledger,
    pub queue: Queue,
    /// The sink's own topic, as against one that a row names.
    pub topic: Option<String>,
    pub rows_choose_partitions: bool,
    pub closed: AtomicBool,
}

/// A record that librdkafka or the broker did not take.
pub(super) struct Refusal<'a> {
    pub ticket: Ticket,
    pub code: RDKafkaErrorCode,
    pub topic: &'a [u8],
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    /// A broker refuses a batch whole, so only a record that went alone is known to be the cause.
    pub alone: bool,
}

impl Delivery {
    /// Takes delivery reports until `close`.
    pub fn run(&self) {
        while !self.closed.load(Ordering::Acquire) {
            let Some(event) = self.queue.poll(Duration::from_secs(3600)) else {
                continue;
            };
            match event.kind() {
                EventKind::Delivered => self.account(&event),
                EventKind::Problem(problem) if problem.fatal => {
                    self.ledger.fail(self.cluster.no_answer(problem.code));
                }
                // librdkafka retries, and a write that waits too long is the sink's trouble.
                EventKind::Problem(problem) => {
                    tracing::debug!(target: "librdkafka", "{}", problem.reason)
                }
                EventKind::Fetched | EventKind::Handled => {}
            }
        }
    }

    /// Drops what is unsent, and ends `run`.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Release);
        self.cluster.client.purge();
        self.queue.interrupt();
    }

    fn account(&self, report: &Event<'_>) {
        let alone = report.message_count() == 1;
        // Neighbours mostly belong to one write, and are settled together.
        let mut run: Option<(Ticket, usize)> = None;
        for message in report.messages() {
            let ticket = message.tag();
            match (message.outcome(), &mut run) {
                (Ok(()), Some((current, rows))) if *current == ticket => *rows += 1,
                (Ok(()), _) => {
                    if let Some((earlier, rows)) = run.replace((ticket, 1)) {
                        self.ledger.settle(earlier, rows);
                    }
                }
                (Err(code), _) => self.refuse(&Refusal {
                    ticket,
                    code,
                    topic: message.topic(),
                    key: message.key(),
                    value: message.value(),
                    alone,
                }),
            }
        }
        if let Some((ticket, rows)) = run {
            self.ledger.settle(ticket, rows);
        }
    }

    /// Rejects the row if the fault is its own. Anything else fails the sink: a later row could
    /// overtake this one, so the query must go back to its checkpoint.
    pub fn refuse(&self, refusal: &Refusal<'_>) {
        use RDKafkaErrorCode::*;
        let own_topic = self
            .topic
            .as_deref()
            .filter(|topic| topic.as_bytes() == refusal.topic);
        // A name that came from a column is part of a record, and stays out of messages.
        let topic = own_topic.map_or("the topic that a row names".to_owned(), |name| {
            format!("topic {name}")
        });
        let code = refusal.code;
        let (name, message) = match code {
            MessageSizeTooLarge | MessageBatchTooLarge if refusal.alone => {
                let size =
                    refusal.key.map_or(0, <[u8]>::len) + refusal.value.map_or(0, <[u8]>::len);
                let message = format!(
                    "a record of {size} bytes is too large for {topic}; raise the topic's max.message.bytes, \
                     and the property message.max.bytes if it is set or a column names the topic"
                );
                ("KAFKA_RECORD_TOO_LARGE", message)
            }
            InvalidRecord if refusal.alone => {
                let message = format!(
                    "{topic} doesn't accept a record; a compacted topic needs a key for each"
                );
                ("KAFKA_RECORD_INVALID", message)
            }
            UnknownTopic | UnknownTopicOrPartition | InvalidTopic if own_topic.is_none() => (
                "KAFKA_TOPIC_NOT_FOUND",
                format!("{topic} doesn't exist; rtq creates no topics"),
            ),
            UnknownPartition if self.rows_choose_partitions => (
                "KAFKA_PARTITION_NOT_FOUND",
                format!("a row names a partition that {topic} doesn't have"),
            ),
            MessageSizeTooLarge | MessageBatchTooLarge | InvalidRecord | InvalidDifferentRecord => {
                let message = format!(
                    "{topic} refused a batch of records: {code}. Set the property message.max.bytes to the topic's \
                     max.message.bytes, and give every record for a compacted topic a key"
                );
                return self
                    .ledger
                    .fail(Fault::terminal("KAFKA_BATCH_REFUSED", message));
            }
            _ => {
                let what = format_args!("answers {code} to a write to {topic}");
                return self.ledger.fail(self.cluster.unavailable(what));
            }
        };
        let fault = Fault::terminal(name, message);
        self.ledger
            .reject(refusal.ticket, fault, refusal.key, refusal.value);
    }
}
