//! A Kafka source's partitions, and what each message, error and discovery does to them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use rdkafka::error::RDKafkaErrorCode;
use rtq_api::{Fault, FaultKind, RecordId};
use rtq_plan::KafkaPlan;

use super::cluster::Cluster;
use super::cursor::{Cursor, KnownEnd};
use super::fetch_wait::FetchWait;
use super::native::{Message, Problem, Queue, Topic};
use super::watcher::{Discovery, Watcher};
use crate::records::ReaderOutput;
use crate::{Position, Records, Split};

pub(super) struct Assignment {
    cluster: Cluster,
    watcher: Watcher,
    fetch_wait: Option<FetchWait>,
    unapplied: Option<Discovery>,
    skip: Vec<RecordId>,
    fail_on_data_loss: bool,
    reads_headers: bool,
    max_held_bytes: usize,
    topics: BTreeMap<Vec<u8>, TopicEntry>,
    /// These two have the same indexes.
    partitions: Vec<Split>,
    cursors: Vec<Cursor>,
    /// The partition of the last record. They come in runs.
    latest: usize,
    /// Whether a partition may have held records to hand on, or a fetch to start.
    needs_resuming: bool,
    /// Whether it is read for a run, which leaves new partitions to the next.
    is_bounded: bool,
    pub degraded: Option<Fault>,
}

struct TopicEntry {
    handle: Arc<Topic>,
    /// From a partition's number to its index.
    indexes: BTreeMap<i32, usize>,
}

impl Assignment {
    pub fn new(
        plan: &KafkaPlan,
        cluster: Cluster,
        watcher: Watcher,
        max_held_bytes: usize,
    ) -> Self {
        Self {
            fetch_wait: FetchWait::new(&cluster.client, &plan.connection),
            cluster,
            watcher,
            unapplied: None,
            skip: plan.skip.clone(),
            fail_on_data_loss: plan.fail_on_data_loss,
            reads_headers: plan.reads_headers,
            max_held_bytes,
            topics: BTreeMap::new(),
            partitions: Vec::new(),
            cursors: Vec::new(),
            latest: 0,
            needs_resuming: true,
            is_bounded: false,
            degraded: None,
        }
    }

    pub fn add(&mut self, position: Position, known_end: KnownEnd) -> Result<(), Fault> {
        let topic = match self.topics.entry(position.topic.clone().into_bytes()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let handle = Topic::new(&self.cluster.client, &position.topic).map_err(|_| {
                    self.cluster
                        .not_found(format_args!("topic {}", position.topic))
                })?;
                entry.insert(TopicEntry {
                    handle: Arc::new(handle),
                    indexes: BTreeMap::new(),
                })
            }
        };
        topic
            .indexes
            .insert(position.partition, self.partitions.len());
        let skip = (self.skip.iter())
            .filter(|record| {
                record.topic == position.topic && record.partition == position.partition
            })
            .map(|record| record.offset);
        self.cursors.push(Cursor::new(
            topic.handle.clone(),
            &position,
            skip.collect(),
            known_end,
        ));
        self.partitions.push(Split::at(position));
        Ok(())
    }

    /// A partition with no end among `ends` is newer than the run.
    pub fn stop_at(&mut self, ends: &[Position]) {
        self.is_bounded = true;
        let ends: BTreeMap<_, _> = ends
            .iter()
            .map(|it| (it.split_id(), it.next_offset))
            .collect();
        for (cursor, partition) in self.cursors.iter_mut().zip(&mut self.partitions) {
            let end = ends.get(&partition.position.split_id());
            cursor.limit = Some(end.copied().unwrap_or(cursor.fetched));
            // A position past the end is fetched from, so that the broker can say what was lost.
            if cursor.limit == Some(cursor.fetched) {
                cursor.finish();
                partition.finished = true;
            }
        }
    }

    fn index_of(&self, topic: &[u8], partition: i32) -> Option<usize> {
        self.topics.get(topic)?.indexes.get(&partition).copied()
    }

    /// Hands on the held records of partitions that are no longer paused, and starts their fetches.
    pub fn resume_partitions(
        &mut self,
        batch: &mut ReaderOutput<'_>,
        queue: &Queue,
    ) -> Result<(), Fault> {
        if !self.needs_resuming {
            return Ok(());
        }
        for (cursor, partition) in self.cursors.iter_mut().zip(&mut self.partitions) {
            if cursor.paused {
                continue;
            }
            if let Some(next_offset) = cursor.held.serve(batch) {
                partition.position.next_offset = next_offset;
            }
            if !cursor.held.is_empty() {
                // The batch is full, so nothing newer is taken off the queue.
                return Ok(());
            }
            partition.position.next_offset = cursor.fetched;
            partition.finished = cursor.has_ended();
            cursor.resume(queue)?;
        }
        self.needs_resuming = false;
        Ok(())
    }

    pub fn accept(&mut self, message: Message<'_>, records: &mut Records) {
        if !self.cursors[self.latest].reads(message) {
            let Some(index) = self.index_of(message.topic(), message.partition()) else {
                return;
            };
            self.latest = index;
        }
        let (index, partitions) = (self.latest, self.cursors.len());
        let cursor = &mut self.cursors[index];
        let record = message.record(index);
        if cursor.has_ended() || cursor.limit.is_some_and(|limit| record.offset >= limit) {
            return self.advance(index, record.offset);
        }
        if !cursor.skip.contains(&record.offset) {
            let target = if cursor.paused {
                &mut cursor.held.records
            } else {
                records
            };
            if self.reads_headers {
                target.push_with_headers(record, message.headers());
            } else {
                target.push(record);
            }
            if cursor.paused && cursor.held.records.bytes() * partitions > self.max_held_bytes {
                cursor.stop();
            }
        }
        self.advance(index, record.offset + 1);
    }

    fn advance(&mut self, index: usize, next_offset: i64) {
        let (cursor, partition) = (&mut self.cursors[index], &mut self.partitions[index]);
        if cursor.has_ended() {
            return;
        }
        let limit = cursor.limit.unwrap_or(i64::MAX);
        cursor.fetched = cursor.fetched.max(next_offset.min(limit));
        if next_offset >= limit {
            cursor.finish();
        }
        if cursor.held.is_empty() {
            partition.position.next_offset = cursor.fetched;
            partition.finished = cursor.has_ended();
        }
    }

    pub fn handle(&mut self, problem: &Problem) -> Result<(), Fault> {
        use RDKafkaErrorCode::*;
        if problem.fatal {
            return Err(self.cluster.no_answer(problem.code));
        }
        let place = (problem.place.as_ref()).and_then(|(topic, number, offset)| {
            Some((self.index_of(topic.as_bytes(), *number)?, *offset))
        });
        match (problem.code, place) {
            // What lies past a run's end is the next run's concern.
            (_, Some((index, _))) if self.cursors[index].has_ended() => {}
            // This is how the position gets past transaction markers and aborted records.
            (PartitionEOF, Some((index, offset))) => self.advance(index, offset),
            (AutoOffsetReset | LogTruncation, Some((index, _))) => {
                self.cursors[index].out_of_range();
                self.watcher.discover_now();
            }
            // librdkafka goes on after such a batch, which would skip it.
            (
                BadMessage | BadCompression | NotImplemented | InvalidMessage,
                Some((index, offset)),
            ) => {
                let Position {
                    topic, partition, ..
                } = &self.partitions[index].position;
                let message = format!(
                    "topic {topic}, partition {partition}: the batch at offset {offset} can't be read: {}",
                    problem.code
                );
                return Err(Fault::terminal(rtq_codes::KAFKA_CORRUPT_BATCH, message));
            }
            // librdkafka says so only once. The next attempt waits for the right before it reads.
            (TopicAuthorizationFailed, _) => {
                let topic = problem
                    .place
                    .as_ref()
                    .map(|(topic, ..)| format!("topic {topic}"));
                let topic = topic.as_deref().unwrap_or("one of its topics");
                return Err(self.cluster.denied(format_args!("read {topic}")));
            }
            // librdkafka retries. The discovery tells an outage from a connection that was merely closed.
            _ => {
                self.cluster.note(problem);
                self.watcher.discover_now();
            }
        }
        Ok(())
    }

    /// Takes note of a new discovery, if there is one. It moves no position, so lag and outages are
    /// known even while a full sink keeps the source from being polled.
    fn observe(&mut self) {
        let discovery = match self.watcher.take() {
            None => return,
            Some(Ok(discovery)) => discovery,
            Some(Err(fault)) => {
                self.degraded = Some(fault);
                return self
                    .cursors
                    .iter_mut()
                    .for_each(|cursor| cursor.known_end = KnownEnd::Unknown);
            }
        };
        self.degraded = None;
        for (cursor, partition) in self.cursors.iter_mut().zip(&self.partitions) {
            let place = partition.position.split_id();
            let name = format_args!("partition {} of topic {}", place.1, place.0);
            cursor.known_end = match discovery.partitions.get(&place) {
                Some(Some(range)) => KnownEnd::EndsAt(range.end),
                Some(None) => {
                    self.degraded = Some(
                        self.cluster
                            .unavailable(format_args!("has no leader for {name}")),
                    );
                    KnownEnd::Unknown
                }
                None if self.fail_on_data_loss => {
                    let kind = FaultKind::Outage;
                    self.degraded = Some(Fault {
                        kind,
                        ..self.cluster.not_found(name)
                    });
                    KnownEnd::Unknown
                }
                None => KnownEnd::Gone,
            };
        }
        self.unapplied = Some(discovery);
    }

    /// Acts on the last discovery: adds new partitions, and deals with records that are gone.
    pub fn apply_discovery(&mut self, queue: &Queue) -> Result<(), Fault> {
        self.observe();
        let Some(discovery) = self.unapplied.take() else {
            return Ok(());
        };
        self.needs_resuming = true;
        if self.is_bounded {
            let gone = (self.cursors.iter_mut()).filter(|it| it.known_end == KnownEnd::Gone);
            gone.for_each(Cursor::finish);
        }
        for ((topic, partition), range) in discovery.partitions {
            let Some(range) = range else { continue };
            let Some(index) = self.index_of(topic.as_bytes(), partition) else {
                if self.is_bounded {
                    continue;
                }
                tracing::info!("reading the new partition {partition} of topic {topic}");
                let position = Position {
                    topic,
                    partition,
                    next_offset: range.beginning,
                    topic_id: range.topic_id,
                    state: Default::default(),
                };
                self.add(position, KnownEnd::EndsAt(range.end))?;
                continue;
            };
            match self.cursors[index].find_loss(
                &mut self.partitions[index],
                &range,
                discovery.began,
            ) {
                Some(fault) if self.fail_on_data_loss => return Err(fault),
                Some(fault) => tracing::warn!("{fault}"),
                None => {}
            }
            self.cursors[index].limit_to(range.end);
        }
        if let Some(wait) = &mut self.fetch_wait {
            wait.adjust(&self.cursors, queue);
        }
        Ok(())
    }

    pub fn splits(&self) -> &[Split] {
        &self.partitions
    }

    pub fn update_lag(&mut self) {
        self.observe();
        for (partition, cursor) in self.partitions.iter_mut().zip(&mut self.cursors) {
            let next_offset = partition.position.next_offset;
            partition.lag = cursor.end().map(|end| (end - next_offset).max(0) as u64);
            if partition.finished {
                partition.lag = Some(0);
            }
            partition.drained = match cursor.known_end {
                KnownEnd::EndsAt(_) => partition.lag == Some(0),
                KnownEnd::Gone => cursor.held.is_empty(),
                KnownEnd::Unknown => false,
            };
        }
    }

    pub fn set_paused(&mut self, partition: usize, paused: bool) {
        self.cursors[partition].paused = paused;
        self.needs_resuming |= !paused;
    }
}
