//! Matching a writer's fields and a union's members to the query's columns.

use rtq_formats::avro::column_type;
use rtq_formats::types::type_name;
use serde_json::json;

use super::{long, parse, read_as, read_pinned, record, text};

#[test]
fn a_field_that_the_writer_lacks_has_its_default_or_else_null() {
    let point = json!({"type": "record", "name": "P", "fields": [
        {"name": "x", "type": "int"}, {"name": "y", "type": "int", "default": 2}]});
    let money = json!({"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2});
    let reader = json!({"type": "record", "name": "R", "fields": [
        {"name": "id", "type": "long"},
        {"name": "point", "type": point, "default": {"x": 1}},
        {"name": "tags", "type": {"type": "array", "items": "string"}, "default": ["a", "b"]},
        {"name": "money", "type": money, "default": "\u{ff}"},
        {"name": "note", "type": ["null", "string"], "default": "none"},
        {"name": "mistyped", "type": "string", "default": 7},
        {"name": "required", "type": "int"},
    ]});
    assert_eq!(
        read_pinned(&record(json!({"id": "int"})), &reader, &long(3)),
        r#"{"id":3,"point":{"x":1,"y":2},"tags":["a","b"],"money":-0.01,"note":"none"}"#
    );
}

#[test]
fn a_renamed_field_is_found_by_an_alias_on_either_side() {
    let old = record(json!({"name": "string"}));
    let new = json!({"type": "record", "name": "R", "fields": [
        {"name": "title", "type": "string", "aliases": ["name"]}]});
    assert_eq!(read_pinned(&old, &new, &text("a")), r#"{"title":"a"}"#);
    assert_eq!(read_pinned(&new, &old, &text("a")), r#"{"name":"a"}"#);
    let declared = read_as(&old, "NAME STRING", None, &text("a"));
    assert_eq!(declared.unwrap(), r#"{"NAME":"a"}"#);
}

#[test]
fn a_member_of_a_union_keeps_its_column_when_the_union_changes() {
    let event =
        |name| json!({"type": "record", "name": name, "fields": [{"name": "n", "type": "int"}]});
    let reader = record(json!({"u": ["null", event("A"), event("B"), "long"]}));
    let writer = record(json!({"u": ["int", event("B"), event("C"), "null"]}));
    let value = |branch| [long(branch), long(7)].concat();
    let read = |branch| read_pinned(&writer, &reader, &value(branch));
    assert_eq!(read(0), r#"{"u":{"member2":7}}"#);
    assert_eq!(read(1), r#"{"u":{"member1":{"n":7}}}"#);

    let ddl = type_name(&column_type(&parse(&reader)).unwrap());
    let error = read_as(&writer, &ddl, Some(&reader), &value(2)).unwrap_err();
    assert_eq!(error.code, "AVRO_INCOMPATIBLE_READ_TYPE");
}

#[test]
fn a_declared_schema_that_matches_nothing_of_the_writers_is_refused() {
    let row = json!({"type": "record", "name": "Value", "fields": [{"name": "id", "type": "int"}]});
    let writer = record(json!({"after": row, "unread": "int"}));
    let read = |ddl| read_as(&writer, ddl, None, &[long(1), long(2)].concat());
    for (ddl, cause) in [
        (
            "id INT, name STRING",
            "it has none of the query's fields (`id`, `name`), and has `after`, `unread` instead",
        ),
        (
            "after STRUCT<key: INT>",
            "the field `after` has none of the query's fields (`key`), and has `id` instead",
        ),
    ] {
        let error = read(ddl).unwrap_err();
        assert_eq!(error.code, "AVRO_INCOMPATIBLE_READ_TYPE");
        assert!(error.message.contains(cause), "{error}");
    }
    assert_eq!(read("added INT, unread INT").unwrap(), "{}");
}
