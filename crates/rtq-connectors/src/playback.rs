//! The source behind `--records`: it plays a [`Script`], and waits wherever that moves the clock.

use std::collections::VecDeque;
use std::sync::Arc;

use rtq_api::Fault;

use crate::records::Batch;
use crate::{Fingerprint, Partition, Position, Record, Records, Script, Source, Waker};

/// Opens the script as a topic called `name`, with the clock at `origin`.
///
/// A run that goes on from `start` passes over the records already read, but lets all of the
/// script's time pass again, which brings its clock to where the last run left it.
pub fn play(
    name: &str,
    script: Arc<Script>,
    origin: i64,
    start: &[Position],
) -> Result<Box<dyn Source>, Fault> {
    let partition = |&partition: &i32| {
        let stored = (start.iter()).find(|it| it.topic == name && it.partition == partition);
        Partition::at(Position {
            topic: name.to_owned(),
            partition,
            next_offset: stored.map_or(1, |stored| stored.next_offset),
            topic_id: stored.and_then(|stored| stored.topic_id.clone()),
            shard: None,
        })
    };
    let last_line = script.records.iter().last().map_or(0, |it| it.offset);
    if let Some(read) = (start.iter().filter(|it| it.topic == name))
        .map(|it| it.next_offset - 1)
        .find(|&read| read > last_line)
    {
        let message = format!(
            "the records of `{name}` end at line {last_line}, but the checkpoint has read line \
             {read}; give the same file with lines added, or use a new checkpoint folder"
        );
        return Err(Fault::terminal("INPUT_SHORTER_THAN_CHECKPOINT", message));
    }
    for position in start.iter().filter(|it| it.topic == name) {
        if let Some(stored) = Fingerprint::of(position, &script.label)?
            && stored.lines > 0
            && !script.fingerprints.contains(&stored)
        {
            return Err(stored.mismatch(&script.label));
        }
    }
    Ok(Box::new(Playback {
        read: vec![Fingerprint::default(); script.partitions.len()],
        partitions: script.partitions.iter().map(partition).collect(),
        stops: script.stops(origin)?.into(),
        script,
        next: 0,
        now: origin,
    }))
}

struct Playback {
    script: Arc<Script>,
    partitions: Vec<Partition>,
    /// For each partition, the lines up to its last record so far.
    read: Vec<Fingerprint>,
    /// Each is in front of a record, until a time.
    stops: VecDeque<(usize, i64)>,
    next: usize,
    now: i64,
}

impl Source for Playback {
    fn poll(
        &mut self,
        records: &mut Records,
        max_records: usize,
        max_bytes: usize,
    ) -> Result<bool, Fault> {
        let batch = Batch {
            records,
            max_records,
            max_bytes,
        };
        while batch.has_room() {
            match self.waits_for() {
                Some(time) if time > self.now => return Ok(false),
                Some(_) => drop(self.stops.pop_front()),
                None if self.next == self.script.records.len() => {
                    for partition in &mut self.partitions {
                        (partition.finished, partition.drained) = (true, true);
                        partition.lag = Some(0);
                    }
                    return Ok(false);
                }
                None => self.serve(batch.records),
            }
        }
        Ok(true)
    }

    fn partitions(&self) -> &[Partition] {
        &self.partitions
    }

    /// The file has one order, which no partition leaves.
    fn set_paused(&mut self, _partition: usize, _paused: bool) {}

    fn degraded(&self) -> Option<Fault> {
        None
    }

    /// All of it is at hand.
    fn set_waker(&mut self, _waker: Waker) {}

    fn waits_for(&self) -> Option<i64> {
        let &(before, time) = self.stops.front()?;
        (before == self.next).then_some(time)
    }

    fn set_simulated_time(&mut self, now: i64) {
        self.now = now;
    }
}

impl Playback {
    /// A record with no timestamp is stamped as a broker would stamp it.
    fn serve(&mut self, records: &mut Records) {
        let record = self.script.records.get(self.next);
        let seen = self.script.fingerprints[self.next];
        let follows = std::mem::replace(&mut self.read[record.partition], seen);
        self.next += 1;
        let position = &mut self.partitions[record.partition].position;
        if record.offset >= position.next_offset {
            position.next_offset = record.offset + 1;
            position.topic_id = Some(seen.id());
            records.push(Record {
                follows: Some(&follows),
                timestamp_ms: record.timestamp_ms.or(Some(self.now.div_euclid(1000))),
                log_append_time: record.timestamp_ms.is_none(),
                ..record
            });
        }
    }
}
