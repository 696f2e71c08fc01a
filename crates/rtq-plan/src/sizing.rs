//! Turns the tasks of a plan's stages into slots and worker pods.

use rtq_api::{Compute, parse_quantity};

use crate::report::Report;
use crate::{Trigger, defaults};

/// State is split into this many key groups, so more tasks than that would have nothing to do.
pub(crate) const MAX_TASKS: u32 = 1024;

const MIB: f64 = (1 << 20) as f64;

/// The worker pods of a query, which are all alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizing {
    pub required_slots: u32,
    pub workers: u32,
    pub slots_per_worker: u32,
    pub threads_per_worker: u32,
    pub cpu_millis_per_worker: u64,
    pub memory_bytes_per_worker: u64,
}

/// `spec.compute`, checked.
pub(crate) struct Budget {
    slots_per_worker: u32,
    max_workers: Option<u32>,
    /// Only a real-time query needs a slot for each task.
    may_share_slots: bool,
    cpu_millis_per_slot: u64,
    memory_bytes_per_slot: u64,
}

impl Budget {
    pub fn check(compute: &Compute, trigger: Trigger, report: &mut Report) -> Self {
        let mut quantity = |name: &str, text: &str, (least, most): (f64, f64), range: &str| {
            let message = match parse_quantity(text) {
                Ok(value) if (least..=most).contains(&value) => return value,
                Ok(_) => format!("`{text}` is out of range. Write a quantity from {range}."),
                Err(error) => error.to_string(),
            };
            report.error(
                rtq_codes::INVALID_QUANTITY,
                format!("spec.compute.{name}"),
                message,
            );
            least
        };
        let cpu = compute
            .cpu_per_slot
            .as_deref()
            .unwrap_or(defaults::CPU_PER_SLOT);
        let cores = quantity("cpuPerSlot", cpu, (0.001, 64.0), "`1m` to `64`");
        let memory = compute
            .memory_per_slot
            .as_deref()
            .unwrap_or(defaults::MEMORY_PER_SLOT);
        let bytes = quantity(
            "memoryPerSlot",
            memory,
            (8.0 * MIB, MIB * MIB),
            "`8Mi` to `1Ti`",
        );
        let slots = compute
            .slots_per_worker
            .unwrap_or(defaults::SLOTS_PER_WORKER);
        Self {
            slots_per_worker: report.count("spec.compute.slotsPerWorker", slots, 1..=MAX_TASKS),
            max_workers: compute.max_workers.filter(|&most| {
                report.count("spec.compute.maxWorkers", most, 1..=u32::MAX) == most
            }),
            may_share_slots: !trigger.is_real_time(),
            cpu_millis_per_slot: (cores * 1000.0).round() as u64,
            memory_bytes_per_slot: bytes.ceil() as u64,
        }
    }

    /// `tasks` has the number of each stage.
    pub fn size(&self, tasks: &[u32], report: &mut Report) -> Sizing {
        let mut required_slots: u32 = tasks.iter().sum();
        if let Some(most) = self.max_workers.filter(|_| self.may_share_slots) {
            required_slots = required_slots.min(most.saturating_mul(self.slots_per_worker));
        }
        let workers = required_slots.div_ceil(self.slots_per_worker);
        if let Some(most) = self.max_workers.filter(|most| workers > *most) {
            let tasks: Vec<_> = tasks.iter().map(u32::to_string).collect();
            let sum = match tasks.len() {
                1 => String::new(),
                _ => format!("{} = ", tasks.join(" + ")),
            };
            let each = self.slots_per_worker;
            report.error(
                rtq_codes::CONCURRENT_SCHEDULER_INSUFFICIENT_SLOT,
                "spec.compute.maxWorkers",
                format!(
                    "All stages run at once and need {sum}{required_slots} task slots, but maxWorkers {most} \
                     with slotsPerWorker {each} gives {}. Raise maxWorkers to {workers}, raise slotsPerWorker, \
                     or lower maxPartitions or shufflePartitions. With the `processingTime` or \
                     `availableNow` trigger, tasks share slots.",
                    most * each
                ),
            );
        }
        let slots_per_worker = required_slots.div_ceil(workers);
        let cpu_millis_per_worker = self.cpu_millis_per_slot * u64::from(slots_per_worker);
        Sizing {
            required_slots,
            workers,
            slots_per_worker,
            threads_per_worker: cpu_millis_per_worker.div_ceil(1000) as u32,
            cpu_millis_per_worker,
            memory_bytes_per_worker: self.memory_bytes_per_slot * u64::from(slots_per_worker),
        }
    }
}
