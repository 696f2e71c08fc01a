//! A Greenwald-Khanna summary of numbers, built as Spark's is.

use serde::{Deserialize, Serialize};

/// Values wait as they came until there are this many, so up to here the answers are Spark's.
const MAX_PENDING: usize = 10_000;

/// Both lists are in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Summary {
    pub pending: Vec<f64>,
    pub samples: Vec<Sample>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Sample {
    pub value: f64,
    /// Its least possible rank, less that of the sample before.
    pub gap: u64,
    /// How much higher its rank may be.
    pub slack: u64,
}

impl Summary {
    pub fn heap_bytes(&self) -> usize {
        self.pending.capacity() * size_of::<f64>() + self.samples.capacity() * size_of::<Sample>()
    }

    /// Adds a value to a summary of `count`.
    pub fn insert(&mut self, value: f64, count: i64, error: f64) {
        if self.pending.len() == MAX_PENDING {
            self.samples = self.compressed(count, error);
            self.samples.shrink_to_fit();
            self.pending = Vec::new();
        }
        let at = (self.pending).partition_point(|kept| kept.total_cmp(&value).is_le());
        self.pending.insert(at, value);
    }

    /// The summary of two, each with its count. A sample that lies among the other's is as unsure
    /// of its rank there as the next of those is.
    pub fn union(parts: [(&Self, i64); 2], error: f64) -> Self {
        let lists = parts.map(|(summary, count)| summary.compressed(count, error));
        let (mut samples, mut next) = (Vec::new(), [0, 0]);
        loop {
            let heads = [0, 1].map(|side| lists[side].get(next[side]));
            let (side, sample, above) = match heads {
                [Some(a), Some(b)] if b.value.total_cmp(&a.value).is_lt() => (1, b, Some(a)),
                [Some(a), b] => (0, a, b),
                [None, Some(b)] => (1, b, None),
                [None, None] => break,
            };
            let uncertainty = above.map_or(0, |above| above.gap + above.slack - 1);
            samples.push(Sample {
                slack: sample.slack + uncertainty,
                ..*sample
            });
            next[side] += 1;
        }
        let mut union = Self {
            pending: Vec::new(),
            samples,
        };
        union.samples = union.compressed(parts[0].1 + parts[1].1, error);
        union.samples.shrink_to_fit();
        union
    }

    /// The samples with the pending values merged in, and thinned as far as the error allows.
    pub fn compressed(&self, count: i64, error: f64) -> Vec<Sample> {
        let mut merged = Vec::with_capacity(self.samples.len() + self.pending.len());
        let mut samples = self.samples.iter().copied().peekable();
        for (index, &value) in self.pending.iter().enumerate() {
            merged.extend(std::iter::from_fn(|| {
                samples.next_if(|sample| sample.value.total_cmp(&value).is_le())
            }));
            let later = self.pending.len() - index - 1;
            let is_extreme = merged.is_empty() || (later == 0 && samples.peek().is_none());
            let slack = if is_extreme {
                0
            } else {
                (2.0 * error * (count - later as i64) as f64) as u64
            };
            merged.push(Sample {
                value,
                gap: 1,
                slack,
            });
        }
        merged.extend(samples);

        let threshold = 2.0 * error * count as f64;
        let mut kept: Vec<Sample> = Vec::with_capacity(merged.len());
        for (index, sample) in merged.into_iter().enumerate().rev() {
            match kept.last_mut() {
                Some(next)
                    if index > 0 && ((sample.gap + next.gap + next.slack) as f64) < threshold =>
                {
                    next.gap += sample.gap
                }
                _ => kept.push(sample),
            }
        }
        kept.reverse();
        kept
    }
}
