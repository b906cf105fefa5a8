//! The commands that know no algorithm in particular.

mod bench;
mod cases;
mod check;
mod lists;

pub use bench::Benchmarks;

use crate::{CommonFlags, Failure, Outcome, Session, Table};
use clap_complete::Shell;
use scicube_core::{Device, Entry, Precision, Registry, SampleSize};
use scicube_formats::output::Column;
use serde_json::Value;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

/// A command that serves any [`Registry`].
#[derive(Clone, Debug, clap::Subcommand)]
pub enum Generic {
    /// List this machine's devices and their precisions
    Devices,
    /// List the algorithms
    List,
    /// Solve a simulated problem with each algorithm, and show the truth beside the answer
    Demo {
        /// Only this algorithm
        name: Option<String>,
    },
    /// Print a simulated case as JSON, to edit and give to `run`
    Sample {
        /// The algorithm
        name: String,
        /// tiny, small, medium or large
        #[arg(long, default_value = "tiny")]
        size: SampleSize,
        /// The seed of the simulation
        #[arg(long, default_value_t = 0)]
        seed: u64,
    },
    /// Run an algorithm on a case in JSON, and print its output as JSON
    Run {
        /// The algorithm
        name: String,
        /// A file as `sample` prints it, or - for standard input
        case: PathBuf,
    },
    /// Run the conformance suite, on every device and in every precision unless one is named
    Check {
        /// Only this algorithm
        name: Option<String>,
    },
    /// Compare time and error, on every device and in every precision unless one is named
    Bench {
        /// Only this algorithm
        name: Option<String>,
        /// What to time.
        #[command(flatten)]
        benchmarks: Benchmarks,
    },
    /// Print a shell's completions, as in `source <(scicube completions bash)`
    Completions {
        /// The shell
        shell: Shell,
    },
}

impl Generic {
    /// Those that `--compare-precisions` tries, if the command solves anything.
    pub(crate) fn precisions(&self, registry: &Registry) -> Outcome<Vec<Precision>> {
        match self {
            Self::Run { name, .. } | Self::Demo { name: Some(name) } => {
                Ok(registry.get(name)?.precisions())
            }
            Self::Demo { name: None } => Ok(crate::compare::usual_precisions()),
            _ => Err(Failure::input(
                "this command has no answer to compare: leave out --compare-precisions",
            )),
        }
    }

    /// Runs the command and prints its result.
    pub fn run(
        &self,
        registry: &Registry,
        mut flags: CommonFlags,
        program: &mut clap::Command,
    ) -> Outcome {
        if let Self::Completions { shell } = self {
            return print_completions(*shell, program);
        }
        let chosen = |name: &Option<String>| -> Outcome<&[Entry]> {
            Ok(match name {
                Some(name) => std::slice::from_ref(registry.get(name)?),
                None => registry.entries(),
            })
        };
        let is_bench = matches!(self, Self::Bench { .. });
        let runs = flags.repeat.take_if(|_| is_bench).map(|runs| runs as usize);
        let session = match self {
            Self::Demo { .. } | Self::Run { .. } => Session::start(flags)?,
            _ => Session::for_any_precision(flags)?,
        };
        if !is_bench && session.wants_plot() {
            return Err(Failure::input(
                "this command draws nothing: leave out --plot",
            ));
        }
        if matches!(self, Self::Sample { .. } | Self::Run { .. }) && session.wants_table() {
            return Err(Failure::input(
                "this command prints JSON, not a table: in place of --out, send it to a file with >",
            ));
        }
        match self {
            Self::Devices => lists::devices(session),
            Self::List => lists::algorithms(registry, session),
            Self::Demo { name } => cases::demo(chosen(name)?, session),
            Self::Sample { name, size, seed } => {
                cases::sample(registry.get(name)?, *size, *seed, session)
            }
            Self::Run { name, case } => cases::run(registry.get(name)?, case, session),
            Self::Check { name } => check::run(chosen(name)?, session),
            Self::Bench { name, benchmarks } => benchmarks.run(chosen(name)?, runs, session),
            Self::Completions { .. } => unreachable!("it needs no session"),
        }
    }
}

fn print_completions(shell: Shell, program: &mut clap::Command) -> Outcome {
    let name = program.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(shell, program, name, &mut script);
    match std::io::stdout().write_all(&script) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::other(format!("cannot print the script: {error}")))
        }
        _ => Ok(()),
    }
}

/// Ends a command whose `--out` is the table that it prints.
fn finish_with_table(mut session: Session, fields: Value, table: &Table, below: &str) -> Outcome {
    let columns = table.columns();
    let columns = columns
        .iter()
        .map(|(name, cells)| (*name, Column::Text(cells)));
    session.set_table(&Vec::from_iter(columns))?;
    session.finish(fields, format!("{table}{below}"))
}

/// As `--device` spells it.
fn short_name(device: &Device) -> String {
    device.to_string().split(' ').take(1).collect()
}
