//! Checks how a Kafka sink's columns are written as its records' keys and values.

use arrow::datatypes::Fields;
use rtq_api::KafkaConnection;
use rtq_formats::{TimeWriter, Zone, avro, csv};

use crate::connectors::{AvroSubject, Encoding, SinkKey, SinkPlan, SinkValue, sink_parts};
use crate::fields::format::{self, Kind, Part};
use crate::report::Report;

/// Sets the encodings of a plan that is otherwise complete.
pub(super) fn choose(
    plan: &mut SinkPlan,
    connection: &KafkaConnection,
    zone: &Zone,
    report: &mut Report,
) {
    let [value, key] = sink_parts(&plan.field, &plan.spec);
    if let SinkValue::Columns(columns) = &plan.value {
        plan.value_encoding =
            encoding(plan, connection, &value, columns, zone, report).unwrap_or_default();
    }
    match &plan.key {
        SinkKey::Columns(columns) => {
            plan.key_encoding =
                encoding(plan, connection, &key, columns, zone, report).unwrap_or_default();
        }
        SinkKey::None if key.format.is_some() => report.missing(
            format!("{}.key", plan.field),
            "`keyFormat` says how the key is written, and these rows have none. Set `key`.",
        ),
        SinkKey::None | SinkKey::Column(_) => {}
    }
}

/// Gives `None` where no format is set, or after an error.
fn encoding(
    plan: &SinkPlan,
    connection: &KafkaConnection,
    part: &Part,
    columns: &[usize],
    zone: &Zone,
    report: &mut Report,
) -> Option<Encoding> {
    let field = part.field("format");
    let fields = plan.schema.fields();
    let columns: Fields = columns.iter().map(|&it| fields[it].clone()).collect();
    Some(match Kind::parse(part.format?)? {
        Kind::Json => Encoding::Json,
        Kind::Csv => {
            format::check_flat(&field, &columns, true, report);
            let csv = plan.spec.csv.clone().unwrap_or_default();
            let csv_field = format!("{}.csv", plan.field);
            let dialect = format::dialect(&csv_field, &csv, true, report);
            let times = TimeWriter::with_patterns(
                zone,
                csv.date_format.as_deref(),
                csv.timestamp_format.as_deref(),
                csv.timestamp_ntz_format.as_deref(),
            );
            let times = times.map_err(|it| report.error(it.code, &csv_field, it.message));
            Encoding::Csv(Box::new(csv::Encoder {
                dialect,
                times: times.ok()?,
                quote_all: csv.quote_all,
                escape_quotes: true,
            }))
        }
        Kind::Avro => {
            let registry = part.registry(connection.schema_registry.as_ref(), report)?;
            let topic =
                (plan.spec.kafka.as_ref()?.topic.as_deref()).filter(|_| plan.topic.is_none());
            let Some(subject) = part.subject(topic) else {
                report.missing(
                    part.field("subject"),
                    "Rows name their own topics, so say which subject holds their schema.",
                );
                return None;
            };
            let schema = (plan.spec.register_schema != Some(false))
                .then(|| avro::record_schema(&columns))
                .transpose()
                .map_err(|error| report.error(error.code, &field, error.message))
                .ok()?;
            Encoding::Avro(Box::new(AvroSubject {
                field,
                registry,
                subject,
                columns,
                schema,
            }))
        }
    })
}
