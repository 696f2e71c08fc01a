//! What the functions on strings and binaries share: measuring, cutting and joining them.

use crate::function::prelude::*;

/// Leaves these arguments binary if all of them are, and otherwise makes them strings.
pub(super) fn strings_or_binaries(
    c: &mut Call,
    indexes: impl Iterator<Item = usize> + Clone,
) -> Result<Param> {
    let is_binary = indexes.clone().next().is_some()
        && indexes
            .clone()
            .all(|index| BINARY.accepts(c.data_type(index)));
    let param = if is_binary { BINARY } else { STRING };
    for index in indexes {
        c.coerce(index, param)?;
    }
    Ok(param)
}

/// In characters for a string, and in bytes for a binary value.
pub(super) fn length(value: &Value) -> usize {
    match value {
        Value::Str(text) => text.chars().count(),
        other => other.bytes().len(),
    }
}

/// Strings, or binary values, end to end.
pub(super) fn joined(parts: &[Value]) -> Result<Value<'static>> {
    check_bytes(parts.iter().map(|part| part.bytes().len()).sum())?;
    Ok(match parts.first() {
        Some(Value::Bytes(_)) => parts
            .iter()
            .map(Value::bytes)
            .collect::<Vec<_>>()
            .concat()
            .into(),
        _ => parts.iter().map(Value::str).collect::<String>().into(),
    })
}

pub(super) fn separated(parts: &[&str], separator: &str) -> Result<Value<'static>> {
    check_bytes(
        parts.iter().map(|part| part.len()).sum::<usize>()
            + separator.len() * parts.len().saturating_sub(1),
    )?;
    Ok(parts.join(separator).into())
}

/// Where the character at `index` starts, or the end.
pub(super) fn byte_offset(text: &str, index: usize) -> usize {
    text.char_indices()
        .nth(index)
        .map_or(text.len(), |(offset, _)| offset)
}

pub(super) fn substring<'v>(value: &'v Value, position: i64, count: i64) -> Value<'v> {
    let start = if position < 0 {
        length(value) as i64 + position
    } else {
        (position - 1).max(0)
    };
    let (skip, take) = (
        start.max(0) as usize,
        (count + start.min(0)).max(0) as usize,
    );
    if let Value::Str(text) = value {
        let rest = &text[byte_offset(text, skip)..];
        return rest[..byte_offset(rest, take)].into();
    }
    let rest = value.bytes().get(skip..).unwrap_or_default();
    rest[..take.min(rest.len())].into()
}
