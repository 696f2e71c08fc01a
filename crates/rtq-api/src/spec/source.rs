//! What a query reads: streams and reference tables.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Csv, KafkaSource, KinesisSource, RateSource, TextOrSecret, Unsupported, names_set};
use crate::{RecordId, schema};

/// A stream of records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Source {
    /// The name that SQL reads the stream by.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The Kafka topics to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kafka: Option<KafkaSource>,
    /// The Kinesis data stream to read, in place of `kafka`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kinesis: Option<KinesisSource>,
    /// Generated rows, in place of `kafka`, for trying a query out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<RateSource>,
    /// How record values are decoded: `json`, `csv` or `avro`. Without it the columns are Spark's: key,
    /// value, topic, partition, offset, timestamp and timestampType. With it, those are under `_metadata`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// The columns of a decoded value, in Spark DDL, such as `card STRING, ts TIMESTAMP`. Avro
    /// may leave it out, for those of the subject's latest schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    /// The registry's subject that gives Avro its columns. Default: `TOPIC-value`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// How record keys are decoded into the column `_key`: `json`, `csv` or `avro`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_format: Option<String>,
    /// As `schema`, for the key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_schema: Option<String>,
    /// As `subject`, for the key. Default: `TOPIC-key`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_subject: Option<String>,
    /// How CSV is spelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub csv: Option<Csv>,
    /// The event-time column, and how late a row may be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watermark: Option<Watermark>,
    /// The most records to read in a second, over all partitions. Default: no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub max_records_per_second: Option<u32>,
    /// Records to pass over, as `status.lastError.record` names them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skip: Vec<RecordId>,
    /// Not supported with any trigger; refused by validation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delta: Option<Unsupported>,
    /// Not supported with any trigger; refused by validation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Unsupported>,
    /// Not supported with any trigger; refused by validation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pubsub: Option<Unsupported>,
    /// Not supported with any trigger; refused by validation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pulsar: Option<Unsupported>,
}

impl Source {
    /// The fields that are set although they exist only to be refused.
    pub fn unsupported(&self) -> Vec<&'static str> {
        names_set([
            ("delta", &self.delta),
            ("files", &self.files),
            ("pubsub", &self.pubsub),
            ("pulsar", &self.pulsar),
        ])
    }
}

/// The event-time column, and how late a row may be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Watermark {
    /// A TIMESTAMP column of the source, or a field within one, such as `after.ts` or `_metadata.timestamp`.
    pub column: String,
    /// How far the watermark stays behind the newest event time, such as `10 seconds`.
    pub delay: String,
    /// How long the source, or a partition of it, holds the watermark back while it is silent and others
    /// deliver. Default: `spec.idleTimeout`, or else 1 minute for a partition and for ever for the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_timeout: Option<String>,
    /// A row dated this far after its Kafka timestamp or the clock moves no watermark, unless nearly all
    /// of its partition's rows are. Default: `1 minute`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_future_skew: Option<String>,
}

/// A small reference table, held whole by every worker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "(has(self.rows) ? 1 : 0) + (has(self.configMapKeyRef) ? 1 : 0) + (has(self.url) ? 1 : 0) == 1",
    "message": "set exactly one of rows, configMapKeyRef and url",
}]))]
pub struct Table {
    /// The name that SQL reads the table by.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The table's columns, in Spark DDL.
    pub schema: String,
    /// The rows themselves, each an object of column names and values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::objects")]
    pub rows: Option<Vec<serde_json::Value>>,
    /// A key of a ConfigMap, in the query's namespace, that holds the table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map_key_ref: Option<ConfigMapKeyRef>,
    /// An object, a folder or a glob that holds the table: `s3://`, `gs://` or `abfss://`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Settings for the object store of `url`, such as `aws_endpoint`: each text, or a `secretKeyRef`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<String, TextOrSecret>,
    /// How the ConfigMap key or the object is encoded: `json`, `csv` or `parquet`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// How the rows of a CSV table are spelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub csv: Option<Csv>,
    /// How often the table is read again, such as `5 minutes`. Default: only when workers start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh: Option<String>,
}

/// One key of a ConfigMap.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ConfigMapKeyRef {
    /// The ConfigMap's name.
    pub name: String,
    /// The key within it.
    pub key: String,
}
