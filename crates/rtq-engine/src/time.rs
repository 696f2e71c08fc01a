//! The wall clock, and the timeouts between workers.

use std::time::{Duration, SystemTime};

pub const HEARTBEAT: Duration = Duration::from_millis(250);
/// After this much silence a worker counts as lost, and gives its sinks no more rows.
pub const PEER_TIMEOUT: Duration = Duration::from_secs(3);

/// The wall clock, in Unix microseconds.
pub fn now() -> i64 {
    micros(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub fn micros(duration: Duration) -> i64 {
    i64::try_from(duration.as_micros()).unwrap_or(i64::MAX)
}
