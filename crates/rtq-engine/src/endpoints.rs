//! Where a query's records, tables and results really come from and go to.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use rtq_api::Fault;
use rtq_connectors::kafka::{self, GroupOffsets};
use rtq_connectors::{FileFormat, Position, Script, Secrets, Share, Sink, Source, file, kinesis};
use rtq_plan::{DeadLetterPlan, KinesisPlan, Origin, Plan, SourcePlan, TablePlan};

use crate::python::Python;

/// Its methods may block.
pub trait Endpoints: Send + Sync {
    /// Where each partition starts, given what a checkpoint holds, if there is one.
    fn resolve(
        &self,
        source: &SourcePlan,
        stored: Option<&[Position]>,
    ) -> Result<Vec<Position>, Fault>;

    /// Where the partitions of `start` end now, if the source's service can tell.
    fn find_ends(&self, _source: &SourcePlan, _start: &[Position]) -> Result<Vec<Position>, Fault> {
        Ok(Vec::new())
    }

    fn open_source(
        &self,
        source: &SourcePlan,
        start: &[Position],
        share: Share,
        memory: u64,
    ) -> Result<Box<dyn Source>, Fault>;

    /// Whether the source has one order and an end, so that a run can be repeated exactly.
    fn is_file(&self, source: &SourcePlan) -> bool;

    /// Whether it is a file that gives its lines as they are written, and may never end.
    fn is_pipe(&self, _source: &SourcePlan) -> bool {
        false
    }

    /// Where the clock starts, in Unix microseconds, if it is simulated. All sources are then files.
    fn simulated_start(&self) -> Option<i64> {
        None
    }

    fn group_offsets(&self, source: &SourcePlan) -> Result<Option<GroupOffsets>, Fault>;

    fn secrets(&self) -> Secrets {
        Secrets::default()
    }

    /// What stands for the table, in place of its own origin.
    fn table(&self, table: &TablePlan) -> Option<TableInput>;

    fn open_sink(&self, plan: &Plan, memory: u64) -> Result<Arc<dyn Sink>, Fault>;

    /// Whether rows go somewhere else than the spec's sink.
    fn replaces_sink(&self) -> bool {
        false
    }

    /// What runs the plan's Python, if it has any.
    fn python(&self) -> Option<Arc<dyn Python>> {
        None
    }

    /// None if dead letters are only to be logged.
    fn open_dead_letters(
        &self,
        plan: &DeadLetterPlan,
        memory: u64,
    ) -> Result<Option<Arc<dyn Sink>>, Fault>;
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

/// What the spec says, but for the parts that are replaced.
#[derive(Default)]
pub struct Connections {
    /// By the source's name.
    pub source_files: BTreeMap<String, PathBuf>,
    /// Those of `source_files` that hold whole records. With any, the clock is simulated.
    pub scripts: BTreeMap<String, Arc<Script>>,
    /// By the table's name.
    pub tables: BTreeMap<String, TableInput>,
    /// With it, nothing at all is written to Kafka.
    pub output: Option<Arc<dyn Sink>>,
    /// The console sink, where it doesn't print as on a cluster.
    pub console: Option<Arc<dyn Sink>>,
    pub python: Option<Arc<dyn Python>>,
    pub secrets: Secrets,
    /// Tells the query from all others that may read the same streams, and lasts as long as its name.
    pub query: String,
}

impl Connections {
    /// How many partitions or open shards the source would read now.
    pub fn count_partitions(&self, source: &SourcePlan) -> Result<u32, Fault> {
        match &source.origin {
            Origin::Kafka(plan) => kafka::count_partitions(plan, &self.secrets),
            Origin::Kinesis(plan) => kinesis::count_shards(&self.stream(source, plan)),
        }
    }

    fn stream(&self, source: &SourcePlan, plan: &KinesisPlan) -> kinesis::Stream {
        let reader = format!("{}/{}", self.query, source.name);
        kinesis::Stream::new(plan, &reader, &self.secrets)
    }
}

impl Endpoints for Connections {
    fn resolve(
        &self,
        source: &SourcePlan,
        stored: Option<&[Position]>,
    ) -> Result<Vec<Position>, Fault> {
        if self.is_file(source) {
            return Ok(stored.unwrap_or_default().to_vec());
        }
        match &source.origin {
            Origin::Kafka(plan) => kafka::resolve(plan, stored, &self.secrets),
            Origin::Kinesis(plan) => kinesis::resolve(&self.stream(source, plan), stored),
        }
    }

    fn open_source(
        &self,
        source: &SourcePlan,
        start: &[Position],
        share: Share,
        memory: u64,
    ) -> Result<Box<dyn Source>, Fault> {
        if let Some((script, origin)) = self.scripts.get(&source.name).zip(self.simulated_start()) {
            return rtq_connectors::play(&source.name, script.clone(), origin, start);
        }
        match self.source_files.get(&source.name) {
            Some(path) => file::open_source(
                &source.name,
                path,
                start.iter().find(|start| start.topic == source.name),
                FileFormat::of(source),
            ),
            None => match &source.origin {
                Origin::Kafka(plan) => {
                    kafka::open_source(plan, start, share, memory, &self.secrets)
                }
                Origin::Kinesis(plan) => {
                    kinesis::open_source(self.stream(source, plan), start, share, memory)
                }
            },
        }
    }

    fn find_ends(&self, source: &SourcePlan, start: &[Position]) -> Result<Vec<Position>, Fault> {
        match source.kafka().filter(|_| !self.is_file(source)) {
            Some(plan) => kafka::find_ends(plan, start, &self.secrets),
            None => Ok(Vec::new()),
        }
    }

    fn is_file(&self, source: &SourcePlan) -> bool {
        self.source_files.contains_key(&source.name)
    }

    fn is_pipe(&self, source: &SourcePlan) -> bool {
        let path = self.source_files.get(&source.name);
        self.scripts.is_empty() && path.is_some_and(|path| !path.is_file())
    }

    fn simulated_start(&self) -> Option<i64> {
        let starts = self.scripts.values().filter_map(|script| script.start());
        (!self.scripts.is_empty()).then(|| starts.min().unwrap_or(0).max(0))
    }

    fn group_offsets(&self, source: &SourcePlan) -> Result<Option<GroupOffsets>, Fault> {
        if self.is_file(source) || self.output.is_some() {
            return Ok(None);
        }
        (source.kafka()).map_or(Ok(None), |plan| GroupOffsets::open(plan, &self.secrets))
    }

    fn secrets(&self) -> Secrets {
        self.secrets.clone()
    }

    fn table(&self, table: &TablePlan) -> Option<TableInput> {
        self.tables.get(&table.name).cloned()
    }

    fn replaces_sink(&self) -> bool {
        self.output.is_some()
    }

    fn python(&self) -> Option<Arc<dyn Python>> {
        self.python.clone()
    }

    fn open_sink(&self, plan: &Plan, memory: u64) -> Result<Arc<dyn Sink>, Fault> {
        match self.output.as_ref().or(self.console.as_ref()) {
            Some(output) => Ok(output.clone()),
            None => rtq_connectors::open_sink(&plan.sinks[0], &plan.zone, memory, &self.secrets),
        }
    }

    fn open_dead_letters(
        &self,
        plan: &DeadLetterPlan,
        memory: u64,
    ) -> Result<Option<Arc<dyn Sink>>, Fault> {
        let open = || {
            rtq_connectors::open_dead_letters(&plan.connection, &plan.topic, memory, &self.secrets)
        };
        self.output.is_none().then(open).transpose()
    }
}
