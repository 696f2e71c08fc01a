//! The join of a stream to a table, through a hash index of the table.

use arrow::array::{ArrayRef, RecordBatch, UInt32Array, UInt32Builder};
use arrow::datatypes::SchemaRef;
use hashbrown::HashMap;
use rtq_api::Fault;
use rtq_formats::row;
use rtq_plan::{JoinKind, Transform};
use rtq_sql::Compiled;

use super::growth::{Growth, sizes};
use super::stateless::{evaluate_all, test};
use super::{Setback, null_keys, take, take_rows, transform};
use crate::parcel::batch;

pub struct Lookup {
    table: RecordBatch,
    /// The first row of each key. `next` leads on to the others, in the table's order.
    first: HashMap<Box<[u8]>, u32>,
    next: Vec<Option<u32>>,
    sizes: Vec<usize>,
    has_null_key: bool,
}

/// Rows of the stream, in order, each with a row of the table that it matches.
pub struct Pairs<'a> {
    lookup: &'a Lookup,
    pairs: Vec<(u32, u32)>,
}

impl Lookup {
    pub fn new(
        table: &RecordBatch,
        prepare: &[Transform],
        keys: &[Compiled],
        now: i64,
    ) -> Result<Self, Setback> {
        let table = transform(table.clone(), prepare, &[], now, true)?;
        let keys = evaluate_all(keys, &table, now)?;
        let (writer, has_null) = (row::Writer::keys(&keys), null_keys(&keys));
        let mut lookup = Self {
            first: HashMap::new(),
            next: vec![None; table.num_rows()],
            sizes: (0..table.num_rows()).map(sizes(table.columns())).collect(),
            has_null_key: false,
            table,
        };
        let mut key = Vec::new();
        for row in (0..lookup.next.len()).rev() {
            if has_null(row) {
                lookup.has_null_key = true;
                continue;
            }
            key.clear();
            writer.write(row, &mut key);
            lookup.next[row] = lookup.first.insert(key[..].into(), row as u32);
        }
        Ok(lookup)
    }

    pub fn bytes(&self) -> u64 {
        const ALLOCATION: usize = 16;
        let keys: usize = self.first.keys().map(|key| key.len() + ALLOCATION).sum();
        (self.table.get_array_memory_size()
            + self.first.allocation_size()
            + keys
            + size_of_val(&self.next[..])
            + size_of_val(&self.sizes[..])) as u64
    }

    /// The pairs whose keys are equal.
    pub(super) fn pairs(
        &self,
        keys: &[ArrayRef],
        count: usize,
        kind: JoinKind,
        has_condition: bool,
        limit: usize,
    ) -> Result<Pairs<'_>, Setback> {
        let (writer, has_null) = (row::Writer::keys(keys), null_keys(keys));
        let wanted = if has_condition || matches!(kind, JoinKind::Inner | JoinKind::Left) {
            usize::MAX
        } else {
            1
        };
        let (mut key, mut pairs) = (Vec::new(), Vec::new());
        for row in 0..count {
            // To NOT IN, a null on either side may equal anything.
            if kind == JoinKind::NullAwareAnti
                && !self.next.is_empty()
                && (self.has_null_key || has_null(row))
            {
                pairs.push((row as u32, 0));
            } else if !has_null(row) {
                key.clear();
                writer.write(row, &mut key);
                let matches = std::iter::successors(self.first.get(&key[..]).copied(), |&at| {
                    self.next[at as usize]
                });
                pairs.extend(matches.take(wanted).map(|at| (row as u32, at)));
            }
            if pairs.len() > limit {
                return Err(Setback::TooLarge);
            }
        }
        Ok(Pairs {
            lookup: self,
            pairs,
        })
    }
}

impl Pairs<'_> {
    /// Checks that they may be copied out side by side.
    pub(super) fn weigh(&self, rows: &RecordBatch, limit: Growth) -> Result<(), Setback> {
        let stream: Vec<_> = self.pairs.iter().map(|&(row, _)| row).collect();
        let table = self
            .pairs
            .iter()
            .map(|&(_, at)| self.lookup.sizes[at as usize]);
        limit.admit(rows.columns(), &stream, table.sum())
    }

    /// Keeps those for which the condition holds.
    pub(super) fn test(
        mut self,
        rows: &RecordBatch,
        condition: Option<&Compiled>,
        pair: &SchemaRef,
        now: i64,
    ) -> Result<Self, Setback> {
        if let Some(condition) = condition {
            let verdicts = test(&self.matched(rows, pair)?, condition, now)?;
            let mut verdicts = verdicts.iter();
            self.pairs.retain(|_| verdicts.next() == Some(Some(true)));
        }
        Ok(self)
    }

    pub(super) fn emit(
        self,
        rows: &RecordBatch,
        kind: JoinKind,
        pair: &SchemaRef,
    ) -> Result<RecordBatch, Fault> {
        let mut pairs = self.pairs.iter().peekable();
        let all = 0..rows.num_rows() as u32;
        match kind {
            JoinKind::Inner => self.matched(rows, pair),
            JoinKind::Left => {
                let (mut stream, mut table) = (Vec::new(), UInt32Builder::new());
                for row in all {
                    let before = stream.len();
                    while let Some(&(_, at)) = pairs.next_if(|pair| pair.0 == row) {
                        stream.push(row);
                        table.append_value(at);
                    }
                    if stream.len() == before {
                        stream.push(row);
                        table.append_null();
                    }
                }
                self.side_by_side(rows, &stream.into(), &table.finish(), pair)
            }
            JoinKind::Semi | JoinKind::Anti | JoinKind::NullAwareAnti => {
                let mut matched = vec![false; rows.num_rows()];
                pairs.for_each(|&(row, _)| matched[row as usize] = true);
                let kept: Vec<_> = all
                    .filter(|&row| matched[row as usize] == (kind == JoinKind::Semi))
                    .collect();
                take_rows(rows, &kept)
            }
        }
    }

    fn matched(&self, rows: &RecordBatch, pair: &SchemaRef) -> Result<RecordBatch, Fault> {
        let (stream, table): (Vec<u32>, Vec<u32>) = self.pairs.iter().copied().unzip();
        self.side_by_side(rows, &stream.into(), &table.into(), pair)
    }

    fn side_by_side(
        &self,
        rows: &RecordBatch,
        stream: &UInt32Array,
        table: &UInt32Array,
        pair: &SchemaRef,
    ) -> Result<RecordBatch, Fault> {
        let columns = [
            take(rows.columns(), stream)?,
            take(self.lookup.table.columns(), table)?,
        ];
        batch(pair, columns.concat(), stream.len())
    }
}
