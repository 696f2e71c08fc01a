//! What every format's decoder makes of a batch of records.

use arrow::array::ArrayRef;

use crate::FormatError;
use crate::builder::Builder;

pub struct Decoded {
    /// One for each field, with one row for each value. A missing or bad value is a row of nulls.
    pub columns: Vec<ArrayRef>,
    /// The bad values, by row. The messages hold none of their contents.
    pub bad: Vec<(usize, FormatError)>,
}

impl Decoded {
    /// `read` appends one value to the decoder's `rows`, a struct.
    #[inline]
    pub(crate) fn collect<'a, D>(
        decoder: &mut D,
        rows: impl Fn(&mut D) -> &mut Builder,
        values: impl IntoIterator<Item = Option<&'a [u8]>>,
        read: impl Fn(&mut D, &[u8]) -> Result<(), FormatError>,
    ) -> Self {
        let mut bad = Vec::new();
        for (row, value) in values.into_iter().enumerate() {
            match value.map(|bytes| read(decoder, bytes)) {
                Some(Ok(())) => continue,
                Some(Err(error)) => {
                    rows(decoder).truncate(row);
                    bad.push((row, error));
                }
                None => {}
            }
            rows(decoder).push_null();
        }
        Self {
            columns: rows(decoder).finish_fields(),
            bad,
        }
    }
}

/// The error of a record that is not what its format says.
pub(crate) fn malformed(reason: String) -> FormatError {
    let message = format!("the record can't be decoded: {reason}");
    FormatError::new(rtq_codes::MALFORMED_RECORD_IN_PARSING, message)
}

/// A record's text, without a byte-order mark.
pub(crate) fn text_of(bytes: &[u8]) -> Result<&str, String> {
    let text = str::from_utf8(bytes)
        .map_err(|error| format!("it is not UTF-8 at byte {}", error.valid_up_to() + 1))?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}
