//! Short queries whose plans would be huge. Without a limit, none of these would finish.

use serde_json::json;

use crate::fixture::{only_error, planned, query, with};

/// A chain of CTEs, each made of the one before by `level`, in which that is `$`.
fn chain(first: &str, level: &str, levels: usize) -> String {
    let ctes: String = (1..=levels)
        .map(|n| format!(", c{n} AS ({})", level.replace('$', &format!("c{}", n - 1))))
        .collect();
    format!("WITH c0 AS ({first}){ctes} SELECT * FROM c{levels}")
}

#[track_caller]
fn assert_too_complex(sql: &str) {
    let error = only_error(query(sql));
    assert_eq!(error.code, "QUERY_TOO_COMPLEX", "{error}");
}

#[test]
fn unions_that_double_are_refused() {
    assert_too_complex(&chain(
        "SELECT id FROM orders",
        "SELECT * FROM $ UNION ALL SELECT * FROM $",
        60,
    ));
}

#[test]
fn columns_that_double_are_refused() {
    assert_too_complex(&chain("SELECT id FROM orders", "SELECT *, * FROM $", 60));
}

#[test]
fn types_that_double_are_refused() {
    assert_too_complex(&chain(
        "SELECT id AS s FROM orders",
        "SELECT struct(s AS a, s AS b) AS s FROM $",
        60,
    ));
}

#[test]
fn a_watermark_on_an_expression_that_doubles_is_refused() {
    let sql = chain(
        "SELECT ts FROM clicks",
        "SELECT greatest(ts, ts) AS ts FROM $",
        60,
    );
    assert_too_complex(&format!("{sql} WATERMARK ts DELAY OF INTERVAL 1 SECOND"));
}

#[test]
fn too_many_stages_are_refused() {
    assert_too_complex(&chain(
        "SELECT id FROM orders",
        "SELECT DISTINCT id FROM $",
        200,
    ));
}

#[test]
fn too_many_windows_for_one_row_are_refused() {
    assert_too_complex("SELECT count(*) FROM orders GROUP BY window(ts, '1 day', '1 millisecond')");
}

#[test]
fn too_many_steps_are_refused() {
    let steps: Vec<_> = (0..65)
        .map(|n| json!({"name": format!("s{n}"), "sql": "SELECT * FROM orders"}))
        .collect();
    assert_eq!(
        only_error(with(query("SELECT * FROM s0"), "steps", json!(steps))).code,
        "QUERY_TOO_COMPLEX"
    );
}

#[test]
fn expressions_that_double_through_ctes_or_aliases_are_computed_once() {
    let through_ctes =
        chain("SELECT id FROM orders", "SELECT id + id AS id FROM $", 60) + " GROUP BY id";
    assert!(
        planned(query(&through_ctes))
            .states()
            .all(|id| id.signature.len() < 200)
    );
    let aliases: String = (1..=60)
        .map(|n| format!(", a{0} + a{0} AS a{n}", n - 1))
        .collect();
    assert_eq!(
        planned(query(&format!("SELECT id AS a0{aliases} FROM orders"))).sinks[0].visible,
        61
    );
}

#[test]
fn subqueries_nest_up_to_the_limit() {
    let nested = |depth: usize| {
        format!(
            "{}SELECT id FROM orders{}",
            "SELECT * FROM (".repeat(depth),
            ")".repeat(depth)
        )
    };
    assert_eq!(planned(query(&nested(100))).stages.len(), 1);
    assert_too_complex(&nested(10_000));
}

#[test]
fn nested_correlated_subqueries_are_refused() {
    let wrap = |inner: String, _| {
        format!("SELECT * FROM orders WHERE EXISTS (SELECT 1 FROM ({inner}) WHERE nope)")
    };
    assert_too_complex(&(0..40).fold("SELECT nope FROM cities".to_owned(), wrap));
}
