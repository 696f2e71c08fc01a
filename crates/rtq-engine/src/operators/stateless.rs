//! Filters, projections and the other transforms that keep nothing between batches.

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::TimestampMicrosecondType;
use rtq_api::Fault;
use rtq_plan::Transform;
use rtq_sql::repeated::is_repeated;
use rtq_sql::{Compiled, SqlError};

use super::explode::explode;
use super::growth::{batch_with_repeats, column_bytes, too_large};
use super::lookup::Probe;
use super::{Growth, Lookup, columns};
use crate::faults::{from_sql, internal};

/// What a projection may make of a batch that can be cut.
const PROJECTED_BYTES: usize = 16 << 20;

/// Why a batch wasn't transformed. Fewer rows at a time may be.
pub enum EvalError {
    Failed(Fault),
    TooLarge,
}

impl From<Fault> for EvalError {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

impl From<SqlError> for EvalError {
    fn from(error: SqlError) -> Self {
        Self::Failed(from_sql(error))
    }
}

impl From<EvalError> for Fault {
    fn from(error: EvalError) -> Self {
        match error {
            EvalError::Failed(fault) => fault,
            EvalError::TooLarge => too_large(),
        }
    }
}

/// `lookups` has an entry for each of the transforms that is a join, in order. `indivisible` says
/// that the caller can't offer fewer rows.
pub fn transform(
    mut rows: RecordBatch,
    transforms: &[Transform],
    lookups: &[Lookup],
    now: i64,
    indivisible: bool,
) -> Result<RecordBatch, EvalError> {
    let limit = if indivisible {
        Growth::ONE_ROW
    } else {
        Growth::BATCH
    };
    let mut lookups = lookups.iter();
    for transform in transforms {
        rows = match transform {
            Transform::Filter(condition) => filter(&rows, condition, now)?,
            Transform::Project { exprs, schema } => {
                let columns = project(exprs, &rows, now, indivisible)?;
                batch_with_repeats(schema, columns, rows.num_rows())?
            }
            Transform::Explode {
                input,
                keep,
                position,
                outer,
                inline,
                schema,
            } => {
                let input =
                    limit.expand(&[input.evaluate_repeated(&rows, now, !indivisible)?])?;
                let exploded = explode(&input[0], *outer, limit.rows)?;
                exploded.beside(&columns(&rows, keep), *position, *inline, schema)?
            }
            Transform::TableJoin {
                kind,
                stream_keys,
                condition,
                pair,
                ..
            } => {
                let lookup = lookups
                    .next()
                    .ok_or_else(|| internal("a join has no table"))?;
                let probe = Probe {
                    lookup,
                    rows: &rows,
                    kind: *kind,
                    condition: condition.as_ref(),
                    pair,
                    now,
                };
                probe.join(&evaluate_all(stream_keys, &rows, now)?, limit.rows)?
            }
        };
    }
    if !rows.columns().iter().any(is_repeated) {
        return Ok(rows);
    }
    let columns = limit.expand(rows.columns())?;
    Ok(batch_with_repeats(
        rows.schema_ref(),
        columns,
        rows.num_rows(),
    )?)
}

fn project(
    exprs: &[Compiled],
    rows: &RecordBatch,
    now: i64,
    indivisible: bool,
) -> Result<Vec<ArrayRef>, EvalError> {
    let mut bytes = 0;
    let evaluate = |expr: &Compiled| {
        let column = expr.evaluate_repeated(rows, now, !indivisible)?;
        if !indivisible && !is_repeated(&column) {
            bytes += column_bytes(&column);
        }
        match bytes <= PROJECTED_BYTES {
            true => Ok(column),
            false => Err(EvalError::TooLarge),
        }
    };
    exprs.iter().map(evaluate).collect()
}

pub fn filter(
    rows: &RecordBatch,
    condition: &Compiled,
    now: i64,
) -> Result<RecordBatch, EvalError> {
    Ok(filter_record_batch(rows, &test(rows, condition, now)?).map_err(internal)?)
}

pub(super) fn test(
    rows: &RecordBatch,
    condition: &Compiled,
    now: i64,
) -> Result<BooleanArray, EvalError> {
    let verdicts = condition.evaluate(rows, now)?;
    Ok(verdicts
        .as_boolean_opt()
        .ok_or_else(|| internal("a condition is not BOOLEAN"))?
        .clone())
}

pub(super) fn evaluate_all(
    exprs: &[Compiled],
    rows: &RecordBatch,
    now: i64,
) -> Result<Vec<ArrayRef>, SqlError> {
    exprs.iter().map(|expr| expr.evaluate(rows, now)).collect()
}

/// Each row's event time. It is taken before any filter, so a row on which it fails just has none:
/// if the query needs that row, its route reports the error.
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
