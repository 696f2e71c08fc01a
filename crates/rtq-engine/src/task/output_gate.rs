//! A task's output: to the sinks, or by key to the threads of a later stage.
//!
//! Each channel may have so many bytes in flight. A task with a full channel or a full sink takes no
//! more input, so returns no credits, and that is how a slow sink slows the sources.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use rtq_api::Fault;
use rtq_formats::row;
use rtq_plan::{StageInput, Target};
use rtq_state::key_group;

use super::context::WorkerContext;
use crate::exchange::{Credit, LatencyMarker, Message, Payload, Rows};
use crate::faults::lease_expired;
use crate::ids::{Epoch, TaskId};
use crate::metrics::{Activity, MetricsHandle};
use crate::operators::take_rows;
use crate::time::now;
use crate::watermark::Watermark;

pub struct OutputGate {
    context: Arc<WorkerContext>,
    task_id: TaskId,
    metrics: MetricsHandle,
    /// Those of the plan's sinks that it writes to.
    sinks: Vec<usize>,
    /// By the stage that they lead to.
    shuffles: BTreeMap<usize, Shuffle>,
}

struct Shuffle {
    channels: Vec<Channel>,
    /// By key group, an index into `channels`.
    owners: Vec<usize>,
    credit_limit: u64,
    /// Where the next row without a key goes.
    next_channel: usize,
    watermark: Option<Watermark>,
    messages: Vec<Message>,
}

struct Channel {
    thread: usize,
    in_flight: u64,
    /// The rows of the batch at hand that go this way.
    rows: Vec<u32>,
}

impl OutputGate {
    pub fn new(context: &Arc<WorkerContext>, task_id: TaskId, metrics: MetricsHandle) -> Self {
        let shuffle = |stage| {
            let hosts = context.placement.hosts(stage);
            let owners = context.placement.owners(stage).into_iter();
            Shuffle {
                owners: owners
                    .map(|owner| hosts.partition_point(|&host| host < owner))
                    .collect(),
                channels: (hosts.into_iter())
                    .map(|thread| Channel {
                        thread,
                        in_flight: 0,
                        rows: Vec::new(),
                    })
                    .collect(),
                credit_limit: context.input_channels(stage).credit_limit,
                next_channel: task_id.thread,
                watermark: None,
                messages: Vec::new(),
            }
        };
        let chains = &context.plan.stages[task_id.stage].chains;
        Self {
            context: context.clone(),
            task_id,
            metrics,
            sinks: (chains.iter())
                .filter_map(|chain| match chain.target {
                    Target::Sink(sink) => Some(sink),
                    _ => None,
                })
                .collect(),
            shuffles: (context.graph.targets(task_id.stage).into_iter())
                .map(|stage| (stage, shuffle(stage)))
                .collect(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.backpressure().is_some()
    }

    /// What it waits for, if it is full.
    pub fn backpressure(&self) -> Option<Activity> {
        if self
            .sinks
            .iter()
            .any(|&sink| self.context.sinks[sink].is_full())
        {
            return Some(Activity::AwaitingSink);
        }
        let is_full = |shuffle: &Shuffle| {
            shuffle
                .channels
                .iter()
                .any(|channel| channel.in_flight >= shuffle.credit_limit)
        };
        let (&stage, _) = self.shuffles.iter().find(|(_, it)| is_full(it))?;
        Some(Activity::AwaitingStage(stage))
    }

    pub fn send(
        &mut self,
        target: &Target,
        rows: &RecordBatch,
        age: LatencyMarker,
        epoch: Epoch,
    ) -> Result<(), Fault> {
        match target {
            _ if rows.num_rows() == 0 => Ok(()),
            // The process may have been frozen since the task last looked.
            Target::Sink(_) if !self.context.signals.may_write() => Err(lease_expired()),
            Target::Sink(sink) => {
                self.write(*sink, rows, age, epoch);
                Ok(())
            }
            Target::EventTime(_) => Ok(()),
            Target::Shuffle { stage, side, keys } => self.shuffle(*stage, *side, keys, rows, age),
        }
    }

    fn write(&self, sink: usize, rows: &RecordBatch, age: LatencyMarker, epoch: Epoch) {
        self.context.sinks[sink].write(epoch, rows);
        let (now, count) = (now(), rows.num_rows() as u64);
        let mut metrics = self.metrics.lock();
        metrics.counters.rows_by_sink[sink] += count;
        metrics.latencies.processing.record(now - age.read, count);
        metrics
            .latencies
            .end_to_end
            .record(now.saturating_sub(age.produced), count);
    }

    fn shuffle(
        &mut self,
        stage: usize,
        side: usize,
        keys: &[usize],
        rows: &RecordBatch,
        age: LatencyMarker,
    ) -> Result<(), Fault> {
        let Some(shuffle) = self.shuffles.get_mut(&stage) else {
            return Ok(());
        };
        let is_round_robin = keys.is_empty()
            && matches!(
                self.context.plan.stages[stage].input,
                StageInput::Repartition
            );
        if is_round_robin || shuffle.channels.len() == 1 {
            shuffle.round_robin(rows.num_rows());
        } else {
            let keys: Vec<_> = keys.iter().map(|&key| rows.column(key).clone()).collect();
            shuffle.sort_by_key(&keys, rows.num_rows());
        }

        let mut writer = None;
        for channel in shuffle
            .channels
            .iter_mut()
            .filter(|channel| !channel.rows.is_empty())
        {
            let rows = if self.context.placement.worker_of(channel.thread) == self.context.worker {
                Rows::Shared(take_rows(rows, &channel.rows)?)
            } else {
                let writer = writer.get_or_insert_with(|| row::Writer::values(rows.columns()));
                Rows::encode(writer, channel.rows.iter().map(|&row| row as usize))
            };
            channel.rows.clear();
            shuffle
                .messages
                .push(channel.post(self.task_id, Payload::Rows { side, rows, age }));
        }
        Ok(())
    }

    /// Tells the later stages that need it, if it is news.
    pub fn send_watermark(&mut self, watermark: Watermark) {
        for (&stage, shuffle) in &mut self.shuffles {
            if self
                .context
                .graph
                .carries_watermark(self.task_id.stage, stage)
                && shuffle.watermark.replace(watermark) != Some(watermark)
            {
                let channels = shuffle.channels.iter_mut();
                shuffle.messages.extend(
                    channels
                        .map(|channel| channel.post(self.task_id, Payload::Watermark(watermark))),
                );
            }
        }
    }

    pub fn send_end_of_step(&mut self) {
        for Shuffle {
            channels, messages, ..
        } in self.shuffles.values_mut()
        {
            messages
                .extend((channels.iter_mut()).map(|it| it.post(self.task_id, Payload::EndOfStep)));
        }
    }

    pub fn credit(&mut self, Credit { from, bytes }: Credit) {
        let channels = self
            .shuffles
            .get_mut(&from.stage)
            .into_iter()
            .flat_map(|shuffle| &mut shuffle.channels);
        channels
            .filter(|channel| channel.thread == from.thread)
            .for_each(|channel| channel.in_flight -= bytes);
    }

    /// The messages for `stage`, in order.
    pub fn take(&mut self, stage: usize) -> impl Iterator<Item = Message> {
        self.shuffles
            .get_mut(&stage)
            .into_iter()
            .flat_map(|shuffle| shuffle.messages.drain(..))
    }
}

impl Shuffle {
    /// Gives each channel an equal run of the rows.
    fn round_robin(&mut self, count: usize) {
        let run = count.div_ceil(self.channels.len());
        for start in (0..count).step_by(run) {
            self.next_channel = (self.next_channel + 1) % self.channels.len();
            self.channels[self.next_channel]
                .rows
                .extend(start as u32..(start + run).min(count) as u32);
        }
    }

    fn sort_by_key(&mut self, keys: &[ArrayRef], count: usize) {
        let writer = row::Writer::keys(keys);
        let mut key = Vec::new();
        for row in 0..count {
            key.clear();
            writer.write(row, &mut key);
            self.channels[self.owners[usize::from(key_group(&key))]]
                .rows
                .push(row as u32);
        }
    }
}

impl Channel {
    fn post(&mut self, from: TaskId, payload: Payload) -> Message {
        let message = Message {
            from,
            to: self.thread,
            payload,
        };
        self.in_flight += message.cost();
        message
    }
}
