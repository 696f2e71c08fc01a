//! Other crates' errors, as faults.

use std::collections::BTreeMap;
use std::fmt::Display;

use rtq_api::{Fault, TextOrSecret};
use rtq_sql::SqlError;
use rtq_state::StateError;

/// For what no input should be able to cause.
pub fn internal(error: impl Display) -> Fault {
    Fault::terminal(
        rtq_codes::INTERNAL_ERROR,
        format!("This is a bug in rtq: {error}"),
    )
}

pub fn from_sql(error: SqlError) -> Fault {
    let place = error.position.map_or_else(String::new, |position| {
        format!(" (SQL line {}, column {})", position.line, position.column)
    });
    Fault::terminal(error.code, error.message + &place)
}

pub fn from_state(error: StateError) -> Fault {
    if error.is_outage() {
        Fault::outage(error.code(), error.to_string())
    } else {
        Fault::terminal(error.code(), error.to_string())
    }
}

/// Why a store can't be opened. If a Secret may be the cause, changing that mends it.
pub fn from_opening(error: StateError, options: &BTreeMap<String, TextOrSecret>) -> Fault {
    match options
        .values()
        .any(|it| matches!(it, TextOrSecret::Secret(_)))
    {
        true => Fault::outage(error.code(), error.to_string()),
        false => from_state(error),
    }
}

pub fn peer_lost(cause: impl Display) -> Fault {
    Fault::outage(
        rtq_codes::WORKER_LOST,
        format!("The query returns to its last checkpoint: {cause}."),
    )
}

pub fn lease_expired() -> Fault {
    Fault::outage(
        rtq_codes::LEASE_EXPIRED,
        "A worker's write lease expired, as the checkpoint store or another worker was too slow to answer.",
    )
}
