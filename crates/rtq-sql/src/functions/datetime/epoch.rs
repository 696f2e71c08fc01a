//! Dates and timestamps as counts since 1970.

use rtq_formats::calendar::MICROS_PER_SECOND;

use super::in_range;
use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(&["unix_date"], "date", "Days since 1970.", |c| {
        c.arity(1..=1)?
            .uncast(0, DATE)?
            .strict(INT, |a| Ok(a[0].borrowed()))
    }),
    function(
        &["date_from_unix_date"],
        "days",
        "The date that many days after 1970-01-01.",
        |c| c.expect(&[INT])?.strict(DATE, |a| Ok(a[0].borrowed())),
    ),
    function(
        &["unix_seconds", "unix_millis", "unix_micros"],
        "timestamp",
        "The time since 1970, rounded down.",
        |c| {
            let unit = unit_in_name(c);
            c.arity(1..=1)?.uncast(0, ANY_TIMESTAMP)?;
            c.strict(LONG, move |a| Ok(a[0].int().div_euclid(unit).into()))
        },
    ),
    function(
        &["timestamp_millis", "timestamp_micros"],
        "count",
        "The timestamp that long after 1970.",
        |c| {
            let unit = unit_in_name(c);
            c.expect(&[INTEGRAL])?
                .strict(TIMESTAMP, move |a| in_range(a[0].int().checked_mul(unit)))
        },
    ),
    function(
        &["timestamp_seconds"],
        "seconds",
        "The timestamp that long after 1970; there may be a fraction.",
        |c| {
            let scale = match c.arity(1..=1)?.uncast(0, NUMERIC)?.data_type(0) {
                DataType::Decimal128(_, scale) => *scale,
                _ => 0,
            };
            c.strict(TIMESTAMP, move |a| match a[0] {
                Value::Float(seconds) => {
                    Ok(seconds.is_finite().then_some((seconds * 1e6) as i64).into())
                }
                Value::Decimal(unscaled) => exact_micros(unscaled, scale),
                _ => in_range(a[0].int().checked_mul(MICROS_PER_SECOND)),
            })
        },
    ),
];

/// In microseconds.
fn unit_in_name(call: &Call) -> i64 {
    match call.name.split_once('_') {
        Some((_, "seconds")) => MICROS_PER_SECOND,
        Some((_, "millis")) => 1000,
        _ => 1,
    }
}

fn exact_micros(unscaled: i128, scale: i8) -> Result<Value<'static>> {
    let factor = 10i128.pow(scale.abs_diff(6).into());
    if scale > 6 && unscaled % factor != 0 {
        return Err(SqlError::new(
            rtq_codes::DATETIME_OVERFLOW,
            "The seconds have a fraction finer than a microsecond.",
        ));
    }
    let micros = if scale > 6 {
        Some(unscaled / factor)
    } else {
        unscaled.checked_mul(factor)
    };
    in_range(micros.and_then(|micros| i64::try_from(micros).ok()))
}
