//! Functions of dates, timestamps, intervals and time zones.

pub mod arithmetic;
pub mod construct;
pub mod epoch;
pub mod fields;
pub mod patterns;
pub mod truncate;
pub mod zones;

use rtq_formats::Zone;
use rtq_formats::calendar::Date;

use crate::function::prelude::*;

/// The zone whose clocks an argument is read on. A TIMESTAMP_NTZ reads as it is.
fn clock_zone(call: &Call, index: usize) -> Zone {
    if TIMESTAMP_NTZ.accepts(call.data_type(index)) {
        Zone::utc()
    } else {
        call.zone()
    }
}

fn days(date: &Value) -> i32 {
    date.int() as i32
}

fn date(date: &Value) -> Date {
    Date::from_days(days(date))
}

fn month_number(date: Date) -> i64 {
    i64::from(date.year) * 12 + i64::from(date.month)
}

/// A result, unless computing it overflowed.
fn in_range<'v>(result: Option<impl Into<Value<'v>>>) -> Result<Value<'v>> {
    let overflow = || {
        SqlError::new(
            rtq_codes::DATETIME_OVERFLOW,
            "The result is outside the range of its date or time type.",
        )
    };
    result.map(Into::into).ok_or_else(overflow)
}

/// A date's days since 1970, unless there are too many.
fn day_number(date: Option<Date>) -> Result<i32> {
    date.and_then(Date::days).ok_or_else(|| {
        SqlError::new(
            rtq_codes::ARITHMETIC_OVERFLOW,
            "The result is outside the range of DATE.",
        )
    })
}

/// A zone's name may come from a row, so the error doesn't quote it.
fn named_zone(name: &Value) -> Result<Zone> {
    Zone::find(name.str()).ok_or_else(|| {
        let message = "The time zone is not known. Use a region such as 'Europe/Rome' (letter case matters), or an offset such as '+02:00'.";
        SqlError::new(rtq_codes::INVALID_TIMEZONE, message)
    })
}

/// The `try_` form of a function gives null where the plain one fails.
fn null_if_trying<'v>(trying: bool, result: Result<Value<'v>>) -> Result<Value<'v>> {
    if trying {
        Ok(result.unwrap_or_default())
    } else {
        result
    }
}
