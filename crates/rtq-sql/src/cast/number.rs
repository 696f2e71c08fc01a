//! Casts between numbers, and the exact decimal arithmetic that they need.

use std::sync::LazyLock;

use arrow::datatypes::{DataType, i256};
use rtq_formats::text;

use super::{Convert, Type, convert};
use crate::coerce::integer_range;
use crate::value::Value;
use crate::{Result, SqlError};

/// Up to the 76th.
pub(crate) fn power_of_ten(exponent: i32) -> i256 {
    static POWERS: LazyLock<Vec<i256>> = LazyLock::new(|| {
        (0..=76)
            .map(|exponent| i256::from_i128(10).wrapping_pow(exponent))
            .collect()
    });
    POWERS[exponent as usize]
}

/// Rounds halves away from zero.
pub(crate) fn rounded_quotient(dividend: i256, divisor: i256) -> i256 {
    let (quotient, rest) = (dividend / divisor, (dividend % divisor).wrapping_abs());
    if rest < divisor.wrapping_abs() - rest {
        return quotient;
    }
    quotient + dividend.signum() * divisor.signum()
}

/// A decimal of scale `from`, rounded half up to a DECIMAL(precision, scale).
pub(crate) fn fit_decimal(
    unscaled: i256,
    from: i32,
    precision: i32,
    scale: i32,
) -> Result<Value<'static>> {
    let rescaled = match scale - from {
        0 => Some(unscaled),
        more @ 1.. => unscaled.checked_mul(power_of_ten(more)),
        fewer => Some(rounded_quotient(unscaled, power_of_ten(-fewer))),
    };
    match rescaled {
        Some(value) if value.wrapping_abs() < power_of_ten(precision) => {
            Ok(Value::Decimal(value.as_i128()))
        }
        _ => Err(out_of_range(precision, scale)),
    }
}

pub(super) fn out_of_range(precision: i32, scale: i32) -> SqlError {
    let message = format!("A value does not fit DECIMAL({precision},{scale}).");
    SqlError::new(
        rtq_codes::NUMERIC_VALUE_OUT_OF_RANGE_WITH_SUGGESTION,
        message,
    )
}

pub(super) fn overflow(from: &Type, to: &Type) -> SqlError {
    let message =
        format!("A value of {from} does not fit {to}. Use `try_cast` to get null instead.");
    SqlError::new(rtq_codes::CAST_OVERFLOW, message)
}

/// Converts an `Int`, a `Float` or a `Decimal` of this scale to a numeric type.
pub(super) fn conversion(scale: i32, from: &Type, to: &Type) -> Convert {
    match to.data_type {
        DataType::Float64 => convert(move |value| {
            Ok(Value::Float(match *value {
                Value::Int(value) => value as f64,
                Value::Decimal(value) => decimal_to_float(value, scale, text::parse_f64),
                _ => value.float(),
            }))
        }),
        DataType::Float32 => convert(move |value| {
            Ok(Value::Float(match *value {
                Value::Int(value) => (value as f32).into(),
                Value::Decimal(value) => {
                    decimal_to_float(value, scale, |text| text::parse_f32(text).map(f64::from))
                }
                _ => value.float(),
            }))
        }),
        DataType::Decimal128(precision, to_scale) => convert(move |value| match *value {
            Value::Int(value) => fit_decimal(value.into(), 0, precision.into(), to_scale.into()),
            Value::Decimal(value) => fit_decimal(
                i256::from_i128(value),
                scale,
                precision.into(),
                to_scale.into(),
            ),
            _ => float_to_decimal(value.float(), precision, to_scale),
        }),
        _ => {
            let (range, error) = (integer_range(&to.data_type), overflow(from, to));
            convert(move |value| {
                let whole = match *value {
                    Value::Int(value) => Some(value),
                    Value::Decimal(value) => {
                        i64::try_from(value / power_of_ten(scale).as_i128()).ok()
                    }
                    _ => float_to_long(value.float()),
                };
                whole
                    .filter(|whole| range.contains(whole))
                    .map(Value::Int)
                    .ok_or_else(|| error.clone())
            })
        }
    }
}

/// As in Java, 2^63 passes for the greatest BIGINT, which rounds to it.
pub(super) fn float_to_long(value: f64) -> Option<i64> {
    (value.abs() <= i64::MAX as f64).then_some(value as i64)
}

/// Through text, which rounds only once.
fn decimal_to_float(unscaled: i128, scale: i32, parse: fn(&str) -> Option<f64>) -> f64 {
    let mut digits = String::new();
    text::write_decimal(unscaled, scale as i8, &mut digits);
    parse(&digits).expect("a decimal's text is a number")
}

/// Spark rounds the digits that a double prints as, so 2.675 gives 2.68.
fn float_to_decimal(value: f64, precision: u8, scale: i8) -> Result<Value<'static>> {
    if !value.is_finite() {
        return Ok(Value::Null);
    }
    let mut digits = String::new();
    text::write_f64(value, &mut digits);
    let parsed = text::parse_decimal(&digits, precision, scale);
    parsed
        .map(Value::Decimal)
        .map_err(|_| out_of_range(precision.into(), scale.into()))
}
