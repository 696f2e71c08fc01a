//! `rtq preflight`: checks a query against the systems that it names, with its own credentials.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Context;
use rtq_api::worker::{PreflightReport, VERSION};

use crate::{checks, pod};

/// A system that gave no answer, or an identity that isn't there yet. A new pod meets these while
/// its sidecar starts, or until the cloud's metadata server knows it.
const NO_ANSWER: [&str; 7] = [
    "STORE_UNAVAILABLE",
    "KAFKA_UNAVAILABLE",
    "KAFKA_TOKEN_UNAVAILABLE",
    "KINESIS_UNAVAILABLE",
    "AWS_CREDENTIALS_NOT_FOUND",
    "POSTGRES_UNAVAILABLE",
    "SCHEMA_REGISTRY_UNAVAILABLE",
];
const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// The query and its resolved settings, as the operator writes them
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Where to write the partition counts, the schemas and the errors, as JSON
    #[arg(long, value_name = "FILE")]
    report: PathBuf,
    /// For how long to try again while all that is wrong is that a system doesn't answer
    #[arg(
        long,
        value_name = "SECONDS",
        env = "RTQ_PREFLIGHT_RETRY_SECONDS",
        default_value_t = 30
    )]
    retry_for: u64,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = pod::read_config(&args.config)?;
    let began = Instant::now();
    let (facts, errors) = loop {
        let (facts, errors) = checks::run(&config)?;
        let may_pass = (errors.iter()).all(|error| NO_ANSWER.contains(&error.code.as_str()));
        if errors.is_empty() || !may_pass || began.elapsed().as_secs() >= args.retry_for {
            break (facts, errors);
        }
        (errors.iter()).for_each(|error| tracing::warn!("trying again after {error}"));
        std::thread::sleep(RETRY_PAUSE);
    };
    errors.iter().for_each(|error| tracing::error!("{error}"));
    let message = PreflightReport {
        version: VERSION,
        facts,
        errors,
    }
    .to_message();
    std::fs::write(&args.report, message)
        .with_context(|| format!("can't write {}", args.report.display()))?;
    Ok(ExitCode::SUCCESS)
}
