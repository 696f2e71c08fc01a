//! In real time, which sources hold the watermark by their silence.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::{EventTimeMetrics, Rules};

/// By source and event time, its deliveries and when they last grew.
#[derive(Debug, Default)]
pub struct Silence(BTreeMap<(usize, usize), (u64, Instant)>);

impl Silence {
    /// Takes the metrics of every source task, each with its source.
    pub fn update(&mut self, tasks: &[(usize, &EventTimeMetrics)], now: Instant) {
        let mut totals = BTreeMap::<_, u64>::new();
        for &(source, metrics) in tasks {
            for (index, count) in metrics.deliveries.iter().enumerate() {
                *totals.entry((source, index)).or_default() += count;
            }
        }
        for (key, total) in totals {
            let known = self.0.entry(key).or_insert((total, now));
            if total > known.0 {
                *known = (total, now);
            }
        }
    }

    /// Those that had no row for their timeout while another went on, and may not become idle.
    pub fn sources(&self, rules: &[Rules]) -> BTreeSet<usize> {
        let latest = self.0.values().map(|&(_, time)| time).max();
        let holds = |(&(source, _), &(_, time)): (&(usize, usize), &(u64, Instant))| {
            let is_silent = latest? - time >= rules[source].idle_timeout;
            (is_silent && !rules[source].may_be_idle).then_some(source)
        };
        self.0.iter().filter_map(holds).collect()
    }
}
