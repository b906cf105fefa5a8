//! The `scicube` command.

mod batch;
mod bls;
mod lsp;
mod matching;
mod mie;
mod ot;
mod reading;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use scicube_cli::{CommonFlags, Failure, Outcome, exit_with};
use std::ffi::OsString;
use std::io::Write;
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
    /// Find periods in unevenly timed measurements, by the Lomb-Scargle periodogram
    Lsp(Box<lsp::Arguments>),
    /// The classical periodogram, with the flags and files of CULSP
    Culsp(Box<lsp::culsp::Arguments>),
    /// Match gravitational waveforms, verify and place banks, and filter strain
    #[command(subcommand)]
    Match(Box<matching::Command>),
    /// Choose the sensors that best localise a transmitter, and localise it
    #[command(subcommand)]
    Ot(Box<ot::Command>),
    /// Scatter light from spheres: spectra, phase functions and fields
    #[command(subcommand)]
    Mie(mie::Command),
    #[command(flatten)]
    Generic(scicube_cli::Command),
    /// Print a shell's completions, as in `source <(scicube completions bash)`
    Completions { shell: Shell },
}

/// Parses the process's arguments and runs the command.
pub fn main() -> ExitCode {
    main_with(std::env::args_os())
}

/// The same with these arguments, the program's name first. It is for a program's entry point:
/// it takes over Ctrl-C, and ends the process on bad usage.
pub fn main_with(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let Arguments { command, common } = Arguments::parse_from(arguments);
    exit_with(|| match command {
        Command::Bls(command) => command.run(common),
        Command::Lsp(arguments) => lsp::run(&arguments, common),
        Command::Culsp(arguments) => lsp::culsp::run(&arguments, common),
        Command::Match(command) => command.run(common),
        Command::Ot(command) => command.run(common),
        Command::Mie(command) => command.run(common),
        Command::Generic(command) => command.run(&crate::registry(), common),
        Command::Completions { shell } => print_completions(shell),
    })
}

fn print_completions(shell: Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "scicube", &mut script);
    match std::io::stdout().write_all(&script) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Failure::other(format!("cannot print the script: {error}")))
        }
        _ => Ok(()),
    }
}
