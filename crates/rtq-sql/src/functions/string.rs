//! Functions that measure, join, pad, trim and recase strings.

use std::borrow::Cow;

use rtq_formats::types::list_of;

use super::charset::bytes_of;
use super::text::{joined, length, separated, strings_or_binaries, substring};
use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["upper", "ucase"],
        "str",
        "The string in upper case.",
        |c| {
            c.expect(&[STRING])?
                .strict(STRING, |a| Ok(a[0].str().to_uppercase().into()))
        },
    ),
    function(
        &["lower", "lcase"],
        "str",
        "The string in lower case.",
        |c| {
            c.expect(&[STRING])?
                .strict(STRING, |a| Ok(a[0].str().to_lowercase().into()))
        },
    ),
    function(
        &["initcap"],
        "str",
        "The string in lower case, with a capital first and after each space.",
        |c| {
            c.expect(&[STRING])?.strict(STRING, |a| {
                Ok(a[0]
                    .str()
                    .split_inclusive(' ')
                    .map(capitalize)
                    .collect::<String>()
                    .into())
            })
        },
    ),
    function(
        &["length", "len", "char_length", "character_length"],
        "expr",
        "The characters in a string, or the bytes in a binary value.",
        |c| {
            c.expect(&[STRING_OR_BINARY])?
                .strict(INT, |a| Ok(length(&a[0]).into()))
        },
    ),
    function(&["octet_length"], "expr", "The length in bytes.", |c| {
        c.expect(&[STRING_OR_BINARY])?
            .strict(INT, |a| Ok(bytes_of(&a[0]).len().into()))
    }),
    function(&["bit_length"], "expr", "The length in bits.", |c| {
        c.expect(&[STRING_OR_BINARY])?
            .strict(INT, |a| Ok((bytes_of(&a[0]).len() * 8).into()))
    }),
    function(
        &["concat"],
        "expr, ...",
        "Strings, binary values or arrays, end to end; null if any is null.",
        concat,
    ),
    function(
        &["concat_ws"],
        "sep, str | array, ...",
        "The strings that are not null, with a separator between them.",
        concat_ws,
    ),
    function(
        &["elt"],
        "n, expr, ...",
        "The `n`th of the other arguments, from 1.",
        elt,
    ),
    function(&["repeat"], "str, n", "The string, `n` times over.", |c| {
        c.expect(&[STRING, INT])?
            .strict(STRING, |a| repeat(a[0].str(), a[1].int()))
    }),
    function(&["space"], "n", "That many spaces.", |c| {
        c.expect(&[INT])?
            .strict(STRING, |a| repeat(" ", a[0].int()))
    }),
    function(
        &["reverse"],
        "expr",
        "A string, binary value or array, back to front.",
        reverse,
    ),
    function(
        &["lpad", "rpad"],
        "expr, len[, pad]",
        "A string or binary value, padded on the left or right, or cut, to a length.",
        pad,
    ),
    function(
        &["trim", "ltrim", "rtrim"],
        "[chars, ]str",
        "The string without spaces, or these characters, at both ends, the left or the right.",
        |c| {
            c.args.reverse();
            trim(c)
        },
    ),
    function(
        &["btrim"],
        "str[, chars]",
        "The string without spaces, or these characters, at both ends.",
        trim,
    ),
    function(
        &["ascii"],
        "str",
        "The code point of the first character, or 0.",
        |c| {
            c.expect(&[STRING])?.strict(INT, |a| {
                Ok(a[0]
                    .str()
                    .chars()
                    .next()
                    .map_or(0, |first| first as i64)
                    .into())
            })
        },
    ),
    function(
        &["chr", "char"],
        "n",
        "The character whose code is `n` modulo 256.",
        |c| {
            c.expect(&[LONG])?.strict(STRING, |a| {
                Ok(if a[0].int() < 0 {
                    String::new()
                } else {
                    char::from(a[0].int() as u8).into()
                }
                .into())
            })
        },
    ),
    function(
        &["quote"],
        "str",
        "The string in single quotes, with a backslash before each of its own.",
        |c| {
            c.expect(&[STRING])?.strict(STRING, |a| {
                Ok(format!("'{}'", a[0].str().replace('\'', "\\'")).into())
            })
        },
    ),
];

fn capitalize(word: &str) -> String {
    let Some(first) = word.chars().next() else {
        return String::new();
    };
    let lower = word.to_lowercase();
    let rest = &lower[first.to_lowercase().map(char::len_utf8).sum()..];
    // The standard library has no title case; these are the letters where it is not upper case.
    let code = u32::from(first);
    let title = match code {
        0x1C4..=0x1CC => Some(code - (code - 0x1C4) % 3 + 1),
        0x1F1..=0x1F3 => Some(0x1F2),
        0x10D0..=0x10FF | 0x1FBC | 0x1FCC | 0x1FFC => Some(code),
        0x1F80..=0x1FAF => Some(code | 8),
        0x1FB3 | 0x1FC3 | 0x1FF3 => Some(code + 9),
        _ => None,
    };
    let mut upper = first.to_uppercase();
    match title.and_then(char::from_u32) {
        Some(title) => format!("{title}{rest}"),
        // A ligature, or `ß`, is two letters, of which only the first is a capital.
        None if matches!(first, 'ß' | 'և' | '\u{FB00}'..='\u{FB17}') => {
            format!(
                "{}{}{rest}",
                upper.next().unwrap_or(first),
                upper.to_string().to_lowercase()
            )
        }
        None => format!("{upper}{rest}"),
    }
}

fn concat(c: &mut Call) -> Result<Expr> {
    let all = 0..c.args.len();
    let arrays = c
        .args
        .iter()
        .filter(|arg| ARRAY.accepts(arg.data_type()))
        .count();
    if arrays == 0 {
        let returns = strings_or_binaries(c, all)?;
        return c.strict(returns, |a| joined(a));
    }
    if arrays < all.len() {
        return Err(c.differing_types(&all.collect::<Vec<_>>()));
    }
    let returns = c.unify(all)?;
    c.strict(returns, super::elements::flatten)
}

fn concat_ws(c: &mut Call) -> Result<Expr> {
    c.arity(1..)?.coerce(0, STRING)?;
    for index in 1..c.args.len() {
        match c.data_type(index) {
            DataType::List(element) if !element.data_type().is_nested() => {
                c.cast(index, &list_of(STRING.into()))?
            }
            _ => c.coerce(index, STRING)?,
        };
    }
    c.rows(STRING, |a| {
        if a[0].is_null() {
            return Ok(Value::Null);
        }
        let parts = a[1..].iter().flat_map(|arg| {
            if let Value::List(elements) = arg {
                elements
            } else {
                std::slice::from_ref(arg)
            }
        });
        separated(
            &parts
                .filter_map(Value::non_null)
                .map(Value::str)
                .collect::<Vec<_>>(),
            a[0].str(),
        )
    })
}

fn elt(c: &mut Call) -> Result<Expr> {
    let choices = 1..c.arity(2..)?.coerce(0, INT)?.args.len();
    let returns = strings_or_binaries(c, choices)?;
    c.rows(returns, |a| match a[0] {
        Value::Int(index) if index >= 1 && (index as usize) < a.len() => {
            Ok(a[index as usize].borrowed())
        }
        Value::Null => Ok(Value::Null),
        _ => Err(SqlError::new(
            rtq_codes::INVALID_ARRAY_INDEX,
            format!("The index of `elt` must be from 1 to {}.", a.len() - 1),
        )),
    })
}

fn repeat(text: &str, times: i64) -> Result<Value<'static>> {
    let times = times.max(0) as usize;
    check_bytes(text.len() * times)?;
    Ok(text.repeat(times).into())
}

fn reverse(c: &mut Call) -> Result<Expr> {
    let returns = c
        .expect(&[Param::OneOf(&[STRING, BINARY, ARRAY])])?
        .data_type(0)
        .clone();
    c.strict(returns, |a| {
        Ok(match &a[0] {
            Value::Str(text) => text.chars().rev().collect::<String>().into(),
            Value::Bytes(bytes) => bytes.iter().rev().copied().collect::<Vec<_>>().into(),
            array => array.list().iter().rev().map(Value::borrowed).collect(),
        })
    })
}

fn pad(c: &mut Call) -> Result<Expr> {
    let texts = (0..c.arity(2..=3)?.coerce(1, INT)?.args.len()).step_by(2);
    let (returns, on_left) = (strings_or_binaries(c, texts)?, c.name == "lpad");
    c.strict(returns, move |a| {
        let wanted = a[1].int().max(0) as usize;
        let missing = wanted.saturating_sub(length(&a[0]));
        if missing == 0 || a.get(2).is_some_and(|pad| pad.bytes().is_empty()) {
            return Ok(substring(&a[0], 1, wanted as i64));
        }
        check_bytes(wanted)?;
        let padding = match &a[0] {
            Value::Str(_) => Value::Str(
                a.get(2)
                    .map_or(" ", Value::str)
                    .chars()
                    .cycle()
                    .take(missing)
                    .collect(),
            ),
            _ => Value::Bytes(Cow::Owned(
                a.get(2)
                    .map_or(&[0][..], Value::bytes)
                    .iter()
                    .copied()
                    .cycle()
                    .take(missing)
                    .collect(),
            )),
        };
        joined(&if on_left {
            [padding, a[0].borrowed()]
        } else {
            [a[0].borrowed(), padding]
        })
    })
}

/// The arguments are the string, then the characters.
fn trim(c: &mut Call) -> Result<Expr> {
    let (left, right) = (c.name != "rtrim", c.name != "ltrim");
    c.expect_optional(&[STRING], &[STRING])?
        .strict(STRING, move |a| {
            let mut unwanted: Vec<char> = a.get(1).map_or(" ", Value::str).chars().collect();
            unwanted.sort_unstable();
            let is_unwanted = |next: char| unwanted.binary_search(&next).is_ok();
            let text = if left {
                a[0].str().trim_start_matches(is_unwanted)
            } else {
                a[0].str()
            };
            Ok(if right {
                text.trim_end_matches(is_unwanted)
            } else {
                text
            }
            .into())
        })
}
