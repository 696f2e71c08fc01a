//! The units that an interval literal may name.

use rtq_formats::calendar::MICROS_PER_DAY;

use crate::interval::Unit;

/// The field that a unit counts in, and its size in months or microseconds.
pub(crate) fn unit_of(word: &str) -> Option<(Unit, i64)> {
    let word = word.to_ascii_lowercase();
    match word.strip_suffix('s').unwrap_or(&word) {
        "week" => Some((Unit::Day, 7 * MICROS_PER_DAY)),
        "millisecond" => Some((Unit::Second, 1000)),
        "microsecond" => Some((Unit::Second, 1)),
        name => Unit::parse(name).map(|unit| (unit, unit.size())),
    }
}
