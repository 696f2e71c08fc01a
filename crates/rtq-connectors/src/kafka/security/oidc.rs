//! Asks an identity provider for a token, by OAuth's client credentials grant (RFC 6749, 4.4).
//! The client proves who it is with a secret, or with a JWT (RFC 7523, 2.2).

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::time::Duration;

use reqwest::{Certificate, Client, StatusCode, redirect};
use rtq_api::{Fault, Oidc};
use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use super::token::{Token, unavailable};
use crate::Secrets;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_ASSERTION_BYTES: u64 = 64 << 10;
const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
/// For a provider that doesn't say.
const USUAL_SECONDS: u64 = 300;
const MOST_SECONDS: u64 = 24 * 3600;
/// The rest of a refusal is the provider's own text, which may quote the request.
const ERRORS: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];

pub(super) fn request(oidc: &Oidc, secrets: &Secrets) -> Result<Token, Fault> {
    let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
    let id = secrets.text(&oidc.client_id)?;
    let assertion = oidc
        .client_assertion_file
        .as_deref()
        .map(read_assertion)
        .transpose()?;
    let mut form = vec![("grant_type", "client_credentials")];
    form.extend(oidc.scope.as_deref().map(|scope| ("scope", scope)));
    form.extend(
        oidc.audience
            .as_deref()
            .map(|audience| ("audience", audience)),
    );
    if let Some(assertion) = &assertion {
        form.extend([
            ("client_id", id.as_str()),
            ("client_assertion_type", JWT_BEARER),
            ("client_assertion", assertion),
        ]);
    }
    let mut request = client(oidc, secrets)?
        .post(&oidc.token_endpoint)
        .form(&form);
    if let Some(secret) = &oidc.client_secret {
        request = request.basic_auth(encoded(&id), Some(encoded(&secrets.read(secret)?)));
    }

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(unavailable)?;
    let (status, answer) = runtime.block_on(send(request)).map_err(unreachable)?;
    if matches!(status.as_u16(), 400 | 401 | 403) {
        let error = ERRORS.iter().find(|error| answer["error"] == **error);
        let message = format!(
            "the identity provider refuses a token for Kafka, with HTTP {status}{}; check `sasl.oidc`, and {}",
            error.map_or(String::new(), |error| format!(" ({error})")),
            match assertion {
                Some(_) => "that the client trusts the pod's service account",
                None => "its Secret",
            }
        );
        return Err(Fault::outage(rtq_codes::KAFKA_TOKEN_REFUSED, message));
    }
    let Some(value) = answer["access_token"]
        .as_str()
        .filter(|_| status.is_success())
    else {
        return Err(unavailable(format_args!(
            "`sasl.oidc.tokenEndpoint` answers HTTP {status}, with no access_token"
        )));
    };
    // Microsoft's older endpoint writes the number as text.
    let seconds = &answer["expires_in"];
    let seconds = seconds.as_u64().or_else(|| seconds.as_str()?.parse().ok());
    let seconds = seconds.unwrap_or(USUAL_SECONDS).min(MOST_SECONDS);
    Ok(Token::new(value.to_owned(), Duration::from_secs(seconds)))
}

/// The kubelet replaces the file before its token expires. No other kind of file is ever sent.
fn read_assertion(path: &str) -> Result<String, Fault> {
    let unusable = |cause: &dyn std::fmt::Display| {
        unavailable(format_args!(
            "`sasl.oidc.clientAssertionFile` {path} {cause}"
        ))
    };
    let mut bytes = Vec::new();
    (File::open(path).and_then(|file| file.take(MAX_ASSERTION_BYTES).read_to_end(&mut bytes)))
        .map_err(|error| unusable(&format_args!("can't be read: {error}")))?;
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}').trim();
    let is_base64 = |part: &str| {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "-_=".contains(c);
        !part.is_empty() && part.chars().all(is_legal)
    };
    let is_whole = (bytes.len() as u64) < MAX_ASSERTION_BYTES;
    match is_whole && text.split('.').map(is_base64).eq([true; 3]) {
        true => Ok(text.to_owned()),
        false => Err(unusable(&"doesn't hold a signed JWT of less than 64 KiB")),
    }
}

fn client(oidc: &Oidc, secrets: &Secrets) -> Result<Client, Fault> {
    let mut builder = Client::builder()
        .timeout(TIMEOUT)
        .redirect(redirect::Policy::none());
    if let Some(ca) = &oidc.ca {
        let authorities = Certificate::from_pem_bundle(secrets.text(ca)?.as_bytes()).ok();
        builder =
            builder.tls_certs_only(authorities.filter(|it| !it.is_empty()).ok_or_else(|| {
                let message = "Kafka's `sasl.oidc.ca` is not a list of certificates in PEM";
                Fault::outage(rtq_codes::KAFKA_CERTIFICATE_INVALID, message)
            })?);
    }
    builder.build().map_err(unreachable)
}

/// An answer that is too long, or is not JSON, reads as null.
async fn send(request: reqwest::RequestBuilder) -> reqwest::Result<(StatusCode, Value)> {
    let mut response = request.send().await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_ANSWER_BYTES {
            return Ok((response.status(), Value::Null));
        }
    }
    Ok((
        response.status(),
        serde_json::from_slice(&body).unwrap_or_default(),
    ))
}

fn unreachable(error: reqwest::Error) -> Fault {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&it| it.source());
    let root = causes.last().unwrap_or(&error);
    unavailable(format_args!(
        "`sasl.oidc.tokenEndpoint` can't be reached: {root}"
    ))
}
