//! Evaluates compiled expressions over a batch.

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::TimestampMicrosecondType;
use rtq_sql::{Compiled, SqlError};

use super::EvalError;
use crate::faults::internal;

pub fn filter(
    rows: &RecordBatch,
    condition: &Compiled,
    now: i64,
) -> Result<RecordBatch, EvalError> {
    Ok(filter_record_batch(rows, &test(rows, condition, now)?).map_err(internal)?)
}

pub fn test(rows: &RecordBatch, condition: &Compiled, now: i64) -> Result<BooleanArray, EvalError> {
    let results = condition.evaluate(rows, now)?;
    Ok(results
        .as_boolean_opt()
        .ok_or_else(|| internal("a condition is not BOOLEAN"))?
        .clone())
}

pub fn evaluate_all(
    exprs: &[Compiled],
    rows: &RecordBatch,
    now: i64,
) -> Result<Vec<ArrayRef>, SqlError> {
    exprs.iter().map(|expr| expr.evaluate(rows, now)).collect()
}

/// Each row's event time. It is taken before any filter, so a row on which it fails just has none:
/// if the query needs that row, its operator chain reports the error.
pub fn event_times(expr: &Compiled, rows: &RecordBatch, now: i64) -> Vec<Option<i64>> {
    let count = rows.num_rows();
    match expr.evaluate(rows, now) {
        Ok(times) => times
            .as_primitive::<TimestampMicrosecondType>()
            .iter()
            .collect(),
        Err(_) if count <= 1 => vec![None; count],
        Err(_) => [
            rows.slice(0, count / 2),
            rows.slice(count / 2, count - count / 2),
        ]
        .iter()
        .flat_map(|half| event_times(expr, half, now))
        .collect(),
    }
}
