//! A CSV table, which is read as a source's file and its records are.

use super::{CHUNK_ROWS, Table, malformed};
use crate::FormatError;
use crate::csv::{FileOptions, FileReader, LineError, Row, line_ending};
use crate::types::type_name;

pub(super) fn read(
    text: &str,
    options: &FileOptions,
    table: &mut Table,
) -> Result<(), FormatError> {
    let fields = table.schema.fields();
    if let Some(field) = fields.iter().find(|field| field.data_type().is_nested()) {
        let (name, data_type) = (field.name(), type_name(field.data_type()));
        return Err(malformed(format!(
            "CSV can't hold the column `{name}`, of type {data_type}; use JSON or Parquet"
        )));
    }
    let lines = text.split_inclusive(line_ending(text, options.dialect.quote));
    let mut reader = FileReader::new(fields, options, lines.clone()).map_err(at_line)?;
    let mut decoder = reader.decoder();
    let mut decode = |rows: &mut Vec<Row>| {
        let decoded = decoder.decode(rows.iter().map(|(_, record)| Some(&**record)));
        if let Some((row, error)) = decoded.bad.into_iter().next() {
            return Err(at_line((rows[row].0, error.message)));
        }
        rows.clear();
        table.push(decoded.columns)
    };
    let mut rows = Vec::new();
    for (number, line) in (1..).zip(lines) {
        rows.extend(reader.push(number, line.as_bytes()).map_err(at_line)?);
        if rows.len() == CHUNK_ROWS {
            decode(&mut rows)?;
        }
    }
    decode(&mut rows)?;
    reader.finish().map_err(at_line)
}

fn at_line((line, reason): LineError) -> FormatError {
    malformed(format!("line {line}: {reason}"))
}
