//! Checked arithmetic on numbers. Decimals, and dates and intervals, have their own files.

use super::{beside, decimal, operand_type, temporal, wrong_operands};
use crate::coerce::{integer_range, is_datetime, is_interval, sql_type};
use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["+"],
        "a, b",
        "The sum of numbers or intervals, or a date or time moved forward.",
        |c| {
            if c.args.len() == 1 {
                unary(c, Sign::Keep)
            } else {
                binary(c, Operator::Add)
            }
        },
    ),
    function(
        &["-"],
        "a, b",
        "The difference of numbers, intervals, dates or times.",
        |c| {
            if c.args.len() == 1 {
                unary(c, Sign::Flip)
            } else {
                binary(c, Operator::Subtract)
            }
        },
    ),
    function(
        &["*"],
        "a, b",
        "The product of numbers, or of an interval and a number.",
        |c| binary(c, Operator::Multiply),
    ),
    function(
        &["/"],
        "a, b",
        "The quotient. That of two integers is a DOUBLE.",
        |c| binary(c, Operator::Divide),
    ),
    function(
        &["div"],
        "a, b",
        "The whole part of the quotient, as a BIGINT.",
        |c| binary(c, Operator::Div),
    ),
    function(
        &["%", "mod"],
        "a, b",
        "The remainder, with the sign of `a`.",
        |c| binary(c, Operator::Remainder),
    ),
    function(
        &["pmod"],
        "a, b",
        "The remainder, made positive by adding `b`.",
        |c| binary(c, Operator::Pmod),
    ),
    function(&["try_add"], "a, b", "`a + b`, or null on overflow.", |c| {
        binary(c, Operator::Add)
    }),
    function(
        &["try_subtract"],
        "a, b",
        "`a - b`, or null on overflow.",
        |c| binary(c, Operator::Subtract),
    ),
    function(
        &["try_multiply"],
        "a, b",
        "`a * b`, or null on overflow.",
        |c| binary(c, Operator::Multiply),
    ),
    function(
        &["try_divide"],
        "a, b",
        "`a / b`, or null on overflow or if `b` is 0.",
        |c| binary(c, Operator::Divide),
    ),
    function(&["try_mod"], "a, b", "`a % b`, or null if `b` is 0.", |c| {
        binary(c, Operator::Remainder)
    }),
    function(&["positive"], "x", "The number or interval itself.", |c| {
        unary(c, Sign::Keep)
    }),
    function(
        &["negative"],
        "x",
        "The number or interval with the other sign.",
        |c| unary(c, Sign::Flip),
    ),
    function(
        &["abs"],
        "x",
        "The number or interval without its sign.",
        |c| unary(c, Sign::Drop),
    ),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Div,
    Remainder,
    Pmod,
}

impl Operator {
    /// Fails if this operator divides, and its right operand is zero.
    pub(super) fn check_divisor(self, divisor: &Value) -> Result<()> {
        let (code, advice) = match self {
            Self::Divide | Self::Div if divisor.is_zero() => ("DIVIDE_BY_ZERO", "try_divide"),
            Self::Remainder | Self::Pmod if divisor.is_zero() => ("REMAINDER_BY_ZERO", "try_mod"),
            _ => return Ok(()),
        };
        Err(SqlError::new(
            code,
            format!("Division by zero. Use `{advice}` to get null instead."),
        ))
    }
}

pub(super) fn is_lenient(c: &Call) -> bool {
    c.name.starts_with("try_")
}

/// Casts an operand. In a `try_` function, one that doesn't fit becomes null.
pub(super) fn cast_operand(c: &mut Call, index: usize, to: &DataType) -> Result<()> {
    let cast = if is_lenient(c) {
        Expr::try_cast_to
    } else {
        Expr::cast_to
    };
    c.args[index] = cast(&c.args[index], to, c.session)?;
    Ok(())
}

/// Gives the operator its kernel. In a `try_` function, a failure becomes null.
pub(super) fn finish(
    c: &Call,
    returns: DataType,
    kernel: impl Fn(&Value, &Value) -> Result<Value<'static>> + Send + Sync + 'static,
) -> Result<Expr> {
    let lenient = is_lenient(c);
    let run = move |a: &[Value]| match kernel(&a[0], &a[1]) {
        Err(_) if lenient => Ok(Value::Null),
        result => result,
    };
    if matches!(
        c.name,
        "/" | "div" | "%" | "mod" | "pmod" | "try_divide" | "try_mod"
    ) {
        c.dividing(returns, move |a| run(a))
    } else {
        c.strict(returns, move |a| run(a))
    }
}

pub(super) fn overflow(c: &Call, data_type: &DataType) -> SqlError {
    let code = match data_type {
        DataType::Int8 | DataType::Int16 if c.args.len() == 2 => "BINARY_ARITHMETIC_OVERFLOW",
        _ if is_interval(data_type) => "INTERVAL_ARITHMETIC_OVERFLOW",
        _ => "ARITHMETIC_OVERFLOW",
    };
    SqlError::new(
        code,
        format!(
            "The result of `{}` does not fit {}.",
            c.name,
            sql_type(data_type)
        ),
    )
}

fn binary(c: &mut Call, operator: Operator) -> Result<Expr> {
    c.arity(2..=2)?;
    if c.args
        .iter()
        .any(|arg| is_datetime(arg.data_type()) || is_interval(arg.data_type()))
        && let Some(expr) = temporal::bind(c, operator)?
    {
        return Ok(expr);
    }
    let common = match (operand_type(c)?, operator) {
        (DataType::Decimal128(..), _) => {
            let types = [
                beside(&c.args[0], c.data_type(1)),
                beside(&c.args[1], c.data_type(0)),
            ];
            return decimal::bind(c, operator, types);
        }
        (DataType::Null, Operator::Div) => DataType::Int64,
        (DataType::Null, _) => DataType::Float64,
        (common, Operator::Div) if common.is_integer() => DataType::Int64,
        (common, Operator::Div) => {
            return Err(wrong_operands(
                c,
                &common,
                "integers, decimals or intervals",
            ));
        }
        (common, _) if !common.is_numeric() => return Err(wrong_operands(c, &common, "numbers")),
        (common, _) => common,
    };
    for index in 0..2 {
        // A string beside an integer must be an integer, even where both then become doubles.
        if *c.data_type(index) == DataType::Utf8 || operator != Operator::Divide {
            cast_operand(c, index, &common)?;
        }
        if operator == Operator::Divide {
            cast_operand(c, index, &DataType::Float64)?;
        }
    }
    if c.data_type(0).is_integer() {
        integers(c, operator, common)
    } else {
        floats(c, operator)
    }
}

/// On anything that `Value::Int` holds.
pub(super) fn integers(c: &Call, operator: Operator, returns: DataType) -> Result<Expr> {
    let (range, error) = (integer_range(&returns), overflow(c, &returns));
    // Java adds bytes, shorts and ints as ints.
    let wrap = if returns == DataType::Int64 {
        |sum| sum
    } else {
        |sum: i64| i64::from(sum as i32)
    };
    finish(c, returns, move |a, b| {
        operator.check_divisor(b)?;
        let (a, b) = (a.int(), b.int());
        let result = match operator {
            Operator::Add => a.checked_add(b),
            Operator::Subtract => a.checked_sub(b),
            Operator::Multiply => a.checked_mul(b),
            Operator::Divide | Operator::Div => a.checked_div(b),
            Operator::Pmod if a.wrapping_rem(b) < 0 => {
                Some(wrap(a.wrapping_rem(b).wrapping_add(b)).wrapping_rem(b))
            }
            Operator::Remainder | Operator::Pmod => Some(a.wrapping_rem(b)),
        };
        result
            .filter(|result| range.contains(result))
            .map(Value::Int)
            .ok_or_else(|| error.clone())
    })
}

/// A FLOAT's result is computed as a double and rounded, which for one operation is the same.
fn floats(c: &Call, operator: Operator) -> Result<Expr> {
    let returns = c.data_type(0).clone();
    let round = if returns == DataType::Float64 {
        |sum| sum
    } else {
        |sum: f64| f64::from(sum as f32)
    };
    finish(c, returns, move |a, b| {
        operator.check_divisor(b)?;
        let (a, b) = (a.float(), b.float());
        Ok(Value::Float(match operator {
            Operator::Add => a + b,
            Operator::Subtract => a - b,
            Operator::Multiply => a * b,
            Operator::Divide | Operator::Div => a / b,
            Operator::Pmod if a % b < 0.0 => round(a % b + b) % b,
            Operator::Remainder | Operator::Pmod => a % b,
        }))
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Keep,
    Flip,
    Drop,
}

fn unary(c: &mut Call, sign: Sign) -> Result<Expr> {
    if !is_interval(c.arity(1..=1)?.data_type(0)) || sign == Sign::Drop {
        c.expect(&[Param::OneOf(&[NUMERIC, Param::DayTime, Param::YearMonth])])?;
    }
    let returns = c.data_type(0).clone();
    if sign == Sign::Keep {
        return c.rewrite(c.args[0].clone());
    }
    let (range, error) = (integer_range(&returns), overflow(c, &returns));
    let negated = move |value: i64| {
        value
            .checked_neg()
            .filter(|value| range.contains(value))
            .ok_or_else(|| error.clone())
    };
    let flips = move |is_negative: bool| sign == Sign::Flip || is_negative;
    let result = c.strict(returns, move |a| {
        Ok(match a[0] {
            Value::Int(value) if flips(value < 0) => Value::Int(negated(value)?),
            Value::Float(value) if flips(value.is_sign_negative()) => Value::Float(-value),
            Value::Decimal(value) if flips(value < 0) => Value::Decimal(-value),
            Value::Calendar { .. } => temporal::Shift::of_calendar(&a[0])
                .negated()?
                .into_calendar()?,
            _ => a[0].borrowed(),
        })
    })?;
    Ok(result.with_units(c.args[0].units()))
}
