//! A source's records: each is one JSON object that fits the schema, or it is a bad record.

use arrow::datatypes::{DataType, Fields};

use super::Change;
use super::Origin;
use super::names::listed;
use super::reader::Reader;
use super::scanner::{Dialect, Scanner};
use crate::decoded::{malformed, text_of};
use crate::{Decoded, TimeReader, Zone};

/// A topic may mix kinds of records, so it takes this many with none of the schema's fields, and
/// none with any, to show that the schema is wrong.
const MAX_UNMATCHED_RECORDS: usize = 1000;

pub struct Decoder {
    reader: Reader,
    fields: Fields,
    /// Whether any record has had one of `fields`.
    has_matched: bool,
    /// Until then, the number of records that had only others, and how many of them are too many.
    unmatched: usize,
    max_unmatched: usize,
    /// The rows of this batch that are such records.
    unmatched_rows: Vec<usize>,
}

impl Decoder {
    /// `zone` is that of timestamps written without one.
    pub fn new(fields: &Fields, zone: &Zone) -> Self {
        Self::of(fields, zone, Origin::Record, MAX_UNMATCHED_RECORDS)
    }

    /// For a file, which may end after one batch. `is_avro` says that it stands in for Avro.
    pub fn for_file(fields: &Fields, zone: &Zone, is_avro: bool) -> Self {
        let origin = if is_avro {
            Origin::AvroStandIn
        } else {
            Origin::Record
        };
        Self::of(fields, zone, origin, 1)
    }

    fn of(fields: &Fields, zone: &Zone, origin: Origin, max_unmatched: usize) -> Self {
        let row_type = DataType::Struct(fields.clone());
        Self {
            reader: Reader::new(&row_type, TimeReader::new(zone), origin),
            fields: fields.clone(),
            has_matched: fields.is_empty(),
            unmatched: 0,
            max_unmatched,
            unmatched_rows: Vec::new(),
        }
    }

    pub fn decode<'a>(&mut self, values: impl IntoIterator<Item = Option<&'a [u8]>>) -> Decoded {
        let read = |it: &mut Self, bytes: &[u8]| it.record(bytes).map_err(malformed);
        let mut decoded = Decoded::collect(self, |it| &mut it.reader.column, values, read);
        let unmatched_rows = std::mem::take(&mut self.unmatched_rows);
        if !self.has_matched && !unmatched_rows.is_empty() {
            self.report_unmatched(unmatched_rows, &mut decoded);
        }
        decoded
    }

    /// Those that the records since the last call were the first to have.
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.reader.take_changes()
    }

    fn record(&mut self, bytes: &[u8]) -> Result<(), String> {
        let Some(json) = unframe(bytes) else {
            return self.object(bytes);
        };
        self.object(json).map_err(|reason| {
            let advice = match json.trim_ascii().starts_with(b"{") {
                true => "",
                false => "; if it is Avro, set the format to `avro`",
            };
            format!("after a Schema Registry's framing, {reason}{advice}")
        })
    }

    fn object(&mut self, bytes: &[u8]) -> Result<(), String> {
        let text = text_of(bytes)?;
        let mut scanner = Scanner::new(text, Dialect::default());
        if scanner.at_end() {
            return Err("it is empty".to_owned());
        }
        let outcome = scanner
            .value()
            .and_then(|token| self.reader.read(&mut scanner, token));
        let is_complete = scanner.at_end();
        let byte = bytes.len() - text.len() + scanner.position() + 1;
        match outcome {
            Err(error) => return Err(format!("it is not JSON at byte {byte}: {error}")),
            Ok(Some(mismatch)) => return Err(mismatch),
            Ok(None) if is_complete => {}
            Ok(None) => return Err(format!("more follows its JSON object, at byte {byte}")),
        }
        let keys = self.reader.keys();
        self.has_matched |= keys.known > 0;
        match keys.known == 0 && keys.unknown > 0 {
            true => self.note_unmatched(text),
            false => Ok(()),
        }
    }

    #[cold]
    fn note_unmatched(&mut self, text: &str) -> Result<(), String> {
        if let Some(name) = self.reader.find_nested(text) {
            return Err(format!(
                "it has none of the schema's fields at its top level, and has `{name}` further in; declare the \
                 objects around the fields too, as in `after STRUCT<...>` or `payload STRUCT<...>`"
            ));
        }
        if !self.has_matched {
            self.unmatched_rows.push(self.reader.column.len() - 1);
        }
        Ok(())
    }

    #[cold]
    fn report_unmatched(&mut self, rows: Vec<usize>, decoded: &mut Decoded) {
        let (is_first, fields) = (self.unmatched == 0, listed(&self.fields));
        self.unmatched += rows.len();
        if self.unmatched >= self.max_unmatched {
            let error = malformed(format!(
                "it has none of the schema's fields ({fields}), and nor has any record before it; correct the \
                 schema, or add to it a field that such records have"
            ));
            (decoded.bad).extend(rows.into_iter().map(|row| (row, error.clone())));
            decoded.bad.sort_by_key(|(row, _)| *row);
        } else if is_first {
            tracing::warn!("a source's first records have none of its schema's fields ({fields})");
        }
    }
}

/// What follows the id of a schema, if the record starts with one. No JSON starts with these bytes.
#[inline]
fn unframe(record: &[u8]) -> Option<&[u8]> {
    let length = match record {
        // Apicurio's id may have eight bytes, and Confluent's has four.
        [0, 0, 0, 0, 0, 0, ..] => 9,
        [0, ..] => 5,
        // AWS Glue's version, its flag for no compression, and a UUID.
        [3, 0, ..] => 18,
        _ => return None,
    };
    record.get(length..)
}
