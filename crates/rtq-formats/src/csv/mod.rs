//! CSV: a source's or a sink's record, a file of such rows, or what Spark's `from_csv` and `to_csv`
//! read and write.
//!
//! CSV libraries have no separators of several characters, and pass over a quote that is out of place.

pub(crate) mod decoder;
mod encoder;
mod file_reader;
mod header;
mod parser;
mod split;

pub use decoder::Decoder;
pub use encoder::{Encoder, Rows};
pub use file_reader::{FileOptions, FileReader, HasHeader, LineError, Row, line_ending};
pub use parser::Parser;
pub use {FileReader as Sheet, LineError as Flaw};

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

/// RFC 4180.
impl Default for Dialect {
    fn default() -> Self {
        Self {
            separator: ",".to_owned(),
            quote: '"',
            escape: '"',
            trim_start: false,
            trim_end: false,
            null: String::new(),
            empty: "\"\"".to_owned(),
        }
    }
}

fn is_space(character: char) -> bool {
    character <= ' '
}
