//! The file of `--expect`: JSON objects, one after another or in an array.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rtq_api::Fault;
use rtq_formats::json::{Dialect, Scanner, Token};

use super::row::{Reader, Row, RowError};

const MAX_BYTES: u64 = 256 << 20;

pub struct Expected {
    pub line: usize,
    pub row: Row,
}

pub fn read(path: &Path, reader: &Reader) -> anyhow::Result<Vec<Expected>> {
    let name = path.display();
    let mut json = String::new();
    File::open(path)
        .and_then(|file| {
            let mut decoder = DecodeReaderBytesBuilder::new();
            let text = decoder.utf8_passthru(true).strip_bom(true).build(file);
            text.take(MAX_BYTES + 1).read_to_string(&mut json)
        })
        .with_context(|| format!("can't read {name}"))?;
    if json.len() as u64 > MAX_BYTES {
        bail!("{name} is larger than the limit of {} MiB", MAX_BYTES >> 20);
    }
    let mut file = Cursor {
        json: &json,
        scanner: Scanner::new(&json, Dialect::default()),
        counted: 0,
        line: 1,
    };
    file.rows(reader).map_err(|error| {
        let message = format!("{name}:{}: {error}", file.line());
        Fault::terminal(rtq_codes::MALFORMED_EXPECTATION, message).into()
    })
}

struct Cursor<'a> {
    json: &'a str,
    scanner: Scanner<'a>,
    /// The position up to which `line` has counted.
    counted: usize,
    line: usize,
}

impl Cursor<'_> {
    fn rows(&mut self, reader: &Reader) -> Result<Vec<Expected>, RowError> {
        let mut rows = Vec::new();
        while !self.scanner.at_end() {
            match self.scanner.value()? {
                Token::Array => {
                    while let Some(token) = self.scanner.element()? {
                        rows.push(self.row(token, reader)?);
                    }
                }
                token => rows.push(self.row(token, reader)?),
            }
        }
        Ok(rows)
    }

    fn row(&mut self, token: Token, reader: &Reader) -> Result<Expected, RowError> {
        Ok(Expected {
            line: self.line(),
            row: reader.row(self.json, &mut self.scanner, token)?,
        })
    }

    fn line(&mut self) -> usize {
        let position = self.scanner.position().min(self.json.len());
        let passed = &self.json.as_bytes()[self.counted..position];
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count();
        self.counted = position;
        self.line
    }
}
