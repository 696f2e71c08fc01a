//! One thread's shards of a source, which change with the checkpoints as the stream is resharded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rtq_api::Fault;

use super::cursor::Cursor;
use super::service::Stream;
use super::shard::{Child, Shard};
use super::subscription::Order;
use crate::records::Batch;
use crate::waker::WakerSlot;
use crate::{End, Partition, Position, Records, Share, Source, Waker};

/// Opens `share`'s shards. `start` has the positions of the whole source, from
/// [`resolve`](super::resolve), and must be the same on every thread.
pub fn open_source(
    stream: Stream,
    start: &[Position],
    share: Share,
    memory_bytes: u64,
) -> Result<Box<dyn Source>, Fault> {
    let mut source = KinesisSource {
        stream: Arc::new(stream),
        share,
        memory_bytes,
        waker: Arc::default(),
        owners: BTreeMap::new(),
        partitions: Vec::new(),
        cursors: BTreeMap::new(),
        replaced: Vec::new(),
        turn: 0,
        end: i64::MAX,
        recorded: BTreeMap::new(),
    };
    source.committed(start)?;
    Ok(Box::new(source))
}

struct KinesisSource {
    stream: Arc<Stream>,
    share: Share,
    memory_bytes: u64,
    waker: Arc<WakerSlot>,
    /// By its number, the task of each shard that may be read. All threads see the same
    /// checkpoints, so they agree.
    owners: BTreeMap<i32, u32>,
    partitions: Vec<Partition>,
    /// By the index of their partitions. A shard has one until a checkpoint holds its end.
    cursors: BTreeMap<usize, Cursor>,
    /// The partitions whose children the last checkpoint brought. They hold the watermark until the
    /// next, by when the children's tasks have taken it over.
    replaced: Vec<usize>,
    /// The partition that the last full batch ended in.
    turn: usize,
    /// No record is read that arrived after this time, in Unix milliseconds.
    end: i64,
    /// By its number, up to when the last checkpoint has read each shard of `owners`.
    recorded: BTreeMap<i32, i64>,
}

impl KinesisSource {
    /// Gives each shard whose ancestors have all been read to the task with the fewest, and
    /// returns those that fall to this thread.
    fn deal(&mut self, shards: &[Child]) -> BTreeSet<i32> {
        let mut loads = vec![0_usize; self.share.of as usize];
        (self.owners.values()).for_each(|&task| loads[task as usize] += 1);
        let mut ours = BTreeSet::new();
        for shard in shards {
            if self.owners.contains_key(&shard.number)
                || shards.iter().any(|other| shard.descends_from(other))
            {
                continue;
            }
            let task = (0..self.share.of).min_by_key(|&task| loads[task as usize]);
            let task = task.unwrap_or(0);
            loads[task as usize] += 1;
            self.owners.insert(shard.number, task);
            if self.share.tasks.contains(&task) {
                ours.insert(shard.number);
            }
        }
        ours
    }

    fn open(&mut self, position: &Position, is_closed: bool, bytes: u64) -> Result<(), Fault> {
        let Some(shard) = position.shard.as_deref() else {
            return Ok(());
        };
        let order = Order {
            stream: self.stream.clone(),
            stream_id: position.topic_id.clone(),
            number: position.partition,
            shard: shard.clone(),
            is_closed,
            max_bytes: bytes.clamp(1, 16 << 20) as u32,
            waker: self.waker.clone(),
        };
        let skip = (self.stream.plan.skip.iter())
            .filter(|it| it.topic == position.topic && it.partition == position.partition)
            .filter_map(|it| Some((it.sequence_number.clone()?, it.offset as usize)));
        let index = self.partitions.len();
        let cursor = Cursor::new(index, order.subscribe()?, skip.collect());
        self.cursors.insert(index, cursor);
        self.partitions.push(Partition::at(position.clone()));
        Ok(())
    }
}

impl Source for KinesisSource {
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
        // One shard's backlog must not keep the others waiting.
        for range in [self.turn + 1..usize::MAX, 0..self.turn + 1] {
            for (&index, cursor) in self.cursors.range_mut(range) {
                if !cursor.is_paused {
                    cursor.serve(&mut self.partitions[index], &mut batch, self.end)?;
                }
                if !batch.has_room() {
                    self.turn = index;
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn partitions(&self) -> &[Partition] {
        &self.partitions
    }

    fn refresh(&mut self) {
        let now = self.stream.clock.now();
        for (&index, cursor) in &self.cursors {
            cursor.measure(&mut self.partitions[index], now);
        }
    }

    fn set_paused(&mut self, partition: usize, paused: bool) {
        if let Some(cursor) = self.cursors.get_mut(&partition) {
            cursor.is_paused = paused;
            self.waker.wake();
        }
    }

    fn stop_at(&mut self, end: &End<'_>) {
        self.end = end.time / 1000;
    }

    /// Any shard may yet bring this thread a child, so only a checkpoint can tell.
    fn has_ended(&self) -> bool {
        self.replaced.is_empty() && self.recorded.values().all(|&time| time > self.end)
    }

    fn degraded(&self) -> Option<Fault> {
        let number = |index: usize| self.partitions[index].position.partition;
        (self.cursors.iter()).find_map(|(&index, cursor)| cursor.degraded(number(index)))
    }

    fn set_waker(&mut self, waker: Waker) {
        self.waker.set(waker);
    }

    fn committed(&mut self, positions: &[Position]) -> Result<(), Fault> {
        self.refresh();
        for index in self.replaced.drain(..) {
            self.partitions[index].retired = true;
        }
        let shards: Vec<_> = positions.iter().filter_map(Child::of).collect();
        let numbers: BTreeSet<_> = shards.iter().map(|shard| shard.number).collect();
        self.owners.retain(|number, _| numbers.contains(number));
        let is_replaced = |&index: &usize, _: &mut Cursor| {
            !numbers.contains(&self.partitions[index].position.partition)
        };
        let replaced = self.cursors.extract_if(.., is_replaced);
        self.replaced.extend(replaced.map(|(index, _)| index));

        let new = self.deal(&shards);
        let waiting: Vec<_> = (shards.iter())
            .filter(|shard| !self.owners.contains_key(&shard.number))
            .collect();
        let is_closed = |position: &Position| {
            Child::of(position).is_some_and(|it| waiting.iter().any(|w| w.descends_from(&it)))
        };
        let bytes = self.memory_bytes / (self.cursors.len() + new.len()).max(1) as u64;
        for position in positions.iter().filter(|it| new.contains(&it.partition)) {
            self.open(position, is_closed(position), bytes)?;
        }
        for (&index, cursor) in &mut self.cursors {
            cursor.is_closed = is_closed(&self.partitions[index].position);
        }
        self.recorded = (positions.iter())
            .filter(|it| self.owners.contains_key(&it.partition))
            .filter_map(|it| Some((it.partition, it.shard.as_ref()?.read_until)))
            .collect();
        Ok(())
    }

    fn awaits_checkpoint(&self) -> bool {
        let ours = || self.cursors.keys().map(|&index| &self.partitions[index]);
        let has_ended = |it: &Partition| it.position.shard.as_deref().is_some_and(Shard::has_ended);
        let is_news = |it: &Partition| self.recorded.get(&it.position.partition) <= Some(&self.end);
        !self.replaced.is_empty()
            || ours().any(has_ended)
            || (ours().all(|it| it.finished) && ours().any(is_news))
    }
}
