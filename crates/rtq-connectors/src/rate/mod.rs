//! The `rate` source: one split, whose rows fall due by the clock. CONTRIBUTING.md walks through it.

mod reader;
mod schedule;

use jiff::Timestamp;
use rtq_api::Fault;
use rtq_plan::RatePlan;

use self::reader::RateReader;
use self::schedule::Schedule;
use crate::{ConnectorState, Enumerator, Position, Share, Source, SplitReader};

#[derive(Clone)]
pub struct RateSource(RatePlan);

impl RateSource {
    pub fn new(plan: &RatePlan) -> Self {
        Self(plan.clone())
    }
}

impl Source for RateSource {
    fn count_splits(&self) -> Result<u32, Fault> {
        Ok(1)
    }

    fn enumerator(&self) -> Result<Box<dyn Enumerator>, Fault> {
        Ok(Box::new(self.clone()))
    }

    /// The plan gives it one task, so the one split is in every share.
    fn reader(&self, start: &[Position], _: Share, _: u64) -> Result<Box<dyn SplitReader>, Fault> {
        Ok(Box::new(RateReader::new(&start[0], self.0.skip.clone())?))
    }
}

impl Enumerator for RateSource {
    /// The schedule is stored, so a row that is read again has the same timestamp.
    fn start(&mut self, stored: Option<&[Position]>) -> Result<Vec<Position>, Fault> {
        let RatePlan {
            name,
            rows_per_second,
            ..
        } = &self.0;
        let (mut next, mut schedule) = (0, Schedule::starting(Timestamp::now(), *rows_per_second));
        for position in stored.unwrap_or_default() {
            if let Some(old) = position.state.read::<Schedule>()? {
                next = position.next_offset;
                schedule = old.with_rate(*rows_per_second, next);
            }
        }
        Ok(vec![Position {
            state: ConnectorState::of(&schedule),
            ..Position::new(name, 0, next)
        }])
    }
}
