//! What is done to rows. Operators are plain structs and functions over Arrow batches.

mod aggregate;
mod append;
mod deduplicate;
mod explode;
mod growth;
mod held;
mod join;
mod lookup;
mod outer_join;
mod pages;
mod ranges;
mod sessions;
mod stateless;
mod timed_key;
mod times;

use arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::take_arrays;
use arrow::datatypes::SchemaRef;
use rtq_api::Fault;
use rtq_plan::Stateful;
use rtq_state::{Changes, Entry, HeapSize, KeyedState, OrderedState};

use self::growth::Growth;
pub use self::growth::batch_bytes;
use self::held::Held;
pub use self::lookup::Lookup;
pub use self::pages::page_id;
pub use self::stateless::{EvalError, event_times, filter, transform};
use self::times::Times;
pub use self::times::{time_at, timestamps};
use crate::batch::batch;
use crate::faults::internal;

/// The expiry of state that no watermark evicts.
pub const NEVER: i64 = i64::MAX;

/// An operator with keyed state. One instance serves all the key groups of one thread.
pub trait Operator: Send {
    /// Takes rows from the front of the batch: all, unless they give a lot of output or state. The
    /// next call must be with the rest and the same watermark, as it may be part way through them.
    fn process(
        &mut self,
        side: usize,
        rows: &RecordBatch,
        watermark: i64,
    ) -> Result<Processed, Fault>;

    /// A batch of what must be emitted before `watermark` evicts it. Called until it gives none.
    fn on_watermark(&mut self, _watermark: i64) -> Result<Option<Emitted>, Fault> {
        Ok(None)
    }

    /// The same, of what must be emitted before the epoch ends.
    fn flush(&mut self) -> Result<Option<Emitted>, Fault> {
        Ok(None)
    }

    /// Drops what `close` has left of the state that `watermark` has passed.
    fn evict(&mut self, _watermark: i64) {}

    /// Whether it has rows that only a later watermark lets out. It is then never idle, or later
    /// stages would go on without it and find those rows late.
    fn awaits_watermark(&self) -> bool {
        false
    }

    /// How far behind the watermark the event times of its output can be.
    fn watermark_delay(&self) -> i64 {
        0
    }

    fn take_changes(&mut self) -> Changes;

    fn restore(&mut self, entry: Entry<'_>) -> Result<(), Fault>;

    fn size(&self) -> Size;
}

pub struct Processed {
    pub output: RecordBatch,
    pub taken: usize,
    /// Rows of the input.
    pub late: Vec<u32>,
    /// Single rows, each with its error.
    pub failed: Vec<(RecordBatch, Fault)>,
}

/// Output that no row of the moment caused.
pub struct Emitted {
    pub output: RecordBatch,
    /// Single rows that stand for what couldn't be emitted, each with its error.
    pub failed: Vec<(RecordBatch, Fault)>,
}

pub struct Size {
    pub entries: u64,
    pub bytes: u64,
    /// What the entries need. Unlike `bytes`, it doesn't depend on what has been freed, nor on when
    /// checkpoints were taken.
    pub live_bytes: u64,
}

impl Size {
    fn of<V: HeapSize>(state: &KeyedState<V>) -> Self {
        Self {
            entries: state.len() as u64,
            bytes: state.bytes() as u64,
            live_bytes: state.live_bytes() as u64,
        }
    }

    fn of_ordered<V: HeapSize>(state: &OrderedState<V>) -> Self {
        Self {
            entries: state.len() as u64,
            bytes: state.bytes() as u64,
            live_bytes: state.live_bytes() as u64,
        }
    }
}

/// The operator, with no state yet. One that `holds_updates` emits a key once in an epoch.
pub fn build(plan: &Stateful, inputs: &[SchemaRef], holds_updates: bool) -> Box<dyn Operator> {
    match plan {
        Stateful::Aggregate {
            keys,
            window,
            event_time,
            aggregates,
            output,
            append,
        } => {
            let groups = aggregate::Aggregate {
                keys: keys.clone(),
                window: *window,
                event_time: *event_time,
                needs_event_time: *append,
                aggregates: aggregates.clone(),
                held: (holds_updates || *append).then(Held::default),
                output: output.clone(),
                state: KeyedState::new(),
                unfinished: aggregate::Unfinished::default(),
                last_restored: None,
            };
            match append {
                true => Box::new(append::Append {
                    groups,
                    pending: Changes::default(),
                }),
                false => Box::new(groups),
            }
        }
        Stateful::Sessions {
            keys,
            time,
            end,
            aggregates,
            output,
        } => Box::new(sessions::Sessions {
            keys: keys.clone(),
            time: *time,
            end: *end,
            aggregates: aggregates.clone(),
            output: output.clone(),
            state: OrderedState::default(),
            last_restored: Vec::new(),
        }),
        Stateful::Deduplicate {
            keys,
            event_time,
            within,
        } => Box::new(deduplicate::Deduplicate {
            keys: keys.clone(),
            event_time: *event_time,
            within: *within,
            state: KeyedState::new(),
        }),
        Stateful::Join(join) => Box::new(join::Join {
            join: join.clone(),
            inputs: inputs.to_vec(),
            state: KeyedState::new(),
            unfinished: None,
        }),
        Stateful::OuterJoin {
            kind,
            join,
            eligible,
        } => Box::new(outer_join::OuterJoin {
            kind: *kind,
            join: join.clone(),
            eligible: *eligible,
            inputs: inputs.to_vec(),
            state: OrderedState::default(),
            unfinished: None,
        }),
        Stateful::Processor(_) => unreachable!("a processor has a task of its own kind"),
    }
}

/// The given rows, which are in order and distinct.
pub fn take_rows(rows: &RecordBatch, chosen: &[u32]) -> Result<RecordBatch, Fault> {
    if chosen.len() == rows.num_rows() {
        return Ok(rows.clone());
    }
    batch(
        rows.schema_ref(),
        take(rows.columns(), &chosen.to_vec().into())?,
        chosen.len(),
    )
}

fn take(columns: &[ArrayRef], rows: &UInt32Array) -> Result<Vec<ArrayRef>, Fault> {
    take_arrays(columns, rows, None).map_err(internal)
}

pub fn columns(rows: &RecordBatch, indices: &[usize]) -> Vec<ArrayRef> {
    indices
        .iter()
        .map(|&index| rows.column(index).clone())
        .collect()
}

/// In a join, a key with a null in it equals nothing.
fn null_keys(keys: &[ArrayRef]) -> impl Fn(usize) -> bool + use<> {
    let nulls: Vec<_> = keys.iter().filter_map(|key| key.logical_nulls()).collect();
    move |row| nulls.iter().any(|nulls| nulls.is_null(row))
}

pub fn unreadable_state(error: impl std::fmt::Display) -> Fault {
    Fault::terminal(
        "CHECKPOINT_CORRUPT",
        format!("A stored value of state can't be read: {error}"),
    )
}
