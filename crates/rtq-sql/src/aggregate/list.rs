//! The values of a `collect_list`.

use std::collections::VecDeque;
use std::sync::OnceLock;

use arrow::datatypes::DataType;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::encoding::{PAGE_BYTES, TAIL_BYTES};
use super::input::Decoder;
use crate::SqlError;

/// Encoded values, end to end. A merge may add to either end.
#[derive(Clone, Debug, Default)]
pub(super) struct List {
    bytes: VecDeque<u8>,
    /// Checkpoints don't hold it, so it is counted when it is first asked for.
    len: OnceLock<u32>,
    paged: Option<Box<Paged>>,
}

/// The start of the list, which is in pages.
#[derive(Clone, Debug, Default)]
struct Paged {
    pages: u32,
    bytes: usize,
}

impl List {
    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity()
    }

    pub fn value_bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn len(&self, element: &DataType) -> Result<usize, SqlError> {
        if let Some(len) = self.len.get() {
            return Ok(*len as usize);
        }
        let mut decoder = Decoder::new(element);
        self.decode(&mut decoder)?;
        Ok(*self.len.get_or_init(|| decoder.len as u32) as usize)
    }

    pub fn decode(&self, decoder: &mut Decoder) -> Result<(), SqlError> {
        match self.bytes.as_slices() {
            (all, []) => decoder.extend(all),
            (front, back) => decoder.extend(&[front, back].concat()),
        }
    }

    pub fn push(&mut self, value: &[u8]) {
        self.bytes.extend(value);
        if let Some(len) = self.len.get_mut() {
            *len += 1;
        }
    }

    /// Neither may have pages.
    pub fn append(&mut self, later: &mut Self) {
        self.len.take();
        if self.bytes.len() >= later.bytes.len() {
            return self.bytes.append(&mut later.bytes);
        }
        std::mem::swap(&mut self.bytes, &mut later.bytes);
        let earlier = later.bytes.len();
        self.bytes.append(&mut later.bytes);
        self.bytes.rotate_right(earlier);
    }

    pub fn pages(&self) -> u32 {
        self.paged.as_ref().map_or(0, |paged| paged.pages)
    }

    pub fn forget_pages(&mut self) {
        self.paged = None;
    }

    /// A page is a stretch of the list's bytes, and may end within a value.
    pub fn take_pages(&mut self, mut store: impl FnMut(u32, &[u8])) {
        let start = self.tail_start();
        if self.bytes.len() - start < TAIL_BYTES {
            return;
        }
        let paged = self.paged.get_or_insert_default();
        for page in self.bytes.make_contiguous()[start..].chunks(PAGE_BYTES) {
            store(paged.pages, page);
            paged.pages += 1;
            paged.bytes += page.len();
        }
    }

    pub fn restore_page(&mut self, page: &[u8]) {
        let mut tail = self.bytes.split_off(self.tail_start());
        // Doubling could charge a restored list for more memory than it had when it was stored.
        if self.bytes.capacity() - self.bytes.len() < page.len() + tail.len() {
            (self.bytes).reserve_exact((page.len() + tail.len()).max(self.bytes.len() / 16));
        }
        self.bytes.extend(page);
        self.bytes.append(&mut tail);
        let paged = self.paged.get_or_insert_default();
        paged.pages += 1;
        paged.bytes += page.len();
    }

    fn tail_start(&self) -> usize {
        self.paged.as_ref().map_or(0, |paged| paged.bytes)
    }
}

/// Only its tail.
impl Serialize for List {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.bytes.range(self.tail_start()..))
    }
}

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self {
            bytes: VecDeque::deserialize(deserializer)?,
            ..Self::default()
        })
    }
}
