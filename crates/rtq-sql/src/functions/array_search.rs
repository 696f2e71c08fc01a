//! Functions that compare the elements of arrays.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, BooleanArray, Int64Array};
use rtq_formats::types::list_of;

use super::elements::{as_key, common_element, element_type, same_type, with_element};
use crate::coerce::Widening;
use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["array_contains"],
        "array, value",
        "Whether the value is there; null if it is not, but a null is.",
        |c| {
            searching(c)?.element(BOOLEAN, |arrays, values| {
                let nulls = arrays.keys.logical_nulls();
                let has_null = |range: Range<usize>| {
                    (nulls.as_ref())
                        .is_some_and(|it| it.slice(range.start, range.len()).null_count() > 0)
                };
                let found = arrays.search(values).map(|searched| {
                    let (range, found) = searched?;
                    (found.is_some() || !has_null(range)).then_some(found.is_some())
                });
                Ok(Arc::new(found.collect::<BooleanArray>()))
            })
        },
    ),
    function(
        &["array_position"],
        "array, value",
        "The first index of the value, from 1, or 0.",
        |c| {
            searching(c)?.element(LONG, |arrays, values| {
                let positions = arrays.search(values).map(|searched| {
                    let (range, found) = searched?;
                    Some(found.map_or(0, |at| at - range.start + 1) as i64)
                });
                Ok(Arc::new(positions.collect::<Int64Array>()))
            })
        },
    ),
    function(
        &["array_remove"],
        "array, value",
        "The elements that do not equal the value.",
        |c| {
            same_type(searching(c)?, |a| {
                Ok(a[0]
                    .list()
                    .iter()
                    .filter(|element| **element != a[1])
                    .map(Value::borrowed)
                    .collect())
            })
        },
    ),
    function(
        &["array_min", "array_max"],
        "array",
        "The least or greatest element that is not null.",
        |c| {
            let (element, greatest) = (element_type(c.expect(&[ARRAY])?, 0), c.name == "array_max");
            c.require_orderable(&element)?;
            c.strict(element, move |a| {
                let elements = a[0].list().iter().filter_map(Value::non_null);
                // Of equal elements, such as 0.0 and -0.0, the first wins.
                Ok(if greatest {
                    elements.rev().max()
                } else {
                    elements.min()
                }
                .map(Value::borrowed)
                .into())
            })
        },
    ),
    function(
        &["array_distinct"],
        "array",
        "The first of each set of equal elements.",
        |c| {
            c.expect(&[ARRAY])?;
            c.require_orderable(c.data_type(0))?;
            same_type(c, |a| Ok(distinct(a[0].list().iter())))
        },
    ),
    function(
        &["array_union"],
        "array1, array2",
        "The distinct elements of both.",
        |c| {
            same_type(two_arrays(c)?, |a| {
                Ok(distinct(a.iter().flat_map(Value::list)))
            })
        },
    ),
    function(
        &["array_intersect"],
        "array1, array2",
        "The distinct elements of the first that are in the second.",
        |c| same_type(two_arrays(c)?, |a| Ok(distinct(filtered(a, true)))),
    ),
    function(
        &["array_except"],
        "array1, array2",
        "The distinct elements of the first that are not in the second.",
        |c| same_type(two_arrays(c)?, |a| Ok(distinct(filtered(a, false)))),
    ),
    function(
        &["arrays_overlap"],
        "array1, array2",
        "Whether they share an element; null if a null leaves that open.",
        |c| {
            two_arrays(c)?.strict(BOOLEAN, |a| {
                let is_open =
                    a.iter().any(has_null) && !a.iter().any(|array| array.list().is_empty());
                Ok(found_or_unknown(
                    filtered(a, true).any(|element| !element.is_null()),
                    is_open,
                ))
            })
        },
    ),
];

fn has_null(array: &Value) -> bool {
    array.list().iter().any(Value::is_null)
}

fn found_or_unknown(found: bool, is_open: bool) -> Value<'static> {
    (found || !is_open).then_some(found).into()
}

fn distinct<'v>(elements: impl Iterator<Item = &'v Value<'v>>) -> Value<'v> {
    let mut seen = HashSet::new();
    elements
        .filter(|element| seen.insert(*element))
        .map(as_key)
        .collect()
}

/// The elements of the first array that are, or are not, in the second.
fn filtered<'v>(a: &'v [Value<'v>], present: bool) -> impl Iterator<Item = &'v Value<'v>> {
    let second: HashSet<_> = a[1].list().iter().collect();
    a[0].list()
        .iter()
        .filter(move |element| second.contains(element) == present)
}

fn searching<'c, 'a>(c: &'c mut Call<'a>) -> Result<&'c Call<'a>> {
    if c.arity(2..=2)?.name == "array_contains"
        && c.args.iter().any(|arg| arg.data_type().is_null())
    {
        return Err(c.mismatch(
            rtq_codes::DATATYPE_MISMATCH_NULL_TYPE,
            "an argument cannot be an untyped NULL",
        ));
    }
    let array = with_element(
        c,
        1,
        if c.name == "array_contains" {
            Widening::Decimals
        } else {
            Widening::Tightest
        },
    )?;
    c.require_orderable(&array)?;
    Ok(c)
}

fn two_arrays<'c, 'a>(c: &'c mut Call<'a>) -> Result<&'c Call<'a>> {
    c.arity(2..=2)?;
    let array = common_element(&element_type(c, 0), &element_type(c, 1), Widening::Tightest)
        .map(list_of)
        .filter(|_| (0..2).all(|index| ARRAY.accepts(c.data_type(index))));
    let array = array.ok_or_else(|| {
        c.mismatch(
            rtq_codes::DATATYPE_MISMATCH_BINARY_ARRAY_DIFF_TYPES,
            "the arguments must be arrays of one type",
        )
    })?;
    c.require_orderable(&array)?;
    Ok(c.cast(0, &array)?.cast(1, &array)?)
}
