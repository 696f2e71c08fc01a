//! A token of OAUTHBEARER.

use std::time::{Duration, SystemTime};

use rtq_api::Fault;

#[derive(Clone, PartialEq)]
pub(super) struct Token {
    pub value: String,
    pub expires: SystemTime,
    /// librdkafka asks again when a fifth of what it was given is left, which is after this.
    pub half_spent: SystemTime,
}

impl Token {
    pub fn new(value: String, lifetime: Duration) -> Self {
        let now = SystemTime::now();
        Self {
            value,
            expires: now + lifetime,
            half_spent: now + lifetime / 2,
        }
    }
}

pub(super) fn unavailable(cause: impl std::fmt::Display) -> Fault {
    let message = format!("there is no token to log in to Kafka with: {cause}");
    Fault::outage(rtq_codes::KAFKA_TOKEN_UNAVAILABLE, message)
}
