//! `approx_count_distinct`: HyperLogLog++ with Spark's hash, registers and estimate.

use std::sync::LazyLock;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;

use super::Accumulator;
use super::group::{Object, State, StateMut};
use super::input::{Values, from_words};
use super::registers::Registers;
use crate::SqlError;
use crate::hashing::{SEED, hash_value, xxhash64};

pub(super) const MIN_PRECISION: u32 = 4;
pub(super) const MAX_PRECISION: u32 = 24;
/// How many measured points the bias is averaged over.
const NEIGHBOURS: usize = 6;

/// For each precision, pairs of a raw estimate and its bias.
static BIAS: LazyLock<Vec<Vec<(f64, f64)>>> = LazyLock::new(|| {
    let point = |pair: &str| {
        let (estimate, bias) = pair.split_once(':')?;
        Some((estimate.parse().ok()?, bias.parse().ok()?))
    };
    let lines = include_str!("cardinality_bias.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    lines
        .map(|line| line.split(' ').filter_map(point).collect())
        .collect()
});

/// State: how many registers are set, and the sum over those of 2^-rank in two
/// words of fixed point, so that an estimate need not read the registers.
#[derive(Debug, PartialEq)]
pub(super) struct Cardinality {
    /// There are 2^precision registers.
    pub precision: u32,
}

/// The sum of 2^-rank, in units of 2^-64.
fn weight(words: &[i64]) -> u128 {
    u128::from(words[1] as u64) << 64 | u128::from((words[2] as u64).reverse_bits())
}

impl Cardinality {
    /// Raises a register to at least `rank`, and keeps the words in step.
    fn raise(&self, words: &mut [i64], registers: &mut Registers, index: u32, rank: u8) {
        let old = registers.raise(index, rank, 1 << self.precision);
        if rank > old {
            let removed = if old == 0 { 0 } else { 1 << (64 - old) };
            let weight = weight(words)
                .wrapping_sub(removed)
                .wrapping_add(1 << (64 - rank));
            words[0] += i64::from(old == 0);
            words[1] = (weight >> 64) as i64;
            // Reversed, the fraction is a small number, and short in a checkpoint.
            words[2] = (weight as u64).reverse_bits() as i64;
        }
    }

    fn estimate(&self, words: &[i64]) -> f64 {
        let registers = f64::from(1_u32 << self.precision);
        let unset = registers - words[0] as f64;
        let alpha = match self.precision {
            4 => 0.673,
            5 => 0.697,
            6 => 0.709,
            _ => 0.7213 / (1.0 + 1.079 / registers),
        };
        let raw = alpha * registers * registers / (unset + weight(words) as f64 / 2_f64.powi(64));
        match BIAS.get((self.precision - MIN_PRECISION) as usize) {
            _ if unset > 0.0 && raw <= 2.5 * registers => registers * (registers / unset).ln(),
            Some(points) if raw < 5.0 * registers => raw - bias(points, raw),
            _ => raw,
        }
    }
}

fn bias(points: &[(f64, f64)], raw: f64) -> f64 {
    let distance = |index: usize| (raw - points[index].0).abs();
    let mut low = (points.partition_point(|point| point.0 < raw) + 1).saturating_sub(NEIGHBOURS);
    let mut high = (low + NEIGHBOURS).min(points.len());
    while high < points.len() && distance(high) < distance(low) {
        (low, high) = (low + 1, high + 1);
    }
    points[low..high].iter().map(|point| point.1).sum::<f64>() / (high - low) as f64
}

impl Accumulator for Cardinality {
    fn layout(&self) -> String {
        format!("approx_count_distinct[{}]", self.precision)
    }

    fn words(&self) -> usize {
        3
    }

    fn object(&self) -> Option<Object> {
        Some(Object::Registers(Registers::Sparse(Vec::new())))
    }

    fn read(&self, arguments: &[ArrayRef]) -> Values {
        let hashes = (0..arguments[0].len())
            .map(|row| hash_value(xxhash64, &arguments[0], row, SEED) as i64);
        Values {
            words: vec![hashes.collect()],
            ..Values::default()
        }
    }

    fn update(&self, StateMut { words, object }: StateMut, values: &Values, row: usize) {
        let Some(Object::Registers(registers)) = object else {
            return;
        };
        let hash = values.word(row) as u64;
        let rank = (hash << self.precision | 1 << (self.precision - 1)).leading_zeros() as u8 + 1;
        let index = (hash >> (64 - self.precision)) as u32;
        self.raise(words, registers, index, rank);
    }

    fn merge(&self, state: StateMut, later: StateMut) {
        let (Some(Object::Registers(registers)), Some(Object::Registers(others))) =
            (state.object, later.object)
        else {
            return;
        };
        if state.words[0] < later.words[0] {
            state.words.swap_with_slice(later.words);
            std::mem::swap(registers, others);
        }
        let mut raise = |index, rank| self.raise(state.words, registers, index, rank);
        match others {
            Registers::Sparse(entries) => {
                (entries.iter()).for_each(|entry| raise(entry >> 8, *entry as u8))
            }
            Registers::Dense(ranks) => (0..)
                .zip(ranks.iter().copied())
                .filter(|(_, rank)| *rank > 0)
                .for_each(|(index, rank)| raise(index, rank)),
        }
    }

    fn evaluate(
        &self,
        states: &mut dyn Iterator<Item = State>,
        result: &DataType,
    ) -> Result<ArrayRef, SqlError> {
        from_words(
            states.map(|state| Some(self.estimate(state.words).round() as i64)),
            result,
        )
    }
}
