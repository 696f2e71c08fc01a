//! One thread's consumer: all of its partitions of a source, through one queue.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::error::RDKafkaErrorCode;
use rdkafka::types::RDKafkaType;
use rtq_api::{Fault, FaultKind, RecordId};
use rtq_plan::SourcePlan;

use super::cluster::Cluster;
use super::cursor::{Cursor, Sighting};
use super::native::{EventKind, Message, Problem, Queue, Topic};
use super::settings;
use super::subscription::{Ownership, Subscription};
use super::watcher::{Survey, Watcher};
use crate::records::Batch;
use crate::waker::WakerSlot;
use crate::{Partition, Position, Records, Share, Source, Waker};

/// A source that has not been read for this long has stopped fetching, and can't say what is new.
const STALE_AFTER: Duration = Duration::from_secs(1);

/// Opens `share`'s partitions, and those that are added later. `start` has the positions of the whole
/// source, from [`resolve`](super::resolve), and must be the same on every thread.
pub fn open_source(
    plan: &SourcePlan,
    start: &[Position],
    share: Share,
    memory_bytes: u64,
) -> Result<Box<dyn Source>, Fault> {
    let config = settings::consumer(&plan.connection, memory_bytes);
    let cluster = Cluster::connect(&config, RDKafkaType::RD_KAFKA_CONSUMER)?;
    let subscription = Subscription::new(&plan.topics)?;
    let ownership = Ownership::new(start, share);
    let waker = Arc::new(WakerSlot::default());
    let mut queue = cluster.client.main_queue();
    queue.notify(waker.clone());

    let mut reading = Reading {
        watcher: Watcher::start(
            cluster.clone(),
            subscription,
            ownership.clone(),
            waker.clone(),
        )?,
        cluster,
        skip: plan.spec.skip.clone(),
        fail_on_data_loss: plan.fail_on_data_loss,
        max_held_bytes: settings::prefetch_bytes(memory_bytes),
        topics: BTreeMap::new(),
        partitions: Vec::new(),
        cursors: Vec::new(),
        needs_review: true,
        trouble: None,
    };
    for position in start
        .iter()
        .filter(|position| ownership.is_ours(&position.place()))
    {
        reading.add(position.clone())?;
    }
    reading
        .cursors
        .iter_mut()
        .try_for_each(|cursor| cursor.resume(&queue))?;
    Ok(Box::new(KafkaSource {
        reading,
        queue,
        waker,
        last_read: Instant::now(),
        reading_since: Instant::now(),
    }))
}

struct KafkaSource {
    reading: Reading,
    queue: Queue,
    waker: Arc<WakerSlot>,
    last_read: Instant,
    /// When the last long break in reading ended.
    reading_since: Instant,
}

impl Source for KafkaSource {
    fn poll(
        &mut self,
        records: &mut Records,
        max_records: usize,
        max_bytes: usize,
    ) -> Result<bool, Fault> {
        let mut batch = Batch {
            records,
            max_records,
            max_bytes,
        };
        if batch.has_room() {
            let now = Instant::now();
            if now - std::mem::replace(&mut self.last_read, now) > STALE_AFTER {
                self.reading_since = now;
            }
        }
        let reading = &mut self.reading;
        if let Some(survey) = reading.watcher.take() {
            reading.apply(survey)?;
        }
        reading.review(&mut batch, &self.queue)?;
        while batch.has_room() {
            let Some(event) = self.queue.poll(Duration::ZERO) else {
                // Only a queue that is truly empty will call the waker.
                return Ok(!self.queue.is_empty());
            };
            match event.kind() {
                EventKind::Fetched => event
                    .messages()
                    .for_each(|message| reading.accept(message, batch.records)),
                EventKind::Problem(problem) => reading.handle(&problem)?,
                EventKind::Delivered | EventKind::Handled => {}
            }
        }
        Ok(true)
    }

    fn partitions(&mut self) -> &[Partition] {
        let Reading {
            partitions,
            cursors,
            fail_on_data_loss,
            ..
        } = &mut self.reading;
        let is_fresh = self.last_read.elapsed() < STALE_AFTER
            && self.reading_since.elapsed() > STALE_AFTER / 4;
        for (partition, cursor) in partitions.iter_mut().zip(cursors) {
            let next_offset = partition.position.next_offset;
            partition.lag = cursor.end().map(|end| (end - next_offset).max(0) as u64);
            partition.drained = match cursor.sighting {
                Sighting::EndsAt(_) => is_fresh && partition.lag == Some(0),
                Sighting::Missing => !*fail_on_data_loss && cursor.held.is_empty(),
                Sighting::Unknown => false,
            };
        }
        partitions
    }

    fn set_paused(&mut self, partition: usize, paused: bool) {
        self.reading.cursors[partition].paused = paused;
        if !paused {
            self.reading.needs_review = true;
            self.waker.wake();
        }
    }

    fn trouble(&self) -> Option<Fault> {
        self.reading.trouble.clone()
    }

    fn set_waker(&mut self, waker: Waker) {
        self.waker.set(waker);
    }
}

/// All of a source but its queue, which an event borrows while it is handled.
struct Reading {
    cluster: Cluster,
    watcher: Watcher,
    skip: Vec<RecordId>,
    fail_on_data_loss: bool,
    max_held_bytes: usize,
    topics: BTreeMap<Vec<u8>, TopicEntry>,
    /// These two have the same indexes.
    partitions: Vec<Partition>,
    cursors: Vec<Cursor>,
    /// Whether a partition may have held records to hand on, or a fetch to start.
    needs_review: bool,
    trouble: Option<Fault>,
}

struct TopicEntry {
    handle: Arc<Topic>,
    /// From a partition's number to its index.
    indexes: BTreeMap<i32, usize>,
}

impl Reading {
    fn add(&mut self, position: Position) -> Result<(), Fault> {
        use std::collections::btree_map::Entry;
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
        self.cursors
            .push(Cursor::new(topic.handle.clone(), &position, skip.collect()));
        self.partitions.push(Partition::at(position));
        Ok(())
    }

    fn index_of(&self, topic: &[u8], partition: i32) -> Option<usize> {
        self.topics.get(topic)?.indexes.get(&partition).copied()
    }

    /// Hands on the held records of partitions that are no longer paused, and starts their fetches.
    fn review(&mut self, batch: &mut Batch<'_>, queue: &Queue) -> Result<(), Fault> {
        if !self.needs_review {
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
            cursor.resume(queue)?;
        }
        self.needs_review = false;
        Ok(())
    }

    fn accept(&mut self, message: Message<'_>, records: &mut Records) {
        let Some(index) = self.index_of(message.topic(), message.partition()) else {
            return;
        };
        let share = self.max_held_bytes / self.cursors.len();
        let cursor = &mut self.cursors[index];
        let record = message.record(index);
        if !cursor.skip.contains(&record.offset) {
            let target = if cursor.paused {
                &mut cursor.held.records
            } else {
                records
            };
            target.push_with_headers(record, message.headers());
            if cursor.held.records.bytes() > share {
                cursor.stop();
            }
        }
        self.advance(index, record.offset + 1);
    }

    fn advance(&mut self, index: usize, next_offset: i64) {
        let cursor = &mut self.cursors[index];
        cursor.fetched = cursor.fetched.max(next_offset);
        if cursor.held.is_empty() {
            self.partitions[index].position.next_offset = cursor.fetched;
        }
    }

    fn handle(&mut self, problem: &Problem) -> Result<(), Fault> {
        use RDKafkaErrorCode::*;
        if problem.fatal {
            return Err(self.cluster.no_answer(problem.code));
        }
        let place = (problem.place.as_ref()).and_then(|(topic, number, offset)| {
            Some((self.index_of(topic.as_bytes(), *number)?, *offset))
        });
        match (problem.code, place) {
            // This is how the position gets past transaction markers and aborted records.
            (PartitionEOF, Some((index, offset))) => self.advance(index, offset),
            (AutoOffsetReset | LogTruncation, Some((index, _))) => {
                self.cursors[index].out_of_range();
                self.watcher.hurry();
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
                return Err(Fault::terminal("KAFKA_CORRUPT_BATCH", message));
            }
            // librdkafka retries. The survey tells an outage from a connection that was merely closed.
            _ => {
                tracing::debug!(target: "librdkafka", "{}", problem.reason);
                self.watcher.hurry();
            }
        }
        Ok(())
    }

    fn apply(&mut self, survey: Result<Survey, Fault>) -> Result<(), Fault> {
        let mut survey = match survey {
            Ok(survey) => survey,
            Err(fault) => {
                self.trouble = Some(fault);
                for cursor in &mut self.cursors {
                    cursor.sighting = Sighting::Unknown;
                }
                return Ok(());
            }
        };
        for ((topic, partition), extent) in &survey.partitions {
            if let (None, Some(extent)) = (self.index_of(topic.as_bytes(), *partition), extent) {
                tracing::info!("reading the new partition {partition} of topic {topic}");
                self.add(Position {
                    topic: topic.clone(),
                    partition: *partition,
                    next_offset: extent.beginning,
                    topic_id: extent.topic_id.clone(),
                })?;
            }
        }
        self.trouble = None;
        self.needs_review = true;
        for (cursor, partition) in self.cursors.iter_mut().zip(&mut self.partitions) {
            let place = partition.position.place();
            let name = format_args!("partition {} of topic {}", place.1, place.0);
            match survey.partitions.remove(&place) {
                Some(Some(extent)) => {
                    cursor.sighting = Sighting::EndsAt(extent.end);
                    match cursor.find_loss(partition, &extent, survey.began) {
                        Some(fault) if self.fail_on_data_loss => return Err(fault),
                        Some(fault) => tracing::warn!("{fault}"),
                        None => {}
                    }
                }
                Some(None) => {
                    cursor.sighting = Sighting::Unknown;
                    self.trouble = Some(
                        self.cluster
                            .unavailable(format_args!("has no leader for {name}")),
                    );
                }
                None => {
                    cursor.sighting = Sighting::Missing;
                    if self.fail_on_data_loss {
                        let kind = FaultKind::Outage;
                        self.trouble = Some(Fault {
                            kind,
                            ..self.cluster.not_found(name)
                        });
                    }
                }
            }
        }
        Ok(())
    }
}
