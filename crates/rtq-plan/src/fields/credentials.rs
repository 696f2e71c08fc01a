//! Finds credentials that others could see: written out in a spec, or sent to an `http://` address.
//! No message here repeats a value.

use std::collections::BTreeMap;

use rtq_api::TextOrSecret;
use url::{Host, Url};

use crate::report::Report;

pub(crate) const USE_A_SECRET: &str =
    "Put it in a Secret, and set it in `options` as `{secretKeyRef: {name, key}}`.";

/// Whether a setting of librdkafka or the object store, or an environment variable, holds a secret.
pub(crate) fn names_a_secret(name: &str) -> bool {
    const ENDINGS: [&str; 16] = [
        "password",
        "passphrase",
        "secret",
        "secret_key",
        "token",
        "access_key",
        "account_key",
        "api_key",
        "master_key",
        "private_key",
        "sas_key",
        "key_base64",
        "key_pem",
        "connection_string",
        "jaas_config",
        "oauthbearer_config",
    ];
    let name = name.trim().to_ascii_lowercase().replace(['.', '-'], "_");
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub(crate) fn is_url_with_password(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| url.password().is_some())
}

/// Refuses to send `what` to the address at `field` in clear, unless the `allowHttp` beside it is set.
pub(crate) fn check_encrypted(
    field: &str,
    address: &str,
    allow_http: bool,
    what: &str,
    report: &mut Report,
) {
    let is_exposed = |url: Url| url.scheme() == "http" && !is_loopback(&url);
    if !allow_http && Url::parse(address).is_ok_and(is_exposed) {
        let message = format!(
            "{what} would cross the network unencrypted. Use `https://`. If that is what you want, set \
             `allowHttp: true` beside this field."
        );
        report.error(rtq_codes::CREDENTIAL_NOT_ENCRYPTED, field, message);
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// Refuses the entries of `field` that hold a credential.
pub(crate) fn check_settings<'a>(
    field: &str,
    settings: impl IntoIterator<Item = (&'a String, &'a String)>,
    advice: &str,
    report: &mut Report,
) {
    for (name, value) in settings {
        if names_a_secret(name) || is_url_with_password(value) {
            let message = format!(
                "`{name}` holds a credential, which can't be written in the query. {advice}"
            );
            report.error(
                rtq_codes::LITERAL_CREDENTIAL,
                format!("{field}[{name}]"),
                message,
            );
        }
    }
}

/// Checks the options of an object store.
pub(crate) fn check_options(
    field: &str,
    options: &BTreeMap<String, TextOrSecret>,
    report: &mut Report,
) {
    let written_out = options.iter().filter_map(|(name, value)| match value {
        TextOrSecret::Text(text) => Some((name, text)),
        TextOrSecret::Secret(_) => None,
    });
    check_settings(field, written_out, USE_A_SECRET, report);
}
