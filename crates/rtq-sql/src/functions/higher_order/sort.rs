//! `array_sort`, in the natural order or by a lambda.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use arrow::datatypes::Int32Type;
use rtq_formats::types::list_of;

use super::elements::{Elements, pick};
use crate::function::LambdaCall;
use crate::function::prelude::*;
use crate::kernel::Arguments;

pub(super) fn array_sort(c: &mut LambdaCall) -> Result<Expr> {
    let element = c.arity(1..=2)?.array()?;
    if !c.has_more() {
        c.call.require_orderable(&element)?;
        return c.call.strict(list_of(element), |a| {
            let mut values = a[0].list().to_vec();
            values.sort_by(|a, b| (a.is_null(), a).cmp(&(b.is_null(), b)));
            Ok(values.into())
        });
    }
    if c.lambda(&[element.clone(), element.clone()], 2)? != DataType::Int32 {
        return Err(c.call.mismatch(
            rtq_codes::DATATYPE_MISMATCH_UNEXPECTED_RETURN_TYPE,
            "the lambda must give an INT",
        ));
    }
    c.call.lazy(list_of(element), merge_sort)
}

/// Two sorted runs of one row that are being merged.
struct Merge {
    row: u32,
    left: Range<usize>,
    right: Range<usize>,
    /// Where the next element goes.
    next: usize,
}

/// A stable merge sort that advances every merge of every row with one call of the lambda. Unlike
/// the standard library's sort, it doesn't mind a comparator that contradicts itself.
fn merge_sort(arguments: &Arguments) -> Result<ArrayRef> {
    let elements = Elements::of(&arguments.all(0)?)?;
    let values = &elements.columns[0];
    let mut order: Vec<_> = (0..values.len()).collect();
    let mut width = 1;
    loop {
        let mut merges = pair_runs(&elements, width);
        if merges.is_empty() {
            return elements.to_lists(pick(values, order.into_iter().map(Some))?);
        }
        let runs = order.clone();
        while !merges.is_empty() {
            // Java asks whether the later element goes before the earlier one.
            let later = pick(
                values,
                merges.iter().map(|merge| Some(runs[merge.right.start])),
            )?;
            let earlier = pick(
                values,
                merges.iter().map(|merge| Some(runs[merge.left.start])),
            )?;
            let rows = UInt32Array::from_iter_values(merges.iter().map(|merge| merge.row));
            let signs = arguments.apply(1, &[later, earlier], &rows)?;
            for (merge, sign) in merges.iter_mut().zip(signs.as_primitive::<Int32Type>()) {
                let sign = sign.ok_or_else(|| {
                    SqlError::new(
                        rtq_codes::COMPARATOR_RETURNS_NULL,
                        "The lambda of `array_sort` gave null.",
                    )
                })?;
                let run = if sign < 0 {
                    &mut merge.right
                } else {
                    &mut merge.left
                };
                order[merge.next] = runs[run.start];
                (run.start, merge.next) = (run.start + 1, merge.next + 1);
                if merge.left.is_empty() {
                    merge.left = merge.right.clone();
                    merge.right = 0..0;
                }
                if merge.right.is_empty() {
                    order[merge.next..][..merge.left.len()]
                        .copy_from_slice(&runs[merge.left.clone()]);
                }
            }
            merges.retain(|merge| !merge.right.is_empty());
        }
        width *= 2;
    }
}

fn pair_runs(elements: &Elements, width: usize) -> Vec<Merge> {
    let of_row = |row: usize| {
        let Range { start, end } = elements.range(row);
        (start..end.saturating_sub(width))
            .step_by(2 * width)
            .map(move |next| Merge {
                row: row as u32,
                left: next..next + width,
                right: next + width..end.min(next + 2 * width),
                next,
            })
    };
    (0..elements.row_count()).flat_map(of_row).collect()
}
