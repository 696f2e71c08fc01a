//! Checked arithmetic on numbers. Decimals, and dates and intervals, have their own files.

use super::checked::{Operator, cast_operand, finish, integers, overflow};
use super::{beside, decimal, operand_type, temporal, wrong_operands};
use crate::coerce::{integer_range, is_datetime, is_interval};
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
