//! Queries with `sinks`.

use rtq_api::{MAX_SINKS, ValidationError};
use rtq_plan::{Plan, StateId, Target, check_edit};
use serde_json::{Value, json};

use crate::fixture::{WITHIN_A_MINUTE, codes, errors, parse, planned, query, warnings, with};

const TOTALS: &str =
    "SELECT city, count(*) AS n, sum(qty) AS qty FROM orders GROUP BY city, window(ts, '1 minute')";

/// The steps are pairs of a name and its SQL. There is no main query.
fn several(steps: &[(&str, &str)], sinks: Value) -> Value {
    let steps = steps
        .iter()
        .map(|(name, sql)| json!({"name": name, "sql": sql}));
    let mut spec = with(query(""), "steps", steps.collect());
    (spec["sql"], spec["sink"], spec["sinks"]) = (Value::Null, Value::Null, sinks);
    spec
}

fn to_topic(name: &str, from: &str) -> Value {
    json!({"name": name, "from": from, "kafka": {"topic": format!("{name}-topic")}, "format": "json"})
}

fn to_table(name: &str, table: &str) -> Value {
    let postgres = json!({"host": "db", "database": "shop", "username": "rtq", "table": table});
    json!({"name": name, "from": "orders", "postgres": postgres})
}

fn found(errors: &[ValidationError]) -> Vec<(&str, &str)> {
    errors.iter().map(|it| (&*it.code, &*it.field)).collect()
}

fn states(plan: &Plan) -> Vec<&StateId> {
    plan.states().collect()
}

/// The sinks that each stage writes to.
fn sinks_by_stage(plan: &Plan) -> Vec<Vec<usize>> {
    let sink = |target: &Target| match target {
        Target::Sink(index) => Some(*index),
        _ => None,
    };
    (plan.stages.iter())
        .map(|stage| {
            stage
                .chains
                .iter()
                .filter_map(|it| sink(&it.target))
                .collect()
        })
        .collect()
}

fn columns(plan: &Plan, sink: usize) -> Vec<&str> {
    let sink = &plan.sinks[sink];
    let fields = sink.schema.fields()[..sink.visible].iter();
    fields.map(|it| it.name().as_str()).collect()
}

#[test]
fn each_sink_gets_its_own_relation_and_a_shared_aggregate_runs_once() {
    let steps = [
        ("totals", TOTALS),
        ("busy", "SELECT city FROM totals WHERE n > 10"),
    ];
    let sinks = json!([
        to_topic("busy", "busy"),
        to_topic("all", "TOTALS"),
        to_topic("paid", "payments")
    ]);
    let plan = planned(several(&steps, sinks));
    assert_eq!(sinks_by_stage(&plan), [vec![], vec![2], vec![0, 1]]);
    assert_eq!(states(&plan).len(), 1);
    assert_eq!(columns(&plan, 0), ["city"]);
    assert_eq!(columns(&plan, 1), ["city", "n", "qty"]);
    assert_eq!(columns(&plan, 2), ["id", "amount", "ts"]);
    let sinks = plan
        .sinks
        .iter()
        .map(|it| (&*it.name, &*it.field, &*it.from, it.upserts));
    assert_eq!(
        Vec::from_iter(sinks),
        [
            ("busy", "spec.sinks[0]", "busy", true),
            ("all", "spec.sinks[1]", "totals", true),
            ("paid", "spec.sinks[2]", "payments", false),
        ]
    );
}

#[test]
fn a_source_decodes_the_columns_that_any_sink_reads() {
    let steps = [
        ("a", "SELECT id FROM orders"),
        ("b", "SELECT qty FROM orders"),
    ];
    let plan = planned(several(
        &steps,
        json!([to_topic("a", "a"), to_topic("b", "b")]),
    ));
    let wanted = &plan.sources[0].decodings.value.as_ref().unwrap().wanted;
    assert_eq!(wanted, &[true, false, false, true, false, true]);
}

#[test]
fn a_sink_with_no_from_writes_the_main_query() {
    let sinks =
        json!([{"name": "a", "console": {}}, to_topic("b", "sql"), to_topic("c", "totals")]);
    let spec = several(
        &[("totals", TOTALS), ("last", "SELECT n FROM totals")],
        sinks,
    );
    for (sql, expected) in [
        (json!("SELECT city FROM totals"), "city"),
        (Value::Null, "n"),
    ] {
        let plan = planned(with(spec.clone(), "sql", sql));
        assert_eq!([columns(&plan, 0), columns(&plan, 1)], [[expected]; 2]);
        assert_eq!(columns(&plan, 2).len(), 3);
    }
    let unsaid = several(&[], json!([{"name": "a", "console": {}}]));
    assert_eq!(found(&errors(unsaid)), [("MISSING_FIELD", "spec.sql")]);
}

#[test]
fn a_source_with_no_format_is_copied_without_its_partition() {
    let copy = json!({"name": "copy", "from": "raw", "kafka": {"topic": "copy"}});
    let spec = several(&[], json!([to_topic("a", "orders"), copy]));
    let plan = planned(with(
        spec,
        "sources/2",
        json!({"name": "raw", "kafka": {"subscribe": "raw"}}),
    ));
    assert_eq!(columns(&plan, 1), ["key", "value"]);
}

#[test]
fn what_no_sink_reads_is_reported_as_unused() {
    let steps = [
        ("a", "SELECT id FROM orders"),
        ("b", "SELECT id FROM payments"),
    ];
    let spec = several(
        &steps,
        json!([to_topic("a", "a"), to_topic("clicks", "clicks")]),
    );
    let plan = planned(with(spec, "sql", json!("SELECT id FROM b")));
    let unused = [
        "spec.sources[1]",
        "spec.tables[0]",
        "spec.steps[1]",
        "spec.sql",
    ];
    assert_eq!(
        found(&plan.warnings),
        unused.map(|it| ("UNUSED_RELATION", it))
    );
}

#[test]
fn two_sinks_see_the_same_random_values() {
    let steps = [("drawn", "SELECT id, uuid() AS token FROM orders")];
    let plan = planned(several(
        &steps,
        json!([to_topic("a", "drawn"), to_topic("b", "drawn")]),
    ));
    assert_eq!(sinks_by_stage(&plan), [vec![], vec![0, 1]]);
}

#[test]
fn an_array_that_a_sink_writes_is_kept_although_another_reads_only_its_size() {
    let steps = [
        (
            "sets",
            "SELECT city, collect_set(id) AS ids FROM orders GROUP BY city",
        ),
        ("sizes", "SELECT city, size(ids) AS n FROM sets"),
    ];
    let before = planned(several(&steps, json!([to_topic("a", "sizes")])));
    let after = planned(several(
        &steps,
        json!([to_topic("a", "sizes"), to_topic("b", "sets")]),
    ));
    assert!(after.sinks[1].schema.field(1).data_type().is_nested());
    assert_eq!(states(&before), states(&after));
}

#[test]
fn state_stays_as_it_is_when_sink_becomes_sinks_and_when_a_sink_is_added() {
    let steps = [
        ("once", "SELECT DISTINCT id, city, qty, ts FROM orders"),
        ("totals", &TOTALS.replace("orders", "once")),
    ];
    let listed = |sinks| with(several(&steps, sinks), "sql", json!("SELECT n FROM totals"));
    let short = with(listed(json!([])), "sink", json!({"console": {}}));
    let before = planned(short.clone());
    assert_eq!(states(&before).len(), 2);
    let main = to_topic("main", "sql");
    for sinks in [
        json!([main]),
        json!([
            to_topic("a", "totals"),
            main,
            to_topic("b", "once"),
            to_topic("c", "orders")
        ]),
    ] {
        assert_eq!(states(&planned(listed(sinks.clone()))), states(&before));
        assert_eq!(check_edit(&parse(short.clone()), &parse(listed(sinks))), []);
    }
}

#[test]
fn a_new_sink_may_not_read_a_column_that_a_join_has_not_stored() {
    let join =
        format!("SELECT o.id, o.city, p.amount FROM orders o JOIN payments p ON {WITHIN_A_MINUTE}");
    let steps = [("paid", &*join), ("amounts", "SELECT id, amount FROM paid")];
    let spec = |more: &[Value]| {
        parse(several(
            &steps,
            [&[to_topic("a", "amounts")], more].concat().into(),
        ))
    };
    for from in ["amounts", "orders"] {
        assert_eq!(check_edit(&spec(&[]), &spec(&[to_topic("b", from)])), []);
    }
    assert_eq!(
        found(&check_edit(&spec(&[]), &spec(&[to_topic("b", "paid")]))),
        [(
            "STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE",
            "spec.steps[0].sql"
        )]
    );
}

#[test]
fn an_error_points_at_the_sink_that_has_it() {
    let table = json!({"host": "a b", "database": "d", "username": "u", "table": "t"});
    let cases = [
        (json!({"name": null}), "MISSING_FIELD", ".name"),
        (json!({"name": "FIRST"}), "DUPLICATE_NAME", ".name"),
        (json!({"name": "a\"b"}), "INVALID_NAME", ".name"),
        (json!({"name": "a-"}), "INVALID_NAME", ".name"),
        (json!({"name": "a".repeat(64)}), "INVALID_NAME", ".name"),
        (json!({"from": "total"}), "TABLE_OR_VIEW_NOT_FOUND", ".from"),
        (json!({"from": "cities"}), "INVALID_FIELD_VALUE", ".from"),
        (
            json!({"outputMode": "append"}),
            "UNSUPPORTED_FEATURE",
            ".outputMode",
        ),
        (json!({"console": {}}), "CONFLICTING_FIELDS", ""),
        (json!({"format": "xml"}), "UNSUPPORTED_FORMAT", ".format"),
        (json!({"format": "avro"}), "MISSING_FIELD", ".format"),
        (
            json!({"format": "csv", "csv": {"quote": "ab"}}),
            "INVALID_FIELD_VALUE",
            ".csv.quote",
        ),
        (json!({"format": null}), "SINK_VALUE_COLUMN_MISSING", ""),
        (json!({"kafka": {}}), "MISSING_FIELD", ".kafka.topic"),
        (
            json!({"kafka": {"topic": "a b"}}),
            "INVALID_FIELD_VALUE",
            ".kafka.topic",
        ),
        (json!({"key": ["n"]}), "SINK_KEY_CAN_CHANGE", ".key"),
        (
            json!({"deleteWhen": "n"}),
            "SINK_COLUMN_TYPE_MISMATCH",
            ".deleteWhen",
        ),
        (
            json!({"kafka": null, "format": null, "postgres": table}),
            "INVALID_FIELD_VALUE",
            ".postgres.host",
        ),
        (
            json!({"kafka": null, "format": null, "foreach": {"writer": "w"}}),
            "INVALID_FIELD_VALUE",
            ".foreach.writer",
        ),
    ];
    for (fields, code, field) in cases {
        let mut sink = to_topic("second", "totals");
        (sink.as_object_mut().unwrap()).extend(fields.as_object().unwrap().clone());
        let errors = errors(several(
            &[("totals", TOTALS)],
            json!([to_topic("first", "totals"), sink]),
        ));
        assert_eq!(
            found(&errors),
            [(code, &*format!("spec.sinks[1]{field}"))],
            "{fields}"
        );
    }
}

#[test]
fn the_errors_of_all_sinks_come_at_once() {
    let raw = |name| with(to_topic(name, "orders"), "format", Value::Null);
    let errors = errors(several(&[], json!([raw("a"), raw("b")])));
    assert_eq!(
        found(&errors),
        ["spec.sinks[0]", "spec.sinks[1]"].map(|it| ("SINK_VALUE_COLUMN_MISSING", it))
    );
}

#[test]
fn each_sink_gets_its_own_warnings() {
    let steps = [(
        "ids",
        "SELECT city, explode(ids) AS id FROM (SELECT city, collect_set(id) AS ids FROM orders GROUP BY city)",
    )];
    let keyed = |name| with(to_topic(name, "ids"), "key", json!(["city", "id"]));
    let looping = with(keyed("b"), "kafka/topic", json!("orders"));
    let warnings = warnings(several(&steps, json!([keyed("a"), looping])));
    for expected in [
        ("TOPIC_LOOP", "spec.sinks[1].kafka.topic"),
        ("STALE_ROWS_POSSIBLE", "spec.sinks[0].key"),
        ("STALE_ROWS_POSSIBLE", "spec.sinks[1].key"),
    ] {
        assert!(found(&warnings).contains(&expected), "{warnings:?}");
    }
}

#[test]
fn sink_and_sinks_exclude_each_other_and_sinks_are_limited() {
    let spec = |count| {
        several(
            &[],
            (0..count)
                .map(|it| to_topic(&format!("s{it}"), "orders"))
                .collect(),
        )
    };
    let both = with(spec(1), "sink", json!({"from": "orders", "console": {}}));
    assert_eq!(found(&errors(both)), [("CONFLICTING_FIELDS", "spec.sinks")]);
    assert_eq!(errors(spec(MAX_SINKS)), []);
    assert_eq!(codes(&errors(spec(MAX_SINKS + 1))), ["QUERY_TOO_COMPLEX"]);

    let operators = planned(spec(MAX_SINKS)).status().stages.remove(0).operators;
    for index in 0..MAX_SINKS {
        assert!(
            operators.contains(&format!("KafkaSink(s{index}: s{index}-topic)")),
            "{operators:?}"
        );
    }
}

#[test]
fn two_sinks_may_not_share_a_postgres_table() {
    let check = |first, second| errors(several(&[], json!([to_table("a", first), second])));
    for (first, second) in [
        ("t", "t"),
        ("t", "T"),
        ("t", "public.t"),
        ("s.t", "\"s\".\"t\""),
    ] {
        let errors = check(
            first,
            with(to_table("b", second), "postgres/port", json!(5432)),
        );
        assert_eq!(
            found(&errors),
            [("CONFLICTING_FIELDS", "spec.sinks[1].postgres.table")]
        );
    }
    assert_eq!(check("t", to_table("b", "u")), []);
    assert_eq!(check("x.t", to_table("b", "y.t")), []);
    for (field, value) in [
        ("postgres/host", json!("other")),
        ("postgres/port", json!(5433)),
        ("postgres/database", json!("other")),
    ] {
        assert_eq!(check("t", with(to_table("b", "t"), field, value)), []);
    }
}

#[test]
fn each_foreach_sink_has_a_python_process() {
    let foreach = |name| json!({"name": name, "from": "orders", "foreach": {"writer": "m:Writer"}});
    let spec = several(
        &[],
        json!([to_topic("a", "orders"), foreach("b"), foreach("c")]),
    );
    let python = planned(spec).python.unwrap();
    assert_eq!(python.bytes_per_worker, 2 * python.bytes_per_process);
}

#[test]
fn the_secrets_of_every_sink_are_found() {
    let password = json!({"secretKeyRef": {"name": "db", "key": "password"}});
    let sinks = json!([
        to_topic("a", "orders"),
        with(to_table("b", "t"), "postgres/password", password)
    ]);
    let refs = parse(several(&[], sinks)).secret_refs();
    assert_eq!(
        Vec::from_iter(refs.iter().map(|it| &it.0)),
        ["spec.sinks[1].postgres.password"]
    );
}
