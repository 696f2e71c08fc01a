//! Processing time: the wall clock's, or a simulated one for tests.

mod simulated;

use std::time::Duration;

use rtq_connectors::Record;

pub use self::simulated::SimulatedClock;
use crate::ids::TaskId;
use crate::time::now;

/// Times are in Unix microseconds.
pub trait Clock: Send + Sync {
    /// None if it is the wall clock.
    fn simulated_time(&self) -> Option<i64>;

    /// Whether the task may start work of its own now: read a record, or fire a timer.
    fn is_scheduled(&self, task: TaskId) -> bool;

    /// For how long a task should sleep until `time`. None if the clock will wake it by itself.
    fn delay_until(&self, time: i64) -> Option<Duration>;

    /// Hears what a task waits for after a poll, with the messages that it sent less those that it
    /// received. True if all tasks should be woken.
    fn report(&self, task: TaskId, wait: &dyn Fn() -> Wait, messages: i64) -> bool;

    /// What `current_timestamp()` is for something that happened at `wall_time`.
    fn processing_time(&self, wall_time: i64) -> i64 {
        self.simulated_time().unwrap_or(wall_time)
    }

    fn read_time(&self) -> ReadTime {
        let simulated = self.simulated_time();
        // A simulated clock may be decades behind the rows' event times, which must still be believed.
        let read_at = now().max(simulated.unwrap_or(0));
        ReadTime {
            read_at,
            processing_time: simulated.unwrap_or(read_at),
            is_simulated: simulated.is_some(),
        }
    }
}

/// What a task is waiting for. Of two that wait for one time, the lesser goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// Work of its own, which takes no simulated time.
    Work,
    Timer(i64),
    Record(i64),
    Nothing,
}

/// When a batch of records was read.
#[derive(Clone, Copy, Default)]
pub struct ReadTime {
    /// What latency, and event times in the future, are measured against.
    pub read_at: i64,
    pub processing_time: i64,
    is_simulated: bool,
}

impl ReadTime {
    /// When the record was written, on the scale of `read_at`.
    #[inline]
    pub fn produced_at(&self, record: &Record<'_>) -> i64 {
        let has_simulated_stamp = self.is_simulated && record.log_append_time;
        let timestamp = record.timestamp_ms.filter(|_| !has_simulated_stamp);
        timestamp.map_or(self.read_at, |millis| millis.saturating_mul(1000))
    }
}

pub struct WallClock;

impl Clock for WallClock {
    fn simulated_time(&self) -> Option<i64> {
        None
    }

    fn is_scheduled(&self, _: TaskId) -> bool {
        true
    }

    fn delay_until(&self, time: i64) -> Option<Duration> {
        let micros = u64::try_from(time.saturating_sub(now()));
        Some(Duration::from_micros(micros.unwrap_or(0)))
    }

    fn report(&self, _: TaskId, _: &dyn Fn() -> Wait, _: i64) -> bool {
        false
    }
}
