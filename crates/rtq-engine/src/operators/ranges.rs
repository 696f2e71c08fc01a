//! An index of a table's ranges, for a join such as `ON ip BETWEEN t.low AND t.high`.
//!
//! It is an interval tree: the rows in the order of their lower bounds, read as a balanced tree in
//! which each node knows the greatest upper bound below it. Bounds are in the row encoding, which
//! sorts as the values do, after the join's keys, so that a search finds only rows with equal keys.

use arrow::array::{ArrayRef, RecordBatch};
use rtq_formats::row;
use rtq_sql::{Comparison, Compiled, Expr};

use super::null_keys;

pub struct Ranges {
    /// Over the stream: what a row's lower bound must not pass, and what its upper bound must reach.
    limits: [Compiled; 2],
    lows: Bounds,
    highs: Bounds,
    /// The rows that have no null key or bound.
    order: Vec<u32>,
    /// By a node's index in `order`, the row with the greatest upper bound in its subtree.
    highest: Vec<u32>,
}

/// For each row, its keys and one more value. It is empty if any of those is null.
pub struct Bounds {
    bytes: Vec<u8>,
    offsets: Vec<u32>,
}

impl Bounds {
    /// `None` if `value` fails on some row, which the join's condition may never let it see.
    fn of(keys: &[ArrayRef], value: &Compiled, rows: &RecordBatch) -> Option<Self> {
        // It is deterministic, so it doesn't read the clock.
        let columns = [keys, &[value.evaluate(rows, 0).ok()?]].concat();
        let (writer, has_null) = (row::Writer::keys(&columns), null_keys(&columns));
        let (mut bytes, mut offsets) = (Vec::new(), Vec::with_capacity(rows.num_rows() + 1));
        offsets.push(0);
        for row in 0..rows.num_rows() {
            if !has_null(row) {
                writer.write(row, &mut bytes);
            }
            offsets.push(u32::try_from(bytes.len()).ok()?);
        }
        Some(Self { bytes, offsets })
    }

    fn get(&self, row: u32) -> &[u8] {
        let row = row as usize;
        &self.bytes[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }

    fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.offsets[..])
    }
}

impl Ranges {
    /// `None` unless the condition bounds a value of the table from above, and one from below, by
    /// values of the stream. It reads the stream's `width` columns, and then the table's.
    pub fn new(
        table: &RecordBatch,
        keys: &[ArrayRef],
        condition: &Expr,
        width: usize,
    ) -> Option<Self> {
        let conjuncts = condition.conjuncts();
        let ordered = || conjuncts.iter().filter_map(as_order);
        let is_streams = |expr: &Expr| expr.columns().last().is_some_and(|last| *last < width);
        let is_tables = |expr: &Expr| expr.columns().first().is_some_and(|first| *first >= width);
        let (low, ceiling) = ordered().find(|(less, more)| is_tables(less) && is_streams(more))?;
        let (floor, high) = ordered().find(|(less, more)| is_streams(less) && is_tables(more))?;
        let bounds = |expr: &Expr| {
            let field = |column| Expr::from_field(column, table.schema_ref().field(column));
            let expr = expr.substitute(|column| field(column - width)).ok()?;
            Bounds::of(keys, &expr.compile().ok()?, table)
        };
        let (lows, highs) = (bounds(low)?, bounds(high)?);
        let mut order: Vec<_> = (0..table.num_rows() as u32)
            .filter(|&row| !lows.get(row).is_empty() && !highs.get(row).is_empty())
            .collect();
        order.sort_unstable_by_key(|&row| lows.get(row));
        let mut highest = order.clone();
        find_highest(&mut highest, &highs);
        Some(Self {
            limits: [ceiling.compile().ok()?, floor.compile().ok()?],
            lows,
            highs,
            order,
            highest,
        })
    }

    pub fn bytes(&self) -> usize {
        self.lows.size() + self.highs.size() + 2 * size_of_val(&self.order[..])
    }

    /// What `search` needs of a batch of the stream, unless that can't be worked out.
    pub fn limits(&self, keys: &[ArrayRef], rows: &RecordBatch) -> Option<[Bounds; 2]> {
        let [ceiling, floor] = &self.limits;
        Some([
            Bounds::of(keys, ceiling, rows)?,
            Bounds::of(keys, floor, rows)?,
        ])
    }

    /// Sets `found` to the table's rows that may match a row of the stream, in the table's order.
    pub fn search(&self, limits: &[Bounds; 2], row: u32, found: &mut Vec<u32>) {
        found.clear();
        let limits = limits.each_ref().map(|bounds| bounds.get(row));
        if limits.iter().all(|limit| !limit.is_empty()) {
            self.search_within(0, self.order.len(), limits, found);
            found.sort_unstable();
        }
    }

    fn search_within(&self, start: usize, end: usize, limits: [&[u8]; 2], found: &mut Vec<u32>) {
        let ([ceiling, floor], node) = (limits, start + (end - start) / 2);
        if start == end || self.highs.get(self.highest[node]) < floor {
            return;
        }
        self.search_within(start, node, limits, found);
        let row = self.order[node];
        if self.lows.get(row) <= ceiling {
            found.extend((self.highs.get(row) >= floor).then_some(row));
            self.search_within(node + 1, end, limits, found);
        }
    }
}

/// The lesser and the greater side of a comparison that can be made ahead of the rest of its condition.
fn as_order(conjunct: &Expr) -> Option<(&Expr, &Expr)> {
    if !conjunct.is_deterministic() || !conjunct.routine_calls().is_empty() {
        return None;
    }
    match conjunct.as_comparison()? {
        (Comparison::Lt | Comparison::LtEq, less, more) => Some((less, more)),
        (Comparison::Gt | Comparison::GtEq, more, less) => Some((less, more)),
        (Comparison::Eq | Comparison::NullSafeEq, ..) => None,
    }
}

/// Replaces each node's row with the highest of its subtree, and gives that of the root.
fn find_highest(nodes: &mut [u32], highs: &Bounds) -> Option<u32> {
    let (before, rest) = nodes.split_at_mut(nodes.len() / 2);
    let (node, after) = rest.split_first_mut()?;
    let below = [before, after].map(|subtree| find_highest(subtree, highs));
    *node = (below.into_iter().flatten().chain([*node])).max_by_key(|&row| highs.get(row))?;
    Some(*node)
}
