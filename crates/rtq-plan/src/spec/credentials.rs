//! Finds credentials written out in a spec, which anyone who may read the resource could see.
//! No message here repeats a value.

use std::collections::BTreeMap;

use url::Url;

use crate::report::Report;

pub(super) const LITERAL_CREDENTIAL: &str = "LITERAL_CREDENTIAL";
pub(super) const USE_A_SECRET: &str =
    "Put it in a Secret, and give it to the pods in `spec.pod.env` by `secretKeyRef`.";

/// Whether a setting of librdkafka or the object store, or an environment variable, holds a secret.
pub(super) fn names_a_secret(name: &str) -> bool {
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

pub(super) fn is_url_with_password(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| url.password().is_some())
}

/// Refuses the entries of `field` that hold a credential.
pub(super) fn check_settings(
    field: &str,
    settings: &BTreeMap<String, String>,
    advice: &str,
    report: &mut Report,
) {
    for (name, value) in settings {
        if names_a_secret(name) || is_url_with_password(value) {
            let message = format!(
                "`{name}` holds a credential, which can't be written in the query. {advice}"
            );
            report.error(LITERAL_CREDENTIAL, format!("{field}[{name}]"), message);
        }
    }
}
