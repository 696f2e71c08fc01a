//! Why librdkafka refuses a client's settings.

use rdkafka::error::KafkaError;
use rtq_api::Fault;

/// Explains why librdkafka would not make a client.
pub(super) fn refused(error: KafkaError) -> Fault {
    if let Some(fault) = explain_unusable(&error) {
        return fault;
    }
    invalid(match error {
        // The error's own text would add the value, which may be a secret.
        KafkaError::ClientConfig(_, reason, _, _) | KafkaError::ClientCreation(reason) => reason,
        other => other.to_string(),
    })
}

pub(super) fn invalid(reason: String) -> Fault {
    let message = format!(
        "the Kafka properties can't be used: {}",
        reason.trim_end_matches('\0')
    );
    Fault::terminal(rtq_codes::KAFKA_INVALID_PROPERTY, message)
}

/// Says which certificate or key kept librdkafka from making a client, if one did.
fn explain_unusable(error: &KafkaError) -> Option<Fault> {
    const CAUSES: [(&str, &str); 5] = [
        (
            "key values mismatch",
            "`tls.key` is not the key of `tls.certificate`",
        ),
        (
            "Private key check",
            "`tls.key` is not the key of `tls.certificate`",
        ),
        (
            "ssl.ca.pem",
            "`tls.ca` is not a list of certificates in PEM",
        ),
        (
            "ssl.certificate.pem",
            "`tls.certificate` is not a certificate in PEM, or is too weak",
        ),
        (
            "ssl.key.pem",
            "`tls.key` is not a private key in PEM, or needs another `tls.keyPassword`",
        ),
    ];
    let KafkaError::ClientCreation(reason) = error else {
        return None;
    };
    let (_, cause) = CAUSES.iter().find(|(sign, _)| reason.contains(sign))?;
    let message = format!("Kafka's {cause}");
    Some(Fault::outage(rtq_codes::KAFKA_CERTIFICATE_INVALID, message))
}
