//! Our binary encoding of rows, for keys, state and the shuffle. Checkpoints hold these bytes, so
//! a test pins them, and any change needs a new checkpoint format with a migration.
//!
//! A row is its values one after another. A value is `01` if it is null, or else `02` and:
//!
//! | Type | Bytes |
//! |---|---|
//! | BOOLEAN | `00` or `01` |
//! | Integers, dates, timestamps, intervals, DECIMAL (16 bytes) | big-endian, with the sign bit flipped |
//! | FLOAT, DOUBLE | big-endian, with the sign bit flipped, and all the others too if negative |
//! | STRING, BINARY | the bytes with `00` as `00 FF`, then `00 00` |
//! | ARRAY, MAP | each element, or each key and its value, then `00` |
//! | STRUCT | each field |
//! | VARIANT | `02`, then its text as a STRING |
//!
//! So no row is a prefix of another, and keys compare as bytes in Spark's ascending order.

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, IntervalMonthDayNano};

use crate::FormatError;
use crate::builder::{Builder, Values};
use crate::row_builder::RowBuilder;
use crate::view::{Cells, View};

const END: u8 = 0;
const NULL: u8 = 1;
const PRESENT: u8 = 2;
const ESCAPED_ZERO: u8 = 0xFF;

/// Encodes the rows of some columns.
pub struct Writer {
    columns: Vec<View>,
    canonical: bool,
}

impl Writer {
    /// Values that Spark groups together get the same bytes: `-0.0` and `0.0`, every NaN, and maps
    /// with the same entries in any order.
    pub fn keys(columns: &[ArrayRef]) -> Self {
        Self {
            canonical: true,
            ..Self::values(columns)
        }
    }

    /// Values read back exactly as they were.
    pub fn values(columns: &[ArrayRef]) -> Self {
        Self {
            columns: columns.iter().map(|column| View::new(column)).collect(),
            canonical: false,
        }
    }

    /// Appends one row.
    pub fn write(&self, row: usize, out: &mut Vec<u8>) {
        self.columns
            .iter()
            .for_each(|column| self.write_value(column, row, out));
    }

    fn write_value(&self, column: &View, row: usize, out: &mut Vec<u8>) {
        if column.is_null(row) {
            return out.push(NULL);
        }
        out.push(PRESENT);
        match &column.cells {
            Cells::Null => {}
            Cells::Boolean(values) => out.push(values.value(row).into()),
            Cells::TinyInt(values) => write_signed(values[row].to_be_bytes(), out),
            Cells::SmallInt(values) => write_signed(values[row].to_be_bytes(), out),
            Cells::Int(values) | Cells::Date(values) | Cells::YearMonth(values, _) => {
                write_signed(values[row].to_be_bytes(), out);
            }
            Cells::BigInt(values)
            | Cells::Timestamp(values)
            | Cells::TimestampNtz(values)
            | Cells::DayTime(values, _) => {
                write_signed(values[row].to_be_bytes(), out);
            }
            Cells::Decimal(values, _) => write_signed(values[row].to_be_bytes(), out),
            Cells::Calendar(values) => {
                write_signed(values[row].months.to_be_bytes(), out);
                write_signed(values[row].days.to_be_bytes(), out);
                write_signed(values[row].nanoseconds.to_be_bytes(), out);
            }
            Cells::Float(values) => {
                let bits = match values[row] {
                    value if self.canonical && value.is_nan() => 0x7FC0_0000,
                    0.0 if self.canonical => 0,
                    value => value.to_bits(),
                };
                write_signed(flip_if_negative(bits.to_be_bytes()), out);
            }
            Cells::Double(values) => {
                let bits = match values[row] {
                    value if self.canonical && value.is_nan() => 0x7FF8_0000_0000_0000,
                    0.0 if self.canonical => 0,
                    value => value.to_bits(),
                };
                write_signed(flip_if_negative(bits.to_be_bytes()), out);
            }
            Cells::String(values) => write_bytes(values.value(row).as_bytes(), out),
            Cells::Variant(values) => {
                out.push(PRESENT);
                write_bytes(values.value(row).as_bytes(), out);
            }
            Cells::Binary(values) => write_bytes(values.value(row), out),
            Cells::List(spans, elements) => {
                spans
                    .of(row)
                    .for_each(|element| self.write_value(elements, element, out));
                out.push(END);
            }
            Cells::Map(spans, parts) => {
                let write_entry = |entry, out: &mut Vec<u8>| {
                    parts
                        .iter()
                        .for_each(|part| self.write_value(part, entry, out));
                };
                if self.canonical {
                    let mut entries = vec![Vec::new(); spans.of(row).len()];
                    spans
                        .of(row)
                        .zip(&mut entries)
                        .for_each(|(entry, bytes)| write_entry(entry, bytes));
                    entries.sort_unstable();
                    out.extend(entries.into_iter().flatten());
                } else {
                    spans.of(row).for_each(|entry| write_entry(entry, out));
                }
                out.push(END);
            }
            Cells::Struct(_, fields) => fields
                .iter()
                .for_each(|field| self.write_value(field, row, out)),
        }
    }
}

fn write_signed<const N: usize>(mut bytes: [u8; N], out: &mut Vec<u8>) {
    bytes[0] ^= 0x80;
    out.extend_from_slice(&bytes);
}

/// Makes a float's bits order as a signed integer's do. It is its own inverse.
fn flip_if_negative<const N: usize>(mut bytes: [u8; N]) -> [u8; N] {
    if bytes[0] >= 0x80 {
        bytes = bytes.map(|byte| !byte);
        bytes[0] |= 0x80;
    }
    bytes
}

fn write_bytes(mut bytes: &[u8], out: &mut Vec<u8>) {
    while let Some(zero) = memchr::memchr(0, bytes) {
        out.extend_from_slice(&bytes[..=zero]);
        out.push(ESCAPED_ZERO);
        bytes = &bytes[zero + 1..];
    }
    out.extend_from_slice(bytes);
    out.extend_from_slice(&[0, END]);
}

/// Decodes rows into columns.
pub struct Reader(RowBuilder);

impl Reader {
    pub fn new(types: &[DataType]) -> Self {
        Self(RowBuilder::new(types))
    }

    /// Consumes one row from the front of `bytes`. After an error, the rows before it are intact.
    pub fn push(&mut self, bytes: &mut &[u8]) -> Result<(), FormatError> {
        self.0.push(|columns| {
            let read = (columns.iter_mut()).try_for_each(|column| read_value(column, bytes));
            let message = "an encoded row is cut short, or doesn't have the expected types";
            read.ok_or_else(|| FormatError::new(rtq_codes::MALFORMED_ROW_ENCODING, message))
        })
    }

    /// Returns the rows pushed so far. The reader can then be used again.
    pub fn finish(&mut self) -> Vec<ArrayRef> {
        self.0.finish()
    }
}

fn read_value(column: &mut Builder, bytes: &mut &[u8]) -> Option<()> {
    match *bytes.split_off_first()? {
        PRESENT => {}
        NULL => {
            column.push_null();
            return Some(());
        }
        _ => return None,
    }
    match &mut column.values {
        Values::Null => return None,
        Values::Boolean(values) => {
            values.append(*bytes.split_off_first().filter(|byte| **byte <= 1)? == 1)
        }
        Values::I8(values) => values.push(i8::from_be_bytes(read_signed(bytes)?)),
        Values::I16(values) => values.push(i16::from_be_bytes(read_signed(bytes)?)),
        Values::I32(values) => values.push(i32::from_be_bytes(read_signed(bytes)?)),
        Values::I64(values) => values.push(i64::from_be_bytes(read_signed(bytes)?)),
        Values::I128(values) => values.push(i128::from_be_bytes(read_signed(bytes)?)),
        Values::F32(values) => {
            values.push(f32::from_be_bytes(flip_if_negative(read_signed(bytes)?)))
        }
        Values::F64(values) => {
            values.push(f64::from_be_bytes(flip_if_negative(read_signed(bytes)?)))
        }
        Values::Calendar(values) => values.push(IntervalMonthDayNano::new(
            i32::from_be_bytes(read_signed(bytes)?),
            i32::from_be_bytes(read_signed(bytes)?),
            i64::from_be_bytes(read_signed(bytes)?),
        )),
        Values::Bytes(_, contents) => {
            let start = contents.len();
            read_bytes(bytes, contents)?;
            if column.data_type == DataType::Utf8 {
                str::from_utf8(&contents[start..]).ok()?;
            }
        }
        Values::List(_, elements) => {
            while *bytes.first()? != END {
                read_value(elements, bytes)?;
            }
            bytes.split_off_first();
        }
        Values::Map(_, parts) => {
            while *bytes.first()? == PRESENT {
                parts
                    .iter_mut()
                    .try_for_each(|part| read_value(part, bytes))?;
            }
            bytes.split_off_first().filter(|byte| **byte == END)?;
        }
        Values::Struct(fields) => fields
            .iter_mut()
            .try_for_each(|field| read_value(field, bytes))?,
    }
    column.commit();
    Some(())
}

fn read_signed<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (&(mut value), rest) = bytes.split_first_chunk::<N>()?;
    *bytes = rest;
    value[0] ^= 0x80;
    Some(value)
}

fn read_bytes(bytes: &mut &[u8], out: &mut Vec<u8>) -> Option<()> {
    loop {
        let zero = memchr::memchr(0, bytes)?;
        let next = *bytes.get(zero + 1)?;
        out.extend_from_slice(&bytes[..zero]);
        *bytes = &bytes[zero + 2..];
        match next {
            END => return Some(()),
            ESCAPED_ZERO => out.push(0),
            _ => return None,
        }
    }
}
