//! Reading a value as its column's type.

use serde_json::json;

use super::{long, read_as, read_pinned, record, text};

#[test]
fn a_declared_type_takes_what_converts_to_it() {
    let logical = |base: &str, name: &str| json!({"type": base, "logicalType": name});
    let decimal = |precision: u32| json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": 2});
    let uuid = json!({"type": "fixed", "name": "U", "size": 16, "logicalType": "uuid"});
    let two_to_the_128 = text([&[1][..], &[0; 16]].concat());
    let cases = [
        (json!("int"), long(-3), "DECIMAL(4,1)", "-3.0"),
        (json!("int"), long(-3), "DOUBLE", "-3.0"),
        (
            json!("long"),
            long(1500),
            "TIMESTAMP",
            r#""1970-01-01T00:00:01.500Z""#,
        ),
        (
            logical("long", "timestamp-nanos"),
            long(-1),
            "TIMESTAMP",
            r#""1969-12-31T23:59:59.999Z""#,
        ),
        (
            logical("long", "local-timestamp-millis"),
            long(0),
            "TIMESTAMP",
            r#""1969-12-31T22:00:00.000Z""#,
        ),
        (
            logical("long", "timestamp-millis"),
            long(0),
            "TIMESTAMP_NTZ",
            r#""1970-01-01T02:00:00.000""#,
        ),
        (decimal(4), text([0xff, 0x6a]), "DECIMAL(9,3)", "-1.500"),
        (
            decimal(50),
            two_to_the_128,
            "STRING",
            r#""3402823669209384634633746074317682114.56""#,
        ),
        (
            uuid,
            (0..16).collect(),
            "STRING",
            r#""00010203-0405-0607-0809-0a0b0c0d0e0f""#,
        ),
        (json!("bytes"), text("é"), "STRING", r#""é""#),
    ];
    for (avro, value, ddl, expected) in cases {
        let row = read_as(
            &record(json!({"a": avro})),
            &format!("a {ddl}"),
            None,
            &value,
        );
        assert_eq!(row.unwrap(), format!(r#"{{"a":{expected}}}"#), "{ddl}");
    }
}

#[test]
fn a_value_that_does_not_fit_names_its_field_unless_nothing_reads_it() {
    let inner = json!({"type": "record", "name": "S", "fields": [{"name": "n", "type": "long"}]});
    let writer = record(json!({"s": inner, "unread": "string"}));
    let value = |n| [long(n), text("canary")].concat();
    let read = |ddl, n| read_as(&writer, ddl, None, &value(n));

    assert_eq!(
        read("s STRUCT<n: INT>, unread INT", 1).unwrap(),
        r#"{"s":{"n":1}}"#
    );
    assert_eq!(
        read("s STRUCT<n: INT>", 1 << 40).unwrap_err().message,
        "the record can't be decoded by schema 1: the field `s.n` has a value that doesn't fit int"
    );
    let error = read("s STRUCT<n: BOOLEAN>", 1).unwrap_err();
    assert_eq!(error.code, "AVRO_INCOMPATIBLE_READ_TYPE");
}

#[test]
fn a_wide_or_variable_decimal_is_a_number_and_is_never_rounded_unasked() {
    let wide = |scale: u32| json!({"type": "bytes", "logicalType": "decimal", "precision": 64, "scale": scale});
    let variable = json!({"type": "record", "name": "V", "connect.name": "io.debezium.data.VariableScaleDecimal",
        "fields": [{"name": "scale", "type": "int"}, {"name": "value", "type": "bytes"}]});
    let big = json!({"type": "bytes", "logicalType": "big-decimal"});
    let unscaled = || text([0x61, 0xa8]);
    for (avro, value, expected) in [
        (wide(2), unscaled(), "250.00"),
        (wide(20), unscaled(), "2.50E-16"),
        (
            variable.clone(),
            [long(2), unscaled()].concat(),
            "250.000000000000000000",
        ),
        (
            big,
            text([unscaled(), long(-1)].concat()),
            "250000.000000000000000000",
        ),
    ] {
        let schema = record(json!({"a": avro}));
        assert_eq!(
            read_pinned(&schema, &schema, &value),
            format!(r#"{{"a":{expected}}}"#)
        );
    }

    let schema = record(json!({"a": variable}));
    for scale in [22, -16] {
        let value = [long(scale), unscaled()].concat();
        let error = read_as(&schema, "a DECIMAL(38,18)", Some(&schema), &value).unwrap_err();
        assert!(
            error.message.contains("a STRING that keeps every digit"),
            "{error}"
        );
    }
    let declared = read_as(
        &schema,
        "a DECIMAL(4,0)",
        None,
        &[long(4), unscaled()].concat(),
    );
    assert_eq!(declared.unwrap(), r#"{"a":3}"#);
}

#[test]
fn a_count_in_another_unit_is_no_time() {
    let millis = json!({"type": "long", "logicalType": "timestamp-millis"});
    for (avro, value, ddl, advice) in [
        (
            json!("long"),
            long(1_767_268_800_000_000),
            "a TIMESTAMP",
            "timestamp_micros()",
        ),
        (
            millis,
            long(1_767_268_800_000_000),
            "a TIMESTAMP",
            "timestamp_micros()",
        ),
        (
            json!("long"),
            long(1_767_268_800),
            "a TIMESTAMP",
            "timestamp_seconds()",
        ),
        (json!("int"), long(20_260_101), "a DATE", "yyyyMMdd"),
        (
            json!("string"),
            text("20454"),
            "a DATE",
            "date_from_unix_date()",
        ),
    ] {
        let error = read_as(&record(json!({"a": avro})), ddl, None, &value).unwrap_err();
        assert!(error.message.contains(advice), "{error}");
    }
    let read = |avro: &str, ddl, value: Vec<u8>| {
        read_as(&record(json!({"a": avro})), ddl, None, &value).unwrap()
    };
    assert_eq!(read("int", "a DATE", long(20_454)), r#"{"a":"2026-01-01"}"#);
    assert_eq!(
        read("string", "a TIMESTAMP", text("2026-01-01T10:00+02:00")),
        r#"{"a":"2026-01-01T08:00:00.000Z"}"#
    );
}
