//! Reading a date or a time by a pattern: strictly, but in any letter case.

use super::compile::{Purpose, compile};
use super::resolve::Parsed;
use super::{Field, Item, Number, OffsetStyle, strip_text, zone_names};
use crate::calendar::Local;
use crate::text::{split_digits, split_sign};
use crate::{FormatError, Zone};

/// No zone of the database has a longer name.
const LONGEST_ZONE_ID: usize = 40;

#[derive(Debug, Clone)]
pub struct Parser {
    items: Vec<Item>,
}

impl Parser {
    pub fn new(pattern: &str) -> Result<Self, FormatError> {
        Ok(Self {
            items: compile(pattern, Purpose::Parse)?,
        })
    }

    /// The date and time in `text`, and its zone if it has one. Missing fields are those of
    /// 1970-01-01 00:00:00.
    pub fn local(&self, text: &str) -> Option<(Local, Option<Zone>)> {
        let mut parsed = Parsed::default();
        if !read_items(&self.items, text, &mut parsed)?.is_empty() {
            return None;
        }
        parsed.resolve()
    }

    /// The instant in `text`, which is in `zone` unless it has its own.
    pub fn timestamp(&self, text: &str, zone: &Zone) -> Option<i64> {
        let (local, own) = self.local(text)?;
        own.as_ref().unwrap_or(zone).instant(local)
    }
}

/// Like every reader here, returns the text that is left.
fn read_items<'a>(items: &[Item], text: &'a str, parsed: &mut Parsed) -> Option<&'a str> {
    items
        .iter()
        .try_fold(text, |text, item| read_item(item, text, parsed))
}

fn read_item<'a>(item: &Item, text: &'a str, parsed: &mut Parsed) -> Option<&'a str> {
    let (field, value, rest) = match item {
        Item::Literal(literal) => return strip_text(text, literal),
        Item::Optional(items) => {
            let mut attempt = parsed.clone();
            return Some(
                read_items(items, text, &mut attempt)
                    .inspect(|_| *parsed = attempt)
                    .unwrap_or(text),
            );
        }
        Item::Offset(style) => return parsed.set_offset(read_offset(text, *style)?),
        Item::GmtOffset { full } => return parsed.set_offset(read_gmt_offset(text, *full)?),
        Item::ZoneId => return parsed.set_zone(read_zone_id(text)?),
        Item::ZoneName { full } => {
            let readings = [zone_names::split(text, *full), read_zone_id(text)];
            return parsed.set_zone(
                readings
                    .into_iter()
                    .flatten()
                    .min_by_key(|(_, rest)| rest.len())?,
            );
        }
        Item::Number(number) => {
            let (value, rest) = read_number(text, number)?;
            (number.field, value, rest)
        }
        Item::ShortYear(field) => {
            let (value, rest) = read_digits(text, 2)?;
            (*field, 2000 + value, rest)
        }
        Item::Fraction(most) => {
            let width = split_digits(text).0.len().min(*most);
            let (value, rest) = read_digits(text, width)?;
            (Field::Nanos, value * 10i64.pow(9 - width as u32), rest)
        }
        Item::Name { field, full } => field
            .names(*full)
            .find_map(|(value, name)| Some((*field, value, strip_text(text, name)?)))?,
    };
    parsed.set(field, value).map(|()| rest)
}

/// Reads exactly `width` digits.
fn read_digits(text: &str, width: usize) -> Option<(i64, &str)> {
    let (digits, rest) = text.split_at_checked(width)?;
    digits
        .bytes()
        .all(|digit| digit.is_ascii_digit())
        .then_some((digits.parse().ok()?, rest))
}

fn read_number<'a>(text: &'a str, number: &Number) -> Option<(i64, &'a str)> {
    let (negative, unsigned) = split_sign(text);
    let available = split_digits(unsigned)
        .0
        .len()
        .min(number.max_width + number.reserved);
    let width = available
        .saturating_sub(number.reserved)
        .max(number.min_width);
    let (value, rest) = read_digits(unsigned, width)?;
    if negative {
        return (number.max_width > 3 && value != 0).then_some((-value, rest));
    }
    let needs_plus = number.marks_excess() && width > number.min_width;
    (text.starts_with('+') == needs_plus).then_some((value, rest))
}

fn read_offset(text: &str, style: OffsetStyle) -> Option<(i32, &str)> {
    if let Some(rest) = strip_text(text, "Z").filter(|_| style.zero_as_z) {
        return Some((0, rest));
    }
    read_signed_offset(text, 2, style)
}

fn read_signed_offset(text: &str, hour_width: usize, style: OffsetStyle) -> Option<(i32, &str)> {
    let (hours, mut rest) = read_digits(text.strip_prefix(['+', '-'])?, hour_width)?;
    let mut total = hours * 3600;
    for (size, allowed, required) in [
        (60, true, style.minutes_required),
        (1, style.seconds_allowed, false),
    ] {
        let digits = if style.colons {
            rest.strip_prefix(':')
        } else {
            Some(rest)
        };
        match digits.and_then(|digits| read_digits(digits, 2)) {
            Some((part @ 0..60, after)) if allowed => (total, rest) = (total + part * size, after),
            _ if required => return None,
            _ => break,
        }
    }
    (total <= 18 * 3600).then_some((
        if text.starts_with('-') { -total } else { total } as i32,
        rest,
    ))
}

const ISO_OFFSET: OffsetStyle = OffsetStyle {
    zero_as_z: true,
    colons: true,
    minutes_required: true,
    seconds_allowed: true,
};

fn read_gmt_offset(text: &str, full: bool) -> Option<(i32, &str)> {
    let rest = strip_text(text, "GMT")?;
    let Some(digits) = rest.strip_prefix(['+', '-']) else {
        return Some((0, rest));
    };
    let hour_width = if full {
        2
    } else {
        split_digits(digits).0.len().min(2)
    };
    read_signed_offset(
        rest,
        hour_width,
        OffsetStyle {
            minutes_required: full,
            ..ISO_OFFSET
        },
    )
}

/// Reads an offset, alone or after `UTC`, `GMT` or `UT`, or the longest name of a region.
fn read_zone_id(text: &str) -> Option<(Zone, &str)> {
    let fixed = |(offset, rest)| (Zone::fixed(offset), rest);
    if let Some(rest) = ["UTC", "GMT", "UT"]
        .iter()
        .find_map(|prefix| strip_text(text, prefix))
    {
        return Some(fixed(
            read_signed_offset(rest, 2, ISO_OFFSET).unwrap_or((0, rest)),
        ));
    }
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"/_+-".contains(byte);
    let longest = text
        .bytes()
        .take(LONGEST_ZONE_ID)
        .take_while(in_name)
        .count();
    let region = (2..=longest)
        .rev()
        .find_map(|end| Some((Zone::region(&text[..end])?, &text[end..])));
    region.or_else(|| read_offset(text, ISO_OFFSET).map(fixed))
}
