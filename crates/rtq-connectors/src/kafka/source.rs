//! One thread's consumer: all of its partitions of a source, through one queue.

use std::sync::Arc;
use std::time::Duration;

use rdkafka::types::RDKafkaType;
use rtq_api::Fault;
use rtq_plan::KafkaPlan;

use super::cluster::Cluster;
use super::cursor::Sighting;
use super::fetch_size::FetchSize;
use super::native::{EventKind, Queue};
use super::reading::Reading;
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
    let fetch_size = FetchSize::new(&cluster.client, &plan.connection, memory_bytes, ours.len());
    let mut reading = Reading::new(
        plan,
        cluster,
        watcher,
        settings::prefetch_bytes(memory_bytes),
    );
    for position in ours {
        reading.add(position.clone(), Sighting::Unknown)?;
    }
    let mut source = KafkaReader {
        reading,
        fetch_size,
        fetched,
        events,
        waker,
    };
    // This starts the fetches, so that records are waiting by the first real poll.
    source.poll(&mut ReaderOutput::new(&mut Records::default(), 0))?;
    Ok(Box::new(source))
}

struct KafkaReader {
    reading: Reading,
    fetch_size: Option<FetchSize>,
    fetched: Queue,
    /// The client's logs and errors.
    events: Queue,
    waker: Arc<WakerSlot>,
}

impl SplitReader for KafkaReader {
    fn poll(&mut self, batch: &mut ReaderOutput<'_>) -> Result<bool, Fault> {
        let reading = &mut self.reading;
        reading.apply_survey(&self.fetched)?;
        reading.review(batch, &self.fetched)?;
        // Only a queue that is truly empty will call the waker.
        while !self.events.is_empty() {
            if let Some(event) = self.events.poll(Duration::ZERO)
                && let EventKind::Problem(problem) = event.kind()
            {
                reading.handle(&problem)?;
            }
        }
        let (mut taken, mut bytes, mut has_more) = (0, 0, true);
        while batch.has_room() {
            let wanted = batch.records_likely_to_fit().min(MESSAGES_AT_A_TIME);
            let fetched = self.fetched.take(wanted);
            // librdkafka parses headers only when asked, so the first record's stand for all.
            let mut header_bytes = None;
            for message in fetched.messages() {
                match message.problem() {
                    None => {
                        taken += 1;
                        bytes += message.bytes()
                            + *header_bytes.get_or_insert_with(|| message.header_bytes());
                        reading.accept(message, batch.records);
                    }
                    Some(problem) => reading.handle(&problem)?,
                }
            }
            if fetched.messages().len() < wanted {
                has_more = !self.fetched.is_empty();
                break;
            }
        }
        if let Some(size) = &mut self.fetch_size {
            size.adjust(taken, bytes, &self.fetched, reading.splits().len());
        }
        Ok(has_more)
    }

    fn splits(&self) -> &[Split] {
        self.reading.splits()
    }

    fn refresh(&mut self) {
        self.reading.work_out_lag();
    }

    fn set_paused(&mut self, partition: usize, paused: bool) {
        self.reading.set_paused(partition, paused);
        self.waker.wake();
    }

    fn stop_at(&mut self, end: &End<'_>) {
        self.reading.stop_at(end.positions);
    }

    fn degraded(&self) -> Option<Fault> {
        self.reading.degraded.clone()
    }

    fn set_waker(&mut self, waker: Waker) {
        self.waker.set(waker);
    }
}
