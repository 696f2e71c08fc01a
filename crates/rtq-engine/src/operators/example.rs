//! A worked example of a stateful operator. It is compiled and run only as a test.
//!
//! `Inactivity` emits a key, and the time of its last row, once the key has had no row for `timeout`.
//!
//! State: the encoded key. The value is the time of its last row (8 bytes, big-endian).

use std::sync::Arc;

use arrow::array::{RecordBatch, TimestampMicrosecondArray};
use arrow::datatypes::SchemaRef;
use rtq_api::Fault;
use rtq_formats::row;
use rtq_state::{Changes, Entry, KeyedState, StateValue, Timer, key_group};

use super::tests::{Harness, rows};
use super::{
    Emitted, Growth, Operator, Processed, Size, columns, key_reader, time_at, timestamps,
    unreadable_state,
};
use crate::batch::batch;

struct Inactivity {
    /// The input's columns that it is shuffled by.
    keys: Vec<usize>,
    /// The input's event time column.
    time: usize,
    /// In microseconds.
    timeout: i64,
    /// The keys, and then the time.
    output: SchemaRef,
    state: KeyedState<LastSeen>,
}

struct LastSeen(i64);

impl StateValue for LastSeen {
    fn heap_bytes(&self) -> usize {
        0
    }
}

impl Operator for Inactivity {
    fn process(
        &mut self,
        _side: usize,
        rows: &RecordBatch,
        watermark: i64,
    ) -> Result<Processed, Fault> {
        let writer = row::Writer::keys(&columns(rows, &self.keys));
        let times = timestamps(rows, self.time);
        let (mut key, mut late) = (Vec::new(), Vec::new());
        for row in 0..rows.num_rows() {
            let Some(time) = time_at(times, row) else {
                continue;
            };
            if time < watermark {
                late.push(row as u32);
                continue;
            }
            key.clear();
            writer.write(row, &mut key);
            // The key group must be that of the shuffle's key, or a restore gives the entry to the wrong task.
            let (group, due_at) = (key_group(&key), time.saturating_add(self.timeout));
            match self.state.find(group, &key) {
                Some(slot) if self.state.get(slot).0 >= time => {}
                Some(slot) => {
                    self.state.update(slot, |last_seen| last_seen.0 = time);
                    self.state.set_timer(slot, due_at);
                }
                None => {
                    _ = self
                        .state
                        .put(group, &key, Timer::Fire(due_at), LastSeen(time))
                }
            }
        }
        Ok(Processed {
            output: RecordBatch::new_empty(self.output.clone()),
            taken: rows.num_rows(),
            late,
            failed: Vec::new(),
        })
    }

    fn on_watermark(&mut self, watermark: i64) -> Result<Option<Emitted>, Fault> {
        let mut keys = key_reader(&self.output.fields()[..self.keys.len()]);
        let (mut times, mut bytes) = (Vec::new(), 0);
        // One call emits one batch, so that backpressure can act before the next.
        while !Growth::BATCH.is_reached(times.len(), bytes)
            && let Some(slot) = self.state.pop_due(watermark)
        {
            bytes += self.state.key(slot).len();
            keys.push(&mut self.state.key(slot))
                .map_err(unreadable_state)?;
            times.push(self.state.delete(slot).0);
        }
        let count = times.len();
        if count == 0 {
            return Ok(None);
        }
        let time_type = self.output.field(self.keys.len()).data_type().clone();
        let mut columns = keys.finish();
        columns.push(Arc::new(
            TimestampMicrosecondArray::from(times).with_data_type(time_type),
        ));
        Ok(Some(Emitted {
            output: batch(&self.output, columns, count)?,
            failed: Vec::new(),
        }))
    }

    fn awaits_watermark(&self) -> bool {
        !self.state.is_empty()
    }

    fn watermark_delay(&self) -> i64 {
        self.timeout
    }

    fn take_changes(&mut self) -> Changes {
        self.state
            .take_changes(|last_seen, out| out.extend(last_seen.0.to_be_bytes()))
    }

    fn restore(&mut self, entry: Entry<'_>) -> Result<(), Fault> {
        let time = i64::from_be_bytes(entry.value.try_into().map_err(unreadable_state)?);
        // A checkpoint doesn't hold timers, so this sets the entry's timer again.
        let timer = Timer::Fire(time.saturating_add(self.timeout));
        self.state.restore(entry, timer, LastSeen(time));
        Ok(())
    }

    fn size(&self) -> Size {
        Size::of(&self.state)
    }
}

#[test]
fn an_inactive_key_is_emitted_once_across_restores() {
    let mut harness = Harness::new(|| Inactivity {
        keys: vec![0],
        time: 1,
        timeout: 10,
        output: Arc::new(rows(&[]).schema().project(&[0, 1]).unwrap()),
        state: KeyedState::default(),
    });
    harness.process(
        0,
        rows(&[[1, 100, 0], [2, 100, 0], [2, 105, 0], [2, 103, 0]]),
    );
    harness.checkpoint();
    harness.advance_watermark(110);
    assert_eq!(harness.take_output(), [[Some(1), Some(100)]]);

    harness.checkpoint();
    harness.restore();
    harness.advance_watermark(114);
    assert!(harness.take_output().is_empty());
    harness.advance_watermark(115);
    assert_eq!(harness.take_output(), [[Some(2), Some(105)]]);
    assert_eq!(harness.operator.size().entries, 0);
}
