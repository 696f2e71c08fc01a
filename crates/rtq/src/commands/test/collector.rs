//! The sink of a test. It keeps what a compacted topic would: the last row for each key.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::{Array, AsArray, RecordBatch};
use rtq_api::Fault;
use rtq_connectors::{Committable, Sink, SinkWriter};
use rtq_formats::Zone;
use rtq_formats::json::{Encoder, Rows};
use rtq_plan::{SinkKey, SinkPlan};

/// Its copies keep their rows together.
#[derive(Clone)]
pub struct Collector {
    plan: SinkPlan,
    keys: Encoder,
    values: Encoder,
    all_rows: bool,
    kept: Arc<Mutex<Kept>>,
}

#[derive(Default)]
struct Kept {
    by_key: HashMap<String, String>,
    without_key: Vec<String>,
    replaced: usize,
}

pub struct Collected {
    /// As JSON, sorted so that a report is the same on every run.
    pub rows: Vec<String>,
    /// How many rows gave way to a later one with their key.
    pub replaced: usize,
}

impl Collector {
    pub fn new(plan: &SinkPlan, zone: &Zone, all_rows: bool) -> Self {
        Self {
            plan: plan.clone(),
            keys: Encoder::for_keys(zone),
            values: Encoder::new(zone),
            all_rows,
            kept: Arc::default(),
        }
    }

    pub fn take(&self) -> Collected {
        let kept = std::mem::take(&mut *self.kept());
        let mut rows = kept.without_key;
        rows.extend(kept.by_key.into_values());
        rows.sort_unstable();
        Collected {
            rows,
            replaced: kept.replaced,
        }
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_key(&self, batch: &RecordBatch, row: usize) -> bool {
        match self.plan.key {
            SinkKey::None => false,
            SinkKey::Column(column) => self.plan.upserts || batch.column(column).is_valid(row),
            SinkKey::Columns(_) => true,
        }
    }

    fn deletes(&self, batch: &RecordBatch, row: usize) -> bool {
        self.plan.delete_when.is_some_and(|column| {
            let flags = batch.column(column).as_boolean();
            flags.is_valid(row) && flags.value(row)
        })
    }
}

fn encode(encoder: &Encoder, batch: &RecordBatch, columns: impl Iterator<Item = usize>) -> Rows {
    let columns: Vec<_> = columns.collect();
    encoder.rows(&batch.project(&columns).expect("the plan's columns"))
}

impl Sink for Collector {
    fn writer(&self, _worker: usize, _memory_bytes: u64) -> Result<Arc<dyn SinkWriter>, Fault> {
        Ok(Arc::new(self.clone()))
    }
}

impl SinkWriter for Collector {
    fn write(&self, _epoch: u64, batch: &RecordBatch) {
        let key_columns = match &self.plan.key {
            SinkKey::None => &[],
            SinkKey::Column(column) => std::slice::from_ref(column),
            SinkKey::Columns(columns) => columns.as_slice(),
        };
        let keys = encode(
            &self.keys,
            batch,
            key_columns.iter().copied().chain(self.plan.topic),
        );
        let values = encode(&self.values, batch, 0..self.plan.visible);
        let mut kept = self.kept();
        for row in 0..batch.num_rows() {
            let json = |rows: &Rows| {
                let mut text = String::new();
                rows.write(row, &mut text);
                text
            };
            if self.all_rows || !self.has_key(batch, row) {
                kept.without_key.push(json(&values));
                continue;
            }
            let earlier = if self.deletes(batch, row) {
                kept.by_key.remove(&json(&keys))
            } else {
                kept.by_key.insert(json(&keys), json(&values))
            };
            kept.replaced += usize::from(earlier.is_some());
        }
    }

    fn prepare(&self, _epoch: u64) -> Option<Vec<Committable>> {
        Some(Vec::new())
    }
}
