//! Limits on the texts that go into status, so that no query can make it too large to store.

use rtq_api::LastError;

pub const MAX_TEXT_BYTES: usize = 2000;
const MAX_CODE_BYTES: usize = 200;

pub fn bounded_error(error: &LastError) -> LastError {
    LastError {
        code: shortened(&error.code, MAX_CODE_BYTES),
        message: shortened(&error.message, MAX_TEXT_BYTES),
        ..error.clone()
    }
}

pub fn shortened(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        text.to_owned()
    } else {
        format!("{}...", &text[..text.floor_char_boundary(max_bytes - 3)])
    }
}
