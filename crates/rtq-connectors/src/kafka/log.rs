//! Passes librdkafka's log to `tracing`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const SYSLOG_WARNING: i32 = 4;

/// With every broker down, each client reports a failed connection many times a second.
const REPEAT_AFTER: Duration = Duration::from_secs(30);

/// `facility` is the kind of line, such as `FAIL`. A warning that repeats its kind is only debug output.
pub(super) fn write(level: i32, facility: &str, line: &str) {
    // Sources and sinks share one set of properties, so each is given some that it has no use for.
    if level <= SYSLOG_WARNING && facility != "CONFWARN" && is_due(facility) {
        tracing::warn!(target: "librdkafka", "{facility} {line}");
    } else {
        tracing::debug!(target: "librdkafka", "{facility} {line}");
    }
}

fn is_due(facility: &str) -> bool {
    static LAST_WARNED: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());
    let mut last_warned = LAST_WARNED.lock();
    last_warned.retain(|_, time| time.elapsed() < REPEAT_AFTER);
    let is_due = !last_warned.contains_key(facility);
    if is_due {
        last_warned.insert(facility.to_owned(), Instant::now());
    }
    is_due
}
