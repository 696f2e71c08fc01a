//! Checks how a source's keys and values are decoded, and into which columns.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields};
use rtq_api::{Csv, PinnedSchemas, SchemaRegistry, Source};
use rtq_formats::csv::Dialect;
use rtq_formats::types::{fields_of, parse_type};
use rtq_formats::{TimeReader, Zone};

use crate::connectors::SourceConnector;
use crate::fields::check_schema;
use crate::fields::format::{self, Kind, Part};
use crate::report::{NeededSchema, Report};

const KEY: &str = "_key";
const METADATA: &str = "_metadata";

/// How a record's key or value becomes columns.
#[derive(Clone, Debug)]
pub struct Decoding {
    pub format: Format,
    pub fields: Fields,
    /// For each of `fields`, whether the query reads it.
    pub wanted: Vec<bool>,
    /// Whether the registry's schema is no record, so that its values are the one field.
    pub is_plain: bool,
}

#[derive(Clone, Debug)]
pub enum Format {
    Json,
    Csv(Box<(Dialect, TimeReader)>),
    Avro {
        registry: Box<SchemaRegistry>,
        /// The id of the schema that the columns were made from, unless they are declared.
        pinned: Option<i32>,
        /// By which the registry finds the context of a record's id. Several topics have none.
        subject: Option<String>,
    },
}

/// Of one source. What is None stays as bytes.
#[derive(Clone, Debug)]
pub struct Decodings {
    pub value: Option<Decoding>,
    pub key: Option<Decoding>,
}

/// What a source's formats depend on, outside the source.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub registry: Option<&'a SchemaRegistry>,
    pub pinned: &'a PinnedSchemas,
    pub zone: &'a Zone,
}

impl Decoding {
    /// Of all of it, as one column.
    pub fn data_type(&self) -> DataType {
        match self.is_plain {
            true => self.fields[0].data_type().clone(),
            false => DataType::Struct(self.fields.clone()),
        }
    }
}

impl Decodings {
    /// Gives `None` if the columns can't be known: after an error, or until a schema is fetched.
    pub(super) fn check(
        field: &str,
        source: &Source,
        connector: Option<&dyn SourceConnector>,
        surroundings: Surroundings,
        report: &mut Report,
    ) -> Option<Self> {
        let parts = [
            (false, &source.format, &source.subject),
            (true, &source.key_format, &source.key_subject),
        ]
        .map(|(is_key, format, subject)| Part::new(field, is_key, format, subject));
        format::check_csv_is_used(source.csv.as_ref(), &parts, report);
        let mut checker = Checker {
            csv: source.csv.clone().unwrap_or_default(),
            topic: connector.and_then(|it| it.only_topic()).map(str::to_owned),
            surroundings: Surroundings {
                registry: connector
                    .and_then(|it| it.registry())
                    .or(surroundings.registry),
                ..surroundings
            },
            report,
        };
        let value = checker.part(&parts[0], source.schema.as_deref());
        let key = checker.part(&parts[1], source.key_schema.as_deref());
        let (value, key) = (value?, key?);
        let mut reserved = [METADATA].into_iter().chain(key.as_ref().map(|_| KEY));
        let columns = || value.iter().flat_map(|value| &value.fields);
        if let Some(name) =
            reserved.find(|name| columns().any(|it| it.name().eq_ignore_ascii_case(name)))
        {
            let message = format!(
                "The column `{name}` is kept for the record's own columns. Declare a `schema` without it."
            );
            report.invalid(format!("{field}.schema"), message);
            return None;
        }
        Some(Self { value, key })
    }

    /// The value's columns or else the `raw` ones, then `_key` if the key is decoded, and then
    /// `_metadata` if the value is.
    pub(super) fn columns(&self, raw: Fields) -> Fields {
        let column = |name, data_type| Arc::new(Field::new(name, data_type, true));
        let key = self.key.as_ref().map(|key| column(KEY, key.data_type()));
        let (visible, metadata) = match &self.value {
            Some(value) => (&value.fields, Some(DataType::Struct(raw.clone()))),
            None => (&raw, None),
        };
        let metadata = metadata.map(|data_type| column(METADATA, data_type));
        visible.iter().cloned().chain(key).chain(metadata).collect()
    }

    /// How many of the last columns `*` leaves out.
    pub(crate) fn hidden(&self) -> usize {
        self.iter().count()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Decoding> {
        self.value.iter().chain(&self.key)
    }

    /// Notes which of the source's `count` columns the query reads.
    pub(super) fn narrow(&mut self, count: usize, is_read: impl Fn(usize) -> bool) {
        let key_column = count - self.hidden();
        if let Some(value) = &mut self.value {
            value.wanted = (0..value.fields.len()).map(&is_read).collect();
        }
        if let Some(key) = &mut self.key {
            key.wanted.fill(is_read(key_column));
        }
    }
}

struct Checker<'a> {
    csv: Csv,
    topic: Option<String>,
    surroundings: Surroundings<'a>,
    report: &'a mut Report,
}

impl Checker<'_> {
    /// `Some(None)` for a part that stays as bytes.
    fn part(&mut self, part: &Part, ddl: Option<&str>) -> Option<Option<Decoding>> {
        let (format_name, schema_name) = (part.name("format"), part.name("schema"));
        let kind = match (part.kind(self.report), ddl) {
            (Some(kind), _) => kind,
            (None, None) => return Some(None),
            (None, Some(_)) => {
                let message = format!(
                    "A `{schema_name}` needs a format to decode. Set `{format_name}: json`."
                );
                self.report.missing(part.field("format"), message);
                Kind::Json
            }
        };
        let registry = (kind == Kind::Avro)
            .then(|| part.registry(self.surroundings.registry, self.report))
            .flatten();
        let (data_type, pinned) = match ddl {
            Some(ddl) => {
                if kind == Kind::Avro && part.subject.is_some() {
                    let message = format!(
                        "The columns come from `{schema_name}` or from a subject. Remove one."
                    );
                    self.report.conflict(part.field("subject"), message);
                }
                let fields = check_schema(&part.field("schema"), ddl, self.report)?;
                (DataType::Struct(fields), None)
            }
            None if kind == Kind::Avro => self.pinned(part, registry.as_ref()?)?,
            None => {
                let of = if part.is_key { "key" } else { "value" };
                let message = format!(
                    "A `{format_name}` needs the {of}'s columns, such as `{schema_name}: card STRING, ts TIMESTAMP`."
                );
                self.report.missing(part.field("schema"), message);
                return None;
            }
        };
        let (fields, is_plain) = match data_type {
            DataType::Struct(fields) => (fields, false),
            other => (fields_of([("value", other)]), true),
        };
        let format = match (kind, registry) {
            (Kind::Csv, _) => {
                format::check_flat(&part.field("schema"), &fields, false, self.report);
                let (field, zone) = (format!("{}.csv", part.owner), self.surroundings.zone);
                let reading = format::csv_reading(&field, &self.csv, zone, self.report);
                Format::Csv(Box::new(reading))
            }
            (_, Some(registry)) => Format::Avro {
                registry: Box::new(registry),
                pinned,
                subject: part.subject(self.topic.as_deref()),
            },
            (_, None) => Format::Json,
        };
        Some(Some(Decoding {
            format,
            wanted: vec![true; fields.len()],
            fields,
            is_plain,
        }))
    }

    fn pinned(
        &mut self,
        part: &Part,
        registry: &SchemaRegistry,
    ) -> Option<(DataType, Option<i32>)> {
        let field = part.field("schema");
        let Some(subject) = part.subject(self.topic.as_deref()) else {
            let message = format!(
                "The source doesn't read just one topic, whose subject would give its columns. Set `{}` or `{}`.",
                part.name("subject"),
                part.name("schema")
            );
            self.report.missing(field, message);
            return None;
        };
        let Some(pinned) = self.surroundings.pinned.get(&field) else {
            self.report.needed.push(NeededSchema {
                field,
                registry: registry.clone(),
                subject,
            });
            return None;
        };
        let data_type = parse_type(&pinned.ddl)
            .map_err(|error| self.report.error(error.code, field, error.message))
            .ok()?;
        Some((data_type, Some(pinned.id)))
    }
}
