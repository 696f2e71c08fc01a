//! A page: rows of one side of a join, in the order in which they arrived.
//!
//! A row is its time (8 bytes), its flags and length (4 bytes), and its encoding. Numbers are big-endian.

/// A page takes no further row once it has this many bytes.
const PAGE_BYTES: usize = 8 << 10;
const TIME_BYTES: usize = 8;
const HEADER_BYTES: usize = TIME_BYTES + 4;
const MATCHED: u32 = 1 << 31;
/// Only in memory. It keeps the offsets of later rows valid until the page is compacted.
const REMOVED: u32 = 1 << 30;

#[derive(Default)]
pub struct Page(Vec<u8>);

pub struct Row<'a> {
    pub offset: u32,
    pub time: i64,
    flags: u32,
    pub encoded: &'a [u8],
}

impl Row<'_> {
    /// Whether it has had a partner. Only a side whose unmatched rows are emitted keeps track of this.
    pub fn is_matched(&self) -> bool {
        self.flags & MATCHED != 0
    }

    fn size(&self) -> usize {
        HEADER_BYTES + self.encoded.len()
    }
}

impl Page {
    pub fn decode(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }

    /// Appends the rows that have not been removed.
    pub fn encode(&self, out: &mut Vec<u8>) {
        for row in self.rows_from(0) {
            out.extend_from_slice(&self.0[row.offset as usize..][..row.size()]);
        }
    }

    /// In bytes, with the rows that were removed since it was last compacted.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= PAGE_BYTES
    }

    pub fn heap_bytes(&self) -> usize {
        self.0.capacity()
    }

    /// Returns the row's offset.
    pub fn push(&mut self, time: i64, is_matched: bool, encoded: &[u8]) -> u32 {
        assert!(
            encoded.len() < REMOVED as usize,
            "a row is far smaller than 1 GiB"
        );
        let offset = self.0.len() as u32;
        let flags = if is_matched { MATCHED } else { 0 };
        self.0.reserve(HEADER_BYTES + encoded.len());
        self.0.extend_from_slice(&time.to_be_bytes());
        self.0
            .extend_from_slice(&(flags | encoded.len() as u32).to_be_bytes());
        self.0.extend_from_slice(encoded);
        if self.is_full() {
            self.0.shrink_to_fit();
        }
        offset
    }

    /// The rows that have not been removed, from the one at `offset` on.
    pub fn rows_from(&self, mut offset: u32) -> impl Iterator<Item = Row<'_>> {
        std::iter::from_fn(move || {
            loop {
                let row = self.read(offset)?;
                offset += row.size() as u32;
                if row.flags & REMOVED == 0 {
                    return Some(row);
                }
            }
        })
    }

    pub fn row(&self, offset: u32) -> Row<'_> {
        self.read(offset).expect("an offset is that of a row")
    }

    pub fn set_matched(&mut self, offset: u32) {
        self.set_flag(offset, MATCHED);
    }

    /// Returns the row's size, unless it had been removed already.
    pub fn remove(&mut self, offset: u32) -> Option<usize> {
        let row = self.row(offset);
        let size = (row.flags & REMOVED == 0).then(|| row.size());
        self.set_flag(offset, REMOVED);
        size
    }

    /// Frees the removed rows, which changes the offsets of the others.
    pub fn compact(&mut self) {
        let (mut offset, mut kept) = (0, 0);
        while let Some(row) = self.read(offset as u32) {
            let size = row.size();
            if row.flags & REMOVED == 0 {
                self.0.copy_within(offset..offset + size, kept);
                kept += size;
            }
            offset += size;
        }
        self.0.truncate(kept);
        self.0.shrink_to(2 * kept);
    }

    fn set_flag(&mut self, offset: u32, flag: u32) {
        self.0[offset as usize + TIME_BYTES] |= flag.to_be_bytes()[0];
    }

    fn read(&self, offset: u32) -> Option<Row<'_>> {
        #[cfg(test)]
        ROWS_READ.set(ROWS_READ.get() + 1);
        let (time, rest) = self.0[offset as usize..].split_first_chunk()?;
        let (word, rest) = rest.split_first_chunk()?;
        let word = u32::from_be_bytes(*word);
        let flags = word & (MATCHED | REMOVED);
        Some(Row {
            offset,
            time: i64::from_be_bytes(*time),
            flags,
            encoded: rest.get(..(word ^ flags) as usize)?,
        })
    }
}

#[cfg(test)]
thread_local! {
    /// How often this thread has looked at a stored row, by which tests measure a join's work.
    pub static ROWS_READ: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}
