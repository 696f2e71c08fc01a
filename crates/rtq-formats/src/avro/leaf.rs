//! Reading one of Avro's scalars into a column.

use std::ops::Range;

use apache_avro::{BigDecimal, Decimal, Uuid};
use arrow::datatypes::{DataType, IntervalUnit};

use super::schema::{Scalar, Size, Unit};
use super::wire::{Cursor, Result, ValueError};
use crate::builder::{Builder, Values};
use crate::types::type_name;
use crate::{TimeReader, strict};

/// Of a decimal. Writing one out takes time that grows with the square of its length.
const MAX_DECIMAL_BYTES: usize = 512;
const MAX_SCALE: i64 = 1000;
/// As seconds, these are the years 2001 to 2038. As milliseconds, they are two weeks of January 1970.
const LIKELY_SECONDS: Range<i64> = 1_000_000_000..1 << 31;

/// What is read, and what is done to it on its way into the column.
#[derive(Clone, Copy, Debug)]
pub(super) enum Leaf {
    Boolean,
    Integer,
    Float,
    Double,
    Text(Size),
    Bytes(Size),
    /// A string that spells a number or a time.
    Spelled,
    Uuid,
    Timestamp(Unit, ZoneShift),
    /// An `int` that is declared DATE.
    Days,
    /// A `long` that is declared a timestamp, and is taken for milliseconds as in Spark.
    Millis,
    Decimal(Layout, Rounding),
}

/// Where a decimal's unscaled value and its scale are.
#[derive(Clone, Copy, Debug)]
pub(super) enum Layout {
    Fixed(Size, usize),
    ScaleFirst,
    ScaleLast,
}

/// Only a user who declares a column's scale has asked for rounding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rounding {
    HalfUp,
    Refused,
}

/// A change between an instant and the local time in the query's zone.
#[derive(Clone, Copy, Debug)]
pub(super) enum ZoneShift {
    None,
    ToInstant,
    ToLocal,
}

impl Leaf {
    /// Gives `None` if such a column can't take the writer's type. `reader` is the type that the
    /// column was made from, if there is one.
    pub fn of(writer: Scalar, column: &DataType, reader: Option<Scalar>) -> Option<Self> {
        use DataType as T;
        use Scalar as S;
        let decimal = |layout| {
            Self::Decimal(
                layout,
                reader.map_or(Rounding::HalfUp, |_| Rounding::Refused),
            )
        };
        Some(match (writer, column) {
            (S::Boolean, T::Boolean) => Self::Boolean,
            (S::Int | S::Long, _) if column.is_numeric() => Self::Integer,
            (S::Date | S::Timestamp { .. }, _) if column.is_integer() => Self::Integer,
            (S::Int, T::Date32) => Self::Days,
            (S::Date, T::Date32)
            | (S::Int, T::Interval(IntervalUnit::YearMonth))
            | (S::Long, T::Duration(_)) => Self::Integer,
            (S::Timestamp { unit, local }, T::Timestamp(_, zone)) => {
                let shift = match (local, zone) {
                    (true, Some(_)) => ZoneShift::ToInstant,
                    (false, None) => ZoneShift::ToLocal,
                    _ => ZoneShift::None,
                };
                Self::Timestamp(unit, shift)
            }
            (S::Long, T::Timestamp(..)) => match reader {
                Some(S::Timestamp { unit, .. }) => Self::Timestamp(unit, ZoneShift::None),
                _ => Self::Millis,
            },
            (S::Float, T::Float32 | T::Float64) => Self::Float,
            (S::Double, T::Float64) => Self::Double,
            (S::String | S::ZonedTimestamp, T::Utf8) => Self::Text(None),
            (S::String | S::ZonedTimestamp, T::Binary) => Self::Bytes(None),
            (S::String | S::ZonedTimestamp, T::Date32 | T::Timestamp(..) | T::Decimal128(..)) => {
                Self::Spelled
            }
            (S::Bytes(size), T::Utf8) => Self::Text(size),
            (S::Bytes(size) | S::Decimal { size, .. }, T::Binary) => Self::Bytes(size),
            (S::Uuid, T::Utf8) => Self::Uuid,
            (S::Uuid, T::Binary) => Self::Bytes(Some(16)),
            (S::Decimal { size, scale, .. }, T::Decimal128(..) | T::Float64 | T::Utf8) => {
                decimal(Layout::Fixed(size, scale))
            }
            (S::VariableDecimal, T::Decimal128(..) | T::Float64 | T::Utf8) => {
                decimal(Layout::ScaleFirst)
            }
            (S::BigDecimal, T::Decimal128(..) | T::Float64 | T::Utf8) => decimal(Layout::ScaleLast),
            (S::BigDecimal, T::Binary) => Self::Bytes(None),
            _ => return None,
        })
    }

    /// Pushes the value, uncommitted.
    #[inline]
    pub fn read(self, cursor: &mut Cursor, column: &mut Builder, times: &TimeReader) -> Result<()> {
        let pushed = match (self, &mut column.values) {
            (Self::Integer, _) => push_integer(cursor.long()?, column, times),
            (Self::Text(size), Values::Bytes(_, bytes)) => {
                bytes.extend_from_slice(cursor.text(size)?.as_bytes());
                Some(())
            }
            (Self::Bytes(size), Values::Bytes(_, bytes)) => {
                bytes.extend_from_slice(cursor.bytes(size)?);
                Some(())
            }
            (Self::Boolean, Values::Boolean(values)) => {
                let [byte] = cursor.array()?;
                (byte <= 1).then(|| values.append(byte == 1))
            }
            (Self::Float, Values::F32(values)) => {
                values.push(f32::from_le_bytes(cursor.array()?));
                Some(())
            }
            (Self::Float, Values::F64(values)) => {
                values.push(f32::from_le_bytes(cursor.array()?).into());
                Some(())
            }
            (Self::Double, Values::F64(values)) => {
                values.push(f64::from_le_bytes(cursor.array()?));
                Some(())
            }
            (Self::Timestamp(unit, shift), Values::I64(values)) => {
                micros(cursor.long()?, unit, shift, times).map(|it| values.push(it))
            }
            (Self::Millis, Values::I64(values)) => {
                let count = cursor.long()?;
                if LIKELY_SECONDS.contains(&count) {
                    let advice = "; a long is read as milliseconds since 1970, and this one looks like seconds. \
                                  Declare it BIGINT, and use timestamp_seconds() or timestamp_millis()";
                    return Err(mismatch(column, advice));
                }
                micros(count, Unit::Millis, ZoneShift::None, times).map(|it| values.push(it))
            }
            (Self::Days, Values::I32(values)) => {
                let days = cursor.long()?;
                (strict::DAYS.contains(&days)).then(|| values.push(days as i32))
            }
            (Self::Spelled, _) => {
                let text = cursor.text(None)?;
                return strict::push_text(text, times, column)
                    .ok_or_else(|| mismatch(column, strict::text_advice(text, &column.data_type)));
            }
            (Self::Uuid, _) => {
                column.push_text(&Uuid::from_bytes(cursor.array()?).to_string(), times)
            }
            (Self::Decimal(layout, rounding), _) => {
                let (unscaled, scale) = layout.read(cursor)?;
                push_decimal(unscaled, scale, rounding, cursor, column, times)?
            }
            _ => unreachable!("the column's type chose the leaf"),
        };
        pushed.ok_or_else(|| mismatch(column, self.advice()))
    }

    fn advice(self) -> &'static str {
        match self {
            Self::Millis | Self::Timestamp(Unit::Millis, _) => {
                "; as milliseconds since 1970 it is outside the years 1 to 9999. For microseconds, declare it \
                 BIGINT and use timestamp_micros()"
            }
            Self::Days => {
                "; as days since 1970 it is outside the years 1 to 9999. For 20241231, declare it INT and use \
                 to_date(string(...), 'yyyyMMdd')"
            }
            Self::Decimal(_, Rounding::Refused) => {
                " exactly; declare the source's schema, with a DECIMAL to round it to, or a STRING that keeps every digit"
            }
            _ => "",
        }
    }
}

impl Layout {
    /// The unscaled value and the scale.
    #[inline]
    fn read<'a>(self, cursor: &mut Cursor<'a>) -> Result<(&'a [u8], i64)> {
        Ok(match self {
            Self::Fixed(size, scale) => (cursor.bytes(size)?, scale.try_into().unwrap_or(i64::MAX)),
            Self::ScaleFirst => {
                let scale = cursor.long()?;
                (cursor.bytes(None)?, scale)
            }
            Self::ScaleLast => {
                let mut inner = Cursor::new(cursor.bytes(None)?);
                (inner.bytes(None)?, inner.long()?)
            }
        })
    }
}

#[cold]
fn mismatch(column: &Builder, advice: &str) -> ValueError {
    let data_type = type_name(&column.data_type);
    ValueError::malformed(format!("has a value that doesn't fit {data_type}{advice}"))
}

#[inline]
fn push_integer(value: i64, column: &mut Builder, times: &TimeReader) -> Option<()> {
    match &mut column.values {
        Values::I64(values) => values.push(value),
        Values::I32(values) => values.push(value.try_into().ok()?),
        Values::I16(values) => values.push(value.try_into().ok()?),
        Values::I8(values) => values.push(value.try_into().ok()?),
        Values::F64(values) => values.push(value as f64),
        Values::F32(values) => values.push(value as f32),
        _ => column.push_text(itoa::Buffer::new().format(value), times)?,
    }
    Some(())
}

#[inline]
fn micros(value: i64, unit: Unit, shift: ZoneShift, times: &TimeReader) -> Option<i64> {
    let micros = match unit {
        Unit::Millis => strict::MILLIS.contains(&value).then(|| value * 1000)?,
        Unit::Micros => value,
        Unit::Nanos => value.div_euclid(1000),
    };
    match shift {
        ZoneShift::None => Some(micros),
        ZoneShift::ToInstant => times.zone.instant(crate::Zone::utc().local(micros)),
        ZoneShift::ToLocal => times.zone.local(micros).micros(),
    }
}

/// `unscaled` is in two's complement, with its high byte first.
fn push_decimal(
    unscaled: &[u8],
    scale: i64,
    rounding: Rounding,
    cursor: &mut Cursor,
    column: &mut Builder,
    times: &TimeReader,
) -> Result<Option<()>> {
    if let (Values::I128(values), &DataType::Decimal128(precision, own_scale), 1..=16) =
        (&mut column.values, &column.data_type, unscaled.len())
        && scale == i64::from(own_scale)
    {
        let sign = i128::from(unscaled[0] as i8);
        let value = (unscaled[1..].iter()).fold(sign, |sum, &byte| (sum << 8) | i128::from(byte));
        let fits = value.unsigned_abs() < 10u128.pow(precision.into());
        return Ok(fits.then(|| values.push(value)));
    }
    if unscaled.len() > MAX_DECIMAL_BYTES || !(-MAX_SCALE..=MAX_SCALE).contains(&scale) {
        return Err(ValueError::malformed(format!(
            "is a decimal past the limit of {MAX_DECIMAL_BYTES} bytes, or of a scale of {MAX_SCALE}"
        )));
    }
    let Ok(unscaled) = Decimal::new(unscaled) else {
        return Ok(None);
    };
    let text = BigDecimal::new(unscaled.into(), scale).to_plain_string();
    cursor.charge_bytes(text.len())?;
    if let (Rounding::Refused, &DataType::Decimal128(_, own_scale)) = (rounding, &column.data_type)
        && let Some((_, fraction)) = text.split_once('.')
        && fraction.trim_end_matches('0').len() > own_scale as usize
    {
        return Ok(None);
    }
    Ok(column.push_text(&text, times))
}
