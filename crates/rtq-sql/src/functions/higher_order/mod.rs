//! Functions that take a lambda. Each calls it on the elements of all rows at once.

mod arrays;
mod elements;
mod maps;
mod sort;

use crate::function::LambdaCall;
use crate::function::{Binding, Function};
use crate::{Expr, Result};

pub const FUNCTIONS: &[Function] = &[
    lambda(
        &["transform"],
        "array, (x[, i]) -> y",
        "The lambda's result for each element.",
        arrays::transform,
    ),
    lambda(
        &["filter"],
        "array, (x[, i]) -> condition",
        "The elements for which the condition is true.",
        arrays::filter,
    ),
    lambda(
        &["exists"],
        "array, x -> condition",
        "Whether the condition holds for some element.",
        |c| arrays::quantify(c, true),
    ),
    lambda(
        &["forall"],
        "array, x -> condition",
        "Whether the condition holds for every element.",
        |c| arrays::quantify(c, false),
    ),
    lambda(
        &["aggregate", "reduce"],
        "array, start, (total, x) -> total[, total -> result]",
        "Folds the elements into one value, from the left.",
        arrays::aggregate,
    ),
    lambda(
        &["zip_with"],
        "a, b, (x, y) -> z",
        "Merges two arrays by position, padding the shorter with nulls.",
        arrays::zip_with,
    ),
    lambda(
        &["array_sort"],
        "array[, (a, b) -> order]",
        "Sorts ascending with nulls last, or by the sign of an INT.",
        sort::array_sort,
    ),
    lambda(
        &["transform_keys"],
        "map, (k, v) -> key",
        "The map with new keys.",
        maps::transform_keys,
    ),
    lambda(
        &["transform_values"],
        "map, (k, v) -> value",
        "The map with new values.",
        maps::transform_values,
    ),
    lambda(
        &["map_filter"],
        "map, (k, v) -> condition",
        "The entries for which the condition is true.",
        maps::filter,
    ),
    lambda(
        &["map_zip_with"],
        "a, b, (k, x, y) -> value",
        "Merges two maps by key.",
        maps::zip_with,
    ),
];

const fn lambda(
    names: &'static [&'static str],
    arguments: &'static str,
    summary: &'static str,
    bind: fn(&mut LambdaCall) -> Result<Expr>,
) -> Function {
    Function {
        names,
        arguments,
        summary,
        binding: Binding::Lambdas(bind),
    }
}
