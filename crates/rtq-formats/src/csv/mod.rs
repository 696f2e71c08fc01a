//! One line of CSV as Spark's `from_csv` and `to_csv` read and write it.
//!
//! Spark's dialect is not RFC 4180's (a backslash escapes, and a stray quote is kept), so the CSV
//! library that reads table files can't serve here.

mod encoder;
mod parser;
mod split;

pub use encoder::Encoder;
pub use parser::Parser;

/// Spark's options for how a line is laid out.
#[derive(Debug, Clone)]
pub struct Dialect {
    /// Not empty.
    pub separator: String,
    pub quote: char,
    pub escape: char,
    pub trim_start: bool,
    pub trim_end: bool,
    /// What stands for a null.
    pub null: String,
    /// What an empty string is read as, or written as.
    pub empty: String,
}

fn is_space(character: char) -> bool {
    character <= ' '
}
