//! Tells where the record that stopped a local run is, and how to get past it.

use std::collections::HashMap;

use rtq_api::{Fault, FaultKind};

use crate::connections::Connections;

/// The files that stand in for sources, by the name that their records have as a topic.
pub struct Files(HashMap<String, File>);

struct File {
    label: String,
    /// As `--input` has them, and not `--records`.
    has_bare_values: bool,
}

impl Files {
    pub fn of(connections: &Connections) -> Self {
        let files = connections.source_files.iter().map(|(source, path)| {
            let label = match path == "-" {
                true => "standard input".to_owned(),
                false => path.display().to_string(),
            };
            let has_bare_values = !connections.scripts.contains_key(source);
            (
                source.clone(),
                File {
                    label,
                    has_bare_values,
                },
            )
        });
        Self(files.collect())
    }

    pub fn explain(&self, fault: Fault) -> Fault {
        let (Some(record), FaultKind::Terminal) = (&fault.record, fault.kind) else {
            return fault;
        };
        let cause = &fault.message;
        let message = match self.0.get(&record.topic) {
            Some(file) => {
                let is_misshapen =
                    fault.code == rtq_codes::MALFORMED_RECORD_IN_PARSING && cause.contains("JSON");
                let advice = match is_misshapen && file.has_bare_values {
                    true => "; --input takes one record on each line, as `jq -c` prints them",
                    false => "",
                };
                format!("line {} of {}: {cause}{advice}", record.offset, file.label)
            }
            None => format!(
                "{}; to go past it, set `deadLetter`, which keeps a copy, or add it to the source's `skip`, which doesn't",
                cause.trim_end_matches('.')
            ),
        };
        Fault { message, ..fault }
    }
}
