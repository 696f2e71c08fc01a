//! A Postgres sink's fields, its default key and its default TLS mode.

use rtq_plan::TlsMode;
use serde_json::{Value, json};

use crate::fixture::{only_error, parse, planned, query, with};

fn to_table(sql: &str) -> Value {
    let postgres = json!({"host": "db", "database": "shop", "username": "rtq", "table": "t"});
    with(query(sql), "sink", json!({"postgres": postgres}))
}

fn key(spec: Value) -> Vec<String> {
    let sink = planned(spec).sinks.remove(0);
    let names = |part: &Vec<usize>| {
        let names = part.iter().map(|&it| sink.schema.field(it).name().as_str());
        names.collect::<Vec<_>>().join("|")
    };
    sink.key_parts.iter().map(names).collect()
}

#[test]
fn the_default_key_is_the_groups_under_the_names_that_the_query_gives_it() {
    let sql = "SELECT city AS town, window.start AS a, window.end AS b, count(*) AS n
        FROM orders GROUP BY city, customer, window(ts, '1 minute')";
    assert_eq!(key(to_table(sql)), ["town", "customer", "a|b"]);
    assert!(key(to_table("SELECT * FROM orders")).is_empty());

    let time = format!("if(city = '{}', NULL, ts)", "x".repeat(60));
    let long = format!(
        "SELECT window.end AS b, count(*) AS n FROM orders GROUP BY window({time}, '1 minute')"
    );
    assert_eq!(key(to_table(&long)), ["b"]);
}

#[test]
fn a_column_that_only_has_a_keys_name_is_not_taken_for_it() {
    let joined = |columns| {
        format!(
            "SELECT {columns}, count(*) AS n FROM orders o JOIN cities c ON o.customer = c.zone GROUP BY o.city, c.city"
        )
    };
    assert_eq!(
        key(to_table(&joined("o.city AS a, c.city AS b"))),
        ["a", "b"]
    );
    for sql in [
        &joined("o.city"),
        "SELECT upper(city) AS city, count(*) AS n FROM orders GROUP BY orders.city",
        "SELECT c.city, n FROM (SELECT city, count(*) AS n FROM orders GROUP BY city) o JOIN cities c ON o.city = c.zone",
    ] {
        assert_eq!(only_error(to_table(sql)).field, "spec.sink.key", "{sql}");
    }
}

#[test]
fn a_processors_key_is_its_output_column_of_that_name() {
    let processor =
        json!({"groupBy": ["town"], "processor": "m:P", "outputSchema": "n INT, town STRING"});
    let steps = json!([
        {"name": "towns", "sql": "SELECT lower(city) AS town FROM orders"},
        {"name": "p", "transformWithState": processor},
    ]);
    let spec = with(to_table("SELECT n, town AS place FROM p"), "steps", steps);
    assert_eq!(key(spec), ["place"]);
}

#[test]
fn a_global_aggregate_must_name_its_key_or_only_insert() {
    let spec = to_table("SELECT 1 AS id, count(*) AS n FROM orders");
    assert_eq!(only_error(spec.clone()).field, "spec.sink.key");
    assert_eq!(key(with(spec.clone(), "sink/key", json!(["id"]))), ["id"]);
    assert!(key(with(spec, "sink/key", json!([]))).is_empty());
}

#[test]
fn each_mistake_is_refused_at_its_field() {
    let key = json!({"secretKeyRef": {"name": "db", "key": "key"}});
    for (path, value, field) in [
        ("format", json!("json"), ""),
        ("console", json!({}), ""),
        ("deleteWhen", json!("gone"), ".key"),
        (
            "postgres/host",
            json!("postgres://rtq:canary@db/shop"),
            ".postgres.host",
        ),
        ("postgres/host", json!("/run/postgresql"), ".postgres.host"),
        ("postgres/port", json!(65536), ".postgres.port"),
        ("postgres/table", json!("a\0b"), ".postgres.table"),
        ("postgres/username", json!(""), ".postgres.username"),
        ("postgres/tls", json!({"mode": "on"}), ".postgres.tls.mode"),
        (
            "postgres/tls",
            json!({"mode": "require", "ca": "x"}),
            ".postgres.tls",
        ),
        ("postgres/tls", json!({"key": key}), ".postgres.tls"),
    ] {
        let spec = to_table("SELECT id, qty = 0 AS gone FROM orders");
        let error = only_error(with(spec, &format!("sink/{path}"), value));
        assert_eq!(error.field, format!("spec.sink{field}"), "{error}");
        assert!(!error.message.contains("canary"));
    }
    let twice = to_table("SELECT id, qty AS id FROM orders");
    assert_eq!(only_error(twice).code, "DUPLICATE_COLUMN");
}

#[test]
fn every_host_is_verified_unless_the_mode_says_otherwise() {
    let mode = |host: &str, tls: Value| {
        let spec = with(to_table("SELECT 1"), "sink/postgres/host", json!(host));
        let sink = parse(with(spec, "sink/postgres/tls", tls)).sink.unwrap();
        TlsMode::of(&sink.postgres.unwrap())
    };
    for host in ["db", "db.shop.svc", "10.1.2.3", "::1", "db.example.com"] {
        assert_eq!(mode(host, Value::Null), TlsMode::VerifyFull, "{host}");
        assert_eq!(mode(host, json!({})), TlsMode::VerifyFull, "{host}");
        assert_eq!(mode(host, json!({"mode": "prefer"})), TlsMode::Prefer);
    }
}
