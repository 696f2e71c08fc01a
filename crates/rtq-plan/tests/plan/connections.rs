//! The names of Kafka's properties, the protocols in its addresses, and Azure's locations.

use serde_json::{Value, json};

use crate::fixture::{errors, only_error, planned, query, with};

fn connection(kafka: Value) -> Value {
    with(query("SELECT * FROM orders"), "kafka", kafka)
}

fn properties(properties: Value) -> Value {
    connection(json!({"bootstrapServers": "kafka:9092", "properties": properties}))
}

#[test]
fn javas_names_are_mapped_and_a_sinks_own_override_the_shared_ones() {
    let spec = properties(json!({
        "buffer.memory": "33554432",
        "fetch.max.wait.ms": "500",
        "message.max.bytes": "1000",
        "receive.buffer.bytes": "-1",
        "send.buffer.bytes": "131072",
        "topic.compression.level": "3",
    }));
    let spec = with(
        spec,
        "sink/kafka/properties",
        json!({"max.request.size": "2000"}),
    );
    assert_eq!(
        json!(
            planned(spec).sinks[0]
                .destination
                .kafka()
                .unwrap()
                .connection
                .properties
        ),
        json!({
            "fetch.wait.max.ms": "500",
            "message.max.bytes": "2000",
            "queue.buffering.max.kbytes": "32768",
            "socket.receive.buffer.bytes": "0",
            "socket.send.buffer.bytes": "131072",
            "topic.compression.level": "3",
        })
    );
    let both = json!({"max.request.size": "2000", "message.max.bytes": "3000"});
    assert_eq!(only_error(properties(both)).code, "CONFLICTING_FIELDS");
    let text = json!({"buffer.memory": "32M"});
    assert_eq!(only_error(properties(text)).code, "INVALID_FIELD_VALUE");
}

#[test]
fn an_unknown_property_is_refused_with_what_to_use_and_without_its_value() {
    for (name, advice) in [
        ("compresion.type", "Did you mean `compression.type`?"),
        ("Linger.MS", "Did you mean `linger.ms`?"),
        ("kafka.max.request.size", "Did you mean `max.request.size`?"),
        ("kafka.group.id", "set the source's `groupId`"),
        ("ssl.truststore.location", "`tls.ca`"),
        ("ssl.keystore.type", "`tls.certificate`"),
        ("sasl.oauthbearer.token.endpoint.url", "`sasl.oidc`"),
        ("value.deserializer", "`format`"),
        ("schema.registry.url", "`schemaRegistry`"),
        ("colour", "CONFIGURATION.md"),
        ("", "CONFIGURATION.md"),
    ] {
        let error = only_error(properties(json!({name: "canary"})));
        assert_eq!(error.code, "KAFKA_UNKNOWN_PROPERTY");
        assert!(error.message.contains(advice), "{error}");
        assert!(!error.to_string().contains("canary"), "{error}");
    }
}

#[test]
fn an_address_may_start_with_the_protocol_that_the_other_fields_ask_for() {
    let password = json!({"secretKeyRef": {"name": "kafka", "key": "password"}});
    let sasl = json!({"mechanism": "PLAIN", "username": "me", "password": password});
    let spec = |servers: &str, tls: &Value, sasl: &Value| {
        connection(json!({"bootstrapServers": servers, "tls": tls, "sasl": sasl}))
    };
    let (tls, none) = (json!({}), Value::Null);
    assert_eq!(errors(spec("SASL_SSL://a:9092, b:9092", &tls, &sasl)), []);
    assert_eq!(errors(spec("ssl://a:9092", &tls, &none)), []);
    assert_eq!(errors(spec("PLAINTEXT://a:9092", &none, &none)), []);
    for (spec, advice) in [
        (
            spec("SASL_SSL://a:9092", &none, &none),
            "Add `tls: {}` and `sasl`.",
        ),
        (spec("SASL_SSL://a:9092", &tls, &none), "Add `sasl`."),
        (spec("a:9092,SSL://b:9092", &none, &none), "Add `tls: {}`."),
        (
            spec("PLAINTEXT://a:9092", &tls, &none),
            "Remove the prefix.",
        ),
        (spec("https://a:9092", &tls, &none), "`host:port`"),
    ] {
        let error = only_error(spec);
        assert!(error.message.contains(advice), "{error}");
    }
}

#[test]
fn a_client_of_an_identity_provider_has_a_secret_or_a_token_file() {
    let spec = |secret: &Value, file: Value| {
        let oidc = json!({"tokenEndpoint": "https://login/token", "clientId": "me", "clientSecret": secret, "clientAssertionFile": file});
        let sasl = json!({"mechanism": "OAUTHBEARER", "oidc": oidc});
        connection(json!({"bootstrapServers": "a:9093", "tls": {}, "sasl": sasl}))
    };
    let secret = json!({"secretKeyRef": {"name": "kafka", "key": "secret"}});
    assert_eq!(errors(spec(&Value::Null, json!("/token"))), []);
    for (spec, code) in [
        (spec(&Value::Null, Value::Null), "MISSING_FIELD"),
        (spec(&secret, json!("/token")), "CONFLICTING_FIELDS"),
        (spec(&Value::Null, json!("token")), "INVALID_FIELD_VALUE"),
    ] {
        assert_eq!(only_error(spec).code, code);
    }
}

#[test]
fn an_azure_location_is_refused_for_its_scheme_or_its_host() {
    let at = |url: &str| {
        with(
            query("SELECT * FROM orders"),
            "checkpointLocation",
            json!(url),
        )
    };
    assert_eq!(errors(at("abfss://c@a.dfs.core.usgovcloudapi.net/x")), []);
    for (url, cause) in [
        ("abfs://c@a.dfs.core.windows.net/x", "scheme `abfs`"),
        ("wasbs://c@a.blob.core.windows.net/x", "scheme `wasbs`"),
        ("abfss://c@a/x", "not that of a storage account"),
    ] {
        let error = only_error(at(url));
        assert_eq!(error.code, "INVALID_LOCATION");
        assert!(error.message.contains(cause), "{error}");
    }
}
