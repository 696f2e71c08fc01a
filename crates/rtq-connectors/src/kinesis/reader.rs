//! One thread's shards of a source, which change with the checkpoints as the stream is resharded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rtq_api::Fault;

use super::cursor::Cursor;
use super::service::Stream;
use super::shard::{Child, Shard, ShardPosition};
use super::subscription::SubscriptionRequest;
use crate::records::ReaderOutput;
use crate::waker::WakerSlot;
use crate::{End, Position, Record, Share, Split, SplitReader, Waker};

/// Opens `share`'s shards.
pub(super) fn open_reader(
    stream: Stream,
    start: &[Position],
    share: Share,
    memory_bytes: u64,
) -> Result<Box<dyn SplitReader>, Fault> {
    let mut source = KinesisReader {
        stream: Arc::new(stream),
        share,
        memory_bytes,
        waker: Arc::default(),
        owners: BTreeMap::new(),
        splits: Vec::new(),
        shards: Vec::new(),
        cursors: BTreeMap::new(),
        replaced: Vec::new(),
        last_served: 0,
        end: i64::MAX,
        recorded: BTreeMap::new(),
    };
    source.on_checkpoint(start)?;
    Ok(Box::new(source))
}

struct KinesisReader {
    stream: Arc<Stream>,
    share: Share,
    memory_bytes: u64,
    waker: Arc<WakerSlot>,
    /// By its number, the task of each shard that may be read. All threads see the same
    /// checkpoints, so they agree.
    owners: BTreeMap<i32, u32>,
    /// These two have the same indexes.
    splits: Vec<Split>,
    shards: Vec<Shard>,
    /// By the index of their splits. A shard has one until a checkpoint holds its end.
    cursors: BTreeMap<usize, Cursor>,
    /// The splits whose children the last checkpoint brought. They hold the watermark until the
    /// next, by when the children's tasks have taken it over.
    replaced: Vec<usize>,
    /// The split that the last full batch ended in.
    last_served: usize,
    /// No record is read that arrived after this time, in Unix milliseconds.
    end: i64,
    /// By its number, up to when the last checkpoint has read each shard of `owners`.
    recorded: BTreeMap<i32, i64>,
}

impl KinesisReader {
    /// Gives each shard whose ancestors have all been read to the task with the fewest, and
    /// returns those that fall to this thread.
    fn assign(&mut self, shards: &[Child]) -> BTreeSet<i32> {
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

    fn open(&mut self, start: &ShardPosition, is_closed: bool, bytes: u64) -> Result<(), Fault> {
        let ShardPosition { position, shard } = start;
        let request = SubscriptionRequest {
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
        let index = self.splits.len();
        let cursor = Cursor::new(index, request.subscribe()?, skip.collect());
        self.cursors.insert(index, cursor);
        self.splits.push(Split {
            by_time: Some(shard.progress()),
            ..Split::at(position.clone())
        });
        self.shards.push(shard.clone());
        Ok(())
    }
}

impl SplitReader for KinesisReader {
    fn poll(&mut self, batch: &mut ReaderOutput<'_>) -> Result<bool, Fault> {
        // One shard's backlog must not keep the others waiting.
        for range in [self.last_served + 1..usize::MAX, 0..self.last_served + 1] {
            for (&index, cursor) in self.cursors.range_mut(range) {
                if !cursor.is_paused {
                    cursor.serve(
                        &mut self.splits[index],
                        &mut self.shards[index],
                        batch,
                        self.end,
                    )?;
                }
                if !batch.has_room() {
                    self.last_served = index;
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn splits(&self) -> &[Split] {
        &self.splits
    }

    fn snapshot(&self, split: usize, unread: &[Record<'_>]) -> Position {
        let (mut position, mut shard) = (
            self.splits[split].position.clone(),
            self.shards[split].clone(),
        );
        unread.iter().rev().for_each(|record| shard.rewind(record));
        position.next_offset -= unread.len() as i64;
        ShardPosition { position, shard }.into_position()
    }

    fn refresh(&mut self) {
        let now = self.stream.clock.now();
        for (&index, cursor) in &self.cursors {
            cursor.measure(&mut self.splits[index], now);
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
        let number = |index: usize| self.splits[index].position.partition;
        (self.cursors.iter()).find_map(|(&index, cursor)| cursor.degraded(number(index)))
    }

    fn set_waker(&mut self, waker: Waker) {
        self.waker.set(waker);
    }

    fn on_checkpoint(&mut self, positions: &[Position]) -> Result<(), Fault> {
        self.refresh();
        for index in self.replaced.drain(..) {
            self.splits[index].retired = true;
        }
        let positions = ShardPosition::read_all(positions)?;
        let shards: Vec<_> = positions.iter().map(ShardPosition::as_child).collect();
        let numbers: BTreeSet<_> = shards.iter().map(|shard| shard.number).collect();
        self.owners.retain(|number, _| numbers.contains(number));
        let is_replaced = |&index: &usize, _: &mut Cursor| {
            !numbers.contains(&self.splits[index].position.partition)
        };
        let replaced = self.cursors.extract_if(.., is_replaced);
        self.replaced.extend(replaced.map(|(index, _)| index));

        let new = self.assign(&shards);
        let waiting: Vec<_> = (shards.iter())
            .filter(|shard| !self.owners.contains_key(&shard.number))
            .collect();
        let is_closed = |shard: &Child| waiting.iter().any(|it| it.descends_from(shard));
        let bytes = self.memory_bytes / (self.cursors.len() + new.len()).max(1) as u64;
        for start in positions.iter().filter(|it| new.contains(&it.number())) {
            self.open(start, is_closed(&start.as_child()), bytes)?;
        }
        for (&index, cursor) in &mut self.cursors {
            cursor.is_closed = is_closed(&Child {
                number: self.splits[index].position.partition,
                hash_keys: self.shards[index].hash_keys,
            });
        }
        self.recorded = (positions.iter())
            .filter(|it| self.owners.contains_key(&it.number()))
            .map(|it| (it.number(), it.shard.read_until))
            .collect();
        Ok(())
    }

    fn awaits_checkpoint(&self) -> bool {
        let ours = || self.cursors.keys().map(|&index| &self.splits[index]);
        let is_news = |it: &Split| self.recorded.get(&it.position.partition) <= Some(&self.end);
        !self.replaced.is_empty()
            || self
                .cursors
                .keys()
                .any(|&index| self.shards[index].has_ended())
            || (ours().all(|it| it.finished) && ours().any(is_news))
    }
}
