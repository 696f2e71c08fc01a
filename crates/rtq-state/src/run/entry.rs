//! One key and its value, and their encoding.

use std::ops::Range;

/// The time of an expiry or a timer that never comes.
pub const NEVER: i64 = i64::MAX;

/// A key of some state. It is gone once the watermark reaches `expires_at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub group: u16,
    pub key: &'a [u8],
    pub expires_at: i64,
    pub value: &'a [u8],
}

/// Where an entry's fields lie in a buffer. The next entry starts at the value's end.
#[derive(Default)]
pub(crate) struct Spans {
    pub key: Range<usize>,
    pub expires_at: i64,
    pub value: Range<usize>,
}

impl Spans {
    pub fn entry<'a>(&self, group: u16, buffer: &'a [u8]) -> Entry<'a> {
        Entry {
            group,
            key: &buffer[self.key.clone()],
            expires_at: self.expires_at,
            value: &buffer[self.value.clone()],
        }
    }
}

impl Entry<'_> {
    pub(crate) fn is_expired(&self, watermark: i64) -> bool {
        self.expires_at <= watermark && self.expires_at != NEVER
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        let expires = self.expires_at != NEVER;
        out.extend_from_slice(&self.group.to_be_bytes());
        write_varint(self.key.len() << 1 | usize::from(expires), out);
        write_varint(self.value.len(), out);
        if expires {
            out.extend_from_slice(&self.expires_at.to_be_bytes());
        }
        out.extend_from_slice(self.key);
        out.extend_from_slice(self.value);
    }

    /// The group and fields of the entry at `offset`, or `None` if no whole entry is there.
    pub(crate) fn parse(buffer: &[u8], offset: usize) -> Option<(u16, Spans)> {
        let (group, mut rest) = buffer.get(offset..)?.split_first_chunk()?;
        let key_len = read_varint(&mut rest)?;
        let value_len = read_varint(&mut rest)?;
        let mut expires_at = NEVER;
        if key_len & 1 == 1 {
            let (time, after) = rest.split_first_chunk()?;
            (expires_at, rest) = (i64::from_be_bytes(*time), after);
        }
        let start = buffer.len() - rest.len();
        let key = start..start.checked_add(key_len >> 1)?;
        let value = key.end..key.end.checked_add(value_len)?;
        (value.end <= buffer.len()).then_some((
            u16::from_be_bytes(*group),
            Spans {
                key,
                expires_at,
                value,
            },
        ))
    }
}

fn write_varint(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn read_varint(input: &mut &[u8]) -> Option<usize> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let (&byte, rest) = input.split_first()?;
        *input = rest;
        number |= usize::from(byte & 0x7f).checked_shl(shift)?;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}
