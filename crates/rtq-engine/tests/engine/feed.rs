//! A topic in memory, and a source that reads it in batches of random sizes.

use std::sync::Arc;

use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rtq_api::Fault;
use rtq_connectors::{End, Partition, Position, Record, Records, Share, Source, Waker};

#[derive(Clone)]
pub struct Feed(Arc<Mutex<Topic>>);

struct Topic {
    name: String,
    partitions: Vec<Vec<String>>,
    read: Vec<usize>,
    wakers: Vec<Waker>,
}

impl Feed {
    pub fn new(name: &str, partitions: usize) -> Self {
        Self(Arc::new(Mutex::new(Topic {
            name: name.to_owned(),
            partitions: vec![Vec::new(); partitions],
            read: vec![0; partitions],
            wakers: Vec::new(),
        })))
    }

    pub fn partitions(&self) -> usize {
        self.0.lock().partitions.len()
    }

    pub fn push(&self, partition: usize, values: impl IntoIterator<Item = impl ToString>) {
        let mut topic = self.0.lock();
        topic.partitions[partition].extend(values.into_iter().map(|value| value.to_string()));
        topic.wakers.iter().for_each(|wake| wake());
    }

    pub fn unread(&self) -> usize {
        let topic = self.0.lock();
        topic
            .partitions
            .iter()
            .zip(&topic.read)
            .map(|(all, read)| all.len() - read)
            .sum()
    }

    pub fn beginning(&self) -> Vec<Position> {
        let topic = self.0.lock();
        (0..topic.partitions.len() as i32)
            .map(|partition| Position {
                topic: topic.name.clone(),
                partition,
                next_offset: 0,
                topic_id: None,
                shard: None,
            })
            .collect()
    }

    pub fn ends(&self) -> Vec<Position> {
        let mut ends = self.beginning();
        for (end, records) in ends.iter_mut().zip(&self.0.lock().partitions) {
            end.next_offset = records.len() as i64;
        }
        ends
    }

    /// Batches have up to `max_batch` rows. With `ends`, the records that are there are all.
    pub fn open(
        &self,
        start: &[Position],
        share: &Share,
        max_batch: usize,
        ends: bool,
    ) -> Box<dyn Source> {
        let ours = start
            .iter()
            .filter(|at| share.tasks.contains(&(at.partition as u32 % share.of)));
        let partitions: Vec<_> = ours.cloned().map(Partition::at).collect();
        for Partition { position, .. } in &partitions {
            self.0.lock().read[position.partition as usize] = position.next_offset as usize;
        }
        let random = StdRng::seed_from_u64(max_batch as u64);
        Box::new(FeedSource {
            feed: self.clone(),
            paused: vec![false; partitions.len()],
            partitions,
            random,
            max_batch,
            ends,
            limits: Vec::new(),
        })
    }
}

struct FeedSource {
    feed: Feed,
    partitions: Vec<Partition>,
    paused: Vec<bool>,
    random: StdRng,
    max_batch: usize,
    ends: bool,
    /// Where a run ends, by the partition's number.
    limits: Vec<usize>,
}

impl Source for FeedSource {
    fn poll(
        &mut self,
        records: &mut Records,
        max_records: usize,
        max_bytes: usize,
    ) -> Result<bool, Fault> {
        let topic = &mut *self.feed.0.lock();
        let limit = self
            .random
            .random_range(1..=self.max_batch)
            .min(max_records);
        let mut more = false;
        for (index, partition) in self
            .partitions
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| !self.paused[*index])
        {
            let number = partition.position.partition as usize;
            let offset = &mut partition.position.next_offset;
            let end = (self.limits.get(number).copied()).unwrap_or(topic.partitions[number].len());
            while let Some(value) = topic.partitions[number][..end].get(*offset as usize) {
                if records.len() >= limit || records.bytes() >= max_bytes {
                    more = true;
                    break;
                }
                records.push(Record {
                    partition: index,
                    offset: *offset,
                    value: Some(value.as_bytes()),
                    ..Record::default()
                });
                *offset += 1;
            }
            topic.read[number] = *offset as usize;
            partition.drained = topic.read[number] == end;
            partition.finished = partition.drained && (self.ends || !self.limits.is_empty());
        }
        Ok(more)
    }

    fn partitions(&self) -> &[Partition] {
        &self.partitions
    }

    fn refresh(&mut self) {
        let topic = self.feed.0.lock();
        for partition in &mut self.partitions {
            let number = partition.position.partition as usize;
            let end = (self.limits.get(number).copied()).unwrap_or(topic.partitions[number].len());
            let lag = end.saturating_sub(partition.position.next_offset as usize);
            (partition.lag, partition.drained) = (Some(lag as u64), lag == 0);
        }
    }

    fn set_paused(&mut self, partition: usize, paused: bool) {
        self.paused[partition] = paused;
    }

    fn stop_at(&mut self, end: &End<'_>) {
        self.limits = end
            .positions
            .iter()
            .map(|it| it.next_offset as usize)
            .collect();
    }

    fn degraded(&self) -> Option<Fault> {
        None
    }

    fn set_waker(&mut self, waker: Waker) {
        self.feed.0.lock().wakers.push(waker);
    }
}
