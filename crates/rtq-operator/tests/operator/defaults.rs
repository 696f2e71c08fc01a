//! What a query takes from the operator's defaults, and where a default credential may go.

use rtq_api::{Facts, ValidationError};
use rtq_operator::check::{Checked, ValidationResult};
use rtq_operator::decide::{check_request, decide};
use rtq_operator::defaults::Defaults;
use rtq_operator::{Settings, build, planning, status};
use serde_json::{Value, json};

use crate::scene::{Scene, now, settings};

fn secret(name: &str) -> Value {
    json!({"secretKeyRef": {"name": name, "key": "key"}})
}

fn values() -> Value {
    json!({
        "checkpointRoot": "s3://checkpoints",
        "queryDefaults": {
            "kafka": {
                "bootstrapServers": "kafka:9093",
                "tls": {},
                "sasl": {"mechanism": "PLAIN", "username": "rtq", "password": secret("kafka")},
                "properties": {"client.rack": "a"},
            },
            "checkpointOptions": {"aws_endpoint": "https://store", "aws_secret_access_key": secret("store")},
            "imagePullSecrets": [{"name": "registry"}],
        },
        "namespaceDefaults": {"bank": {"kafka": {"bootstrapServers": "bank:9092"}, "checkpointRoot": "gs://bank"}},
    })
}

fn with(values: Value) -> Settings {
    Settings {
        defaults: serde_json::from_value(values).unwrap(),
        ..settings()
    }
}

/// A manifest with little more than its query, and these fields.
fn bare(fields: Value) -> Scene {
    let mut scene = Scene::just_applied();
    scene.query.spec["sink"] = json!({"kafka": {"topic": "totals"}, "format": "json"});
    scene.query.spec["checkpointLocation"] = Value::Null;
    for (name, value) in fields.as_object().unwrap() {
        scene.query.spec[name] = value.clone();
    }
    scene
}

fn result(scene: &Scene, values: Value) -> ValidationResult {
    planning::check(check_request(&scene.query, &scene.observed, &with(values)).unwrap())
}

fn secrets(checked: &Checked) -> Vec<String> {
    let references = checked.spec.secret_refs().into_iter();
    references.map(|(_, it)| it.name).collect()
}

/// A query that took `values()`.
fn frozen() -> Scene {
    let mut scene = bare(json!({}));
    let checked = result(&scene, values()).unwrap();
    scene.freeze();
    scene.observed.revisions[0].revision = build::revision(
        &scene.query,
        &checked,
        &Default::default(),
        &Facts::default(),
        &settings(),
    );
    scene
}

#[test]
fn a_bare_manifest_takes_the_defaults_of_its_own_namespace_over_the_charts() {
    let mut scene = bare(json!({"kafka": {"properties": {"linger.ms": "5"}}}));
    let checked = result(&scene, values()).unwrap();
    assert_eq!(secrets(&checked), ["kafka", "store"]);
    let spec = json!(checked.spec);
    assert_eq!(
        spec["kafka"]["properties"],
        json!({"client.rack": "a", "linger.ms": "5"})
    );
    assert_eq!(spec["checkpointLocation"], "s3://checkpoints/shop/totals");
    assert_eq!(
        spec["pod"]["imagePullSecrets"],
        json!([{"name": "registry"}])
    );

    scene.query.metadata.namespace = Some("bank".into());
    let spec = json!(result(&scene, values()).unwrap().spec);
    assert_eq!(
        spec["kafka"],
        json!({"bootstrapServers": "bank:9092", "properties": {"linger.ms": "5"}})
    );
    assert_eq!(spec["checkpointLocation"], "gs://bank/bank/totals");
}

#[test]
fn an_address_of_the_manifests_choosing_gets_no_default_credential() {
    for (fields, expected) in [
        (
            json!({"kafka": {"bootstrapServers": "other:9092"}}),
            "store",
        ),
        (json!({"checkpointLocation": "s3://other/totals"}), "kafka"),
        (
            json!({"checkpointLocation": "s3://checkpoints/shopping/totals"}),
            "kafka",
        ),
        (
            json!({"checkpoint": {"options": {"aws_endpoint": "https://other"}}}),
            "kafka",
        ),
    ] {
        let checked = result(&bare(fields.clone()), values()).unwrap();
        assert_eq!(secrets(&checked), [expected], "{fields}");
    }

    let sink =
        json!({"kafka": {"topic": "totals", "bootstrapServers": "other:9092"}, "format": "json"});
    let checked = result(&bare(json!({"sink": sink})), values()).unwrap();
    let plan = rtq_plan::plan(&checked.spec, &Facts::default()).unwrap();
    assert_eq!(
        plan.sinks[0].destination.kafka().unwrap().connection.sasl,
        None
    );
    assert!(plan.sources[0].kafka().unwrap().connection.sasl.is_some());
}

#[test]
fn a_manifest_cannot_redirect_or_expose_a_default_login() {
    let redirect = json!({"sasl.oauthbearer.token.endpoint.url": "https://other"});
    let source = json!({"subscribe": "p", "bootstrapServers": "kafka:9093", "properties": {"enable.ssl.certificate.verification": "false"}});
    for (fields, field) in [
        (
            json!({"kafka": {"properties": redirect}}),
            "spec.kafka.properties[sasl.oauthbearer.token.endpoint.url]",
        ),
        (
            json!({"kafka": {"tls": {"ca": secret("other")}}}),
            "spec.kafka.tls",
        ),
        (
            json!({"sources": [{"name": "p", "kafka": source}]}),
            "spec.sources[0].kafka.properties[enable.ssl.certificate.verification]",
        ),
        (
            json!({"reset": {"id": "1", "fromLocation": "abfss://c@other.dfs.core.windows.net/q"}}),
            "spec.reset.fromLocation",
        ),
    ] {
        let error = result(&bare(fields), values()).unwrap_err().remove(0);
        assert_eq!(
            (&*error.code, &*error.field),
            ("DEFAULT_CREDENTIAL_NOT_SHARED", field)
        );
    }

    let own = json!({"tls": {}, "sasl": {"mechanism": "PLAIN", "username": "me", "password": secret("mine")}});
    let checked = result(&bare(json!({"kafka": own})), values()).unwrap();
    assert_eq!(secrets(&checked), ["mine", "store"]);
}

#[test]
fn a_changed_default_waits_for_the_next_edit() {
    let (mut scene, mut changed) = (frozen(), values());
    changed["queryDefaults"]["kafka"]["sasl"]["password"] = secret("kafka-2");
    changed["queryDefaults"]["checkpointOptions"]["aws_secret_access_key"] = secret("store-2");
    assert_eq!(
        check_request(&scene.query, &scene.observed, &with(changed.clone())),
        None
    );

    scene.edit("shufflePartitions", json!(2));
    assert_eq!(
        secrets(&result(&scene, changed).unwrap()),
        ["kafka-2", "store-2"]
    );
}

#[test]
fn an_edit_never_follows_a_default_to_other_brokers_or_another_store() {
    let mut scene = frozen();
    scene.edit("shufflePartitions", json!(2));
    let before = result(&scene, values()).unwrap();
    let (mut moved, mut rerooted) = (values(), values());
    moved["queryDefaults"]["kafka"]["bootstrapServers"] = json!("other:9093");
    moved["queryDefaults"]["checkpointOptions"]["aws_endpoint"] = json!("https://other");
    rerooted["checkpointRoot"] = json!("s3://new");
    let removed = json!({"queryDefaults": {"imagePullSecrets": [{"name": "registry"}]}});
    for (values, warnings) in [(moved, 2), (rerooted, 0), (removed, 1)] {
        let after = result(&scene, values).unwrap();
        assert_eq!(
            (&after.spec, &after.inherited),
            (&before.spec, &before.inherited)
        );
        let told = after
            .warnings
            .iter()
            .filter(|it| it.code == "DEFAULT_CHANGED");
        assert_eq!(told.count(), warnings);
    }
}

#[test]
fn an_error_in_a_field_that_the_user_did_not_write_says_where_it_comes_from() {
    let mut scene = bare(json!({}));
    let missing =
        ValidationError::new("SECRET_NOT_FOUND", "spec.kafka.sasl.password", "No Secret.");
    scene.add_finished_preflight(0, vec![missing], now());
    let decision = decide(
        &scene.query,
        &scene.observed,
        Some(&result(&scene, values())),
    );
    let status = status::status(&scene.query, &scene.observed, &decision, None);
    assert_eq!(
        status.validation_errors[0].message,
        "No Secret. The query takes `spec.kafka` from the operator's defaults."
    );
}

#[test]
fn defaults_are_held_to_the_rules_of_a_manifest() {
    let fields = |values| {
        let defaults: Defaults = serde_json::from_value(values).unwrap();
        Vec::from_iter(defaults.check().into_iter().map(|it| it.field))
    };
    assert_eq!(fields(values()), [""; 0]);
    assert_eq!(
        fields(
            json!({"namespaceDefaults": {"shop": {"kafka": {"tls": {}}, "checkpointOptions": {"aws_region": "x"}}}})
        ),
        [
            "namespaceDefaults.shop.kafka.bootstrapServers",
            "namespaceDefaults.shop.checkpointOptions"
        ]
    );
    assert_eq!(
        fields(
            json!({"checkpointRoot": "s3://c", "queryDefaults": {"checkpointOptions": {"aws_secret_access_key": "x"}}})
        ),
        ["queryDefaults.checkpointOptions[aws_secret_access_key]"]
    );
}

#[test]
fn each_of_several_sinks_takes_the_default_connection_and_cannot_redirect_its_login() {
    let check = |second: Value| {
        let sink = |name, kafka| json!({"name": name, "kafka": kafka, "format": "json"});
        let sinks = [sink("a", json!({"topic": "a"})), sink("b", second)];
        result(&bare(json!({"sink": null, "sinks": sinks})), values())
    };
    let checked = check(json!({"topic": "b", "bootstrapServers": "other:9092"})).unwrap();
    let plan = rtq_plan::plan(&checked.spec, &Facts::default()).unwrap();
    let logs_in =
        (plan.sinks.iter()).map(|it| it.destination.kafka().unwrap().connection.sasl.is_some());
    assert_eq!(Vec::from_iter(logs_in), [true, false]);

    let errors = check(json!({"topic": "b", "tls": {}})).err().unwrap();
    let found = Vec::from_iter(errors.iter().map(|it| (&*it.code, &*it.field)));
    assert_eq!(
        found,
        [("DEFAULT_CREDENTIAL_NOT_SHARED", "spec.sinks[1].kafka.tls")]
    );
}
