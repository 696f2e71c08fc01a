//! The `rtq` command: its arguments, its logging and its exit status.

mod commands;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

/// Streaming Spark SQL from Kafka to Kafka, on Kubernetes or on this machine.
#[derive(Parser)]
#[command(name = "rtq", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the CustomResourceDefinition.
    Crd(commands::crd::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_from_env("RTQ_LOG").unwrap_or_else(|_| "info".into()))
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        .init();
    rustls::crypto::ring::default_provider()
        .install_default()
        .expect("nothing has installed a provider before main");

    let result: anyhow::Result<ExitCode> = match cli.command {
        Command::Crd(args) => commands::crd::run(args),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
