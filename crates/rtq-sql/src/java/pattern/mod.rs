//! Regular expressions with `java.util.regex`'s syntax and meaning, matched by `fancy-regex`.

mod class;
mod replacement;
mod scanner;
mod translate;

use std::ops::Range;

use fancy_regex::{Captures, Regex, RegexBuilder};

pub(crate) use replacement::Replacement;

use crate::SqlError;
use translate::Translation;

const MAX_PATTERN_BYTES: usize = 64 << 10;
const MAX_BACKTRACKS: usize = 5_000_000;
const LINE_ENDS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Debug)]
pub(crate) struct Pattern {
    /// Right for any text, where `plain` is not: Java's `$`, `^` and `\b` need look-around, and so backtracking.
    exact: Option<Regex>,
    /// Right for one line of text, which must be ASCII if the pattern has `\b`.
    plain: Regex,
    has_word_boundary: bool,
    repeats_empty: bool,
    group_names: Vec<(String, usize)>,
}

impl Pattern {
    /// A pattern for [`Self::is_match`] alone.
    pub fn for_testing(source: &str) -> Result<Self, SqlError> {
        if source.len() > MAX_PATTERN_BYTES {
            return Err(unsupported("more than 64 KiB of text"));
        }
        let (plain, exact) = (
            Translation::of(source, true)?,
            Translation::of(source, false)?,
        );
        Ok(Self {
            exact: (exact.text != plain.text)
                .then(|| compile(&exact))
                .transpose()?,
            plain: compile(&plain)?,
            has_word_boundary: plain.has_word_boundary,
            repeats_empty: plain.repeats_empty,
            group_names: plain.group_names,
        })
    }

    /// A pattern whose matches and groups will be read.
    pub fn new(source: &str) -> Result<Self, SqlError> {
        let pattern = Self::for_testing(source)?;
        // The engines agree on whether such a pattern matches, but not on where.
        if pattern.repeats_empty {
            return Err(unsupported(
                "a repeated group that can match nothing, like `(a*)*`",
            ));
        }
        Ok(pattern)
    }

    fn regex_for(&self, text: &str) -> &Regex {
        match &self.exact {
            Some(exact)
                if text.contains(LINE_ENDS) || (self.has_word_boundary && !text.is_ascii()) =>
            {
                exact
            }
            _ => &self.plain,
        }
    }

    pub fn group_count(&self) -> usize {
        self.plain.captures_len() - 1
    }

    pub fn is_match(&self, text: &str) -> Result<bool, SqlError> {
        self.regex_for(text).is_match(text).map_err(too_costly)
    }

    /// Where each match is, as repeated calls of Java's `find` give them.
    pub fn ranges<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = Result<Range<usize>, SqlError>> + 'a {
        let regex = self.regex_for(text);
        successive(text, move |from| {
            Ok(regex
                .find_from_pos(text, from)?
                .map(|found| (found.range(), found.range())))
        })
    }

    /// Each match with its groups.
    pub fn captures<'a, 't: 'a>(
        &'a self,
        text: &'t str,
    ) -> impl Iterator<Item = Result<(Range<usize>, Captures<'t, str>), SqlError>> + 'a {
        let regex = self.regex_for(text);
        successive(text, move |from| {
            let located = |groups: Captures<'t, str>| {
                let range = groups.get(0)?.range();
                Some((range.clone(), (range, groups)))
            };
            Ok(regex.captures_from_pos(text, from)?.and_then(located))
        })
    }
}

/// Unlike Rust's iterators, Java finds an empty match right after one that was not empty.
fn successive<'a, T>(
    text: &'a str,
    find: impl Fn(usize) -> fancy_regex::Result<Option<(Range<usize>, T)>> + 'a,
) -> impl Iterator<Item = Result<T, SqlError>> + 'a {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let found = find(next.take()?).map_err(too_costly).transpose()?;
        Some(found.map(|(range, item)| {
            let step = if range.is_empty() {
                text[range.end..].chars().next().map(char::len_utf8)
            } else {
                Some(0)
            };
            next = step.map(|step| range.end + step);
            item
        }))
    })
}

fn compile(translation: &Translation) -> Result<Regex, SqlError> {
    let mut builder = RegexBuilder::new(&translation.text);
    // The library's rewrites change some matches, such as that of `\s+.??\s*`.
    builder.optimize(false).backtrack_limit(MAX_BACKTRACKS);
    if !translation.folds_unicode {
        builder.backref_fold(Some(|letter| letter.to_ascii_lowercase()));
    }
    // The library's own message would quote the pattern, which may be a row's value.
    builder.build().map_err(|_| {
        unsupported(
            "an unknown property or group, a complex look-behind, or too large a repeat count",
        )
    })
}

fn invalid(reason: &str) -> SqlError {
    SqlError::new(
        rtq_codes::INVALID_PARAMETER_VALUE_PATTERN,
        format!("The regular expression is not valid: {reason}."),
    )
}

fn unsupported(construct: &str) -> SqlError {
    SqlError::new(
        rtq_codes::UNSUPPORTED_FEATURE_REGEX,
        format!("A regular expression with {construct} is not supported."),
    )
}

fn too_costly(_: fancy_regex::Error) -> SqlError {
    let message = format!(
        "A regular expression needed more than {MAX_BACKTRACKS} steps back, or too deep a stack. Simplify its look-arounds and back-references."
    );
    SqlError::new(rtq_codes::REGEX_LIMIT_EXCEEDED, message)
}
