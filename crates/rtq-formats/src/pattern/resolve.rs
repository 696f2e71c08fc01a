//! From the fields that a pattern read to one date and time, refusing any that disagree.

use super::Field;
use crate::Zone;
use crate::calendar::{Date, Local, time_of_day};

#[derive(Clone, Default)]
pub(super) struct Parsed {
    fields: [Option<i32>; Field::COUNT],
    offset: Option<i32>,
    zone: Option<Zone>,
}

impl Parsed {
    /// Fails if the field already has another value.
    pub fn set(&mut self, field: Field, value: i64) -> Option<()> {
        let value = i32::try_from(value).ok()?;
        (*self.fields[field as usize].get_or_insert(value) == value).then_some(())
    }

    pub fn set_offset<'a>(&mut self, (offset, rest): (i32, &'a str)) -> Option<&'a str> {
        (*self.offset.get_or_insert(offset) == offset).then_some(rest)
    }

    pub fn set_zone<'a>(&mut self, (zone, rest): (Zone, &'a str)) -> Option<&'a str> {
        self.zone = Some(zone);
        Some(rest)
    }

    fn get(&self, field: Field) -> Option<i32> {
        self.fields[field as usize]
    }

    pub fn resolve(mut self) -> Option<(Local, Option<Zone>)> {
        let local = Local {
            days: self.days()?,
            time: self.time()?,
        };
        Some((local, self.zone.or(self.offset.map(Zone::fixed))))
    }

    fn days(&mut self) -> Option<i32> {
        let year = match (self.get(Field::YearOfEra), self.get(Field::Era)) {
            (Some(..1), _) => return None,
            (Some(year), Some(era)) => {
                if era == 0 {
                    1 - year
                } else {
                    year
                }
            }
            _ => self.get(Field::Year).unwrap_or(1970),
        };
        if let Some(ordinal) = self.get(Field::DayOfYear) {
            let date = Date::from_days(
                Date::new(year, 1, 1)?
                    .days()?
                    .checked_add(ordinal.checked_sub(1)?)?,
            );
            if date.year != year {
                return None;
            }
            self.set(Field::Month, date.month.into())?;
            self.set(Field::Day, date.day.into())?;
        }
        Date::new(
            year,
            self.get(Field::Month).unwrap_or(1),
            self.get(Field::Day).unwrap_or(1),
        )?
        .days()
    }

    fn time(&mut self) -> Option<i64> {
        for (clock, plain, most) in [
            (Field::ClockHour, Field::Hour, 24),
            (Field::ClockHourOfAmPm, Field::HourOfAmPm, 12),
        ] {
            if let Some(hour) = self.get(clock) {
                (1..=most).contains(&hour).then_some(())?;
                self.set(plain, (hour % most).into())?;
            }
        }
        if let Some(hour) = self.get(Field::Hour) {
            self.set(Field::AmPm, (hour / 12).into())?;
            self.set(Field::HourOfAmPm, (hour % 12).into())?;
        }
        let [half, hour, minute, second, nanos] = [
            Field::AmPm,
            Field::HourOfAmPm,
            Field::Minute,
            Field::Second,
            Field::Nanos,
        ]
        .map(|field| self.get(field).unwrap_or(0));
        (0..12).contains(&hour).then_some(())?;
        time_of_day(half * 12 + hour, minute, second, nanos / 1000)
    }
}
