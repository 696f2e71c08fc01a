//! Stores a large list or set in pages, so that a checkpoint writes little more than what was added.
//!
//! A page is written once. The values that are in no page yet are the *tail*, which is stored with
//! the rest of the group.

use super::encoding::corrupt;
use super::group::{Group, Object};
use crate::SqlError;

/// Names a page within its group: the object's place (2 bytes) and the page's number (4), big-endian.
pub type PageId = [u8; 6];

pub(super) fn page_id(object: usize, page: u32) -> PageId {
    let ([a, b], [c, d, e, f]) = ((object as u16).to_be_bytes(), page.to_be_bytes());
    [a, b, c, d, e, f]
}

impl Group {
    /// Moves each tail that is long enough into new pages, which `store` must keep.
    pub fn take_pages(&mut self, mut store: impl FnMut(PageId, &[u8])) {
        for (index, object) in self.objects.iter_mut().enumerate() {
            let store = |page, bytes: &[u8]| store(page_id(index, page), bytes);
            match object {
                Object::List(list) => list.take_pages(store),
                Object::Set(set) => set.take_pages(store),
                _ => {}
            }
        }
    }

    /// The pages that it has stored or restored.
    pub fn pages(&self) -> impl Iterator<Item = PageId> {
        self.objects.iter().enumerate().flat_map(|(index, object)| {
            let pages = match object {
                Object::List(list) => list.pages(),
                Object::Set(set) => set.pages(),
                _ => 0,
            };
            (0..pages).map(move |page| page_id(index, page))
        })
    }

    /// Puts all values back in the tails, for a group that will be stored under another key.
    pub(super) fn forget_pages(&mut self) {
        for object in &mut self.objects {
            match object {
                Object::List(list) => list.forget_pages(),
                Object::Set(set) => set.forget_pages(),
                _ => {}
            }
        }
    }

    /// Adds a page to a group that was just decoded. Pages must come in the order of their ids.
    pub fn restore_page(&mut self, id: PageId, bytes: &[u8]) -> Result<(), SqlError> {
        let index = usize::from(u16::from_be_bytes([id[0], id[1]]));
        match self.objects.get_mut(index) {
            Some(Object::List(list)) if id == page_id(index, list.pages()) => {
                list.restore_page(bytes);
                Ok(())
            }
            Some(Object::Set(set)) if id == page_id(index, set.pages()) => set.restore_page(bytes),
            _ => Err(corrupt()),
        }
    }
}
