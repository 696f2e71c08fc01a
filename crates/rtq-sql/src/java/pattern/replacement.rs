//! Java's replacement strings, with `$1`, `${name}` and backslash escapes.

use fancy_regex::Captures;

use super::Pattern;
use crate::limits::check_bytes;
use crate::{Result, SqlError};

/// `None` if malformed, which as in Java is an error only once there is a match.
pub(crate) struct Replacement(Option<Vec<Piece>>);

enum Piece {
    Text(String),
    /// All the digits after a `$`. They count for as long as they name a group.
    Numbered(String),
    Named(String),
}

fn parse(source: &str) -> Option<Vec<Piece>> {
    let (mut pieces, mut chars) = (Vec::new(), source.chars().peekable());
    while let Some(next) = chars.next() {
        if next != '$' {
            let literal = if next == '\\' { chars.next()? } else { next };
            match pieces.last_mut() {
                Some(Piece::Text(text)) => text.push(literal),
                _ => pieces.push(Piece::Text(literal.into())),
            }
        } else if chars.next_if_eq(&'{').is_some() {
            pieces.push(Piece::Named(
                std::iter::from_fn(|| chars.next_if(char::is_ascii_alphanumeric)).collect(),
            ));
            chars.next_if_eq(&'}')?;
        } else {
            pieces.push(Piece::Numbered(
                std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)).collect(),
            ));
        }
    }
    Some(pieces)
}

fn malformed() -> SqlError {
    let message = r"The replacement ends in a backslash, or has a `$` that names no group. Write '\\$' for a dollar sign.";
    SqlError::new(rtq_codes::INVALID_REGEXP_REPLACE, message)
}

impl Replacement {
    pub fn new(source: &str) -> Self {
        Self(parse(source))
    }

    /// Writes what replaces one match.
    pub fn append(
        &self,
        pattern: &Pattern,
        groups: &Captures<str>,
        out: &mut String,
    ) -> Result<()> {
        let group = |number: usize| groups.get(number).map_or("", |found| found.as_str());
        for piece in self.0.as_ref().ok_or_else(malformed)? {
            let texts = match piece {
                Piece::Text(text) => [text.as_str(), ""],
                Piece::Named(name) => [
                    group(
                        pattern
                            .group_names
                            .iter()
                            .find(|named| named.0 == *name)
                            .ok_or_else(malformed)?
                            .1,
                    ),
                    "",
                ],
                Piece::Numbered(digits) => {
                    let split = |at: usize| {
                        Some((
                            digits[..at]
                                .parse()
                                .ok()
                                .filter(|number| *number <= pattern.group_count())?,
                            &digits[at..],
                        ))
                    };
                    let (number, rest) = (1..=digits.len())
                        .map_while(split)
                        .last()
                        .ok_or_else(malformed)?;
                    [group(number), rest]
                }
            };
            out.extend(texts);
            check_bytes(out.len())?;
        }
        Ok(())
    }
}
