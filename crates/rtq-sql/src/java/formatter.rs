//! `java.util.Formatter` in the US locale, without dates, hash codes and hex floats.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::digits::{Digits, Rounding, grouped};
use crate::limits::check_bytes;
use crate::{Result, SqlError};

/// An argument, as Java would box it.
pub(crate) enum Argument {
    Null,
    Bool(bool),
    Integer { value: i64, bits: u32 },
    Double(f64),

    Other,
}

pub(crate) struct Format(Vec<Piece>);

enum Piece {
    Text(String),
    Value(Specifier),
}

struct Specifier {
    argument: usize,
    flags: String,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

fn invalid(problem: &str) -> SqlError {
    SqlError::new(
        rtq_codes::INVALID_FORMAT_FORMAT_STRING,
        format!("The format string {problem}."),
    )
}

impl Format {
    pub fn parse(source: &str) -> Result<Self> {
        static SPECIFIER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"%(?:([0-9]+)\$)?([-#+ 0,(<]*)([0-9]+)?(?:\.([0-9]+))?([a-zA-Z%]?)")
                .expect("a valid pattern")
        });
        let (mut pieces, mut copied, mut ordinary, mut last) = (Vec::new(), 0, 0.., None);
        for found in SPECIFIER.captures_iter(source) {
            pieces.push(Piece::Text(
                source[copied..found.get_match().start()].into(),
            ));
            copied = found.get_match().end();
            let mut specifier = Specifier::new(&found)?;
            pieces.push(match specifier.conversion {
                '%' => Piece::Text(specifier.justify("%".into())),
                'n' => Piece::Text("\n".into()),
                _ => {
                    last = match number(&found, 1)? {
                        _ if specifier.has('<') => last,
                        Some(0) => {
                            return Err(SqlError::new(
                                rtq_codes::INVALID_PARAMETER_VALUE_ZERO_INDEX,
                                "Arguments in a format string count from `%1$`.",
                            ));
                        }
                        Some(position) => Some(position - 1),
                        None => ordinary.next(),
                    };
                    specifier.argument = last.ok_or_else(|| invalid("starts with `%<`"))?;
                    Piece::Value(specifier)
                }
            });
        }
        pieces.push(Piece::Text(source[copied..].into()));
        Ok(Self(pieces))
    }

    /// `argument` gives each argument by its index, with its text for `%s`.
    pub fn apply<'a>(
        &self,
        argument: impl Fn(usize) -> Option<(Argument, &'a str)>,
    ) -> Result<String> {
        let mut out = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => out += text,
                Piece::Value(specifier) => {
                    let (value, text) = argument(specifier.argument)
                        .ok_or_else(|| invalid("needs more arguments"))?;
                    out += &specifier.write(&value, text)?;
                }
            }
            check_bytes(out.len())?;
        }
        Ok(out)
    }
}

/// A width, a precision or a position.
fn number(found: &Captures, group: usize) -> Result<Option<usize>> {
    let too_large = |_| invalid("has a width, precision or position past the limit of 65535");
    found
        .get(group)
        .map(|digits| {
            digits
                .as_str()
                .parse::<u16>()
                .map(usize::from)
                .map_err(too_large)
        })
        .transpose()
}

impl Specifier {
    fn new(found: &Captures) -> Result<Self> {
        let conversion = found[5].chars().next().unwrap_or_default();
        let (allowed, has_precision) = match conversion {
            's' | 'S' | 'b' | 'B' => ("<-", true),
            'c' | 'C' => ("<-", false),
            'd' => ("<-+ 0,(", false),
            'o' | 'x' | 'X' => ("<-#0", false),
            'e' | 'E' => ("<-#+ 0(", true),
            'f' => ("<-#+ 0,(", true),
            'g' | 'G' => ("<-+ 0,(", true),
            '%' => ("-", false),
            'n' => ("", false),
            _ => {
                return Err(invalid(
                    "has a conversion other than those supported: s, b, c, d, o, x, e, f, g, % and n",
                ));
            }
        };
        let specifier = Self {
            argument: 0,
            flags: found[2].into(),
            width: number(found, 3)?.unwrap_or(0),
            precision: number(found, 4)?,
            conversion,
        };
        let has = |flag| specifier.has(flag);
        let is_valid = specifier
            .flags
            .chars()
            .all(|flag| allowed.contains(flag) && specifier.flags.matches(flag).count() == 1)
            && (has_precision || specifier.precision.is_none())
            && if specifier.width == 0 {
                !has('-') && !has('0')
            } else {
                conversion != 'n'
            }
            && ![['-', '0'], ['+', ' ']]
                .iter()
                .any(|pair| pair.iter().copied().all(has));
        if is_valid {
            Ok(specifier)
        } else {
            Err(invalid(&format!(
                "has flags, a width or a precision that `%{conversion}` does not take"
            )))
        }
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn justify(&self, text: String) -> String {
        let padding = " ".repeat(self.width.saturating_sub(text.encode_utf16().count()));
        if self.has('-') {
            text + &padding
        } else {
            padding + &text
        }
    }

    fn write(&self, value: &Argument, text: &str) -> Result<String> {
        let text = match (self.conversion.to_ascii_lowercase(), value) {
            ('b', Argument::Null | Argument::Bool(false)) => self.truncated("false"),
            ('b', _) => self.truncated("true"),
            (_, Argument::Null) => self.truncated("null"),
            ('s', _) => self.truncated(text),
            ('c', &Argument::Integer { value, bits: ..=32 }) => char::from_u32(value as u32)
                .ok_or_else(|| invalid("is given no character's code for `%c`"))?
                .into(),
            ('d', Argument::Integer { value, .. }) => {
                self.signed(*value < 0, self.group(value.unsigned_abs().to_string()))
            }
            (radix @ ('o' | 'x'), Argument::Integer { value, bits }) => {
                let unsigned = *value as u64 & (u64::MAX >> (64 - bits));
                let (prefix, digits) = if radix == 'o' {
                    ("0", format!("{unsigned:o}"))
                } else {
                    ("0x", format!("{unsigned:x}"))
                };
                self.zero_padded(if self.has('#') { prefix } else { "" }, digits, "")
            }
            ('e' | 'f' | 'g', Argument::Double(value)) if value.is_nan() => "NaN".into(),
            ('e' | 'f' | 'g', Argument::Double(value)) if value.is_infinite() => {
                let (before, after) = self.signs(*value < 0.0);
                format!("{before}Infinity{after}")
            }
            ('e' | 'f' | 'g', Argument::Double(value)) => self.real(Digits::of_double(*value)),

            _ => {
                return Err(invalid(&format!(
                    "has a `%{}` that does not fit the type of argument {}; `%d` takes an integer, and `%f` a DOUBLE",
                    self.conversion,
                    self.argument + 1
                )));
            }
        };
        Ok(self.justify(if self.conversion.is_ascii_uppercase() {
            text.to_uppercase()
        } else {
            text
        }))
    }

    /// Java counts UTF-16 units, and half of a pair becomes `?`.
    fn truncated(&self, text: &str) -> String {
        let units = text
            .encode_utf16()
            .take(self.precision.unwrap_or(usize::MAX));
        char::decode_utf16(units)
            .map(|letter| letter.unwrap_or('?'))
            .collect()
    }

    fn group(&self, digits: String) -> String {
        if self.has(',') {
            grouped(&digits, 3)
        } else {
            digits
        }
    }

    fn signs(&self, negative: bool) -> (&str, &str) {
        match negative {
            true if self.has('(') => ("(", ")"),
            true => ("-", ""),
            false if self.has('+') => ("+", ""),
            false if self.has(' ') => (" ", ""),
            false => ("", ""),
        }
    }

    fn signed(&self, negative: bool, magnitude: String) -> String {
        let (before, after) = self.signs(negative);
        self.zero_padded(before, magnitude, after)
    }

    fn zero_padded(&self, before: &str, magnitude: String, after: &str) -> String {
        let zeros = if self.has('0') {
            self.width
                .saturating_sub(before.len() + magnitude.len() + after.len())
        } else {
            0
        };
        format!("{before}{}{magnitude}{after}", "0".repeat(zeros))
    }

    fn real(&self, digits: Digits) -> String {
        let (negative, precision) = (digits.negative, self.precision.unwrap_or(6) as i64);
        let fixed = |digits: Digits, decimals: i64| {
            let digits = digits.rounded(decimals, Rounding::HalfUp);
            let point = if decimals > 0 || self.has('#') {
                "."
            } else {
                ""
            };
            format!(
                "{}{point}{}",
                self.group(digits.whole(1)),
                digits.fraction(decimals as usize)
            )
        };
        if self.conversion == 'f' {
            return self.signed(negative, fixed(digits, precision));
        }
        let is_general = self.conversion.eq_ignore_ascii_case(&'g');
        let decimals = if is_general {
            (precision - 1).max(0)
        } else {
            precision
        };
        let scale = decimals - digits.exponent();
        let digits = digits.rounded(scale, Rounding::HalfUp);
        let magnitude = match digits.exponent() {
            exponent if is_general && (-4..=decimals).contains(&exponent) => {
                fixed(digits, decimals - exponent)
            }
            exponent => format!(
                "{}e{exponent:+03}",
                fixed(digits.shifted(-exponent), decimals)
            ),
        };
        self.signed(negative, magnitude)
    }
}
