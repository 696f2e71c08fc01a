//! `from_csv`: a struct from each line, with a null for each cell that doesn't fit.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;

use super::Dialect;
use crate::builder::{Builder, Values};
use crate::types::type_name;
use crate::{FormatError, OnMalformed, TimeReader};

#[derive(Debug, Clone)]
pub struct Parser {
    /// A struct of scalars.
    pub data_type: DataType,
    pub dialect: Dialect,
    pub times: TimeReader,
    /// More spellings of floating-point numbers, such as `Inf`.
    pub special_numbers: [(String, f64); 3],
    pub on_malformed: OnMalformed,
}

impl Parser {
    pub fn parse<'a>(
        &self,
        lines: impl IntoIterator<Item = Option<&'a str>>,
    ) -> Result<ArrayRef, FormatError> {
        let mut rows = Builder::new(&self.on_malformed.data_part(&self.data_type));
        let mut malformed = Vec::new();
        for line in lines {
            let (Some(line), Values::Struct(columns)) = (line, &mut rows.values) else {
                rows.push_null();
                malformed.push(None);
                continue;
            };
            let problem = self.push_line(line, columns);
            rows.commit();
            malformed.push(problem.is_some().then_some(line));
            problem.map_or(Ok(()), |problem| {
                self.on_malformed.tolerate(&problem, false)
            })?;
        }
        Ok(self
            .on_malformed
            .complete(rows.finish(), &self.data_type, malformed))
    }

    /// Appends to every column, and says what was wrong, if anything.
    fn push_line(&self, line: &str, columns: &mut [Builder]) -> Option<String> {
        let mut problem = None;
        let mut cells = self.dialect.cells(line);
        for (number, column) in (1..).zip(columns) {
            match cells.next() {
                Some(Some(cell)) if self.push_cell(&cell, column).is_some() => {
                    column.commit();
                    continue;
                }
                Some(Some(_)) => {
                    problem.get_or_insert_with(|| {
                        format!(
                            "value {number} can't be read as {}",
                            type_name(&column.data_type)
                        )
                    });
                }
                Some(None) => {}
                None => drop(
                    problem.get_or_insert_with(|| "it has fewer values than the schema".to_owned()),
                ),
            }
            column.push_null();
        }
        problem.or_else(|| {
            cells
                .next()
                .map(|_| "it has more values than the schema".to_owned())
        })
    }

    fn push_cell(&self, cell: &str, column: &mut Builder) -> Option<()> {
        let special = || {
            self.special_numbers
                .iter()
                .find(|(spelling, _)| spelling == cell)
                .map(|(_, value)| *value)
        };
        // Of the other words for these, only Java's own count.
        let is_number = || {
            cell.contains(|c: char| c.is_ascii_digit())
                || matches!(crate::text::split_sign(cell.trim()).1, "NaN" | "Infinity")
        };
        match &mut column.values {
            Values::Boolean(values) => values.append(cell.to_ascii_lowercase().parse().ok()?),
            Values::F64(values) if let Some(value) = special() => values.push(value),
            Values::F32(values) if let Some(value) = special() => values.push(value as f32),
            Values::F32(_) | Values::F64(_) if !is_number() => return None,
            Values::I128(_) if cell.trim() != cell => return None,
            Values::I128(_) => column.push_text(&cell.replace(',', ""), &self.times)?,
            _ => column.push_text(cell, &self.times)?,
        }
        Some(())
    }
}
