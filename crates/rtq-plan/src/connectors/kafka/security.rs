//! Checks a Kafka connection's `tls`, `sasl` and `eventHubs`. No message here repeats a value.

use rtq_api::{KafkaConnection, KafkaSasl, KafkaTls, Oidc, SaslMechanism, TextOrSecret};
use url::Url;

use crate::fields::credentials::check_encrypted;
use crate::report::{Report, quoted};

/// Checks what one part of the spec says.
pub(super) fn check(field: &str, connection: &KafkaConnection, report: &mut Report) {
    if let Some(tls) = &connection.tls {
        check_tls(&format!("{field}.tls"), tls, report);
    }
    if let Some(sasl) = &connection.sasl {
        let field = format!("{field}.sasl");
        match connection.mechanism() {
            Some(mechanism) => check_sasl(&field, mechanism, sasl, report),
            None => {
                let names = quoted(SaslMechanism::ALL.map(SaslMechanism::name));
                report.invalid(format!("{field}.mechanism"), format!("Use one of {names}."));
            }
        }
    }
}

/// Checks that the parts of a merged connection fit together, and fills in MSK's region. `field` is
/// where its login is written.
pub(super) fn settle(field: &str, connection: &mut KafkaConnection, report: &mut Report) {
    let (has_sasl, has_hubs) = (connection.sasl.is_some(), connection.event_hubs.is_some());
    let (protocol, stated) = (connection.protocol(), connection.stated_protocol());
    // Properties alone can describe a connection, and a login beside `tls`.
    let agrees = |stated: &String| match has_sasl || has_hubs {
        true => stated == protocol,
        false => connection.tls.is_none() || stated.ends_with("SSL"),
    };
    if !stated.iter().all(agrees) {
        let message = format!(
            "Remove the property `security.protocol`: the other fields ask for {protocol}."
        );
        report.conflict(field, message);
    }
    check_prefixes(field, connection, report);
    if has_sasl && has_hubs {
        report.conflict(
            field,
            "`eventHubs` logs in with its connection string. Remove `sasl`.",
        );
    }
    let sasl_field = format!("{field}.sasl");
    let is_exposed = !connection.is_encrypted() && stated.is_none();
    match connection.mechanism() {
        Some(SaslMechanism::Plain | SaslMechanism::OauthBearer) if is_exposed => report.error(
            rtq_codes::KAFKA_LOGIN_NOT_ENCRYPTED,
            sasl_field,
            "The password or token would cross the network unencrypted. Add `tls: {}`, with a `ca` if it is private. If that is what you want, set the property `security.protocol: SASL_PLAINTEXT`.",
        ),
        Some(SaslMechanism::ScramSha256 | SaslMechanism::ScramSha512) if is_exposed => report.warn(
            rtq_codes::KAFKA_LOGIN_NOT_ENCRYPTED,
            sasl_field,
            "SCRAM doesn't send the password, but an eavesdropper can test guesses at it, and read the records. Add `tls: {}`, or set the property `security.protocol: SASL_PLAINTEXT`.",
        ),
        Some(SaslMechanism::AwsMskIam) => {
            let shown = connection.bootstrap_servers.as_deref().and_then(msk_region);
            let region = &mut connection.sasl.get_or_insert_default().region;
            *region = region.take().or(shown);
            if region.is_none() {
                report.missing(
                    format!("{sasl_field}.region"),
                    "The brokers' names don't show the cluster's AWS region. Set `region`.",
                );
            }
        }
        _ => {}
    }
}

/// An address may start with a protocol, but only the other fields choose it.
fn check_prefixes(field: &str, connection: &KafkaConnection, report: &mut Report) {
    let stated = connection.stated_protocol();
    let used = stated.as_deref().unwrap_or(connection.protocol());
    let servers = connection.bootstrap_servers.as_deref().unwrap_or_default();
    let mut prefixes = servers.split(',').filter_map(|it| split_protocol(it).0);
    let Some(prefix) = prefixes.find(|prefix| *prefix != used) else {
        return;
    };
    let lacks = |part| prefix.contains(part) && !used.contains(part);
    let advice = match (lacks("SSL"), lacks("SASL")) {
        (true, true) => "Add `tls: {}` and `sasl`",
        (true, false) => "Add `tls: {}`",
        (false, true) => "Add `sasl`",
        (false, false) => "Remove the prefix",
    };
    let message = format!(
        "An address in `bootstrapServers` starts with `{prefix}://`, but the other fields ask for {used}. {advice}."
    );
    report.conflict(field, message);
}

/// The protocol that leads a broker's address, if one does, and the rest.
pub(super) fn split_protocol(address: &str) -> (Option<&'static str>, &str) {
    let address = address.trim();
    let split = address.split_once("://").and_then(|(prefix, rest)| {
        let mut protocols = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"].into_iter();
        Some((
            Some(protocols.find(|it| it.eq_ignore_ascii_case(prefix))?),
            rest,
        ))
    });
    split.unwrap_or((None, address))
}

/// MSK's names end in `kafka.REGION.amazonaws.com`, or `kafka-serverless.REGION.amazonaws.com`.
fn msk_region(servers: &str) -> Option<String> {
    let (host, _) = servers.split_once(".amazonaws.com")?;
    let mut labels = host.rsplit('.');
    let region = labels.next().filter(|label| is_region(label))?;
    labels
        .next()?
        .starts_with("kafka")
        .then(|| region.to_owned())
}

fn is_region(text: &str) -> bool {
    let is_legal = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !text.is_empty() && text.chars().all(is_legal)
}

fn check_tls(field: &str, tls: &KafkaTls, report: &mut Report) {
    check_pem(format!("{field}.ca"), &tls.ca, report);
    check_pem(format!("{field}.certificate"), &tls.certificate, report);
    let needs_key = tls.certificate.is_some() || tls.key_password.is_some();
    if needs_key && tls.key.is_none() {
        report.missing(
            format!("{field}.key"),
            "Mutual TLS needs the certificate's private `key`.",
        );
    }
    if tls.key.is_some() && tls.certificate.is_none() {
        report.missing(
            format!("{field}.certificate"),
            "Mutual TLS needs the key's `certificate`.",
        );
    }
}

fn check_pem(field: String, value: &Option<TextOrSecret>, report: &mut Report) {
    let Some(TextOrSecret::Text(text)) = value else {
        return;
    };
    if text.contains("PRIVATE KEY-----") {
        let message = "This holds a private key, which can't be written in the query. Put it in a Secret, and refer to it from `tls.key`.";
        report.error(rtq_codes::LITERAL_CREDENTIAL, field, message);
    } else if !text.contains("-----BEGIN CERTIFICATE-----") {
        report.invalid(
            field,
            "Write the certificate itself, from `-----BEGIN CERTIFICATE-----` on, or `{secretKeyRef: {name, key}}`.",
        );
    }
}

fn check_sasl(field: &str, mechanism: SaslMechanism, sasl: &KafkaSasl, report: &mut Report) {
    let (needed, allowed): (&[&str], _) = match mechanism {
        SaslMechanism::OauthBearer => (&["oidc"], None),
        // They are an access key, without which the pod's own identity is used.
        SaslMechanism::AwsMskIam if sasl.username.is_none() && sasl.password.is_none() => {
            (&[], Some("region"))
        }
        SaslMechanism::AwsMskIam => (&["username", "password"], Some("region")),
        _ => (&["username", "password"], None),
    };
    let mechanism = mechanism.name();
    for (name, is_set) in [
        ("username", sasl.username.is_some()),
        ("password", sasl.password.is_some()),
        ("oidc", sasl.oidc.is_some()),
        ("region", sasl.region.is_some()),
    ] {
        let field = format!("{field}.{name}");
        match (needed.contains(&name), is_set) {
            (true, false) => report.missing(field, format!("{mechanism} needs `{name}`.")),
            (false, true) if allowed != Some(name) => report.conflict(
                field,
                format!("{mechanism} has no use for `{name}`. Remove it."),
            ),
            _ => {}
        }
    }
    if !sasl.region.as_deref().is_none_or(is_region) {
        report.invalid(
            format!("{field}.region"),
            "Write an AWS region, such as `eu-west-1`.",
        );
    }
    if let Some(oidc) = &sasl.oidc {
        check_oidc(&format!("{field}.oidc"), oidc, report);
    }
}

fn check_oidc(field: &str, oidc: &Oidc, report: &mut Report) {
    let endpoint = format!("{field}.tokenEndpoint");
    match Url::parse(&oidc.token_endpoint) {
        Ok(url) if url.password().is_some() || !url.username().is_empty() => report.error(
            rtq_codes::LITERAL_CREDENTIAL,
            endpoint,
            "A URL can't hold a user or a password. Set `clientId` and `clientSecret`.",
        ),
        Ok(url) if ["https", "http"].contains(&url.scheme()) => {
            let what = "The client's secret and its tokens";
            check_encrypted(&endpoint, url.as_str(), oidc.allow_http, what, report);
        }
        _ => report.invalid(
            endpoint,
            "Write the provider's token URL, from `https://` on.",
        ),
    }
    let proofs = [
        ("clientSecret", oidc.client_secret.is_some()),
        ("clientAssertionFile", oidc.client_assertion_file.is_some()),
    ];
    report.one_of(field, &proofs);
    if !(oidc.client_assertion_file.iter()).all(|path| path.starts_with('/')) {
        report.invalid(
            format!("{field}.clientAssertionFile"),
            "Write the file's absolute path in the pod, such as `/var/run/secrets/azure/tokens/azure-identity-token`.",
        );
    }
    check_pem(format!("{field}.ca"), &oidc.ca, report);
    // RFC 7628 has no way to escape other characters.
    for (name, value) in &oidc.extensions {
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic());
        if !is_name || name == "auth" || !value.chars().all(|c| matches!(c, ' '..='~')) {
            report.invalid(
                format!("{field}.extensions[{name}]"),
                "An extension's name is letters, and not `auth`. Its value is printable ASCII.",
            );
        }
    }
}
