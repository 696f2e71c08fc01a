//! What the engine asks of a sink.

use std::sync::Arc;

use arrow::record_batch::RecordBatch;
use rtq_api::Fault;

use crate::Waker;

/// Something that a sink could not write.
#[derive(Clone, Debug)]
pub enum SinkEvent {
    /// One row was refused for a fault of its own. The sink goes on.
    Rejected {
        epoch: u64,
        fault: Fault,
        key: Option<Vec<u8>>,
        value: Option<Vec<u8>>,
    },
    /// The sink has given up, and acknowledges nothing more.
    Failed(Fault),
}

/// Who is writing, for a sink that shuts earlier attempts out.
#[derive(Clone)]
pub struct WriterFence {
    /// The query's namespace and name, which a recreated query keeps.
    pub query: String,
    /// The same on all workers of an attempt, and never used again.
    pub attempt: String,
    pub worker: usize,
    /// True only while no later attempt can have begun to write. Having turned false, it stays so.
    pub may_write: Arc<dyn Fn() -> bool + Send + Sync>,
}

/// Where rows go. The threads of a process share one, and no method waits for I/O.
pub trait Sink: Send + Sync {
    /// Called once, before any row is written.
    fn begin(&self, _tenure: WriterFence) {}

    /// Takes all of `rows`, in order, even when the sink is full.
    fn write(&self, epoch: u64, rows: &RecordBatch);

    /// Whether unacknowledged rows fill the sink's memory. The waker is called when there is room again.
    fn is_full(&self) -> bool;

    /// Whether every row written for this epoch and earlier ones is durable, or was rejected.
    ///
    /// A row's rejection is in `take_events` before this counts the row. After an answer of false,
    /// the waker is called when it turns true.
    fn is_acknowledged(&self, epoch: u64) -> bool;

    /// The waker is called when there is a new event.
    fn take_events(&self) -> Vec<SinkEvent>;

    /// An outage that the sink is waiting out.
    fn degraded(&self) -> Option<Fault>;

    fn set_waker(&self, waker: Waker);
}
