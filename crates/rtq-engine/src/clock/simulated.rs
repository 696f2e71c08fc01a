//! The clock of `--records`, which stands still while any row is on its way.
//!
//! Once every task is idle, the one that waits for the earliest time is scheduled, and the clock
//! jumps there. So timers fire at their very time, and several files' records merge in one order.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;

use super::{Clock, Wait};
use crate::ids::TaskId;

pub struct SimulatedClock {
    tasks: usize,
    state: Mutex<State>,
}

struct State {
    now: i64,
    scheduled: Option<TaskId>,
    waits: BTreeMap<TaskId, Wait>,
    messages_in_flight: i64,
}

impl SimulatedClock {
    /// For so many tasks, all in this process.
    pub fn new(now: i64, tasks: usize) -> Self {
        let state = State {
            now,
            scheduled: None,
            waits: BTreeMap::new(),
            messages_in_flight: 0,
        };
        Self {
            tasks,
            state: Mutex::new(state),
        }
    }
}

impl Clock for SimulatedClock {
    fn simulated_time(&self) -> Option<i64> {
        Some(self.state.lock().now)
    }

    fn is_scheduled(&self, task: TaskId) -> bool {
        self.state.lock().scheduled == Some(task)
    }

    fn delay_until(&self, _: i64) -> Option<Duration> {
        None
    }

    fn report(&self, task: TaskId, wait: &dyn Fn() -> Wait, messages: i64) -> bool {
        // It may read the clock, so it comes before the lock.
        let wait = wait();
        let mut state = self.state.lock();
        state.waits.insert(task, wait);
        state.messages_in_flight += messages;
        let waits = || state.waits.values();
        // Time ends with the files, or a timer that sets the next would run for ever.
        if state.messages_in_flight != 0
            || state.waits.len() < self.tasks
            || waits().any(|wait| *wait == Wait::Work)
            || !waits().any(|wait| matches!(wait, Wait::Record(_)))
        {
            return false;
        }
        let waiting = state.waits.iter().filter_map(|(&task, &wait)| match wait {
            Wait::Timer(time) | Wait::Record(time) => Some((time.max(state.now), wait, task)),
            Wait::Work | Wait::Nothing => None,
        });
        let Some((time, _, task)) = waiting.min() else {
            return false;
        };
        let before = (state.now, state.scheduled);
        (state.now, state.scheduled) = (time, Some(task));
        before != (time, Some(task))
    }
}
