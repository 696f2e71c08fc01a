//! HTTP requests to a registry, and the faults that keep one from being answered.
//!
//! A response is never quoted: what answers at the address may echo the credentials.

use std::error::Error;
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Certificate, RequestBuilder, StatusCode};
use rtq_api::{Fault, SchemaRegistry};
use serde_json::Value;
use tokio::runtime::Runtime;
use url::Url;

use crate::Secrets;

const MEDIA_TYPE: &str = "application/vnd.schemaregistry.v1+json";
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_RESPONSE_BYTES: usize = 4 << 20;

/// It has the Secrets' values of when it was opened, so it serves one piece of work.
pub(super) struct Client {
    http: reqwest::Client,
    runtime: Runtime,
    base: Url,
    login: Option<(String, String)>,
}

pub(super) enum Answer {
    Found(Value),
    /// The registry's own answer that it lacks the subject, the version or the schema.
    Missing,
    /// A schema that was sent is incompatible (409) or invalid (422).
    Refused(StatusCode),
}

impl Client {
    pub fn open(registry: &SchemaRegistry, secrets: &Secrets) -> Result<Self, Fault> {
        let unusable = |error: &dyn Error| {
            let message = format!("Can't make a client of {}: {error}.", registry.url);
            Fault::outage(rtq_codes::SCHEMA_REGISTRY_UNAVAILABLE, message)
        };
        let base = Url::parse(&registry.url).map_err(|error| unusable(&error))?;
        let builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(TIMEOUT);
        let builder = match &registry.ca {
            Some(ca) => builder.tls_certs_only(certificates(&secrets.text(ca)?)?),
            // An image need have no CA certificates to use plain HTTP.
            None if base.scheme() == "http" => builder.tls_certs_only([]),
            None => builder,
        };
        let login = (registry.username.as_ref().zip(registry.password.as_ref()))
            .map(|(user, password)| Ok::<_, Fault>((secrets.text(user)?, secrets.read(password)?)));
        Ok(Self {
            http: builder.build().map_err(|error| {
                let message = format!(
                    "Can't load the CA certificates for {base}: {}. Set `schemaRegistry.ca`.",
                    root_cause(&error)
                );
                Fault::outage(rtq_codes::SCHEMA_REGISTRY_TLS_FAILED, message)
            })?,
            runtime: (tokio::runtime::Builder::new_current_thread().enable_all())
                .build()
                .map_err(|error| unusable(&error))?,
            login: login.transpose()?,
            base,
        })
    }

    /// The address of a resource. Each segment is escaped.
    pub fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }

    pub fn get(&self, url: Url) -> Result<Answer, Fault> {
        self.send(self.http.get(url))
    }

    pub fn post(&self, url: Url, body: &Value) -> Result<Answer, Fault> {
        let request = self.http.post(url).header(CONTENT_TYPE, MEDIA_TYPE);
        self.send(request.body(body.to_string()))
    }

    pub fn no_subject(&self, subject: &str, advice: &str) -> Fault {
        let message = format!(
            "The Schema Registry at {} has no subject `{subject}`. {advice}",
            self.base
        );
        Fault::terminal(rtq_codes::SCHEMA_SUBJECT_NOT_FOUND, message)
    }

    /// For an answer that lacks what the API promises.
    pub fn unexpected(&self) -> Fault {
        self.outage(
            rtq_codes::SCHEMA_REGISTRY_UNAVAILABLE,
            "doesn't answer as Confluent's API does. Check `schemaRegistry.url`, and its path.",
        )
    }

    fn outage(&self, code: &str, what: &str) -> Fault {
        Fault::outage(code, format!("The Schema Registry at {} {what}", self.base))
    }

    fn send(&self, mut request: RequestBuilder) -> Result<Answer, Fault> {
        if let Some((user, password)) = &self.login {
            request = request.basic_auth(user, Some(password));
        }
        let (status, body) = self.runtime.block_on(self.exchange(request))?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        match status {
            StatusCode::OK if body.is_object() => Ok(Answer::Found(body)),
            // A proxy's 404, or that of a wrong path, must not make records bad.
            StatusCode::NOT_FOUND if matches!(body["error_code"].as_i64(), Some(40401..=40403)) => {
                Ok(Answer::Missing)
            }
            StatusCode::OK | StatusCode::NOT_FOUND => Err(self.unexpected()),
            StatusCode::CONFLICT | StatusCode::UNPROCESSABLE_ENTITY => Ok(Answer::Refused(status)),
            StatusCode::UNAUTHORIZED => Err(self.outage(
                rtq_codes::SCHEMA_REGISTRY_AUTHENTICATION_FAILED,
                match self.login {
                    Some(_) => "refused the user name or the password. Check them in their Secret.",
                    None => "needs a login. Set `schemaRegistry.username` and `password`.",
                },
            )),
            StatusCode::FORBIDDEN => Err(self.outage(
                rtq_codes::SCHEMA_REGISTRY_ACCESS_DENIED,
                "denied the request. The user must be allowed to read schemas, and a sink's to register its own.",
            )),
            other => Err(self.outage(rtq_codes::SCHEMA_REGISTRY_UNAVAILABLE, &format!("answered {other}."))),
        }
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<(StatusCode, Vec<u8>), Fault> {
        let request = request.header(ACCEPT, format!("{MEDIA_TYPE}, application/json"));
        let mut response = request.send().await.map_err(|it| self.unreachable(&it))?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|it| self.unreachable(&it))? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_RESPONSE_BYTES {
                let limit = MAX_RESPONSE_BYTES >> 20;
                let what = format!("answered with more than the limit of {limit} MiB.");
                return Err(self.outage(rtq_codes::SCHEMA_REGISTRY_UNAVAILABLE, &what));
            }
        }
        Ok((response.status(), body))
    }

    fn unreachable(&self, error: &reqwest::Error) -> Fault {
        let cause = root_cause(error);
        match cause.is::<rustls::Error>() {
            true => self.outage(
                rtq_codes::SCHEMA_REGISTRY_TLS_FAILED,
                &format!("failed the TLS handshake: {cause}. Check `schemaRegistry.url` and `ca`."),
            ),
            false => self.outage(
                rtq_codes::SCHEMA_REGISTRY_UNAVAILABLE,
                &format!("can't be reached: {cause}."),
            ),
        }
    }
}

fn certificates(pem: &str) -> Result<Vec<Certificate>, Fault> {
    (Certificate::from_pem_bundle(pem.as_bytes()).ok())
        .filter(|certificates| !certificates.is_empty())
        .ok_or_else(|| {
            Fault::outage(
                rtq_codes::SCHEMA_REGISTRY_TLS_FAILED,
                "`schemaRegistry.ca` is not a PEM certificate.",
            )
        })
}

fn root_cause<'a>(mut error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    loop {
        // An I/O error's `source` passes over the error that it wraps.
        let inner: Option<&(dyn Error + 'static)> = match error.downcast_ref::<std::io::Error>() {
            Some(io) => io.get_ref().map(|inner| inner as _),
            None => error.source(),
        };
        match inner {
            Some(inner) => error = inner,
            None => return error,
        }
    }
}
