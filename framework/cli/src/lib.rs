//! The flags that every scicube command takes, and the commands that serve any [`Registry`].
//!
//! A binary for your own algorithms is one line:
//! `fn main() -> ExitCode { scicube_cli::main(Registry::new().with::<Mine>()) }`.
#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod commands;
mod failure;
#[doc(hidden)]
pub mod figure;
mod interrupt;
mod numbers;
mod outputs;
mod session;
mod table;
pub mod values;

pub use commands::Command;
pub use failure::{Failure, Outcome, exit_with};
pub use numbers::rounded;
#[doc(hidden)]
pub use outputs::Outputs;
pub use session::{CommonFlags, Session};
pub use table::Table;

use clap::Parser;
use scicube_core::Registry;
use std::process::ExitCode;

#[derive(Parser)]
#[command(about = "Runs, checks and times algorithms on CPU, CUDA and wgpu")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: CommonFlags,
}

/// Parses the process's arguments and runs one of the generic commands on `registry`.
pub fn main(registry: Registry) -> ExitCode {
    let Arguments { command, common } = Arguments::parse();
    exit_with(|| command.run(&registry, common))
}
