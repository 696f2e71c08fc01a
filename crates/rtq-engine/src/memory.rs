//! How a worker's memory is shared out, and the account of what state has taken.

use std::sync::atomic::{AtomicU64, Ordering};

use rtq_api::Fault;

/// What the shares leave over is for the program, batches at work, and changes being uploaded.
#[derive(Debug)]
pub struct MemoryBudget {
    total: u64,
    state_used: AtomicU64,
}

impl MemoryBudget {
    pub fn new(total: u64) -> Self {
        Self {
            total,
            state_used: AtomicU64::new(0),
        }
    }

    /// For what all of the worker's sources have fetched ahead.
    pub fn sources(&self) -> u64 {
        self.total / 12
    }

    /// For output that isn't durable yet.
    pub fn sinks(&self) -> u64 {
        self.total / 16
    }

    pub fn dead_letters(&self) -> u64 {
        self.total / 64
    }

    /// For rows on their way to one of the worker's threads, from one thread of one earlier stage.
    /// The upper bound keeps queues, and so the wait for a checkpoint to align, short.
    pub fn credit_limit(&self, channels: usize) -> u64 {
        (self.total / 32 / channels.max(1) as u64).clamp(64 << 10, 2 << 20)
    }

    /// For one table, whose old and new copies are both held during a refresh.
    pub fn table(&self) -> u64 {
        self.total / 16
    }

    /// For state, and for the tables' indexes.
    pub fn state(&self) -> u64 {
        self.total / 2
    }

    /// Moves what `holder` is charged from `*charged` to `bytes`.
    pub fn charge(&self, holder: &str, charged: &mut u64, bytes: u64) -> Result<(), Fault> {
        let change = bytes.wrapping_sub(std::mem::replace(charged, bytes));
        let used = self
            .state_used
            .fetch_add(change, Ordering::Relaxed)
            .wrapping_add(change);
        let limit = self.state();
        if used <= limit {
            return Ok(());
        }
        Err(Fault::terminal(
            rtq_codes::STATE_MEMORY_EXCEEDED,
            format!(
                "{holder} took a worker's state past {} MiB, half of its memory. Raise \
                 compute.memoryPerSlot or shufflePartitions, or bound the state with a watermark.",
                limit >> 20
            ),
        ))
    }
}
