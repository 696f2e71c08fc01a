//! Time zones, named and resolved as Java does.

use std::sync::{Arc, LazyLock};

use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase};

use crate::FormatError;
use crate::calendar::{DAYS_PER_CYCLE, Local, MICROS_PER_SECOND, add_to_date};

/// The rules compiled into the binary, so that every worker has the same.
static DATABASE: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

/// Java's `ZoneId.SHORT_IDS`.
const SHORT_NAMES: [(&str, &str); 28] = [
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("EST", "-05:00"),
    ("HST", "-10:00"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("MST", "-07:00"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Zone(Rules);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Rules {
    /// Seconds east of UTC, written after `prefix` (`UTC`, `GMT`, `UT` or nothing).
    Fixed {
        prefix: &'static str,
        offset: i32,
    },
    Region(Arc<TimeZone>),
}

impl Default for Zone {
    fn default() -> Self {
        Self::utc()
    }
}

impl Zone {
    pub fn utc() -> Self {
        Self(Rules::Fixed {
            prefix: "UTC",
            offset: 0,
        })
    }

    pub(crate) fn fixed(offset: i32) -> Self {
        Self(Rules::Fixed { prefix: "", offset })
    }

    /// Reads a region (`Europe/Rome`), an offset (`+02:00`, `GMT+2`, `Z`) or a short name (`PST`).
    pub fn parse(name: &str) -> Result<Self, FormatError> {
        Self::find(name).ok_or_else(|| {
            FormatError::new(
                rtq_codes::INVALID_TIMEZONE,
                format!(
                    "'{name}' is not a time zone; use a region such as 'Europe/Rome' (letter case matters) or an offset such as '+02:00'"
                ),
            )
        })
    }

    /// As [`Zone::parse`], for a name that came from a record and must stay out of messages.
    pub fn find(name: &str) -> Option<Self> {
        if name == "Z" {
            return Some(Self::fixed(0));
        }
        let short = SHORT_NAMES.iter().find(|(short, _)| *short == name);
        let name = short.map_or(name, |(_, long)| long);
        for prefix in ["", "UTC", "GMT", "UT"] {
            let offset = match name.strip_prefix(prefix).map(str::as_bytes) {
                Some([]) if !prefix.is_empty() => 0,
                Some([b'+', digits @ ..]) => parse_offset(digits)?,
                Some([b'-', digits @ ..]) => -parse_offset(digits)?,
                _ => continue,
            };
            return Some(Self(Rules::Fixed { prefix, offset }));
        }
        Self::region(name).filter(|zone| zone.name() == name)
    }

    /// A zone of the IANA database, in any letter case.
    pub(crate) fn region(name: &str) -> Option<Self> {
        let zone = DATABASE.get(name).ok().filter(|zone| !zone.is_unknown())?;
        Some(Self(Rules::Region(Arc::new(zone))))
    }

    /// The name as Java normalises it.
    pub fn name(&self) -> String {
        match &self.0 {
            Rules::Region(zone) => zone.iana_name().unwrap_or_default().to_owned(),
            Rules::Fixed {
                prefix: "",
                offset: 0,
            } => "Z".to_owned(),
            Rules::Fixed { prefix, offset: 0 } => (*prefix).to_owned(),
            Rules::Fixed { prefix, offset } => {
                let (sign, size) = (if *offset < 0 { '-' } else { '+' }, offset.abs());
                let name = format!("{prefix}{sign}{:02}:{:02}", size / 3600, size / 60 % 60);
                if size % 60 == 0 {
                    name
                } else {
                    format!("{name}:{:02}", size % 60)
                }
            }
        }
    }

    /// Seconds east of UTC at an instant.
    pub fn offset_at(&self, micros: i64) -> i32 {
        match &self.0 {
            Rules::Fixed { offset, .. } => *offset,
            Rules::Region(zone) => zone
                .to_offset(within_database(micros.div_euclid(MICROS_PER_SECOND)))
                .seconds(),
        }
    }

    /// A region's abbreviation at an instant, and whether that is its daylight-saving one.
    pub(crate) fn abbreviation_at(&self, micros: i64) -> Option<(String, bool)> {
        let Rules::Region(zone) = &self.0 else {
            return None;
        };
        let info = zone.to_offset_info(within_database(micros.div_euclid(MICROS_PER_SECOND)));
        Some((info.abbreviation().to_owned(), info.dst().is_dst()))
    }

    /// What clocks here show at an instant.
    pub fn local(&self, micros: i64) -> Local {
        Local::at_offset(micros, self.offset_at(micros))
    }

    /// When clocks here show `local`: the first time if they do twice, and later by the length of
    /// the gap if they skip it. `None` if that doesn't fit a TIMESTAMP.
    pub fn instant(&self, local: Local) -> Option<i64> {
        self.instant_preferring(local, None)
    }

    /// As [`Zone::instant`], but a time shown twice keeps the `preferred` offset, as it does in
    /// Java's arithmetic on zoned times.
    pub fn instant_preferring(&self, local: Local, preferred: Option<i32>) -> Option<i64> {
        let offset = match &self.0 {
            Rules::Fixed { offset, .. } => *offset,
            Rules::Region(zone) => {
                let seconds = i64::from(local.days) * 86_400 + local.time / MICROS_PER_SECOND;
                let clock = Offset::UTC.to_datetime(within_database(seconds));
                match zone.to_ambiguous_timestamp(clock).offset() {
                    AmbiguousOffset::Fold { after, .. } if Some(after.seconds()) == preferred => {
                        after
                    }
                    AmbiguousOffset::Unambiguous { offset }
                    | AmbiguousOffset::Gap { before: offset, .. }
                    | AmbiguousOffset::Fold { before: offset, .. } => offset,
                }
                .seconds()
            }
        };
        local.instant_at_offset(offset)
    }

    /// Adds months and then days by the clocks here, and then elapsed time.
    pub fn add(&self, timestamp: i64, months: i64, days: i64, micros: i64) -> Option<i64> {
        let mut moved = timestamp;
        for (months, days) in [(months, 0), (0, days)]
            .into_iter()
            .filter(|step| *step != (0, 0))
        {
            let offset = self.offset_at(moved);
            let local = Local::at_offset(moved, offset);
            moved = self.instant_preferring(
                Local {
                    days: add_to_date(local.days, months, days)?,
                    ..local
                },
                Some(offset),
            )?;
        }
        moved.checked_add(micros)
    }

    /// The first instant of a DATE.
    pub fn start_of_day(&self, days: i32) -> Option<i64> {
        self.instant(Local::midnight(days))
    }
}

/// A time with the same offset that the database can answer for: no zone has a rule before the
/// year 1, and in the far future the rules repeat with the calendar.
fn within_database(seconds: i64) -> jiff::Timestamp {
    const CYCLE: i64 = DAYS_PER_CYCLE * 86_400;
    let seconds = if seconds > 2 * CYCLE {
        CYCLE + seconds % CYCLE
    } else {
        seconds.max(-5 * CYCLE)
    };
    jiff::Timestamp::from_second(seconds).expect("within 2,000 years of 1970")
}

/// Reads `h`, `hh`, `hhmm`, `hhmmss`, `h:m` with one or two digits each, or `h:mm:ss`.
fn parse_offset(text: &[u8]) -> Option<i32> {
    let colon = memchr::memchr(b':', text);
    let parts: [&[u8]; 3] = match (colon, text.len()) {
        (None, 1 | 2) => [text, b"0", b"0"],
        (None, 4) => [&text[..2], &text[2..], b"0"],
        (None, 6) => [&text[..2], &text[2..4], &text[4..]],
        (Some(at @ (1 | 2)), _) => match &text[at + 1..] {
            minutes @ ([_] | [_, _]) => [&text[..at], minutes, b"0"],
            rest @ [_, _, b':', _, _] => [&text[..at], &rest[..2], &rest[3..]],
            _ => return None,
        },
        _ => return None,
    };
    let [hours, minutes, seconds] = parts.map(|digits| {
        digits.iter().try_fold(0, |sum, digit| {
            digit
                .is_ascii_digit()
                .then(|| sum * 10 + i32::from(digit - b'0'))
        })
    });
    let total = hours? * 3600 + minutes? * 60 + seconds?;
    (minutes? < 60 && seconds? < 60 && total <= 18 * 3600).then_some(total)
}
