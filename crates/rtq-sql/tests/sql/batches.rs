//! Expressions on batches whose rows take different branches.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::evaluation::{bound, evaluate};

const DIVISORS: [&str; 4] = [r#"{"n":0}"#, r#"{"n":4}"#, "{}", r#"{"n":0}"#];

#[test]
fn a_guarded_branch_runs_only_on_its_own_rows() {
    for (sql, expected) in [
        ("CASE WHEN n <> 0 THEN 8 div n END", "[null,2,null,null]"),
        (
            "CASE WHEN n = 0 THEN 0 WHEN 8 div n = 2 THEN 1 ELSE 2 END",
            "[0,1,2,0]",
        ),
        ("CASE n WHEN 0 THEN -1 ELSE 8 div n END", "[-1,2,null,-1]"),
        ("IF(n = 0, -1, 8 div n)", "[-1,2,null,-1]"),
        ("n <> 0 AND 8 div n = 2", "[false,true,null,false]"),
        ("n = 0 OR 8 div n = 3", "[true,false,null,true]"),
        ("coalesce(nullif(n, 4), 8 div n)", "[0,2,null,0]"),
        ("nvl2(nullif(n, 0), 8 div n, -1)", "[-1,2,-1,-1]"),
        ("n IN (0, 16 div n)", "[true,true,null,true]"),
        ("nullif(n, 0) + 8 div n", "[null,6,null,null]"),
    ] {
        assert_eq!(
            evaluate("n INT", sql, &DIVISORS).unwrap(),
            expected,
            "{sql}"
        );
    }
}

#[test]
fn a_failing_constant_is_an_error_only_where_a_row_reaches_it() {
    let sql = "IF(n > 4, 1 div 0, n)";
    assert_eq!(evaluate("n INT", sql, &DIVISORS).unwrap(), "[0,4,null,0]");
    assert_eq!(
        evaluate("n INT", sql, &[r#"{"n":5}"#]).unwrap_err().code,
        "DIVIDE_BY_ZERO"
    );
    assert_eq!(
        bound("n INT", "n + 1 div 0")
            .unwrap()
            .compile()
            .unwrap_err()
            .code,
        "DIVIDE_BY_ZERO"
    );
}

#[test]
fn the_clock_and_random_numbers_are_never_constants() {
    for sql in [
        "rand() + 1",
        "uuid()",
        "CAST(current_timestamp AS BIGINT)",
        "current_date()",
    ] {
        let expr = bound("n INT", sql).unwrap();
        assert!(
            expr.as_literal().is_none() && !expr.is_deterministic(),
            "{sql}"
        );
    }
    assert_eq!(
        evaluate("n INT", "CAST(current_timestamp() AS BIGINT)", &["{}"]).unwrap(),
        "[1717243200]"
    );
}

#[test]
fn a_random_operand_is_drawn_once_for_each_row() {
    let rows = ["{}"; 200];
    let sql = "CASE rand() < 0.5 WHEN true THEN 1 WHEN false THEN 1 END";
    assert_eq!(
        evaluate("n INT", sql, &rows).unwrap(),
        format!("[{}]", ["1"; 200].join(","))
    );
}

#[test]
fn an_empty_batch_gives_no_rows_and_no_error() {
    assert_eq!(
        evaluate("n INT", "IF(n > 0, raise_error('no'), n)", &[]).unwrap(),
        "[]"
    );
}

#[test]
fn a_lambda_may_use_a_large_array_from_outside() {
    let row = json!({"xs": Vec::from_iter(0..700)}).to_string();
    let sql = "transform(xs, (x, i) -> xs[699 - i]) = reverse(xs)";
    assert_eq!(
        evaluate("xs ARRAY<INT>", sql, &[&row, &row]).unwrap(),
        "[true,true]"
    );
}

#[test]
fn a_batch_gives_what_its_rows_give_alone() {
    let schema = "n INT, xs ARRAY<INT>, ys ARRAY<INT>, m MAP<STRING,INT>, p STRUCT<q: ARRAY<INT>>";
    let mut random = StdRng::seed_from_u64(3);
    let mut number =
        |below: usize| (random.random_range(0..6) > 0).then(|| random.random_range(0..below));
    let rows = (0..60).map(|_| {
        let mut list =
            || number(9).map(|length| (0..length).map(|_| number(5)).collect::<Vec<_>>());
        let (xs, ys, q) = (list(), list(), list());
        let m = list().map(|values| {
            values
                .iter()
                .enumerate()
                .map(|(i, v)| (i.to_string(), json!(v)))
                .collect::<serde_json::Map<_, _>>()
        });
        json!({"n": number(4), "xs": xs, "ys": ys, "m": m, "p": number(2).map(|_| json!({"q": q}))})
            .to_string()
    });
    let rows: Vec<_> = rows.collect();
    let rows: Vec<_> = rows.iter().map(String::as_str).collect();
    for sql in [
        "transform(xs, (x, i) -> transform(ys, y -> x * y + i + n))",
        "filter(p.q, x -> x > n)",
        "exists(xs, x -> x = n)",
        "forall(concat(array(n), xs, array(7)), x -> x IS NULL OR x < 4)",
        "exists(concat(xs, array(2, 7)), x -> 6 div (x - 7) = -1)",
        "aggregate(xs, coalesce(n, 0), (t, x) -> t * 2 + nvl(x, 1), t -> array(t, n))",
        "zip_with(xs, ys, (x, y) -> coalesce(x, y, n))",
        "array_sort(xs, (a, b) -> nvl(b, 9) % 3 - nvl(a, 9) % 3)",
        "map_filter(m, (k, v) -> v > n)",
        "transform_keys(m, (k, v) -> k || nvl(n, 0))",
        "map_zip_with(m, map('1', n, 'z', 0), (k, a, b) -> array(a, b))",
        "coalesce(IF(n = 1, m, NULL), map('k', n))",
        "CASE n WHEN 0 THEN p WHEN 1 THEN named_struct('q', xs) WHEN 2 THEN named_struct('q', array(1)) END",
        "n > 0 AND m[CAST(n AS STRING)] > 1 OR xs < ys",
        "IF(size(xs) > n, xs[n], NULL)",
        "nullif(n, 1) + size(coalesce(IF(n = 2, NULL, xs), ys))",
        "transform(xs, x -> IF(x > 2, NULL, named_struct('v', NULL))).v",
    ] {
        let parse = |rows: &[&str]| {
            serde_json::from_str::<Vec<Value>>(&evaluate(schema, sql, rows).expect(sql)).unwrap()
        };
        let alone: Vec<_> = rows.chunks(1).flat_map(parse).collect();
        assert_eq!(parse(&rows), alone, "{sql}");
    }
}
