//! Splitting a line into its cells.

use std::borrow::Cow;

use super::{Dialect, is_space};

pub(super) struct Cell<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

impl Cell<'_> {
    pub fn is_null(&self, dialect: &Dialect) -> bool {
        self.text == dialect.null || self.text.is_empty() && !self.is_quoted
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum QuoteError {
    NotClosed,
    TextFollows,
    SpaceBefore,
    LineBreak,
}

impl QuoteError {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NotClosed => "a quote is not closed",
            Self::TextFollows => {
                "text follows a closing quote; if a backslash escapes quotes, say so in `csv.escape`"
            }
            Self::SpaceBefore => {
                "a space comes before an opening quote; remove it, or set `csv.ignoreLeadingWhiteSpace`"
            }
            Self::LineBreak => "it has a line break outside quotes, and must be one row",
        }
    }
}

/// What becomes of a quote that is out of place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// It is an error.
    Strict,
    /// It is read as Spark reads it, and nothing is an error.
    Lenient,
}

/// A cell's text, and what follows its separator if it has one.
type Split<'a> = Result<(Cow<'a, str>, Option<&'a str>), QuoteError>;

impl Dialect {
    /// The cells of a record or of a file's row. It ends after an error.
    pub(super) fn row<'a>(
        &'a self,
        line: &'a str,
    ) -> impl Iterator<Item = Result<Cell<'a>, QuoteError>> {
        self.split(line, Mode::Strict)
    }

    /// Each cell's text as `from_csv` reads it, or `None` for a null.
    pub fn cells<'a>(&'a self, line: &'a str) -> impl Iterator<Item = Option<Cow<'a, str>>> {
        self.split(line, Mode::Lenient).flatten().map(|cell| {
            let text = match cell.text.is_empty() {
                true => cell.is_quoted.then(|| Cow::from(&self.empty)),
                false => Some(cell.text),
            };
            text.filter(|text| *text != self.null)
        })
    }

    fn split<'a>(
        &'a self,
        line: &'a str,
        mode: Mode,
    ) -> impl Iterator<Item = Result<Cell<'a>, QuoteError>> {
        let mut rest = Some(line);
        std::iter::from_fn(move || {
            let mut text = rest.take()?;
            if self.trim_start {
                text = self.skip_space(text);
            }
            // To Spark, a quote that ends the line is text.
            let inside = (text.strip_prefix(self.quote))
                .filter(|inside| mode == Mode::Strict || !inside.is_empty());
            let split = match inside {
                Some(inside) => self.quoted_cell(inside, mode),
                None => self.plain_cell(text, mode),
            };
            Some(split.map(|(text, after)| {
                rest = after;
                Cell {
                    text,
                    is_quoted: inside.is_some(),
                }
            }))
        })
    }

    fn plain_cell<'a>(&self, text: &'a str, mode: Mode) -> Split<'a> {
        let (mut cell, rest) =
            (text.split_once(&self.separator)).map_or((text, None), |(cell, it)| (cell, Some(it)));
        if self.trim_end {
            cell = cell.trim_end_matches(is_space);
        }
        match mode {
            Mode::Strict if cell.trim_start_matches(is_space).starts_with(self.quote) => {
                Err(QuoteError::SpaceBefore)
            }
            Mode::Strict if cell.contains(['\n', '\r']) => Err(QuoteError::LineBreak),
            _ => Ok((cell.into(), rest)),
        }
    }

    /// `text` follows the opening quote.
    fn quoted_cell<'a>(&self, mut text: &'a str, mode: Mode) -> Split<'a> {
        let special = [self.quote, self.escape];
        let mut cell = Cow::from("");
        while let Some(at) = text.find(special) {
            let (plain, marked) = text.split_at(at);
            cell += plain;
            let mut chars = marked.chars();
            let (mark, after) = (chars.next(), chars.as_str());
            if mark == Some(self.escape) && after.starts_with(special) {
                cell.to_mut().extend(chars.next());
            } else if mark != Some(self.quote) {
                // An escape of nothing special is text, unless it ends the line.
                cell.to_mut().extend(mark.filter(|_| !after.is_empty()));
            } else if mode == Mode::Lenient && after.starts_with(self.quote) {
                cell.to_mut().push(self.quote);
            } else {
                return self.close_quote(cell, after, mode);
            }
            text = chars.as_str();
        }
        match mode {
            Mode::Strict => Err(QuoteError::NotClosed),
            Mode::Lenient => Ok((cell + text, None)),
        }
    }

    /// `after` follows the quote that ends `cell`.
    fn close_quote<'a>(&self, cell: Cow<'a, str>, after: &'a str, mode: Mode) -> Split<'a> {
        let next = self.skip_space(after);
        let rest = next.strip_prefix(&self.separator);
        if next.is_empty() || rest.is_some() {
            return Ok((cell, rest));
        }
        if mode == Mode::Strict {
            return Err(QuoteError::TextFollows);
        }
        // A quote that closes nothing shows that the cell wasn't quoted after all.
        let (tail, rest) = self.plain_cell(after, mode)?;
        Ok((format!("{0}{cell}{0}{tail}", self.quote).into(), rest))
    }

    fn skip_space<'a>(&self, text: &'a str) -> &'a str {
        text.trim_start_matches(|character| {
            is_space(character) && !self.separator.starts_with(character)
        })
    }
}
