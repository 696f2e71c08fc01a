//! `rtq check-spec`: the child process in which the operator checks one spec.

use std::io;
use std::process::ExitCode;

use anyhow::Context;
use rtq_operator::check::{CPU_SECONDS, MEMORY_BYTES};
use rustix::process::{Resource, Rlimit, setrlimit};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    for (resource, limit) in [
        (Resource::Cpu, CPU_SECONDS),
        (Resource::Data, MEMORY_BYTES),
        (Resource::Core, 0),
    ] {
        setrlimit(
            resource,
            Rlimit {
                current: Some(limit),
                maximum: Some(limit),
            },
        )
        .context("limiting this process")?;
    }
    let result = rtq_operator::planning::check(serde_json::from_reader(io::stdin().lock())?);
    serde_json::to_writer(io::stdout().lock(), &result)?;
    Ok(ExitCode::SUCCESS)
}
