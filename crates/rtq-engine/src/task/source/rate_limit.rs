//! A source task's share of `maxRecordsPerSecond`, as a token bucket.

use std::time::{Duration, Instant};

/// After a pause it may read this much ahead at once.
const BURST: Duration = Duration::from_millis(250);
/// It waits at least this long, so that a fast limit still gives batches of some size.
const LEAST_WAIT: Duration = Duration::from_millis(10);

pub struct RateLimit {
    per_second: f64,
    tokens: f64,
    refilled: Instant,
}

impl RateLimit {
    pub fn new(per_second: f64) -> Self {
        Self {
            per_second,
            tokens: 0.0,
            refilled: Instant::now(),
        }
    }

    /// How many records may be read now.
    pub fn available(&mut self) -> usize {
        let elapsed = std::mem::replace(&mut self.refilled, Instant::now()).elapsed();
        let most = (self.per_second * BURST.as_secs_f64()).max(1.0);
        self.tokens = (self.tokens + self.per_second * elapsed.as_secs_f64()).min(most);
        self.tokens as usize
    }

    pub fn take(&mut self, records: usize) {
        self.tokens -= records as f64;
    }

    pub fn is_spent(&self) -> bool {
        self.tokens < 1.0
    }

    /// How soon there will be more, if it is spent.
    pub fn delay(&self) -> Option<Duration> {
        let delay =
            || Duration::from_secs_f64((1.0 - self.tokens) / self.per_second).max(LEAST_WAIT);
        self.is_spent().then(delay)
    }
}
