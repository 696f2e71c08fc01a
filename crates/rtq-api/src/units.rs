//! Durations and quantities, as users write them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnitError {
    #[error(
        "`{0}` is not a duration. Write one such as `5 seconds`, `1 day`, `5m` or `250ms`; months and years have no fixed length."
    )]
    Duration(String),
    #[error("`{0}` is not a quantity. Write one such as `250m`, `2`, `256Mi` or `1G`.")]
    Quantity(String),
}

/// Reads a duration that isn't negative, as Spark writes it (`5 minutes`, `INTERVAL 1 HOUR`) or as
/// Kubernetes does (`1h30m`, `250ms`).
pub fn parse_duration(text: &str) -> Result<Duration, UnitError> {
    let lower = text.trim().to_lowercase();
    let span = lower
        .strip_prefix("interval ")
        .unwrap_or(&lower)
        .trim_start();
    span.parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .and_then(Duration::try_from)
        .map_err(|_| UnitError::Duration(text.to_owned()))
}

const SUFFIXES: [(&str, f64); 11] = [
    ("Ki", (1u64 << 10) as f64),
    ("Mi", (1u64 << 20) as f64),
    ("Gi", (1u64 << 30) as f64),
    ("Ti", (1u64 << 40) as f64),
    ("Pi", (1u64 << 50) as f64),
    ("m", 1e-3),
    ("k", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("P", 1e15),
];

/// Reads a Kubernetes quantity that isn't negative, in its base unit: cores or bytes.
pub fn parse_quantity(text: &str) -> Result<f64, UnitError> {
    let (number, scale) = SUFFIXES
        .iter()
        .find_map(|(suffix, scale)| Some((text.strip_suffix(suffix)?, *scale)))
        .unwrap_or((text, 1.0));
    number
        .parse::<f64>()
        .ok()
        .map(|number| number * scale)
        .filter(|value| value.is_finite() && value.is_sign_positive())
        .ok_or_else(|| UnitError::Quantity(text.to_owned()))
}
