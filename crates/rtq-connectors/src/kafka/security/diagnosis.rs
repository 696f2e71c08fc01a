//! Why a cluster doesn't answer. librdkafka retries a refused login or handshake like any lost
//! connection, so its caller sees only a timeout, and the cause comes apart from it, as an event.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::error::RDKafkaErrorCode;
use rtq_api::Fault;

use crate::kafka::native::Problem;

/// librdkafka repeats an error that lasts every 30 s.
const REMEMBERED_FOR: Duration = Duration::from_secs(40);

/// Words of librdkafka's or OpenSSL's, the code that they mean, and what Kafka does. The first
/// that fits is taken. The error's own text changes at every try, and part of it is the broker's.
const SIGNS: [(&[&str], &str, &str); 5] = [
    (
        &[
            "certificate verify failed",
            "Failed to verify broker certificate",
        ],
        rtq_codes::KAFKA_CERTIFICATE_NOT_TRUSTED,
        "shows a certificate that isn't trusted; check that `tls.ca` issued it, that it hasn't expired, \
         and that it names the host in bootstrapServers and those that the brokers advertise",
    ),
    (
        &[
            "alert certificate",
            "alert bad certificate",
            "alert unknown ca",
            "alert unsupported certificate",
        ],
        rtq_codes::KAFKA_CLIENT_CERTIFICATE_REFUSED,
        "wants a client certificate that it trusts; check `tls.certificate` and `tls.key`",
    ),
    (
        &["Unsupported SASL mechanism"],
        rtq_codes::KAFKA_AUTHENTICATION_FAILED,
        "doesn't offer this `sasl.mechanism` on this port",
    ),
    (
        &["not valid in current SASL state"],
        rtq_codes::KAFKA_AUTHENTICATION_FAILED,
        "expects no login on this port; remove `sasl`, or name another port",
    ),
    (
        &["SASL authentication error"],
        rtq_codes::KAFKA_AUTHENTICATION_FAILED,
        "refuses the login; check the credentials in `sasl` or `eventHubs`, and their Secret",
    ),
];

#[derive(Default)]
pub(in crate::kafka) struct Diagnosis(Mutex<State>);

#[derive(Default)]
struct State {
    /// Its time, its code, and what Kafka does.
    refusal: Option<(Instant, &'static str, &'static str)>,
    /// Why there is no fresh password or token.
    renewal: Option<Fault>,
}

impl Diagnosis {
    pub fn note(&self, problem: &Problem) {
        let fits = |words: &[&str]| words.iter().any(|word| problem.reason.contains(word));
        let (code, what) = match SIGNS.iter().find(|(words, ..)| fits(words)) {
            Some((_, code, what)) => (*code, *what),
            None if problem.code == RDKafkaErrorCode::SSL && !fits(&["Disconnected", "eof"]) => (
                rtq_codes::KAFKA_TLS_FAILED,
                "can't agree on TLS; check that this port speaks it, and see the log for OpenSSL's reason",
            ),
            None => return,
        };
        self.0.lock().refusal = Some((Instant::now(), code, what));
    }

    pub fn note_renewal(&self, fault: Option<Fault>) {
        self.0.lock().renewal = fault;
    }

    /// Whether a login has been refused since then.
    pub fn refused_login_since(&self, time: Instant) -> bool {
        (self.0.lock().refusal).is_some_and(|(at, code, _)| {
            at > time && code == rtq_codes::KAFKA_AUTHENTICATION_FAILED
        })
    }

    /// The likely cause of an outage of the cluster at `servers`.
    pub fn cause(&self, servers: &str) -> Option<Fault> {
        let state = self.0.lock();
        state.renewal.clone().or_else(|| {
            let (_, code, what) = state
                .refusal
                .filter(|(at, ..)| at.elapsed() < REMEMBERED_FOR)?;
            Some(Fault::outage(code, format!("Kafka at {servers} {what}")))
        })
    }
}
