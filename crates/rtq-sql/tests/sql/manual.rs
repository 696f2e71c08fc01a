//! Keeps `docs/reference/functions.md` equal to the registry. `RTQ_UPDATE=1` rewrites it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;

use rtq_sql::aggregate::AGGREGATES;
use rtq_sql::functions::FAMILIES;

const PAGE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../docs/reference/functions.md"
);
const INTRODUCTION: &str = "# Functions

Every function and operator, under Spark's name and with Spark's results. Arguments in square brackets are optional.
[SQL](sql.md) describes the language, and [Differences from Spark](sql-differences.md) the exceptions.

<!-- Generated from the code: RTQ_UPDATE=1 cargo test --workspace --test sql manual -->
";

/// Names, arguments and summary.
type Entry = (&'static [&'static str], &'static str, &'static str);

fn sections() -> BTreeMap<&'static str, Vec<Entry>> {
    let aggregates = AGGREGATES
        .iter()
        .map(|entry| (entry.names, entry.arguments, entry.summary));
    let mut sections = BTreeMap::from([("Aggregates", aggregates.collect::<Vec<_>>())]);
    for (heading, functions) in FAMILIES {
        let entries = functions
            .iter()
            .map(|entry| (entry.names, entry.arguments, entry.summary));
        sections.entry(heading).or_default().extend(entries);
    }
    sections
}

#[test]
fn the_list_of_functions_is_current() {
    let mut page = INTRODUCTION.to_owned();
    for (heading, mut entries) in sections() {
        write!(
            page,
            "\n## {heading}\n\n| Name | Arguments | Result |\n|---|---|---|\n"
        )
        .unwrap();
        entries.sort();
        for (names, arguments, summary) in entries {
            let arguments = if arguments.is_empty() {
                String::new()
            } else {
                format!("`{arguments}`")
            };
            let cells = [
                format!("`{}`", names.join("`, `")),
                arguments,
                summary.to_owned(),
            ];
            writeln!(
                page,
                "| {} |",
                cells.map(|cell| cell.replace('|', "\\|")).join(" | ")
            )
            .unwrap();
        }
    }
    if std::env::var_os("RTQ_UPDATE").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    assert!(
        fs::read_to_string(PAGE).unwrap() == page,
        "docs/reference/functions.md is stale: run this test with RTQ_UPDATE=1"
    );
}

#[test]
fn each_name_has_one_function() {
    let mut seen = BTreeSet::new();
    for name in sections()
        .into_values()
        .flatten()
        .flat_map(|(names, ..)| names)
    {
        assert!(seen.insert(name) && *name == name.to_lowercase(), "{name}");
    }
}
