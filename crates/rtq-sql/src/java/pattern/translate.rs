//! Rewrites a Java pattern in `fancy-regex`'s syntax, spelling out whatever the two read differently.

use super::class::{self, Item};
use super::scanner::{Flags, Scanner};
use super::{invalid, unsupported};
use crate::SqlError;

const LINE_END: &str = r"[\n\r\x{85}\x{2028}\x{2029}]";
const NOT_INSIDE_CRLF: &str = r"(?!(?<=\r)\n)";

#[derive(Default)]
pub(super) struct Translation {
    pub text: String,
    pub group_names: Vec<(String, usize)>,
    pub has_word_boundary: bool,
    pub repeats_empty: bool,
    pub folds_unicode: bool,
}

struct Translator {
    input: Scanner,
    /// Whether to assume one line of ASCII text.
    plain: bool,
    groups: usize,
    out: Translation,
}

impl Translation {
    pub fn of(source: &str, plain: bool) -> Result<Self, SqlError> {
        let mut translator = Translator {
            input: Scanner::new(&unquote(source)),
            plain,
            groups: 0,
            out: Self::default(),
        };
        translator.alternatives()?;
        if translator.input.rest.is_empty() {
            Ok(translator.out)
        } else {
            Err(invalid("a `)` closes no group"))
        }
    }
}

/// Replaces each `\Q...\E` with its characters, escaped.
fn unquote(source: &str) -> String {
    let (mut out, mut chars, mut quoting) = (String::new(), source.chars().peekable(), false);
    while let Some(next) = chars.next() {
        if next == '\\'
            && chars
                .next_if_eq(if quoting { &'E' } else { &'Q' })
                .is_some()
        {
            quoting = !quoting;
        } else if quoting {
            out += &class::code_point(next.into());
        } else {
            out.push(next);
            out.extend(chars.next_if(|_| next == '\\'));
        }
    }
    out
}

impl Translator {
    /// Like the other parsing methods, returns whether what it read can match nothing.
    fn alternatives(&mut self) -> Result<bool, SqlError> {
        let (mut any_empty, mut all_empty) = (false, true);
        while self.input.peek().is_some_and(|next| next != ')') {
            if self.input.eat('|') {
                self.out.text.push('|');
                (any_empty, all_empty) = (any_empty || all_empty, true);
            } else {
                let start = self.out.text.len();
                if let Some(empty) = self.atom()? {
                    all_empty &= self.quantifier(start, empty)?;
                }
            }
        }
        Ok(any_empty || all_empty)
    }

    /// `None` for a change of flags, which is no atom.
    fn atom(&mut self) -> Result<Option<bool>, SqlError> {
        let (text, empty) = match self.input.next().unwrap_or_default() {
            '(' => {
                self.input.open()?;
                let group = self.group();
                self.input.close();
                return group;
            }
            '*' | '+' | '?' => return Err(invalid("a quantifier follows nothing that can repeat")),
            '{' => return Err(invalid("a `{` follows nothing that can repeat")),
            '^' => (self.line_start(), true),
            '$' => (self.line_end(self.input.flags.multiline), true),
            '.' if self.input.flags.dot_all => ("(?s:.)".into(), false),
            '.' if self.input.flags.unix_lines => (r"[^\n]".into(), false),
            '.' => (format!("[^{LINE_END}]"), false),
            '[' => {
                let class = self.input.class()?;
                (self.cased(class), false)
            }
            '\\' => self.escape()?,
            literal => (self.literal(literal), false),
        };
        self.out.text += &text;
        Ok(Some(empty))
    }

    fn literal(&mut self, literal: char) -> String {
        match literal {
            _ if self.input.flags.ignore_case => self.cased(format!(
                "[{}]",
                class::range(literal, literal, self.input.flags)
            )),
            _ if literal.is_ascii_alphanumeric() => literal.into(),
            _ => class::code_point(literal.into()),
        }
    }

    fn cased(&mut self, text: String) -> String {
        let folds = self.input.flags.ignore_case && self.input.flags.unicode_case;
        self.out.folds_unicode |= folds;
        if folds { format!("(?i:{text})") } else { text }
    }

    fn line_start(&self) -> String {
        match self.input.flags {
            Flags {
                multiline: false, ..
            } => r"\A".into(),
            Flags {
                unix_lines: true, ..
            } => r"(?:(?m:^)(?!\z))".into(),
            _ => format!(r"(?:(?:\A|(?<={LINE_END})){NOT_INSIDE_CRLF}(?!\z))"),
        }
    }

    fn line_end(&self, multiline: bool) -> String {
        match (self.input.flags.unix_lines, multiline) {
            _ if self.plain => r"\z".into(),
            (true, true) => "(?m:$)".into(),
            (true, false) => r"(?=\n?\z)".into(),
            (false, true) => format!(r"(?:(?={LINE_END}|\z){NOT_INSIDE_CRLF})"),
            (false, false) => format!(r"(?:(?=(?:\r\n|{LINE_END})?\z){NOT_INSIDE_CRLF})"),
        }
    }

    fn word_boundary(&mut self, letter: char) -> String {
        self.out.has_word_boundary = true;
        if self.plain || self.input.flags.unicode_classes {
            return format!(r"\{letter}");
        }
        let word = r"[\p{L}\p{Nd}\p{Mn}_]";
        let (after_word, otherwise) = if letter == 'b' {
            ('!', '=')
        } else {
            ('=', '!')
        };
        format!("(?:(?<={word})(?{after_word}{word})|(?<!{word})(?{otherwise}{word}))")
    }

    fn escape(&mut self) -> Result<(String, bool), SqlError> {
        let letter = self
            .input
            .next_raw()
            .ok_or_else(|| invalid("it ends in a backslash"))?;
        Ok(match letter {
            'A' | 'z' => (format!(r"\{letter}"), true),
            'Z' => (self.line_end(false), true),
            'b' if self.input.rest.ends_with(&['g', '{']) => return Err(unsupported(r"`\b{g}`")),
            'b' | 'B' => (self.word_boundary(letter), true),
            'R' => {
                // Java never splits a CRLF that a quantifier has taken.
                let kind = if matches!(self.input.peek(), Some('*' | '+' | '?' | '{')) {
                    '>'
                } else {
                    ':'
                };
                (format!(r"(?{kind}\r\n|[\x0B\f{LINE_END}])"), false)
            }
            'G' | 'X' => return Err(unsupported(&format!(r"`\{letter}`"))),
            '1'..='9' => {
                let mut group = letter as usize - '0' as usize;
                while let Some(digit) = self.input.peek().and_then(|next| next.to_digit(10))
                    && group * 10 + digit as usize <= self.groups
                {
                    group = group * 10 + digit as usize;
                    self.input.next();
                }
                (self.back_reference(group), false)
            }
            'k' => {
                let name = if self.input.eat('<') {
                    self.group_name()?
                } else {
                    String::new()
                };
                let group = self.out.group_names.iter().find(|group| group.0 == name);
                (
                    self.back_reference(group.ok_or_else(|| invalid(r"`\k` names no group"))?.1),
                    false,
                )
            }
            _ => match self.input.escaped_item(letter)? {
                Item::Char(literal) => (self.literal(literal), false),
                Item::Class(class) => (class, false),
            },
        })
    }

    fn back_reference(&mut self, group: usize) -> String {
        self.out.folds_unicode |= self.input.flags.ignore_case && self.input.flags.unicode_case;
        format!(
            r"(?{}:\{group})",
            if self.input.flags.ignore_case {
                "i"
            } else {
                ""
            }
        )
    }

    fn group_name(&mut self) -> Result<String, SqlError> {
        let name = self
            .input
            .take_while(usize::MAX, char::is_ascii_alphanumeric);
        let is_valid =
            name.starts_with(|first: char| first.is_ascii_alphabetic()) && self.input.eat('>');
        if is_valid {
            Ok(name)
        } else {
            Err(invalid(
                "a group's name must be a letter, then letters and digits",
            ))
        }
    }

    fn group(&mut self) -> Result<Option<bool>, SqlError> {
        let outer = self.input.flags;
        let opening = match () {
            _ if !self.input.eat('?') => "(",
            _ if self.input.eat('=') => "(?=",
            _ if self.input.eat('!') => "(?!",
            _ if self.input.eat('>') => "(?>",
            _ if !self.input.eat('<') => {
                self.read_flags();
                match self.input.next() {
                    Some(')') => return Ok(None),
                    Some(':') => "(?:",
                    _ => return Err(invalid("`(?` is followed by an unknown flag")),
                }
            }
            _ if self.input.eat('=') => "(?<=",
            _ if self.input.eat('!') => "(?<!",
            _ => {
                let name = self.group_name()?;
                if self.out.group_names.iter().any(|group| group.0 == name) {
                    return Err(invalid("two groups have one name"));
                }
                self.out.group_names.push((name, self.groups + 1));
                "("
            }
        };
        self.groups += usize::from(opening == "(");
        self.out.text += opening;
        let empty = self.alternatives()?;
        if !self.input.eat(')') {
            return Err(invalid("a group is not closed"));
        }
        self.out.text.push(')');
        self.input.flags = outer;
        Ok(Some(empty || opening.ends_with(['=', '!'])))
    }

    fn read_flags(&mut self) {
        let mut on = true;
        while let Some(letter) = self.input.next() {
            let flags = &mut self.input.flags;
            match letter {
                '-' if on => on = false,
                'i' => flags.ignore_case = on,
                'm' => flags.multiline = on,
                's' => flags.dot_all = on,
                'd' => flags.unix_lines = on,
                'x' => flags.comments = on,
                'u' => flags.unicode_case = on,
                'U' => (flags.unicode_case, flags.unicode_classes) = (on, on),
                _ => return self.input.put_back(letter),
            }
        }
    }

    /// Applies any quantifier to the atom written from `start` on.
    fn quantifier(&mut self, start: usize, empty: bool) -> Result<bool, SqlError> {
        let (min, max) = match () {
            _ if self.input.eat('?') => (0, Some(1)),
            _ if self.input.eat('*') => (0, None),
            _ if self.input.eat('+') => (1, None),
            _ if self.input.eat('{') => self
                .counts()
                .ok_or_else(|| invalid("a `{` starts no valid repeat count"))?,
            _ => return Ok(empty),
        };
        self.out.repeats_empty |= empty && max != Some(1);
        self.out.text += &format!(
            "{{{min},{}}}",
            max.map_or(String::new(), |max| max.to_string())
        );
        if self.input.eat('?') {
            self.out.text.push('?');
        } else if self.input.eat('+') {
            self.out.text.insert_str(start, "(?>");
            self.out.text.push(')');
        }
        Ok(empty || min == 0)
    }

    fn counts(&mut self) -> Option<(u32, Option<u32>)> {
        let min = self
            .input
            .take_while(10, char::is_ascii_digit)
            .parse()
            .ok()?;
        let max = match () {
            _ if !self.input.eat(',') => Some(min),
            _ if self.input.peek() == Some('}') => None,
            _ => Some(
                self.input
                    .take_while(10, char::is_ascii_digit)
                    .parse()
                    .ok()
                    .filter(|max| *max >= min)?,
            ),
        };
        self.input.eat('}').then_some((min, max))
    }
}
