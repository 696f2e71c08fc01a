//! What arithmetic shares across types: the operators, their errors, and their `try_` forms.

use crate::coerce::{integer_range, is_interval, sql_type};
use crate::function::prelude::*;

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
            Self::Divide | Self::Div if divisor.is_zero() => {
                (rtq_codes::DIVIDE_BY_ZERO, "try_divide")
            }
            Self::Remainder | Self::Pmod if divisor.is_zero() => {
                (rtq_codes::REMAINDER_BY_ZERO, "try_mod")
            }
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
        DataType::Int8 | DataType::Int16 if c.args.len() == 2 => {
            rtq_codes::BINARY_ARITHMETIC_OVERFLOW
        }
        _ if is_interval(data_type) => rtq_codes::INTERVAL_ARITHMETIC_OVERFLOW,
        _ => rtq_codes::ARITHMETIC_OVERFLOW,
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
