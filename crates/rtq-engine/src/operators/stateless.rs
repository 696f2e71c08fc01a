//! Filters, projections and the other transforms that keep nothing between batches.

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::TimestampMicrosecondType;
use rtq_api::Fault;
use rtq_plan::{JoinKind, Transform};
use rtq_sql::{Compiled, SqlError};

use super::explode::explode;
use super::growth::too_large;
use super::{Growth, Lookup, columns};
use crate::faults::{from_sql, internal};
use crate::parcel::batch;

/// Why a batch wasn't transformed. Fewer rows at a time may be.
pub enum Setback {
    Failed(Fault),
    TooLarge,
}

impl From<Fault> for Setback {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

impl From<SqlError> for Setback {
    fn from(error: SqlError) -> Self {
        Self::Failed(from_sql(error))
    }
}

impl From<Setback> for Fault {
    fn from(setback: Setback) -> Self {
        match setback {
            Setback::Failed(fault) => fault,
            Setback::TooLarge => too_large(),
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
) -> Result<RecordBatch, Setback> {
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
                batch(schema, evaluate_all(exprs, &rows, now)?, rows.num_rows())?
            }
            Transform::Explode {
                input,
                keep,
                position,
                outer,
                inline,
                schema,
            } => {
                let exploded = explode(&input.evaluate(&rows, now)?, *outer, limit.rows)?;
                let kept = columns(&rows, keep);
                limit.admit(&kept, exploded.parents.values(), 0)?;
                exploded.beside(&kept, *position, *inline, schema)?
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
                let pairs = lookup.pairs(
                    &evaluate_all(stream_keys, &rows, now)?,
                    rows.num_rows(),
                    *kind,
                    condition.is_some(),
                    limit.rows,
                )?;
                if condition.is_some() || matches!(kind, JoinKind::Inner | JoinKind::Left) {
                    pairs.weigh(&rows, limit)?;
                }
                pairs
                    .test(&rows, condition.as_ref(), pair, now)?
                    .emit(&rows, *kind, pair)?
            }
        };
    }
    Ok(rows)
}

pub fn filter(rows: &RecordBatch, condition: &Compiled, now: i64) -> Result<RecordBatch, Setback> {
    Ok(filter_record_batch(rows, &test(rows, condition, now)?).map_err(internal)?)
}

pub(super) fn test(
    rows: &RecordBatch,
    condition: &Compiled,
    now: i64,
) -> Result<BooleanArray, Setback> {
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
