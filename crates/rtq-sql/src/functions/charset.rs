//! Text as bytes: character sets, and checks of UTF-8.

use std::borrow::Cow;

use rtq_formats::utf8;

use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["encode"],
        "str, charset",
        "The string in US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE or UTF-32.",
        |c| {
            let charset = c.expect(&[STRING, STRING])?.prepare(1, Charset::named)?;
            c.strict(BINARY, move |a| {
                Ok(charset
                    .get(&a[1])?
                    .encode(a[0].str())
                    .ok_or_else(malformed)?
                    .into())
            })
        },
    ),
    function(
        &["decode"],
        "bin, charset | expr, search, result, ...[, default]",
        "The text of bytes; or, with more arguments, the result for the first equal `search`.",
        |c| {
            if c.args.len() > 2 {
                return super::conditional::decode(c);
            }
            let charset = c.expect(&[BINARY, STRING])?.prepare(1, Charset::named)?;
            c.strict(STRING, move |a| {
                Ok(charset
                    .get(&a[1])?
                    .decode(a[0].bytes())
                    .ok_or_else(malformed)?
                    .into())
            })
        },
    ),
    function(
        &["is_valid_utf8"],
        "expr",
        "Whether the bytes are UTF-8.",
        |c| {
            uncast(c)?.strict(BOOLEAN, |a| {
                Ok(str::from_utf8(&bytes_of(&a[0])).is_ok().into())
            })
        },
    ),
    function(
        &["make_valid_utf8"],
        "expr",
        "The text, with U+FFFD for bytes that are not UTF-8.",
        |c| {
            uncast(c)?.strict(STRING, |a| {
                let bytes = bytes_of(&a[0]);
                Ok(utf8::from_text(&String::from_utf8_lossy(&bytes))
                    .into_owned()
                    .into())
            })
        },
    ),
    function(
        &["validate_utf8", "try_validate_utf8"],
        "expr",
        "The text if it is UTF-8; otherwise an error, or null.",
        |c| {
            let lenient = c.name == "try_validate_utf8";
            uncast(c)?.strict(STRING, move |a| match str::from_utf8(&bytes_of(&a[0])) {
                Err(_) if !lenient => Err(SqlError::new(
                    rtq_codes::INVALID_UTF8_STRING,
                    "The bytes are not UTF-8.",
                )),
                text => Ok(text.ok().map(|it| utf8::from_text(it).into_owned()).into()),
            })
        },
    ),
];

/// Those of a binary value, or those that a string stands for.
pub(super) fn bytes_of<'v>(value: &'v Value) -> Cow<'v, [u8]> {
    match value {
        Value::Str(string) => utf8::to_bytes(string),
        other => other.bytes().into(),
    }
}

/// Saves a cast from binary, whose result has the same bytes.
fn uncast<'c, 'a>(c: &'c mut Call<'a>) -> Result<&'c mut Call<'a>> {
    c.expect(&[STRING_OR_BINARY])?;
    if let Some(("cast", [source])) = c.args[0].as_call()
        && BINARY.accepts(source.data_type())
    {
        c.args[0] = source.clone();
    }
    Ok(c)
}

pub(super) fn malformed() -> SqlError {
    SqlError::new(
        rtq_codes::MALFORMED_CHARACTER_CODING,
        "The value is not valid in this character set.",
    )
}

enum Charset {
    Ascii,
    Latin1,
    Utf8,
    /// Written big-endian after a byte-order mark.
    Utf16,
    Utf16Be,
    Utf16Le,
    Utf32,
}

impl Charset {
    fn named(name: &Value) -> Result<Self> {
        Ok(match name.str().to_ascii_uppercase().as_str() {
            "US-ASCII" => Self::Ascii,
            "ISO-8859-1" => Self::Latin1,
            "UTF-8" => Self::Utf8,
            "UTF-16" => Self::Utf16,
            "UTF-16BE" => Self::Utf16Be,
            "UTF-16LE" => Self::Utf16Le,
            "UTF-32" => Self::Utf32,
            _ => {
                let message = "The character set must be US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE or UTF-32.";
                return Err(SqlError::new(
                    rtq_codes::INVALID_PARAMETER_VALUE_CHARSET,
                    message,
                ));
            }
        })
    }

    fn encode(&self, text: &str) -> Option<Vec<u8>> {
        Some(match self {
            Self::Ascii if !text.is_ascii() => return None,
            Self::Ascii | Self::Utf8 => text.into(),
            Self::Latin1 => text
                .chars()
                .map(|letter| u8::try_from(letter).ok())
                .collect::<Option<_>>()?,
            Self::Utf16 if !text.is_empty() => Self::Utf16Be.encode(&format!("\u{FEFF}{text}"))?,
            Self::Utf16 | Self::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf32 => text
                .chars()
                .flat_map(|letter| u32::from(letter).to_be_bytes())
                .collect(),
        })
    }

    fn decode<'b>(&self, bytes: &'b [u8]) -> Option<Cow<'b, str>> {
        match (self, bytes) {
            (Self::Ascii, _) if !bytes.is_ascii() => None,
            (Self::Ascii | Self::Utf8, _) => str::from_utf8(bytes).ok().map(Cow::Borrowed),
            (Self::Latin1, _) => Some(bytes.iter().copied().map(char::from).collect()),
            (Self::Utf16, [0xFF, 0xFE, rest @ ..]) | (Self::Utf16Le, rest) => {
                String::from_utf16(&units(rest, u16::from_le_bytes)?)
                    .ok()
                    .map(Cow::Owned)
            }
            (Self::Utf16, [0xFE, 0xFF, rest @ ..]) | (Self::Utf16 | Self::Utf16Be, rest) => {
                String::from_utf16(&units(rest, u16::from_be_bytes)?)
                    .ok()
                    .map(Cow::Owned)
            }
            (Self::Utf32, [0xFF, 0xFE, 0, 0, rest @ ..]) => units(rest, u32::from_le_bytes)?
                .into_iter()
                .map(char::from_u32)
                .collect(),
            (Self::Utf32, [0, 0, 0xFE, 0xFF, rest @ ..] | rest) => units(rest, u32::from_be_bytes)?
                .into_iter()
                .map(char::from_u32)
                .collect(),
        }
    }
}

fn units<const N: usize, T>(bytes: &[u8], read: fn([u8; N]) -> T) -> Option<Vec<T>> {
    let (units, rest) = bytes.as_chunks();
    rest.is_empty()
        .then(|| units.iter().copied().map(read).collect())
}
