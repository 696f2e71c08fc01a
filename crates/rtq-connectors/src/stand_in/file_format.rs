//! How the lines of a file that stands in for a source become records.

use std::io::{self, BufRead, Read};

use arrow::datatypes::Fields;
use rtq_formats::csv::{FileOptions, HasHeader};
use rtq_plan::{Format, SourcePlan};

/// A CSV file's header is looked for within this much of it.
const MAX_START_BYTES: usize = 1 << 20;

pub enum FileFormat {
    /// Each line that isn't blank is a record.
    Lines,
    /// The same, and a line that is cut short is known to be a bad record.
    Json,
    Csv(Fields, Box<FileOptions>),
}

impl FileFormat {
    pub fn of(source: &SourcePlan) -> Self {
        let Some(value) = &source.file_decoding() else {
            return Self::Lines;
        };
        match &value.format {
            Format::Csv(csv) => {
                let options = FileOptions {
                    dialect: csv.0.clone(),
                    times: csv.1.clone(),
                    header: HasHeader::Maybe,
                    multi_line: source.spec.csv.as_ref().is_some_and(|it| it.multi_line),
                };
                Self::Csv(value.fields.clone(), Box::new(options))
            }
            Format::Json => Self::Json,
            Format::Avro { .. } => Self::Lines,
        }
    }

    /// Whether the start of a line can't have been taken for a row.
    pub(crate) fn is_cut_short(&self, part: &[u8]) -> bool {
        let parse = || serde_json::from_slice::<serde::de::IgnoredAny>(part);
        matches!(self, Self::Json) && parse().is_err_and(|error| error.is_eof())
    }
}

/// Reads enough to find a CSV file's header and its line ending. A pipe's lines must not wait for
/// later ones, so of that it reads just past the first.
pub(crate) fn read_start(input: &mut impl BufRead, is_pipe: bool) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    if !is_pipe {
        input.take(MAX_START_BYTES as u64).read_to_end(&mut start)?;
        return Ok(start);
    }
    let (mut has_text, mut is_quoted, mut follows_return) = (false, false, false);
    for byte in input.bytes().take(MAX_START_BYTES) {
        let byte = byte?;
        start.push(byte);
        // Only the byte after a carriage return shows whether that ends the line.
        let is_end = byte == b'\n' && !is_quoted || follows_return && byte != b'\r';
        if is_end && has_text {
            break;
        }
        is_quoted = byte == b'"' && !is_quoted && opens_cell(&start) || is_quoted && byte != b'"';
        has_text |= !byte.is_ascii_whitespace();
        follows_return = byte == b'\r' && !is_quoted;
    }
    Ok(start)
}

/// Whether the quote that `text` ends with is no inch mark.
fn opens_cell(text: &[u8]) -> bool {
    !(text.iter().rev().nth(1)).is_some_and(u8::is_ascii_alphanumeric)
}
