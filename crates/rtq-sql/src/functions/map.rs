//! Functions that make and read maps.

use std::sync::Arc;

use arrow::array::BooleanArray;
use rtq_formats::types::{list_of, map_of, map_parts, struct_of};

use super::elements::{as_key, common_element, element_type};
use crate::coerce::{Widening, is_orderable};
use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["map"],
        "key, value, ...",
        "A map of the arguments.",
        |c| {
            let count = c.args.len();
            if count % 2 == 1 {
                return Err(SqlError::new(
                    rtq_codes::WRONG_NUM_ARGS_WITHOUT_SUGGESTION,
                    "`map` takes a value for each key.",
                ));
            }
            let differing = |c: &Call, code| {
                c.mismatch(
                    code,
                    "the keys must have a common type, and so must the values",
                )
            };
            let key = c.unify((0..count).step_by(2)).map_err(|_| {
                differing(c, rtq_codes::DATATYPE_MISMATCH_CREATE_MAP_KEY_DIFF_TYPES)
            })?;
            let value = c.unify((1..count).step_by(2)).map_err(|_| {
                differing(c, rtq_codes::DATATYPE_MISMATCH_CREATE_MAP_VALUE_DIFF_TYPES)
            })?;
            c.rows(map_type(c, key, value)?, |a| {
                build(a.chunks(2).map(|pair| (&pair[0], &pair[1])))
            })
        },
    ),
    function(
        &["map_from_arrays"],
        "keys, values",
        "A map from two arrays of one length.",
        |c| {
            c.expect(&[ARRAY, ARRAY])?;
            c.strict(map_type(c, element_type(c, 0), element_type(c, 1))?, |a| {
                if a[0].list().len() != a[1].list().len() {
                    return Err(SqlError::new(
                        rtq_codes::MAP_KEY_VALUE_DIFF_SIZES,
                        "The arrays of keys and of values differ in length.",
                    ));
                }
                build(a[0].list().iter().zip(a[1].list()))
            })
        },
    ),
    function(
        &["map_from_entries"],
        "entries",
        "A map from an array of structs of a key and a value.",
        |c| match element_type(c.expect(&[ARRAY])?, 0) {
            DataType::Struct(pair) if pair.len() == 2 => c.strict(
                map_type(c, pair[0].data_type().clone(), pair[1].data_type().clone())?,
                |a| {
                    if a[0].list().iter().any(Value::is_null) {
                        return Ok(Value::Null);
                    }
                    build(
                        a[0].list()
                            .iter()
                            .map(|entry| (&entry.list()[0], &entry.list()[1])),
                    )
                },
            ),
            _ => Err(c.wrong_type(0, "an array of structs with two fields")),
        },
    ),
    function(
        &["map_concat"],
        "map, ...",
        "The entries of all the maps.",
        |c| {
            if !c.args.iter().all(|arg| MAP.accepts(arg.data_type())) {
                return Err(c.mismatch(
                    rtq_codes::DATATYPE_MISMATCH_MAP_CONCAT_DIFF_TYPES,
                    "the arguments must be maps",
                ));
            }
            let count = c.args.len();
            let returns = if count == 0 {
                map_of(STRING.into(), STRING.into())
            } else {
                c.unify(0..count)?
            };
            c.strict(returns, |a| {
                build(
                    a.iter()
                        .flat_map(Value::entries)
                        .map(|(key, value)| (key, value)),
                )
            })
        },
    ),
    function(&["map_keys"], "map", "The keys.", |c| {
        let (key, _) = parts(c.expect(&[MAP])?);
        c.strict(list_of(key), |a| {
            Ok(a[0]
                .entries()
                .iter()
                .map(|(key, _)| key.borrowed())
                .collect())
        })
    }),
    function(&["map_values"], "map", "The values.", |c| {
        let (_, value) = parts(c.expect(&[MAP])?);
        c.strict(list_of(value), |a| {
            Ok(a[0]
                .entries()
                .iter()
                .map(|(_, value)| value.borrowed())
                .collect())
        })
    }),
    function(
        &["map_entries"],
        "map",
        "An array of structs of a `key` and a `value`.",
        |c| {
            let (key, value) = parts(c.expect(&[MAP])?);
            c.strict(list_of(struct_of([("key", key), ("value", value)])), |a| {
                Ok(a[0]
                    .entries()
                    .iter()
                    .map(|(key, value)| Value::Struct(vec![key.borrowed(), value.borrowed()]))
                    .collect())
            })
        },
    ),
    function(
        &["map_contains_key"],
        "map, key",
        "Whether the map has the key.",
        |c| {
            if c.expect(&[MAP, ANY])?.data_type(1).is_null() {
                return Err(c.mismatch(
                    rtq_codes::DATATYPE_MISMATCH_NULL_TYPE,
                    "the key cannot be an untyped NULL",
                ));
            }
            with_key(c, Widening::Decimals)?.element(BOOLEAN, |maps, keys| {
                let found = maps.search(keys).map(|it| Some(it?.1.is_some()));
                Ok(Arc::new(found.collect::<BooleanArray>()))
            })
        },
    ),
];

/// The key and value types of the first argument.
fn parts(c: &Call) -> (DataType, DataType) {
    let (key, value) = map_parts(c.data_type(0)).unwrap_or((&DataType::Null, &DataType::Null));
    (key.clone(), value.clone())
}

fn map_type(c: &Call, key: DataType, value: DataType) -> Result<DataType> {
    if is_orderable(&key) {
        Ok(map_of(key, value))
    } else {
        Err(c.mismatch(
            rtq_codes::DATATYPE_MISMATCH_INVALID_MAP_KEY_TYPE,
            "a key cannot be or hold a map",
        ))
    }
}

fn build<'v>(entries: impl Iterator<Item = (&'v Value<'v>, &'v Value<'v>)>) -> Result<Value<'v>> {
    Value::map(
        entries
            .map(|(key, value)| (as_key(key), value.borrowed()))
            .collect(),
    )
}

/// Casts a map and a key for it to one key type.
pub(super) fn with_key<'c, 'a>(c: &'c mut Call<'a>, rule: Widening) -> Result<&'c mut Call<'a>> {
    let (key, value) = parts(c);
    let key = common_element(&key, c.data_type(1), rule).ok_or_else(|| {
        c.mismatch(
            rtq_codes::DATATYPE_MISMATCH_MAP_FUNCTION_DIFF_TYPES,
            "the key must have the type of the map's keys",
        )
    })?;
    c.cast(1, &key)?.cast(0, &map_of(key, value))
}
