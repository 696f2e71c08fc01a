//! Literals, other than intervals, and the types that Spark gives them.

use arrow::datatypes::DataType;
use rtq_formats::text;
use rtq_formats::types::{TIMESTAMP_NTZ, timestamp};
use sqlparser::ast;

use crate::cast::named_time;
use crate::coerce::{MAX_PRECISION, integer_range, sql_type};
use crate::{Expr, Result, Session, SqlError};

pub(super) fn plain(value: &ast::Value) -> Result<Expr> {
    match value {
        ast::Value::Null => Ok(Expr::null(DataType::Null)),
        ast::Value::Boolean(value) => Expr::literal(*value, DataType::Boolean),
        ast::Value::SingleQuotedString(text) => {
            Expr::literal(rtq_formats::utf8::from_text(text), DataType::Utf8)
        }
        ast::Value::Number(text, _) => number(text),
        _ => Err(SqlError::unsupported("This kind of literal")),
    }
}

/// `DATE '2024-01-31'` and its like, and `X'1F'`.
pub(super) fn typed(keyword: &str, literal: Expr, session: &Session) -> Result<Expr> {
    let text = literal.as_literal().map_or("", |text| text.str());
    let invalid = || {
        SqlError::new(
            rtq_codes::INVALID_TYPED_LITERAL,
            format!("'{literal}' is not a valid {keyword} literal."),
        )
    };
    let to = match keyword {
        "X" => {
            let padding = if text.len() % 2 == 1 { "0" } else { "" };
            return Expr::literal(
                hex::decode(format!("{padding}{text}")).map_err(|_| invalid())?,
                DataType::Binary,
            );
        }
        "DATE" => DataType::Date32,
        "TIMESTAMP_NTZ" => TIMESTAMP_NTZ,
        _ => timestamp(),
    };
    if let Some(named) = named_time(text, &to)? {
        return Ok(named);
    }
    let value = match to {
        DataType::Date32 => text::parse_date(text).map(i64::from),
        DataType::Timestamp(_, None) => text::parse_timestamp_ntz(text),
        _ => text::parse_timestamp(text, &session.zone),
    };
    Expr::literal(value.ok_or_else(invalid)?, to)
}

fn number(written: &str) -> Result<Expr> {
    let digits = written.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let out_of_range = |to: &DataType| {
        SqlError::new(
            rtq_codes::INVALID_NUMERIC_LITERAL_RANGE,
            format!("This number is outside the range of {}.", sql_type(to)),
        )
    };
    let integer = digits.parse::<i64>().ok();
    let to = match written[digits.len()..].to_ascii_uppercase().as_str() {
        "Y" => DataType::Int8,
        "S" => DataType::Int16,
        "L" => DataType::Int64,
        "F" => DataType::Float32,
        "D" => DataType::Float64,
        "" if digits.contains(['e', 'E']) => DataType::Float64,
        "" if integer.is_some_and(|value| i32::try_from(value).is_ok()) => DataType::Int32,
        "" if integer.is_some() => DataType::Int64,
        _ => return decimal(digits),
    };
    if to.is_integer() {
        let value = integer.filter(|value| integer_range(&to).contains(value));
        return Expr::literal(value.ok_or_else(|| out_of_range(&to))?, to);
    }
    let value = if to == DataType::Float32 {
        text::parse_f32(digits).map(f64::from)
    } else {
        text::parse_f64(digits)
    };
    Expr::literal(
        value
            .filter(|value| value.is_finite())
            .ok_or_else(|| out_of_range(&to))?,
        to,
    )
}

/// It has the digits that were written, but for leading zeros.
fn decimal(digits: &str) -> Result<Expr> {
    let too_long = || {
        SqlError::new(
            rtq_codes::DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION,
            format!("A DECIMAL has at most {MAX_PRECISION} digits."),
        )
    };
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let fraction = mantissa
        .split_once('.')
        .map_or(0, |(_, fraction)| fraction.len() as i64);
    let scale = fraction - i64::from(exponent.parse::<i32>().map_err(|_| too_long())?);
    let significant = mantissa
        .bytes()
        .filter(u8::is_ascii_digit)
        .skip_while(|digit| *digit == b'0')
        .count();
    let precision = ((significant as i64).max(1) - scale.min(0)).max(scale);
    if precision > MAX_PRECISION.into() {
        return Err(too_long());
    }
    let (precision, scale) = (precision as u8, scale.max(0) as i8);
    let unscaled = text::parse_decimal(digits, precision, scale).map_err(|_| too_long())?;
    Expr::literal(unscaled, DataType::Decimal128(precision, scale))
}
