//! The formats of keys and values, and planning with a registry's schemas.

use rtq_api::{Facts, PinnedSchema};
use rtq_plan::{Encoding, Mode, SinkKey, check_edit, needed_schemas, plan, validate};
use serde_json::{Value, json};

use crate::fixture::{codes, only_error, parse, planned, query, with};

fn with_registry(sql: &str) -> Value {
    let registry = json!({"url": "http://registry:8081"});
    with(query(sql), "kafka/schemaRegistry", registry)
}

/// `clicks` takes its key's and its value's columns from the registry.
fn undeclared(sql: &str) -> Value {
    let source = json!({"name": "clicks", "kafka": {"subscribe": "clicks"}, "format": "avro", "keyFormat": "avro"});
    with(with_registry(sql), "sources/2", source)
}

fn facts() -> Facts {
    let pinned = |field: &str, id, ddl: &str| {
        let ddl = ddl.to_owned();
        (format!("spec.sources[2].{field}"), PinnedSchema { id, ddl })
    };
    Facts {
        schemas: [
            pinned("schema", 1, "struct<url:string,n:int>"),
            pinned("keySchema", 2, "bigint"),
        ]
        .into(),
        ..Facts::default()
    }
}

#[test]
fn what_depends_on_a_registrys_schema_is_deferred_and_then_checked() {
    let spec = parse(undeclared("SELECT nonsense FROM clicks"));
    let validation = validate(&spec, Mode::Cluster);
    assert_eq!(validation.errors, []);
    assert!(validation.deferred[0].contains("`clicks-value`"));
    let subjects: Vec<_> = needed_schemas(&spec)
        .into_iter()
        .map(|it| it.subject)
        .collect();
    assert_eq!(subjects, ["clicks-value", "clicks-key"]);
    assert_eq!(check_edit(&spec, &spec), []);

    let errors = |facts| plan(&spec, &facts).err().unwrap();
    assert_eq!(codes(&errors(Facts::default())), ["SCHEMA_NOT_FETCHED"; 2]);
    assert_eq!(
        codes(&errors(facts())),
        ["UNRESOLVED_COLUMN.WITH_SUGGESTION"]
    );
    assert_eq!(
        only_error(undeclared("SELECT FROM FROM")).code,
        "PARSE_SYNTAX_ERROR"
    );
}

#[test]
fn a_star_leaves_out_the_key_and_only_what_is_read_is_decoded() {
    let shape = |sql| {
        let plan = plan(&parse(undeclared(sql)), &facts()).unwrap();
        let decodings = plan.sources[0].decodings.iter();
        let wanted: Vec<_> = decodings.flat_map(|it| it.wanted.clone()).collect();
        (plan.sinks[0].visible, wanted)
    };
    assert_eq!(shape("SELECT * FROM clicks"), (2, vec![true, true, false]));
    assert_eq!(
        shape("SELECT n + _key FROM clicks"),
        (1, vec![false, true, true])
    );
}

#[test]
fn a_key_format_encodes_even_one_column_under_the_topics_subject() {
    let spec = with_registry("SELECT city, count(*) AS n FROM orders GROUP BY city");
    let sink = planned(with(spec, "sink/keyFormat", json!("avro")))
        .sinks
        .remove(0);
    assert_eq!(sink.key, SinkKey::Columns(vec![0]));
    assert!(matches!(sink.key_encoding, Encoding::Avro(it) if it.subject == "out-key"));
}

#[test]
fn a_registry_of_a_sources_own_is_not_shown_the_shared_login() {
    let password = json!({"secretKeyRef": {"name": "registry", "key": "password"}});
    let shared = json!({"url": "https://shared", "username": "me", "password": password});
    let spec = with(
        undeclared("SELECT * FROM clicks"),
        "kafka/schemaRegistry",
        shared,
    );
    let own = json!({"url": "https://own"});
    let needed = needed_schemas(&parse(with(spec, "sources/2/kafka/schemaRegistry", own)));
    let registry = &needed[0].registry;
    assert_eq!(
        (registry.url.as_str(), &registry.password),
        ("https://own", &None)
    );
}

#[test]
fn each_mistake_in_a_format_names_its_field() {
    let cases = json!([
        [{"sources/0/keyFormat": "json"}, "MISSING_FIELD", "sources[0].keySchema"],
        [{"sources/0/keySchema": "id INT"}, "MISSING_FIELD", "sources[0].keyFormat"],
        [{"sources/0/subject": "a"}, "CONFLICTING_FIELDS", "sources[0].subject"],
        [{"sources/0/csv": {}}, "CONFLICTING_FIELDS", "sources[0].csv"],
        [{"sources/2/format": "csv"}, "UNSUPPORTED_DATATYPE", "sources[2].schema"],
        [{"sources/0/format": "csv", "sources/0/csv/sep": ""}, "INVALID_FIELD_VALUE", "sources[0].csv.sep"],
        [{"sources/0/format": "csv", "sources/0/csv/quote": "ab"}, "INVALID_FIELD_VALUE", "sources[0].csv.quote"],
        [{"sources/0/format": "avro", "kafka/schemaRegistry": null}, "MISSING_FIELD", "sources[0].format"],
        [{"sources/0/format": "avro", "sources/0/schema": null, "sources/0/kafka/subscribe": "a,b"}, "MISSING_FIELD", "sources[0].schema"],
        [{"kafka/schemaRegistry/url": "https://me:canary@registry"}, "LITERAL_CREDENTIAL", "kafka.schemaRegistry.url"],
        [{"kafka/schemaRegistry/url": "registry:8081"}, "INVALID_FIELD_VALUE", "kafka.schemaRegistry.url"],
        [{"kafka/schemaRegistry/username": "me"}, "MISSING_FIELD", "kafka.schemaRegistry"],
        [{"sink/format": "avro", "sink/subject": ":.prod:out"}, "INVALID_FIELD_VALUE", "sink.subject"],
        [{"sink/keyFormat": "json"}, "MISSING_FIELD", "sink.key"],
        [{"sink/registerSchema": false}, "CONFLICTING_FIELDS", "sink.registerSchema"],
        [{"sink/format": "avro", "sink/topicColumn": "city"}, "MISSING_FIELD", "sink.subject"],
        [{"sink/format": "avro", "sql": "SELECT qty + 1 FROM orders"}, "INVALID_COLUMN_NAME_AS_PATH", "sink.format"],
        [{"sink/format": "csv", "sql": "SELECT tags FROM clicks"}, "UNSUPPORTED_DATATYPE", "sink.format"],
    ]);
    for case in cases.as_array().unwrap() {
        let edits = case[0].as_object().unwrap().iter();
        let error = only_error(
            edits.fold(with_registry("SELECT * FROM orders"), |spec, edit| {
                with(spec, edit.0, edit.1.clone())
            }),
        );
        let field = error.field.trim_start_matches("spec.");
        assert!(case[1] == error.code && case[2] == field, "{case}: {error}");
        assert!(!error.message.contains("canary"));
    }
}
