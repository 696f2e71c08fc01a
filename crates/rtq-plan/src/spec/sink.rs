//! Checks where results go. The rules for a sink's columns are in `lower::sink`.

use std::collections::BTreeSet;

use rtq_api::{MAX_SINKS, RealTimeQuerySpec, Sink};

use crate::Mode;
use crate::connectors::{self, Destination, Origin, SinkContext, sink_parts};
use crate::fields::format::{Kind, check_csv_is_used};
use crate::report::Report;

/// A sink whose fields are checked, and whose columns are yet to be.
pub(crate) struct SinkSettings {
    /// `spec.sink` or `spec.sinks[1]`.
    pub field: String,
    pub spec: Sink,
    pub destination: Destination,
}

/// Gives at least one sink, or `None` if there are too many to look into. `origins` are the query's sources, by name.
pub(super) fn check(
    query: &RealTimeQuerySpec,
    origins: &[(&str, &Origin)],
    mode: Mode,
    report: &mut Report,
) -> Option<Vec<SinkSettings>> {
    if query.sinks.len() > MAX_SINKS {
        let message = format!(
            "There are {} sinks, and the limit is {MAX_SINKS}. Split the query in two.",
            query.sinks.len()
        );
        report.error(rtq_codes::QUERY_TOO_COMPLEX, "spec.sinks", message);
        return None;
    }
    if query.sink.is_some() && !query.sinks.is_empty() {
        report.conflict(
            "spec.sinks",
            "Set only one of `sink` and `sinks`. Move `sink` into the list, and give it a `name`.",
        );
    }
    check_names(query, report);
    let (mut sinks, mut earlier) = (Vec::new(), Vec::new());
    for (field, sink) in query.all_sinks() {
        if sink.output_mode.is_some() {
            report.error(
                rtq_codes::UNSUPPORTED_FEATURE,
                format!("{field}.outputMode"),
                "All of a query's sinks have one output mode. Set it in `spec.outputMode`. \
                 For a sink that needs the other mode, write a second query.",
            );
        }
        check_formats(&field, sink, report);
        let context = SinkContext {
            query,
            field: &field,
            sink,
            origins,
            earlier: &earlier,
        };
        let destination = connectors::check_destination(&context, report);
        sinks.push(SinkSettings {
            field,
            spec: sink.clone(),
            destination,
        });
        earlier.push(sink);
    }
    if sinks.is_empty() {
        let (spec, destination) = connectors::default_sink(mode, report);
        sinks.push(SinkSettings {
            field: "spec.sink".to_owned(),
            spec,
            destination,
        });
    }
    Some(sinks)
}

fn check_names(query: &RealTimeQuerySpec, report: &mut Report) {
    let mut seen = BTreeSet::new();
    for (index, (field, sink)) in query.all_sinks().enumerate() {
        let field = format!("{field}.name");
        let Some(name) = &sink.name else {
            if index > 0 || query.sink.is_none() {
                report.missing(
                    field,
                    "Give each of `sinks` a `name`, by which status and metrics show it.",
                );
            }
            continue;
        };
        // As in the value of a Kubernetes label.
        if !super::is_name(name) || name.trim_matches(['_', '-']) != name {
            let message = format!(
                "`{name}` can't be a sink's name. Use 1 to 63 letters, digits, `_` and `-`, and start and end with a letter or a digit."
            );
            report.error(rtq_codes::INVALID_NAME, field, message);
        } else if !seen.insert(name.to_ascii_lowercase()) {
            let message =
                format!("`{name}` already names a sink, whatever the letter case. Rename one.");
            report.error(rtq_codes::DUPLICATE_NAME, field, message);
        }
    }
}

fn check_formats(field: &str, sink: &Sink, report: &mut Report) {
    let parts = sink_parts(field, sink);
    let kinds = parts.each_ref().map(|part| part.kind(report));
    check_csv_is_used(sink.csv.as_ref(), &parts, report);
    if sink.register_schema.is_some() && !kinds.contains(&Some(Kind::Avro)) {
        report.conflict(
            format!("{field}.registerSchema"),
            "Nothing here is Avro. Set `format: avro`, or remove this.",
        );
    }
}
