//! What names an epoch, and a task.

use serde::{Deserialize, Serialize};

/// The unit of checkpointing: epoch N ends with the checkpoint whose batch id is N.
pub type Epoch = u64;

/// One stage on one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TaskId {
    pub stage: usize,
    pub thread: usize,
}
