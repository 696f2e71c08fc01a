//! When each row of a `rate` source falls due.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Stored;

const MICROS_PER_SECOND: i128 = 1_000_000;

/// Times are in Unix microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Schedule {
    first_value: i64,
    first_time: i64,
    rows_per_second: u32,
}

impl Stored for Schedule {
    const KEY: &'static str = "rate";
}

impl Schedule {
    pub fn starting(time: Timestamp, rows_per_second: u32) -> Self {
        Self {
            first_value: 0,
            first_time: time.as_microsecond(),
            rows_per_second,
        }
    }

    /// The same up to the row `from`, and at the given rate after it.
    pub fn with_rate(self, rows_per_second: u32, from: i64) -> Self {
        match rows_per_second == self.rows_per_second {
            true => self,
            false => Self {
                first_value: from,
                first_time: self.time_of(from),
                rows_per_second,
            },
        }
    }

    pub fn time_of(self, value: i64) -> i64 {
        let rows = i128::from(value - self.first_value);
        self.first_time + (rows * MICROS_PER_SECOND / i128::from(self.rows_per_second)) as i64
    }

    /// The first value whose time is after `time`.
    pub fn due_at(self, time: i64) -> i64 {
        let micros = i128::from(time - self.first_time + 1).max(0);
        let rows =
            (micros * i128::from(self.rows_per_second) + MICROS_PER_SECOND - 1) / MICROS_PER_SECOND;
        self.first_value + rows as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_falls_due_exactly_at_its_time() {
        for rate in [1, 3, 7, 1_000, 999_999] {
            let schedule = Schedule::starting(Timestamp::from_second(5).unwrap(), rate);
            for value in [0, 1, 2, 1_000, 123_457] {
                let time = schedule.time_of(value);
                assert_eq!(
                    (schedule.due_at(time - 1), schedule.due_at(time)),
                    (value, value + 1)
                );
            }
        }
    }

    #[test]
    fn a_new_rate_goes_on_from_the_next_row() {
        let schedule = Schedule::starting(Timestamp::UNIX_EPOCH, 1).with_rate(10, 3);
        assert_eq!(
            [3, 4].map(|it| schedule.time_of(it)),
            [3_000_000, 3_100_000]
        );
    }
}
