//! A client's thread for its login: it hands over a rotated password, or a token that is due.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rtq_api::{Fault, KafkaConnection, KafkaSasl};

use super::token::{self, Token};
use super::token_cache;
use super::{Diagnosis, read_login, uses_tokens};
use crate::kafka::native::{Client, WeakClient};
use crate::{Secrets, threads};

const INTERVAL: Duration = Duration::from_millis(500);
/// Spares an identity provider that is down, or whose tokens Kafka refuses.
const BETWEEN_TOKENS: Duration = Duration::from_secs(2);

pub(in crate::kafka) struct Renewal {
    client: WeakClient,
    connection: KafkaConnection,
    secrets: Secrets,
    password: Option<(String, String)>,
    token: Option<Token>,
    /// When a token was last asked for.
    asked: Instant,
    is_due: bool,
}

impl Renewal {
    /// Gives the client its first token, if it needs one. The thread ends when the client is gone.
    pub fn start(
        client: &Client,
        connection: &KafkaConnection,
        secrets: &Secrets,
        diagnosis: Arc<Diagnosis>,
    ) -> Result<(), Fault> {
        if connection.sasl.is_none() && connection.event_hubs.is_none() {
            return Ok(());
        }
        let mut renewal = Self {
            client: client.downgrade(),
            connection: connection.clone(),
            secrets: secrets.clone(),
            password: None,
            token: None,
            asked: Instant::now(),
            is_due: false,
        };
        renewal.renew(client, &diagnosis)?;
        threads::spawn("kafka-login", move || {
            let mut last = None;
            loop {
                std::thread::sleep(INTERVAL);
                let Some(client) = renewal.client.upgrade() else {
                    return;
                };
                let fault = match renewal.renew(&client, &diagnosis) {
                    Ok(()) if renewal.is_due => continue,
                    outcome => outcome.err(),
                };
                if let Some(fault) = fault.as_ref().filter(|&it| Some(it) != last.as_ref()) {
                    tracing::warn!("can't renew the login to Kafka: {fault}");
                }
                diagnosis.note_renewal(fault.clone());
                last = fault;
            }
        })
    }

    fn renew(&mut self, client: &Client, diagnosis: &Diagnosis) -> Result<(), Fault> {
        if let Some(sasl) = self
            .connection
            .sasl
            .clone()
            .filter(|_| uses_tokens(&self.connection))
        {
            self.is_due |= client.wants_token() || diagnosis.refused_login_since(self.asked);
            let may_ask = self.token.is_none() || self.asked.elapsed() >= BETWEEN_TOKENS;
            return match self.is_due && may_ask {
                true => self.renew_token(client, &sasl),
                false => Ok(()),
            };
        }
        let now = read_login(&self.connection, &self.secrets)?;
        if let Some((username, password)) = now.as_ref().filter(|_| now != self.password) {
            client.set_password(username, password);
        }
        self.password = now;
        Ok(())
    }

    fn renew_token(&mut self, client: &Client, sasl: &KafkaSasl) -> Result<(), Fault> {
        self.asked = Instant::now();
        let token = token_cache::obtain(sasl, &self.secrets, self.token.as_ref())?;
        let extensions = sasl.oidc.iter().flat_map(|oidc| &oidc.extensions);
        if !client.set_token(&token.value, token.expires, extensions) {
            return Err(token::unavailable(
                "the one that came has expired, or is not printable text",
            ));
        }
        (self.token, self.is_due) = (Some(token), false);
        Ok(())
    }
}
