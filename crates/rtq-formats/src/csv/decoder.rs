//! A source's records: each is one row that fits the schema, or it is a bad record.

use arrow::datatypes::{DataType, Fields};

use super::Dialect;
use super::split::QuoteError;
use crate::builder::{Builder, Values};
use crate::decoded::{malformed, text_of};
use crate::types::type_name;
use crate::{Decoded, TimeReader, strict, text};

pub struct Decoder {
    fields: Fields,
    rows: Builder,
    dialect: Dialect,
    times: TimeReader,
}

impl Decoder {
    /// No field is nested.
    pub fn new(fields: &Fields, dialect: &Dialect, times: &TimeReader) -> Self {
        Self {
            fields: fields.clone(),
            rows: Builder::new(&DataType::Struct(fields.clone())),
            dialect: dialect.clone(),
            times: times.clone(),
        }
    }

    pub fn decode<'a>(&mut self, values: impl IntoIterator<Item = Option<&'a [u8]>>) -> Decoded {
        let read = |it: &mut Self, bytes: &[u8]| it.record(bytes).map_err(malformed);
        Decoded::collect(self, |it| &mut it.rows, values, read)
    }

    fn record(&mut self, bytes: &[u8]) -> Result<(), String> {
        let text = text_of(bytes)?.trim_end_matches(['\r', '\n']);
        let Values::Struct(columns) = &mut self.rows.values else {
            unreachable!("it was made a struct")
        };
        let (width, dialect) = (self.fields.len(), &self.dialect);
        let wrong_width = || {
            format!(
                "it has {} values between `{}`, and the schema has {width} columns",
                dialect.row(text).count(),
                dialect.separator.escape_debug()
            )
        };
        let mut cells = dialect.row(text);
        for (column, field) in columns.iter_mut().zip(&self.fields) {
            let cell = cells.next().ok_or_else(wrong_width)?;
            let cell = cell.map_err(QuoteError::reason)?;
            if cell.is_null(dialect) {
                column.push_null();
            } else if push_cell(&cell.text, &self.times, column).is_none() {
                return Err(match dialect.row(text).count() < width {
                    true => wrong_width(),
                    false => format!(
                        "the value of `{}` can't be read as {}{}",
                        field.name(),
                        type_name(field.data_type()),
                        strict::text_advice(&cell.text, field.data_type())
                    ),
                });
            }
        }
        // A spreadsheet pads its rows to the widest.
        if !cells.all(|cell| cell.is_ok_and(|cell| cell.text.is_empty())) {
            return Err(wrong_width());
        }
        self.rows.commit();
        Ok(())
    }
}

/// Reads a cell strictly, or by its pattern. A blank one is a null, unless it is text.
pub(crate) fn push_cell(cell: &str, times: &TimeReader, column: &mut Builder) -> Option<()> {
    let is_text = matches!(column.values, Values::Bytes(..));
    let cell = if is_text { cell } else { cell.trim() };
    if cell.is_empty() && !is_text {
        column.push_null();
        return Some(());
    }
    match &mut column.values {
        Values::Boolean(values) => values.append(text::parse_bool(cell)?),
        // pandas writes whole numbers so, once their column has a null.
        _ if column.data_type.is_integer() => {
            column.push_text(cell.strip_suffix(".0").unwrap_or(cell), times)?
        }
        _ => strict::push_text(cell, times, column)?,
    }
    column.commit();
    Some(())
}
