//! A stage as a Timely operator, which carries messages and credits to and from its [`Task`].
//!
//! During epoch `e` an operator holds the capability for time `2e` and sends at `2e + 1`. Were it
//! to send at the time that it holds, Timely would tell every thread of every message consumed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use timely::Bincode;
use timely::communication::Push;
use timely::dataflow::channels::pact::DistributorPact;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::dataflow::{Scope, Stream};
use timely::scheduling::Activator;

use super::wire::{Addressed, Envelope};
use crate::exchange::Credit;
use crate::task::{Event, Task, WorkerContext};

type Time = u64;

/// By thread, the channels on which one stage takes credits.
type CreditChannels = Rc<RefCell<Vec<Box<dyn Push<Bincode<Credit>>>>>>;

pub struct Handle {
    activator: Activator,
    tick: Rc<Cell<bool>>,
}

impl Handle {
    pub fn wake(&self, tick: bool) {
        self.tick.set(self.tick.get() || tick);
        self.activator.activate();
    }
}

/// Every thread must build every stage. Handles come back for those that have a task here.
pub fn build_all(
    scope: Scope<'_, Time>,
    context: &Arc<WorkerContext>,
    tasks: Vec<Option<Task>>,
) -> Vec<Handle> {
    let mut builder = Builder {
        scope,
        context,
        streams: BTreeMap::new(),
        credits: Vec::new(),
    };
    let stages = tasks.into_iter().enumerate();
    stages
        .filter_map(|(stage, task)| builder.build(stage, task))
        .collect()
}

struct Builder<'scope, 'a> {
    scope: Scope<'scope, Time>,
    context: &'a Arc<WorkerContext>,
    /// By the stage that will read them.
    streams: BTreeMap<usize, Vec<Stream<'scope, Time, Envelope>>>,
    /// By stage.
    credits: Vec<CreditChannels>,
}

impl Builder<'_, '_> {
    fn build(&mut self, stage: usize, mut task: Option<Task>) -> Option<Handle> {
        let mut operator = OperatorBuilder::new(format!("stage {stage}"), self.scope);
        let address = operator.operator_info().address;
        // No input is connected to an output: only the held capabilities say what may still come.
        let mut inputs: Vec<_> = (self.streams.remove(&stage).into_iter().flatten())
            .map(|stream| operator.new_input_connection(stream, DistributorPact(|_| Addressed), []))
            .collect();
        let targets = self.context.graph.targets(stage);
        let mut outputs = Vec::new();
        for &target in &targets {
            let (output, stream) = operator.new_output_connection::<Envelope, _>([]);
            outputs.push(output);
            self.streams.entry(target).or_default().push(stream);
        }
        let worker = self.scope.worker();
        let (senders, mut credits_in) = worker.allocate(worker.new_identifier(), address.clone());
        self.credits.push(Rc::new(RefCell::new(senders)));

        let credits_out = self.credits.clone();
        let context = self.context.clone();
        let tick = Rc::new(Cell::new(false));
        let again = self.scope.activator_for(address.clone());
        let handle = task.is_some().then(|| Handle {
            activator: self.scope.activator_for(address),
            tick: tick.clone(),
        });

        // It answers whether it is still at work. Timely would retire one with no input or output.
        operator.build_reschedule(move |mut held| {
            match &task {
                Some(task) => held
                    .iter_mut()
                    .for_each(|held| held.downgrade(&(2 * task.epoch()))),
                None => held.clear(),
            }
            let mut sending: Vec<_> = held
                .iter()
                .map(|held| held.delayed(&(held.time() + 1)))
                .collect();
            move |frontiers| {
                let Some(running) = &mut task else {
                    return false;
                };
                let mut in_flight = 0;
                for input in &mut inputs {
                    input.for_each(|time, envelope| {
                        if let (Some(time), Some(message)) = (time.least(), envelope.0.take()) {
                            running.receive(time / 2, message);
                            in_flight -= 1;
                        }
                    });
                }
                while let Some(credit) = credits_in.recv() {
                    running.output_gate().credit(credit.payload);
                }

                // A frontier is empty only when its senders are being torn down, which ends no epoch.
                let frontier = frontiers
                    .iter()
                    .map(|input| input.frontier().first().map_or(0, |time| time / 2));
                let epoch = running.epoch();
                match running.poll(frontier.min().unwrap_or(0), tick.take()) {
                    Ok(true) => again.activate(),
                    Ok(false) => {}
                    Err(fault) => {
                        context.send(Event::Failed(fault));
                        task = None;
                        return false;
                    }
                }

                for ((output, time), &target) in outputs.iter_mut().zip(&sending).zip(&targets) {
                    let mut messages = running.output_gate().take(target).peekable();
                    if messages.peek().is_some() {
                        let mut session = output.activate();
                        for message in messages {
                            session.give(time, &mut Envelope(Some(message)));
                            in_flight += 1;
                        }
                    }
                }
                if let Some(delay) = running.take_alarm() {
                    again.activate_after(delay);
                }
                running.report_to_clock(in_flight);
                for (to, credit) in running.take_credits() {
                    let channel = &mut credits_out[to.stage].borrow_mut()[to.thread];
                    channel.send(credit.into());
                    channel.done();
                }
                // This is the barrier: later stages see their frontier pass the epoch.
                if running.epoch() > epoch {
                    let time = 2 * running.epoch();
                    sending
                        .iter_mut()
                        .for_each(|sending| sending.downgrade(&(time + 1)));
                    held.iter_mut().for_each(|held| held.downgrade(&time));
                }
                true
            }
        });
        handle
    }
}
