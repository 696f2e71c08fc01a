//! Which schemas are accepted, and the columns that they give.

use arrow::datatypes::{DataType, Fields};
use rtq_formats::avro::{Schema, column_type, record_schema};
use rtq_formats::types::type_name;
use serde_json::{Value, json};

use super::{long, parse, read_as, read_pinned, record, write};

#[test]
fn a_value_that_is_no_record_is_the_one_column() {
    assert_eq!(
        column_type(&parse(&json!("long"))).unwrap(),
        DataType::Int64
    );
    assert_eq!(
        read_as(&json!("long"), "id BIGINT", None, &long(4)).unwrap(),
        r#"{"id":4}"#
    );
    assert_eq!(
        write(&json!("long"), "id INT", r#"{"id":4}"#).unwrap(),
        long(4)
    );
    assert!(record_schema(&Fields::empty()).is_ok());
}

#[test]
fn schemas_that_java_takes_are_read() {
    let inner = |more: Value| {
        let mut inner =
            json!({"type": "record", "name": "Inner", "fields": [{"name": "n", "type": "int"}]});
        (inner.as_object_mut().unwrap()).extend(more.as_object().unwrap().clone());
        inner
    };
    let outer = |a: Value, b: Value| {
        let fields = json!([{"name": "a", "type": a, "doc": null}, {"name": "b", "type": b}]);
        json!({"type": "record", "name": "Outer", "namespace": "shop", "doc": null, "fields": fields})
    };
    let plain = || inner(json!({"namespace": ""}));
    let with_null = json!([{"name": "n", "type": {"type": "int", "logicalType": null}}]);
    for schema in [
        outer(plain(), json!("Inner")),
        outer(plain(), json!(".Inner")),
        outer(plain(), inner(json!({}))),
        outer(inner(json!({"type": "error"})), json!("shop.Inner")),
        outer(
            inner(json!({"namespace": null, "fields": with_null})),
            json!("Inner"),
        ),
    ] {
        let row = read_pinned(&schema, &schema, &[2, 4]);
        assert_eq!(row, r#"{"a":{"n":1},"b":{"n":2}}"#, "{schema}");
    }

    let columns = |references: &[Value]| {
        let references = Vec::from_iter(references.iter().map(Value::to_string));
        let text = outer(json!("Inner"), json!("int")).to_string();
        Schema::parse(&text, &references).map(|it| type_name(&column_type(&it).unwrap()))
    };
    let near = json!({"type": "fixed", "name": "shop.Inner", "size": 1});
    assert!(
        columns(&[inner(json!({}))])
            .unwrap()
            .contains("a:struct<n:int>")
    );
    assert!(
        columns(&[inner(json!({})), near])
            .unwrap()
            .contains("a:binary")
    );
    let undefined = Schema::parse(&record(json!({"a": "Gone"})).to_string(), &[]).unwrap_err();
    assert!(
        undefined.message.contains("Gone") && !undefined.message.contains("__"),
        "{undefined}"
    );
}
