//! `dropDuplicates` and DISTINCT: lets the first row of each key through.
//!
//! State: the encoded key, with an empty value.

use arrow::array::RecordBatch;
use rtq_api::Fault;
use rtq_formats::row;
use rtq_state::{Changes, Entry, KeyedState, NEVER, Timer, key_group};

use super::{Operator, Processed, Size, columns, take_rows, time_at, timestamps};

pub struct Deduplicate {
    pub keys: Vec<usize>,
    pub event_time: Option<usize>,
    pub within: i64,
    pub state: KeyedState<()>,
}

impl Operator for Deduplicate {
    fn process(
        &mut self,
        _: usize,
        rows: &RecordBatch,
        watermark: i64,
    ) -> Result<Processed, Fault> {
        let keys = columns(rows, &self.keys);
        let writer = row::Writer::keys(&keys);
        let times = self.event_time.map(|column| timestamps(rows, column));
        let (mut key, mut first, mut late) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..rows.num_rows() {
            // A row at the watermark itself is on time, so its key must outlast that moment.
            let expires_at = match times.and_then(|times| time_at(times, row)) {
                Some(time) if time < watermark => {
                    late.push(row as u32);
                    continue;
                }
                Some(time) => time.saturating_add(self.within).saturating_add(1),
                None => NEVER,
            };
            key.clear();
            writer.write(row, &mut key);
            let (_, is_new) =
                self.state
                    .get_or_put(key_group(&key), &key, Timer::Expire(expires_at), || ());
            if is_new {
                first.push(row as u32);
            }
        }
        Ok(Processed {
            output: take_rows(rows, &first)?,
            taken: rows.num_rows(),
            late,
            failed: Vec::new(),
        })
    }

    fn evict(&mut self, watermark: i64) {
        self.state.expire(watermark);
    }

    fn take_changes(&mut self) -> Changes {
        self.state.take_changes(|(), _| {})
    }

    fn restore(&mut self, entry: Entry<'_>) -> Result<(), Fault> {
        self.state
            .restore(entry, Timer::Expire(entry.expires_at), ());
        Ok(())
    }

    fn size(&self) -> Size {
        Size::of(&self.state)
    }
}
