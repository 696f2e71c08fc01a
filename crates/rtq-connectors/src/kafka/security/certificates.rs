//! A connection's certificates, and when they have been rotated.

use rdkafka::ClientConfig;
use rdkafka::types::RDKafkaType;
use rtq_api::{Credential, Fault, KafkaTls, RealTimeQuerySpec, TextOrSecret};

use crate::Secrets;
use crate::kafka::config_error;
use crate::kafka::native::Client;

/// librdkafka's settings, with their values.
#[derive(PartialEq)]
pub(super) struct Certificates([(&'static str, Option<String>); 4]);

impl Certificates {
    pub fn read(tls: &KafkaTls, secrets: &Secrets) -> Result<Self, Fault> {
        let text = |it: &Option<TextOrSecret>| it.as_ref().map(|it| secrets.text(it)).transpose();
        let secret = |it: &Option<Credential>| it.as_ref().map(|it| secrets.read(it)).transpose();
        Ok(Self([
            ("ssl.ca.pem", text(&tls.ca)?),
            ("ssl.certificate.pem", text(&tls.certificate)?),
            ("ssl.key.pem", secret(&tls.key)?),
            ("ssl.key.password", secret(&tls.key_password)?),
        ]))
    }

    pub fn configure(&self, config: &mut ClientConfig) {
        for (name, value) in &self.0 {
            if let Some(value) = value {
                config.set(*name, value);
            }
        }
    }

    /// Makes a client that has no brokers.
    fn try_out(&self) -> Result<(), Fault> {
        let mut config = ClientConfig::new();
        self.configure(config.set("security.protocol", "SSL"));
        let client = Client::new(&config, RDKafkaType::RD_KAFKA_PRODUCER);
        client.map(drop).map_err(config_error::refused)
    }
}

/// The certificates of all of a query's Kafka connections, as they were last seen.
pub struct CertificateWatch {
    secrets: Secrets,
    seen: Vec<(KafkaTls, Option<Certificates>)>,
}

impl CertificateWatch {
    /// Must come before the connections are opened, so that no change falls between the two.
    pub fn new(spec: &RealTimeQuerySpec, secrets: Secrets) -> Self {
        let own = spec.kafka_connections().map(|(_, connection)| connection);
        let seen = (spec.kafka.clone().into_iter().chain(own))
            .filter_map(|connection| connection.tls)
            .map(|tls| (tls.clone(), Certificates::read(&tls, &secrets).ok()))
            .collect();
        Self { secrets, seen }
    }

    /// Whether there are new ones since the last call. Those in use are better than missing or
    /// broken ones, which therefore don't count.
    pub fn has_rotated(&mut self) -> bool {
        self.seen.iter_mut().any(|(tls, seen)| {
            let now = Certificates::read(tls, &self.secrets).ok();
            let Some(now) = now.filter(|now| Some(now) != seen.as_ref()) else {
                return false;
            };
            (seen.insert(now).try_out())
                .inspect_err(|fault| tracing::warn!("keeping the last certificates: {fault}"))
                .is_ok()
        })
    }
}
