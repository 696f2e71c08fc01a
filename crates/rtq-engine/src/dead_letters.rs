//! What becomes of a record or row that fails: the dead-letter topic, within its rate, or a stop.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use parking_lot::Mutex;
use rtq_api::Fault;
use rtq_connectors::{DeadLetter, Record, SinkWriter, dead_letter_batch};
use rtq_formats::{Zone, json};
use rtq_plan::Plan;

use crate::ids::Epoch;

pub struct DeadLetters {
    /// None without `deadLetter`.
    limit: Option<Mutex<RateLimit>>,
    late_rows: bool,
    sink: Option<Arc<dyn SinkWriter>>,
    zone: Zone,
}

impl DeadLetters {
    pub fn new(plan: &Plan, sink: Option<Arc<dyn SinkWriter>>) -> Self {
        Self {
            limit: RateLimit::of(plan).map(Mutex::new),
            late_rows: plan.dead_letter.as_ref().is_some_and(|plan| plan.late_rows),
            sink,
            zone: plan.zone.clone(),
        }
    }

    pub fn sink(&self) -> Option<&Arc<dyn SinkWriter>> {
        self.sink.as_ref()
    }

    pub fn is_full(&self) -> bool {
        self.sink.as_ref().is_some_and(|sink| sink.is_full())
    }

    pub fn count(&self) -> u64 {
        self.limit.as_ref().map_or(0, |limit| limit.lock().total)
    }

    /// An error means that the letter was not sent, and that the query must stop.
    pub fn send(&self, epoch: Epoch, letter: DeadLetter) -> Result<(), Fault> {
        let Some(limit) = &self.limit else {
            return Err(letter.fault);
        };
        limit.lock().admit(1).map_err(|fault| Fault {
            message: format!(
                "{} The last was [{}] {}",
                fault.message, letter.fault.code, letter.fault.message
            ),
            record: letter.fault.record.clone(),
            ..fault
        })?;
        match &self.sink {
            Some(sink) => sink.write(epoch, &dead_letter_batch(&[letter])),
            None => tracing::warn!("dead letter from {}: {}", letter.step, letter.fault),
        }
        Ok(())
    }

    pub fn send_record(
        &self,
        epoch: Epoch,
        step: &str,
        record: &Record<'_>,
        fault: Fault,
    ) -> Result<(), Fault> {
        self.send(
            epoch,
            DeadLetter {
                origin: fault.record.as_deref().cloned(),
                fault,
                step: step.to_owned(),
                key: record.key.map(<[u8]>::to_vec),
                value: match record.row {
                    Some((rows, row)) => Some(self.as_json(rows, row)),
                    None => record.value.map(<[u8]>::to_vec),
                },
                headers: record.headers.to_vec(),
            },
        )
    }

    /// For a single row that has been shuffled, and so no longer has a record.
    pub fn send_row(
        &self,
        epoch: Epoch,
        step: &str,
        row: &RecordBatch,
        fault: Fault,
    ) -> Result<(), Fault> {
        self.send(
            epoch,
            DeadLetter {
                fault,
                origin: None,
                step: step.to_owned(),
                key: None,
                value: Some(self.as_json(row, 0)),
                headers: Vec::new(),
            },
        )
    }

    fn as_json(&self, rows: &RecordBatch, row: usize) -> Vec<u8> {
        let mut json = Vec::new();
        json::Encoder::new(&self.zone)
            .rows(rows)
            .write(row, &mut json);
        json
    }

    pub fn send_late(
        &self,
        epoch: Epoch,
        step: &str,
        rows: &RecordBatch,
        late: &[u32],
    ) -> Result<(), Fault> {
        for &row in late.iter().filter(|_| self.late_rows) {
            let fault = Fault::terminal(
                rtq_codes::LATE_ROW,
                "The row arrived after the watermark had passed it.",
            );
            self.send_row(epoch, step, &rows.slice(row as usize, 1), fault)?;
        }
        Ok(())
    }
}

/// Each worker has one for its own letters, and worker 0 another for the sum of all.
pub struct RateLimit {
    per_minute: u64,
    total: u64,
    /// The total as it stood at the start of each recent second in which a letter came.
    seconds: VecDeque<(Instant, u64)>,
}

impl RateLimit {
    pub fn of(plan: &Plan) -> Option<Self> {
        let per_minute = plan.dead_letter.as_ref()?.max_per_minute.into();
        Some(Self {
            per_minute,
            total: 0,
            seconds: VecDeque::new(),
        })
    }

    pub fn admit(&mut self, letters: u64) -> Result<(), Fault> {
        self.seconds
            .retain(|(start, _)| start.elapsed() < Duration::from_secs(60));
        if self
            .seconds
            .back()
            .is_none_or(|(start, _)| start.elapsed() >= Duration::from_secs(1))
        {
            self.seconds.push_back((Instant::now(), self.total));
        }
        let minute_ago = self.seconds.front().map_or(self.total, |&(_, total)| total);
        if self.total + letters - minute_ago > self.per_minute {
            return Err(Fault::terminal(
                rtq_codes::DEAD_LETTER_RATE_EXCEEDED,
                format!(
                    "More than {} records failed within a minute. Mend the cause, or raise deadLetter.maxPerMinute.",
                    self.per_minute
                ),
            ));
        }
        self.total += letters;
        Ok(())
    }
}
