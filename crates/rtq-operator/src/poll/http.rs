//! Fetching a pod's report.

use std::error::Error;
use std::io;
use std::time::Duration;

use rtq_api::worker::MAX_REPORT_BYTES;
use serde::de::DeserializeOwned;

const TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub enum Answer<T> {
    Report(T),
    /// The pod is alive, and has no report yet.
    NoContent,
    /// The pod is alive, and sent something that is too long or is no report.
    Unreadable,
    TimedOut,
    Refused,
    /// This includes an error status, which is how a mesh's proxy says that it can't reach the pod.
    Failed,
}

pub fn client() -> reqwest::Result<reqwest::Client> {
    // Users choose their pods' image, so what answers may be anything.
    reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .tls_certs_only([])
        .timeout(TIMEOUT)
        // An idle connection's buffers would take more memory than all else about its worker.
        .pool_max_idle_per_host(0)
        .build()
}

pub async fn fetch<T: DeserializeOwned>(http: &reqwest::Client, url: String) -> Answer<T> {
    let request = async {
        let response = http.get(url).send().await?.error_for_status()?;
        if response.status() == reqwest::StatusCode::NO_CONTENT {
            return Ok(Answer::NoContent);
        }
        if (response.content_length()).is_none_or(|length| length > MAX_REPORT_BYTES as u64) {
            return Ok(Answer::Unreadable);
        }
        let report = serde_json::from_slice(&response.bytes().await?);
        Ok(report.map_or(Answer::Unreadable, Answer::Report))
    };
    request.await.unwrap_or_else(|error: reqwest::Error| {
        if error.is_timeout() {
            Answer::TimedOut
        } else if is_refusal(&error) {
            Answer::Refused
        } else {
            Answer::Failed
        }
    })
}

fn is_refusal(error: &reqwest::Error) -> bool {
    std::iter::successors(error.source(), |&cause| cause.source())
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::ConnectionRefused)
}
