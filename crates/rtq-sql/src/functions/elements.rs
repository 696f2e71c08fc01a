//! What the functions on arrays and maps share: the types of elements, and their indexes.

use rtq_formats::types::list_of;

use crate::coerce::{Widening, widen};
use crate::function::prelude::*;

/// Refuses a first argument that is not an array, even an untyped NULL.
pub(super) fn require_array<'c, 'a>(c: &'c mut Call<'a>) -> Result<&'c mut Call<'a>> {
    if ARRAY.accepts(c.data_type(0)) {
        Ok(c)
    } else {
        Err(c.wrong_type(0, "an array"))
    }
}

/// Of an argument that is an array.
pub(super) fn element_type(c: &Call, index: usize) -> DataType {
    match c.data_type(index) {
        DataType::List(element) => element.data_type().clone(),
        _ => DataType::Null,
    }
}

/// A strict function whose result has the type of its first argument.
pub(super) fn same_type(
    c: &Call,
    kernel: for<'v> fn(&'v [Value<'v>]) -> Result<Value<'v>>,
) -> Result<Expr> {
    c.strict(c.data_type(0).clone(), kernel)
}

pub(super) fn index_of_zero() -> SqlError {
    SqlError::new(
        rtq_codes::INVALID_INDEX_OF_ZERO,
        "The index cannot be 0: the first is 1, and the last is -1.",
    )
}

pub(super) fn flatten<'v>(arrays: &'v [Value<'v>]) -> Result<Value<'v>> {
    if arrays.iter().any(Value::is_null) {
        return Ok(Value::Null);
    }
    check_elements(arrays.iter().map(|array| array.list().len()).sum())?;
    Ok(arrays
        .iter()
        .flat_map(Value::list)
        .map(Value::borrowed)
        .collect())
}

/// Spark keeps -0.0 as 0.0 in a set, and among a map's keys.
pub(super) fn as_key<'v>(value: &'v Value) -> Value<'v> {
    match value {
        Value::Float(number) => Value::Float(number + 0.0),
        Value::List(elements) => elements.iter().map(as_key).collect(),
        Value::Struct(fields) => Value::Struct(fields.iter().map(as_key).collect()),
        other => other.borrowed(),
    }
}

/// Spark's collection functions keep its older rule, that an integer widens to FLOAT.
pub(super) fn common_element(
    left: &DataType,
    right: &DataType,
    rule: Widening,
) -> Option<DataType> {
    match (left, right) {
        (DataType::Float32, other) | (other, DataType::Float32) if other.is_integer() => {
            Some(DataType::Float32)
        }
        _ => widen(left, right, rule),
    }
}

/// Casts the first argument, an array, and a value for it to one element type, and gives the array's type.
pub(super) fn with_element(c: &mut Call, value: usize, rule: Widening) -> Result<DataType> {
    require_array(c)?;
    let element = common_element(&element_type(c, 0), c.data_type(value), rule);
    let element = element.ok_or_else(|| {
        c.mismatch(
            rtq_codes::DATATYPE_MISMATCH_ARRAY_FUNCTION_DIFF_TYPES,
            "the value must have the type of the array's elements",
        )
    })?;
    let array = list_of(element.clone());
    c.cast(0, &array)?.cast(value, &element)?;
    Ok(array)
}
