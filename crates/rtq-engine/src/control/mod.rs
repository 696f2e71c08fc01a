//! The protocol by which workers start together, checkpoint together and fail together.
//!
//! Worker 0 runs the coordinator. Every worker, that one too, runs a member.
//!
//! ```text
//! coordinator  Welcome   Start        Go   Checkpoint       Committed ...   Ended
//! member                      Ready                   Part
//! ```
//!
//! Throughout, a member sends heartbeats, and each answer extends its leave to write. Heartbeats
//! also tell when the sources have reached the end of their files. With a batch trigger, the
//! coordinator also orders each `Step` of reading, and members answer `StepEnded`.

mod coordinator;
mod heartbeat;
mod link;
mod log;
mod micro_batches;
mod migration;
mod processors;
mod protocol;
mod recovery;
mod setup;
mod upload;
mod worker;

pub use coordinator::coordinate;
pub use link::{Link, gather};
pub use recovery::check_stored_state;
pub use worker::{WorkerIdentity, serve};
