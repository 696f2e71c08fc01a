//! Damaged records, and records and schemas that would take too much time or memory.

use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::StdRng;
use rtq_formats::Zone;
use rtq_formats::avro::{Decoder, Encoder, Schema, column_type, record_schema};
use rtq_formats::types::parse_schema;
use serde_json::json;

use super::{FRAME, long, parse, read_as, record};
use crate::generate::{Type, damage};
use crate::{batch, columns, encode};

#[test]
fn rows_of_any_type_come_back_and_damaged_records_never_disturb_their_neighbours() {
    let rng = &mut StdRng::seed_from_u64(5);
    for _ in 0..300 {
        let row = Type::row(rng, 3);
        let (ddl, fields) = (row.ddl(), parse_schema(&row.ddl()).unwrap());
        let schema = record_schema(&fields).unwrap();
        let schema = Arc::new(Schema::parse(&schema, &[]).unwrap());
        let good: Vec<_> = (0..15).map(|_| row.value(rng).1).collect();
        let encoder = Encoder::new(1, &schema, &fields).unwrap();
        let rows = encoder.rows(&batch(&ddl, columns(&ddl, &good)));
        let mut values = Vec::new();
        for row in 0..good.len() {
            let mut bytes = Vec::new();
            rows.write(row, &mut bytes).unwrap();
            values.extend([[&FRAME[..], &damage(rng, &bytes[5..])].concat(), bytes]);
        }

        let mut decoder = Decoder::new(&fields, |_| true, &Zone::utc());
        decoder.learn(1, Ok(schema), None);
        let decoded = decoder.decode(values.iter().map(|value| Some(&value[..])));
        let lines = encode(&batch(&ddl, decoded.columns));
        assert!(lines.iter().skip(1).step_by(2).eq(&good), "{ddl}");
        assert!((decoded.bad.iter()).all(|(row, _)| row % 2 == 0 && lines[*row] == "{}"));
    }
}

#[test]
fn hostile_lengths_counts_and_nesting_are_refused_whether_read_or_skipped() {
    let nulls = json!({"type": "array", "items": "null"});
    let symbols = json!({"type": "enum", "name": "E", "symbols": ["A".repeat(10_000)]});
    let cases = [
        (
            json!("string"),
            "STRING",
            long(i64::MAX),
            "past the record's end",
        ),
        (json!("string"), "STRING", long(-1), "past the record's end"),
        (json!("long"), "BIGINT", vec![0xff; 11], "more than 64 bits"),
        (json!("long"), "BIGINT", vec![0xff], "cut short"),
        (json!("long"), "BIGINT", vec![2, 2], "more bytes"),
        (json!(["null", "int"]), "INT", long(2), "names a branch"),
        (symbols.clone(), "STRING", long(-1), "or a symbol"),
        (nulls.clone(), "ARRAY<INT>", long(1 << 60), "limit"),
        (
            nulls.clone(),
            "ARRAY<INT>",
            [long(i64::MIN), long(0)].concat(),
            "limit",
        ),
        (nulls, "ARRAY<INT>", long(4000).repeat(1000), "limit"),
    ];
    for (avro, ddl, value, reason) in cases {
        let writer = record(json!({"a": avro, "other": "null"}));
        for ddl in [format!("a {ddl}"), "other INT".to_owned()] {
            let error = read_as(&writer, &ddl, None, &value).unwrap_err();
            assert!(error.message.contains(reason), "{ddl}: {error}");
        }
    }

    let writer = record(json!({"a": {"type": "array", "items": symbols}}));
    let many = [long(1000), vec![0; 1001]].concat();
    let error = read_as(&writer, "a ARRAY<STRING>", None, &many).unwrap_err();
    assert!(error.message.contains("limit"), "{error}");

    let list = record(json!({"a": "null", "next": ["null", "R"]}));
    let nested = |depth| [vec![2; depth], vec![0]].concat();
    assert_eq!(read_as(&list, "a INT", None, &nested(400)).unwrap(), "{}");
    let error = read_as(&list, "a INT", None, &nested(1_000_000)).unwrap_err();
    assert!(error.message.contains("nests more than"), "{error}");
}

#[test]
fn a_short_schema_that_stands_for_endless_fields_is_refused() {
    let mut doubled = json!({"type": "record", "name": "N0", "fields": []});
    for level in 1..30 {
        let fields = json!([{"name": "a", "type": doubled}, {"name": "b", "type": format!("N{}", level - 1)}]);
        doubled = json!({"type": "record", "name": format!("N{level}"), "fields": fields});
    }
    for schema in [&doubled, &record(json!({"next": ["null", "R"]}))] {
        assert_eq!(
            column_type(&parse(schema)).unwrap_err().code,
            "AVRO_SCHEMA_UNUSABLE"
        );
    }
    let error = read_as(
        &record(json!({"a": doubled, "c": "null"})),
        "c INT",
        None,
        &[],
    )
    .unwrap_err();
    assert!(error.message.contains("limit"), "{error}");
}
