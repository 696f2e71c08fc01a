//! Which JSON scalars fit which of Spark's types, and as what.

use std::sync::Arc;

use arrow::datatypes::DataType;
use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::Origin;
use super::scanner::{Token, is_non_numeric};
use crate::builder::{Builder, Values};
use crate::calendar::MICROS_PER_SECOND;
use crate::{TimeReader, strict, text};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

#[derive(Clone)]
pub(super) struct Scalars {
    pub times: Arc<TimeReader>,
    /// Whether `"NaN"` and `"Infinity"` are numbers.
    pub non_numeric_numbers: bool,
    pub origin: Origin,
    pub scratch: String,
}

impl Scalars {
    /// Pushes a value, uncommitted, to a column of any type but STRING.
    #[inline]
    pub fn push(&mut self, token: Token, column: &mut Builder) -> Option<()> {
        // Spark turns some values that don't fit into other ones.
        let is_spark = self.origin == Origin::Function;
        match (token, &mut column.values, &column.data_type) {
            (Token::Integer(number), Values::I64(values), DataType::Int64) => {
                values.push(number.parse().ok()?)
            }
            (Token::Integer(number), Values::I32(values), DataType::Int32) => {
                values.push(number.parse().ok()?)
            }
            (Token::Integer(number), Values::I16(values), _) => values.push(number.parse().ok()?),
            (Token::Integer(number), Values::I8(values), _) => {
                let unsigned = || {
                    number
                        .parse()
                        .ok()
                        .filter(|_| is_spark)
                        .map(u8::cast_signed)
                };
                values.push(number.parse().ok().or_else(unsigned)?);
            }
            (Token::Integer(seconds), Values::I64(values), DataType::Timestamp(_, Some(_))) => {
                let seconds: i64 = seconds.parse().ok()?;
                let fits = is_spark || self.origin == Origin::Record && strict::is_seconds(seconds);
                values.push(fits.then(|| seconds.wrapping_mul(MICROS_PER_SECOND))?);
            }
            (Token::Integer("-0"), ..) => push_number("0", column)?,
            (Token::Integer(number) | Token::Float(number), ..) => {
                push_number(number, column)?;
                if !is_spark {
                    strict::check_range(number, column)?;
                }
            }
            (Token::Boolean(value), Values::Boolean(values), _) => values.append(value),
            (Token::String(text), ..) => {
                let text = text.unescaped_in(&mut self.scratch);
                match &mut column.values {
                    Values::Bytes(_, bytes) => text
                        .split_ascii_whitespace()
                        .try_for_each(|line| BASE64.decode_vec(line, bytes).ok())?,
                    Values::F32(_) | Values::F64(_)
                        if self.non_numeric_numbers && is_non_numeric(text) =>
                    {
                        push_number(text, column)?;
                    }
                    Values::I128(_) if is_spark && text.contains(',') => {
                        push_number(&text.replace(',', ""), column)?
                    }
                    Values::I128(_) if !is_spark || text.trim() == text => {
                        push_number(text, column)?
                    }
                    _ if is_spark => (self.times.push(text, column))
                        .or_else(|| push_legacy_time(text, &self.times, column))?,
                    _ => strict::push_time(text, &self.times, column)?,
                }
            }
            _ => return None,
        }
        Some(())
    }
}

#[inline]
fn push_number(number: &str, column: &mut Builder) -> Option<()> {
    match (&mut column.values, &column.data_type) {
        (Values::F64(values), _) => values.push(number.parse().ok()?),
        (Values::F32(values), _) => values.push(number.parse().ok()?),
        (Values::I128(values), DataType::Decimal128(precision, scale)) => {
            values.push(text::parse_decimal(number, *precision, *scale).ok()?);
        }
        _ => return None,
    }
    Some(())
}

/// Where no pattern is given, Spark also reads what its first versions wrote: a needless `GMT`, and
/// a date as a number of days.
#[cold]
fn push_legacy_time(text: &str, times: &TimeReader, column: &mut Builder) -> Option<()> {
    let cleaned = text.replacen("GMT", "", 1);
    match (&mut column.values, &column.data_type) {
        (Values::I32(values), DataType::Date32) if times.date.is_none() => {
            values.push(times.date(&cleaned).or_else(|| text.parse().ok())?);
        }
        (Values::I64(values), DataType::Timestamp(_, Some(_))) if times.timestamp.is_none() => {
            values.push(times.timestamp(&cleaned)?);
        }
        _ => return None,
    }
    Some(())
}
