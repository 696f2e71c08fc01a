//! State files: sorted runs of entries, each stored as one or more parts.

mod entry;
mod merge;
mod reader;
mod writer;

pub use entry::{Entry, NEVER};
pub(crate) use merge::Merge;
pub(crate) use writer::RunWriter;

/// Opens every part: a magic number and the format's version.
const PART_HEADER: &[u8] = b"RTQS\x02";
/// Version 1 has the same layout, but none of its entries is a page of an aggregate.
const PART_HEADER_1: &[u8] = b"RTQS\x01";
/// Loops over entries yield this often, so that they never starve the lease's renewal.
const ENTRIES_PER_YIELD: u64 = 4096;
