//! Character classes and escapes of Java patterns, which are ASCII unless `(?U)` says otherwise.

use super::scanner::{Flags, Scanner};
use super::{invalid, unsupported};
use crate::SqlError;

const CASED: &str = r"\p{Lu}\p{Ll}\p{Lt}";
const UNICODE_CASED: &str = r"\p{Lowercase}\p{Uppercase}\p{Lt}";

/// The POSIX names: each in ASCII, and under `(?U)` or after `Is`.
const POSIX: [(&str, &str, &str); 13] = [
    ("Lower", "a-z", r"\p{Lowercase}"),
    ("Upper", "A-Z", r"\p{Uppercase}"),
    ("ASCII", r"\x00-\x7F", r"\x00-\x7F"),
    ("Alpha", "a-zA-Z", r"\p{Alphabetic}"),
    ("Digit", "0-9", r"\p{Nd}"),
    ("Alnum", "a-zA-Z0-9", r"\p{Alphabetic}\p{Nd}"),
    ("Punct", r"\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E", r"\p{P}"),
    ("Graph", r"\x21-\x7E", r"[^\p{Z}\p{Cc}\p{Cn}]"),
    ("Print", r"\x20-\x7E", r"[^\p{Zl}\p{Zp}\p{Cc}\p{Cn}]"),
    ("Blank", r"\x20\t", r"\p{Zs}\t"),
    ("Cntrl", r"\x00-\x1F\x7F", r"\p{Cc}"),
    ("XDigit", "0-9a-fA-F", r"\p{Nd}\p{Hex_Digit}"),
    ("Space", r"\x20\t-\r", r"\p{White_Space}"),
];

/// Names with no counterpart in Rust's syntax.
const OTHERS: [(&str, &str); 12] = [
    ("javaLowerCase", r"\p{Lowercase}"),
    ("javaUpperCase", r"\p{Uppercase}"),
    ("javaAlphabetic", r"\p{Alphabetic}"),
    ("javaDigit", r"\p{Nd}"),
    ("javaLetter", r"\p{L}"),
    ("javaLetterOrDigit", r"\p{L}\p{Nd}"),
    ("javaSpaceChar", r"\p{Z}"),
    (
        "javaWhitespace",
        r"\t-\r\x1C-\x1F[\p{Z}&&[^\xA0\x{2007}\x{202F}]]",
    ),
    ("LD", r"\p{L}\p{Nd}"),
    ("InBasicLatin", r"\x00-\x7F"),
    ("InCombiningDiacriticalMarks", r"\x{300}-\x{36F}"),
    ("InCyrillic", r"\x{400}-\x{4FF}"),
];

pub(super) enum Item {
    Char(char),
    Class(String),
}

pub(super) fn code_point(code: u32) -> String {
    format!(r"\x{{{code:X}}}")
}

/// A range inside a class, with the other case of its ASCII letters under `(?i)`.
pub(super) fn range(low: char, high: char, flags: Flags) -> String {
    let span = |low: u32, high: u32| format!("{}-{}", code_point(low), code_point(high));
    let mut text = span(low.into(), high.into());
    for (first, last) in [('a', 'z'), ('A', 'Z')] {
        let (low, high) = (u32::from(low.max(first)), u32::from(high.min(last)));
        if flags.ignore_case && low <= high {
            text += &span(low ^ 0x20, high ^ 0x20);
        }
    }
    text
}

fn bracket(members: &str, negated: bool) -> Item {
    Item::Class(format!("[{}{members}]", if negated { "^" } else { "" }))
}

impl Scanner {
    /// Reads a class, after its `[`.
    pub fn class(&mut self) -> Result<String, SqlError> {
        let mut text = String::from(if self.eat('^') { "[^" } else { "[" });
        let start = text.len();
        loop {
            match self
                .next()
                .ok_or_else(|| invalid("a character class is not closed"))?
            {
                ']' if text.len() > start => return Ok(text + "]"),
                '[' => {
                    self.open()?;
                    text += &self.class()?;
                    self.close();
                }
                '&' if self.eat('&') => {
                    if text.len() == start || matches!(self.peek(), Some(']' | '&')) {
                        return Err(unsupported("an empty side of `&&`"));
                    }
                    text += "&&";
                }
                first => match self.class_item(first)? {
                    Item::Class(class) => text += &class,
                    Item::Char(low) => text += &range(low, self.range_end(low)?, self.flags),
                },
            }
        }
    }

    fn class_item(&mut self, first: char) -> Result<Item, SqlError> {
        if first != '\\' {
            return Ok(Item::Char(first));
        }
        let letter = self
            .next_raw()
            .ok_or_else(|| invalid("it ends in a backslash"))?;
        self.escaped_item(letter)
    }

    fn range_end(&mut self, low: char) -> Result<char, SqlError> {
        if !self.eat('-') {
            return Ok(low);
        }
        if matches!(self.peek(), None | Some('[' | ']')) {
            self.put_back('-');
            return Ok(low);
        }
        let first = self.next().unwrap_or_default();
        match self.class_item(first)? {
            Item::Char(high) if high >= low => Ok(high),
            _ => Err(invalid("a range of characters is out of order")),
        }
    }

    /// An escape that means the same inside a class and outside.
    pub fn escaped_item(&mut self, letter: char) -> Result<Item, SqlError> {
        let unicode = self.flags.unicode_classes;
        let class = |members: &str| Ok(bracket(members, letter.is_ascii_uppercase()));
        let code = match letter {
            'd' | 'D' => return class(if unicode { r"\p{Nd}" } else { "0-9" }),
            'w' | 'W' => return class(if unicode { r"\w" } else { "a-zA-Z0-9_" }),
            's' | 'S' => {
                return class(if unicode {
                    r"\p{White_Space}"
                } else {
                    r"\x20\t-\r"
                });
            }
            'h' | 'H' => return class(r"\p{Zs}\t\x{180E}"),
            'v' | 'V' => return class(r"\n-\r\x{85}\x{2028}\x{2029}"),
            'p' | 'P' => return class(&self.property()?),
            'N' => return Err(unsupported(r"`\N{name}`")),
            't' => Some(9),
            'n' => Some(10),
            'f' => Some(12),
            'r' => Some(13),
            'a' => Some(7),
            'e' => Some(27),
            'c' => self.next_raw().map(|control| u32::from(control) ^ 64),
            '0' => {
                let digits = if self.peek() <= Some('3') { 3 } else { 2 };
                u32::from_str_radix(&self.take_while(digits, |digit| digit.is_digit(8)), 8).ok()
            }
            'x' if self.eat('{') => {
                u32::from_str_radix(&self.take_while(8, char::is_ascii_hexdigit), 16)
                    .ok()
                    .filter(|_| self.eat('}'))
            }
            'x' => self.hex(2),
            'u' => self.utf16_escape(),
            _ if letter.is_ascii_alphanumeric() => None,
            _ => Some(letter.into()),
        };
        match code.ok_or_else(|| invalid("it has an unknown or incomplete escape"))? {
            0xD800..=0xDFFF => Err(unsupported("half of a surrogate pair")),
            code => char::from_u32(code)
                .map(Item::Char)
                .ok_or_else(|| invalid("a code point is too large")),
        }
    }

    fn hex(&mut self, length: usize) -> Option<u32> {
        let digits = self.take_while(length, char::is_ascii_hexdigit);
        u32::from_str_radix(&digits, 16)
            .ok()
            .filter(|_| digits.len() == length)
    }

    fn utf16_escape(&mut self) -> Option<u32> {
        let high = self.hex(4)?;
        if !(0xD800..0xDC00).contains(&high) || !self.eat('\\') || !self.eat('u') {
            return Some(high);
        }
        let units = [high as u16, self.hex(4)? as u16];
        Some(char::decode_utf16(units).next()?.map_or(high, u32::from))
    }

    /// The members of `\p{name}`.
    fn property(&mut self) -> Result<String, SqlError> {
        let braced = self.eat('{');
        let is_name = |next: &char| next.is_ascii_alphanumeric() || "_=".contains(*next);
        let name = self.take_while(if braced { usize::MAX } else { 1 }, is_name);
        if name.is_empty() || (braced && !self.eat('}')) {
            return Err(invalid(r"`\p` names no property"));
        }
        let bare = name.strip_prefix("Is").unwrap_or(&name);
        let unicode = self.flags.unicode_classes || bare != name;
        let is_category =
            bare.len() <= 2 && bare.starts_with(|first: char| first.is_ascii_uppercase());
        let members = if let Some(posix) = POSIX.iter().find(|posix| posix.0 == bare) {
            if unicode { posix.2 } else { posix.1 }.into()
        } else if let Some(other) = OTHERS.iter().find(|other| other.0 == bare) {
            other.1.into()
        } else if name.starts_with("In")
            || name.starts_with("blk=")
            || name.starts_with("block=")
            || name.starts_with("java")
        {
            return Err(unsupported("this Unicode block or `java` property"));
        } else if is_category || bare != name || name.contains('=') {
            format!(r"\p{{{bare}}}")
        } else {
            return Err(invalid(r"`\p` names an unknown property"));
        };
        Ok(match members.as_str() {
            _ if !self.flags.ignore_case => members,
            "a-z" | "A-Z" => "a-zA-Z".into(),
            r"\p{Lu}" | r"\p{Ll}" | r"\p{Lt}" => CASED.into(),
            r"\p{Lowercase}" | r"\p{Uppercase}" => UNICODE_CASED.into(),
            _ => members,
        })
    }
}
