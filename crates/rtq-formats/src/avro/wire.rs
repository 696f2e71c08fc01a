//! Avro's binary encoding of numbers and bytes, and the registry's framing.

use super::schema::Size;
use crate::FormatError;

/// How many values a record may give for each of its bytes, and beyond that. Nulls, defaults and
/// an enum's symbols take no bytes, so a short record could otherwise fill the memory.
const VALUES_PER_BYTE: usize = 16;
const BASE_VALUES: usize = 4096;
/// Text of this many bytes counts as a value.
const BYTES_PER_VALUE: usize = 8;

/// The id of the schema that a record was written with, if it is in the registry's framing.
#[inline]
pub fn schema_id(record: &[u8]) -> Option<i32> {
    unframe(record).map(|(id, _)| id)
}

#[inline]
pub(super) fn unframe(record: &[u8]) -> Option<(i32, &[u8])> {
    let (id, value) = record.strip_prefix(&[0])?.split_first_chunk()?;
    Some((i32::from_be_bytes(*id), value))
}

pub(super) fn put_frame(id: i32, out: &mut Vec<u8>) {
    out.push(0);
    out.extend(id.to_be_bytes());
}

pub(super) fn put_long(value: i64, out: &mut Vec<u8>) {
    let mut rest = ((value << 1) ^ (value >> 63)) as u64;
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

/// Gives `None` if a `fixed` has another length.
pub(super) fn put_bytes(bytes: &[u8], size: Size, out: &mut Vec<u8>) -> Option<()> {
    match size {
        None => put_long(bytes.len() as i64, out),
        Some(size) if size != bytes.len() => return None,
        Some(_) => {}
    }
    out.extend_from_slice(bytes);
    Some(())
}

/// Why a value can't be read or written. It is boxed, so that a result fits in registers.
pub(super) struct ValueError(Box<Cause>);

struct Cause {
    code: &'static str,
    reason: String,
    /// From the inside out.
    fields: Vec<String>,
}

pub(super) type Result<T> = std::result::Result<T, ValueError>;

impl ValueError {
    /// `reason` says what a value is or does, and holds none of its contents.
    #[cold]
    pub fn new(code: &'static str, reason: impl Into<String>) -> Self {
        Self(Box::new(Cause {
            code,
            reason: reason.into(),
            fields: Vec::new(),
        }))
    }

    #[cold]
    pub fn malformed(reason: impl Into<String>) -> Self {
        Self::new(rtq_codes::MALFORMED_RECORD_IN_PARSING, reason)
    }

    #[cold]
    pub fn within(mut self, field: &str) -> Self {
        self.0.fields.push(field.to_owned());
        self
    }

    /// `failure` says what couldn't be done.
    pub fn into_error(self, failure: &str) -> FormatError {
        let Cause {
            code,
            reason,
            mut fields,
        } = *self.0;
        fields.reverse();
        let subject = match fields.is_empty() {
            true => "it".to_owned(),
            false => format!("the field `{}`", fields.join(".")),
        };
        FormatError::new(code, format!("{failure}: {subject} {reason}"))
    }
}

/// What is left of a record.
pub(super) struct Cursor<'a> {
    rest: &'a [u8],
    values_left: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            rest: bytes,
            values_left: BASE_VALUES + VALUES_PER_BYTE * bytes.len(),
        }
    }

    /// Reads `bytes` that stand in for a part of the record, and count against its limit.
    pub fn read_default(
        &mut self,
        bytes: &[u8],
        read: impl FnOnce(&mut Cursor) -> Result<()>,
    ) -> Result<()> {
        self.charge_bytes(bytes.len())?;
        let mut other = Cursor {
            rest: bytes,
            values_left: self.values_left,
        };
        read(&mut other)?;
        self.values_left = other.values_left;
        Ok(())
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub fn charge(&mut self, values: usize) -> Result<()> {
        self.values_left = self.values_left.checked_sub(values).ok_or_else(|| {
            ValueError::malformed(format!(
                "holds more than the limit of {VALUES_PER_BYTE} values for each byte of the record"
            ))
        })?;
        Ok(())
    }

    /// For bytes that go into a column, and that the record doesn't hold.
    #[inline]
    pub fn charge_bytes(&mut self, count: usize) -> Result<()> {
        self.charge(count / BYTES_PER_VALUE)
    }

    #[inline]
    pub fn long(&mut self) -> Result<i64> {
        let mut zigzag = 0;
        for (index, &byte) in self.rest.iter().take(10).enumerate() {
            zigzag |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                if index == 9 && byte > 1 {
                    break;
                }
                self.rest = &self.rest[index + 1..];
                return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
            }
        }
        Err(ValueError::malformed(match self.rest.len() {
            ..10 => "is cut short",
            _ => "has a number of more than 64 bits",
        }))
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) =
            (self.rest.split_first_chunk()).ok_or_else(|| ValueError::malformed("is cut short"))?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline]
    pub fn bytes(&mut self, size: Size) -> Result<&'a [u8]> {
        let length = match size {
            Some(size) => size,
            None => usize::try_from(self.long()?).unwrap_or(usize::MAX),
        };
        (self.rest.split_off(..length))
            .ok_or_else(|| ValueError::malformed("has a length that goes past the record's end"))
    }

    #[inline]
    pub fn text(&mut self, size: Size) -> Result<&'a str> {
        str::from_utf8(self.bytes(size)?).map_err(|_| ValueError::malformed("is not UTF-8"))
    }

    /// One of a union's branches or an enum's symbols.
    #[inline]
    pub fn choice<'b, T>(&mut self, choices: &'b [T]) -> Result<&'b T> {
        let index = usize::try_from(self.long()?).unwrap_or(usize::MAX);
        (choices.get(index))
            .ok_or_else(|| ValueError::malformed("names a branch or a symbol that its type lacks"))
    }

    /// Calls `item` for each item of an array or a map, which counts as `width` values.
    #[inline]
    pub fn items(
        &mut self,
        width: usize,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(());
            }
            // The block's size in bytes follows a negative count.
            if count < 0 {
                self.long()?;
            }
            let count = usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX);
            self.charge(count.saturating_mul(width))?;
            (0..count).try_for_each(|_| item(self))?;
        }
    }
}
