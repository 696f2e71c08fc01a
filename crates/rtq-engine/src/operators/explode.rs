//! `explode`, `posexplode` and `inline`: a row for each element of an array or entry of a map.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, RecordBatch, UInt32Array, UInt32Builder};
use arrow::datatypes::{DataType, SchemaRef};

use super::growth::{batch_with_repeats, multiply};
use super::{EvalError, take};
use crate::faults::internal;

pub struct Exploded {
    /// The row of each element.
    parents: UInt32Array,
    positions: Int32Array,
    /// The element, or the key and the value.
    elements: Vec<ArrayRef>,
}

/// With `outer`, an empty or null collection gives one row of nulls.
pub fn explode(collections: &ArrayRef, outer: bool, limit: usize) -> Result<Exploded, EvalError> {
    let (offsets, values) = match collections.data_type() {
        DataType::List(_) => {
            let lists = collections.as_list::<i32>();
            (lists.value_offsets(), vec![lists.values().clone()])
        }
        DataType::Map(..) => {
            let maps = collections.as_map();
            (
                maps.value_offsets(),
                vec![maps.keys().clone(), maps.values().clone()],
            )
        }
        other => return Err(internal(format!("can't explode {other}")).into()),
    };
    let (mut parents, mut positions, mut elements) =
        (Vec::new(), Int32Array::builder(0), UInt32Builder::new());
    for (row, bounds) in offsets.windows(2).enumerate() {
        let length = if collections.is_valid(row) {
            bounds[1] - bounds[0]
        } else {
            0
        };
        if parents.len() + length as usize > limit {
            return Err(EvalError::TooLarge);
        }
        for position in 0..length {
            parents.push(row as u32);
            positions.append_value(position);
            elements.append_value((bounds[0] + position) as u32);
        }
        if length == 0 && outer {
            parents.push(row as u32);
            positions.append_null();
            elements.append_null();
        }
    }
    Ok(Exploded {
        parents: parents.into(),
        positions: positions.finish(),
        elements: take(&values, &elements.finish())?,
    })
}

impl Exploded {
    /// Each element after its row's `kept` columns. With `inline`, a struct's fields take its place.
    pub fn beside(
        self,
        kept: &[ArrayRef],
        position: bool,
        inline: bool,
        schema: &SchemaRef,
    ) -> Result<RecordBatch, EvalError> {
        let mut columns = multiply(kept, &self.parents)?;
        if position {
            columns.push(Arc::new(self.positions));
        }
        match self
            .elements
            .first()
            .and_then(|element| element.as_struct_opt())
        {
            Some(structs) if inline => {
                // Taking a null index makes every field of a null struct null.
                let valid =
                    (0..structs.len()).map(|row| structs.is_valid(row).then_some(row as u32));
                columns.extend(take(structs.columns(), &valid.collect())?);
            }
            _ => columns.extend(self.elements),
        }
        Ok(batch_with_repeats(schema, columns, self.parents.len())?)
    }
}
