//! The one error type of this crate.

/// Why a schema, an option or some data was refused. The message never quotes a record's contents.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FormatError {
    /// Spark's error condition, or one in that style.
    pub code: &'static str,
    pub message: String,
}

impl FormatError {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
        }
    }
}
