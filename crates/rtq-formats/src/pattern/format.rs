//! Writing a date or a time by a pattern.

use super::compile::{Purpose, compile};
use super::{Field, Item, OffsetStyle, Parser, zone_names};
use crate::calendar::{Date, Local, weekday};
use crate::text::{Output, write_padded};
use crate::{FormatError, Zone};

/// The type that a formatter writes, which decides the fields that its pattern may use.
#[derive(Debug, Clone)]
pub enum Subject {
    Date,
    TimestampNtz,
    Timestamp(Zone),
}

#[derive(Debug, Clone)]
pub struct Formatter {
    pattern: String,
    items: Vec<Item>,
    subject: Subject,
    is_iso: bool,
    /// The zone's short and full names, in standard and daylight-saving time, if the pattern needs them.
    zone_names: [[String; 2]; 2],
    fallback: Option<Box<Fallback>>,
}

/// For the values that a pattern can't tell from others.
#[derive(Debug, Clone)]
struct Fallback {
    /// None if the pattern can't be read back.
    parser: Option<Parser>,
    exact: Formatter,
}

struct Moment {
    value: i64,
    local: Local,
    date: Date,
    offset: i32,
}

impl Formatter {
    /// What JSON and CSV use unless told otherwise.
    pub const ISO: &str = "yyyy-MM-dd['T'HH:mm:ss.SSS][XXXXX]";
    const EXACT: &str = "yyyy-MM-dd['T'HH:mm:ss.SSSSSS][XXXXX]";

    pub fn new(pattern: &str, subject: Subject) -> Result<Self, FormatError> {
        let mut formatter = Self {
            pattern: pattern.to_owned(),
            items: Vec::new(),
            is_iso: pattern == Self::ISO && !matches!(subject, Subject::Date),
            subject,
            zone_names: Default::default(),
            fallback: None,
        };
        if !formatter.append_section(compile(pattern, Purpose::Format)?)? {
            let message = "the datetime pattern has a time or a zone, which this type lacks";
            return Err(FormatError::new(
                rtq_codes::INVALID_DATETIME_PATTERN_WITH_SUGGESTION,
                message,
            ));
        }
        Ok(formatter)
    }

    pub(crate) fn lossless(self) -> Self {
        let fallback = Fallback {
            parser: Parser::new(&self.pattern).ok(),
            exact: Self::new(Self::EXACT, self.subject.clone()).expect("a valid pattern"),
        };
        Self {
            fallback: Some(Box::new(fallback)),
            ..self
        }
    }

    /// Whether the pattern's text for a value is read back as that value.
    fn keeps(&self, value: i64, parser: Option<&Parser>) -> bool {
        if self.is_iso {
            return value % 1000 == 0;
        }
        let mut text = String::new();
        self.write_by_pattern(value, &mut text);
        let read = parser.and_then(|parser| match &self.subject {
            Subject::Date => Some(parser.local(&text)?.0.days.into()),
            Subject::TimestampNtz => parser.local(&text)?.0.micros(),
            Subject::Timestamp(zone) => parser.timestamp(&text, zone),
        });
        read == Some(value)
    }

    /// Appends a section's items, or none if the subject lacks one of its fields.
    fn append_section(&mut self, section: Vec<Item>) -> Result<bool, FormatError> {
        if !section.iter().all(|item| self.has(item)) {
            return Ok(false);
        }
        for item in section {
            if let (Item::ZoneName { full }, Subject::Timestamp(zone)) = (&item, &self.subject) {
                self.zone_names[usize::from(*full)] = zone_names::of(zone, *full)?;
            }
            match item {
                Item::Optional(inner) => drop(self.append_section(inner)?),
                item => self.items.push(item),
            }
        }
        Ok(true)
    }

    fn has(&self, item: &Item) -> bool {
        let field = match item {
            Item::Literal(_) | Item::Optional(_) => return true,
            Item::Number(number) => number.field,
            Item::ShortYear(field) | Item::Name { field, .. } => *field,
            Item::Fraction(_) => Field::Nanos,
            _ => return matches!(self.subject, Subject::Timestamp(_)),
        };
        field < Field::AmPm || !matches!(self.subject, Subject::Date)
    }

    /// Writes a value of the subject's type: days for a date, and otherwise microseconds.
    pub fn write(&self, value: i64, out: &mut impl Output) {
        let formatter = match &self.fallback {
            Some(fallback) if !self.keeps(value, fallback.parser.as_ref()) => &fallback.exact,
            _ => self,
        };
        formatter.write_by_pattern(value, out);
    }

    fn write_by_pattern(&self, value: i64, out: &mut impl Output) {
        let (local, offset) = match &self.subject {
            Subject::Date => (Local::midnight(value as i32), 0),
            Subject::TimestampNtz => (Local::from_micros(value), 0),
            Subject::Timestamp(zone) => {
                let offset = zone.offset_at(value);
                (Local::at_offset(value, offset), offset)
            }
        };
        let moment = Moment {
            value,
            local,
            date: local.date(),
            offset,
        };
        let mut items = &self.items[..];
        if self.is_iso && (1..=9999).contains(&moment.date.year) {
            moment.write_iso(out);
            items = match items {
                [.., offset @ Item::Offset(_)] => std::slice::from_ref(offset),
                _ => &[],
            };
        }
        (items.iter()).for_each(|item| self.write_item(item, &moment, out));
    }

    fn write_item(&self, item: &Item, moment: &Moment, out: &mut impl Output) {
        match (item, &self.subject) {
            (Item::Literal(text), _) => out.put(text),
            (Item::Number(number), _) => {
                let value = moment.get(number.field);
                if value < 0 {
                    out.put("-");
                } else if number.marks_excess() && value >= 10i32.pow(number.min_width as u32) {
                    out.put("+");
                }
                write_padded(value, number.min_width, out);
            }
            (Item::ShortYear(field), _) => write_padded(moment.get(*field) % 100, 2, out),
            (Item::Fraction(digits), _) => {
                write_padded(
                    moment.get(Field::Nanos) / 10i32.pow(9 - *digits as u32),
                    *digits,
                    out,
                );
            }
            (Item::Name { field, full }, _) => {
                let value = i64::from(moment.get(*field));
                field
                    .names(*full)
                    .filter(|(named, _)| *named == value)
                    .for_each(|(_, name)| out.put(name));
            }
            (Item::Offset(style), _) => write_offset(moment.offset, *style, 2, out),
            (Item::GmtOffset { full }, _) => {
                out.put("GMT");
                if moment.offset != 0 {
                    let style = OffsetStyle {
                        zero_as_z: false,
                        colons: true,
                        minutes_required: *full,
                        seconds_allowed: true,
                    };
                    write_offset(moment.offset, style, if *full { 2 } else { 1 }, out);
                }
            }
            (Item::ZoneId, Subject::Timestamp(zone)) => out.put(&zone.name()),
            (Item::ZoneName { full }, Subject::Timestamp(zone)) => {
                let daylight = zone
                    .abbreviation_at(moment.value)
                    .is_some_and(|(_, daylight)| daylight);
                out.put(&self.zone_names[usize::from(*full)][usize::from(daylight)]);
            }
            (Item::ZoneId | Item::ZoneName { .. } | Item::Optional(_), _) => {
                unreachable!("`adopt` leaves none")
            }
        }
    }
}

impl Moment {
    /// The default pattern up to its offset, in one piece: item by item takes five times as long.
    fn write_iso(&self, out: &mut impl Output) {
        let (date, local) = (self.date, self.local);
        let millis = local.fraction() / 1000;
        let mut text = *b"0000-00-00T00:00:00.000";
        for (at, pair) in [
            (0, date.year / 100),
            (2, date.year % 100),
            (5, date.month),
            (8, date.day),
            (11, local.hour()),
            (14, local.minute()),
            (17, local.second()),
            (20, millis / 10),
        ] {
            text[at] += pair as u8 / 10;
            text[at + 1] += pair as u8 % 10;
        }
        text[22] += (millis % 10) as u8;
        out.put(str::from_utf8(&text).expect("digits are ASCII"));
    }

    fn get(&self, field: Field) -> i32 {
        let (date, hour) = (self.date, self.local.hour());
        match field {
            Field::Era => i32::from(date.year >= 1),
            Field::Year => date.year,
            Field::YearOfEra => date.year.max(1 - date.year),
            Field::Quarter => date.quarter(),
            Field::Month => date.month,
            Field::Day => date.day,
            Field::DayOfYear => date.day_of_year(),
            Field::Weekday => weekday(self.local.days),
            Field::AlignedWeekday => (date.day - 1) % 7 + 1,
            Field::AmPm => hour / 12,
            Field::Hour => hour,
            Field::ClockHour => (hour + 23) % 24 + 1,
            Field::HourOfAmPm => hour % 12,
            Field::ClockHourOfAmPm => (hour + 11) % 12 + 1,
            Field::Minute => self.local.minute(),
            Field::Second => self.local.second(),
            Field::Nanos => self.local.fraction() * 1000,
        }
    }
}

fn write_offset(offset: i32, style: OffsetStyle, hour_width: usize, out: &mut impl Output) {
    let (minutes, seconds) = (
        offset / 60 % 60,
        if style.seconds_allowed {
            offset % 60
        } else {
            0
        },
    );
    let is_zero = offset / 60 == 0 && seconds == 0;
    if is_zero && style.zero_as_z {
        return out.put("Z");
    }
    out.put(if offset < 0 && !is_zero { "-" } else { "+" });
    write_padded(offset / 3600, hour_width, out);
    let shown = [
        style.minutes_required || minutes != 0 || seconds != 0,
        seconds != 0,
    ];
    for (part, _) in [minutes, seconds]
        .into_iter()
        .zip(shown)
        .filter(|(_, shown)| *shown)
    {
        out.put(if style.colons { ":" } else { "" });
        write_padded(part, 2, out);
    }
}
