//! Collects a query's errors and warnings, so that users get them all at once.

use std::ops::RangeInclusive;
use std::time::Duration;

use rtq_api::{SchemaRegistry, ValidationError, parse_duration};
use rtq_sql::SqlError;

/// Keeps sums of times and durations far from overflow.
const MAX_DURATION: Duration = Duration::from_secs(36_500 * 24 * 3600);

/// A schema that must be fetched before the query can be planned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NeededSchema {
    /// What it stands in for, such as `spec.sources[0].schema`.
    pub field: String,
    pub registry: SchemaRegistry,
    pub subject: String,
}

#[derive(Default)]
pub(crate) struct Report {
    pub errors: Vec<ValidationError>,
    pub warnings: Vec<ValidationError>,
    /// What reads a source that lacks one of these is passed over, with no error.
    pub needed: Vec<NeededSchema>,
}

impl Report {
    pub fn error(&mut self, code: &str, field: impl Into<String>, message: impl Into<String>) {
        self.errors.push(ValidationError::new(code, field, message));
    }

    pub fn warn(&mut self, code: &str, field: impl Into<String>, message: impl Into<String>) {
        self.warnings
            .push(ValidationError::new(code, field, message));
    }

    /// Takes those of another report's findings that this one lacks.
    pub fn add_new(&mut self, mut other: Self) {
        other.errors.retain(|it| !self.errors.contains(it));
        other.warnings.retain(|it| !self.warnings.contains(it));
        self.errors.append(&mut other.errors);
        self.warnings.append(&mut other.warnings);
    }

    pub fn missing(&mut self, field: impl Into<String>, message: impl Into<String>) {
        self.error(rtq_codes::MISSING_FIELD, field, message);
    }

    pub fn invalid(&mut self, field: impl Into<String>, message: impl Into<String>) {
        self.error(rtq_codes::INVALID_FIELD_VALUE, field, message);
    }

    pub fn conflict(&mut self, field: impl Into<String>, message: impl Into<String>) {
        self.error(rtq_codes::CONFLICTING_FIELDS, field, message);
    }

    /// Reads a duration of at least `least`, which also stands in for a bad one.
    pub fn duration(&mut self, field: &str, text: &str, least: Duration) -> Duration {
        let message = match parse_duration(text) {
            Ok(duration) if (least..=MAX_DURATION).contains(&duration) => return duration,
            Ok(_) => {
                format!("`{text}` is out of range. Write a duration from {least:?} to 36500 days.")
            }
            Err(error) => error.to_string(),
        };
        self.error(rtq_codes::INVALID_DURATION, field, message);
        least
    }

    /// Checks a number, and gives the nearest one that is in range.
    pub fn count(&mut self, field: &str, count: u32, range: RangeInclusive<u32>) -> u32 {
        let (least, most) = range.into_inner();
        if !(least..=most).contains(&count) {
            self.invalid(
                field,
                format!("{count} is out of range. Write a number from {least} to {most}."),
            );
        }
        count.clamp(least, most)
    }

    /// Checks that exactly one of an object's alternatives is set.
    pub fn one_of(&mut self, field: &str, alternatives: &[(&str, bool)]) -> bool {
        let names = quoted(alternatives.iter().map(|(name, _)| name));
        match alternatives.iter().filter(|(_, is_set)| *is_set).count() {
            1 => return true,
            0 => self.missing(field, format!("Set one of {names}.")),
            _ => self.conflict(field, format!("Set only one of {names}.")),
        }
        false
    }
}

/// An error or a warning about the SQL in `field`.
pub(crate) fn from_sql(error: SqlError, field: &str) -> ValidationError {
    let located = ValidationError::new(error.code, field, error.message);
    match error.position {
        Some(position) => located.at(position.line, position.column),
        None => located,
    }
}

/// Names in backticks, separated by commas.
pub(crate) fn quoted<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let names: Vec<_> = names
        .into_iter()
        .map(|name| format!("`{}`", name.as_ref()))
        .collect();
    names.join(", ")
}
