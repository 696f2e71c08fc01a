//! A sink's key must stay the same through a group's updates, and tell one update's rows apart.

use serde_json::{Value, json};

use crate::fixture::{codes, errors, planned, query, warnings, with};

const CHANGES: &str = "SINK_KEY_CAN_CHANGE";
const SHARED: &str = "SINK_KEY_NOT_UNIQUE";
const TOTALS: &str = "(SELECT city, window.start AS minute, count(*) AS n, collect_set(id) AS ids, max(customer) AS doc
    FROM orders GROUP BY city, window(ts, '1 minute'))";

/// `key` has commas between its columns, and is empty for the default.
fn keyed(sql: &str, key: &str) -> Value {
    let key = (!key.is_empty()).then(|| Vec::from_iter(key.split(',')));
    with(
        query(&sql.replace("$TOTALS", TOTALS)),
        "sink/key",
        json!(key),
    )
}

fn refusal(spec: Value) -> String {
    codes(&errors(spec)).join(" ")
}

fn to_postgres(spec: Value) -> Value {
    let table = json!({"host": "db", "database": "shop", "username": "rtq", "table": "t"});
    let sink = json!({"postgres": table, "key": spec["sink"]["key"]});
    with(spec, "sink", sink)
}

fn refreshed(spec: Value) -> Value {
    let table = json!({"name": "cities", "schema": "city STRING, zone STRING", "url": "s3://b/c.csv", "refresh": "1 minute"});
    with(spec, "tables/0", table)
}

#[test]
fn a_key_or_a_topic_that_is_a_result_is_refused() {
    let sql = "SELECT *, if(n > 1, 'a', 'b') AS size, uuid() AS fresh FROM $TOTALS";
    for key in ["n", "city,minute,size", "fresh"] {
        assert_eq!(refusal(keyed(sql, key)), CHANGES, "{key}");
        assert_eq!(refusal(to_postgres(keyed(sql, key))), CHANGES, "{key}");
    }
    assert_eq!(warnings(keyed(sql, "minute")), []);
    let routed = |topic| with(keyed(sql, ""), "sink/topicColumn", json!(topic));
    assert_eq!(refusal(routed("size")), CHANGES);
    assert_eq!(warnings(routed("city")), []);
}

#[test]
fn a_column_of_a_table_that_is_refreshed_is_a_key_only_beside_the_groups() {
    let sql = "SELECT *, concat(city, minute, zone) AS whole FROM $TOTALS JOIN cities USING (city)";
    assert_eq!(warnings(keyed(sql, "zone,minute")), []);
    assert_eq!(refusal(refreshed(keyed(sql, "zone,minute"))), CHANGES);
    for key in ["city,minute,zone", "whole"] {
        let warned = warnings(refreshed(keyed(sql, key)));
        assert_eq!(codes(&warned), ["STALE_ROWS_POSSIBLE"], "{key}");
    }
}

#[test]
fn a_key_that_takes_no_row_number_must_have_a_generators_column() {
    let sql = "SELECT city, minute, explode(ids) AS id FROM $TOTALS";
    assert_eq!(refusal(keyed(sql, "")), "");
    assert_eq!(refusal(keyed(sql, "city,minute,id")), "");
    assert_eq!(refusal(to_postgres(keyed(sql, "city,minute,id"))), "");
    assert_eq!(refusal(keyed(sql, "city,minute")), SHARED);
    assert_eq!(refusal(to_postgres(keyed(sql, ""))), SHARED);
    assert_eq!(
        refusal(with(keyed(sql, ""), "sink/keyFormat", json!("csv"))),
        SHARED
    );
    assert_eq!(
        refusal(with(to_postgres(keyed(sql, "")), "sink/key", json!([]))),
        ""
    );
    for one_row in ["json_tuple(doc, 'a')", "explode(array(n))"] {
        let sql = format!("SELECT city, minute, {one_row} FROM $TOTALS");
        assert_eq!(refusal(keyed(&sql, "city,minute")), "", "{one_row}");
    }
}

#[test]
fn an_inline_table_that_repeats_its_join_key_is_found_before_the_query_runs() {
    let spec = to_postgres(keyed(
        "SELECT city, minute, zone FROM $TOTALS JOIN cities USING (city)",
        "",
    ));
    let cities = |second: &str| {
        let rows = json!([{"city": "Oslo", "zone": "a"}, {"city": second, "zone": "b"}, {}, {}]);
        with(spec.clone(), "tables/0/rows", rows)
    };
    assert_eq!(refusal(cities("Oslo")), SHARED);
    assert_eq!(refusal(cities("Rome")), "");
}

#[test]
fn no_hidden_mark_reaches_the_state_of_a_later_operator() {
    let sql = "SELECT DISTINCT zone FROM (SELECT zone FROM $TOTALS JOIN cities USING (city))";
    let spec = with(keyed(sql, ""), "trigger/processingTime", json!("1 second"));
    let plan = planned(with(spec, "outputMode", json!("append")));
    let input = &plan.stages.last().unwrap().input_schemas[0];
    let names: Vec<_> = input.fields().iter().map(|it| it.name().as_str()).collect();
    assert_eq!(names, ["zone", "city", "window"]);
}
