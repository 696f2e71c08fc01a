//! Finds a CSV file's header, which says where the columns are and what separates them.

use arrow::datatypes::Fields;

use super::Dialect;
use crate::column_names::find_column;

const SEPARATORS: [&str; 4] = [",", ";", "\t", "|"];
/// A spreadsheet wraps long names within their quotes.
pub(super) const MAX_HEADER_LINES: usize = 10;

pub(super) struct Header {
    /// Of the rows below it.
    pub dialect: Dialect,
    /// Where each of the schema's columns is.
    pub positions: Vec<usize>,
    pub width: usize,
    /// How many lines it takes.
    pub lines: usize,
    /// Without its line ending.
    pub text: String,
}

/// Why a row is no header.
pub(super) struct Mismatch {
    /// How many of the schema's columns it names.
    pub named: usize,
    pub problem: String,
}

impl Header {
    /// Reads the row that starts at the first of `lines`, which have their endings.
    pub fn parse(lines: &[&str], fields: &Fields, declared: &Dialect) -> Result<Self, Mismatch> {
        let mut nearest = Self::split(lines, fields, declared, &declared.separator);
        for separator in SEPARATORS {
            let Err(best) = &nearest else { break };
            let other = Self::split(lines, fields, declared, separator);
            if !other.as_ref().is_err_and(|it| it.named <= best.named) {
                nearest = other;
            }
        }
        nearest
    }

    fn split(
        lines: &[&str],
        fields: &Fields,
        declared: &Dialect,
        separator: &str,
    ) -> Result<Self, Mismatch> {
        let dialect = Dialect {
            separator: separator.to_owned(),
            trim_start: true,
            ..declared.clone()
        };
        let (mut text, mut count) = (String::new(), 0);
        for line in lines.iter().take(MAX_HEADER_LINES) {
            text.push_str(line);
            count += 1;
            if !dialect.ends_within_quotes(line, count > 1) {
                break;
            }
        }
        let row = text.trim_end_matches(['\r', '\n']);
        let names: Vec<_> = dialect.row(row).flatten().map(|cell| cell.text).collect();
        let found: Vec<_> = (fields.iter())
            .map(|field| find_column(names.iter().map(|name| &**name), field.name()))
            .collect();
        let named = found.iter().flatten().count();
        let positions = (found.into_iter().collect::<Result<_, _>>())
            .map_err(|problem| Mismatch { named, problem })?;
        // What is left of the row may hold any number of other rows.
        if let Some(error) = dialect.row(row).find_map(Result::err) {
            let problem = error.reason().to_owned();
            return Err(Mismatch { named, problem });
        }
        // As in `id, city`.
        let is_spaced =
            names.len() > 1 && (row.split(separator).skip(1)).all(|it| it.starts_with(' '));
        Ok(Self {
            width: names.len(),
            positions,
            lines: count,
            text: row.to_owned(),
            dialect: Dialect {
                trim_start: declared.trim_start || is_spaced,
                ..dialect.clone()
            },
        })
    }
}
