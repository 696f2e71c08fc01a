//! A JSON table: objects one after another, on one line each or not, or in an array.

use arrow::datatypes::DataType;

use super::{CHUNK_ROWS, Table, malformed_at};
use crate::json::reader::{Origin, Reader};
use crate::json::{Dialect, Scanner, SyntaxError, Token};
use crate::{FormatError, TimeReader, Zone};

pub(super) fn read(text: &str, zone: &Zone, table: &mut Table) -> Result<(), FormatError> {
    let row_type = DataType::Struct(table.schema.fields().clone());
    let mut reader = Reader::new(&row_type, TimeReader::new(zone), Origin::Table);
    let mut scanner = Scanner::new(text, Dialect::default());
    let mut in_array = false;
    let not_json =
        |position, error| malformed_at(text, position, format!("this is not JSON: {error}"));
    while let Some(token) = next_row(&mut scanner, &mut in_array)
        .map_err(|error| not_json(scanner.position(), error))?
    {
        let start = scanner.position();
        if let Some(misfit) = reader
            .read(&mut scanner, token)
            .map_err(|error| not_json(scanner.position(), error))?
        {
            return Err(malformed_at(text, start, misfit));
        }
        if reader.column.len() == CHUNK_ROWS {
            table.push(reader.column.finish_fields())?;
        }
    }
    table.push(reader.column.finish_fields())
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
