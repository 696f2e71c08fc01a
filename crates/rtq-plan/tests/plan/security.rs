//! References to Secrets, and what a Kafka connection's login may be and inherits.

use rtq_api::KafkaConnection;
use serde_json::{Value, json};

use crate::fixture::{codes, errors, only_error, parse, planned, query, warnings, with};

const CANARY: &str = "canary-4f1d";

fn secret(name: &str, key: &str) -> Value {
    json!({"secretKeyRef": {"name": name, "key": key}})
}

fn login(mechanism: &str) -> Value {
    json!({"mechanism": mechanism, "username": "me", "password": secret("kafka", "password")})
}

/// A query whose shared connection has these fields too.
fn shared(fields: Value) -> Value {
    let fields = fields.as_object().unwrap().clone();
    let add = |spec, (name, value): (String, _)| with(spec, &format!("kafka/{name}"), value);
    fields.into_iter().fold(query("SELECT * FROM orders"), add)
}

fn sink_of(spec: Value) -> KafkaConnection {
    planned(spec).sinks[0]
        .destination
        .kafka()
        .unwrap()
        .connection
        .clone()
}

#[test]
fn references_are_found_in_connections_and_not_in_the_users_data() {
    let stray = secret("stray", "key");
    let mut spec = shared(json!({"sasl": login("PLAIN")}));
    spec["sources"][1]["kafka"]["tls"] = json!({"ca": secret("ca", "ca.crt")});
    spec["checkpoint"] = json!({"options": {"token": secret("s3", "token"), "region": "a"}});
    spec["tables"][0]["rows"] = json!([stray, {"city": stray}]);
    spec["sink"] = json!({"foreach": {"writer": "a:B", "args": {"a": stray}}});
    spec["pod"] = json!({"env": [{"name": "A", "valueFrom": stray}]});
    let found = parse(spec).secret_refs().into_iter();
    assert_eq!(
        Vec::from_iter(found.map(|(field, it)| format!("{field} {}/{}", it.name, it.key))),
        [
            "spec.kafka.sasl.password kafka/password",
            "spec.sources[1].kafka.tls.ca ca/ca.crt",
            "spec.checkpoint.options.token s3/token",
        ]
    );
}

#[test]
fn a_name_or_key_that_is_no_plain_file_name_is_refused() {
    for (name, key) in [
        ("..", "a"),
        ("a/b", "a"),
        ("A", "a"),
        ("", "a"),
        ("a", "../b"),
        ("a", "..data"),
        ("a", ""),
        ("a", "."),
    ] {
        let error = only_error(shared(json!({"tls": {"ca": secret(name, key)}})));
        assert_eq!(
            error.field, "spec.kafka.tls.ca.secretKeyRef",
            "{name} {key}"
        );
    }
}

#[test]
fn each_mistake_in_a_login_is_reported_once_at_its_field() {
    let hubs = json!({"connectionString": secret("hubs", "text")});
    let oidc = |fields: Value| {
        let mut oidc = json!({"tokenEndpoint": "https://login/token", "clientId": "me", "clientSecret": secret("a", "b")});
        oidc.as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        json!({"mechanism": "OAUTHBEARER", "oidc": oidc})
    };
    let key = format!("-----BEGIN PRIVATE KEY-----\n{CANARY}");
    let cases = [
        (
            json!({"sasl": login("PLAIN")}),
            "KAFKA_LOGIN_NOT_ENCRYPTED",
            ".sasl",
        ),
        (
            json!({"sasl": oidc(json!({}))}),
            "KAFKA_LOGIN_NOT_ENCRYPTED",
            ".sasl",
        ),
        (
            json!({"sasl": login("GSSAPI")}),
            "INVALID_FIELD_VALUE",
            ".sasl.mechanism",
        ),
        (
            json!({"tls": {}, "sasl": {"mechanism": "plain", "username": "me"}}),
            "MISSING_FIELD",
            ".sasl.password",
        ),
        (
            json!({"tls": {}, "sasl": with(login("PLAIN"), "region", json!("a"))}),
            "CONFLICTING_FIELDS",
            ".sasl.region",
        ),
        (
            json!({"sasl": {"mechanism": "AWS_MSK_IAM"}}),
            "MISSING_FIELD",
            ".sasl.region",
        ),
        (
            json!({"sasl": {"mechanism": "AWS_MSK_IAM", "region": "a/b"}}),
            "INVALID_FIELD_VALUE",
            ".sasl.region",
        ),
        (
            json!({"tls": {"ca": "/etc/ssl/ca.crt"}}),
            "INVALID_FIELD_VALUE",
            ".tls.ca",
        ),
        (
            json!({"tls": {"certificate": key, "key": secret("a", "b")}}),
            "LITERAL_CREDENTIAL",
            ".tls.certificate",
        ),
        (
            json!({"tls": {"certificate": secret("a", "b")}}),
            "MISSING_FIELD",
            ".tls.key",
        ),
        (
            json!({"tls": {}, "properties": {"security.protocol": "plaintext"}}),
            "CONFLICTING_FIELDS",
            "",
        ),
        (
            json!({"sasl": login("PLAIN"), "properties": {"security.protocol": "PLAINTEXT"}}),
            "CONFLICTING_FIELDS",
            "",
        ),
        (
            json!({"eventHubs": hubs, "properties": {"security.protocol": "SASL_PLAINTEXT"}}),
            "CONFLICTING_FIELDS",
            "",
        ),
        (
            json!({"eventHubs": hubs, "sasl": login("PLAIN")}),
            "CONFLICTING_FIELDS",
            "",
        ),
        (
            json!({"tls": {}, "sasl": oidc(json!({"tokenEndpoint": format!("https://me:{CANARY}@login")}))}),
            "LITERAL_CREDENTIAL",
            ".sasl.oidc.tokenEndpoint",
        ),
        (
            json!({"tls": {}, "sasl": oidc(json!({"extensions": {"a": "b\u{1}auth=c"}}))}),
            "INVALID_FIELD_VALUE",
            ".sasl.oidc.extensions[a]",
        ),
    ];
    for (fields, code, field) in cases {
        let error = only_error(shared(fields));
        assert_eq!(
            (&*error.code, &error.field),
            (code, &format!("spec.kafka{field}")),
            "{error}"
        );
        assert!(!error.message.contains(CANARY), "{error}");
    }
}

#[test]
fn a_login_without_tls_is_silent_only_when_it_is_asked_for() {
    let scram = shared(json!({"sasl": login("SCRAM-SHA-512")}));
    assert_eq!(codes(&warnings(scram)), ["KAFKA_LOGIN_NOT_ENCRYPTED"]);
    let asked =
        json!({"sasl": login("PLAIN"), "properties": {"security.protocol": "sasl_plaintext"}});
    assert_eq!(warnings(shared(asked)), []);
}

#[test]
fn only_the_same_address_inherits_the_login() {
    let spec = shared(json!({"tls": {}, "sasl": login("PLAIN")}));
    let sink =
        |field: &str, value| sink_of(with(spec.clone(), &format!("sink/kafka/{field}"), value));
    assert_eq!(
        sink("bootstrapServers", json!("kafka:9092")).protocol(),
        "SASL_SSL"
    );
    assert_eq!(
        sink("bootstrapServers", json!("other:9092")).protocol(),
        "PLAINTEXT"
    );
    let own = sink("sasl", login("SCRAM-SHA-256"));
    assert_eq!(
        (own.protocol(), &*own.sasl.unwrap().mechanism),
        ("SASL_SSL", "SCRAM-SHA-256")
    );

    let hubs = json!({"connectionString": secret("hubs", "text")});
    let own = sink("eventHubs", hubs.clone());
    assert_eq!(
        (own.bootstrap_servers, own.tls, own.sasl),
        (None, None, None)
    );
    let spec = with(spec, "kafka", json!({"eventHubs": hubs}));
    let other = sink_of(with(
        spec,
        "sink/kafka/bootstrapServers",
        json!("other:9092"),
    ));
    assert_eq!(other.protocol(), "PLAINTEXT");
}

#[test]
fn msk_is_encrypted_and_its_region_is_that_of_its_brokers() {
    for (servers, region) in [
        (
            "b-1.a.b.c2.kafka.eu-west-1.amazonaws.com:9098,b-2.a.b.c2.kafka.eu-west-1.amazonaws.com:9098",
            "eu-west-1",
        ),
        (
            "boot-a.c1.kafka-serverless.us-east-2.amazonaws.com:9098",
            "us-east-2",
        ),
    ] {
        let sink = sink_of(shared(
            json!({"bootstrapServers": servers, "sasl": {"mechanism": "AWS_MSK_IAM"}}),
        ));
        assert_eq!(sink.protocol(), "SASL_SSL");
        assert_eq!(sink.sasl.unwrap().region.as_deref(), Some(region));
    }
}

#[test]
fn a_credential_goes_to_an_http_address_only_on_loopback_or_on_purpose() {
    let password = secret("a", "b");
    let registry = json!({"username": "me", "password": password});
    let oidc = json!({"clientId": "me", "clientSecret": password});
    let tokens = json!({"tls": {}, "sasl": {"mechanism": "OAUTHBEARER", "oidc": oidc}});
    let stream = json!({"streamName": "orders", "region": "eu-west-1"});
    let kinesis = with(shared(json!({})), "sources/0/kafka", Value::Null);
    let kinesis = with(kinesis, "sources/0/kinesis", stream);
    let own = |parent: &str| {
        let path = format!("{parent}/kafka/schemaRegistry");
        let spec = with(shared(json!({})), "deadLetter/kafka/topic", json!("bad"));
        (with(spec, &path, registry.clone()), path, "url")
    };
    for (spec, parent, name) in [
        own("sources/0"),
        own("sink"),
        own("deadLetter"),
        (
            shared(json!({"schemaRegistry": registry})),
            "kafka/schemaRegistry".into(),
            "url",
        ),
        (shared(tokens), "kafka/sasl/oidc".into(), "tokenEndpoint"),
        (kinesis.clone(), "sources/0/kinesis".into(), "endpoint"),
    ] {
        let at = |url: &str| with(spec.clone(), &format!("{parent}/{name}"), json!(url));
        let error = only_error(at("HTTP://service.shop.svc"));
        assert_eq!(error.code, "CREDENTIAL_NOT_ENCRYPTED", "{error}");
        assert!(error.field.ends_with(name), "{error}");
        let allowed = with(
            at("http://service"),
            &format!("{parent}/allowHttp"),
            json!(true),
        );
        for spec in [allowed, at("https://service"), at("http://127.0.0.1:8081")] {
            assert_eq!(errors(spec), [], "{parent}");
        }
    }

    let no_login = shared(json!({"schemaRegistry": {"url": "http://registry"}}));
    assert_eq!(errors(no_login), []);
    let signed = [
        ("endpoint", json!("http://emulator")),
        ("accessKeyId", json!("id")),
        ("secretAccessKey", password),
    ];
    let set = |spec, (name, value)| with(spec, &format!("sources/0/kinesis/{name}"), value);
    assert_eq!(errors(signed.into_iter().fold(kinesis, set)), []);
}
