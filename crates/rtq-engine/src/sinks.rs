//! A worker's writers, one for each of the plan's sinks.

use std::sync::Arc;

use rtq_api::Fault;
use rtq_connectors::SinkWriter;
use rtq_plan::Plan;

use crate::job::Job;

/// The sinks share `memory_bytes` equally. It blocks.
pub fn open(
    job: &Job,
    worker: usize,
    memory_bytes: u64,
) -> Result<Vec<Arc<dyn SinkWriter>>, Fault> {
    let (plan, count) = (&job.plan, job.plan.sinks.len());
    let open = |index: usize| {
        let sink = job.endpoints.sink(plan, &plan.sinks[index]);
        (sink.writer(worker, memory_bytes / count as u64)).map_err(|it| named(plan, index, it))
    };
    (0..count).map(open).collect()
}

/// Says whose fault it is, where the plan has several sinks.
pub fn named(plan: &Plan, sink: usize, fault: Fault) -> Fault {
    if plan.sinks.len() == 1 {
        return fault;
    }
    Fault {
        message: format!("sink `{}`: {}", plan.sinks[sink].name, fault.message),
        ..fault
    }
}
