//! The event times of the batch that a source task has at hand.

use std::ops::Range;

use arrow::array::RecordBatch;
use hashbrown::HashSet;
use rtq_plan::SourcePlan;

use crate::operators::{event_times, time_at, timestamps};
use crate::time::micros;
use crate::watermark::NONE;

/// For each of the source's event times, each row's value.
#[derive(Default)]
pub struct EventTimes(Vec<Vec<Option<i64>>>);

impl EventTimes {
    pub fn of(plan: &SourcePlan, rows: &RecordBatch, now: i64) -> Self {
        let times = plan.event_times.iter();
        Self(
            times
                .map(|time| event_times(&time.expr, rows, now))
                .collect(),
        )
    }

    pub fn columns(&self) -> impl Iterator<Item = &[Option<i64>]> {
        self.0.iter().map(Vec::as_slice)
    }

    /// Forgets the event time `index` of those `rows` that a filter before the watermark has removed.
    /// `passed` has the times of the rest. The rows are of one split, so it doesn't matter
    /// which of two with the same time has passed.
    pub fn keep_passed(&mut self, index: usize, rows: Range<usize>, passed: &RecordBatch) {
        let times = timestamps(passed, 0);
        let passed: HashSet<_> = (0..passed.num_rows())
            .filter_map(|row| time_at(times, row))
            .collect();
        for time in &mut self.0[index][rows] {
            *time = time.filter(|time| passed.contains(time));
        }
    }

    /// The rows that the batch's own earlier rows may make late, or whose sessions they may close,
    /// so the watermark must go first.
    pub fn rows_behind_the_watermark(&self, plan: &SourcePlan) -> Vec<usize> {
        let mut cuts = Vec::new();
        for (times, event_time) in self.0.iter().zip(&plan.event_times) {
            let (mut watermark, mut last_cut) = (NONE, NONE);
            for (row, time) in times.iter().enumerate() {
                let Some(time) = *time else { continue };
                if time < watermark || time == watermark && last_cut < watermark {
                    last_cut = watermark;
                    cuts.push(row);
                }
                watermark = watermark.max(time.saturating_sub(micros(event_time.delay)));
            }
        }
        cuts
    }
}
