//! The first phase of a checkpoint's commit on one worker: all of the epoch's output becomes durable.

use rtq_api::Fault;
use rtq_connectors::{DeadLetter, SinkEvent};
use tokio::sync::watch;

use crate::checkpoint::Committables;
use crate::ids::Epoch;
use crate::report::Report;
use crate::sinks;
use crate::task::WorkerContext;

/// The sinks that have prepared the epoch in flight.
#[derive(Default)]
pub struct Prepared(Committables);

impl Prepared {
    /// Handles what the sinks report. Given an epoch whose rows are all written, it also has them
    /// prepare it, and gives the committables once they and the dead letters all have.
    pub fn poll(
        &mut self,
        context: &WorkerContext,
        epoch: Option<Epoch>,
        report: &watch::Sender<Report>,
    ) -> Result<Option<Committables>, Fault> {
        for (index, (sink, writer)) in context.plan.sinks.iter().zip(&context.sinks).enumerate() {
            // A sink is asked before its events are read, so that no rejected row slips in between.
            let awaited = epoch.filter(|_| !self.0.contains_key(&sink.name));
            if let Some(committables) = awaited.and_then(|epoch| writer.prepare(epoch)) {
                self.0.insert(sink.name.clone(), committables);
            }
            for event in writer.take_events() {
                report.send_modify(|report| report.sink_errors += 1);
                handle(context, index, event)?;
            }
        }
        let mut prepared = epoch.filter(|_| self.0.len() == context.sinks.len());
        if let Some(writer) = context.dead_letters.sink() {
            prepared = prepared.filter(|&epoch| writer.prepare(epoch).is_some());
            if let Some(SinkEvent::Rejected { fault, .. } | SinkEvent::Failed(fault)) =
                writer.take_events().into_iter().next()
            {
                return Err(Fault {
                    message: format!("A dead letter can't be written: {}", fault.message),
                    ..fault
                });
            }
        }
        Ok(prepared.map(|_| std::mem::take(&mut self.0)))
    }
}

fn handle(context: &WorkerContext, sink: usize, event: SinkEvent) -> Result<(), Fault> {
    let named = |fault| sinks::named(&context.plan, sink, fault);
    match event {
        SinkEvent::Rejected {
            epoch,
            fault,
            key,
            value,
        } => {
            let letter = DeadLetter {
                fault: named(fault),
                origin: None,
                step: context.plan.sinks[sink].name.clone(),
                key,
                value,
                headers: Vec::new(),
            };
            context.dead_letters.send(epoch, letter)
        }
        SinkEvent::Failed(fault) => Err(named(fault)),
    }
}
