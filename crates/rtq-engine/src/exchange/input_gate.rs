//! A task's input. The messages of a later epoch wait here until the task has ended its own, which
//! aligns a checkpoint. It also combines the senders' watermarks, and returns credits for what the task has taken.

use std::collections::{BTreeMap, VecDeque};

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use rtq_api::Fault;

use super::message::{Credit, LatencyMarker, Message, Payload};
use crate::batch::{BATCH_BYTES, BATCH_ROWS};
use crate::faults::internal;
use crate::ids::{Epoch, TaskId};
use crate::watermark::Combiner;

/// The channels that lead into one task.
pub struct InputChannels {
    /// By side.
    pub schemas: Vec<SchemaRef>,
    pub count: usize,
    /// The bytes that may be in flight on each.
    pub credit_limit: u64,
    /// Those who send watermarks, in order.
    pub watermark_senders: Vec<TaskId>,
}

pub enum Arrival {
    Rows {
        side: usize,
        rows: RecordBatch,
        age: LatencyMarker,
    },
    /// `InputGate::watermarks` may have moved.
    Watermark,
    /// Every sender has sent all of a batch's step.
    EndOfStep,
}

pub struct InputGate {
    task_id: TaskId,
    schemas: Vec<SchemaRef>,
    epochs: BTreeMap<Epoch, VecDeque<Message>>,
    /// Credits go back a quarter of the limit at a time, so a quiet channel sends hardly any.
    threshold: u64,
    owed: BTreeMap<TaskId, u64>,
    due: Vec<(TaskId, Credit)>,
    senders: usize,
    /// How many of them have ended the step.
    steps_ended: usize,
    watermark_senders: Vec<TaskId>,
    pub watermarks: Combiner,
}

impl InputGate {
    /// `watermark` is the restored one.
    pub fn new(task_id: TaskId, channels: InputChannels, watermark: i64) -> Self {
        Self {
            task_id,
            schemas: channels.schemas,
            epochs: BTreeMap::new(),
            threshold: channels.credit_limit / 4,
            owed: BTreeMap::new(),
            due: Vec::new(),
            senders: channels.count,
            watermarks: Combiner::new(channels.watermark_senders.len(), watermark),
            watermark_senders: channels.watermark_senders,
            steps_ended: 0,
        }
    }

    pub fn push(&mut self, epoch: Epoch, message: Message) {
        self.epochs.entry(epoch).or_default().push_back(message);
    }

    pub fn has(&self, epoch: Epoch) -> bool {
        self.front(epoch).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.epochs.values().all(VecDeque::is_empty)
    }

    /// The epoch's next watermark, or the rows up to it as one batch. Later epochs wait.
    pub fn next(&mut self, epoch: Epoch) -> Result<Option<Arrival>, Fault> {
        let Some(message) = self.pop(epoch) else {
            return Ok(None);
        };
        let mut bytes = message.cost() as usize;
        let (side, rows, mut age) = match message.payload {
            Payload::Watermark(watermark) => {
                if let Ok(sender) = self.watermark_senders.binary_search(&message.from) {
                    self.watermarks.update(sender, watermark);
                }
                return Ok(Some(Arrival::Watermark));
            }
            Payload::EndOfStep => {
                self.steps_ended = (self.steps_ended + 1) % self.senders;
                return Ok((self.steps_ended == 0).then_some(Arrival::EndOfStep));
            }
            Payload::Rows { side, rows, age } => (side, rows, age),
        };
        let schema = self.schemas[side].clone();
        let mut count = rows.count();
        let mut batches = vec![rows.into_batch(&schema)?];
        while count < BATCH_ROWS
            && bytes < BATCH_BYTES
            && matches!(self.front(epoch), Some(Payload::Rows { side: next, .. }) if *next == side)
            && let Some(message) = self.pop(epoch)
        {
            bytes += message.cost() as usize;
            if let Payload::Rows {
                rows, age: other, ..
            } = message.payload
            {
                count += rows.count();
                age = age.oldest(other);
                batches.push(rows.into_batch(&schema)?);
            }
        }
        let rows = match batches.len() {
            1 => batches.swap_remove(0),
            _ => concat_batches(&schema, &batches).map_err(internal)?,
        };
        Ok(Some(Arrival::Rows { side, rows, age }))
    }

    pub fn end(&mut self, epoch: Epoch) {
        self.epochs.remove(&epoch);
    }

    pub fn take_credits(&mut self) -> Vec<(TaskId, Credit)> {
        std::mem::take(&mut self.due)
    }

    fn front(&self, epoch: Epoch) -> Option<&Payload> {
        Some(&self.epochs.get(&epoch)?.front()?.payload)
    }

    fn pop(&mut self, epoch: Epoch) -> Option<Message> {
        let message = self.epochs.get_mut(&epoch)?.pop_front()?;
        let owed = self.owed.entry(message.from).or_default();
        *owed += message.cost();
        if *owed >= self.threshold {
            let credit = Credit {
                from: self.task_id,
                bytes: std::mem::take(owed),
            };
            self.due.push((message.from, credit));
        }
        Some(message)
    }
}

#[cfg(test)]
mod tests;
