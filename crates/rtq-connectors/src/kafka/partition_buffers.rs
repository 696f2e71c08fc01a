//! Holds a partition's records back while librdkafka couldn't send them.
//!
//! An idempotent producer sends nothing to a partition that has five records unacknowledged. If it
//! is given more meanwhile, its thread spins until the broker answers, which under load takes a
//! whole core. So they wait here, and go together when the answer comes.
//!
//! librdkafka still chooses each record's partition. A partition buffer is a guess at it that is the same for
//! every record of a key, so a wrong guess costs CPU but never a key's order.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::native::{Outgoing, partition_of};
use crate::Records;
use crate::ack_tracker::WriteId;

/// Both are librdkafka's: the records in flight at which it stops, and the most in a request.
const WINDOW: usize = 5;
const REQUEST_RECORDS: usize = 10_000;
/// More than the framing of a record in a request.
const RECORD_FRAMING: usize = 24;

/// Names a record in its delivery report.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Tag {
    pub write_id: WriteId,
    /// None for a record that never waits.
    pub buffer: Option<usize>,
}

/// A row of a write, and the way that it goes.
pub(super) struct Routed {
    pub buffer: usize,
    pub row: usize,
    pub partition: Option<i32>,
}

pub(super) struct PartitionBuffers {
    /// One for each partition, or none if no record is to wait.
    buffers: Vec<Mutex<PartitionBuffer>>,
    request_bytes: usize,
}

#[derive(Default)]
struct PartitionBuffer {
    in_flight: usize,
    waiting: VecDeque<Request>,
}

/// As many records as fit in one. They are copies, so that a partition buffer which is stuck keeps no more
/// memory than the `AckTracker` counts for it.
#[derive(Default)]
struct Request {
    records: Records,
    /// Each record's partition and packed tag.
    addresses: Vec<(Option<i32>, usize)>,
    bytes: usize,
}

/// Gives records to librdkafka, and says how many it took.
pub(super) trait Produce: Fn(&[Outgoing<'_>]) -> usize {}
impl<F: Fn(&[Outgoing<'_>]) -> usize> Produce for F {}

impl PartitionBuffers {
    pub fn new(partitions: Option<usize>, request_bytes: usize) -> Self {
        let count = partitions.map_or(0, |partitions| partitions.max(1));
        Self {
            buffers: (0..count).map(|_| Mutex::default()).collect(),
            request_bytes,
        }
    }

    /// The partition buffer of a record for the sink's own topic.
    pub fn choose(&self, partition: Option<i32>, key: Option<&[u8]>) -> Option<usize> {
        let partitions = Some(self.buffers.len()).filter(|&count| count > 0)?;
        match (partition, key) {
            (Some(number), _) => usize::try_from(number).ok().filter(|&n| n < partitions),
            (None, Some(key)) => Some(partition_of(key, partitions)),
            // It may go anywhere. A topic of one partition must keep the order of all its records.
            (None, None) => Some(0),
        }
    }

    /// A tag as the one word that librdkafka carries.
    pub fn pack(&self, tag: Tag) -> usize {
        tag.write_id * (self.buffers.len() + 1) + tag.buffer.unwrap_or(self.buffers.len())
    }

    pub fn unpack(&self, packed: usize) -> Tag {
        let places = self.buffers.len() + 1;
        Tag {
            write_id: packed / places,
            buffer: Some(packed % places).filter(|&buffer| buffer < self.buffers.len()),
        }
    }

    pub fn enter(
        &self,
        write_id: WriteId,
        records: &Records,
        mut rows: Vec<Routed>,
        produce: &impl Produce,
    ) {
        rows.sort_by_key(|routed| routed.buffer);
        for run in rows.chunk_by(|a, b| a.buffer == b.buffer) {
            let tag = self.pack(Tag {
                write_id,
                buffer: Some(run[0].buffer),
            });
            let mut buffer = self.buffers[run[0].buffer].lock();
            for (done, routed) in run.iter().enumerate() {
                let record = records.get(routed.row);
                let request = buffer.room_for(record.size() + RECORD_FRAMING, self.request_bytes);
                request.records.push(record);
                request.addresses.push((routed.partition, tag));
                if done == 0 {
                    request.records.reserve_like_these(run.len() - 1);
                }
            }
            buffer.release(produce);
        }
    }

    /// Takes note of delivery reports, good or bad.
    pub fn answered(&self, buffer: usize, records: usize, produce: &impl Produce) {
        let mut buffer = self.buffers[buffer].lock();
        buffer.in_flight -= records;
        buffer.release(produce);
    }
}

impl PartitionBuffer {
    /// The request that a record of `bytes` joins, which is then counted in it.
    fn room_for(&mut self, bytes: usize, limit: usize) -> &mut Request {
        let fits =
            |last: &Request| last.bytes + bytes <= limit && last.records.len() < REQUEST_RECORDS;
        if !self.waiting.back().is_some_and(fits) {
            self.waiting.push_back(Request::default());
        }
        let request = self.waiting.back_mut().expect("there is one by now");
        request.bytes += bytes;
        request
    }

    fn release(&mut self, produce: &impl Produce) {
        while self.in_flight < WINDOW
            && let Some(request) = self.waiting.pop_front()
        {
            let records: Vec<_> = (request.records.iter().zip(&request.addresses))
                .map(|(record, &(partition, tag))| Outgoing {
                    partition,
                    record,
                    tag,
                })
                .collect();
            self.in_flight += produce(&records);
        }
    }
}
