//! # Checkpoints
//!
//! These codes are about `checkpointLocation` and the files in it.
//! [Checkpoints](../operate/checkpoints.md) explains who owns a location, and how to recover from
//! damage.

/// (spec, fatal, retried) The location's URL or `checkpoint.options` is not valid. Correct it. The
/// query retries only if an option comes from a Secret.
pub const INVALID_LOCATION: &str = "INVALID_LOCATION";

/// (retried) A request to the store failed, or had no answer in 4 seconds (20 for a state file or a
/// deletion). Check the endpoint and the network.
pub const STORE_UNAVAILABLE: &str = "STORE_UNAVAILABLE";

/// (retried) The store's credentials are wrong, or lack a permission. If you change a Secret that
/// `pod.env` uses, restart the query.
pub const STORE_ACCESS_DENIED: &str = "STORE_ACCESS_DENIED";

/// (retried) The checkpoint volume is full. Enlarge it, or shorten `checkpoint.retain`.
pub const STORE_FULL: &str = "STORE_FULL";

/// (fatal) The store ignores create-only writes, which rtq needs to keep two writers apart. Use a
/// store that supports them.
pub const STORE_NOT_SUPPORTED: &str = "STORE_NOT_SUPPORTED";

/// (fatal) A file in the store is past the limit that the message gives. If rtq didn't write it,
/// remove it.
pub const OBJECT_TOO_LARGE: &str = "OBJECT_TOO_LARGE";

/// (retried) The query couldn't renew its lease on the location for 10 seconds. The message has the
/// store's error.
pub const CHECKPOINT_LEASE_LAPSED: &str = "CHECKPOINT_LEASE_LAPSED";

/// (retried) The workers tried to write after they had released the location. They claim it again
/// when they retry.
pub const CHECKPOINT_RELEASED: &str = "CHECKPOINT_RELEASED";

/// (retried) A query of the same name is running elsewhere on this location. Suspend or delete one
/// of the two.
pub const CHECKPOINT_IN_USE: &str = "CHECKPOINT_IN_USE";

/// (fatal) Another query of the same name now owns the location. Delete this query, or create it
/// again to take the location back.
pub const CHECKPOINT_TAKEN_OVER: &str = "CHECKPOINT_TAKEN_OVER";

/// (fatal) The location belongs to a query of another name. Use a new location, with
/// `reset.fromLocation` if you want the state.
pub const CHECKPOINT_OWNED_BY_ANOTHER_QUERY: &str = "CHECKPOINT_OWNED_BY_ANOTHER_QUERY";

/// (fatal) Newer workers have claimed the location. That is harmless on workers that were replaced.
/// Otherwise look for a second copy of the query, and restart this one.
pub const CHECKPOINT_FENCED: &str = "CHECKPOINT_FENCED";

/// (fatal) These workers can't claim the location, because a newer set of workers has. That is
/// harmless on workers that were replaced. Otherwise look for a second copy of the query, and
/// restart this one.
pub const CHECKPOINT_STALE_ROSTER: &str = "CHECKPOINT_STALE_ROSTER";

/// (fatal) A reset or a rollback needs a checkpoint that is no longer kept, or a reset names an
/// empty location. List the checkpoints with `rtq checkpoints`, and edit the query to use one of
/// them.
pub const CHECKPOINT_NOT_FOUND: &str = "CHECKPOINT_NOT_FOUND";

/// (fatal) The checkpoint file that the message names is damaged. Restore the file, or reset the
/// query to an earlier checkpoint.
pub const CHECKPOINT_CORRUPT: &str = "CHECKPOINT_CORRUPT";

/// (fatal) The checkpoint file that the message names was deleted. Restore the file, or reset the
/// query to an earlier checkpoint.
pub const CHECKPOINT_FILE_MISSING: &str = "CHECKPOINT_FILE_MISSING";

/// (fatal) A later release of rtq wrote this checkpoint. Run that release.
pub const CHECKPOINT_VERSION_NOT_SUPPORTED: &str = "CHECKPOINT_VERSION_NOT_SUPPORTED";

/// (fatal) The stored state of a key doesn't fit the query's aggregate functions. Reset the query
/// to an earlier checkpoint, or reset that step's state.
pub const STATE_CORRUPT: &str = "STATE_CORRUPT";

/// (fatal) A row in rtq's own encoding is cut short, or has other types than were expected. Report
/// it as a bug, with the worker's log.
pub const MALFORMED_ROW_ENCODING: &str = "MALFORMED_ROW_ENCODING";
