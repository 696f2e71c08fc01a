//! Stops each split of a source at an exact offset, and keeps what was fetched past it for later.

use std::collections::VecDeque;

use rtq_api::Fault;
use rtq_connectors::{Position, ReaderOutput, Record, Records, Split, SplitReader};

/// A poll that asked for fewer would cost more than the records that it spares holding.
const LEAST_POLLED: usize = 64;

/// By the split's index.
#[derive(Default)]
pub struct Bounds {
    splits: Vec<Bound>,
    /// For a split that the source has added since the ends were set.
    default_end: i64,
    scratch: Records,
}

struct Bound {
    end: i64,
    is_paused: bool,
    held: Records,
    /// Of the held records that have yet to be handed on, which are the last ones.
    offsets: VecDeque<i64>,
}

impl Bounds {
    /// `end` gives a split's first offset that is not to be read.
    pub fn set(
        &mut self,
        source: &dyn SplitReader,
        default: i64,
        end: impl Fn(&Position) -> Option<i64>,
    ) {
        self.default_end = default;
        self.grow(source);
        for (bound, split) in self.splits.iter_mut().zip(source.splits()) {
            bound.end = end(&split.position).unwrap_or(default);
        }
    }

    fn grow(&mut self, source: &dyn SplitReader) {
        (self.splits).resize_with(source.splits().len(), || Bound {
            end: self.default_end,
            is_paused: false,
            held: Records::default(),
            offsets: VecDeque::new(),
        });
    }

    pub fn holds(&self, index: usize) -> bool {
        (self.splits.get(index)).is_some_and(|bound| !bound.offsets.is_empty())
    }

    pub fn holds_any(&self) -> bool {
        self.splits.iter().any(|it| !it.offsets.is_empty())
    }

    /// The offset of the next record that it would hand on.
    pub fn next_offset(&self, index: usize, split: &Split) -> i64 {
        let held = self.splits.get(index).and_then(|it| it.offsets.front());
        held.copied().unwrap_or(split.position.next_offset)
    }

    pub fn is_at_end(&self, index: usize, split: &Split) -> bool {
        let end = (self.splits.get(index)).map_or(self.default_end, |bound| bound.end);
        self.next_offset(index, split) >= end
    }

    pub fn held(&self, index: usize) -> impl Iterator<Item = Record<'_>> {
        (self.splits.get(index).into_iter())
            .flat_map(|Bound { held, offsets, .. }| held.iter().skip(held.len() - offsets.len()))
    }

    /// As [`SplitReader::poll`], into an empty `output`.
    pub fn poll(
        &mut self,
        source: &mut dyn SplitReader,
        output: &mut ReaderOutput<'_>,
    ) -> Result<bool, Fault> {
        self.grow(source);
        self.serve(output);
        if !output.records.is_empty() {
            return Ok(true);
        }
        let left = |(bound, split): (&Bound, &Split)| {
            let left = bound.end.saturating_sub(split.position.next_offset);
            let is_open = bound.offsets.is_empty() && !split.finished;
            usize::try_from(left)
                .ok()
                .filter(|&left| left > 0 && is_open)
        };
        let open = Vec::from_iter(self.splits.iter().zip(source.splits()).map(left));
        let Some(&most) = open.iter().flatten().max() else {
            // A pause would make the source drop what it has fetched ahead.
            output.max_records = 0;
            return source.poll(output).map(|_| false);
        };
        for (index, (bound, left)) in self.splits.iter_mut().zip(open).enumerate() {
            if std::mem::replace(&mut bound.is_paused, left.is_none()) != left.is_none() {
                source.set_paused(index, left.is_none());
            }
        }
        output.max_records = output.max_records.min(most.max(LEAST_POLLED));
        let more = source.poll(output)?;
        self.grow(source);
        let is_past =
            |index: usize| source.splits()[index].position.next_offset > self.splits[index].end;
        if output.records.iter().any(|record| is_past(record.split)) {
            self.hold_excess(source.splits(), output.records);
        }
        Ok(more)
    }

    fn serve(&mut self, output: &mut ReaderOutput<'_>) {
        for Bound {
            end, held, offsets, ..
        } in &mut self.splits
        {
            while offsets.front().is_some_and(|offset| offset < end) && output.has_room() {
                output.records.push(held.get(held.len() - offsets.len()));
                offsets.pop_front();
            }
            if offsets.is_empty() && !held.is_empty() {
                *held = Records::default();
            }
        }
    }

    fn hold_excess(&mut self, splits: &[Split], records: &mut Records) {
        // Where progress is by time, offsets merely count the records.
        let mut counted = Vec::from_iter(splits.iter().map(|it| it.position.next_offset));
        records.iter().for_each(|it| counted[it.split] -= 1);
        self.scratch.clear();
        for record in records.iter() {
            let offset = match splits[record.split].by_time {
                Some(_) => counted[record.split],
                None => record.offset,
            };
            counted[record.split] += 1;
            let bound = &mut self.splits[record.split];
            if offset < bound.end {
                self.scratch.push(record);
            } else {
                bound.held.push(record);
                bound.offsets.push_back(offset);
            }
        }
        std::mem::swap(records, &mut self.scratch);
    }
}
