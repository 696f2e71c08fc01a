//! `java.text.DecimalFormat` in the US locale, without scientific notation.

use super::digits::{Digits, Rounding, grouped};
use crate::SqlError;

/// Java writes no more fraction digits of a double than this.
const MAX_FRACTION_DIGITS: usize = 340;

#[derive(Debug, Default)]
pub(crate) struct DecimalFormat {
    /// A prefix and a suffix.
    positive: [String; 2],
    negative: [String; 2],
    group_size: usize,
    min_whole: usize,
    min_fraction: usize,
    max_fraction: usize,
    always_point: bool,
    /// The power of ten that `%` or a per-mille sign multiplies by.
    shift: i32,
}

/// One side of a pattern's `;`.
#[derive(Default)]
struct Part {
    affixes: [String; 2],
    number: String,
    shift: i32,
}

fn invalid(reason: &str) -> SqlError {
    SqlError::new(
        rtq_codes::INVALID_FORMAT_NUMBER_PATTERN,
        format!("The pattern of `format_number` {reason}."),
    )
}

fn read_part(chars: &mut std::iter::Peekable<std::str::Chars>) -> Result<Part, SqlError> {
    let (mut part, mut quoted) = (Part::default(), false);
    while let Some(next) = chars.next() {
        let in_suffix = !part.affixes[1].is_empty();
        let affix = &mut part.affixes[usize::from(!part.number.is_empty())];
        match next {
            '\'' if chars.next_if_eq(&'\'').is_some() => affix.push(next),
            '\'' => quoted = !quoted,
            _ if quoted => affix.push(next),
            ';' => break,
            '#' | '0' | ',' | '.' if in_suffix => {
                return Err(invalid("has digits after its suffix"));
            }
            '#' | '0' | ',' | '.' => part.number.push(next),
            'E' if !in_suffix && !part.number.is_empty() => {
                return Err(invalid("has an exponent, which is not supported"));
            }
            '¤' => return Err(invalid("has a currency sign, which is not supported")),
            '%' | '‰' if part.shift != 0 => return Err(invalid("has two percent signs")),
            '%' | '‰' => {
                part.shift = if next == '%' { 2 } else { 3 };
                affix.push(next);
            }
            _ => affix.push(next),
        }
    }
    if quoted {
        Err(invalid("has an unclosed quote"))
    } else {
        Ok(part)
    }
}

impl DecimalFormat {
    /// Thousands separated, and a fixed number of decimals.
    pub fn fixed(decimals: usize) -> Self {
        let decimals = decimals.min(MAX_FRACTION_DIGITS);
        let negative = ["-".into(), String::new()];
        Self {
            negative,
            group_size: 3,
            min_whole: 1,
            min_fraction: decimals,
            max_fraction: decimals,
            ..Self::default()
        }
    }

    pub fn parse(pattern: &str) -> Result<Self, SqlError> {
        let mut chars = pattern.chars().peekable();
        let (positive, negative) = (read_part(&mut chars)?, read_part(&mut chars)?);
        let (whole, fraction) = positive
            .number
            .split_once('.')
            .unwrap_or((&positive.number, ""));
        let is_valid = !positive.number.is_empty()
            && whole
                .trim_start_matches(['#', ','])
                .trim_start_matches(['0', ','])
                .is_empty()
            && !whole.ends_with(',')
            && fraction
                .trim_start_matches('0')
                .trim_start_matches('#')
                .is_empty();
        if !is_valid {
            return Err(invalid("is not of the form #,##0.0#"));
        }
        let mut format = Self {
            negative: match negative.affixes {
                affixes if !negative.number.is_empty() && affixes != positive.affixes => affixes,
                _ => [
                    format!("-{}", positive.affixes[0]),
                    positive.affixes[1].clone(),
                ],
            },
            group_size: whole.rsplit_once(',').map_or(0, |(_, last)| last.len()),
            min_whole: whole.matches('0').count(),
            min_fraction: fraction.matches('0').count().min(MAX_FRACTION_DIGITS),
            max_fraction: fraction.len().min(MAX_FRACTION_DIGITS),
            always_point: positive.number.starts_with('.') || positive.number.ends_with('.'),
            shift: positive.shift,
            positive: positive.affixes,
        };
        // Java reads `#.#` as `0.#`, and `.#` as `.0`.
        if positive.number.contains('.') && !positive.number.contains('0') {
            if whole.is_empty() {
                format.min_fraction = format.max_fraction.min(1)
            } else {
                format.min_whole = 1
            }
        }
        Ok(format)
    }

    pub fn double(&self, value: f64) -> String {
        match value * 10_f64.powi(self.shift) {
            value if value.is_nan() => "NaN".into(),
            value if value.is_infinite() => self.with_affixes(value < 0.0, "∞"),
            value => self.write(&Digits::of_double_rounded(value, self.max_fraction)),
        }
    }

    pub fn decimal(&self, unscaled: i128, scale: i8) -> String {
        let digits = Digits::of_decimal(unscaled, scale).shifted(self.shift.into());
        self.write(&digits.rounded(self.max_fraction as i64, Rounding::HalfEven))
    }

    fn write(&self, digits: &Digits) -> String {
        let fraction = digits.fraction(digits.scale().max(self.min_fraction));
        let whole = digits.whole(self.min_whole.max(usize::from(fraction.is_empty())));
        let point = if self.always_point || !fraction.is_empty() {
            "."
        } else {
            ""
        };
        self.with_affixes(
            digits.negative,
            &format!("{}{point}{fraction}", grouped(&whole, self.group_size)),
        )
    }

    fn with_affixes(&self, negative: bool, number: &str) -> String {
        let [prefix, suffix] = if negative {
            &self.negative
        } else {
            &self.positive
        };
        format!("{prefix}{number}{suffix}")
    }
}
