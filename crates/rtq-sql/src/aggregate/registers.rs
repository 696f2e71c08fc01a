//! The registers of a HyperLogLog++ sketch.

use serde::{Deserialize, Serialize};

/// The registers: a few set ones as `index << 8 | rank` in order, or all of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Registers {
    Sparse(Vec<u32>),
    Dense(Vec<u8>),
}

impl Registers {
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Sparse(entries) => entries.capacity() * size_of::<u32>(),
            Self::Dense(ranks) => ranks.capacity(),
        }
    }

    /// Raises a register to at least `rank`, and returns what it was.
    pub fn raise(&mut self, index: u32, rank: u8, registers: usize) -> u8 {
        let entries = match self {
            Self::Sparse(entries) => entries,
            Self::Dense(ranks) => {
                return ranks
                    .get_mut(index as usize)
                    .map_or(rank, |kept| std::mem::replace(kept, rank.max(*kept)));
            }
        };
        let entry = index << 8 | u32::from(rank);
        match entries.binary_search_by_key(&index, |entry| entry >> 8) {
            Ok(at) => {
                let old = entries[at];
                entries[at] = old.max(entry);
                old as u8
            }
            Err(at) => {
                entries.insert(at, entry);
                if entries.len() >= (registers / 4).min(4096) {
                    let mut dense = Self::Dense(vec![0; registers]);
                    for entry in entries {
                        dense.raise(*entry >> 8, *entry as u8, registers);
                    }
                    *self = dense;
                }
                0
            }
        }
    }
}
