//! Appends a scalar to a column from its text.

use arrow::datatypes::DataType;

use crate::builder::{Builder, Values};
use crate::{TimeReader, text};

impl Builder {
    /// Pushes the string, bytes, number or time that a CSV cell spells, uncommitted.
    pub fn push_text(&mut self, cell: &str, times: &TimeReader) -> Option<()> {
        match (&mut self.values, &self.data_type) {
            (Values::Bytes(_, bytes), _) => bytes.extend_from_slice(cell.as_bytes()),
            (Values::I8(values), _) => values.push(cell.parse().ok()?),
            (Values::I16(values), _) => values.push(cell.parse().ok()?),
            (Values::I32(values), DataType::Int32) => values.push(cell.parse().ok()?),
            (Values::I64(values), DataType::Int64) => values.push(cell.parse().ok()?),
            (Values::F32(values), _) => values.push(text::parse_f32(cell)?),
            (Values::F64(values), _) => values.push(text::parse_f64(cell)?),
            (Values::I128(values), DataType::Decimal128(precision, scale)) => {
                values.push(text::parse_decimal(cell, *precision, *scale).ok()?);
            }
            _ => times.push(cell, self)?,
        }
        Some(())
    }
}
