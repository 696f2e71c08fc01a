//! Where a query's records, tables and results come from and go to. The program around the engine decides.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use rtq_api::Fault;
use rtq_connectors::{Secrets, Sink, SinkWriter, Source};
use rtq_plan::{DeadLetterPlan, Plan, SinkPlan, SourcePlan, TablePlan};

use crate::python::Python;

pub trait Endpoints: Send + Sync {
    fn source(&self, plan: &Plan, source: &SourcePlan) -> Arc<dyn Source>;

    fn sink(&self, plan: &Plan, sink: &SinkPlan) -> Arc<dyn Sink>;

    /// None if dead letters are only to be logged. It may block.
    fn open_dead_letters(
        &self,
        plan: &DeadLetterPlan,
        memory_bytes: u64,
    ) -> Result<Option<Arc<dyn SinkWriter>>, Fault>;

    /// What stands for the table, in place of its own origin.
    fn table(&self, table: &TablePlan) -> Option<TableInput>;

    /// Where the clock starts, in Unix microseconds, if it is simulated. All sources are then bounded.
    fn simulated_start(&self) -> Option<i64> {
        None
    }

    fn secrets(&self) -> Secrets {
        Secrets::default()
    }

    /// What runs the plan's Python, if it has any.
    fn python(&self) -> Option<Arc<dyn Python>> {
        None
    }
}

#[derive(Clone)]
pub enum TableInput {
    /// A mounted ConfigMap, in the table's own format.
    Mounted(PathBuf),
    /// A ConfigMap's value from the manifest, likewise.
    Text(Bytes),
    /// A file that replaces the table, in the format that its name says.
    Replacement(PathBuf),
}
