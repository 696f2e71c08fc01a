//! Reads the characters of a Java pattern, under the flags that are in force.

use super::unsupported;
use crate::SqlError;

const MAX_NESTING: usize = 24;

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub ignore_case: bool,
    pub unicode_case: bool,
    pub unicode_classes: bool,
    pub multiline: bool,
    pub dot_all: bool,
    pub unix_lines: bool,
    pub comments: bool,
}

pub(super) struct Scanner {
    /// What is left of the pattern, last character first.
    pub rest: Vec<char>,
    pub flags: Flags,
    /// How many brackets are open.
    depth: usize,
}

impl Scanner {
    pub fn new(source: &str) -> Self {
        Self {
            rest: source.chars().rev().collect(),
            flags: Flags::default(),
            depth: 0,
        }
    }

    /// The next character that is not a space or a comment of `(?x)`.
    pub fn peek(&mut self) -> Option<char> {
        while self.flags.comments {
            match self.rest.last() {
                Some(' ' | '\t'..='\r') => drop(self.rest.pop()),
                Some('#') => {
                    while self
                        .rest
                        .pop()
                        .is_some_and(|next| !matches!(next, '\n' | '\r'))
                    {}
                }
                _ => break,
            }
        }
        self.rest.last().copied()
    }

    pub fn next(&mut self) -> Option<char> {
        self.peek()?;
        self.rest.pop()
    }

    /// The very next character, even a space under `(?x)`.
    pub fn next_raw(&mut self) -> Option<char> {
        self.rest.pop()
    }

    pub fn put_back(&mut self, read: char) {
        self.rest.push(read);
    }

    pub fn eat(&mut self, expected: char) -> bool {
        self.peek() == Some(expected) && self.rest.pop().is_some()
    }

    pub fn take_while(&mut self, max: usize, wanted: impl Fn(&char) -> bool) -> String {
        std::iter::from_fn(|| self.peek().filter(&wanted).and_then(|_| self.rest.pop()))
            .take(max)
            .collect()
    }

    /// Counts a bracket that opens a group or a class.
    pub fn open(&mut self) -> Result<(), SqlError> {
        if self.depth == MAX_NESTING {
            return Err(unsupported(&format!(
                "brackets nested more than {MAX_NESTING} deep"
            )));
        }
        self.depth += 1;
        Ok(())
    }

    pub fn close(&mut self) {
        self.depth -= 1;
    }
}
