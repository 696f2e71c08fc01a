//! Lambdas over maps.

use std::collections::HashMap;

use arrow::array::{Array, AsArray};
use arrow::buffer::NullBuffer;
use arrow::compute::interleave;
use rtq_formats::types::map_of;

use super::elements::{Elements, pick};
use crate::coerce::{Widening, widen};
use crate::function::LambdaCall;
use crate::function::prelude::*;
use crate::value::Reader;

pub(super) fn transform_keys(c: &mut LambdaCall) -> Result<Expr> {
    let entry = c.arity(2..=2)?.map()?;
    let key = c.lambda(&entry, 2)?;
    if matches!(key, DataType::Map(..)) {
        return Err(c.call.mismatch(
            rtq_codes::DATATYPE_MISMATCH_INVALID_MAP_KEY_TYPE,
            "a key cannot be a map",
        ));
    }
    c.call.lazy(map_of(key, entry[1].clone()), |arguments| {
        let entries = Elements::of(&arguments.all(0)?)?;
        let keys = arguments.apply(1, &entries.columns, &entries.rows)?;
        let reader = Reader::new(&keys);
        for row in 0..arguments.rows() {
            Value::map(
                entries
                    .range(row)
                    .map(|index| (reader.get(index), Value::Null))
                    .collect(),
            )?;
        }
        entries.to_maps(keys.clone(), entries.columns[1].clone())
    })
}

pub(super) fn transform_values(c: &mut LambdaCall) -> Result<Expr> {
    let entry = c.arity(2..=2)?.map()?;
    let value = c.lambda(&entry, 2)?;
    c.call.lazy(map_of(entry[0].clone(), value), |arguments| {
        let entries = Elements::of(&arguments.all(0)?)?;
        entries.to_maps(
            entries.columns[0].clone(),
            arguments.apply(1, &entries.columns, &entries.rows)?,
        )
    })
}

pub(super) fn filter(c: &mut LambdaCall) -> Result<Expr> {
    let entry = c.arity(2..=2)?.map()?;
    c.predicate(&entry, 2)?;
    c.call.lazy(c.call.data_type(0).clone(), |arguments| {
        let entries = Elements::of(&arguments.all(0)?)?;
        let kept = entries.filtered(
            arguments
                .apply(1, &entries.columns, &entries.rows)?
                .as_boolean(),
        )?;
        kept.to_maps(kept.columns[0].clone(), kept.columns[1].clone())
    })
}

pub(super) fn zip_with(c: &mut LambdaCall) -> Result<Expr> {
    let ([left_key, left], [right_key, right]) = (c.arity(3..=3)?.map()?, c.map()?);
    let key = widen(&left_key, &right_key, Widening::Decimals).ok_or_else(|| {
        c.call.mismatch(
            rtq_codes::DATATYPE_MISMATCH_MAP_ZIP_WITH_DIFF_TYPES,
            "the keys have no common type",
        )
    })?;
    c.call.require_orderable(&key)?;
    c.call
        .cast(0, &map_of(key.clone(), left.clone()))?
        .cast(1, &map_of(key.clone(), right.clone()))?;
    let value = c.lambda(&[key.clone(), left, right], 3)?;
    c.call.lazy(map_of(key, value), |arguments| {
        let sides = [
            Elements::of(&arguments.all(0)?)?,
            Elements::of(&arguments.all(1)?)?,
        ];
        let (mut lengths, mut keys, mut matches) = (Vec::new(), Vec::new(), Vec::new());
        let readers = sides.each_ref().map(|side| Reader::new(&side.columns[0]));
        for row in 0..arguments.rows() {
            let mut places = HashMap::new();
            for side in (0..2).filter(|_| !sides.iter().any(|side| side.is_null(row))) {
                for index in sides[side].range(row) {
                    let place = *places.entry(readers[side].get(index)).or_insert_with(|| {
                        keys.push((side, index));
                        matches.push([None, None]);
                        keys.len() - 1
                    });
                    matches[place][side].get_or_insert(index);
                }
            }
            lengths.push(places.len());
        }
        let nulls = NullBuffer::union(sides[0].nulls.as_ref(), sides[1].nulls.as_ref());
        let merged = Elements::with_lengths(lengths.into_iter(), nulls);
        let keys = interleave(
            &sides.each_ref().map(|side| &side.columns[0] as &dyn Array),
            &keys,
        )?;
        let values = |side: usize| {
            pick(
                &sides[side].columns[1],
                matches.iter().map(|found| found[side]),
            )
        };
        merged.to_maps(
            keys.clone(),
            arguments.apply(2, &[keys, values(0)?, values(1)?], &merged.rows)?,
        )
    })
}
