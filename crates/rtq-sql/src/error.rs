//! The one error of this crate: Spark's error condition, a message, and a place in the SQL.

use std::fmt;

use arrow::error::ArrowError;
use datafusion_common::DataFusionError;
use rtq_formats::FormatError;
use sqlparser::tokenizer::Span;

pub type Result<T, E = SqlError> = std::result::Result<T, E>;

/// A place in the SQL text. Both count from 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    /// Where a token starts, if it came from the text.
    pub fn of(span: Span) -> Option<Self> {
        (span.start.line > 0).then_some(Self {
            line: span.start.line as u32,
            column: span.start.column as u32,
        })
    }
}

/// At run time the message reaches status and logs, so it never holds a row's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SqlError {
    pub code: String,
    pub message: String,
    pub position: Option<Position>,
}

impl SqlError {
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            code: code.into(),
            message: message.into(),
            position: None,
        }
    }

    /// Sets the position, unless a nearer one is known.
    pub fn at(mut self, position: impl Into<Option<Position>>) -> Self {
        self.position = self.position.or(position.into());
        self
    }

    pub(crate) fn is_unresolved_column(&self) -> bool {
        self.code == rtq_codes::UNRESOLVED_COLUMN_WITH_SUGGESTION
            || self.code == rtq_codes::UNRESOLVED_COLUMN_WITHOUT_SUGGESTION
    }

    /// Something that Spark has and we don't.
    pub fn unsupported(what: impl fmt::Display) -> Self {
        Self::new(
            rtq_codes::UNSUPPORTED_FEATURE,
            format!("{what} is not supported."),
        )
    }
}

impl fmt::Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}", self.code, self.message)?;
        match self.position {
            Some(Position { line, column }) => write!(f, " (line {line}, column {column})"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for SqlError {}

impl From<ArrowError> for SqlError {
    fn from(error: ArrowError) -> Self {
        Self::new(rtq_codes::INTERNAL_ERROR, error.to_string())
    }
}

impl From<FormatError> for SqlError {
    fn from(error: FormatError) -> Self {
        Self::new(error.code, error.message)
    }
}

impl From<SqlError> for DataFusionError {
    fn from(error: SqlError) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<DataFusionError> for SqlError {
    fn from(error: DataFusionError) -> Self {
        if let DataFusionError::External(cause) = error.find_root()
            && let Some(ours) = cause.downcast_ref::<Self>()
        {
            return ours.clone();
        }
        Self::new(rtq_codes::INTERNAL_ERROR, error.to_string())
    }
}

/// A sentence, after a space, that leads from an unknown `name` to the candidates. It is empty if
/// there are none.
pub fn did_you_mean<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> String {
    const MAX_LIST_BYTES: usize = 300;
    let candidates: Vec<S> = candidates.into_iter().collect();
    let Some((nearest, is_near)) = nearest(name, candidates.iter().map(AsRef::as_ref)) else {
        return String::new();
    };
    if is_near {
        return format!(" Did you mean `{nearest}`?");
    }
    // A column is a candidate both with and without its relation's name.
    let names = candidates.iter().map(AsRef::as_ref);
    let names: Vec<&str> = names.filter(|it| !it.contains('.')).collect();
    if (1..=MAX_LIST_BYTES).contains(&names.iter().map(|it| it.len()).sum()) {
        format!(" Choose from `{}`.", names.join("`, `"))
    } else {
        format!(" The nearest is `{nearest}`.")
    }
}

/// The candidate that is most like `name`, and whether `name` could be a misspelling of it.
pub(crate) fn nearest<'a>(
    name: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<(&'a str, bool)> {
    // Edit distance is quadratic, and the start of a name is enough to rank by.
    let start = |name: &str| name.chars().take(64).collect::<String>().to_lowercase();
    let name = start(name);
    let distances = candidates.map(|it| (strsim::osa_distance(&name, &start(it)), it));
    let (distance, nearest) = distances.min_by_key(|(distance, _)| *distance)?;
    // A far-off suggestion would pass something that doesn't exist off as a misspelling.
    let length = name.chars().count().max(start(nearest).chars().count());
    Some((nearest, 5 * distance <= 2 * length))
}

/// Something that Spark runs only in a batch query.
pub(crate) fn not_on_a_stream(what: &str, advice: &str, position: Option<Position>) -> SqlError {
    SqlError::new(
        rtq_codes::STREAMING_REAL_TIME_MODE_OPERATOR_OR_SINK_NOT_IN_ALLOWLIST,
        format!("{what} is not supported in a streaming query. {advice}"),
    )
    .at(position)
}
