//! The stated limits on SQL and on the values that it makes. `docs/reference/limits.md` lists them.

use arrow::datatypes::DataType;

use crate::{Result, SqlError};

pub const MAX_SQL_BYTES: usize = 256 << 10;
/// Brackets, calls and operators inside one another. A chain of AND or OR counts its logarithm.
pub const MAX_NESTING: usize = 200;
/// The nodes and the depth of one expression, once implicit casts are in and columns substituted.
pub const MAX_EXPRESSION_SIZE: usize = 50_000;
pub const MAX_EXPRESSION_DEPTH: usize = 600;
pub const MAX_TYPE_SIZE: usize = 10_000;
pub const MAX_TYPE_DEPTH: usize = 64;
/// All the constants that one session computes.
pub const MAX_CONSTANT_BYTES: usize = 16 << 20;
/// One string or binary value.
pub const MAX_VALUE_BYTES: usize = 16 << 20;
/// One array or map.
pub const MAX_VALUE_ELEMENTS: usize = 1 << 20;
/// One expression's results for a whole batch.
pub const MAX_COLUMN_BYTES: usize = 256 << 20;
/// Past this, a part of an expression is evaluated on fewer rows at a time.
const MAX_BATCH_BYTES: usize = 16 << 20;

/// Call this before making a string or binary value whose size an argument decides.
pub fn check_bytes(bytes: usize) -> Result<()> {
    check_value(bytes, MAX_VALUE_BYTES, "bytes")
}

/// Call this before making an array or map whose length an argument decides.
pub fn check_elements(elements: usize) -> Result<()> {
    check_value(elements, MAX_VALUE_ELEMENTS, "elements")
}

pub(crate) fn check_column(bytes: usize) -> Result<()> {
    check_value(bytes, MAX_COLUMN_BYTES, "bytes")
}

/// As `check_column`, with a lower limit if there are `rows` to spread the bytes over.
pub(crate) fn check_batch(bytes: usize, rows: usize) -> Result<()> {
    if rows > 1 && bytes > MAX_BATCH_BYTES {
        return Err(SqlError::new(
            rtq_codes::BATCH_TOO_LARGE,
            "The results of these rows are too large for one batch.",
        ));
    }
    check_column(bytes)
}

fn check_value(size: usize, limit: usize, unit: &str) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    Err(SqlError::new(
        rtq_codes::VALUE_TOO_LARGE,
        format!("The result would pass the limit of {limit} {unit}."),
    ))
}

pub(crate) fn too_complex(what: &str, limit: usize) -> SqlError {
    SqlError::new(
        rtq_codes::QUERY_TOO_COMPLEX,
        format!("{what} is past the limit of {limit}."),
    )
}

pub(crate) fn check_expression_size(size: usize) -> Result<()> {
    if size > MAX_EXPRESSION_SIZE {
        return Err(too_complex(
            "The size of this expression",
            MAX_EXPRESSION_SIZE,
        ));
    }
    Ok(())
}

/// Types share their parts, so a short query can double one many times over.
pub(crate) fn check_type(data_type: &DataType) -> Result<()> {
    fn visit(data_type: &DataType, depth: usize, size: &mut usize) -> Result<()> {
        *size += 1;
        if *size > MAX_TYPE_SIZE {
            return Err(too_complex(
                "The number of fields in this type",
                MAX_TYPE_SIZE,
            ));
        }
        if depth > MAX_TYPE_DEPTH {
            return Err(too_complex("The nesting of this type", MAX_TYPE_DEPTH));
        }
        match data_type {
            DataType::List(element) => visit(element.data_type(), depth + 1, size),
            DataType::Map(entries, _) => visit(entries.data_type(), depth, size),
            DataType::Struct(fields) => fields
                .iter()
                .try_for_each(|field| visit(field.data_type(), depth + 1, size)),
            _ => Ok(()),
        }
    }
    visit(data_type, 0, &mut 0)
}
