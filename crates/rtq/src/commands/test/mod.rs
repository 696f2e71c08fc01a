//! `rtq test`: runs a query on files, and compares its result with the rows of another.
//!
//! ```text
//! the run ─▶ collector ─┐
//!                       ├─▶ row (one spelling for each value) ─▶ difference
//! --expect ─▶ expected ─┘
//! ```

mod collector;
mod difference;
mod expected;
mod row;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::bail;

use self::collector::Collector;
use self::difference::Difference;
use self::row::Reader;
use super::run::{Inputs, OnFiles};
use crate::usage;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The rows that the query must give, as JSON Lines in any order
    #[arg(long, value_name = "FILE")]
    expect: PathBuf,
    /// Compare every row written, not only the last one for each sink key
    #[arg(long)]
    all_rows: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.expect.as_os_str() == "-" {
        bail!(usage("--expect takes a file, not standard input"));
    }
    let query = OnFiles::new(&args.inputs)?;
    let plan = &query.plan;
    let reader = Reader::new(&plan.sinks[0], &plan.zone);
    let expected = expected::read(&args.expect, &reader)?;
    let collector = Arc::new(Collector::new(&plan.sinks[0], &plan.zone, args.all_rows));
    query.run(collector.clone())?;

    let result = collector.take();
    let rows = result.rows.iter().map(|json| reader.parse(json));
    let difference = Difference::between(expected, rows.collect::<Result<_, _>>()?);
    let report = difference.report(&args.expect, result.replaced);
    std::io::stdout().write_all(report.as_bytes())?;
    Ok(ExitCode::from(u8::from(!difference.is_empty())))
}
