//! Fits a query's result to its sink: which columns make a record's value, key, topic and headers.

use std::sync::Arc;

use arrow::datatypes::{DataType, Fields, Schema, SchemaRef};
use rtq_api::{KafkaConnection, Sink};
use rtq_formats::types::type_name;
use rtq_sql::query::find_column;
use rtq_sql::{Expr, Result};

use super::Lowering;
use super::encoding::{self, Encoding};
use super::flow::{Flow, Projection};
use super::sink_key::plain_key;
use crate::Target;
use crate::report::{Report, from_sql, quoted};
use crate::spec::headers_type;

const WRONG_TYPE: &str = "SINK_COLUMN_TYPE_MISMATCH";

/// Columns are those of `schema`.
#[derive(Clone, Debug)]
pub struct SinkPlan {
    /// `sink`, for the short form.
    pub name: String,
    /// Where the spec has it: `spec.sink` or `spec.sinks[1]`.
    pub field: String,
    pub spec: Sink,
    /// The sink's own settings over the shared ones.
    pub connection: KafkaConnection,
    /// Of the batches that reach the sink: the query's columns, and then hidden ones for the key.
    pub schema: SchemaRef,
    pub visible: usize,
    pub value: SinkValue,
    pub key: SinkKey,
    /// For Postgres, each part of the key as the columns of which any one identifies it.
    pub key_parts: Vec<Vec<usize>>,
    /// Of a value, and of a key, that is made of columns.
    pub value_encoding: Encoding,
    pub key_encoding: Encoding,
    pub topic: Option<usize>,
    pub partition: Option<usize>,
    pub headers: Option<usize>,
    pub delete_when: Option<usize>,
    /// Whether rows are updates, whose order must be kept for every key, a null one too.
    pub upserts: bool,
    /// Whether rows are an aggregate's or a processor's, whose groups a key must keep apart.
    pub has_groups: bool,
}

impl SinkPlan {
    /// Whether the user has named it, in `sinks`.
    pub fn is_named(&self) -> bool {
        self.field != "spec.sink"
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SinkValue {
    Columns(Vec<usize>),
    /// A STRING or BINARY column.
    Raw(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SinkKey {
    None,
    /// A STRING or BINARY column.
    Column(usize),
    /// A global aggregate has none, and so in JSON the key `{}`.
    Columns(Vec<usize>),
}

/// Finds the result's columns for a sink, and reports those that are missing or of the wrong type.
struct Finder<'a> {
    fields: Fields,
    report: &'a mut Report,
}

impl Lowering<'_> {
    /// Gives `None` after reporting an error.
    pub(super) fn sink(&mut self, mut flow: Flow) -> Option<SinkPlan> {
        let fields: Fields = self
            .fields()
            .iter()
            .take(self.logical.visible)
            .cloned()
            .collect();
        let mut finder = Finder {
            fields: fields.clone(),
            report: self.report,
        };
        let (mut plan, key) = finder.assign(&self.settings.sink, &self.settings.sink_connection)?;
        plan.upserts = flow.has_updates();
        plan.has_groups = flow.upsert_key.is_some();
        self.settle_key(&mut flow, &plan, key.as_deref())?;
        if plan.spec.postgres.is_some() {
            return self.postgres_sink(flow, plan, key);
        }

        let width = (key.as_ref().map(Vec::len)).or(flow.group_key().map(<[_]>::len));
        let is_plain = width == Some(1) && plan.spec.key_format.is_none();
        let key: Option<Vec<_>> = match key {
            Some(columns) => Some(
                columns
                    .into_iter()
                    .map(|column| (fields[column].name().clone(), flow.reference(column)))
                    .collect(),
            ),
            None => flow.upsert_key.as_ref().map(|key| {
                key.iter()
                    .map(|column| (column.name.clone(), flow.at(column.index)))
                    .collect()
            }),
        };
        if plan.delete_when.is_some() && key.is_none() {
            self.report.missing(
                "spec.sink.key",
                "`deleteWhen` writes a tombstone for a key, and these rows have none. Set `key`.",
            );
        }
        match self.feed(flow, key, is_plain, &mut plan) {
            Ok(()) => {
                encoding::choose(&mut plan, &self.settings.zone, self.report);
                Some(plan)
            }
            Err(error) => {
                self.report.errors.push(from_sql(error, "spec.sink"));
                None
            }
        }
    }

    /// Adds the key's hidden columns, and routes the rows to the sink. A key that `is_plain` is one column's
    /// text or bytes.
    fn feed(
        &mut self,
        mut flow: Flow,
        key: Option<Vec<(String, Expr)>>,
        is_plain: bool,
        plan: &mut SinkPlan,
    ) -> Result<()> {
        let mut projection = Projection::default();
        for column in 0..plan.visible {
            projection.push(self.fields()[column].name(), flow.reference(column));
        }
        plan.key = match key {
            None => SinkKey::None,
            Some(columns) if is_plain => {
                SinkKey::Column(projection.ensure(plain_key(&columns, &self.logical.session)?))
            }
            Some(columns) => SinkKey::Columns(
                columns
                    .into_iter()
                    .map(|(name, column)| projection.ensure_named(&name, column))
                    .collect(),
            ),
        };
        flow.upsert_key = None;
        flow.project(projection)?;
        plan.schema = flow.schema();
        self.chain(flow, &Target::Sink(0));
        Ok(())
    }
}

impl Finder<'_> {
    /// The plan but for its key and schema, and the key's columns if the spec or the query names them.
    fn assign(
        &mut self,
        sink: &Sink,
        connection: &KafkaConnection,
    ) -> Option<(SinkPlan, Option<Vec<usize>>)> {
        let errors_before = self.report.errors.len();
        let bytes = [DataType::Utf8, DataType::Binary];
        let is_raw = sink.kafka.is_some() && sink.format.is_none();
        let lacks_topic = sink
            .kafka
            .as_ref()
            .is_some_and(|kafka| kafka.topic.is_none());

        // As in Spark, a configured topic wins over a column that happens to be named `topic`.
        let topic = self.routing(
            "topicColumn",
            &sink.topic_column,
            (is_raw && lacks_topic).then_some("topic"),
            &[DataType::Utf8],
        );
        let headers = self.routing(
            "headersColumn",
            &sink.headers_column,
            is_raw.then_some("headers"),
            &[headers_type()],
        );
        let partition = self.routing(
            "partition",
            &None,
            is_raw.then_some("partition"),
            &[DataType::Int32],
        );
        let delete_when = self.routing("deleteWhen", &sink.delete_when, None, &[DataType::Boolean]);
        if lacks_topic && topic.is_none() && sink.topic_column.is_none() {
            self.report.missing(
                "spec.sink.kafka.topic",
                "Name the topic, or in `topicColumn` a column that holds each record's.",
            );
        }
        let key = match &sink.key {
            Some(names) if names.is_empty() && sink.postgres.is_none() => {
                self.report.invalid(
                    "spec.sink.key",
                    "The key has no columns. Name some, or remove `key` for the default.",
                );
                None
            }
            Some(names) => Some(
                names
                    .iter()
                    .filter_map(|name| self.find("spec.sink.key", name, &[]))
                    .collect(),
            ),
            None => self
                .routing("key", &None, is_raw.then_some("key"), &bytes)
                .map(|column| vec![column]),
        };

        let routing = [topic, headers, partition];
        let value = if is_raw {
            if !self.has("value") {
                self.report.error(
                    "SINK_VALUE_COLUMN_MISSING",
                    "spec.sink",
                    "A Kafka sink with no `format` writes the column `value`, and the result has none. \
                     Set `format: json` to write whole rows, or select a STRING or BINARY column as `value`.",
                );
            }
            let value = self.routing("value", &None, Some("value"), &bytes)?;
            let used: Vec<_> = routing
                .into_iter()
                .flatten()
                .chain([value])
                .chain(delete_when)
                .chain(key.iter().flatten().copied())
                .collect();
            self.warn_of_ignored(&used);
            SinkValue::Raw(value)
        } else {
            let columns: Vec<_> = (0..self.fields.len())
                .filter(|column| !routing.contains(&Some(*column)))
                .collect();
            self.warn_of_duplicates(&columns);
            SinkValue::Columns(columns)
        };
        let plan = SinkPlan {
            name: "sink".to_owned(),
            field: "spec.sink".to_owned(),
            spec: sink.clone(),
            connection: connection.clone(),
            schema: Arc::new(Schema::empty()),
            visible: self.fields.len(),
            value,
            key: SinkKey::None,
            key_parts: Vec::new(),
            value_encoding: Encoding::Json,
            key_encoding: Encoding::Json,
            topic,
            partition,
            headers,
            delete_when,
            upserts: false,
            has_groups: false,
        };
        (self.report.errors.len() == errors_before).then_some((plan, key))
    }

    fn has(&self, name: &str) -> bool {
        self.fields
            .iter()
            .any(|field| field.name().eq_ignore_ascii_case(name))
    }

    /// The column that the sink's `setting` names, or else the one that Spark knows by `convention`.
    fn routing(
        &mut self,
        setting: &str,
        named: &Option<String>,
        convention: Option<&str>,
        types: &[DataType],
    ) -> Option<usize> {
        match named {
            Some(name) => self.find(&format!("spec.sink.{setting}"), name, types),
            None => self.find(
                "spec.sink",
                convention.filter(|name| self.has(name))?,
                types,
            ),
        }
    }

    /// A column of one of `types`, or of any if there are none.
    fn find(&mut self, field: &str, name: &str, types: &[DataType]) -> Option<usize> {
        let column = find_column(&self.fields, name)
            .map_err(|error| self.report.errors.push(from_sql(error, field)))
            .ok()?;
        let found = type_name(self.fields[column].data_type());
        let wanted: Vec<_> = types.iter().map(type_name).collect();
        if !wanted.is_empty() && !wanted.contains(&found) {
            let message = format!(
                "The sink needs `{name}` to be {}, and it is {found}. Cast it in the query.",
                wanted.join(" or ")
            );
            self.report.error(WRONG_TYPE, field, message);
        }
        Some(column)
    }

    fn warn_of_ignored(&mut self, used: &[usize]) {
        let ignored: Vec<_> = (0..self.fields.len())
            .filter(|column| !used.contains(column))
            .map(|column| self.fields[column].name())
            .collect();
        if !ignored.is_empty() {
            let message = format!(
                "A Kafka sink with no `format` doesn't write {}. Set `format: json` to write whole rows.",
                quoted(ignored.iter().take(8))
            );
            self.report.warn("UNUSED_COLUMN", "spec.sink", message);
        }
    }

    fn warn_of_duplicates(&mut self, columns: &[usize]) {
        let mut seen = std::collections::BTreeSet::new();
        if let Some(name) = columns
            .iter()
            .map(|column| self.fields[*column].name())
            .find(|name| !seen.insert(*name))
        {
            let message = format!(
                "Two columns are named `{name}`, and most JSON readers keep only one. Give one an alias."
            );
            self.report.warn("DUPLICATE_COLUMN", "spec.sink", message);
        }
    }
}
