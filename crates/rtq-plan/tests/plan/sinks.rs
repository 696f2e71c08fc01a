//! Which columns make a record's value, key, topic and headers.

use rtq_plan::{SinkKey, SinkPlan, SinkValue};
use serde_json::{Value, json};

use crate::fixture::{codes, only_error, planned, query, warnings, with};

fn raw(sql: &str) -> Value {
    with(query(sql), "sink/format", Value::Null)
}

fn key_names(sink: &SinkPlan) -> Vec<&str> {
    let columns = match &sink.key {
        SinkKey::None => &[][..],
        SinkKey::Column(column) => std::slice::from_ref(column),
        SinkKey::Columns(columns) => columns,
    };
    columns
        .iter()
        .map(|column| sink.schema.field(*column).name().as_str())
        .collect()
}

#[test]
fn new_rows_have_no_key() {
    let sink = planned(query("SELECT DISTINCT id, city FROM orders"))
        .sinks
        .remove(0);
    assert_eq!(
        (sink.key, sink.value, sink.upserts),
        (SinkKey::None, SinkValue::Columns(vec![0, 1]), false)
    );
}

#[test]
fn the_default_key_is_the_aggregates_whatever_is_selected() {
    let sink = planned(query("SELECT city AS c, count(*) AS n FROM orders GROUP BY city, window(ts, '1 minute'), customer")).sinks.remove(0);
    assert_eq!(key_names(&sink), ["city", "window", "customer"]);
    assert_eq!(
        (sink.visible, sink.value, sink.upserts),
        (2, SinkValue::Columns(vec![0, 1]), true)
    );
}

#[test]
fn a_key_of_one_number_is_its_text() {
    let sink = planned(with(
        query("SELECT id FROM orders"),
        "sink/key",
        json!(["ID"]),
    ))
    .sinks
    .remove(0);
    assert_eq!(
        (&sink.key, sink.schema.field(1).data_type()),
        (&SinkKey::Column(1), &arrow::datatypes::DataType::Utf8)
    );
}

#[test]
fn a_global_aggregate_has_one_constant_key() {
    assert_eq!(
        planned(query("SELECT count(*) FROM orders")).sinks[0].key,
        SinkKey::Columns(Vec::new())
    );
}

#[test]
fn routing_columns_are_left_out_of_the_value() {
    let sql = "SELECT city, id, array(named_struct('key', 'k', 'value', X'00')) AS h, qty = 0 AS gone FROM orders";
    let sink = json!({"kafka": {}, "format": "json", "topicColumn": "city", "headersColumn": "h", "key": ["id"], "deleteWhen": "gone"});
    let sink = planned(with(query(sql), "sink", sink)).sinks.remove(0);
    assert_eq!(
        (sink.topic, sink.headers, sink.delete_when, sink.value),
        (Some(0), Some(2), Some(3), SinkValue::Columns(vec![1, 3]))
    );
}

#[test]
fn a_raw_sink_takes_sparks_columns_and_its_own_topic_wins() {
    let spec =
        raw("SELECT customer AS value, city AS key, qty AS partition, city AS topic FROM orders");
    let sink = planned(spec.clone()).sinks.remove(0);
    assert_eq!(
        (sink.value, sink.key, sink.partition, sink.topic),
        (SinkValue::Raw(0), SinkKey::Column(1), Some(2), None)
    );
    assert_eq!(codes(&warnings(spec.clone())), ["UNUSED_COLUMN"]);
    assert_eq!(
        planned(with(spec, "sink/kafka", json!({}))).sinks[0].topic,
        Some(3)
    );
}

#[test]
fn a_raw_source_with_no_sql_is_copied_as_key_value_and_headers() {
    let source = json!([{"name": "raw", "kafka": {"subscribe": "raw", "includeHeaders": true}}]);
    let sink = planned(with(with(raw(""), "sql", Value::Null), "sources", source))
        .sinks
        .remove(0);
    assert_eq!(
        (sink.visible, sink.key, sink.value, sink.headers),
        (3, SinkKey::Column(0), SinkValue::Raw(1), Some(2))
    );
}

#[test]
fn a_raw_sink_needs_a_value_of_text_or_bytes() {
    assert_eq!(
        only_error(raw("SELECT id FROM orders")).code,
        "SINK_VALUE_COLUMN_MISSING"
    );
    assert_eq!(
        only_error(raw("SELECT id AS value FROM orders")).code,
        "SINK_COLUMN_TYPE_MISMATCH"
    );
}

#[test]
fn a_sinks_settings_must_fit_the_result() {
    let cases = [
        (
            "key",
            json!(["idd"]),
            "UNRESOLVED_COLUMN.WITH_SUGGESTION",
            "spec.sink.key",
        ),
        (
            "topicColumn",
            json!("id"),
            "SINK_COLUMN_TYPE_MISMATCH",
            "spec.sink.topicColumn",
        ),
        (
            "deleteWhen",
            json!("gone"),
            "MISSING_FIELD",
            "spec.sink.key",
        ),
        ("kafka", json!({}), "MISSING_FIELD", "spec.sink.kafka.topic"),
    ];
    for (name, value, code, field) in cases {
        let error = only_error(with(
            query("SELECT id, qty = 0 AS gone FROM orders"),
            &format!("sink/{name}"),
            value,
        ));
        assert_eq!((error.code.as_str(), error.field.as_str()), (code, field));
    }
}
