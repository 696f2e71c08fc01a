//! LIKE and ILIKE.

use regex::Regex;

use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[function(
    &["like", "ilike"],
    "str, pattern[, escape]",
    "Whether the string matches, with `_` for one character and `%` for any. `ilike` ignores case.",
    like,
)];

enum Like {
    /// The texts between the `%` signs of a pattern with no `_`.
    Texts(Vec<String>),
    Wildcards(Regex),
}

impl Like {
    fn new(pattern: &str, escape: char) -> Result<Self> {
        let (mut texts, mut text, mut regex) = (Vec::new(), String::new(), String::from(r"(?s)\A"));
        let (mut chars, mut has_underscore) = (pattern.chars(), false);
        while let Some(next) = chars.next() {
            let literal = match next {
                _ if next == escape => match chars.next() {
                    Some(escaped) if matches!(escaped, '_' | '%') || escaped == escape => escaped,
                    Some(_) => {
                        return Err(SqlError::new(
                            rtq_codes::INVALID_FORMAT_ESC_IN_THE_MIDDLE,
                            "In a LIKE pattern, the escape character can only come before `_`, `%` or itself.",
                        ));
                    }
                    None => {
                        return Err(SqlError::new(
                            rtq_codes::INVALID_FORMAT_ESC_AT_THE_END,
                            "A LIKE pattern cannot end with the escape character.",
                        ));
                    }
                },
                '%' => {
                    texts.push(std::mem::take(&mut text));
                    regex += ".*";
                    continue;
                }
                '_' => {
                    has_underscore = true;
                    regex += ".";
                    continue;
                }
                literal => literal,
            };
            text.push(literal);
            regex += &regex::escape(literal.encode_utf8(&mut [0; 4]));
        }
        texts.push(text);
        if !has_underscore {
            return Ok(Self::Texts(texts));
        }
        Regex::new(&(regex + r"\z"))
            .map(Self::Wildcards)
            .map_err(|_| SqlError::unsupported("So long a LIKE pattern"))
    }

    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Wildcards(regex) => regex.is_match(text),
            Self::Texts(texts) => match texts.as_slice() {
                [first, middle @ .., last] => {
                    let inside = text
                        .strip_prefix(first)
                        .and_then(|rest| rest.strip_suffix(last));
                    inside
                        .and_then(|inside| {
                            middle
                                .iter()
                                .try_fold(inside, |rest, part| Some(rest.split_once(part)?.1))
                        })
                        .is_some()
                }
                whole => whole == [text],
            },
        }
    }
}

fn like(c: &mut Call) -> Result<Expr> {
    let escape = match c.expect_optional(&[STRING, STRING], &[STRING])?.args.len() {
        2 => '\\',
        _ => c.require_constant(2)?.str().parse().map_err(|_| {
            SqlError::new(
                rtq_codes::INVALID_ESCAPE_CHAR,
                "The escape of LIKE must be one character.",
            )
        })?,
    };
    let ignore_case = c.name == "ilike";
    let pattern = c.prepare(1, move |pattern| {
        if ignore_case {
            Like::new(&pattern.str().to_lowercase(), escape)
        } else {
            Like::new(pattern.str(), escape)
        }
    })?;
    c.strict(BOOLEAN, move |a| {
        let pattern = pattern.get(&a[1])?;
        Ok(if ignore_case {
            pattern.matches(&a[0].str().to_lowercase())
        } else {
            pattern.matches(a[0].str())
        }
        .into())
    })
}
