//! The number formats of `to_char` and `to_number`, such as `S$9,990.00`.

use crate::function::prelude::*;
use crate::java::digits::Digits;

pub(super) struct NumberFormat {
    tokens: Vec<Token>,
    whole_digits: usize,
    scale: usize,
}

#[derive(PartialEq)]
enum Token {
    /// The runs between thousands separators, before the point.
    Whole(Vec<Run>),
    Point,
    Fraction(usize),
    Dollar,
    /// `S`
    Sign,
    /// `MI`
    Minus,
    /// The two ends of `PR`.
    Open,
    Close,
}

#[derive(PartialEq)]
struct Run {
    digits: usize,
    /// It starts with 0: all its digits must be there.
    padded: bool,
}

fn invalid(code: &str, problem: &str) -> SqlError {
    SqlError::new(code, format!("The number format {problem}."))
}

fn tokenize(format: &str) -> Result<Vec<Token>> {
    let (mut tokens, mut rest) = (Vec::new(), format);
    while !rest.is_empty() {
        let digits = &rest[..rest
            .find(|next| !"09,G".contains(next))
            .unwrap_or(rest.len())];
        let runs = || {
            digits.split([',', 'G']).map(|run| Run {
                digits: run.len(),
                padded: run.starts_with('0'),
            })
        };
        let (token, length) = match rest.as_bytes() {
            [b'.' | b'D', ..] => (Token::Point, 1),
            [b'$', ..] => (Token::Dollar, 1),
            [b'S', ..] => (Token::Sign, 1),
            [b'M', b'I', ..] => (Token::Minus, 2),
            [b'P', b'R', ..] => (Token::Close, 2),
            _ if digits.is_empty() => {
                return Err(invalid(
                    rtq_codes::INVALID_FORMAT_UNEXPECTED_TOKEN,
                    "may have only 0, 9, `.`, D, `,`, G, $, S, MI and PR",
                ));
            }
            _ if !tokens.contains(&Token::Point) => (Token::Whole(runs().collect()), digits.len()),
            _ if runs().count() > 1 => {
                return Err(invalid(
                    rtq_codes::INVALID_FORMAT_THOUSANDS_SEPS_MUST_BEFORE_DEC,
                    "has a thousands separator after its point",
                ));
            }
            _ => (Token::Fraction(digits.len()), digits.len()),
        };
        if matches!(&token, Token::Whole(runs) if runs.iter().any(|run| run.digits == 0)) {
            return Err(invalid(
                rtq_codes::INVALID_FORMAT_CONT_THOUSANDS_SEPS,
                "needs a digit on each side of a thousands separator",
            ));
        }
        if tokens.contains(&token) && !matches!(token, Token::Whole(_) | Token::Fraction(_)) {
            return Err(invalid(
                rtq_codes::INVALID_FORMAT_WRONG_NUM_TOKEN,
                "has a point, a sign or a $ twice",
            ));
        }
        tokens.push(token);
        rest = &rest[length..];
    }
    Ok(tokens)
}

impl NumberFormat {
    pub fn parse(format: &str) -> Result<Self> {
        if format.is_empty() {
            return Err(invalid(rtq_codes::INVALID_FORMAT_EMPTY, "is empty"));
        }
        let mut tokens = tokenize(&format.to_ascii_uppercase())?;
        let (mut whole_digits, mut scale, mut place) = (0, 0, 0);
        for token in &tokens {
            // The places where a token may stand, in order.
            let places: &[u8] = match token {
                Token::Minus => &[1, 7],
                Token::Sign => &[2, 8],
                Token::Dollar => &[3],
                Token::Whole(runs) => {
                    whole_digits = runs.iter().map(|run| run.digits).sum();
                    &[4]
                }
                Token::Point => &[5],
                Token::Fraction(digits) => {
                    scale = *digits;
                    &[6]
                }
                Token::Open | Token::Close => &[9],
            };
            place = *places.iter().find(|next| **next > place).ok_or_else(|| {
                invalid(
                    rtq_codes::INVALID_FORMAT_UNEXPECTED_TOKEN,
                    "must be in the order sign, $, digits, sign, PR",
                )
            })?;
        }
        if whole_digits + scale == 0 {
            return Err(invalid(
                rtq_codes::INVALID_FORMAT_WRONG_NUM_DIGIT,
                "has no 0 or 9",
            ));
        }
        if tokens.contains(&Token::Close) {
            tokens.insert(0, Token::Open);
        }
        Ok(Self {
            tokens,
            whole_digits,
            scale,
        })
    }

    pub fn data_type(&self) -> Result<DataType> {
        match self.whole_digits + self.scale {
            precision @ ..=38 => Ok(DataType::Decimal128(precision as u8, self.scale as i8)),
            _ => Err(SqlError::new(
                rtq_codes::DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION,
                "The number format has more than 38 digits.",
            )),
        }
    }

    /// The unscaled value, if the text fits.
    pub fn read(&self, text: &str) -> Option<i128> {
        let text: String = text.split_whitespace().collect();
        let mut chars = text.chars().peekable();
        let (mut whole, mut fraction, mut negative, mut opened) =
            (String::new(), String::new(), false, false);
        let mut has_point = false;
        for token in &self.tokens {
            let mut eat = |expected: char| chars.next_if_eq(&expected).is_some();
            match token {
                Token::Dollar if !eat('$') => return None,
                Token::Sign if eat('+') => {}
                Token::Sign | Token::Minus => negative ^= eat('-'),
                Token::Open => opened = eat('<'),
                Token::Close if eat('>') != opened => return None,
                Token::Close => negative ^= opened,
                Token::Point => has_point = eat('.'),
                Token::Fraction(_) if !has_point => {}
                Token::Dollar => {}
                Token::Fraction(_) => {
                    fraction.extend(std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)))
                }
                Token::Whole(runs) => {
                    whole.extend(std::iter::from_fn(|| {
                        chars.next_if(|next| next.is_ascii_digit() || *next == ',')
                    }));
                    let mut given = whole.rsplit(',').map(str::len);
                    let fits = |run: &Run, given: usize| {
                        given == run.digits || (given < run.digits && !run.padded)
                    };
                    if !runs
                        .iter()
                        .rev()
                        .all(|run| fits(run, given.next().unwrap_or(0)))
                        || given.next().is_some()
                    {
                        return None;
                    }
                }
            }
        }
        let digits = whole.replace(',', "") + &fraction;
        let magnitude = digits
            .parse::<i128>()
            .ok()
            .filter(|_| chars.next().is_none())?
            * 10_i128.pow(self.scale.checked_sub(fraction.len())? as u32);
        Some(if negative { -magnitude } else { magnitude })
    }

    /// A number that does not fit is written as `#` signs.
    pub fn write(&self, unscaled: i128, scale: i8) -> String {
        let (number, negative) = (Digits::of_decimal(unscaled, scale), unscaled < 0);
        let (whole, fraction) = match number.whole(0) {
            whole if whole.len() > self.whole_digits || number.scale() > self.scale => {
                ("#".repeat(self.whole_digits), "#".repeat(self.scale))
            }
            whole => (
                " ".repeat(self.whole_digits - whole.len()) + &whole,
                number.fraction(self.scale),
            ),
        };
        let mut out = String::new();
        for token in &self.tokens {
            if matches!(token, Token::Sign | Token::Close) || (*token == Token::Minus && negative) {
                blank_lone_point(&mut out);
            }
            match token {
                Token::Whole(runs) => write_whole(runs, &whole, &mut out),
                Token::Point if out.ends_with(' ') => out.replace_range(out.len() - 1.., "0."),
                Token::Point => out.push('.'),
                Token::Fraction(_) => out += &fraction,
                Token::Dollar => out.push('$'),
                Token::Sign | Token::Minus if negative => push_before_spaces('-', &mut out),
                Token::Sign => push_before_spaces('+', &mut out),
                Token::Minus => out.push(' '),
                Token::Open if negative => out.push('<'),
                Token::Open => {}
                Token::Close if negative => push_before_spaces('>', &mut out),
                Token::Close => out += "  ",
            }
        }
        blank_lone_point(&mut out);
        out
    }
}

fn write_whole(runs: &[Run], digits: &str, out: &mut String) {
    // A sign stays next to the digits.
    let push_space =
        |out: &mut String| out.insert(out.trim_end_matches(['+', '-', '<']).len(), ' ');
    let mut digits = digits.chars();
    for (index, run) in runs.iter().enumerate() {
        match index {
            0 => {}
            _ if out.ends_with(|last: char| last.is_ascii_digit()) => out.push(','),
            _ => push_space(out),
        }
        for digit in digits.by_ref().take(run.digits) {
            match digit {
                ' ' if run.padded => out.push('0'),
                ' ' => push_space(out),
                digit => out.push(digit),
            }
        }
    }
}

fn push_before_spaces(sign: char, out: &mut String) {
    out.insert(out.trim_end_matches(' ').len(), sign);
}

fn blank_lone_point(out: &mut String) {
    if let Some(point) = out
        .find('.')
        .filter(|point| matches!(out.as_bytes().get(point + 1), None | Some(b' ')))
    {
        out.replace_range(point..=point, " ");
    }
}
