//! Functions refuse results and work past the stated limits, and keep rows' values out of their errors.

use rtq_formats::Zone;
use rtq_formats::types::parse_schema;
use rtq_sql::SqlError;
use serde_json::json;

use crate::evaluation::{NOW_MICROS, batch, bind_to};

fn error_of(sql: &str, text: &str) -> SqlError {
    let (fields, zone) = (parse_schema("s STRING, n INT").unwrap(), Zone::utc());
    let row = json!({"s": text, "n": i32::MAX}).to_string();
    let compiled = bind_to(&fields, sql, &zone).unwrap().compile().unwrap();
    compiled
        .evaluate(&batch(&fields, &[&row], &zone), NOW_MICROS)
        .expect_err(sql)
}

#[test]
fn a_result_past_the_size_limits_is_an_error() {
    let text = "a".repeat(20_000);
    for sql in [
        "repeat(s, n)",
        "space(n)",
        "lpad(s, n, 'x')",
        "rpad(binary(s), n)",
        "replace(s, 'a', s)",
        "regexp_replace(s, 'a', s)",
        "array_join(split(s, ''), s)",
        "concat_ws(s, split(s, ''))",
        "format_string(repeat('%1$s', 1000), s)",
        "levenshtein(s, s)",
        "array_repeat(1, n)",
        "array_repeat(s, 100000)",
        "array_repeat(split(s, ''), 100000)",
        "array_insert(array(1), n, 1)",
        "array_insert(array(1), -n, 1)",
        "sequence(0, n)",
        "sequence(-9223372036854775808, 9223372036854775807, n div n)",
        "sequence(timestamp(0), timestamp(n), INTERVAL 1 SECOND)",
    ] {
        assert_eq!(error_of(sql, &text).code, "VALUE_TOO_LARGE", "{sql}");
    }
}

#[test]
fn a_pattern_that_backtracks_without_end_is_an_error() {
    assert_eq!(
        error_of(
            r"s RLIKE '^(a|a(?=a)|aa)+\\1b'",
            &format!("{}cb", "a".repeat(60))
        )
        .code,
        "REGEX_LIMIT_EXCEEDED"
    );
}

#[test]
fn a_pattern_past_the_limits_is_refused() {
    for pattern in [
        "(".repeat(30_000),
        "[".repeat(30_000),
        "a".repeat(70_000),
        "((a{1000}){1000}){1000}".into(),
    ] {
        assert_eq!(
            error_of("'a' RLIKE s", &pattern).code,
            "UNSUPPORTED_FEATURE.REGEX"
        );
    }
}

#[test]
fn errors_hold_none_of_the_row() {
    for sql in [
        "s RLIKE s",
        "s RLIKE concat('\\\\p{Is', left(s, 6), '}')",
        "regexp_replace(s, 'c', s)",
        "s LIKE s",
        "format_string(s, s)",
        "format_number(1, concat('0', s, '0'))",
        "to_number(s, '999')",
        "to_binary(s)",
        "unbase64(concat(s, '=', s))",
        "encode(s, s)",
        "encode(s, 'US-ASCII')",
        "parse_url(s, 'HOST')",
        "url_decode(s)",
        "conv(repeat(left(s, 6), 9), 36, 2)",
        "map(s, 1, s, 2)",
        "element_at(array(s), n)",
        "elt(n, s)",
        "sequence(n, 1, n)",
        "round(n, -1)",
    ] {
        let message = error_of(sql, "canary é (%$\\q").message;
        assert!(
            !message.contains("canary") && !message.contains("2147483647"),
            "{sql}: {message}"
        );
    }
}
