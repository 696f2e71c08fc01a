//! Rows and values as JSON, exactly as Spark's `to_json` writes them.

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::Fields;

use super::copy::{Escaping, write_float, write_string};
use crate::text::{self, Output};
use crate::view::{Cells, View};
use crate::{TimeWriter, Zone};

#[derive(Debug, Clone)]
pub struct Encoder(Arc<Options>);

#[derive(Debug)]
struct Options {
    times: TimeWriter,
    null_fields: bool,
}

/// Some rows, ready to be written one at a time.
pub struct Rows {
    options: Arc<Options>,
    view: View,
}

impl Encoder {
    /// Spark's defaults: timestamps to the millisecond in `zone`, and null fields left out.
    pub fn new(zone: &Zone) -> Self {
        Self::with_options(TimeWriter::new(zone), false)
    }

    /// `null_fields` says whether a struct's null fields are written.
    pub fn with_options(times: TimeWriter, null_fields: bool) -> Self {
        Self(Arc::new(Options { times, null_fields }))
    }

    /// Each row as an object.
    pub fn rows(&self, batch: &RecordBatch) -> Rows {
        Rows {
            options: self.0.clone(),
            view: View::of_batch(batch),
        }
    }

    /// Each value of a column of any type.
    pub fn values(&self, column: &dyn Array) -> Rows {
        Rows {
            options: self.0.clone(),
            view: View::new(column),
        }
    }
}

impl Rows {
    /// Appends one row.
    pub fn write(&self, row: usize, out: &mut impl Output) {
        self.value(&self.view, row, out);
    }

    fn value<O: Output>(&self, column: &View, row: usize, out: &mut O) {
        if column.is_null(row) {
            return out.put("null");
        }
        let times = &self.options.times;
        let mut separator = "";
        match &column.cells {
            Cells::String(values) => write_string(values.value(row), out),
            Cells::Variant(_)
            | Cells::Boolean(_)
            | Cells::TinyInt(_)
            | Cells::SmallInt(_)
            | Cells::Int(_)
            | Cells::BigInt(_)
            | Cells::Decimal(..) => {
                column.write_scalar(row, times, out);
            }
            Cells::Float(values) => write_float(values[row].is_finite(), out, |out| {
                text::write_f32(values[row], out)
            }),
            Cells::Double(values) => write_float(values[row].is_finite(), out, |out| {
                text::write_f64(values[row], out)
            }),
            Cells::Struct(fields, columns) => self.object(fields, columns, row, out),
            Cells::List(spans, elements) => {
                out.put("[");
                for element in spans.of(row) {
                    out.put(std::mem::replace(&mut separator, ","));
                    self.value(elements, element, out);
                }
                out.put("]");
            }
            Cells::Map(spans, parts) => {
                out.put("{");
                for entry in spans.of(row) {
                    out.put(std::mem::replace(&mut separator, ","));
                    self.key(&parts[0], entry, out);
                    out.put(":");
                    self.value(&parts[1], entry, out);
                }
                out.put("}");
            }
            _ => self.quoted(column, row, out),
        }
    }

    fn object(&self, fields: &Fields, columns: &[View], row: usize, out: &mut impl Output) {
        let mut separator = "";
        out.put("{");
        for (field, column) in fields.iter().zip(columns) {
            if self.options.null_fields || !column.is_null(row) {
                out.put(std::mem::replace(&mut separator, ","));
                write_string(field.name(), out);
                out.put(":");
                self.value(column, row, out);
            }
        }
        out.put("}");
    }

    fn quoted(&self, column: &View, row: usize, out: &mut impl Output) {
        out.put("\"");
        column.write_scalar(row, &self.options.times, &mut Escaping(out));
        out.put("\"");
    }

    /// Spark prints a key's internal value, so a date is its number of days.
    fn key(&self, keys: &View, entry: usize, out: &mut impl Output) {
        let number = match &keys.cells {
            Cells::Date(values) | Cells::YearMonth(values, _) => values[entry].into(),
            Cells::Timestamp(values) | Cells::TimestampNtz(values) | Cells::DayTime(values, _) => {
                values[entry]
            }
            Cells::List(..) | Cells::Map(..) | Cells::Struct(..) => {
                let mut json = String::new();
                self.value(keys, entry, &mut json);
                return write_string(&json, out);
            }
            _ => return self.quoted(keys, entry, out),
        };
        write_string(itoa::Buffer::new().format::<i64>(number), out);
    }
}
