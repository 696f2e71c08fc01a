//! `rtq crd`: prints the CustomResourceDefinition.

use std::io::Write;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    let yaml = serde_saphyr::to_string(&rtq_api::custom_resource_definition())?;
    std::io::stdout().write_all(yaml.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
