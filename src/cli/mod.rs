//! The `scicube` command.

mod bls;
mod figure;

use clap::{Parser, Subcommand};
use scicube_cli::{CommonFlags, exit_with};
use std::process::ExitCode;

/// Fast scientific searches on CPU, CUDA and wgpu
#[derive(Parser)]
#[command(name = "scicube", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: CommonFlags,
}

#[derive(Subcommand)]
enum Command {
    /// Find transits in light curves, by box least squares
    #[command(subcommand)]
    Bls(Box<bls::Command>),
    #[command(flatten)]
    Generic(scicube_cli::Command),
}

/// Parses the process's arguments and runs the command.
pub fn main() -> ExitCode {
    let Arguments { command, common } = Arguments::parse();
    exit_with(|| match command {
        Command::Bls(command) => command.run(common),
        Command::Generic(command) => command.run(&crate::registry(), common),
    })
}
