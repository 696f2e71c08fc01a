//! Azure Event Hubs' Kafka endpoint, from a connection string.

use rtq_api::{EventHubs, Fault};
use url::Url;

use crate::Secrets;

const KAFKA_PORT: u16 = 9093;
const USERNAME: &str = "$ConnectionString";

/// The service closes the connection at a request of more than 1,046,528 bytes.
pub(in crate::kafka) const MAX_RECORD_BYTES: usize = 1_000_000;

/// Azure drops a connection that has been idle for 240 s, and may take 20 s over a request.
pub(in crate::kafka) const DEFAULTS: &[(&str, &str)] = &[
    ("socket.keepalive.enable", "true"),
    ("connections.max.idle.ms", "180000"),
    ("metadata.max.age.ms", "180000"),
    ("request.timeout.ms", "60000"),
    ("socket.timeout.ms", "60000"),
];

/// The broker that the connection string leads to.
pub fn address(hubs: &EventHubs, secrets: &Secrets) -> Result<String, Fault> {
    read(hubs, secrets).map(|(address, _)| address)
}

pub(super) fn login(hubs: &EventHubs, secrets: &Secrets) -> Result<(String, String), Fault> {
    read(hubs, secrets).map(|(_, whole)| (USERNAME.to_owned(), whole))
}

fn read(hubs: &EventHubs, secrets: &Secrets) -> Result<(String, String), Fault> {
    let whole = secrets.read(&hubs.connection_string)?.trim().to_owned();
    let part = |name: &str| {
        let mut parts = whole.split(';').filter_map(|part| part.split_once('='));
        let (_, value) = parts.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
        Some(value.trim())
    };
    let has_key = part("SharedAccessKeyName")
        .and(part("SharedAccessKey"))
        .is_some();
    let endpoint = part("Endpoint").and_then(|text| Url::parse(text).ok());
    let address = endpoint
        .filter(|url| has_key && url.scheme() == "sb")
        .and_then(|url| {
            Some(format!(
                "{}:{}",
                url.host_str()?,
                url.port().unwrap_or(KAFKA_PORT)
            ))
        });
    let address = address.ok_or_else(|| {
        let message = format!(
            "The value of {} is not a connection string of Event Hubs, which reads \
             `Endpoint=sb://NAMESPACE.servicebus.windows.net/;SharedAccessKeyName=...;SharedAccessKey=...`.",
            hubs.connection_string.secret_key_ref
        );
        Fault::outage(rtq_codes::SECRET_UNUSABLE, message)
    })?;
    Ok((address, whole))
}
