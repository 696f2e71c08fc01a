//! Outer, semi and anti joins of two streams within a time bound. A row waits until the watermark
//! has passed the last time at which a partner could come, and is then emitted if it has had none.
//!
//! State: an entry for each row. Its key is the encoded keys, the side (1 byte), the time, and a
//! number among the rows of that time (4 bytes, big-endian). The value is whether it has had a
//! partner (1 byte), and then its encoding.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use rtq_api::Fault;
use rtq_formats::row;
use rtq_plan::{IntervalJoinSpec, OuterKind};
use rtq_sql::Compiled;
use rtq_state::{Changes, Entry, HeapSize, OrderedKey, OrderedState, key_group};

use super::stateless::test;
use super::timed_key::{split_time, timed_key};
use super::{
    Emitted, Growth, Operator, Processed, Size, columns, null_keys, take, take_rows, time_at,
    timestamps, unreadable_state,
};
use crate::batch::{batch, reader_for};
use crate::faults::internal;

const LAST_NUMBER: [u8; 4] = u32::MAX.to_be_bytes();
/// A row that one partner settles tries this many at first, and then twice as many each time.
const FIRST_TRY: usize = 4;

pub struct OuterJoin {
    pub kind: OuterKind,
    pub join: IntervalJoinSpec,
    pub eligible: [Option<usize>; 2],
    pub inputs: Vec<SchemaRef>,
    pub state: OrderedState<Waiting>,
    /// If the next row had too many candidates for one batch, the first that it has yet to try, and
    /// whether it has had a partner.
    pub unfinished: Option<(OrderedKey, bool)>,
}

pub struct Waiting {
    side: usize,
    /// Kept up to date only on a side whose unmatched rows are emitted.
    matched: bool,
    row: Box<[u8]>,
}

impl HeapSize for Waiting {
    fn heap_bytes(&self) -> usize {
        self.row.len()
    }
}

/// A row of the batch at hand that is on time.
struct Arrival {
    row: u32,
    time: i64,
    key: Vec<u8>,
    waiting: Waiting,
    /// The first of the stored rows in its range that it has yet to try.
    untried: Option<OrderedKey>,
}

/// An arrival and a stored row whose keys and times fit.
struct Candidate {
    arrival: usize,
    partner: OrderedKey,
    was_matched: bool,
}

/// Candidates that are judged together.
struct Trial {
    candidates: Vec<Candidate>,
    partners: row::Reader,
    bytes: usize,
}

impl Trial {
    fn new(partners: &SchemaRef) -> Self {
        Self {
            candidates: Vec::new(),
            partners: reader_for(partners),
            bytes: 0,
        }
    }

    fn is_full(&self) -> bool {
        Growth::BATCH.is_reached(self.candidates.len(), self.bytes)
    }
}

impl Operator for OuterJoin {
    fn process(
        &mut self,
        side: usize,
        rows: &RecordBatch,
        watermark: i64,
    ) -> Result<Processed, Fault> {
        let keys = columns(rows, &self.join.keys[side]);
        let (key_writer, has_null) = (row::Writer::keys(&keys), null_keys(&keys));
        let row_writer = row::Writer::values(rows.columns());
        let times = timestamps(rows, self.join.times[side]);
        let eligible = self.eligible[side].map(|column| rows.column(column).as_boolean());
        let is_eligible = |row| eligible.is_none_or(|it| it.is_valid(row) && it.value(row));
        let keeps_unmatched = self.kind.keeps_unmatched(side);
        let (mut arrivals, mut trial) = (Vec::new(), Trial::new(&self.inputs[1 - side]));
        let (mut late, mut unmatched) = (Vec::new(), Vec::new());

        let mut taken = 0;
        while taken < rows.num_rows() && !trial.is_full() {
            let row = taken;
            taken += 1;
            let time = match time_at(times, row) {
                _ if has_null(row) && !keeps_unmatched => continue,
                Some(time) if time < watermark => {
                    late.push(row as u32);
                    continue;
                }
                Some(time) if is_eligible(row) => time,
                _ => {
                    unmatched.push(row as u32);
                    continue;
                }
            };
            let (mut key, mut encoded) = (Vec::new(), Vec::new());
            key_writer.write(row, &mut key);
            row_writer.write(row, &mut encoded);
            let (untried, matched) = self.unfinished.take().unzip();
            let mut arrival = Arrival {
                row: row as u32,
                time,
                key,
                waiting: Waiting {
                    side,
                    matched: matched == Some(true),
                    row: encoded.into(),
                },
                untried,
            };
            // As in Spark, a row with a null key waits like any other, but for no partner.
            if !has_null(row) {
                self.gather(&mut arrival, arrivals.len(), FIRST_TRY, &mut trial)?;
            }
            arrivals.push(arrival);
        }

        let mut failed = Vec::new();
        let mut output = vec![self.decide(side, rows, &mut arrivals, trial, &mut failed)?];
        for mut arrival in arrivals {
            // Only the last arrival can have filled the trial.
            if let Some(untried) = arrival.untried.take_if(|_| !self.needs_one_partner(side)) {
                self.unfinished = Some((untried, arrival.waiting.matched));
                taken -= 1;
                break;
            }
            let mut most = FIRST_TRY;
            while arrival.untried.is_some() && !arrival.waiting.matched {
                most = most.saturating_mul(2);
                let mut trial = Trial::new(&self.inputs[1 - side]);
                self.gather(&mut arrival, 0, most, &mut trial)?;
                let alone = std::slice::from_mut(&mut arrival);
                let pairs = self.decide(side, rows, alone, trial, &mut failed)?;
                output.extend((pairs.num_rows() > 0).then_some(pairs));
            }
            let is_settled = arrival.waiting.matched && self.needs_one_partner(side);
            if self.due_at(side, arrival.time) > watermark && !is_settled {
                self.keep(arrival);
            } else if !arrival.waiting.matched {
                unmatched.push(arrival.row);
            }
        }

        unmatched.retain(|_| keeps_unmatched);
        output.push(self.alone(side, take(rows.columns(), &unmatched.into())?)?);
        Ok(Processed {
            output: concat_batches(&self.join.output, &output).map_err(internal)?,
            taken,
            late,
            failed,
        })
    }

    fn on_watermark(&mut self, watermark: i64) -> Result<Option<Emitted>, Fault> {
        let Some(first) = self.state.pop_due(watermark) else {
            return Ok(None);
        };
        let mut readers = [0, 1].map(|side| reader_for(&self.inputs[side]));
        let others = std::iter::from_fn(|| self.state.pop_due(watermark));
        let mut bytes = 0;
        for (count, (_, waiting)) in (1..).zip([first].into_iter().chain(others)) {
            if !waiting.matched && self.kind.keeps_unmatched(waiting.side) {
                bytes += waiting.row.len();
                (readers[waiting.side].push(&mut &waiting.row[..])).map_err(unreadable_state)?;
            }
            if Growth::BATCH.is_reached(count, bytes) {
                break;
            }
        }
        let [mut left, mut right] = readers;
        let output = [
            self.alone(0, left.finish())?,
            self.alone(1, right.finish())?,
        ];
        Ok(Some(Emitted {
            output: concat_batches(&self.join.output, &output).map_err(internal)?,
            failed: Vec::new(),
        }))
    }

    fn watermark_delay(&self) -> i64 {
        self.join.reach()
    }

    fn awaits_watermark(&self) -> bool {
        !self.state.is_empty()
    }

    fn take_changes(&mut self) -> Changes {
        self.state.take_changes(|waiting, out| {
            out.push(waiting.matched.into());
            out.extend_from_slice(&waiting.row);
        })
    }

    fn restore(&mut self, entry: Entry<'_>) -> Result<(), Fault> {
        let place = (entry.key.split_last_chunk::<4>()).and_then(|(place, _)| split_time(place));
        let (Some(([.., side @ (0 | 1)], time)), [matched, row @ ..]) = (place, entry.value) else {
            return Err(unreadable_state("a join's row is malformed"));
        };
        let waiting = Waiting {
            side: usize::from(*side),
            matched: *matched != 0,
            row: row.into(),
        };
        let due_at = self.due_at(waiting.side, time);
        self.state.restore(entry.group, entry.key, due_at, waiting);
        Ok(())
    }

    fn size(&self) -> Size {
        Size::of_ordered(&self.state)
    }
}

impl OuterJoin {
    /// The watermark at which every partner of a row would be late.
    fn due_at(&self, side: usize, time: i64) -> i64 {
        let (_, latest) = self.join.partner_times(side, time);
        latest.saturating_add(1)
    }

    fn needs_one_partner(&self, side: usize) -> bool {
        side == 0 && !self.kind.emits_pairs()
    }

    /// Adds to the trial the stored rows that the arrival of this number has yet to try: as many as
    /// fit, and at `most` so many if it needs only one.
    fn gather(
        &self,
        arrival: &mut Arrival,
        number: usize,
        most: usize,
        trial: &mut Trial,
    ) -> Result<(), Fault> {
        let side = arrival.waiting.side;
        let before = [&arrival.key[..], &[1 - side as u8]].concat();
        let (earliest, latest) = self.join.partner_times(side, arrival.time);
        let untried = arrival.untried.take();
        let first = untried.map_or_else(|| timed_key(&before, earliest, &[]), |key| key.to_vec());
        let last = timed_key(&before, latest, &LAST_NUMBER);
        for (count, (partner, stored)) in self.state.range(&first, &last).enumerate() {
            if trial.is_full() || self.needs_one_partner(side) && count == most {
                arrival.untried = Some(partner.clone());
                break;
            }
            trial.bytes += arrival.waiting.row.len() + stored.row.len();
            (trial.partners.push(&mut &stored.row[..])).map_err(unreadable_state)?;
            trial.candidates.push(Candidate {
                arrival: number,
                partner: partner.clone(),
                was_matched: stored.matched,
            });
        }
        Ok(())
    }

    /// Makes partners of the candidates that meet the condition, and gives the pairs to emit.
    fn decide(
        &mut self,
        side: usize,
        rows: &RecordBatch,
        arrivals: &mut [Arrival],
        mut trial: Trial,
        failed: &mut Vec<(RecordBatch, Fault)>,
    ) -> Result<RecordBatch, Fault> {
        let ours = trial.candidates.iter().map(|it| arrivals[it.arrival].row);
        let ours = take(rows.columns(), &ours.collect())?;
        let pairs = self.beside(side, ours, trial.partners.finish())?;
        let (condition, mut verdicts) = (self.join.condition.as_ref(), Vec::new());
        judge(condition, &pairs, &mut verdicts, failed);
        let mut emitted = Vec::new();
        for ((pair, candidate), holds) in (0..).zip(&trial.candidates).zip(verdicts) {
            if holds && self.pair(&mut arrivals[candidate.arrival].waiting, candidate) {
                emitted.push(pair);
            }
        }
        take_rows(&pairs, &emitted)
    }

    fn keep(&mut self, arrival: Arrival) {
        let (key, time, side) = (arrival.key, arrival.time, arrival.waiting.side);
        let before = [&key[..], &[side as u8]].concat();
        let [first, last] = [&[][..], &LAST_NUMBER].map(|number| timed_key(&before, time, number));
        let last = self.state.range(&first, &last).next_back();
        let number = (last.and_then(|(last, _)| last.last_chunk()))
            .map_or(0, |number| u32::from_be_bytes(*number) + 1);
        let place = timed_key(&before, time, &number.to_be_bytes());
        let due_at = self.due_at(side, time);
        (self.state).insert(key_group(&key), &place, due_at, arrival.waiting);
    }

    /// Takes note that two rows are partners, and says whether the pair is emitted.
    fn pair(&mut self, ours: &mut Waiting, candidate: &Candidate) -> bool {
        let is_our_first = !std::mem::replace(&mut ours.matched, true);
        if self.kind.emits_pairs() {
            if !candidate.was_matched && self.kind.keeps_unmatched(1 - ours.side) {
                (self.state).update(&candidate.partner, i64::MIN, |it| it.matched = true);
            }
            return true;
        }
        // One partner settles a left row, which needs no place in the state from then on.
        let is_first = match ours.side {
            0 => is_our_first,
            _ => self.state.remove(&candidate.partner).is_some(),
        };
        is_first && self.kind == OuterKind::Semi
    }

    /// A side has at least its time column.
    fn beside(
        &self,
        side: usize,
        ours: Vec<ArrayRef>,
        theirs: Vec<ArrayRef>,
    ) -> Result<RecordBatch, Fault> {
        let count = ours[0].len();
        let mut halves = [ours, theirs];
        halves.rotate_left(side);
        batch(&self.join.output, halves.concat(), count)
    }

    /// The rows of one side, with nulls for the other.
    fn alone(&self, side: usize, ours: Vec<ArrayRef>) -> Result<RecordBatch, Fault> {
        let fields = self.inputs[1 - side].fields().iter();
        let nulls = fields.map(|field| new_null_array(field.data_type(), ours[0].len()));
        let theirs = nulls.collect();
        self.beside(side, ours, theirs)
    }
}

/// Adds whether the condition holds for each pair. One on which it fails is that pair's error, and no match.
fn judge(
    condition: Option<&Compiled>,
    pairs: &RecordBatch,
    verdicts: &mut Vec<bool>,
    failed: &mut Vec<(RecordBatch, Fault)>,
) {
    let count = pairs.num_rows();
    // The planner has made sure that it doesn't read the clock.
    let tested = (condition.filter(|_| count > 0)).map(|condition| test(pairs, condition, 0));
    match tested {
        None => verdicts.extend(std::iter::repeat_n(true, count)),
        Some(Ok(holds)) => verdicts.extend(holds.iter().map(|holds| holds == Some(true))),
        Some(Err(error)) if count == 1 => {
            verdicts.push(false);
            failed.push((pairs.clone(), error.into()));
        }
        Some(Err(_)) => {
            let half = count / 2;
            for part in [pairs.slice(0, half), pairs.slice(half, count - half)] {
                judge(condition, &part, verdicts, failed);
            }
        }
    }
}
