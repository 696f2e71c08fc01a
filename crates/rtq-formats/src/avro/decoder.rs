//! A source's records, each read by the schema that it was written with.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::new_null_array;
use arrow::datatypes::{DataType, Fields};

use super::columns::are_members;
use super::resolve::{Step, resolve};
use super::schema::Schema;
use super::wire::{Cursor, ValueError, schema_id, unframe};
use crate::builder::Builder;
use crate::{Decoded, FormatError, TimeReader, Zone};

/// Bad records can name any number of ids, so past this many all are forgotten.
const MAX_SCHEMAS: usize = 4096;
const FAILURE: &str = "the record can't be decoded";

pub struct Decoder {
    fields: Fields,
    /// For each of `fields`, whether it is in `rows`.
    wanted: Vec<bool>,
    rows: Builder,
    times: TimeReader,
    writers: BTreeMap<i32, Result<Step, FormatError>>,
}

impl Decoder {
    /// A column that is not `wanted` is passed over, and is null.
    pub fn new(fields: &Fields, wanted: impl Fn(usize) -> bool, zone: &Zone) -> Self {
        // A union's members go by their positions, and a lone column may take a whole value.
        let needs_all = are_members(fields) || fields.len() == 1;
        let wanted: Vec<_> = (0..fields.len())
            .map(|it| needs_all || wanted(it))
            .collect();
        let read = fields.iter().zip(&wanted).filter(|(_, wanted)| **wanted);
        Self {
            fields: fields.clone(),
            rows: Builder::new(&DataType::Struct(read.map(|(it, _)| it.clone()).collect())),
            wanted,
            times: TimeReader::new(zone),
            writers: BTreeMap::new(),
        }
    }

    /// The ids that `values` name, and that must be added before they are decoded.
    pub fn unknown_ids<'a>(
        &mut self,
        values: impl IntoIterator<Item = Option<&'a [u8]>>,
    ) -> BTreeSet<i32> {
        if self.writers.len() > MAX_SCHEMAS {
            self.writers.clear();
        }
        let ids = values.into_iter().flatten().filter_map(schema_id);
        ids.filter(|id| !self.writers.contains_key(id)).collect()
    }

    /// Takes the schema that has this id, or the error that its records get. `reader` is the
    /// schema that the columns were made from, if any was.
    pub fn add_schema(
        &mut self,
        id: i32,
        writer: Result<Arc<Schema>, FormatError>,
        reader: Option<&Arc<Schema>>,
    ) {
        let DataType::Struct(columns) = &self.rows.data_type else {
            unreachable!("it was made a struct")
        };
        let steps = writer.and_then(|writer| {
            resolve(&writer, columns, &self.fields, reader).map_err(|error| {
                let message = format!("schema {id} can't be used: {error}");
                FormatError::new(error.code, message)
            })
        });
        self.writers.insert(id, steps);
    }

    /// Makes the ids that had errors unknown again.
    pub fn forget_errors(&mut self) {
        self.writers.retain(|_, steps| steps.is_ok());
    }

    pub fn decode<'a>(&mut self, values: impl IntoIterator<Item = Option<&'a [u8]>>) -> Decoded {
        let mut count = 0;
        let values = values.into_iter().inspect(|_| count += 1);
        let Decoded { columns, bad } =
            Decoded::collect(self, |it| &mut it.rows, values, Self::record);
        let mut read = columns.into_iter();
        let columns = self.fields.iter().zip(&self.wanted).map(|(field, wanted)| {
            (wanted.then(|| read.next()).flatten())
                .unwrap_or_else(|| new_null_array(field.data_type(), count))
        });
        Decoded {
            columns: columns.collect(),
            bad,
        }
    }

    fn record(&mut self, bytes: &[u8]) -> Result<(), FormatError> {
        let Some((id, value)) = unframe(bytes) else {
            let reason = "doesn't start with a zero byte and a schema's id, as Avro from a Schema Registry's serializer does; an id in the header `__value_schema_id` or `__key_schema_id` is not supported";
            return Err(ValueError::malformed(reason).into_error(FAILURE));
        };
        let steps = self
            .writers
            .get(&id)
            .expect("callers add every schema first");
        let mut cursor = Cursor::new(value);
        let read = (steps.as_ref().map_err(Clone::clone)?)
            .read(&mut cursor, &mut self.rows, &self.times)
            .and_then(|()| match cursor.is_at_end() {
                true => Ok(()),
                false => Err(ValueError::malformed("has more bytes after its last field")),
            });
        read.map_err(|error| error.into_error(&format!("{FAILURE} by schema {id}")))
    }
}
