//! Intervals that grow with the number of queries that use them, so that periodic work never
//! crowds out other work.

use std::sync::Arc;
use std::time::Duration;

const TICKS_PER_SECOND: u32 = 200;
/// However many queries there are, a lost worker must be found soon.
const MAX_INTERVAL: Duration = Duration::from_secs(5);

/// Each clone counts as one query, for as long as it exists.
#[derive(Clone)]
pub struct SharedInterval(Arc<Duration>);

impl SharedInterval {
    pub fn at_least(shortest: Duration) -> Self {
        Self(Arc::new(shortest))
    }

    pub fn current(&self) -> Duration {
        let queries = Arc::strong_count(&self.0) as u32 - 1;
        (Duration::from_secs(1) * queries / TICKS_PER_SECOND).clamp(*self.0, MAX_INTERVAL)
    }
}
