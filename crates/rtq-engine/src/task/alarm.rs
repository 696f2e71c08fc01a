//! Wakes a task at a time, without asking its thread for the same wake-up after every poll.

use std::time::{Duration, Instant};

/// A later time needs no alarm yet, as the thread's tick comes first.
const HORIZON: Duration = Duration::from_secs(1);
const TOLERANCE: Duration = Duration::from_micros(200);

#[derive(Default)]
pub struct Alarm(Option<Instant>);

impl Alarm {
    /// Gives `delay` back, unless the task will be woken by then anyway.
    pub fn set(&mut self, delay: Duration) -> Option<Duration> {
        let now = Instant::now();
        let is_set = |alarm: Instant| now < alarm && alarm < now + delay + TOLERANCE;
        if delay > HORIZON || self.0.is_some_and(is_set) {
            return None;
        }
        self.0 = Some(now + delay);
        Some(delay)
    }
}
