//! ANSI intervals as text: `INTERVAL '1 02:03:04.5' DAY TO SECOND` and `INTERVAL '1-2' YEAR TO MONTH`.

use super::{
    Output, fraction_micros, split_digits, split_sign, trim, write_fraction, write_integer,
    write_padded,
};
use crate::calendar::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
use crate::interval::Units;

/// How one unit is written.
struct Part {
    name: &'static str,
    size: i64,
    /// What is written between the unit before and this one.
    separator: &'static str,
    width: usize,
}

/// In the order of `Unit`.
#[rustfmt::skip]
const PARTS: [Part; 6] = [
    Part { name: "YEAR", size: 12, separator: "", width: 1 },
    Part { name: "MONTH", size: 1, separator: "-", width: 1 },
    Part { name: "DAY", size: MICROS_PER_DAY, separator: "", width: 1 },
    Part { name: "HOUR", size: MICROS_PER_HOUR, separator: " ", width: 2 },
    Part { name: "MINUTE", size: MICROS_PER_MINUTE, separator: ":", width: 2 },
    Part { name: "SECOND", size: MICROS_PER_SECOND, separator: ":", width: 2 },
];

impl Units {
    /// Writes `INTERVAL '90' MINUTE`.
    pub fn write(self, value: i64, out: &mut impl Output) {
        write(value, self.parts(), out);
    }

    /// Reads what `write` writes, or only its quoted part.
    pub fn read(self, text: &str) -> Option<i64> {
        let value = parse(text, self.parts())?.try_into().ok()?;
        (!self.from.counts_months() || i32::try_from(value).is_ok()).then_some(value)
    }

    fn parts(self) -> &'static [Part] {
        &PARTS[self.from as usize..=self.to as usize]
    }
}

/// Writes an interval of mixed units, as `make_interval` gives: `1 years 2 days 3.5 seconds`.
pub fn write_calendar_interval(months: i32, days: i32, micros: i64, out: &mut impl Output) {
    let whole = [
        (i64::from(months / 12), " years"),
        (i64::from(months % 12), " months"),
        (i64::from(days), " days"),
        (micros / MICROS_PER_HOUR, " hours"),
        (micros / MICROS_PER_MINUTE % 60, " minutes"),
    ];
    let mut separator = "";
    for (amount, unit) in whole.into_iter().filter(|(amount, _)| *amount != 0) {
        out.put(std::mem::replace(&mut separator, " "));
        write_integer(amount, out);
        out.put(unit);
    }
    let rest = micros % MICROS_PER_MINUTE;
    if rest != 0 || separator.is_empty() {
        out.put(separator);
        out.put(if rest < 0 { "-" } else { "" });
        write_padded(rest / MICROS_PER_SECOND, 1, out);
        write_fraction((rest % MICROS_PER_SECOND).abs() as i32, out);
        out.put(" seconds");
    }
}

fn write(value: i64, units: &[Part], out: &mut impl Output) {
    out.put(if value < 0 {
        "INTERVAL '-"
    } else {
        "INTERVAL '"
    });
    let mut rest = value;
    for (index, unit) in units.iter().enumerate() {
        if index > 0 {
            out.put(unit.separator);
        }
        write_padded(rest / unit.size, unit.width, out);
        rest %= unit.size;
        if unit.size == MICROS_PER_SECOND {
            write_fraction(rest.abs() as i32, out);
        }
    }
    out.put("'");
    for word in qualifier(units) {
        out.put(" ");
        out.put(word);
    }
}

fn qualifier(units: &[Part]) -> impl Iterator<Item = &'static str> {
    let words = [units[0].name, "TO", units[units.len() - 1].name];
    words.into_iter().take(if units.len() == 1 { 1 } else { 3 })
}

fn parse(text: &str, units: &[Part]) -> Option<i128> {
    let text = trim(text);
    let Some((before, rest)) = text.split_once('\'') else {
        return parse_fields(text, units);
    };
    let (fields, after) = rest.split_once('\'')?;
    let (keyword, sign) = before.split_at_checked("INTERVAL".len())?;
    let words = after.split_whitespace().map(str::to_ascii_uppercase);
    if !keyword.eq_ignore_ascii_case("INTERVAL") || !words.eq(qualifier(units)) {
        return None;
    }
    match sign.trim() {
        "" | "+" => parse_fields(fields, units),
        "-" => parse_fields(fields, units).map(|value| -value),
        _ => None,
    }
}

fn parse_fields(text: &str, units: &[Part]) -> Option<i128> {
    let (negative, mut rest) = split_sign(text);
    let mut total = 0;
    for (index, unit) in units.iter().enumerate() {
        let digits;
        (digits, rest) = split_digits(if index == 0 {
            rest
        } else {
            rest.strip_prefix(unit.separator)?
        });
        let amount = i128::from(digits.parse::<i64>().ok()?) * i128::from(unit.size);
        if index > 0 && (digits.len() > 2 || amount >= units[index - 1].size.into()) {
            return None;
        }
        total += amount;
        if let (MICROS_PER_SECOND, Some(fraction)) = (unit.size, rest.strip_prefix('.')) {
            let digits;
            (digits, rest) = split_digits(fraction);
            total += i128::from(
                (1..=9)
                    .contains(&digits.len())
                    .then(|| fraction_micros(digits))?,
            );
        }
    }
    rest.is_empty()
        .then_some(if negative { -total } else { total })
}
