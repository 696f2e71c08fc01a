//! A bucket: the rows of one join key and one side in a span of time.
//!
//! Most buckets have a row or two, and are one page, which a search scans. One that outgrows a page gets
//! an index by time, so that a search reads only the rows that it finds.

use std::collections::BTreeSet;
use std::ops::{ControlFlow, RangeInclusive};

use rtq_state::{EntryWriter, StateValue};

use super::page::{Page, Row};

/// The first byte of a stored page.
pub const PAGE_FORMAT: u8 = 2;
/// In a B-tree whose nodes are half full.
const INDEX_ENTRY_BYTES: usize = 2 * size_of::<Position>();

/// Where a row is in its bucket. It is valid until the bucket is compacted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub time: i64,
    page: u32,
    offset: u32,
}

impl Position {
    fn of(page: u32, row: &Row<'_>) -> Self {
        Self {
            time: row.time,
            page,
            offset: row.offset,
        }
    }
}

pub enum Bucket {
    Small(Page),
    Large(Box<LargeBucket>),
}

#[derive(Default)]
pub struct LargeBucket {
    /// By their numbers. One whose rows are all gone stays, empty.
    pages: Vec<TrackedPage>,
    index: BTreeSet<Position>,
    /// The pages that the next checkpoint writes.
    changed: Vec<u32>,
    /// The pages of which at least half is removed rows.
    to_compact: BTreeSet<u32>,
    page_bytes: usize,
}

#[derive(Default)]
struct TrackedPage {
    page: Page,
    removed_bytes: usize,
    is_changed: bool,
    /// Whether a checkpoint may have it.
    is_stored: bool,
}

impl Default for Bucket {
    fn default() -> Self {
        Self::Small(Page::default())
    }
}

impl StateValue for Bucket {
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Small(page) => page.heap_bytes(),
            Self::Large(large) => {
                size_of::<LargeBucket>()
                    + large.pages.capacity() * size_of::<TrackedPage>()
                    + large.index.len() * INDEX_ENTRY_BYTES
                    + large.page_bytes
            }
        }
    }

    fn stored_suffixes(&self, mut visit: impl FnMut(&[u8])) {
        match self {
            Self::Small(_) => visit(&0u32.to_be_bytes()),
            Self::Large(large) => (0u32..)
                .zip(&large.pages)
                .filter(|(_, it)| it.is_stored)
                .for_each(|(number, _)| visit(&number.to_be_bytes())),
        }
    }
}

impl Bucket {
    pub fn push(&mut self, time: i64, is_matched: bool, encoded: &[u8]) {
        if let Self::Small(page) = self
            && !page.is_full()
        {
            page.push(time, is_matched, encoded);
            return;
        }
        let large = self.make_large();
        if large.pages.last().is_none_or(|last| last.page.is_full()) {
            large.pages.push(TrackedPage::default());
        }
        let page = large.pages.len() as u32 - 1;
        let offset = large.edit(page, |it| it.push(time, is_matched, encoded));
        large.index.insert(Position { time, page, offset });
    }

    /// Visits the rows with these times, until `visit` breaks. With `resume_at`, it starts at that row,
    /// which an earlier search for the same times has visited.
    pub fn search<B>(
        &self,
        times: &RangeInclusive<i64>,
        resume_at: Option<Position>,
        mut visit: impl FnMut(Position, Row<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let first = resume_at.unwrap_or(Position {
            time: *times.start(),
            page: 0,
            offset: 0,
        });
        match self {
            Self::Small(page) => {
                for row in page.rows_from(first.offset) {
                    if times.contains(&row.time) {
                        visit(Position::of(0, &row), row)?;
                    }
                }
            }
            Self::Large(large) => {
                for &position in large
                    .index
                    .range(first..)
                    .take_while(|it| it.time <= *times.end())
                {
                    visit(position, self.row(position))?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    pub fn row(&self, position: Position) -> Row<'_> {
        match self {
            Self::Small(page) => page.row(position.offset),
            Self::Large(large) => large.pages[position.page as usize]
                .page
                .row(position.offset),
        }
    }

    /// `None` if it has no rows.
    pub fn earliest_time(&self) -> Option<i64> {
        match self {
            Self::Small(page) => page.rows_from(0).map(|row| row.time).min(),
            Self::Large(large) => large.index.first().map(|it| it.time),
        }
    }

    pub fn set_matched(&mut self, position: Position) {
        match self {
            Self::Small(page) => page.set_matched(position.offset),
            Self::Large(large) => large.edit(position.page, |it| it.set_matched(position.offset)),
        }
    }

    /// Says whether the row was still there. Its memory is freed by `compact`.
    pub fn remove(&mut self, position: Position) -> bool {
        let large = match self {
            Self::Small(page) => return page.remove(position.offset).is_some(),
            Self::Large(large) => large,
        };
        let Some(size) = large.edit(position.page, |it| it.remove(position.offset)) else {
            return false;
        };
        large.index.remove(&position);
        let tracked = &mut large.pages[position.page as usize];
        tracked.removed_bytes += size;
        if 2 * tracked.removed_bytes >= tracked.page.len() {
            large.to_compact.insert(position.page);
        }
        true
    }

    pub fn compact(&mut self) {
        let large = match self {
            Self::Small(page) => return page.compact(),
            Self::Large(large) => large,
        };
        while let Some(number) = large.to_compact.pop_first() {
            let tracked = &mut large.pages[number as usize];
            tracked.removed_bytes = 0;
            for row in tracked.page.rows_from(0) {
                large.index.remove(&Position::of(number, &row));
            }
            large.edit(number, Page::compact);
            large.index_page(number);
        }
    }

    /// Writes the pages that changed since the last call.
    pub fn write_changes(&mut self, out: &mut EntryWriter<'_>) {
        let large = match self {
            Self::Small(page) => return write_page(0, page, out),
            Self::Large(large) => large,
        };
        for number in std::mem::take(&mut large.changed) {
            let tracked = &mut large.pages[number as usize];
            if !tracked.page.is_empty() {
                write_page(number, &tracked.page, out);
            } else if tracked.is_stored {
                out.delete(&number.to_be_bytes());
            }
            (tracked.is_changed, tracked.is_stored) = (false, !tracked.page.is_empty());
        }
    }

    /// Pages must come in the order of their numbers, which may have gaps.
    pub fn restore_page(&mut self, number: u32, page: Page) {
        if number == 0 {
            *self = Self::Small(page);
            return;
        }
        self.make_large().add_page(number, page);
    }

    fn make_large(&mut self) -> &mut LargeBucket {
        if let Self::Small(page) = self {
            let mut large = Box::<LargeBucket>::default();
            if !page.is_empty() {
                large.add_page(0, std::mem::take(page));
                // A small bucket doesn't know whether its page has changed.
                large.edit(0, |_| ());
            }
            *self = Self::Large(large);
        }
        match self {
            Self::Large(large) => large,
            Self::Small(_) => unreachable!("it was just made large"),
        }
    }
}

impl LargeBucket {
    /// Adds a page that a checkpoint may have, after the others.
    fn add_page(&mut self, number: u32, page: Page) {
        self.pages
            .resize_with(number as usize, TrackedPage::default);
        self.page_bytes += page.heap_bytes();
        self.pages.push(TrackedPage {
            page,
            is_stored: true,
            ..TrackedPage::default()
        });
        self.index_page(number);
    }

    fn index_page(&mut self, number: u32) {
        let rows = self.pages[number as usize].page.rows_from(0);
        self.index
            .extend(rows.map(|row| Position::of(number, &row)));
    }

    fn edit<R>(&mut self, number: u32, change: impl FnOnce(&mut Page) -> R) -> R {
        let tracked = &mut self.pages[number as usize];
        if !std::mem::replace(&mut tracked.is_changed, true) {
            self.changed.push(number);
        }
        self.page_bytes -= tracked.page.heap_bytes();
        let result = change(&mut tracked.page);
        self.page_bytes += tracked.page.heap_bytes();
        result
    }
}

fn write_page(number: u32, page: &Page, out: &mut EntryWriter<'_>) {
    out.put(&number.to_be_bytes(), |bytes| {
        bytes.push(PAGE_FORMAT);
        page.encode(bytes);
    });
}
