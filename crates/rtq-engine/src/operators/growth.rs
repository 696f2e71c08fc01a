//! Limits on how far a batch may grow when its rows are repeated.
//!
//! Within an operator chain, large values are [repeated](rtq_sql::repeated) and not copied. So only what is
//! left of them at the chain's end counts against the limits.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use rtq_api::Fault;
use rtq_sql::repeated::{self, is_repeated};

use super::{EvalError, take};
use crate::batch::batch;

/// Copying a row of this size costs less than keeping track of its repeats.
const SMALL_ROW_BYTES: usize = 128;

#[derive(Clone, Copy)]
pub struct Growth {
    pub rows: usize,
    pub bytes: usize,
}

impl Growth {
    /// A batch is cut near this size, so that backpressure can act in between.
    pub const BATCH: Self = Self {
        rows: 16_384,
        bytes: 4 << 20,
    };
    /// A single row can't be cut, so past this it fails.
    pub const ONE_ROW: Self = Self {
        rows: 1_000_000,
        bytes: 32 << 20,
    };

    pub fn is_reached(self, rows: usize, bytes: usize) -> bool {
        rows >= self.rows || bytes >= self.bytes
    }

    /// The columns with their repeats copied out, if the copies are within this limit.
    pub fn expand(self, columns: &[ArrayRef]) -> Result<Vec<ArrayRef>, EvalError> {
        let repeats = columns.iter().filter(|column| is_repeated(column));
        if repeats.map(column_bytes).sum::<usize>() > self.bytes {
            return Err(EvalError::TooLarge);
        }
        Ok(columns
            .iter()
            .map(repeated::expand)
            .collect::<Result<_, _>>()?)
    }
}

/// Each row as many times as `rows` names it. `rows` is in order.
pub fn multiply(columns: &[ArrayRef], rows: &UInt32Array) -> Result<Vec<ArrayRef>, EvalError> {
    if rows.values().is_sorted_by(|a, b| a < b) {
        return Ok(take(columns, rows)?);
    }
    let most_bytes = (SMALL_ROW_BYTES * rows.len()).min(Growth::BATCH.bytes);
    copy_or_repeat(columns, rows, most_bytes)
}

/// The given rows: copies if those take no more than `most_bytes`, and repeats if not.
pub fn copy_or_repeat(
    columns: &[ArrayRef],
    rows: &UInt32Array,
    most_bytes: usize,
) -> Result<Vec<ArrayRef>, EvalError> {
    let repeats = columns.iter().map(|column| repeated::repeat(column, rows));
    let repeats = repeats.collect::<Result<Vec<_>, _>>()?;
    // What is repeated already stays so, and costs nothing.
    let copied = (columns.iter().zip(&repeats)).filter(|(column, _)| !is_repeated(column));
    // The rows of an empty column can only be nulls.
    let copied = copied.filter(|(column, _)| !column.is_empty());
    match copied.map(|(_, it)| column_bytes(it)).sum::<usize>() <= most_bytes {
        true => Ok(take(columns, rows)?),
        false => Ok(repeats),
    }
}

/// A batch with the columns of `schema`, any of which may be repeated in it or in `columns`.
pub fn batch_with_repeats(
    schema: &SchemaRef,
    columns: Vec<ArrayRef>,
    count: usize,
) -> Result<RecordBatch, Fault> {
    let had_repeats = |field: &Field| matches!(field.data_type(), DataType::Dictionary(..));
    if !columns.iter().any(is_repeated) && !schema.fields().iter().any(|it| had_repeats(it)) {
        return batch(schema, columns, count);
    }
    let fields = (schema.fields().iter().zip(&columns))
        .map(|(field, column)| Field::clone(field).with_data_type(column.data_type().clone()));
    let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
    batch(&schema, columns, count)
}

pub fn column_bytes(column: &ArrayRef) -> usize {
    repeated::bytes(column, 0..column.len())
}

/// About how many bytes its rows take.
pub fn batch_bytes(rows: &RecordBatch) -> usize {
    rows.columns().iter().map(column_bytes).sum()
}

impl From<EvalError> for Fault {
    fn from(error: EvalError) -> Self {
        match error {
            EvalError::Failed(fault) => fault,
            EvalError::TooLarge => too_large(),
        }
    }
}

fn too_large() -> Fault {
    let Growth { rows, bytes } = Growth::ONE_ROW;
    let message = format!(
        "One row would become more than {rows} rows or {} MiB, through explode or joins to tables.",
        bytes >> 20
    );
    Fault::terminal(rtq_codes::TOO_MANY_ROWS_FROM_ONE, message)
}
