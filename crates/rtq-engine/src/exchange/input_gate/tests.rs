use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;

use super::*;
use crate::exchange::Rows;
use crate::watermark::{NONE, Watermark};

const A: TaskId = TaskId {
    stage: 0,
    thread: 0,
};
const B: TaskId = TaskId {
    stage: 0,
    thread: 1,
};

fn batch(value: i64) -> RecordBatch {
    let column: ArrayRef = Arc::new(Int64Array::from(vec![value]));
    RecordBatch::try_from_iter([("n", column)]).unwrap()
}

fn gate(credit_limit: u64) -> InputGate {
    let channels = InputChannels {
        schemas: vec![batch(0).schema()],
        count: 2,
        credit_limit,
        watermark_senders: vec![A, B],
    };
    InputGate::new(
        TaskId {
            stage: 1,
            thread: 0,
        },
        channels,
        NONE,
    )
}

fn message(from: TaskId, payload: Payload) -> Message {
    Message {
        from,
        to: 0,
        payload,
    }
}

fn row(from: TaskId, value: i64) -> Message {
    let (rows, age) = (Rows::Shared(batch(value)), LatencyMarker::fresh());
    message(from, Payload::Rows { side: 0, rows, age })
}

fn next_values(gate: &mut InputGate, epoch: Epoch) -> Vec<i64> {
    match gate.next(epoch).unwrap() {
        Some(Arrival::Rows { rows, .. }) => {
            rows.column(0).as_primitive::<Int64Type>().values().to_vec()
        }
        _ => Vec::new(),
    }
}

#[test]
fn rows_behind_a_barrier_wait_for_their_own_epoch() {
    let mut gate = gate(1 << 20);
    gate.push(7, row(A, 1));
    gate.push(8, row(A, 2));
    gate.push(7, row(B, 3));
    assert_eq!(next_values(&mut gate, 7), [1, 3]);
    assert!(!gate.has(7) && !gate.is_empty());
    assert_eq!(next_values(&mut gate, 8), [2]);
}

#[test]
fn the_watermark_is_the_slowest_senders_and_passes_no_row() {
    let mut gate = gate(1 << 20);
    gate.push(0, message(A, Payload::Watermark(Watermark::At(20))));
    gate.push(0, row(B, 1));
    gate.push(0, message(B, Payload::Watermark(Watermark::At(10))));
    gate.push(0, row(B, 2));
    assert!(matches!(gate.next(0), Ok(Some(Arrival::Watermark))));
    assert_eq!(next_values(&mut gate, 0), [1]);
    assert_eq!(gate.watermarks.watermark(), NONE);
    assert!(matches!(gate.next(0), Ok(Some(Arrival::Watermark))));
    assert_eq!(gate.watermarks.watermark(), 10);
}

#[test]
fn a_step_ends_when_every_sender_has_ended_it() {
    let mut gate = gate(1 << 20);
    gate.push(0, message(A, Payload::EndOfStep));
    assert!(matches!(gate.next(0), Ok(None)));
    gate.push(0, message(B, Payload::EndOfStep));
    assert!(matches!(gate.next(0), Ok(Some(Arrival::EndOfStep))));
}

#[test]
fn credits_go_back_for_what_was_taken_and_not_for_what_waits() {
    let cost = row(A, 0).cost();
    let mut gate = gate(8 * cost);
    (0..3).for_each(|value| gate.push(0, row(A, value)));
    (0..3).for_each(|value| gate.push(1, row(B, value)));
    assert!(gate.take_credits().is_empty());
    next_values(&mut gate, 0);
    let credits = Vec::from_iter(gate.take_credits().iter().map(|(to, it)| (*to, it.bytes)));
    assert_eq!(credits, [(A, 2 * cost)]);
}
