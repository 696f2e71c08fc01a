//! # Workers
//!
//! These codes are about the pods that run a query. See also [sizing](../operate/sizing.md) and
//! [disruptions](../operate/disruptions.md).

/// (retried) Another worker died, froze or was cut off. If it keeps happening, look for overloaded
/// nodes, or for a network policy that blocks port 7077 between workers.
pub const WORKER_LOST: &str = "WORKER_LOST";

/// (retried) A worker has been unable to connect to another for 10 seconds. The message gives the
/// cause, such as a blocked port 7077 or an image tag that has moved.
pub const WORKERS_CANNOT_CONNECT: &str = "WORKERS_CANNOT_CONNECT";

/// (retried) Port 7077 is taken in the worker's pod, probably by a sidecar. Move the sidecar to
/// another port.
pub const WORKER_CANNOT_LISTEN: &str = "WORKER_CANNOT_LISTEN";

/// (retried, fatal) The Secret with the workers' TLS certificate can't be read, or was changed.
/// Delete it, and restart the query.
pub const WORKER_CERTIFICATE_INVALID: &str = "WORKER_CERTIFICATE_INVALID";

/// (retried) A worker's write lease ran out, because worker 0 or the checkpoint store was too slow
/// to renew it. If it keeps happening, look for CPU throttling or a slow store.
pub const LEASE_EXPIRED: &str = "LEASE_EXPIRED";

/// (retried) The checkpoint at a stop took more than 20 seconds, so some rows will be written
/// again. Check the sink and the checkpoint store.
pub const LAST_CHECKPOINT_ABANDONED: &str = "LAST_CHECKPOINT_ABANDONED";

/// (fatal) A run of an `availableNow` query passed its `deadline`. Only that run fails, and the
/// next goes on from its last checkpoint.
pub const RUN_DEADLINE_EXCEEDED: &str = "RUN_DEADLINE_EXCEEDED";

/// (fatal) The query's state takes more than half of a worker's memory. Raise
/// `compute.memoryPerSlot` or `shufflePartitions`, or add a watermark.
pub const STATE_MEMORY_EXCEEDED: &str = "STATE_MEMORY_EXCEEDED";

/// (fatal) The worker can't start a thread. Raise the node's limit on a pod's processes, or lower
/// `compute.slotsPerWorker`.
pub const THREAD_START_FAILED: &str = "THREAD_START_FAILED";

/// (fatal) This is a bug in rtq. Report it with the worker's log, and restart the query.
pub const INTERNAL_ERROR: &str = "INTERNAL_ERROR";
