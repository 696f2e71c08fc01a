//! Lambdas over arrays.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt32Array, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::compute::interleave;
use rtq_formats::types::list_of;

use super::elements::{Elements, pick};
use crate::coerce::{same_structure, sql_type};
use crate::function::LambdaCall;
use crate::function::prelude::*;
use crate::kernel::Arguments;

pub(super) fn transform(c: &mut LambdaCall) -> Result<Expr> {
    let element = c.arity(2..=2)?.array()?;
    let result = c.lambda(&[element, DataType::Int32], 1)?;
    c.call.lazy(list_of(result), |arguments| {
        let elements = Elements::of(&arguments.all(0)?)?;
        elements.to_lists(arguments.apply(1, &elements.with_indexes(), &elements.rows)?)
    })
}

pub(super) fn filter(c: &mut LambdaCall) -> Result<Expr> {
    let element = c.arity(2..=2)?.array()?;
    c.predicate(&[element.clone(), DataType::Int32], 1)?;
    c.call.lazy(list_of(element), |arguments| {
        let elements = Elements::of(&arguments.all(0)?)?;
        let keep = arguments.apply(1, &elements.with_indexes(), &elements.rows)?;
        let kept = elements.filtered(keep.as_boolean())?;
        kept.to_lists(kept.columns[0].clone())
    })
}

/// `decisive` is the lambda's result that settles a row's.
pub(super) fn quantify(c: &mut LambdaCall, decisive: bool) -> Result<Expr> {
    let element = c.arity(2..=2)?.array()?;
    c.predicate(&[element], 1)?;
    c.call.lazy(BOOLEAN, move |arguments| {
        let elements = Elements::of(&arguments.all(0)?)?;
        let mut results: Vec<_> = (0..arguments.rows())
            .map(|row| (!elements.is_null(row)).then_some(!decisive))
            .collect();
        let note = |results: &mut [Option<bool>], rows: &UInt32Array, answers: ArrayRef| {
            for (row, answer) in rows.values().iter().zip(answers.as_boolean()) {
                if results[*row as usize] != Some(decisive) && answer != Some(!decisive) {
                    results[*row as usize] = answer;
                }
            }
        };
        match arguments.apply(1, &elements.columns, &elements.rows) {
            Ok(answers) => note(&mut results, &elements.rows, answers),
            // Spark stops at the element that settles a row, so the failure may not count.
            Err(_) => {
                let mut open: Vec<_> = (0..arguments.rows()).collect();
                for step in 0.. {
                    open.retain(|row| {
                        step < elements.range(*row).len() && results[*row] != Some(decisive)
                    });
                    if open.is_empty() {
                        break;
                    }
                    let rows = row_numbers(&open);
                    note(
                        &mut results,
                        &rows,
                        arguments.apply(1, &[nth_elements(&elements, &open, step)?], &rows)?,
                    );
                }
            }
        }
        Ok(Arc::new(BooleanArray::from(results)))
    })
}

fn row_numbers(rows: &[usize]) -> UInt32Array {
    UInt32Array::from_iter_values(rows.iter().map(|row| *row as u32))
}

fn nth_elements(elements: &Elements, rows: &[usize], index: usize) -> Result<ArrayRef> {
    pick(
        &elements.columns[0],
        rows.iter()
            .map(|row| Some(elements.range(*row).start + index)),
    )
}

pub(super) fn aggregate(c: &mut LambdaCall) -> Result<Expr> {
    let element = c.arity(3..=4)?.array()?;
    let total = c.value()?;
    c.call.args.iter().try_for_each(Expr::require_all_fields)?;
    let merged = c.lambda(&[total.clone(), element], 2)?;
    if !same_structure(&merged, &total) {
        return Err(c.call.wrong_type(
            2,
            &format!("a lambda that gives {}, like the start", sql_type(&total)),
        ));
    }
    c.cast_lambda(&total)?;
    let returns = if c.has_more() {
        c.lambda(std::slice::from_ref(&total), 1)?
    } else {
        total
    };
    let units = c
        .call
        .args
        .last()
        .and_then(|lambda| lambda.args().last()?.units());
    Ok(c.call.lazy(returns, fold)?.with_units(units))
}

/// Takes one step in every row at a time. The longest arrays come first, so that those still going
/// are always the start of `totals`.
fn fold(arguments: &Arguments) -> Result<ArrayRef> {
    let elements = Elements::of(&arguments.all(0)?)?;
    let mut rows: Vec<_> = (0..arguments.rows())
        .filter(|row| !elements.is_null(*row))
        .collect();
    rows.sort_by_key(|row| std::cmp::Reverse(elements.range(*row).len()));
    let starts = match &elements.nulls {
        Some(valid) => arguments.selected(1, valid.inner())?,
        None => arguments.all(1)?,
    };
    let mut totals = pick(&starts, rows.iter().map(|row| Some(*row)))?;
    let mut parts = vec![new_null_array(starts.data_type(), 1)];
    let mut places = vec![(0, 0); rows.len()];
    for step in 0.. {
        let going = rows.partition_point(|row| elements.range(*row).len() > step);
        if going < totals.len() {
            (going..totals.len()).for_each(|index| places[index] = (parts.len(), index - going));
            parts.push(pick(&totals, (going..totals.len()).map(Some))?);
        }
        if going == 0 {
            break;
        }
        let variables = [
            totals.slice(0, going),
            nth_elements(&elements, &rows[..going], step)?,
        ];
        totals = arguments.apply(2, &variables, &row_numbers(&rows[..going]))?;
    }
    let mut results = interleave(
        &parts.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
        &places,
    )?;
    if arguments.len() == 4 {
        results = arguments.apply(3, &[results], &row_numbers(&rows))?;
    }
    let mut positions = vec![None; arguments.rows()];
    rows.iter()
        .enumerate()
        .for_each(|(position, row)| positions[*row] = Some(position));
    pick(&results, positions.into_iter())
}

pub(super) fn zip_with(c: &mut LambdaCall) -> Result<Expr> {
    let elements = [c.arity(3..=3)?.array()?, c.array()?];
    let result = c.lambda(&elements, 2)?;
    c.call.lazy(list_of(result), |arguments| {
        let sides = [
            Elements::of(&arguments.all(0)?)?,
            Elements::of(&arguments.all(1)?)?,
        ];
        let length = |row| {
            let is_null = sides.iter().any(|side| side.is_null(row));
            if is_null {
                0
            } else {
                sides[0].range(row).len().max(sides[1].range(row).len())
            }
        };
        let nulls = NullBuffer::union(sides[0].nulls.as_ref(), sides[1].nulls.as_ref());
        let pairs = Elements::with_lengths((0..arguments.rows()).map(length), nulls);
        let padded = |side: &Elements| {
            let positions = (0..arguments.rows()).flat_map(|row| {
                side.range(row)
                    .map(Some)
                    .chain(std::iter::repeat(None))
                    .take(length(row))
            });
            pick(&side.columns[0], positions)
        };
        pairs.to_lists(arguments.apply(
            2,
            &[padded(&sides[0])?, padded(&sides[1])?],
            &pairs.rows,
        )?)
    })
}
