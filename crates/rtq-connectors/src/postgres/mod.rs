//! The Postgres sink. Each process has one connection, on a thread of its own.
//!
//! ```text
//! write ─▶ writer ─▶ batch (values) ─▶ statement ─▶ Postgres ─▶ errors
//!            └─ for each connection: session (tls, table, layout), then fence
//! ```

mod batch;
mod connection;
mod errors;
mod fence;
mod layout;
mod pool;
mod rounding;
mod session;
mod statement;
mod table;
mod tls;
mod values;
mod writer;

use std::sync::Arc;
use std::sync::mpsc::channel;

use arrow::record_batch::RecordBatch;
use rtq_api::{self as api, Fault};
use rtq_formats::{TimestampKey, Zone, json};
use rtq_plan::SinkPlan;
use tokio::sync::{mpsc, watch};

use self::batch::Slice;
use self::session::Session;
use self::writer::{Account, Writer};
use crate::ack_tracker::{AckTracker, Capacity};
use crate::{
    Committable, Environment, Secrets, Sink, SinkEvent, SinkWriter, Waker, WriterFence, threads,
};

/// Enough to keep the connection busy. More would only hold up checkpoints.
const MAX_QUEUED_ROWS: usize = 10 * batch::MAX_ROWS;
/// What a write costs besides its arrays.
const WRITE_OVERHEAD: usize = 256;

/// Where rows go, and what they are like.
struct Target {
    spec: api::PostgresSink,
    plan: SinkPlan,
    zone: Zone,
    json: json::Encoder,
    key_json: json::Encoder,
    key_times: TimestampKey,
    secrets: Secrets,
}

impl Target {
    fn new(spec: &api::PostgresSink, plan: &SinkPlan, zone: &Zone, secrets: &Secrets) -> Self {
        Self {
            spec: spec.clone(),
            plan: plan.clone(),
            zone: zone.clone(),
            json: json::Encoder::new(zone),
            key_json: json::Encoder::for_keys(zone),
            key_times: TimestampKey::new(zone),
            secrets: secrets.clone(),
        }
    }

    fn port(&self) -> u16 {
        let port = self.spec.port.and_then(|port| port.try_into().ok());
        port.unwrap_or(5432)
    }

    /// How messages name the server.
    fn server(&self) -> String {
        format!("Postgres at {}:{}", self.spec.host, self.port())
    }
}

pub struct PostgresSink(Arc<Target>);

impl PostgresSink {
    pub fn new(spec: &api::PostgresSink, plan: &SinkPlan, env: &Environment) -> Self {
        Self(Arc::new(Target::new(spec, plan, &env.zone, &env.secrets)))
    }
}

impl Sink for PostgresSink {
    /// Checks the connection, the table, its columns, its key and the role's privileges.
    fn check(&self) -> Result<(), Fault> {
        block_on(Session::open(&self.0))?.map(drop)
    }

    fn writer(&self, _worker: usize, memory_bytes: u64) -> Result<Arc<dyn SinkWriter>, Fault> {
        open_writer(self.0.clone(), memory_bytes)
    }
}

/// Returns once all that `check` checks has passed. Rows wait until [`SinkWriter::begin`].
fn open_writer(target: Arc<Target>, memory_bytes: u64) -> Result<Arc<dyn SinkWriter>, Fault> {
    let account = Arc::new(Account::new(AckTracker::new(Capacity {
        bytes: (memory_bytes as usize).max(1),
        rows: MAX_QUEUED_ROWS,
    })));
    let (slices, arrivals) = mpsc::unbounded_channel();
    let (writer_fence, mut granted) = watch::channel(None::<WriterFence>);
    let (opened, outcome) = channel();
    let writers_account = account.clone();
    threads::spawn("postgres", move || {
        let work = async {
            let session = Session::open(&target).await?;
            let _ = opened.send(Ok(()));
            let writer_fence = granted.wait_for(Option::is_some).await.ok();
            if let Some(writer_fence) = writer_fence.and_then(|writer_fence| writer_fence.clone()) {
                let writer = Writer::new(&target, &writers_account, writer_fence, arrivals);
                // Once the sink is dropped, so are the rows that it hasn't sent.
                tokio::select! {
                    biased;
                    _ = granted.changed() => {}
                    fault = writer.run(session) => writers_account.acks.fail(fault),
                }
            }
            Ok(())
        };
        let _ = opened.send(block_on(work).flatten());
    })?;
    let ended = |_| {
        Fault::terminal(
            rtq_codes::INTERNAL_ERROR,
            "The thread that writes to Postgres ended.",
        )
    };
    outcome.recv().map_err(ended)??;
    Ok(Arc::new(PostgresWriter {
        account,
        slices,
        writer_fence,
    }))
}

fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Fault> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| {
            let message = format!("Can't wait for Postgres: {error}.");
            Fault::outage(rtq_codes::THREAD_START_FAILED, message)
        })?;
    let output = runtime.block_on(work);
    // A look-up of the host may still be waiting.
    runtime.shutdown_background();
    Ok(output)
}

struct PostgresWriter {
    account: Arc<Account>,
    slices: mpsc::UnboundedSender<Slice>,
    writer_fence: watch::Sender<Option<WriterFence>>,
}

impl SinkWriter for PostgresWriter {
    fn begin(&self, writer_fence: WriterFence) {
        self.writer_fence.send_replace(Some(writer_fence));
    }

    fn write(&self, epoch: u64, rows: &RecordBatch) {
        if rows.num_rows() == 0 {
            return;
        }
        let bytes = rows.get_array_memory_size() + WRITE_OVERHEAD;
        let write_id = self.account.acks.open(epoch, rows.num_rows(), bytes);
        let rows = rows.clone();
        // The writer is gone only after it has reported a failure.
        let _ = self.slices.send(Slice { write_id, rows });
    }

    fn is_full(&self) -> bool {
        self.account.acks.is_full()
    }

    fn prepare(&self, epoch: u64) -> Option<Vec<Committable>> {
        self.account.acks.is_acknowledged(epoch).then(Vec::new)
    }

    fn take_events(&self) -> Vec<SinkEvent> {
        self.account.acks.take_events()
    }

    fn degraded(&self) -> Option<Fault> {
        self.account.degraded()
    }

    fn set_waker(&self, waker: Waker) {
        self.account.acks.set_waker(waker);
    }
}
