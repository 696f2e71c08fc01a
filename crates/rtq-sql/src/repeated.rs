//! Columns whose rows are repeated without being copied, as an order is for each of its items.
//!
//! Such a column is an Arrow dictionary: the original column, and a row number for each row. None of
//! Spark's types is a dictionary, so the two can't be confused.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, DictionaryArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, UInt32Type};

use crate::Result;

/// A column's values, whether it is repeated or not.
#[derive(Clone, Copy)]
pub(crate) struct Parts<'a> {
    pub values: &'a ArrayRef,
    pub rows: Option<&'a UInt32Array>,
}

impl<'a> Parts<'a> {
    pub fn of(column: &'a ArrayRef) -> Self {
        let repeated = column.as_dictionary_opt::<UInt32Type>();
        Self {
            values: repeated.map_or(column, DictionaryArray::values),
            rows: repeated.map(DictionaryArray::keys),
        }
    }

    pub fn len(self) -> usize {
        self.rows.map_or(self.values.len(), UInt32Array::len)
    }

    /// Where a row's value is. A row with none is null.
    pub fn value_index(self, row: usize) -> Option<usize> {
        match self.rows {
            Some(rows) => rows.is_valid(row).then(|| rows.value(row) as usize),
            None => Some(row),
        }
    }

    /// A column with the same rows, over other values.
    pub fn with_values(self, values: ArrayRef) -> Result<ArrayRef> {
        match self.rows {
            Some(rows) => repeat(&values, rows),
            None => Ok(values),
        }
    }
}

pub fn is_repeated(column: &ArrayRef) -> bool {
    matches!(column.data_type(), DataType::Dictionary(..))
}

/// The given rows of the column, which may itself be repeated.
pub fn repeat(column: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    if is_repeated(column) {
        return Ok(take(column, rows, None)?);
    }
    Ok(Arc::new(DictionaryArray::try_new(
        rows.clone(),
        column.clone(),
    )?))
}

/// An ordinary column with the same rows. It takes [`bytes`], so check those first.
pub fn expand(column: &ArrayRef) -> Result<ArrayRef> {
    let Parts { values, rows } = Parts::of(column);
    let Some(rows) = rows else {
        return Ok(column.clone());
    };
    let is_range = rows.null_count() == 0 && rows.values().windows(2).all(|it| it[0] + 1 == it[1]);
    match rows.values().first() {
        Some(&first) if is_range => Ok(values.slice(first as usize, rows.len())),
        _ => Ok(take(values, rows, None)?),
    }
}

/// About how many bytes a copy of these rows takes. Unlike Arrow's figures, it leaves out the rest
/// of a buffer that they are a slice of.
pub fn bytes(column: &dyn Array, rows: Range<usize>) -> usize {
    const OFFSET: usize = size_of::<i32>();
    let count = rows.len();
    let span = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    match column.data_type() {
        DataType::Utf8 => count * OFFSET + span(column.as_string::<i32>().value_offsets()).len(),
        DataType::Binary => count * OFFSET + span(column.as_binary::<i32>().value_offsets()).len(),
        DataType::List(_) => {
            let lists = column.as_list::<i32>();
            count * OFFSET + bytes(lists.values(), span(lists.value_offsets()))
        }
        DataType::Map(..) => {
            let maps = column.as_map();
            count * OFFSET + bytes(maps.entries(), span(maps.value_offsets()))
        }
        DataType::Struct(_) => (column.as_struct().columns().iter())
            .map(|field| bytes(field, rows.clone()))
            .sum(),
        DataType::Dictionary(..) => {
            let repeated = column.as_dictionary::<UInt32Type>();
            let values = repeated.values();
            if let Some(width) = values.data_type().primitive_width() {
                return count * width;
            }
            (repeated.keys().values()[rows].chunk_by(|a, b| a == b))
                .map(|run| run.len() * bytes(values, run[0] as usize..run[0] as usize + 1))
                .sum()
        }
        other => count * other.primitive_width().unwrap_or(1),
    }
}

/// Rows that follow each other and repeat the same values in every column.
pub(crate) struct Runs {
    /// The first row of each run.
    pub firsts: UInt32Array,
    /// The run that each row is in.
    pub numbers: UInt32Array,
}

impl Runs {
    /// `None` unless all the columns are repeated, and some run has two rows.
    pub fn of(columns: &[ArrayRef]) -> Option<Self> {
        let parts = Vec::from_iter(columns.iter().map(Parts::of));
        if parts.iter().any(|it| it.rows.is_none()) {
            return None;
        }
        let count = parts.first()?.len();
        let (mut firsts, mut numbers) = (Vec::new(), Vec::with_capacity(count));
        for row in 0..count {
            if row == 0
                || parts
                    .iter()
                    .any(|it| it.value_index(row) != it.value_index(row - 1))
            {
                firsts.push(row as u32);
            }
            numbers.push(firsts.len() as u32 - 1);
        }
        (firsts.len() < count).then(|| Self {
            firsts: firsts.into(),
            numbers: numbers.into(),
        })
    }
}
