//! Builds a join's output, and tests its condition on pairs of rows.

use arrow::array::{ArrayRef, RecordBatch, new_null_array};
use arrow::datatypes::SchemaRef;
use rtq_api::Fault;
use rtq_sql::Compiled;

use crate::batch::batch;
use crate::operators::expressions::test;

/// The columns of `side` and those of the other side, the left ones first.
pub fn side_by_side(
    output: &SchemaRef,
    side: usize,
    ours: Vec<ArrayRef>,
    theirs: Vec<ArrayRef>,
) -> Result<RecordBatch, Fault> {
    // A side has at least its time column.
    let count = ours[0].len();
    let mut halves = [ours, theirs];
    halves.rotate_left(side);
    batch(output, halves.concat(), count)
}

/// The rows of one side, with nulls for the other.
pub fn with_nulls(
    output: &SchemaRef,
    side: usize,
    ours: Vec<ArrayRef>,
) -> Result<RecordBatch, Fault> {
    let fields = output.fields();
    let theirs = match side {
        0 => &fields[ours.len()..],
        _ => &fields[..fields.len() - ours.len()],
    };
    let nulls = theirs
        .iter()
        .map(|field| new_null_array(field.data_type(), ours[0].len()))
        .collect();
    side_by_side(output, side, ours, nulls)
}

/// Adds whether the condition holds for each pair. One on which it fails is that pair's error, and no match.
pub fn test_pairs(
    condition: Option<&Compiled>,
    pairs: &RecordBatch,
    results: &mut Vec<bool>,
    failed: &mut Vec<(RecordBatch, Fault)>,
) {
    let count = pairs.num_rows();
    // The planner has made sure that it doesn't read the clock.
    let tested = (condition.filter(|_| count > 0)).map(|condition| test(pairs, condition, 0));
    match tested {
        None => results.extend(std::iter::repeat_n(true, count)),
        Some(Ok(holds)) => results.extend(holds.iter().map(|holds| holds == Some(true))),
        Some(Err(error)) if count == 1 => {
            results.push(false);
            failed.push((pairs.clone(), error.into()));
        }
        Some(Err(_)) => {
            let half = count / 2;
            for part in [pairs.slice(0, half), pairs.slice(half, count - half)] {
                test_pairs(condition, &part, results, failed);
            }
        }
    }
}
