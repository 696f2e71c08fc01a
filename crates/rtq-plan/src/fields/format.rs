//! Checks the settings of formats that sources and sinks share.

use arrow::datatypes::{DataType, Fields};
use rtq_api::{Csv, SchemaRegistry};
use rtq_formats::csv::Dialect;
use rtq_formats::pattern::Parser;
use rtq_formats::types::type_name;
use rtq_formats::{TimeReader, Zone};
use url::Url;

use crate::report::Report;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Json,
    Csv,
    Avro,
}

impl Kind {
    pub fn parse(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "json" => Some(Self::Json),
            "csv" => Some(Self::Csv),
            "avro" => Some(Self::Avro),
            _ => None,
        }
    }

    /// JSON stands in for a format that is refused.
    pub fn check(field: &str, name: &str, report: &mut Report) -> Self {
        Self::parse(name).unwrap_or_else(|| {
            let message = format!(
                "The format `{name}` is not supported. Use `json`, `csv` or `avro`, or leave it out for raw bytes."
            );
            report.error(rtq_codes::UNSUPPORTED_FORMAT, field, message);
            Self::Json
        })
    }
}

/// What is said of the key or the value of a source's or a sink's records.
pub(crate) struct Part<'a> {
    /// `spec.sink`, say.
    pub owner: &'a str,
    pub is_key: bool,
    pub format: Option<&'a str>,
    pub subject: Option<&'a str>,
}

impl<'a> Part<'a> {
    pub fn new(
        owner: &'a str,
        is_key: bool,
        format: &'a Option<String>,
        subject: &'a Option<String>,
    ) -> Self {
        Self {
            owner,
            is_key,
            format: format.as_deref(),
            subject: subject.as_deref(),
        }
    }

    /// `schema` or `keySchema`, given the former.
    pub fn name(&self, setting: &str) -> String {
        match self.is_key {
            true => format!("key{}{}", setting[..1].to_uppercase(), &setting[1..]),
            false => setting.to_owned(),
        }
    }

    pub fn field(&self, setting: &str) -> String {
        format!("{}.{}", self.owner, self.name(setting))
    }

    /// Checks the format, and that only Avro has a subject.
    pub fn kind(&self, report: &mut Report) -> Option<Kind> {
        let kind = (self.format).map(|name| Kind::check(&self.field("format"), name, report));
        if self.subject.is_some() && kind != Some(Kind::Avro) {
            let message = format!(
                "Only Avro has subjects. Set `{}: avro`, or remove this.",
                self.name("format")
            );
            report.conflict(self.field("subject"), message);
        } else if (self.subject).is_some_and(|it| ["", ".", ".."].contains(&it.trim())) {
            report.invalid(self.field("subject"), "Name a subject, or remove this.");
        } else if self.subject.is_some_and(|it| it.starts_with(":.")) {
            // Each context has its own ids, and those in records are looked up by the address alone.
            report.invalid(
                self.field("subject"),
                "Leave the context out of the subject, and end `schemaRegistry.url` with `/contexts/.NAME`.",
            );
        }
        kind
    }

    /// The subject that is named, or else the topic's, as Confluent's serializers name it.
    pub fn subject(&self, topic: Option<&str>) -> Option<String> {
        let suffix = if self.is_key { "key" } else { "value" };
        (self.subject.map(str::to_owned)).or_else(|| Some(format!("{}-{suffix}", topic?)))
    }

    pub fn registry(
        &self,
        registry: Option<&SchemaRegistry>,
        report: &mut Report,
    ) -> Option<SchemaRegistry> {
        if registry.is_none() {
            report.missing(
                self.field("format"),
                "Avro needs a Schema Registry. Set `spec.kafka.schemaRegistry.url`.",
            );
        }
        registry.cloned()
    }
}

/// Refuses `csv` where neither the key nor the value is CSV, and what only a table's may say.
pub(crate) fn check_csv_is_used(csv: Option<&Csv>, parts: &[Part; 2], report: &mut Report) {
    let is_csv = |part: &Part| part.format.and_then(Kind::parse) == Some(Kind::Csv);
    if csv.is_some() && !parts.iter().any(is_csv) {
        report.conflict(
            format!("{}.csv", parts[0].owner),
            "Nothing here is CSV. Set `format: csv`, or remove `csv`.",
        );
    }
    if csv.is_some_and(|csv| csv.header.is_some()) {
        report.conflict(
            format!("{}.csv.header", parts[0].owner),
            "Only a table's files have a header; a record is one row. Remove `header`.",
        );
    }
}

pub(crate) fn check_registry(field: &str, registry: &SchemaRegistry, report: &mut Report) {
    let url_field = format!("{field}.url");
    match Url::parse(&registry.url) {
        _ if registry.url.contains('@') => report.error(
            rtq_codes::LITERAL_CREDENTIAL,
            url_field,
            "The address can't hold a user or a password. Set `username` and `password`.",
        ),
        Ok(url)
            if ["http", "https"].contains(&url.scheme())
                && url.query().or(url.fragment()).is_none()
                && !registry.url.contains(',') =>
        {
            if registry.ca.is_some() && url.scheme() == "http" {
                report.conflict(
                    format!("{field}.ca"),
                    "Only an `https://` address has a certificate. Change `url`, or remove `ca`.",
                );
            }
        }
        _ => report.invalid(
            url_field,
            "Write one address, such as `https://registry:8081`, with no `?` or `#`.",
        ),
    }
    if registry.username.is_some() != registry.password.is_some() {
        report.missing(field, "Set both `username` and `password`, or neither.");
    }
}

/// `field` is that of `csv`. What is in error keeps its default.
pub(crate) fn dialect(field: &str, csv: &Csv, is_sink: bool, report: &mut Report) -> Dialect {
    let mut character = |name: &str, text: &Option<String>, default: char| match text.as_deref() {
        None => default,
        Some("") if name == "quote" && !is_sink => '\0',
        Some(text) => text.parse().unwrap_or_else(|_| {
            report.invalid(format!("{field}.{name}"), "Write one character.");
            default
        }),
    };
    let quote = character("quote", &csv.quote, '"');
    let escape = character("escape", &csv.escape, quote);
    let separator = match csv.sep.as_deref().unwrap_or(",") {
        "\\t" => "\t",
        other if other.is_empty() || other.contains([quote, escape, '\n', '\r']) => {
            report.invalid(
                format!("{field}.sep"),
                "Write one or more characters, other than the quote, its escape and a line break.",
            );
            ","
        }
        other => other,
    };
    let null = csv.null_value.clone().unwrap_or_default();
    if null.contains(separator) || null.contains([quote, '\n', '\r']) {
        report.invalid(
            format!("{field}.nullValue"),
            "A null's text can't hold the separator, the quote or a line break.",
        );
    }
    Dialect {
        separator: separator.to_owned(),
        quote,
        escape,
        trim_start: csv.ignore_leading_white_space,
        trim_end: csv.ignore_trailing_white_space,
        null,
        empty: format!("{quote}{quote}"),
    }
}

/// How a source or a table reads CSV. `field` is that of `csv`.
pub(crate) fn csv_reading(
    field: &str,
    csv: &Csv,
    zone: &Zone,
    report: &mut Report,
) -> (Dialect, TimeReader) {
    let dialect = dialect(field, csv, false, report);
    let mut parser = |name: &str, pattern: &Option<String>| {
        Parser::new(pattern.as_ref()?)
            .map_err(|it| report.error(it.code, format!("{field}.{name}"), it.message))
            .ok()
    };
    let times = TimeReader {
        zone: zone.clone(),
        date: parser("dateFormat", &csv.date_format),
        timestamp: parser("timestampFormat", &csv.timestamp_format),
        timestamp_ntz: parser("timestampNTZFormat", &csv.timestamp_ntz_format),
    };
    (dialect, times)
}

/// Refuses a column that CSV can't hold. Bytes can be read from text, but not written as it.
pub(crate) fn check_flat(field: &str, columns: &Fields, is_sink: bool, report: &mut Report) {
    let unsupported = (columns.iter())
        .find(|it| it.data_type().is_nested() || is_sink && *it.data_type() == DataType::Binary);
    if let Some(column) = unsupported {
        let message = format!(
            "CSV can't hold `{}`, of type {}. Make it a STRING, or use another format.",
            column.name(),
            type_name(column.data_type())
        );
        report.error(rtq_codes::UNSUPPORTED_DATATYPE, field, message);
    }
}
