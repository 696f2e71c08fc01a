//! The end of a run's log, read before its pods are deleted.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::LogParams;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::names;
use crate::text::shortened;

const MAX_LINES: usize = 20;
const MAX_LINE_BYTES: usize = 500;
/// More are read than kept, as rows of the console sink and Python's output are among them.
const LINES_READ: i64 = 200;
const BYTES_READ: i64 = 1 << 20;
/// The kubelet serves the log, and its node may be gone.
const TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
struct Line {
    timestamp: jiff::Timestamp,
    level: String,
    message: String,
    target: String,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

/// Nothing if the log can't be read, which must not hold up the run's end.
pub(crate) async fn read(pods: &Api<Pod>, name: &str) -> Vec<String> {
    let params = LogParams {
        container: Some(names::CONTAINER.to_owned()),
        tail_lines: Some(LINES_READ),
        limit_bytes: Some(BYTES_READ),
        ..LogParams::default()
    };
    let error = match tokio::time::timeout(TIMEOUT, pods.logs(name, &params)).await {
        Ok(Ok(log)) => return tail(&log),
        Ok(Err(error)) => error.to_string(),
        Err(late) => late.to_string(),
    };
    tracing::warn!(pod = name, error, "could not read the log of a run");
    Vec::new()
}

/// The last lines that rtq itself wrote. The others may hold a record's contents, which status must not.
pub fn tail(log: &str) -> Vec<String> {
    let lines = (log.lines().rev()).filter_map(|line| serde_json::from_str::<Line>(line).ok());
    let own =
        lines.filter(|it| it.target.starts_with("rtq") && !it.target.starts_with("rtq_python"));
    let mut tail: Vec<_> = own.take(MAX_LINES).map(text).collect();
    tail.reverse();
    tail
}

fn text(line: Line) -> String {
    let mut text = format!("{:.0} {} {}", line.timestamp, line.level, line.message);
    for (name, value) in line.fields {
        text += &format!(" {name}={value}");
    }
    shortened(&text, MAX_LINE_BYTES)
}
