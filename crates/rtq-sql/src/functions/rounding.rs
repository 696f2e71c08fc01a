//! `round`, `bround`, `ceil` and `floor`.

use crate::function::prelude::*;
use crate::java::digits::{Digits, Rounding};

pub const FUNCTIONS: &[Function] = &[
    function(
        &["round"],
        "x[, scale]",
        "The number rounded to `scale` decimals, with a half away from zero.",
        |c| round(c.expect_optional(&[NUMERIC], &[INT])?, Rounding::HalfUp),
    ),
    function(
        &["bround"],
        "x[, scale]",
        "The number rounded to `scale` decimals, with a half to the even digit.",
        |c| round(c.expect_optional(&[NUMERIC], &[INT])?, Rounding::HalfEven),
    ),
    function(
        &["ceil", "ceiling"],
        "x[, scale]",
        "The number rounded up.",
        |c| directed(c, Rounding::Ceiling, f64::ceil),
    ),
    function(&["floor"], "x[, scale]", "The number rounded down.", |c| {
        directed(c, Rounding::Floor, f64::floor)
    }),
];

/// Casts a number to the decimal type that Spark takes for it.
pub(super) fn cast_to_decimal(c: &mut Call, index: usize) -> Result<i8> {
    let (precision, scale) = match c.data_type(index) {
        DataType::Decimal128(precision, scale) => (*precision, *scale),
        DataType::Int8 => (3, 0),
        DataType::Int16 => (5, 0),
        DataType::Int32 => (10, 0),
        DataType::Int64 => (20, 0),
        DataType::Float32 => (14, 7),
        DataType::Float64 => (30, 15),
        _ => (38, 18),
    };
    c.coerce(index, Param::Decimal(precision, scale))?;
    Ok(scale)
}

fn directed(c: &mut Call, rounding: Rounding, apply: fn(f64) -> f64) -> Result<Expr> {
    if c.arity(1..=2)?.args.len() == 2 {
        if !c
            .constant(1)
            .is_some_and(|scale| INT.accepts(c.data_type(1)) && !scale.is_null())
        {
            return Err(SqlError::new(
                rtq_codes::NON_FOLDABLE_ARGUMENT,
                format!("The scale of `{}` must be a constant INT.", c.name),
            ));
        }
        cast_to_decimal(c, 0)?;
        return round(c, rounding);
    }
    match c.data_type(0) {
        DataType::Decimal128(_, 0) => c.rewrite(c.args[0].clone()),
        DataType::Decimal128(..) => round(c, rounding),
        integer if integer.is_integer() => c.strict(LONG, |a| Ok(a[0].borrowed())),
        _ => c
            .expect(&[DOUBLE])?
            .strict(LONG, move |a| match apply(a[0].float()) {
                whole if whole >= i64::MAX as f64 || whole < i64::MIN as f64 => Err(SqlError::new(
                    rtq_codes::ARITHMETIC_OVERFLOW,
                    "The rounded number does not fit a BIGINT.",
                )),
                whole => Ok((whole as i64).into()),
            }),
    }
}

/// The number without its last `places` digits.
fn drop_digits(value: i128, places: i64, rounding: Rounding) -> i128 {
    let unit = u32::try_from(places)
        .ok()
        .and_then(|places| 10_u128.checked_pow(places))
        .unwrap_or(u128::MAX);
    let (kept, cut) = (value.unsigned_abs() / unit, value.unsigned_abs() % unit);
    let up = cut > 0 && rounding.goes_up(cut.cmp(&(unit / 2)), value < 0, kept % 2 == 1);
    (kept + u128::from(up)) as i128 * value.signum()
}

/// Rounds an unscaled value from one scale to a smaller one, and gives it at that scale, or at 0 if that is negative.
fn rescale(value: i128, from: i64, to: i64, rounding: Rounding) -> Option<i128> {
    match drop_digits(value, from - to, rounding) {
        0 => Some(0),
        kept => kept.checked_mul(10_i128.checked_pow(to.min(0).unsigned_abs() as u32)?),
    }
}

fn round(c: &mut Call, rounding: Rounding) -> Result<Expr> {
    let to = if c.args.len() == 2 {
        c.require_constant(1)?.int()
    } else {
        0
    };
    match c.data_type(0).clone() {
        DataType::Decimal128(precision, scale) => {
            let (from, to) = (i64::from(scale), to.min(scale.into()));
            let whole = i64::from(precision) - from + 1;
            let precision = if to < 0 {
                whole.max(1 - to)
            } else {
                whole + to
            }
            .min(38) as u8;
            let limit = 10_i128.pow(precision.into());
            c.strict(DataType::Decimal128(precision, to.max(0) as i8), move |a| {
                let rounded = rescale(a[0].decimal(), from, to, rounding)
                    .filter(|rounded| rounded.abs() < limit);
                let overflow = || {
                    SqlError::new(
                        rtq_codes::NUMERIC_VALUE_OUT_OF_RANGE_WITHOUT_SUGGESTION,
                        "The rounded number has more than 38 digits.",
                    )
                };
                Ok(rounded.ok_or_else(overflow)?.into())
            })
        }
        float if float.is_floating() => c.strict(float, move |a| {
            let value = a[0].float();
            Ok(if value.is_finite() {
                Digits::of_double(value).rounded(to, rounding).to_double()
            } else {
                value
            }
            .into())
        }),
        integer => {
            let limit = 1_i128 << (integer.primitive_width().unwrap_or(8) * 8 - 1);
            c.strict(integer, move |a| {
                let rounded = rescale(a[0].int().into(), 0, to.min(0), rounding)
                    .filter(|rounded| (-limit..limit).contains(rounded));
                let overflow = || {
                    SqlError::new(
                        rtq_codes::ARITHMETIC_OVERFLOW,
                        "The rounded number does not fit its type. Cast it to a wider one first.",
                    )
                };
                Ok((rounded.ok_or_else(overflow)? as i64).into())
            })
        }
    }
}
