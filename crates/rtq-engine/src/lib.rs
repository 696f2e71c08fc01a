//! Runs a plan: every stage at once, on one process or many, from one checkpoint to the next.
//!
//! ```text
//!             worker 0                                 each worker
//! store ◀──▶ coordinator ◀── control link (TLS) ──▶ worker ──▶ uploads state
//!                                                     ▲ snapshots, faults
//!                                       threads:  source ▶ shuffle (TLS) ▶ operator ▶ sink
//! ```
//!
//! An [`attempt`] lasts until a stop or the first fault. Recovery is another attempt.
//!
//! Start with `control`, whose header gives the checkpoint protocol, and then `task`, which is what a
//! thread does with rows. `dataflow` is the only module that knows Timely. No module names a connector:
//! the engine gets its sources and sinks from [`Endpoints`].

mod attempt;
mod batch;
mod checkpoint;
mod clock;
mod control;
mod dataflow;
mod dead_letters;
mod endpoints;
mod exchange;
mod faults;
mod ids;
mod job;
mod memory;
mod metrics;
mod micro_batch;
mod off_thread;
mod old_keys;
mod operators;
mod preflight;
mod processor;
pub mod python;
mod report;
mod sinks;
mod tables;
mod task;
mod time;
mod topology;
pub mod watermark;

pub use attempt::{Deployment, attempt};
pub use checkpoint::{CheckpointMeta, Run, SplitMeta, Totals};
pub use control::check_stored_state;
pub use endpoints::{Endpoints, TableInput};
pub use exchange::{Identity, Peers};
pub use faults::{from_opening, from_state, internal};
pub use ids::Epoch;
pub use job::{Checkpoints, Job};
pub use metrics::{Gauges, Latency, QueryMetrics, TaskMetrics, TimeBreakdown};
pub use preflight::check_python;
pub use report::Report;
pub use tables::check_table;
