//! The text of a VARIANT: JSON as Spark prints one, with sorted keys and exact decimals.

use std::borrow::Cow;
use std::ops::Range;

use super::copy::{copy_value, write_string};
use super::scanner::{Dialect, Scanner, SyntaxError, Token};
use crate::text;

/// Spark's `parse_json`, which takes only standard JSON, and ignores what follows the first value.
pub fn parse_variant(json: &str) -> Result<String, SyntaxError> {
    let mut scanner = Scanner::new(
        json,
        Dialect {
            single_quotes: false,
            non_numeric_numbers: false,
            ..Dialect::default()
        },
    );
    let token = scanner.value()?;
    let mut out = Vec::with_capacity(json.len());
    write_variant(&mut scanner, token, &mut out)?;
    Ok(String::from_utf8(out).expect("only text was written"))
}

/// A number with no exponent and at most 38 digits is a DECIMAL: its unscaled value and its scale.
pub fn exact_number(number: &str) -> Option<(i128, i8)> {
    let is_plain = number
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
    let scale = number
        .split_once('.')
        .map_or(0, |(_, fraction)| fraction.len());
    let scale = (is_plain && scale <= 38).then_some(scale as i8)?;
    Some((text::parse_decimal(number, 38, scale).ok()?, scale))
}

pub(super) fn write_variant(
    scanner: &mut Scanner,
    token: Token,
    out: &mut Vec<u8>,
) -> Result<(), SyntaxError> {
    match token {
        Token::Object => write_object(scanner, out)?,
        Token::Array => {
            let mut before = b'[';
            while let Some(token) = scanner.element()? {
                out.push(std::mem::replace(&mut before, b','));
                write_variant(scanner, token, out)?;
            }
            out.extend_from_slice(if before == b'[' { b"[]" } else { b"]" });
        }
        Token::Integer(number) | Token::Float(number) => match exact_number(number) {
            Some((mut unscaled, mut scale)) => {
                while scale > 0 && unscaled % 10 == 0 {
                    (unscaled, scale) = (unscaled / 10, scale - 1);
                }
                text::write_decimal(unscaled, scale, out);
            }
            None => copy_value(scanner, Token::Float(number), out)?,
        },
        scalar => copy_value(scanner, scalar, out)?,
    }
    Ok(())
}

fn write_object(scanner: &mut Scanner, out: &mut Vec<u8>) -> Result<(), SyntaxError> {
    let mut members: Vec<(Cow<str>, Range<usize>)> = Vec::new();
    let mut text = Vec::new();
    while let Some(key) = scanner.key()? {
        let (key, start) = (key.unescaped(), text.len());
        write_string(&key, &mut text);
        text.push(b':');
        let token = scanner.value()?;
        write_variant(scanner, token, &mut text)?;
        members.push((key, start..text.len()));
    }
    members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
    if members.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        return Err(SyntaxError::RepeatedKey);
    }
    let members: Vec<_> = members.into_iter().map(|(_, range)| &text[range]).collect();
    out.push(b'{');
    out.append(&mut members.join(&b','));
    out.push(b'}');
    Ok(())
}

/// A member of an array or an object: its key, which is empty in an array, and its own text.
type Member<'a> = (Cow<'a, str>, &'a str);

/// How a VARIANT's text begins, and its members.
pub fn split_variant(variant: &str) -> (Token<'_>, impl Iterator<Item = Member<'_>>) {
    let mut scanner = Scanner::new(variant, Dialect::default());
    let token = scanner.value().unwrap_or(Token::Null);
    let members = std::iter::from_fn(move || {
        let key = if let Token::Object = token {
            scanner.key().ok()??.unescaped()
        } else {
            "".into()
        };
        let start = scanner.position();
        let member = match token {
            Token::Object => scanner.value().ok()?,
            Token::Array => scanner.element().ok()??,
            _ => return None,
        };
        scanner.skip(member).ok()?;
        Some((
            key,
            variant[start..scanner.position()].trim_start_matches(','),
        ))
    });
    (token, members.fuse())
}
