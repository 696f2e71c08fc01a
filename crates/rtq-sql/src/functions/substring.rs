//! Functions that find, take and replace parts of strings. Positions count characters, from 1.

use std::collections::HashMap;

use memchr::memmem;

use super::text::{byte_offset, joined, length, strings_or_binaries, substring};
use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["substring", "substr"],
        "expr, pos[, len]",
        "Part of a string or binary value. A negative position counts from the end.",
        |c| {
            let returns = c
                .expect_optional(&[STRING_OR_BINARY, INT], &[INT])?
                .data_type(0)
                .clone();
            c.strict(returns, |a| {
                Ok(substring(
                    &a[0],
                    a[1].int(),
                    a.get(2).map_or(TO_END, Value::int),
                ))
            })
        },
    ),
    function(
        &["left"],
        "expr, len",
        "The first characters of a string, or bytes of a binary value.",
        |c| {
            let returns = c.expect(&[STRING_OR_BINARY, INT])?.data_type(0).clone();
            c.strict(returns, |a| Ok(substring(&a[0], 1, a[1].int())))
        },
    ),
    function(&["right"], "str, len", "The last characters.", |c| {
        c.expect(&[STRING, INT])?
            .strict(STRING, |a| Ok(substring(&a[0], -a[1].int(), a[1].int())))
    }),
    function(
        &["overlay"],
        "expr, replacement, pos[, len]",
        "The value with a part of it replaced.",
        overlay,
    ),
    function(
        &["substring_index"],
        "str, delim, count",
        "What is before the `count`th delimiter, or if negative, after it from the end.",
        |c| {
            c.expect(&[STRING, STRING, INT])?.strict(STRING, |a| {
                Ok(substring_index(a[0].str(), a[1].str(), a[2].int()).into())
            })
        },
    ),
    function(
        &["split_part"],
        "str, delim, n",
        "The `n`th part, counted from the end if negative, or an empty string.",
        |c| {
            c.expect(&[STRING, STRING, INT])?.strict(STRING, |a| {
                Ok(split_part(a[0].str(), a[1].str(), a[2].int())?.into())
            })
        },
    ),
    function(
        &["instr"],
        "str, substr[, start[, occurrence]]",
        "The position of a substring, or 0. A negative start searches backwards.",
        |c| {
            c.expect_optional(&[STRING, STRING], &[INT, INT])?
                .strict(INT, |a| {
                    let [start, occurrence] =
                        [2, 3].map(|index| a.get(index).map_or(1, Value::int));
                    if occurrence < 1 {
                        return Err(SqlError::new(
                            rtq_codes::INVALID_PARAMETER_VALUE_OCCURRENCE,
                            "The occurrence in `instr` must be positive.",
                        ));
                    }
                    Ok(position(a[0].str(), a[1].str(), start, occurrence as usize).into())
                })
        },
    ),
    function(
        &["locate", "position"],
        "substr, str[, start]",
        "The position of a substring, or 0.",
        |c| {
            c.expect_optional(&[STRING, STRING], &[INT])?
                .rows(INT, |a| {
                    Ok(match a.get(2) {
                        Some(Value::Null) => 0.into(),
                        _ if a[0].is_null() || a[1].is_null() => Value::Null,
                        Some(start) if start.int() < 1 => 0.into(),
                        start => {
                            position(a[1].str(), a[0].str(), start.map_or(1, Value::int), 1).into()
                        }
                    })
                })
        },
    ),
    function(
        &["find_in_set"],
        "str, list",
        "The position of a string in a comma-separated list, or 0.",
        |c| {
            c.expect(&[STRING, STRING])?.strict(INT, |a| {
                Ok(a[1]
                    .str()
                    .split(',')
                    .position(|item| item == a[0].str())
                    .map_or(0, |index| index + 1)
                    .into())
            })
        },
    ),
    function(
        &["contains"],
        "expr, part",
        "Whether a string or binary value contains another.",
        |c| test(c, |whole, part| memmem::find(whole, part).is_some()),
    ),
    function(
        &["startswith"],
        "expr, prefix",
        "Whether a string or binary value starts with another.",
        |c| test(c, <[u8]>::starts_with),
    ),
    function(
        &["endswith"],
        "expr, suffix",
        "Whether a string or binary value ends with another.",
        |c| test(c, <[u8]>::ends_with),
    ),
    function(
        &["replace"],
        "str, search[, replacement]",
        "The string with every occurrence replaced, or removed.",
        |c| {
            c.expect_optional(&[STRING, STRING], &[STRING])?
                .strict(STRING, |a| {
                    replace(a[0].str(), a[1].str(), a.get(2).map_or("", Value::str))
                })
        },
    ),
    function(
        &["translate"],
        "str, from, to",
        "The string with each character of `from` replaced by that of `to`, or removed.",
        translate,
    ),
];

const TO_END: i64 = i32::MAX as i64;

fn overlay(c: &mut Call) -> Result<Expr> {
    let returns = c
        .expect_optional(&[STRING_OR_BINARY, STRING_OR_BINARY, INT], &[INT])?
        .data_type(0)
        .clone();
    if *c.data_type(1) != returns {
        return Err(c.differing_types(&[0, 1]));
    }
    c.strict(returns, |a| {
        let replaced = a
            .get(3)
            .map(Value::int)
            .filter(|count| *count >= 0)
            .unwrap_or(length(&a[1]) as i64);
        joined(&[
            substring(&a[0], 1, a[2].int() - 1),
            a[1].borrowed(),
            substring(&a[0], a[2].int() + replaced, TO_END),
        ])
    })
}

/// Where the `n`th occurrence starts, from 1. Occurrences may overlap.
fn nth_forward(text: &str, part: &str, n: usize) -> Option<usize> {
    let finder = memmem::Finder::new(part);
    let after = |from: usize| Some(from + finder.find(text.as_bytes().get(from..)?)?);
    (1..n).try_fold(after(0)?, |found, _| after(found + 1))
}

fn nth_backward(text: &str, part: &str, n: usize) -> Option<usize> {
    let finder = memmem::FinderRev::new(part);
    (1..n).try_fold(finder.rfind(text)?, |found, _| {
        finder.rfind(&text.as_bytes()[..found + part.len() - 1])
    })
}

fn substring_index<'t>(text: &'t str, delimiter: &str, count: i64) -> &'t str {
    let n = count.unsigned_abs() as usize;
    match count {
        _ if count == 0 || delimiter.is_empty() => "",
        1.. => nth_forward(text, delimiter, n).map_or(text, |found| &text[..found]),
        _ => {
            nth_backward(text, delimiter, n).map_or(text, |found| &text[found + delimiter.len()..])
        }
    }
}

fn position(text: &str, part: &str, start: i64, occurrence: usize) -> usize {
    let found = match start {
        _ if part.is_empty() => Some(0),
        0 => None,
        1.. => {
            let from = byte_offset(text, start as usize - 1);
            nth_forward(&text[from..], part, occurrence).map(|found| from + found)
        }
        _ => text
            .chars()
            .count()
            .checked_sub(start.unsigned_abs() as usize)
            .and_then(|last_start| {
                nth_backward(
                    &text[..byte_offset(text, last_start + part.chars().count())],
                    part,
                    occurrence,
                )
            }),
    };
    found.map_or(0, |found| text[..found].chars().count() + 1)
}

fn split_part<'t>(text: &'t str, delimiter: &str, n: i64) -> Result<&'t str> {
    let part = match n {
        0 => return Err(super::elements::index_of_zero()),
        _ if delimiter.is_empty() => (n.abs() == 1).then_some(text),
        1.. => text.split(delimiter).nth(n as usize - 1),
        _ => text
            .split(delimiter)
            .count()
            .checked_sub(n.unsigned_abs() as usize)
            .and_then(|index| text.split(delimiter).nth(index)),
    };
    Ok(part.unwrap_or_default())
}

fn test(c: &mut Call, holds: fn(&[u8], &[u8]) -> bool) -> Result<Expr> {
    strings_or_binaries(c.arity(2..=2)?, 0..2)?;
    c.strict(BOOLEAN, move |a| {
        Ok(holds(a[0].bytes(), a[1].bytes()).into())
    })
}

fn replace<'t>(text: &'t str, search: &str, replacement: &str) -> Result<Value<'t>> {
    if search.is_empty() {
        return Ok(text.into());
    }
    if replacement.len() > search.len() {
        check_bytes(
            text.len() + text.matches(search).count() * (replacement.len() - search.len()),
        )?;
    }
    Ok(text.replace(search, replacement).into())
}

fn translate(c: &mut Call) -> Result<Expr> {
    let positions = c.expect(&[STRING, STRING, STRING])?.prepare(1, |from| {
        let mut positions = HashMap::new();
        for (index, letter) in from.str().chars().enumerate() {
            positions.entry(letter).or_insert(index);
        }
        Ok(positions)
    })?;
    let targets = c.prepare(2, |to| Ok(to.str().chars().collect::<Vec<_>>()))?;
    c.strict(STRING, move |a| {
        let (positions, targets) = (positions.get(&a[1])?, targets.get(&a[2])?);
        let translated = |letter: char| match positions.get(&letter) {
            // Spark marks a removal with NUL.
            Some(index) => targets
                .get(*index)
                .copied()
                .filter(|target| *target != '\0'),
            None => Some(letter),
        };
        Ok(a[0]
            .str()
            .chars()
            .filter_map(translated)
            .collect::<String>()
            .into())
    })
}
