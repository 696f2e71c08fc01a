//! What becomes of a record that was sent: durable, refused for a fault of its own, or the sink's end.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rdkafka::error::RDKafkaErrorCode;
use rtq_api::Fault;

use super::cluster::Cluster;
use super::native::{Event, EventKind, Outgoing, Queue, Topic};
use super::partition_buffers::{PartitionBuffers, Routed};
use crate::Records;
use crate::ack_tracker::{AckTracker, WriteId};

/// The part of a Kafka sink that its writers share with the thread that takes delivery reports.
pub(super) struct Delivery {
    pub cluster: Cluster,
    pub acks: AckTracker,
    pub queue: Queue,
    /// The sink's own topic, as against one that a row names.
    pub topic: Option<(String, Topic)>,
    pub buffers: PartitionBuffers,
    pub rows_choose_partitions: bool,
    pub closed: AtomicBool,
}

/// A record that librdkafka or the broker did not take.
pub(super) struct Refusal<'a> {
    pub write_id: WriteId,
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
                    self.acks.fail(self.cluster.no_answer(problem.code));
                }
                // librdkafka retries, and a write that waits too long is the sink's trouble.
                EventKind::Problem(problem) => self.cluster.note(&problem),
                EventKind::Handled => {}
            }
        }
    }

    /// Drops what is unsent, and ends `run`.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Release);
        self.cluster.client.purge();
        self.queue.interrupt();
    }

    pub fn topic_name(&self) -> Option<&str> {
        self.topic.as_ref().map(|(name, _)| name.as_str())
    }

    /// Sends rows to the sink's own topic, each when its partition buffer is free.
    pub fn send(&self, write_id: WriteId, records: &Records, rows: Vec<Routed>) {
        (self.buffers).enter(write_id, records, rows, &|request| self.send_own(request));
    }

    /// Sends records at once, and says how many librdkafka took.
    pub fn send_now(&self, name: &str, topic: &Topic, records: &[Outgoing<'_>]) -> usize {
        let mut taken = records.len();
        topic.produce(records, |out, code| {
            taken -= 1;
            self.refuse(&Refusal {
                write_id: self.buffers.unpack(out.tag).write_id,
                code,
                topic: name.as_bytes(),
                key: out.record.key,
                value: out.record.value,
                alone: true,
            });
        });
        taken
    }

    fn send_own(&self, records: &[Outgoing<'_>]) -> usize {
        match &self.topic {
            Some((name, topic)) if !self.closed.load(Ordering::Acquire) => {
                self.send_now(name, topic, records)
            }
            _ => 0,
        }
    }

    fn account(&self, report: &Event<'_>) {
        let alone = report.message_count() == 1;
        // Neighbours mostly belong to one write, and are settled together.
        let mut written: Vec<(usize, usize)> = Vec::new();
        let mut answered = BTreeMap::<_, usize>::new();
        for message in report.messages() {
            match (message.outcome(), written.last_mut()) {
                (Ok(()), Some((packed, rows))) if *packed == message.tag() => *rows += 1,
                (Ok(()), _) => written.push((message.tag(), 1)),
                (Err(code), _) => {
                    let tag = self.buffers.unpack(message.tag());
                    *answered.entry(tag.buffer).or_default() += 1;
                    self.refuse(&Refusal {
                        write_id: tag.write_id,
                        code,
                        topic: message.topic(),
                        key: message.key(),
                        value: message.value(),
                        alone,
                    });
                }
            }
        }
        for (packed, rows) in written {
            let tag = self.buffers.unpack(packed);
            *answered.entry(tag.buffer).or_default() += rows;
            self.acks.settle(tag.write_id, rows);
        }
        for (buffer, records) in answered {
            if let Some(buffer) = buffer {
                (self.buffers).answered(buffer, records, &|request| self.send_own(request));
            }
        }
    }

    /// Rejects the row if the fault is its own. Anything else fails the sink: a later row could
    /// overtake this one, so the query must go back to its checkpoint.
    pub fn refuse(&self, refusal: &Refusal<'_>) {
        use RDKafkaErrorCode::*;
        let own_topic = self
            .topic_name()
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
                (rtq_codes::KAFKA_RECORD_TOO_LARGE, message)
            }
            InvalidRecord if refusal.alone => {
                let message = format!(
                    "{topic} doesn't accept a record; a compacted topic needs a key for each"
                );
                (rtq_codes::KAFKA_RECORD_INVALID, message)
            }
            UnknownTopic | UnknownTopicOrPartition | InvalidTopic if own_topic.is_none() => (
                rtq_codes::KAFKA_TOPIC_NOT_FOUND,
                format!("{topic} doesn't exist; rtq creates no topics"),
            ),
            UnknownPartition if self.rows_choose_partitions => (
                rtq_codes::KAFKA_PARTITION_NOT_FOUND,
                format!("a row names a partition that {topic} doesn't have"),
            ),
            MessageSizeTooLarge | MessageBatchTooLarge | InvalidRecord | InvalidDifferentRecord => {
                let message = format!(
                    "{topic} refused a batch of records: {code}. Set the property message.max.bytes to the topic's \
                     max.message.bytes, and give every record for a compacted topic a key"
                );
                return self
                    .acks
                    .fail(Fault::terminal(rtq_codes::KAFKA_BATCH_REFUSED, message));
            }
            TopicAuthorizationFailed | ClusterAuthorizationFailed => {
                return self
                    .acks
                    .fail(self.cluster.denied(format_args!("write to {topic}")));
            }
            _ => {
                let what = format_args!("answers {code} to a write to {topic}");
                return self.acks.fail(self.cluster.unavailable(what));
            }
        };
        let fault = Fault::terminal(name, message);
        self.acks
            .reject(refusal.write_id, fault, refusal.key, refusal.value);
    }
}
