//! Dates and timestamps to and from text, by Java's patterns.

use rtq_formats::Zone;
use rtq_formats::calendar::MICROS_PER_SECOND;
use rtq_formats::pattern::{Formatter, Parser, Subject};

use super::{in_range, null_if_trying};
use crate::function::prelude::*;

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";
const TEXT_OR_TIME: Param = Param::OneOf(&[STRING, DATE, TIMESTAMP, TIMESTAMP_NTZ]);

pub const FUNCTIONS: &[Function] = &[
    function(
        &["date_format"],
        "timestamp, pattern",
        "The timestamp as text.",
        |c| format(c.expect(&[TIMESTAMP, STRING])?, 1),
    ),
    function(
        &["from_unixtime"],
        "seconds[, pattern]",
        "Seconds since 1970 as text, by default `yyyy-MM-dd HH:mm:ss`.",
        |c| {
            format(
                or_default_pattern(c.expect_optional(&[LONG], &[STRING])?)?,
                MICROS_PER_SECOND,
            )
        },
    ),
    function(
        &["to_timestamp", "to_timestamp_ltz", "try_to_timestamp"],
        "str[, pattern]",
        "The TIMESTAMP in the text; with no pattern, as CAST reads it. `try_` gives null for text that doesn't fit.",
        |c| {
            let from = Param::OneOf(&[STRING, DATE, TIMESTAMP, TIMESTAMP_NTZ, NUMERIC]);
            convert(c.expect_optional(&[from], &[STRING])?, TIMESTAMP)
        },
    ),
    function(
        &["to_timestamp_ntz"],
        "str[, pattern]",
        "The TIMESTAMP_NTZ in the text, ignoring any zone.",
        |c| {
            convert(
                c.expect_optional(&[TEXT_OR_TIME], &[STRING])?,
                TIMESTAMP_NTZ,
            )
        },
    ),
    function(
        &["to_date", "try_to_date"],
        "str[, pattern]",
        "The DATE in the text; with no pattern, as CAST reads it. `try_` gives null for text that doesn't fit.",
        |c| convert(c.expect_optional(&[TEXT_OR_TIME], &[STRING])?, DATE),
    ),
    function(
        &["unix_timestamp", "to_unix_timestamp"],
        "time[, pattern]",
        "Seconds since 1970 of a date, a timestamp, or text, by default `yyyy-MM-dd HH:mm:ss`. `unix_timestamp()` is now.",
        |c| {
            if c.args.is_empty() && c.name == "unix_timestamp" {
                c.args
                    .push(c.session.call("current_timestamp", Vec::new())?);
            }
            parse(
                or_default_pattern(c.arity(1..=2)?)?
                    .uncast(0, TEXT_OR_TIME)?
                    .uncast(1, STRING)?,
                LONG,
            )
        },
    ),
];

fn or_default_pattern<'c, 'a>(call: &'c mut Call<'a>) -> Result<&'c mut Call<'a>> {
    if call.args.len() == 1 {
        call.args.push(Expr::literal(DEFAULT_PATTERN, STRING)?);
    }
    Ok(call)
}

/// `unit` is the microseconds in one of the first argument.
fn format(call: &mut Call, unit: i64) -> Result<Expr> {
    let zone = call.zone();
    let formatter = call.prepare(1, move |pattern| {
        Ok(Formatter::new(
            pattern.str(),
            Subject::Timestamp(zone.clone()),
        )?)
    })?;
    call.strict(STRING, move |a| {
        let mut text = String::with_capacity(32);
        formatter
            .get(&a[1])?
            .write(a[0].int().wrapping_mul(unit), &mut text);
        Ok(text.into())
    })
}

fn convert(call: &mut Call, to: Param) -> Result<Expr> {
    if call.args.len() == 2 {
        return parse(call.uncast(0, TEXT_OR_TIME)?, to);
    }
    let (value, to) = (&call.args[0], &to.into());
    let trying = call.name.starts_with("try_");
    call.rewrite(if trying {
        value.try_cast_to(to, call.session)?
    } else {
        value.cast_to(to, call.session)?
    })
}

/// Reads text by the pattern, which a date or a timestamp ignores. `to` is LONG for seconds.
fn parse(call: &mut Call, to: Param) -> Result<Expr> {
    let zone = if to == TIMESTAMP_NTZ {
        Zone::utc()
    } else {
        call.zone()
    };
    let result_zone = zone.clone();
    let result = move |micros: i64| match to {
        DATE => result_zone.local(micros).days.into(),
        LONG => Value::Int(micros / MICROS_PER_SECOND),
        _ => Value::Int(micros),
    };
    if !STRING.accepts(call.data_type(0)) {
        // Spark takes either kind of timestamp as it is stored, with no shift between them.
        let is_date = DATE.accepts(call.data_type(0));
        let zone = call.zone();
        return call.rows(to, move |a| match &a[0] {
            Value::Null => Ok(Value::Null),
            date if is_date => Ok(result(
                in_range(zone.start_of_day(super::days(date)))?.int(),
            )),
            timestamp => Ok(result(timestamp.int())),
        });
    }
    let parser = call.prepare(1, |pattern| Ok(Parser::new(pattern.str())?))?;
    let trying = call.name.starts_with("try_");
    call.strict(to, move |a| {
        let parser = parser.get(&a[1])?;
        let micros = match to {
            TIMESTAMP_NTZ => parser.local(a[0].str()).and_then(|(local, _)| local.micros()),
            _ => parser.timestamp(a[0].str(), &zone),
        };
        null_if_trying(trying, micros.map(&result).ok_or_else(|| {
            let message = "The text doesn't fit the datetime pattern. Use `try_to_timestamp` to get null instead.";
            SqlError::new(rtq_codes::CANNOT_PARSE_TIMESTAMP, message)
        }))
    })
}
