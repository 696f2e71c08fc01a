//! The elements of a column of arrays or maps, laid end to end, and the way back.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int32Array, ListArray, MapArray, StructArray,
    UInt32Array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{filter, take};
use arrow::datatypes::{DataType, Field};
use rtq_formats::types::map_of;

use crate::Result;

pub(super) struct Elements {
    /// An array's elements, or a map's keys and values. A null row has none.
    pub columns: Vec<ArrayRef>,
    /// The row that each element is in.
    pub rows: UInt32Array,
    offsets: OffsetBuffer<i32>,
    pub nulls: Option<NullBuffer>,
}

impl Elements {
    pub fn of(array: &ArrayRef) -> Result<Self> {
        let (offsets, columns) = match array.as_map_opt() {
            Some(maps) => (maps.offsets(), maps.entries().columns()),
            None => {
                let lists = array.as_list::<i32>();
                (lists.offsets(), std::slice::from_ref(lists.values()))
            }
        };
        let range = |row: usize| {
            if array.is_valid(row) {
                offsets[row] as u32..offsets[row + 1] as u32
            } else {
                0..0
            }
        };
        let mut elements = Self::with_lengths(
            (0..array.len()).map(|row| range(row).len()),
            array.nulls().cloned(),
        );
        elements.columns = if elements.rows.len() == columns[0].len() {
            columns.to_vec()
        } else {
            let used = UInt32Array::from_iter_values((0..array.len()).flat_map(range));
            columns
                .iter()
                .map(|column| take(column, &used, None))
                .collect::<Result<_, _>>()?
        };
        Ok(elements)
    }

    /// The layout alone, with no columns yet.
    pub fn with_lengths(lengths: impl Iterator<Item = usize>, nulls: Option<NullBuffer>) -> Self {
        let offsets = OffsetBuffer::<i32>::from_lengths(lengths);
        let rows = offsets
            .lengths()
            .enumerate()
            .flat_map(|(row, length)| std::iter::repeat_n(row as u32, length));
        Self {
            columns: Vec::new(),
            rows: rows.collect::<Vec<_>>().into(),
            offsets,
            nulls,
        }
    }

    pub fn row_count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Where a row's elements are.
    pub fn range(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// Each element of an array, and its index there.
    pub fn with_indexes(&self) -> [ArrayRef; 2] {
        let indexes = self.offsets.lengths().flat_map(|length| 0..length as i32);
        [
            self.columns[0].clone(),
            Arc::new(Int32Array::from(indexes.collect::<Vec<_>>())),
        ]
    }

    pub fn filtered(&self, keep: &BooleanArray) -> Result<Self> {
        let kept = |row| {
            self.range(row)
                .filter(|index| keep.is_valid(*index) && keep.value(*index))
                .count()
        };
        let mut elements = Self::with_lengths((0..self.row_count()).map(kept), self.nulls.clone());
        elements.columns = self
            .columns
            .iter()
            .map(|column| filter(column, keep))
            .collect::<Result<_, _>>()?;
        Ok(elements)
    }

    /// Arrays of the same lengths, with these elements.
    pub fn to_lists(&self, values: ArrayRef) -> Result<ArrayRef> {
        let element = Field::new_list_field(values.data_type().clone(), true);
        Ok(Arc::new(ListArray::try_new(
            element.into(),
            self.offsets.clone(),
            values,
            self.nulls.clone(),
        )?))
    }

    /// Maps of the same sizes, with these entries.
    pub fn to_maps(&self, keys: ArrayRef, values: ArrayRef) -> Result<ArrayRef> {
        let DataType::Map(entry, _) = map_of(keys.data_type().clone(), values.data_type().clone())
        else {
            unreachable!("a map's type is a map")
        };
        let DataType::Struct(fields) = entry.data_type() else {
            unreachable!("a map's entries are structs")
        };
        let entries = StructArray::try_new(fields.clone(), vec![keys, values], None)?;
        Ok(Arc::new(MapArray::try_new(
            entry,
            self.offsets.clone(),
            entries,
            self.nulls.clone(),
            false,
        )?))
    }
}

/// The values at these positions, and null where there is none.
pub(super) fn pick(
    values: &ArrayRef,
    positions: impl Iterator<Item = Option<usize>>,
) -> Result<ArrayRef> {
    let positions: UInt32Array = positions
        .map(|position| position.map(|position| position as u32))
        .collect();
    Ok(take(values, &positions, None)?)
}
