//! The operators. As in Spark, each is also a function whose name is its symbol.

mod access;
pub mod arithmetic;
pub mod bitwise;
mod checked;
pub mod comparison;
mod decimal;
pub mod logic;
mod temporal;

pub(crate) use access::element;

use crate::coerce::{Widening, decimal_shape, same_structure, sql_type, widen};
use crate::expr::Kind;
use crate::function::prelude::*;

/// The type that both operands of a binary operator are cast to.
fn operand_type(c: &mut Call) -> Result<DataType> {
    c.arity(2..=2)?;
    let (left, right) = (c.data_type(0), c.data_type(1));
    let common = if !left.is_nested() {
        widen(
            &beside(&c.args[0], right),
            &beside(&c.args[1], left),
            Widening::Strings,
        )
    } else if same_structure(left, right) {
        Some(left.clone())
    } else {
        widen(left, right, Widening::Tightest)
    };
    common.ok_or_else(|| {
        let problem = format!(
            "{} and {} have no common type",
            sql_type(left),
            sql_type(right)
        );
        c.mismatch(rtq_codes::DATATYPE_MISMATCH_BINARY_OP_DIFF_TYPES, &problem)
    })
}

/// Beside a decimal, an integer is a decimal too, and a literal has only the digits that it needs.
fn beside(operand: &Expr, other: &DataType) -> DataType {
    let own = operand.data_type();
    let (true, DataType::Decimal128(..), Some((digits, _))) =
        (own.is_integer(), other, decimal_shape(own))
    else {
        return own.clone();
    };
    let digits = match operand.kind() {
        Kind::Literal {
            value,
            written: true,
            ..
        } if *own != DataType::Int8 && !value.is_null() => {
            value.int().unsigned_abs().checked_ilog10().unwrap_or(0) as i32 + 1
        }
        _ => digits,
    };
    DataType::Decimal128(digits as u8, 0)
}

fn wrong_operands(c: &Call, common: &DataType, wanted: &str) -> SqlError {
    c.mismatch(
        rtq_codes::DATATYPE_MISMATCH_BINARY_OP_WRONG_TYPE,
        &format!(
            "the operands must be {wanted}, but are {}",
            sql_type(common)
        ),
    )
}

/// Casts both operands to their common type, which must be one that `param` accepts.
fn coerce_operands(c: &mut Call, param: Param, wanted: &str) -> Result<DataType> {
    let common = match operand_type(c)? {
        DataType::Null => param.into(),
        common if param.accepts(&common) => common,
        common => return Err(wrong_operands(c, &common, wanted)),
    };
    c.cast(0, &common)?.cast(1, &common)?;
    Ok(common)
}
