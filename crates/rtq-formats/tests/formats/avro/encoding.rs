//! Writing rows.

use apache_avro::types::Value as Avro;
use rtq_formats::avro::record_schema;
use rtq_formats::types::parse_schema;
use serde_json::json;

use super::{long, text, write};

#[test]
fn what_is_written_is_what_apache_avro_writes() {
    let ddl = "a ARRAY<BIGINT>, s STRUCT<t: STRING>, d DOUBLE";
    let schema = record_schema(&parse_schema(ddl).unwrap()).unwrap();
    let row = r#"{"a":[-1,null,9223372036854775807],"s":{"t":"é"}}"#;
    let ours = write(&serde_json::from_str(&schema).unwrap(), ddl, row).unwrap();

    let some = |value| Avro::Union(1, Box::new(value));
    let null = || Avro::Union(0, Box::new(Avro::Null));
    let items = vec![some(Avro::Long(-1)), null(), some(Avro::Long(i64::MAX))];
    let inner = vec![("t".to_owned(), some(Avro::String("é".into())))];
    let value = Avro::Record(vec![
        ("a".to_owned(), some(Avro::Array(items))),
        ("s".to_owned(), some(Avro::Record(inner))),
        ("d".to_owned(), null()),
    ]);
    let schema = apache_avro::Schema::parse_str(&schema).unwrap();
    let mut writer = apache_avro::Writer::new(&schema, Vec::new()).unwrap();
    writer.append_value(value).unwrap();
    // A file's last block ends with its values, and then a marker of 16 bytes.
    let file = writer.into_inner().unwrap();
    assert!(file[..file.len() - 16].ends_with(&[long(ours.len() as i64), ours].concat()));
}

#[test]
fn rows_are_fitted_to_a_given_schema_or_refused_by_field() {
    let money = json!({"type": "fixed", "name": "M", "size": 3, "logicalType": "decimal", "precision": 5, "scale": 2});
    let schema = json!({"type": "record", "name": "R", "fields": [
        {"name": "size", "type": {"type": "enum", "name": "E", "symbols": ["S", "L"]}},
        {"name": "site", "type": "string", "default": "web"},
        {"name": "money", "type": [money, "null"]},
    ]});
    let ddl = "money DECIMAL(9,1), size STRING";
    assert_eq!(
        write(&schema, ddl, r#"{"size":"L","money":-1.5}"#).unwrap(),
        [long(1), text("web"), long(0), vec![0xff, 0xff, 0x6a]].concat()
    );
    let cases = [
        (ddl, "{}", "`size` is null"),
        (ddl, r#"{"size":"XL"}"#, "`size` is none of"),
        (ddl, r#"{"size":"S","money":1000}"#, "`money` has a value"),
        ("size STRING", "{}", "`money` has no column"),
        ("size STRING, money DOUBLE", "{}", "can't take double"),
        ("size STRING, more INT", "{}", "`more` is not in the schema"),
    ];
    for (ddl, row, reason) in cases {
        let error = write(&schema, ddl, row).unwrap_err();
        assert!(error.message.contains(reason), "{error}");
    }
}
