//! What the engine asks of a source.

use rtq_api::Fault;
use serde::{Deserialize, Serialize};

use crate::kinesis::Shard;
use crate::{Record, Records, Waker};

/// Where reading goes on in one partition. Checkpoints store it, so its serialised form is fixed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    pub topic: String,
    pub partition: i32,
    pub next_offset: i64,
    /// Tells a topic from a later one of the same name. Some services give none.
    pub topic_id: Option<String>,
    /// Only in Kinesis, where the topic is the stream, the partition is the shard's number, and the
    /// offset merely counts the records that were read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Box<Shard>>,
}

impl Position {
    /// `TOPIC-PARTITION`. Checkpoints and the status use it as a key.
    pub fn partition_name(&self) -> String {
        format!("{}-{}", self.topic, self.partition)
    }

    /// Goes back in front of `record`, the last one that it has passed.
    pub fn rewind(&mut self, record: &Record<'_>) {
        match &mut self.shard {
            Some(shard) => {
                shard.rewind(record);
                self.next_offset -= 1;
            }
            None => self.next_offset = record.offset,
        }
        if let Some(fingerprint) = record.follows {
            self.topic_id = Some(fingerprint.id());
        }
    }
}

/// How far a source has come in one partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    /// After the last record that `poll` returned, and past transaction markers.
    pub position: Position,
    /// Known to be at its end now. False whenever that can't be told, as in an outage.
    pub drained: bool,
    /// At the end of a file or of a run: nothing more will come.
    pub finished: bool,
    /// A shard whose children have taken over its place in checkpoints and in the watermark.
    pub retired: bool,
    /// Offsets between the position and the partition's end, once the end is known.
    pub lag: Option<u64>,
    /// The same as a time, where that is what the service tells.
    pub millis_behind: Option<u64>,
    /// Offsets that were deleted before they were read, since the source was opened.
    pub lost: u64,
}

impl Partition {
    pub fn at(position: Position) -> Self {
        Self {
            position,
            drained: false,
            finished: false,
            retired: false,
            lag: None,
            millis_behind: None,
            lost: 0,
        }
    }
}

/// Where a run of the `availableNow` trigger ends. It is the same for every attempt at the run.
#[derive(Clone, Copy, Debug)]
pub struct End<'a> {
    /// When the run began, in Unix microseconds.
    pub time: i64,
    /// Where each partition ended then, if the service can tell.
    pub positions: &'a [Position],
}

/// The tasks of a source that one thread runs, out of `of` in the whole query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share {
    pub tasks: Vec<u32>,
    pub of: u32,
}

/// A stream of records in partitions. No method waits for I/O.
pub trait Source: Send {
    /// Appends what has arrived, until `records` holds `max_records` or `max_bytes`.
    ///
    /// Returns true if more may be waiting. Otherwise the waker is called when there is.
    fn poll(
        &mut self,
        records: &mut Records,
        max_records: usize,
        max_bytes: usize,
    ) -> Result<bool, Fault>;

    /// The list only grows, and only in `poll` and `committed`.
    fn partitions(&self) -> &[Partition];

    /// Brings each partition's `lag` and `drained` up to date, which is too dear for every batch.
    fn refresh(&mut self) {}

    /// `poll` returns no record of a paused partition.
    fn set_paused(&mut self, partition: usize, paused: bool);

    /// From now on `poll` returns no record that lies past `end`, and a partition that has got there
    /// is finished. It is called before any record is read. A file has an end of its own.
    fn stop_at(&mut self, _end: &End<'_>) {}

    /// Whether `poll` will return nothing more.
    fn has_ended(&self) -> bool {
        self.partitions().iter().all(|partition| partition.finished)
    }

    /// An outage that the source is waiting out.
    fn degraded(&self) -> Option<Fault>;

    fn set_waker(&mut self, waker: Waker);

    /// Tells a source of shards what a checkpoint holds of it, on all threads together. It hears of
    /// each checkpoint before its positions are taken for the next.
    fn committed(&mut self, _positions: &[Position]) -> Result<(), Fault> {
        Ok(())
    }

    /// Whether something can't go on before a checkpoint, which should therefore come early.
    fn awaits_checkpoint(&self) -> bool {
        false
    }

    /// The simulated time, in Unix microseconds, before which `poll` has nothing more.
    fn waits_for(&self) -> Option<i64> {
        None
    }

    fn set_simulated_time(&mut self, _now: i64) {}
}
