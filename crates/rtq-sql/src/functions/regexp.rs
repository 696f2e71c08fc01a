//! Functions of regular expressions.

use rtq_formats::types::{list_of, map_of};

use super::text::byte_offset;
use crate::function::prelude::*;
use crate::java::pattern::{Pattern, Replacement};

pub const FUNCTIONS: &[Function] = &[
    function(
        &["rlike", "regexp", "regexp_like"],
        "str, regexp",
        "Whether the pattern matches anywhere in the string.",
        |c| {
            let pattern = c
                .expect(&[STRING, STRING])?
                .prepare(1, |source| Pattern::for_testing(source.str()))?;
            c.strict(BOOLEAN, move |a| {
                Ok(pattern.get(&a[1])?.is_match(a[0].str())?.into())
            })
        },
    ),
    function(
        &["regexp_extract"],
        "str, regexp[, group]",
        "A group of the first match, by default the first; or an empty string.",
        |c| {
            matching(c, &[INT], STRING, |pattern, a| {
                Ok(groups(pattern, a)
                    .next()
                    .transpose()?
                    .unwrap_or_default()
                    .into())
            })
        },
    ),
    function(
        &["regexp_extract_all"],
        "str, regexp[, group]",
        "A group of every match, by default the first.",
        |c| {
            matching(c, &[INT], list_of(STRING.into()), |pattern, a| {
                let limited = |(index, group)| check_elements(index + 1).and(group);
                groups(pattern, a).enumerate().map(limited).collect()
            })
        },
    ),
    function(
        &["regexp_substr"],
        "str, regexp",
        "The first match, or null.",
        |c| {
            matching(c, &[], STRING, |pattern, a| {
                let found = pattern.ranges(a[0].str()).next().transpose()?;
                Ok(found
                    .filter(|range| !range.is_empty())
                    .map(|range| &a[0].str()[range])
                    .into())
            })
        },
    ),
    function(
        &["regexp_count"],
        "str, regexp",
        "The number of matches.",
        |c| {
            matching(c, &[], INT, |pattern, a| {
                Ok(pattern
                    .ranges(a[0].str())
                    .map(|found| found.map(|_| 1))
                    .sum::<Result<i64>>()?
                    .into())
            })
        },
    ),
    function(
        &["regexp_instr"],
        "str, regexp[, group]",
        "The position of the first match, whatever the group, or 0.",
        |c| {
            matching(c, &[INT], INT, |pattern, a| {
                let found = pattern.ranges(a[0].str()).next().transpose()?;
                Ok(found
                    .map_or(0, |range| a[0].str()[..range.start].chars().count() + 1)
                    .into())
            })
        },
    ),
    function(
        &["regexp_replace"],
        "str, regexp, replacement[, pos]",
        "The string with every match replaced; `$1` stands for a group.",
        regexp_replace,
    ),
    function(
        &["split"],
        "str, regexp[, limit]",
        "The parts between matches; at most `limit` of them, if that is positive.",
        |c| {
            matching(c, &[INT], list_of(STRING.into()), |pattern, a| {
                let limit = a.get(2).map_or(0, Value::int);
                Ok(split(a[0].str(), a[1].str(), pattern, limit)?
                    .into_iter()
                    .collect())
            })
        },
    ),
    function(
        &["str_to_map"],
        "str[, pairRegexp[, keyValueRegexp]]",
        "A map from text such as `a:1,b:2`.",
        str_to_map,
    ),
];

fn prepare(c: &Call, index: usize) -> Result<Prepared<Pattern>> {
    c.prepare(index, |source| Pattern::new(source.str()))
}

/// A function of a string, a pattern and any optional arguments.
fn matching(
    c: &mut Call,
    optional: &[Param],
    returns: impl Into<DataType>,
    kernel: for<'v> fn(&Pattern, &'v [Value<'v>]) -> Result<Value<'v>>,
) -> Result<Expr> {
    let pattern = prepare(c.expect_optional(&[STRING, STRING], optional)?, 1)?;
    c.strict(returns, move |a| kernel(&*pattern.get(&a[1])?, a))
}

/// As in Spark, a group that does not exist is an error only where there is a match.
fn groups<'p, 'v: 'p>(
    pattern: &'p Pattern,
    a: &'v [Value],
) -> impl Iterator<Item = Result<&'v str>> + 'p {
    let group = usize::try_from(a.get(2).map_or(1, Value::int))
        .ok()
        .filter(|group| *group <= pattern.group_count());
    pattern.captures(a[0].str()).map(move |found| {
        let group = group.ok_or_else(|| {
            let message = format!(
                "The group must be from 0 to {}, the number of groups in the pattern.",
                pattern.group_count()
            );
            SqlError::new(
                rtq_codes::INVALID_PARAMETER_VALUE_REGEX_GROUP_INDEX,
                message,
            )
        })?;
        Ok(found?.1.get(group).map_or("", |text| text.as_str()))
    })
}

fn regexp_replace(c: &mut Call) -> Result<Expr> {
    c.expect_optional(&[STRING; 3], &[INT])?;
    if c.args.len() == 4
        && c.require_constant(3)?
            .non_null()
            .is_some_and(|position| position.int() < 1)
    {
        return Err(c.mismatch(
            rtq_codes::DATATYPE_MISMATCH_VALUE_OUT_OF_RANGE,
            "the position must be positive",
        ));
    }
    let (pattern, replacement) = (
        prepare(c, 1)?,
        c.prepare(2, |source| Ok(Replacement::new(source.str())))?,
    );
    c.strict(STRING, move |a| {
        let (pattern, replacement) = (pattern.get(&a[1])?, replacement.get(&a[2])?);
        let start = byte_offset(a[0].str(), a.get(3).map_or(1, Value::int) as usize - 1);
        let (before, text) = a[0].str().split_at(start);
        if start > 0 && text.is_empty() {
            return Ok(before.into());
        }
        let (mut out, mut copied) = (String::from(before), 0);
        for found in pattern.captures(text) {
            let (range, groups) = found?;
            out += &text[copied..range.start];
            replacement.append(&pattern, &groups, &mut out)?;
            copied = range.end;
        }
        Ok((out + &text[copied..]).into())
    })
}

fn split<'t>(text: &'t str, source: &str, pattern: &Pattern, limit: i64) -> Result<Vec<&'t str>> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for range in pattern.ranges(text) {
        let range = range?;
        // Spark splits by an empty pattern into characters, with no empty part after the last.
        if parts.len() as i64 + 1 == limit || (source.is_empty() && range.end == text.len()) {
            break;
        }
        if range.end > 0 {
            check_elements(parts.len() + 1)?;
            parts.push(&text[start..range.start]);
            start = range.end;
        }
    }
    parts.push(&text[start..]);
    Ok(parts)
}

fn str_to_map(c: &mut Call) -> Result<Expr> {
    let given = c.arity(1..=3)?.expect_exactly(&[STRING; 3])?.args.len();
    for default in &[",", ":"][given - 1..] {
        c.args.push(Expr::literal(*default, STRING)?);
    }
    let (between, within) = (prepare(c, 1)?, prepare(c, 2)?);
    c.strict(map_of(STRING.into(), STRING.into()), move |a| {
        let (between, within) = (between.get(&a[1])?, within.get(&a[2])?);
        let entry = |pair| {
            split(pair, a[2].str(), &within, 2)
                .map(|parts| (parts[0].into(), parts.get(1).copied().into()))
        };
        Value::map(
            split(a[0].str(), a[1].str(), &between, 0)?
                .into_iter()
                .map(entry)
                .collect::<Result<_>>()?,
        )
    })
}
