//! SQL at and past the stated limits. Test threads have the 2 MiB stack that a worker's has.

use arrow::datatypes::DataType;
use rtq_sql::limits::{MAX_NESTING, MAX_SQL_BYTES};
use rtq_sql::{Expr, Session, parse_query};

use crate::evaluation::{bound, evaluate};

const TOO_COMPLEX: &str = "QUERY_TOO_COMPLEX";

/// Ways to nest: what comes before the core, the core, and what comes after.
const NESTS: [(&str, &str, &str); 14] = [
    ("(", "n", ")"),
    ("abs(", "n", ")"),
    ("- ", "n", ""),
    ("NOT ", "n > 0", ""),
    ("", "n", " + n"),
    ("", "n", " || 'x'"),
    ("", "n", "::string::int"),
    ("", "n > 0", " = true"),
    ("CASE WHEN n > 0 THEN ", "n", " END"),
    ("IF(n = 0, 1, ", "n", ")"),
    ("nullif(", "n", ", 7)"),
    ("coalesce(NULL, ", "n", ")"),
    ("(n > 0 AND ", "true", ")"),
    ("transform(array(n), n -> ", "n", ")[0]"),
];

fn nest((before, core, after): (&str, &str, &str), depth: usize) -> String {
    format!("{}{core}{}", before.repeat(depth), after.repeat(depth))
}

#[test]
fn the_deepest_expression_that_is_allowed_runs() {
    for shape in NESTS {
        let is_allowed =
            |depth: &usize| parse_query(&format!("SELECT {}", nest(shape, *depth))).is_ok();
        let depth = Vec::from_iter(1..=MAX_NESTING).partition_point(is_allowed);
        assert!(
            (MAX_NESTING / 4..MAX_NESTING).contains(&depth),
            "{shape:?} nests {depth} deep"
        );
        let sql = nest(shape, depth);
        evaluate("n INT", &sql, &[r#"{"n":1}"#, r#"{"n":0}"#, "{}"])
            .unwrap_or_else(|error| panic!("{shape:?}: {error}"));
        assert_eq!(bound("n INT", &sql), bound("n INT", &sql));
    }
}

#[test]
fn deeper_expressions_are_refused() {
    for shape in NESTS {
        let error = parse_query(&format!("SELECT {}", nest(shape, 5000))).unwrap_err();
        assert_eq!(error.code, TOO_COMPLEX, "{shape:?}");
    }
    let chains_in_chains = nest(("(", "n", &format!("{})", " + 1".repeat(100))), 90);
    assert_eq!(
        bound("n INT", &chains_in_chains).unwrap_err().code,
        TOO_COMPLEX
    );
    assert_eq!(
        bound("n INT", &nest(("array(", "n", ")"), 100))
            .unwrap_err()
            .code,
        TOO_COMPLEX
    );
}

#[test]
fn deep_queries_parse_or_are_refused() {
    for shape in [
        ("SELECT * FROM (", "SELECT 1", ")"),
        ("(", "SELECT 1", ")"),
        ("WITH a AS (", "SELECT 1", ") SELECT 1"),
        ("SELECT (", "SELECT 1", ")"),
        ("", "SELECT 1", " UNION ALL SELECT 1"),
    ] {
        parse_query(&nest(shape, 50)).unwrap();
        assert_eq!(
            parse_query(&nest(shape, 5000)).unwrap_err().code,
            TOO_COMPLEX,
            "{shape:?}"
        );
        assert!(
            parse_query(&nest((shape.0, "SELECT 1 FROM", shape.2), 150)).is_err(),
            "{shape:?}"
        );
    }
    // sqlparser tries two readings of each of these brackets.
    assert!(
        parse_query(&format!(
            "SELECT 1 FROM {}",
            nest(("(", "a JOIN", ")"), 150)
        ))
        .is_err()
    );
}

#[test]
fn wide_expressions_are_not_deep() {
    let terms = |term: fn(usize) -> String, separator| {
        (0..3000).map(term).collect::<Vec<_>>().join(separator)
    };
    for sql in [
        terms(|i| format!("n = {i}"), " OR "),
        format!("n IN ({})", terms(|i| i.to_string(), ", ")),
        format!(
            "CASE {} END",
            terms(|i| format!("WHEN n = {i} THEN true"), " ")
        ),
    ] {
        assert_eq!(
            evaluate("n INT", &sql, &[r#"{"n":2999}"#]).unwrap(),
            "[true]"
        );
    }
}

#[test]
fn conditions_on_many_columns_may_nest() {
    let columns = Vec::from_iter((0..80).map(|i| format!("c{i} INT")));
    let sql = (0..80).fold("0".to_owned(), |inner, i| {
        format!("IF(c{i} > 0, c{i} + 1, {inner})")
    });
    assert_eq!(
        evaluate(
            &columns.join(", "),
            &sql,
            &[r#"{"c0":1}"#, r#"{"c40":2}"#, "{}"]
        )
        .unwrap(),
        "[2,3,0]"
    );
}

#[test]
fn long_text_is_refused() {
    let sql = format!("SELECT '{}'", "x".repeat(MAX_SQL_BYTES));
    assert_eq!(parse_query(&sql).unwrap_err().code, TOO_COMPLEX);
}

#[test]
fn substitution_cannot_grow_an_expression_without_end() {
    for sql in ["n + n", "n + 1", "IF(n > 0, 1, 2)"] {
        let step = bound("n INT", sql).unwrap();
        let mut expr = step.clone();
        let error = loop {
            match step.substitute(|_| expr.clone()) {
                Ok(larger) => expr = larger,
                Err(error) => break error,
            }
        };
        assert_eq!(error.code, TOO_COMPLEX);
        let fields = rtq_formats::types::parse_schema("n INT").unwrap();
        let rows = crate::evaluation::batch(&fields, &[r#"{"n":0}"#], &rtq_formats::Zone::utc());
        assert_eq!(expr.compile().unwrap().evaluate(&rows, 0).unwrap().len(), 1);
    }
}

#[test]
fn a_type_cannot_double_without_end() {
    let session = Session::default();
    let double = |expr: Expr, _| {
        let column = Expr::column(0, "s", expr.data_type().clone());
        session.call("struct", vec![column.clone(), column])
    };
    let error = (0..40)
        .try_fold(Expr::null(DataType::Int32), double)
        .unwrap_err();
    assert_eq!(error.code, TOO_COMPLEX);
}

#[test]
fn large_constants_are_refused() {
    for sql in [
        "repeat('x', 2000000000)",
        "IF(n > 0, space(2000000000), '')",
        "sequence(1, 2000000000)",
        "array_repeat(1, 2000000000)",
    ] {
        assert_eq!(
            bound("n INT", sql).unwrap_err().code,
            "VALUE_TOO_LARGE",
            "{sql}"
        );
    }
    let many = format!(
        "array({})",
        ["length(repeat('x', 1000000))"; 100].join(", ")
    );
    assert_eq!(bound("n INT", &many).unwrap_err().code, TOO_COMPLEX);
}

#[test]
fn a_row_cannot_make_a_value_without_bound() {
    for sql in [
        "repeat('x', n * n)",
        "aggregate(sequence(1, 40), 'x', (s, i) -> s || s)",
        "aggregate(sequence(1, 40), array(n), (s, i) -> concat(s, s))",
        "transform(sequence(1, n), i -> sequence(1, n + i))",
    ] {
        assert_eq!(
            evaluate("n INT", sql, &[r#"{"n":40000}"#])
                .unwrap_err()
                .code,
            "VALUE_TOO_LARGE",
            "{sql}"
        );
    }
}
