//! The source behind `--records`: it plays a [`Script`], and waits wherever that moves the clock.

use std::collections::VecDeque;
use std::sync::Arc;

use rtq_api::Fault;

use super::fingerprint::{Fingerprint, rewind};
use super::script::Script;
use crate::records::ReaderOutput;
use crate::{Position, Record, Records, Split, SplitReader};

/// Opens the script as a topic called `name`, with the clock at `origin`.
///
/// A run that goes on from `start` passes over the records already read, but lets all of the
/// script's time pass again, which brings its clock to where the last run left it.
pub fn play(
    name: &str,
    script: Arc<Script>,
    origin: i64,
    start: &[Position],
) -> Result<Box<dyn SplitReader>, Fault> {
    let partition = |&partition: &i32| {
        let stored = (start.iter()).find(|it| it.topic == name && it.partition == partition);
        Split::at(Position {
            topic: name.to_owned(),
            partition,
            next_offset: stored.map_or(1, |stored| stored.next_offset),
            topic_id: stored.and_then(|stored| stored.topic_id.clone()),
            state: Default::default(),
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
        return Err(Fault::terminal(
            rtq_codes::INPUT_SHORTER_THAN_CHECKPOINT,
            message,
        ));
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
    }))
}

struct Playback {
    script: Arc<Script>,
    partitions: Vec<Split>,
    /// For each partition, the lines up to its last record so far.
    read: Vec<Fingerprint>,
    /// Each is in front of a record, until a time.
    stops: VecDeque<(usize, i64)>,
    next: usize,
}

impl SplitReader for Playback {
    fn poll(&mut self, batch: &mut ReaderOutput<'_>) -> Result<bool, Fault> {
        while batch.has_room() {
            match self.next_record_time() {
                Some(time) if time > batch.now => return Ok(false),
                Some(_) => drop(self.stops.pop_front()),
                None if self.next == self.script.records.len() => {
                    for partition in &mut self.partitions {
                        (partition.finished, partition.drained) = (true, true);
                        partition.lag = Some(0);
                    }
                    return Ok(false);
                }
                None => self.serve(batch.records, batch.now),
            }
        }
        Ok(true)
    }

    fn splits(&self) -> &[Split] {
        &self.partitions
    }

    /// The file has one order, which no partition leaves.
    fn set_paused(&mut self, _partition: usize, _paused: bool) {}

    fn snapshot(&self, split: usize, unread: &[Record<'_>]) -> Position {
        rewind(&self.partitions[split].position, unread)
    }

    fn next_record_time(&self) -> Option<i64> {
        let &(before, time) = self.stops.front()?;
        (before == self.next).then_some(time)
    }
}

impl Playback {
    /// A record with no timestamp is stamped as a broker would stamp it.
    fn serve(&mut self, records: &mut Records, now: i64) {
        let record = self.script.records.get(self.next);
        let seen = self.script.fingerprints[self.next];
        let follows = std::mem::replace(&mut self.read[record.split], seen);
        self.next += 1;
        let position = &mut self.partitions[record.split].position;
        if record.offset >= position.next_offset {
            position.next_offset = record.offset + 1;
            position.topic_id = Some(seen.id());
            records.push(Record {
                resume_state: Some(&follows.to_bytes()),
                timestamp_ms: record.timestamp_ms.or(Some(now.div_euclid(1000))),
                log_append_time: record.timestamp_ms.is_none(),
                ..record
            });
        }
    }
}
