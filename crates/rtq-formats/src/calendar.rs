//! The proleptic Gregorian calendar over Spark's whole range, which is wider than any date library's.

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;
/// The calendar repeats, weekdays included, every 400 years.
pub(crate) const DAYS_PER_CYCLE: i64 = 146_097;

pub const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const DAY_NAMES: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];

/// A valid day of the calendar.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date {
    pub year: i32,
    pub month: i32,
    pub day: i32,
}

impl Date {
    pub fn new(year: i32, month: i32, day: i32) -> Option<Self> {
        ((1..=12).contains(&month) && (1..=days_in_month(year, month)).contains(&day))
            .then_some(Self { year, month, day })
    }

    /// The date `days` after 1970-01-01.
    pub fn from_days(days: i32) -> Self {
        // chrono covers 262,000 years and a DATE five million, so it works within one cycle.
        use chrono::Datelike;
        let cycle = DAYS_PER_CYCLE as i32;
        let date = chrono::NaiveDate::from_epoch_days(days.rem_euclid(cycle))
            .expect("the 400 years from 1970 are in range");
        Self {
            year: date.year() + days.div_euclid(cycle) * 400,
            month: date.month() as i32,
            day: date.day() as i32,
        }
    }

    /// Days since 1970-01-01, if they fit a DATE.
    pub fn days(self) -> Option<i32> {
        let year = self.year.rem_euclid(400);
        let date = chrono::NaiveDate::from_ymd_opt(year, self.month as u32, self.day as u32)?;
        let cycles = i64::from(self.year.div_euclid(400));
        i32::try_from(i64::from(date.to_epoch_days()) + cycles * DAYS_PER_CYCLE).ok()
    }

    /// Moves by whole months, to the month's last day if it is too short.
    pub fn add_months(self, months: i64) -> Option<Self> {
        let total = (i64::from(self.year) * 12 + i64::from(self.month - 1)).checked_add(months)?;
        let year = i32::try_from(total.div_euclid(12)).ok()?;
        let month = total.rem_euclid(12) as i32 + 1;
        Some(Self {
            year,
            month,
            day: self.day.min(days_in_month(year, month)),
        })
    }

    pub fn day_of_year(self) -> i32 {
        (1..self.month)
            .map(|month| days_in_month(self.year, month))
            .sum::<i32>()
            + self.day
    }

    pub fn quarter(self) -> i32 {
        (self.month + 2) / 3
    }
}

pub fn days_in_month(year: i32, month: i32) -> i32 {
    match month {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// Moves a DATE by months and then by days.
pub fn add_to_date(date: i32, months: i64, days: i64) -> Option<i32> {
    let date = if months == 0 {
        date
    } else {
        Date::from_days(date).add_months(months)?.days()?
    };
    date.checked_add(days.try_into().ok()?)
}

/// The day of the week, from 0 for Monday.
pub fn weekday(days: i32) -> i32 {
    (days.rem_euclid(7) + 3) % 7
}

/// Microseconds since midnight, if a clock can show these fields.
pub fn time_of_day(hour: i32, minute: i32, second: i32, micros: i32) -> Option<i64> {
    let valid = (0..24).contains(&hour) && (0..60).contains(&minute) && (0..60).contains(&second);
    valid.then(|| {
        i64::from(hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND + i64::from(micros)
    })
}

/// What a wall clock shows: a TIMESTAMP_NTZ, or a TIMESTAMP seen from some zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Local {
    /// Since 1970-01-01.
    pub days: i32,
    /// Microseconds since midnight.
    pub time: i64,
}

impl Local {
    pub fn midnight(days: i32) -> Self {
        Self { days, time: 0 }
    }

    /// From a TIMESTAMP_NTZ.
    pub fn from_micros(micros: i64) -> Self {
        Self::at_offset(micros, 0)
    }

    /// An instant, seen from `offset` seconds east of UTC.
    pub fn at_offset(micros: i64, offset: i32) -> Self {
        let time = micros.rem_euclid(MICROS_PER_DAY) + i64::from(offset) * MICROS_PER_SECOND;
        Self {
            days: (micros.div_euclid(MICROS_PER_DAY) + time.div_euclid(MICROS_PER_DAY)) as i32,
            time: time.rem_euclid(MICROS_PER_DAY),
        }
    }

    /// As a TIMESTAMP_NTZ, if it fits.
    pub fn micros(self) -> Option<i64> {
        self.instant_at_offset(0)
    }

    /// The instant when clocks `offset` seconds east of UTC show this, if it fits a TIMESTAMP.
    pub fn instant_at_offset(self, offset: i32) -> Option<i64> {
        let time = self.time - i64::from(offset) * MICROS_PER_SECOND;
        i64::try_from(i128::from(self.days) * i128::from(MICROS_PER_DAY) + i128::from(time)).ok()
    }

    pub fn date(self) -> Date {
        Date::from_days(self.days)
    }

    pub fn hour(self) -> i32 {
        (self.time / MICROS_PER_HOUR) as i32
    }

    pub fn minute(self) -> i32 {
        (self.time / MICROS_PER_MINUTE % 60) as i32
    }

    pub fn second(self) -> i32 {
        (self.time / MICROS_PER_SECOND % 60) as i32
    }

    /// Microseconds within the second.
    pub fn fraction(self) -> i32 {
        (self.time % MICROS_PER_SECOND) as i32
    }
}
