//! The inner join of two streams within a time bound.
//!
//! Each side's rows are kept in buckets of time as wide as the bound, so a row looks into two
//! buckets at most and the watermark evicts whole ones. A busy bucket is a run of small pages, so a
//! checkpoint rewrites only the one that grew.
//!
//! State: the encoded keys, the side (1 byte), the bucket (8) and the page (4), big-endian. The
//! value is the number of later pages (4 bytes, kept in page 0), and then for each row its time
//! (8), its length (4) and its encoding.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use rtq_api::Fault;
use rtq_formats::row;
use rtq_plan::IntervalJoinSpec;
use rtq_state::{Changes, Entry, HeapSize, KeyedState, Slot, key_group};

use super::{
    Growth, Operator, Processed, Size, columns, null_keys, take, time_at, timestamps,
    unreadable_state,
};
use crate::batch::{batch, reader_for};

const PAGE_BYTES: usize = 8 << 10;
const MIN_BUCKET_MICROS: i64 = 1_000;

pub struct Join {
    pub join: IntervalJoinSpec,
    pub inputs: Vec<SchemaRef>,
    pub state: KeyedState<Page>,
    /// Where the next row's partners go on, if it had too many for one batch.
    pub unfinished: Option<Cursor>,
}

/// A stored row's place among those of its key and side.
#[derive(Clone, Copy)]
pub struct Cursor {
    bucket: i64,
    page: u32,
    row: usize,
}

#[derive(Default)]
pub struct Page {
    later_pages: u32,
    rows: Vec<u8>,
}

impl HeapSize for Page {
    fn heap_bytes(&self) -> usize {
        self.rows.capacity()
    }
}

impl Page {
    fn push(&mut self, time: i64, row: &[u8]) {
        self.rows.extend(time.to_be_bytes());
        self.rows.extend((row.len() as u32).to_be_bytes());
        self.rows.extend(row);
    }

    fn rows(&self) -> impl Iterator<Item = (i64, &[u8])> {
        let mut rest = &self.rows[..];
        std::iter::from_fn(move || {
            let (time, after) = rest.split_first_chunk()?;
            let (length, after) = after.split_first_chunk()?;
            let (row, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
            rest = after;
            Some((i64::from_be_bytes(*time), row))
        })
    }
}

/// One join key, from which the keys of its pages are made.
#[derive(Default)]
struct Key {
    bytes: Vec<u8>,
    length: usize,
    group: u16,
}

impl Key {
    fn set(&mut self, writer: &row::Writer, row: usize) {
        self.bytes.clear();
        writer.write(row, &mut self.bytes);
        (self.length, self.group) = (self.bytes.len(), key_group(&self.bytes));
    }

    fn find(
        &mut self,
        state: &KeyedState<Page>,
        side: usize,
        bucket: i64,
        page: u32,
    ) -> Option<Slot> {
        self.bytes.truncate(self.length);
        self.bytes.push(side as u8);
        self.bytes.extend(bucket.to_be_bytes());
        self.bytes.extend(page.to_be_bytes());
        state.find(self.group, &self.bytes)
    }
}

impl Operator for Join {
    fn process(
        &mut self,
        side: usize,
        rows: &RecordBatch,
        watermark: i64,
    ) -> Result<Processed, Fault> {
        let keys = columns(rows, &self.join.keys[side]);
        let (key_writer, has_null) = (row::Writer::keys(&keys), null_keys(&keys));
        let row_writer = row::Writer::values(rows.columns());
        let times = timestamps(rows, self.join.times[side]);
        let mut theirs = reader_for(&self.inputs[1 - side]);
        let (mut ours, mut late) = (Vec::new(), Vec::new());
        let (mut key, mut encoded) = (Key::default(), Vec::new());

        let (mut taken, mut bytes) = (0, 0);
        'rows: while taken < rows.num_rows() && !Growth::BATCH.is_reached(ours.len(), bytes) {
            let row = taken;
            taken += 1;
            let Some(time) = time_at(times, row).filter(|_| !has_null(row)) else {
                continue;
            };
            if time < watermark {
                late.push(row as u32);
                continue;
            }
            key.set(&key_writer, row);
            encoded.clear();
            row_writer.write(row, &mut encoded);
            let (earliest, latest) = self.join.partner_times(side, time);
            let mut at = self.unfinished.take().unwrap_or(Cursor {
                bucket: self.bucket(earliest),
                page: 0,
                row: 0,
            });
            while at.bucket <= self.bucket(latest) {
                let Some(slot) = key.find(&self.state, 1 - side, at.bucket, at.page) else {
                    (at.bucket, at.page) = (at.bucket + 1, 0);
                    continue;
                };
                for (time, mut partner) in self.state.get(slot).rows().skip(at.row) {
                    if Growth::BATCH.is_reached(ours.len(), bytes) {
                        (self.unfinished, taken) = (Some(at), row);
                        break 'rows;
                    }
                    if (earliest..=latest).contains(&time) {
                        bytes += encoded.len() + partner.len();
                        theirs.push(&mut partner).map_err(unreadable_state)?;
                        ours.push(row as u32);
                    }
                    at.row += 1;
                }
                (at.page, at.row) = (at.page + 1, 0);
            }
            if latest >= watermark {
                self.keep(&mut key, side, time, &encoded);
            }
        }

        let count = ours.len();
        let mut halves = [take(rows.columns(), &ours.into())?, theirs.finish()];
        halves.rotate_left(side);
        Ok(Processed {
            output: batch(&self.join.output, halves.concat(), count)?,
            taken,
            late,
            failed: Vec::new(),
        })
    }

    fn evict(&mut self, watermark: i64) {
        self.state.evict(watermark);
    }

    fn watermark_delay(&self) -> i64 {
        self.join.reach()
    }

    fn take_changes(&mut self) -> Changes {
        self.state.take_changes(|page, out| {
            out.extend(page.later_pages.to_be_bytes());
            out.extend(&page.rows);
        })
    }

    fn restore(&mut self, entry: Entry<'_>) -> Result<(), Fault> {
        let (later_pages, rows) = entry
            .value
            .split_first_chunk()
            .ok_or_else(|| unreadable_state("a join's page is too short"))?;
        let page = Page {
            later_pages: u32::from_be_bytes(*later_pages),
            rows: rows.to_vec(),
        };
        self.state
            .restore(entry.group, entry.key, entry.expires_at, page);
        Ok(())
    }

    fn size(&self) -> Size {
        Size::of(&self.state)
    }
}

impl Join {
    fn bucket_width(&self) -> i64 {
        let IntervalJoinSpec { lower, upper, .. } = self.join;
        upper.saturating_sub(lower).max(MIN_BUCKET_MICROS)
    }

    fn bucket(&self, time: i64) -> i64 {
        time.div_euclid(self.bucket_width())
    }

    fn keep(&mut self, key: &mut Key, side: usize, time: i64, row: &[u8]) {
        let bucket = self.bucket(time);
        let bucket_end = (bucket + 1).saturating_mul(self.bucket_width());
        let (_, expires_at) = self.join.partner_times(side, bucket_end);
        let mut page = |state: &mut KeyedState<Page>, page| {
            key.find(state, side, bucket, page)
                .unwrap_or_else(|| state.insert(key.group, &key.bytes, expires_at, Page::default()))
        };
        let first = page(&mut self.state, 0);
        let later_pages = self.state.get(first).later_pages;
        let mut last = if later_pages == 0 {
            first
        } else {
            page(&mut self.state, later_pages)
        };
        if self.state.get(last).rows.len() >= PAGE_BYTES {
            self.state.update(first, |first| first.later_pages += 1);
            last = page(&mut self.state, later_pages + 1);
        }
        self.state.update(last, |last| last.push(time, row));
    }
}
