//! Everything that can go wrong with a checkpoint store. No message holds a credential or a key.

use std::error::Error;
use std::io::{self, ErrorKind};

pub type Result<T, E = StateError> = std::result::Result<T, E>;

const GO_BACK: &str =
    "set reset.toCheckpoint, with a new id, to a checkpoint that `rtq checkpoints --verify` lists";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StateError {
    #[error("the location can't be used: {cause}")]
    InvalidLocation { cause: String },
    #[error("could not {action} {file}: {cause}")]
    Unavailable {
        action: &'static str,
        file: String,
        cause: String,
    },
    #[error(
        "could not write {file}: the volume is full; shorten checkpoint.retain, or enlarge the volume"
    )]
    Full { file: String },
    #[error("not allowed to {action} {file}: {cause}; check the credentials and their rights")]
    AccessDenied {
        action: &'static str,
        file: String,
        cause: String,
    },
    #[error(
        "{location} does not honour create-only writes (If-None-Match), without which two runs could both commit; use a store that does"
    )]
    NoCreateOnly { location: String },
    #[error("{file} is damaged: {cause}; restore the file, or {GO_BACK}")]
    Corrupt { file: String, cause: String },
    #[error("{file} is missing; restore the file, or {GO_BACK}")]
    Missing { file: String },
    #[error(
        "{witness} shows that checkpoint {batch_id} was committed, but no manifest that recent is there; restore the deleted files, or {GO_BACK}"
    )]
    ManifestLost { witness: String, batch_id: u64 },
    #[error(
        "{file} has a format version that this release can't read; use the release that wrote it, or a later one"
    )]
    UnsupportedVersion { file: String },
    #[error(
        "{location} retains no checkpoint {batch_id}; `rtq checkpoints` lists those that it does"
    )]
    NoSuchCheckpoint { location: String, batch_id: u64 },
    #[error("{location} holds no checkpoint to start from")]
    NothingToImport { location: String },
    #[error(
        "{location} belongs to the query {owner}; give this one a location of its own, with reset.fromLocation to start from that query's state"
    )]
    OwnedByAnother { location: String, owner: String },
    #[error(
        "{location} is in use by another running {owner} (UID {uid}); this one starts when that one has stopped"
    )]
    InUse {
        location: String,
        owner: String,
        uid: String,
    },
    #[error(
        "{location} was taken over by a later {owner} (UID {uid}); delete this one, or recreate it to take the location back"
    )]
    Superseded {
        location: String,
        owner: String,
        uid: String,
    },
    #[error(
        "roster generation {generation} can't claim {location}, which generation {newer} has claimed"
    )]
    StaleRoster {
        location: String,
        generation: u64,
        newer: u64,
    },
    #[error("a later run of the query has claimed {location}, so this one stopped")]
    Fenced { location: String },
    #[error("the lease on {location} was not renewed in time: {cause}")]
    LeaseLapsed { location: String, cause: String },
    #[error("the claim on {location} was given up")]
    Released { location: String },
    #[error("{file} has {bytes} bytes, more than the limit of {limit}")]
    TooLarge {
        file: String,
        bytes: u64,
        limit: u64,
    },
    #[error("checkpointing failed inside rtq: {cause}")]
    Internal { cause: String },
}

impl StateError {
    pub fn code(&self) -> &'static str {
        match self {
            Self::InvalidLocation { .. } => rtq_codes::INVALID_LOCATION,
            Self::Unavailable { .. } => rtq_codes::STORE_UNAVAILABLE,
            Self::Full { .. } => rtq_codes::STORE_FULL,
            Self::AccessDenied { .. } => rtq_codes::STORE_ACCESS_DENIED,
            Self::NoCreateOnly { .. } => rtq_codes::STORE_NOT_SUPPORTED,
            Self::Corrupt { .. } => rtq_codes::CHECKPOINT_CORRUPT,
            Self::Missing { .. } | Self::ManifestLost { .. } => rtq_codes::CHECKPOINT_FILE_MISSING,
            Self::UnsupportedVersion { .. } => rtq_codes::CHECKPOINT_VERSION_NOT_SUPPORTED,
            Self::NoSuchCheckpoint { .. } | Self::NothingToImport { .. } => {
                rtq_codes::CHECKPOINT_NOT_FOUND
            }
            Self::OwnedByAnother { .. } => rtq_codes::CHECKPOINT_OWNED_BY_ANOTHER_QUERY,
            Self::InUse { .. } => rtq_codes::CHECKPOINT_IN_USE,
            Self::Superseded { .. } => rtq_codes::CHECKPOINT_TAKEN_OVER,
            Self::StaleRoster { .. } => rtq_codes::CHECKPOINT_STALE_ROSTER,
            Self::Fenced { .. } => rtq_codes::CHECKPOINT_FENCED,
            Self::LeaseLapsed { .. } => rtq_codes::CHECKPOINT_LEASE_LAPSED,
            Self::Released { .. } => rtq_codes::CHECKPOINT_RELEASED,
            Self::TooLarge { .. } => rtq_codes::OBJECT_TOO_LARGE,
            Self::Internal { .. } => rtq_codes::INTERNAL_ERROR,
        }
    }

    /// Whether a stored file is damaged or gone.
    pub fn is_damage(&self) -> bool {
        matches!(
            self,
            Self::Corrupt { .. } | Self::Missing { .. } | Self::ManifestLost { .. }
        )
    }

    /// Whether trying again later may succeed with nothing changed in the query.
    pub fn is_outage(&self) -> bool {
        matches!(
            self,
            Self::Unavailable { .. }
                | Self::Full { .. }
                | Self::AccessDenied { .. }
                | Self::InUse { .. }
                | Self::LeaseLapsed { .. }
                | Self::Released { .. }
        )
    }
}

impl From<tokio::task::JoinError> for StateError {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Internal {
            cause: error.to_string(),
        }
    }
}

pub(crate) fn is_full(error: &object_store::Error) -> bool {
    std::iter::successors(Some::<&dyn Error>(error), |&error| error.source())
        .filter_map(|error| error.downcast_ref::<io::Error>())
        .any(|error| {
            matches!(
                error.kind(),
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded
            )
        })
}

/// The root cause of a store's error, without URLs or the response's body: the first can carry a
/// signature, and the second can quote the request's key and token.
pub(crate) fn safe_cause(error: &object_store::Error) -> String {
    let mut root: &dyn Error = error;
    while let Some(source) = root.source() {
        root = source;
    }
    let text = root.to_string();
    if let Some((_, response)) = text.split_once("status code: ") {
        let status = response.split(':').next().unwrap_or_default();
        let code = response
            .split_once("<Code>")
            .and_then(|(_, rest)| rest.split_once("</Code>"));
        return match code {
            Some((code, _)) => format!("HTTP {status} ({code})"),
            None => format!("HTTP {status}"),
        };
    }
    let before_body = text.split(['<', '{', '\n']).next().unwrap_or_default();
    let words: Vec<_> = before_body
        .split_whitespace()
        .filter(|word| !word.contains("://"))
        .collect();
    words.join(" ")
}
