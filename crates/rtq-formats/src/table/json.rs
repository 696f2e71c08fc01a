//! A JSON table: objects one after another, on one line each or not, or in an array.

use arrow::array::Array;
use arrow::datatypes::DataType;

use super::{CHUNK_ROWS, Table, malformed, malformed_at};
use crate::json::Origin;
use crate::json::names::{field_names, listed, match_no_field};
use crate::json::reader::Reader;
use crate::json::{Dialect, Scanner, SyntaxError, Token};
use crate::{FormatError, TimeReader, Zone};

pub(super) fn read(text: &str, zone: &Zone, table: &mut Table) -> Result<(), FormatError> {
    let row_type = DataType::Struct(table.schema.fields().clone());
    let mut reader = Reader::new(&row_type, TimeReader::new(zone), Origin::Record);
    let mut scanner = Scanner::new(text, Dialect::default());
    let mut in_array = false;
    let not_json =
        |position, error| malformed_at(text, position, format!("this is not JSON: {error}"));
    while let Some(token) = next_row(&mut scanner, &mut in_array)
        .map_err(|error| not_json(scanner.position(), error))?
    {
        let start = scanner.position();
        if let Some(mismatch) = reader
            .read(&mut scanner, token)
            .map_err(|error| not_json(scanner.position(), error))?
        {
            return Err(malformed_at(text, start, mismatch));
        }
        if reader.column.len() == CHUNK_ROWS {
            table.push(reader.column.finish_fields())?;
        }
    }
    table.push(reader.column.finish_fields())?;
    check_names(text, table)
}

/// Rows inside a wrapper, as in `{"data": [...]}`, would be read as one row of nulls.
fn check_names(text: &str, table: &Table) -> Result<(), FormatError> {
    let fields = table.schema.fields();
    let mut columns = table.chunks.iter().flat_map(|chunk| chunk.columns());
    let mut scanner = Scanner::new(text, Dialect::default());
    if columns.all(|column| column.null_count() == column.len())
        && let Ok(Some(token)) = next_row(&mut scanner, &mut false)
        && field_names(&mut scanner, token).is_some_and(|names| match_no_field(&names, fields))
    {
        return Err(malformed(format!(
            "no row has any of the schema's columns ({}); write each row as an object of them, with nothing but an array around the rows",
            listed(fields)
        )));
    }
    Ok(())
}

fn next_row<'a>(
    scanner: &mut Scanner<'a>,
    in_array: &mut bool,
) -> Result<Option<Token<'a>>, SyntaxError> {
    loop {
        if *in_array && let Some(token) = scanner.element()? {
            return Ok(Some(token));
        }
        *in_array = false;
        if scanner.at_end() {
            return Ok(None);
        }
        match scanner.value()? {
            Token::Array => *in_array = true,
            token => return Ok(Some(token)),
        }
    }
}
