//! One thread's consumer: all of its partitions of a source, through one queue.

use std::sync::Arc;
use std::time::Duration;

use rdkafka::types::RDKafkaType;
use rtq_api::Fault;
use rtq_plan::KafkaPlan;

use super::assignment::Assignment;
use super::cluster::Cluster;
use super::cursor::KnownEnd;
use super::native::{EventKind, Queue};
use super::settings;
use super::subscription::{Ownership, Subscription};
use super::watcher::Watcher;
use crate::records::ReaderOutput;
use crate::waker::WakerSlot;
use crate::{End, Position, Records, Secrets, Share, Split, SplitReader, Waker};

/// What is taken can't be put back, so this is the most by which a batch can run over.
const MESSAGES_AT_A_TIME: usize = 64;

/// Opens `share`'s partitions, and those that are added later. `start` has the positions of the whole
/// source, from [`resolve`](super::resolve), and must be the same on every thread.
pub fn open_reader(
    plan: &KafkaPlan,
    start: &[Position],
    share: Share,
    memory_bytes: u64,
    secrets: &Secrets,
) -> Result<Box<dyn SplitReader>, Fault> {
    let ownership = Ownership::new(start, share);
    let ours: Vec<_> = (start.iter())
        .filter(|position| ownership.is_ours(&position.split_id()))
        .collect();
    let config = settings::consumer(&plan.connection, memory_bytes, ours.len());
    let cluster = Cluster::connect(
        &plan.connection,
        secrets,
        config,
        RDKafkaType::RD_KAFKA_CONSUMER,
    )?;
    let subscription = Subscription::new(&plan.topics)?;
    let waker = Arc::new(WakerSlot::default());
    let (mut fetched, mut events) = (cluster.client.fetch_queue(), cluster.client.main_queue());
    fetched.notify(waker.clone());
    events.notify(waker.clone());

    let watcher = Watcher::start(cluster.clone(), subscription, ownership, waker.clone())?;
    let mut assignment = Assignment::new(
        plan,
        cluster,
        watcher,
        settings::prefetch_bytes(memory_bytes),
    );
    for position in ours {
        assignment.add(position.clone(), KnownEnd::Unknown)?;
    }
    let mut source = KafkaReader {
        assignment,
        fetched,
        events,
        waker,
    };
    // This starts the fetches, so that records are waiting by the first real poll.
    source.poll(&mut ReaderOutput::new(&mut Records::default(), 0))?;
    Ok(Box::new(source))
}

struct KafkaReader {
    assignment: Assignment,
    fetched: Queue,
    /// The client's logs and errors.
    events: Queue,
    waker: Arc<WakerSlot>,
}

impl SplitReader for KafkaReader {
    fn poll(&mut self, batch: &mut ReaderOutput<'_>) -> Result<bool, Fault> {
        let assignment = &mut self.assignment;
        assignment.apply_discovery(&self.fetched)?;
        assignment.resume_partitions(batch, &self.fetched)?;
        // Only a queue that is truly empty will call the waker.
        while !self.events.is_empty() {
            if let Some(event) = self.events.poll(Duration::ZERO)
                && let EventKind::Problem(problem) = event.kind()
            {
                assignment.handle(&problem)?;
            }
        }
        while batch.has_room() {
            let wanted = batch.records_likely_to_fit().min(MESSAGES_AT_A_TIME);
            let fetched = self.fetched.take(wanted);
            for message in fetched.messages() {
                match message.problem() {
                    None => assignment.accept(message, batch.records),
                    Some(problem) => assignment.handle(&problem)?,
                }
            }
            if fetched.messages().len() < wanted {
                return Ok(!self.fetched.is_empty());
            }
        }
        Ok(true)
    }

    fn splits(&self) -> &[Split] {
        self.assignment.splits()
    }

    fn refresh(&mut self) {
        self.assignment.update_lag();
    }

    fn set_paused(&mut self, partition: usize, paused: bool) {
        self.assignment.set_paused(partition, paused);
        self.waker.wake();
    }

    fn stop_at(&mut self, end: &End<'_>) {
        self.assignment.stop_at(end.positions);
    }

    fn degraded(&self) -> Option<Fault> {
        self.assignment.degraded.clone()
    }

    fn set_waker(&mut self, waker: Waker) {
        self.waker.set(waker);
    }
}
