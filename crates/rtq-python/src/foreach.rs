//! The `foreach` sink: a worker's rows go to a Python writer, which is closed at each epoch's end.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use parking_lot::Mutex;
use rtq_api::{self as api, Fault};
use rtq_connectors::{Committable, Sink, SinkEvent, SinkWriter, Waker};
use rtq_formats::marshal::{Cursor, Message};
use rtq_formats::utf8;
use rtq_formats::{Zone, json};
use rtq_plan::{Plan, SinkPlan};

use rtq_engine::python::{Blocking, Child, Python, read_row_errors};
use rtq_engine::{Epoch, internal};

/// Rows that wait for the writer hold up the next checkpoint, so few may.
const MAX_ROWS_IN_FLIGHT: usize = 8192;

struct ForeachWriter {
    /// How many of the columns are the query's own.
    visible: usize,
    zone: Zone,
    memory: usize,
    waker: Arc<OnceLock<Waker>>,
    state: Mutex<State>,
}

struct State {
    child: Box<dyn Child>,
    /// Requests with no reply yet, oldest first.
    pending: VecDeque<Pending>,
    rows: usize,
    bytes: usize,
    /// The epochs before these have been asked to close, and have closed.
    closing: Epoch,
    closed: Epoch,
    failed: bool,
}

enum Pending {
    Rows(Epoch, RecordBatch, usize),
    Close(Epoch),
}

pub struct ForeachSink {
    python: Arc<dyn Python>,
    spec: api::ForeachSink,
    plan: SinkPlan,
    zone: Zone,
    has_dead_letters: bool,
}

impl ForeachSink {
    pub fn new(
        python: Arc<dyn Python>,
        spec: &api::ForeachSink,
        plan: &Plan,
        sink: &SinkPlan,
    ) -> Self {
        Self {
            python,
            spec: spec.clone(),
            plan: sink.clone(),
            zone: plan.zone.clone(),
            has_dead_letters: plan.dead_letter.is_some(),
        }
    }

    /// A process that has loaded the writer. Spark's partition id is the worker's number.
    fn start(&self, worker: usize) -> Result<Blocking, Fault> {
        let fields = self.plan.schema.fields()[..self.plan.visible].into();
        let mut request = Message::default();
        (request.tuple(6).str("load").str(&self.spec.writer))
            .str(&self.spec.args.to_json())
            .data_type(&DataType::Struct(fields))
            .int(worker as i64)
            .bool(self.has_dead_letters);
        let mut child = Blocking::start(&*self.python, "foreach", "the foreach writer");
        child.call(request.into_bytes())?;
        Ok(child)
    }
}

impl Sink for ForeachSink {
    /// Imports and constructs the writer, which runs users' code.
    fn check(&self) -> Result<(), Fault> {
        self.start(0).map(drop)
    }

    fn writer(&self, worker: usize, memory: u64) -> Result<Arc<dyn SinkWriter>, Fault> {
        let waker = Arc::<OnceLock<Waker>>::default();
        let child = self.start(worker)?.into_child(Arc::new({
            let waker = waker.clone();
            move || waker.get().into_iter().for_each(|wake| wake())
        }));
        Ok(Arc::new(ForeachWriter {
            visible: self.plan.visible,
            zone: self.zone.clone(),
            memory: memory as usize,
            waker,
            state: Mutex::new(State {
                child,
                pending: VecDeque::new(),
                rows: 0,
                bytes: 0,
                closing: 0,
                closed: 0,
                failed: false,
            }),
        }))
    }
}

impl SinkWriter for ForeachWriter {
    fn write(&self, epoch: Epoch, rows: &RecordBatch) {
        let mut request = Message::default();
        let texts = utf8::convert_batch(rows, utf8::to_text);
        (request.tuple(3).str("process").int(epoch as i64))
            .rows(&texts.columns()[..self.visible], rows.num_rows());
        let request = request.into_bytes();
        // The batch is kept too, for the dead letters of its rows.
        let bytes = request.len() * 2;
        let mut state = self.state.lock();
        state.rows += rows.num_rows();
        state.bytes += bytes;
        (state.pending).push_back(Pending::Rows(epoch, rows.clone(), bytes));
        state.child.send(request);
    }

    fn is_full(&self) -> bool {
        self.state.lock().is_full(self.memory)
    }

    /// The engine asks only once all of the epoch's rows are written, so its writer can be closed.
    fn prepare(&self, epoch: Epoch) -> Option<Vec<Committable>> {
        let mut state = self.state.lock();
        if state.closing <= epoch {
            state.closing = epoch + 1;
            let mut request = Message::default();
            request.tuple(2).str("close").int(epoch as i64);
            state.pending.push_back(Pending::Close(epoch));
            state.child.send(request.into_bytes());
        }
        (epoch < state.closed).then(Vec::new)
    }

    fn take_events(&self) -> Vec<SinkEvent> {
        let mut events = Vec::new();
        let mut state = self.state.lock();
        let before = (state.closed, state.is_full(self.memory));
        if !state.failed
            && let Err(fault) = self.take_replies(&mut state, &mut events)
        {
            state.failed = true;
            events.push(SinkEvent::Failed(fault));
        }
        let has_moved = before != (state.closed, state.is_full(self.memory));
        drop(state);
        if let Some(wake) = self.waker.get().filter(|_| has_moved) {
            wake();
        }
        events
    }

    fn set_waker(&self, waker: Waker) {
        self.waker.get_or_init(|| waker)();
    }
}

impl State {
    fn is_full(&self, memory: usize) -> bool {
        self.bytes >= memory || self.rows >= MAX_ROWS_IN_FLIGHT
    }
}

impl ForeachWriter {
    fn take_replies(&self, state: &mut State, events: &mut Vec<SinkEvent>) -> Result<(), Fault> {
        while let Some(reply) = state.child.poll()? {
            match state.pending.pop_front() {
                Some(Pending::Close(epoch)) => state.closed = epoch + 1,
                Some(Pending::Rows(epoch, rows, bytes)) => {
                    state.rows -= rows.num_rows();
                    state.bytes -= bytes;
                    for (row, fault) in read_row_errors(&mut Cursor::new(&reply))
                        .map_err(|it| internal(it.message))?
                    {
                        events.push(SinkEvent::Rejected {
                            epoch,
                            fault,
                            key: None,
                            value: Some(self.as_json(&rows, row)?),
                        });
                    }
                }
                None => return Err(internal("the foreach writer answered no request")),
            }
        }
        Ok(())
    }

    fn as_json(&self, rows: &RecordBatch, row: usize) -> Result<Vec<u8>, Fault> {
        let visible: Vec<_> = (0..self.visible).collect();
        let rows = rows.project(&visible).map_err(internal)?;
        let mut value = Vec::new();
        json::Encoder::new(&self.zone)
            .rows(&rows)
            .write(row, &mut value);
        Ok(value)
    }
}
