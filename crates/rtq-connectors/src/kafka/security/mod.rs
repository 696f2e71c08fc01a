//! A connection's encryption and login, with the values of its Secrets.
//!
//! librdkafka takes a new password or token while it runs, which `renewal` hands it. It takes
//! certificates only when a client is made, so `certificates` tells a worker when to start again.

mod certificates;
mod diagnosis;
pub mod event_hubs;
mod msk;
mod oidc;
mod renewal;
mod token;
mod token_cache;

use rdkafka::ClientConfig;
use rtq_api::{Fault, KafkaConnection, KafkaSasl, SaslMechanism};

pub use certificates::CertificateWatch;
pub(super) use diagnosis::Diagnosis;
pub(super) use renewal::Renewal;

use self::certificates::Certificates;
use crate::Secrets;

/// Adds the address, the certificates and the password to a client's settings.
pub(super) fn configure(
    config: &mut ClientConfig,
    connection: &KafkaConnection,
    secrets: &Secrets,
) -> Result<(), Fault> {
    let protocol = connection.stated_protocol();
    config.set(
        "security.protocol",
        protocol.as_deref().unwrap_or(connection.protocol()),
    );
    if let Some(tls) = &connection.tls {
        Certificates::read(tls, secrets)?.configure(config);
    }
    if let (Some(hubs), None) = (&connection.event_hubs, &connection.bootstrap_servers) {
        config.set("bootstrap.servers", event_hubs::address(hubs, secrets)?);
    }
    let mechanism = match connection.mechanism() {
        Some(SaslMechanism::AwsMskIam) => Some(SaslMechanism::OauthBearer),
        None if connection.event_hubs.is_some() => Some(SaslMechanism::Plain),
        mechanism => mechanism,
    };
    if let Some(mechanism) = mechanism {
        // Given both names of this setting, librdkafka would take whichever came last.
        config.remove("sasl.mechanism");
        config.set("sasl.mechanisms", mechanism.name());
    }
    if let Some((username, password)) = read_login(connection, secrets)? {
        config.set("sasl.username", username);
        config.set("sasl.password", password);
    }
    Ok(())
}

fn uses_tokens(connection: &KafkaConnection) -> bool {
    use SaslMechanism::{AwsMskIam, OauthBearer};
    matches!(connection.mechanism(), Some(OauthBearer | AwsMskIam))
}

/// The user name and the password as they are now, if the connection logs in with those.
fn read_login(
    connection: &KafkaConnection,
    secrets: &Secrets,
) -> Result<Option<(String, String)>, Fault> {
    if let Some(hubs) = &connection.event_hubs {
        return event_hubs::login(hubs, secrets).map(Some);
    }
    match &connection.sasl {
        Some(KafkaSasl {
            username: Some(username),
            password: Some(password),
            ..
        }) if !uses_tokens(connection) => {
            Ok(Some((secrets.text(username)?, secrets.read(password)?)))
        }
        _ => Ok(None),
    }
}
