//! Finds the Python process that is about to fill its pod.
//!
//! On cgroup v2 the kernel would kill the whole container, and with it the count of crashes that
//! leads to the guilty record. `RLIMIT_DATA` is no help, as allocators reserve far more than they touch.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// What all of this process's children hold.
static CHILDREN_BYTES: AtomicU64 = AtomicU64::new(0);
/// Faster than one thread can fill new pages.
const MAX_BYTES_PER_MILLI: u64 = 8 << 20;
const LEAST_PAUSE_MILLIS: u64 = 2;

#[derive(Clone, Copy)]
pub struct Limits {
    pub pod_bytes: u64,
    /// A process may take more, for as long as the pod has room.
    pub reserved_bytes: u64,
}

/// One child's share of the count.
pub struct Watch {
    limits: Limits,
    pid: u32,
    bytes: u64,
}

pub enum MemoryCheck {
    /// It can't fill the pod sooner.
    SafeFor(Duration),
    /// With the bytes that it holds.
    MustEnd(u64),
}

impl Watch {
    pub fn new(limits: Limits, pid: u32) -> Self {
        Self {
            limits,
            pid,
            bytes: 0,
        }
    }

    pub fn check(&mut self) -> MemoryCheck {
        self.set(private_bytes(self.pid));
        let Limits {
            pod_bytes,
            reserved_bytes,
        } = self.limits;
        // For the kernel's own use, and for what is allocated between two looks.
        let margin = (pod_bytes / 10).min(256 << 20);
        let used = private_bytes(std::process::id()) + CHILDREN_BYTES.load(Relaxed);
        let room = pod_bytes.saturating_sub(used + margin);
        if room == 0 && self.bytes > reserved_bytes {
            return MemoryCheck::MustEnd(self.bytes);
        }
        let room = room.max(reserved_bytes.saturating_sub(self.bytes));
        let millis = (room / MAX_BYTES_PER_MILLI).max(LEAST_PAUSE_MILLIS);
        MemoryCheck::SafeFor(Duration::from_millis(millis))
    }

    fn set(&mut self, bytes: u64) {
        let before = std::mem::replace(&mut self.bytes, bytes);
        CHILDREN_BYTES.fetch_add(bytes.wrapping_sub(before), Relaxed);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// What is resident and backed by no file, so that the kernel can't reclaim it. 0 if that is unknown.
fn private_bytes(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let kibibytes = (status.lines())
        .find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"))
        .and_then(|number| number.trim().parse::<u64>().ok());
    kibibytes.unwrap_or(0) << 10
}
