//! Finds the keys that their column would store as another value, so that two groups could share a row.

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, TimestampMicrosecondType};
use rtq_formats::calendar::Local;

use super::Target;
use super::table::{Column, Precision};
use super::values::Form;

/// Whether `column` keeps a row's value, which is not null, apart from all others. `text` spells it.
pub(super) fn is_exact(
    column: &Column,
    values: &dyn Array,
    row: usize,
    target: &Target,
    text: impl FnOnce() -> String,
) -> bool {
    if let DataType::Timestamp(_, has_zone) = values.data_type() {
        let micros = values.as_primitive::<TimestampMicrosecondType>().value(row);
        let zone = &target.zone;
        let is_unambiguous = match (has_zone, &column.form) {
            (Some(_), Form::Timestamp) => !target.key_times.is_repeated(micros),
            // A time that clocks skip is taken for one after the gap.
            (None, Form::TimestampTz) => (zone.instant(Local::from_micros(micros)))
                .is_some_and(|instant| zone.local(instant).micros() == Some(micros)),
            _ => true,
        };
        return match column.precision {
            Precision::Scale(digits) => {
                is_unambiguous && micros % 10_i64.pow(6 - digits as u32) == 0
            }
            _ => is_unambiguous,
        };
    }
    if !values.data_type().is_numeric() || matches!(column.precision, Precision::All) {
        return true;
    }
    let text = text();
    let Some(number) = significant(&text) else {
        return true;
    };
    let stored = match column.precision {
        Precision::Scale(scale) => return number.1 >= -scale,
        Precision::Real => text.parse::<f32>().map(|it| format!("{it:E}")),
        _ => text.parse::<f64>().map(|it| format!("{it:E}")),
    };
    stored.is_ok_and(|it| significant(&it) == Some(number))
}

/// A number's digits without zeros at either end, and the power of ten of the last. Zero, NaN and the
/// infinities have none.
fn significant(text: &str) -> Option<(String, i32)> {
    let (mantissa, exponent) = text.split_once('E').unwrap_or((text, "0"));
    let fraction = mantissa.split_once('.').map_or(0, |(_, it)| it.len());
    let digits: String = mantissa.chars().filter(char::is_ascii_digit).collect();
    let zeros = digits.len() - digits.trim_end_matches('0').len();
    let power = exponent.parse::<i32>().ok()? + zeros as i32 - fraction as i32;
    let digits = digits.trim_matches('0');
    (!digits.is_empty()).then(|| (digits.to_owned(), power))
}
