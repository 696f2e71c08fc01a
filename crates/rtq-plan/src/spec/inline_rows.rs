//! Decodes a table's inline rows, and refuses the values that YAML may have changed on their way here.

use std::collections::HashSet;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Fields};
use rtq_formats::json::{Leaf, leaves, type_of};
use rtq_formats::table::{self, TableFormat};
use rtq_formats::{Zone, text};
use rtq_sql::did_you_mean;
use serde_json::{Number, Value};

use crate::report::Report;

/// More than a Kubernetes object can hold.
const MAX_INLINE_BYTES: usize = 16 << 20;
/// YAML's numbers pass through a double, which holds any number of so many digits.
const EXACT_DIGITS: usize = 15;

pub(super) fn decode_rows(
    field: &str,
    rows: &[Value],
    fields: &Fields,
    zone: &Zone,
    report: &mut Report,
) -> Option<RecordBatch> {
    if let Some(index) = rows.iter().position(|row| !row.is_object()) {
        report.invalid(
            format!("{field}[{index}]"),
            "Write a row as column names and values, such as `{code: NL, vat: 0.21}`.",
        );
        return None;
    }
    check_names(field, rows, fields, report);
    check_values(field, rows, fields, report);
    let lines: String = rows.iter().map(|row| row.to_string() + "\n").collect();
    table::read(
        lines.into(),
        TableFormat::Json,
        fields,
        zone,
        MAX_INLINE_BYTES,
    )
    .map_err(|error| match row_of(&error.message) {
        Some((index, cause)) => report.error(error.code, format!("{field}[{index}]"), cause),
        None => report.error(error.code, field, error.message),
    })
    .ok()
}

/// Reports the first name that is no column. One that YAML made is an error.
fn check_names(field: &str, rows: &[Value], fields: &Fields, report: &mut Report) {
    let cells = rows.iter().enumerate().flat_map(|(index, row)| {
        let cells = row.as_object().into_iter().flatten();
        cells.map(move |(name, value)| (index, name.as_str(), value))
    });
    let unknown: Vec<_> = (cells.filter(|(_, name, _)| type_of(name, fields).is_none())).collect();
    let with_values: HashSet<_> = (unknown.iter())
        .filter_map(|(_, name, value)| (!value.is_null()).then_some(*name))
        .collect();
    for &(index, name, _) in &unknown {
        let message = match name {
            "true" | "false" => format!(
                "`{name}` is no column. kubectl reads a name such as `n`, `y` or `on` as a boolean, so put it in quotes."
            ),
            _ if with_values.contains(name) => continue,
            _ => format!(
                "`{name}` is no column and has no value. Within `{{}}`, a comma ends a value, so `7,25` is 7. \
                 Write a number with no separator but a decimal point, and put a text that has a comma in quotes."
            ),
        };
        return report.invalid(format!("{field}[{index}]"), message);
    }
    if let Some((index, name, _)) = unknown.first() {
        let nearest = did_you_mean(name, fields.iter().map(|column| column.name()));
        let message = format!("`{name}` is not in the table's schema, so it is ignored.{nearest}");
        report.warn(
            rtq_codes::UNUSED_COLUMN,
            format!("{field}[{index}]"),
            message,
        );
    }
}

/// Reports the first value of each column that may not be as it was written. On a cluster, the
/// manifest's text is gone, so `7` can't be told from `007`.
fn check_values(field: &str, rows: &[Value], fields: &Fields, report: &mut Report) {
    let mut reported = HashSet::new();
    for (index, row) in rows.iter().enumerate() {
        for Leaf {
            path,
            value,
            data_type,
        } in leaves(row, fields)
        {
            let name = &path[1..];
            let (code, message) = match (value, data_type) {
                (Value::Number(_), DataType::Utf8) => (
                    rtq_codes::NUMBER_AS_STRING,
                    format!(
                        "`{name}` is a STRING, and this is a number. YAML reads `007` as 7 and `1.10` as 1.1, so put the column's values in quotes."
                    ),
                ),
                (Value::Bool(_), DataType::Utf8) => (
                    rtq_codes::INVALID_FIELD_VALUE,
                    format!(
                        "`{name}` is a STRING, and this is a boolean, as kubectl reads `NO`, `on` or `y`. Put it in quotes."
                    ),
                ),
                (Value::Number(number), &DataType::Decimal128(_, scale))
                    if may_be_rounded(number, scale) =>
                {
                    (
                        rtq_codes::INVALID_FIELD_VALUE,
                        format!(
                            "`{name}` is a DECIMAL, and YAML keeps only {EXACT_DIGITS} digits of a number. Put it in quotes."
                        ),
                    )
                }
                _ => continue,
            };
            if reported.insert(name.split(['.', '[']).next().map(str::to_lowercase)) {
                report.error(code, format!("{field}[{index}]{path}"), message);
            }
        }
    }
}

/// kubectl sends a long number with a fraction as the nearest double, which may be an integer.
fn may_be_rounded(number: &Number, scale: i8) -> bool {
    let size = number.as_f64().unwrap_or_default().abs();
    let limit = |scale: i8| 10f64.powi(EXACT_DIGITS as i32 - i32::from(scale));
    let is_long = size >= limit(0) || text::significant_digits(&number.to_string()) > EXACT_DIGITS;
    is_long && size >= limit(scale) && (number.is_f64() || scale > 0)
}

/// The reader names a line, and was given a row on each.
fn row_of(message: &str) -> Option<(usize, &str)> {
    let (line, cause) = message.strip_prefix("line ")?.split_once(": ")?;
    Some((line.parse::<usize>().ok()?.checked_sub(1)?, cause))
}
