//! From a pattern's text to its items, refusing what Spark refuses.

use super::{Field, Item, Number, OffsetStyle};
use crate::FormatError;

const MAX_OPTIONAL_DEPTH: usize = 32;
/// The most digits that Java reads into a number of no fixed width.
const ANY_WIDTH: usize = 19;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Format,
    Parse,
}

pub(super) fn compile(pattern: &str, purpose: Purpose) -> Result<Vec<Item>, FormatError> {
    items(pattern, purpose).map_err(|reason| {
        let uses =
            |letters: &str| unquoted(pattern).any(|part| part.contains(|c| letters.contains(c)));
        let code = if suits_spark_2(pattern) {
            rtq_codes::INCONSISTENT_BEHAVIOR_CROSS_VERSION_DATETIME_PATTERN_RECOGNITION
        } else if uses("YWwuec") {
            rtq_codes::INCONSISTENT_BEHAVIOR_CROSS_VERSION_DATETIME_WEEK_BASED_PATTERN
        } else if uses("ABnNp") || purpose == Purpose::Parse && uses("EFQq") {
            rtq_codes::INVALID_DATETIME_PATTERN_ILLEGAL_CHARACTER
        } else if unquoted(pattern).any(|part| part.to_lowercase().contains("qqqqq")) {
            rtq_codes::INVALID_DATETIME_PATTERN_LENGTH
        } else {
            rtq_codes::INVALID_DATETIME_PATTERN_WITH_SUGGESTION
        };
        FormatError::new(code, format!("invalid datetime pattern: {reason}"))
    })
}

fn unquoted(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.split('\'').step_by(2)
}

/// Whether `SimpleDateFormat` takes the pattern, which decides Spark's error condition.
fn suits_spark_2(pattern: &str) -> bool {
    let known = |c: char| !c.is_ascii_alphabetic() || "GyMdkHmsSEDFwWahKzZYuXL".contains(c);
    pattern.matches('\'').count().is_multiple_of(2)
        && unquoted(pattern).all(|part| part.chars().all(known) && !part.contains("XXXX"))
}

fn items(pattern: &str, purpose: Purpose) -> Result<Vec<Item>, String> {
    let has_era = unquoted(pattern).any(|part| part.contains('G'));
    let year = if has_era {
        Field::YearOfEra
    } else {
        Field::Year
    };
    let mut enclosing: Vec<Vec<Item>> = Vec::new();
    let mut section = Vec::new();
    let mut rest = pattern;
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        match next {
            'a'..='z' | 'A'..='Z' => {
                length = rest.len() - rest.trim_start_matches(next).len();
                if purpose == Purpose::Parse && "EFQq".contains(next) {
                    return Err(format!("'{next}' can be formatted but not parsed"));
                }
                section.push(letters(next, length, year)?);
            }
            '\'' => {
                length = quoted_length(rest).ok_or("a quote is not closed")?;
                let text = if length == 2 {
                    "''"
                } else {
                    &rest[1..length - 1]
                };
                section.push(Item::Literal(text.replace("''", "'")));
            }
            '[' if enclosing.len() == MAX_OPTIONAL_DEPTH => {
                return Err(format!(
                    "optional sections nest more than {MAX_OPTIONAL_DEPTH} deep"
                ));
            }
            '[' => enclosing.push(std::mem::take(&mut section)),
            ']' => section = close(section, enclosing.pop().ok_or("']' has no '['")?),
            '{' | '}' | '#' => {
                return Err(format!("'{next}' is reserved; put it in single quotes"));
            }
            _ => section.push(Item::Literal(next.into())),
        }
        rest = &rest[length..];
    }
    let mut all = enclosing.into_iter().rev().fold(section, close);
    reserve_widths(&mut all);
    Ok(all)
}

fn close(mut section: Vec<Item>, mut outer: Vec<Item>) -> Vec<Item> {
    reserve_widths(&mut section);
    outer.push(Item::Optional(section));
    outer
}

/// The length of the quoted text at the start, with its quotes. Inside it, `''` is a quote.
fn quoted_length(text: &str) -> Option<usize> {
    let mut end = 1;
    loop {
        end += text[end..].find('\'')? + 1;
        if !text[end..].starts_with('\'') {
            return Some(end);
        }
        end += 1;
    }
}

fn letters(letter: char, count: usize, year: Field) -> Result<Item, String> {
    let number = |field, max_width| {
        Item::Number(Number {
            field,
            min_width: count,
            max_width,
            reserved: 0,
        })
    };
    let short_number = |field| number(field, if count == 1 { ANY_WIDTH } else { count });
    let name = |field| Item::Name {
        field,
        full: count == 4,
    };
    let offset = |zero_as_z, count| {
        Item::Offset(OffsetStyle {
            zero_as_z,
            colons: count == 3 || count == 5,
            minutes_required: count > 1,
            seconds_allowed: count > 3,
        })
    };
    Ok(match (letter, count) {
        ('G', 1..=4) => name(Field::Era),
        ('y', 2) => Item::ShortYear(year),
        ('y', 1..=6) => number(year, ANY_WIDTH),
        ('Q' | 'q', 1..=2) => short_number(Field::Quarter),
        ('Q' | 'q', 3..=4) => name(Field::Quarter),
        ('M' | 'L', 1..=2) => short_number(Field::Month),
        ('M' | 'L', 3..=4) => name(Field::Month),
        ('d', 1..=2) => short_number(Field::Day),
        ('D', 1) => short_number(Field::DayOfYear),
        ('D', 2..=3) => number(Field::DayOfYear, 3),
        ('E', 1..=4) => name(Field::Weekday),
        ('F', 1) => short_number(Field::AlignedWeekday),
        ('a', 1) => name(Field::AmPm),
        ('H', 1..=2) => short_number(Field::Hour),
        ('k', 1..=2) => short_number(Field::ClockHour),
        ('K', 1..=2) => short_number(Field::HourOfAmPm),
        ('h', 1..=2) => short_number(Field::ClockHourOfAmPm),
        ('m', 1..=2) => short_number(Field::Minute),
        ('s', 1..=2) => short_number(Field::Second),
        ('S', 1..=9) => Item::Fraction(count),
        ('V', 2) => Item::ZoneId,
        ('z', 1..=4) => Item::ZoneName { full: count == 4 },
        ('O', 1 | 4) | ('Z', 4) => Item::GmtOffset { full: count == 4 },
        ('X', 1..=5) | ('Z', 5) => offset(true, count),
        ('x', 1..=5) => offset(false, count),
        ('Z', 1..=3) => offset(false, 2),
        ('Y' | 'W' | 'w' | 'u' | 'e' | 'c', _) => {
            return Err(format!(
                "'{letter}' is week-based, which Spark 3 dropped; use 'y' for the year, or extract() for weeks"
            ));
        }
        _ if "GyQqMLdDEFaHkKhmsSVzOXxZ".contains(letter) => {
            return Err(format!(
                "'{letter}' can't be written {count} times in a row"
            ));
        }
        _ => {
            return Err(format!(
                "'{letter}' is not a pattern letter; put literal text in single quotes"
            ));
        }
    })
}

/// Java's adjacent value parsing: the last number of varying width in a run of numbers leaves
/// room for those after it.
fn reserve_widths(items: &mut [Item]) {
    let mut following = Some(0);
    for item in items.iter_mut().rev() {
        following = match item {
            Item::Number(number) if number.min_width != number.max_width => {
                number.reserved = following.unwrap_or(0);
                None
            }
            Item::Number(number) => following.map(|width| width + number.max_width),
            Item::ShortYear(_) => following.map(|width| width + 2),
            Item::Fraction(1) => following.map(|width| width + 1),
            _ => Some(0),
        };
    }
}
