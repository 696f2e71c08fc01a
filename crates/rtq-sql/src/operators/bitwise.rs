//! Operators and functions on the bits of integers.

use super::coerce_operands;
use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(&["&"], "a, b", "The bits that are set in both.", |c| {
        combine(c, |a, b| a & b)
    }),
    function(&["|"], "a, b", "The bits that are set in either.", |c| {
        combine(c, |a, b| a | b)
    }),
    function(&["^"], "a, b", "The bits that are set in just one.", |c| {
        combine(c, |a, b| a ^ b)
    }),
    function(&["~"], "n", "Every bit inverted.", |c| {
        let returns = c.expect(&[INTEGRAL])?.data_type(0).clone();
        c.strict(returns, |a| Ok(Value::Int(!a[0].int())))
    }),
    function(&["shiftleft", "<<"], "n, bits", "Shifts left.", |c| {
        shift(c, |n, by, _| n << by)
    }),
    function(
        &["shiftright", ">>"],
        "n, bits",
        "Shifts right, keeping the sign.",
        |c| shift(c, |n, by, _| n >> by),
    ),
    function(
        &["shiftrightunsigned", ">>>"],
        "n, bits",
        "Shifts right, filling with zeros.",
        |c| shift(c, |n, by, width| (unsigned(n, width) >> by) as i64),
    ),
    function(
        &["bit_count"],
        "n",
        "The number of bits that are set.",
        |c| {
            if matches!(
                c.arity(1..=1)?.data_type(0),
                DataType::Boolean | DataType::Null
            ) {
                c.cast(0, &DataType::Int32)?;
            }
            if !c.data_type(0).is_integer() {
                return Err(c.wrong_type(0, "an integer or a BOOLEAN"));
            }
            c.strict(INT, |a| Ok(Value::Int(a[0].int().count_ones().into())))
        },
    ),
    function(
        &["bit_get", "getbit"],
        "n, position",
        "The bit at a position, from 0 for the lowest.",
        |c| {
            let width = width(c.expect(&[INTEGRAL, INT])?);
            c.strict(DataType::Int8, move |a| {
                if !(0..width).contains(&a[1].int()) {
                    let message = format!("A bit's position must be from 0 to {}.", width - 1);
                    return Err(SqlError::new(
                        rtq_codes::INVALID_PARAMETER_VALUE_BIT_POSITION_RANGE,
                        message,
                    ));
                }
                Ok(Value::Int((a[0].int() >> a[1].int()) & 1))
            })
        },
    ),
];

/// The number of bits in the first argument.
fn width(c: &Call) -> i64 {
    8 * c.data_type(0).primitive_width().unwrap_or(8) as i64
}

fn unsigned(n: i64, width: i64) -> u64 {
    n as u64 & (u64::MAX >> (64 - width))
}

fn combine(c: &mut Call, operator: fn(i64, i64) -> i64) -> Result<Expr> {
    let returns = coerce_operands(c, INTEGRAL, "integers")?;
    c.strict(returns, move |a| {
        Ok(Value::Int(operator(a[0].int(), a[1].int())))
    })
}

/// As in Java, the distance is taken modulo the width.
fn shift(c: &mut Call, operator: fn(i64, i64, i64) -> i64) -> Result<Expr> {
    let width = width(c.expect(&[Param::OneOf(&[INT, LONG]), INT])?);
    c.strict(c.data_type(0).clone(), move |a| {
        Ok(Value::Int(operator(
            a[0].int(),
            a[1].int() & (width - 1),
            width,
        )))
    })
}
