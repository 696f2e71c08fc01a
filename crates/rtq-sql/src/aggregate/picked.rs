//! The one value that `first`, `min_by` and the like keep.

use serde::{Deserialize, Serialize};

/// Both are empty until a row is picked, and `value` also if it equals `order`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Picked {
    pub order: Box<[u8]>,
    value: Box<[u8]>,
}

impl Picked {
    pub fn heap_bytes(&self) -> usize {
        self.order.len() + self.value.len()
    }

    pub fn value(&self) -> Option<&[u8]> {
        [&*self.value, &*self.order]
            .into_iter()
            .find(|bytes| !bytes.is_empty())
    }

    pub fn set(&mut self, order: &[u8], value: &[u8]) {
        replace(&mut self.order, order);
        replace(&mut self.value, if value == order { &[] } else { value });
    }
}

fn replace(kept: &mut Box<[u8]>, new: &[u8]) {
    if kept.len() == new.len() {
        kept.copy_from_slice(new)
    } else {
        *kept = new.into()
    }
}
