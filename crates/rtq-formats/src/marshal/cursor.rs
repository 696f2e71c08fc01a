//! Reads a value from Python, a part at a time.

use std::borrow::Cow;

use super::{BYTES, DIGIT_BITS, FALSE, FLOAT, INT, LIST, LONG, NONE, STR, TRUE, TUPLE};
use crate::FormatError;

type Result<T> = std::result::Result<T, FormatError>;

#[derive(Clone)]
pub struct Cursor<'a>(&'a [u8]);

pub(super) fn malformed() -> FormatError {
    FormatError::new(
        rtq_codes::MALFORMED_PYTHON_MESSAGE,
        "a message from Python is cut short, or doesn't have the expected types",
    )
}

impl<'a> Cursor<'a> {
    pub fn new(message: &'a [u8]) -> Self {
        Self(message)
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(malformed)
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (&bytes, rest) = self.0.split_first_chunk().ok_or_else(malformed)?;
        self.0 = rest;
        Ok(bytes)
    }

    fn skip_tag(&mut self, tag: u8) -> bool {
        self.0.first() == Some(&tag) && self.0.split_off_first().is_some()
    }

    /// Every item takes a byte at least, so a length past the message's end is refused here.
    fn length(&mut self, tags: &[u8]) -> Result<usize> {
        let ([tag], length) = (self.fixed()?, u32::from_le_bytes(self.fixed()?) as usize);
        (tags.contains(&tag) && length <= self.0.len())
            .then_some(length)
            .ok_or_else(malformed)
    }

    /// Whether `None` is next. If so, it is consumed.
    pub fn none(&mut self) -> bool {
        self.skip_tag(NONE)
    }

    pub fn bool(&mut self) -> Result<bool> {
        match self.fixed()? {
            [TRUE] => Ok(true),
            [FALSE] => Ok(false),
            _ => Err(malformed()),
        }
    }

    pub fn int(&mut self) -> Result<i64> {
        self.integer()
    }

    pub(super) fn integer<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let value = match (self.fixed()?, i32::from_le_bytes(self.fixed()?)) {
            ([INT], value) => value.into(),
            ([LONG], digits) => {
                let bytes = self.take(digits.unsigned_abs() as usize * 2)?;
                let magnitude = bytes.rchunks(2).try_fold(0_i128, |sum, digit| {
                    let digit = u16::from_le_bytes([digit[0], digit[1]]);
                    sum.checked_mul(1 << DIGIT_BITS)?.checked_add(digit.into())
                });
                magnitude.ok_or_else(malformed)? * i128::from(digits.signum())
            }
            _ => return Err(malformed()),
        };
        T::try_from(value).map_err(|_| malformed())
    }

    pub fn float(&mut self) -> Result<f64> {
        match self.fixed()? {
            [FLOAT] => self.fixed().map(f64::from_le_bytes),
            _ => Err(malformed()),
        }
    }

    /// A lone surrogate, which Python allows and UTF-8 doesn't, is replaced.
    pub fn str(&mut self) -> Result<Cow<'a, str>> {
        let length = self.length(&[STR])?;
        self.take(length).map(String::from_utf8_lossy)
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.length(&[BYTES])?;
        self.take(length)
    }

    /// The length of a tuple or a list, whose items follow.
    pub fn sequence(&mut self) -> Result<usize> {
        self.length(&[TUPLE, LIST])
    }

    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    /// The next value whole, still encoded.
    pub fn value(&mut self) -> Result<&'a [u8]> {
        let (start, mut left) = (self.0, 1);
        while left > 0 {
            left -= 1;
            match *self.0.first().ok_or_else(malformed)? {
                TUPLE | LIST => left += self.sequence()?,
                INT | LONG => drop(self.integer::<i128>()?),
                FLOAT => drop(self.float()?),
                NONE | TRUE | FALSE => drop(self.take(1)?),
                _ => {
                    let length = self.length(&[STR, BYTES])?;
                    self.take(length)?;
                }
            }
        }
        Ok(&start[..start.len() - self.0.len()])
    }
}
