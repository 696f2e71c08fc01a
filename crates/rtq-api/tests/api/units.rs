//! Durations and quantities.

use std::time::Duration;

use rtq_api::{parse_duration, parse_quantity};

#[test]
fn durations_read_as_spark_and_kubernetes_write_them() {
    for (text, millis) in [
        ("5 seconds", 5_000),
        ("0 seconds", 0),
        ("1 Minute", 60_000),
        (" INTERVAL 1 HOUR ", 3_600_000),
        ("1 day", 86_400_000),
        ("2 weeks", 14 * 86_400_000),
        ("1 minute 30 seconds", 90_000),
        ("100 milliseconds", 100),
        ("1.5 seconds", 1_500),
        ("5m", 300_000),
        ("1h30m", 5_400_000),
        ("250ms", 250),
    ] {
        assert_eq!(
            parse_duration(text),
            Ok(Duration::from_millis(millis)),
            "{text}"
        );
    }
}

#[test]
fn a_duration_needs_a_fixed_length_that_is_not_negative() {
    for text in [
        "",
        "5",
        "soon",
        "-5s",
        "5s ago",
        "1 month",
        "1 year",
        "99999999999999999999 days",
    ] {
        assert!(parse_duration(text).is_err(), "{text}");
    }
}

#[test]
fn quantities_read_as_cores_or_bytes() {
    for (text, value) in [
        ("250m", 0.25),
        ("2", 2.0),
        ("0.5", 0.5),
        ("256Mi", 268_435_456.0),
        ("1G", 1e9),
        ("1e3", 1e3),
    ] {
        assert_eq!(parse_quantity(text), Ok(value), "{text}");
    }
    for text in ["", "Mi", "-1", "1GB", "1 Gi", "inf", "NaN"] {
        assert!(parse_quantity(text).is_err(), "{text}");
    }
}
