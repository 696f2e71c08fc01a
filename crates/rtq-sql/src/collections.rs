//! Finds elements in a column of arrays or maps, without copying the collections.

use std::collections::HashMap;
use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;

use crate::Result;
use crate::repeated::Parts;
use crate::value::{Reader, Value};

/// A collection of more elements than this gets a hash index, once it has been searched this often.
const INDEX_AFTER: usize = 16;

/// The column may be repeated.
pub(crate) struct Collections<'a> {
    parts: Parts<'a>,
    offsets: &'a [i32],
    /// An array's elements, or a map's keys.
    pub keys: &'a ArrayRef,
    /// An array's elements, or a map's values.
    values: &'a ArrayRef,
}

impl<'a> Collections<'a> {
    pub fn of(column: &'a ArrayRef) -> Self {
        let parts = Parts::of(column);
        let (offsets, keys, values) = match parts.values.as_map_opt() {
            Some(maps) => (maps.value_offsets(), maps.keys(), maps.values()),
            None => {
                let lists = parts.values.as_list::<i32>();
                (lists.value_offsets(), lists.values(), lists.values())
            }
        };
        Self {
            parts,
            offsets,
            keys,
            values,
        }
    }

    /// Where each row's elements are, unless its collection is null.
    pub fn ranges(&self) -> impl Iterator<Item = Option<Range<usize>>> {
        let nulls = self.parts.values.nulls();
        (0..self.parts.len()).map(move |row| {
            let at = self.parts.value_index(row)?;
            (nulls.is_none_or(|nulls| nulls.is_valid(at)))
                .then(|| self.offsets[at] as usize..self.offsets[at + 1] as usize)
        })
    }

    /// An element of each array, or null. `offset` finds it from the array's length and the row's integer.
    pub fn pick_by(
        &self,
        indexes: &ArrayRef,
        offset: impl Fn(usize, i64) -> Result<Option<usize>>,
    ) -> Result<ArrayRef> {
        let indexes = Reader::new(indexes);
        let rows = self.ranges().enumerate();
        self.pick(rows.map(|(row, range)| match (range, indexes.get(row)) {
            (Some(range), Value::Int(index)) => {
                Ok(offset(range.len(), index)?.map(|offset| range.start + offset))
            }
            _ => Ok(None),
        }))
    }

    fn pick(&self, positions: impl Iterator<Item = Result<Option<usize>>>) -> Result<ArrayRef> {
        let positions = positions.map(|position| Ok(position?.map(|position| position as u32)));
        let positions = positions.collect::<Result<UInt32Array>>()?;
        Ok(take(self.values, &positions, None)?)
    }

    /// For each row, its elements and the position of the first that equals its `wanted` value.
    /// `None` if the collection or the value is null.
    pub fn search(
        &self,
        wanted: &'a ArrayRef,
    ) -> impl Iterator<Item = Option<(Range<usize>, Option<usize>)>> {
        let (keys, wanted) = (Reader::new(self.keys), Reader::new(wanted));
        let (mut last, mut searches, mut index) = (0..0, 0, HashMap::new());
        self.ranges().enumerate().map(move |(row, range)| {
            let (range, wanted) = range.zip(Some(wanted.get(row)).filter(|it| !it.is_null()))?;
            if range != last {
                (last, searches) = (range.clone(), 0);
            }
            searches += 1;
            if searches < INDEX_AFTER || range.len() <= INDEX_AFTER {
                let found = range.clone().find(|at| keys.get(*at) == wanted);
                return Some((range, found));
            }
            if searches == INDEX_AFTER {
                index = range.clone().rev().map(|at| (keys.get(at), at)).collect();
            }
            Some((range, index.get(&wanted).copied()))
        })
    }

    /// Each map's value for its row's key.
    pub fn look_up(&self, keys: &'a ArrayRef) -> Result<ArrayRef> {
        self.pick((self.search(keys)).map(|found| Ok(found.and_then(|(_, at)| at))))
    }
}
