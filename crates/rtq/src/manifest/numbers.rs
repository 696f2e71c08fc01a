//! Finds the values in tables' rows that YAML changed by reading them as numbers, such as `010`.
//! Only the manifest's text shows them: kubectl sends the number.

use arrow::datatypes::DataType;
use rtq_api::{RealTimeQuerySpec, ValidationError};
use rtq_formats::json::leaves;
use rtq_formats::text::parse_decimal;
use rtq_formats::types::parse_schema;
use serde_json::{Number, Value};

/// `text_at` gives the manifest's text from the value of a field on.
pub fn check<'a>(
    spec: &RealTimeQuerySpec,
    text_at: impl Fn(&str) -> Option<&'a str>,
) -> Vec<ValidationError> {
    let is_in_number = |it: char| it.is_ascii_alphanumeric() || "+-._".contains(it);
    let mut errors = Vec::new();
    for (index, table) in spec.tables.iter().enumerate() {
        // Planning reports a schema that can't be read.
        let (Some(rows), Ok(columns)) = (&table.rows, parse_schema(&table.schema)) else {
            continue;
        };
        let cells = rows.iter().enumerate().flat_map(|(row, cells)| {
            (leaves(cells, &columns).into_iter()).map(move |leaf| (row, leaf))
        });
        let first = cells.into_iter().find_map(|(row, leaf)| {
            let Value::Number(number) = leaf.value else {
                return None;
            };
            let field = format!("spec.tables[{index}].rows[{row}]{}", leaf.path);
            let written = text_at(&field)?.split(|it| !is_in_number(it)).next()?;
            let advice = advice(written, number, leaf.data_type)?;
            let message = format!("YAML reads `{written}` as the number {number}. {advice}");
            Some(ValidationError::new(
                rtq_codes::INVALID_FIELD_VALUE,
                field,
                message,
            ))
        });
        errors.extend(first);
    }
    errors
}

fn advice(written: &str, number: &Number, column: &DataType) -> Option<&'static str> {
    // Planning refuses any number in a STRING column.
    if !column.is_numeric() {
        return None;
    }
    if written.parse().is_ok_and(|it| Some(it) != number.as_f64()) {
        return Some("Leave out the leading zero, which makes it octal.");
    }
    let &DataType::Decimal128(precision, scale) = column else {
        return None;
    };
    let read = |text: &str| parse_decimal(text, precision, scale).ok();
    let is_rounded = read(written).is_some_and(|it| Some(it) != read(&number.to_string()));
    is_rounded.then_some("Put a DECIMAL of so many digits in quotes.")
}
