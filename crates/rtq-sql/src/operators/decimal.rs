//! Arithmetic on decimals: computed exactly, then rounded to the type that Spark gives the result.

use arrow::datatypes::i256;

use super::checked::{Operator, cast_operand, finish};
use crate::cast::{fit_decimal, power_of_ten, rounded_quotient};
use crate::coerce::{MAX_PRECISION, decimal_shape};
use crate::function::prelude::*;

/// A result that needs more than 38 digits gives up those after the point, down to this many.
const LEAST_SCALE: i32 = 6;

/// `types` are decimals, or one is the null type.
pub(super) fn bind(c: &mut Call, operator: Operator, types: [DataType; 2]) -> Result<Expr> {
    let types = match types {
        [DataType::Null, other] | [other, DataType::Null] => [other.clone(), other],
        types => types,
    };
    cast_operand(c, 0, &types[0])?;
    cast_operand(c, 1, &types[1])?;
    let [(p1, s1), (p2, s2)] = types.map(|data_type| decimal_shape(&data_type).unwrap_or_default());
    let common_scale = s1.max(s2);
    let (digits, exact_scale) = match operator {
        Operator::Add | Operator::Subtract => ((p1 - s1).max(p2 - s2) + 1, common_scale),
        Operator::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        Operator::Divide | Operator::Div => (p1 - s1 + s2, (s1 + p2 + 1).max(LEAST_SCALE)),
        Operator::Remainder | Operator::Pmod => ((p1 - s1).min(p2 - s2), common_scale),
    };
    let most = i32::from(MAX_PRECISION);
    let scale = exact_scale.min((most - digits).max(LEAST_SCALE));
    let precision = (digits + scale).min(most);
    let returns = match operator {
        Operator::Div => DataType::Int64,
        _ => DataType::Decimal128(precision as u8, scale as i8),
    };
    finish(c, returns, move |a, b| {
        operator.check_divisor(b)?;
        let (a, b) = (i256::from_i128(a.decimal()), i256::from_i128(b.decimal()));
        let fit = |unscaled, from| fit_decimal(unscaled, from, precision, scale);
        match operator {
            Operator::Multiply => return fit(a * b, s1 + s2),
            Operator::Divide => {
                // A dividend too large for 256 bits gives a quotient too large for any decimal.
                let dividend = a.checked_mul(power_of_ten(scale + s2 - s1));
                return fit(
                    dividend.map_or(i256::MAX, |dividend| rounded_quotient(dividend, b)),
                    scale,
                );
            }
            _ => {}
        }
        let (a, b) = (
            a * power_of_ten(common_scale - s1),
            b * power_of_ten(common_scale - s2),
        );
        match operator {
            Operator::Add => fit(a + b, common_scale),
            Operator::Subtract => fit(a - b, common_scale),
            // Spark checks the quotient as a decimal, and then keeps its low 64 bits.
            Operator::Div => Ok(Value::Int(fit_decimal(a / b, 0, most, 0)?.decimal() as i64)),
            Operator::Pmod if (a % b).is_negative() => fit((a % b + b) % b, common_scale),
            _ => fit(a % b, common_scale),
        }
    })
}
