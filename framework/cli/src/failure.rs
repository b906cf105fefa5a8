//! Errors as exit statuses.

use crate::interrupt;
use scicube_core::Error;
use std::fmt;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

/// How a command, or a step of one, ends.
pub type Outcome<T = ()> = Result<T, Failure>;

/// A message for the user, and whose fault it is.
#[derive(Clone, Debug)]
pub struct Failure {
    message: String,
    bad_input: bool,
}

impl Failure {
    /// Bad usage or input: exit status 2.
    pub fn input(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            bad_input: true,
        }
    }

    /// Any other failure: exit status 1.
    pub fn other(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            bad_input: false,
        }
    }

    /// Whether the user's input is at fault, rather than the machine.
    pub fn is_bad_input(&self) -> bool {
        self.bad_input
    }

    /// An error whose arguments and options have these names in the shell, such as their files'.
    /// Any other is spelt as a flag.
    pub fn naming(error: Error, names: &[(&str, &dyn fmt::Display)]) -> Self {
        let spell = |name: &str| match names.iter().find(|own| own.0 == name) {
            Some((_, spelling)) => spelling.to_string(),
            None => format!("--{}", name.replace('_', "-")),
        };
        match error {
            Error::Input(error) => Self::input(error.describe(spell)),
            Error::Precision { .. } | Error::NoDevice(_) => Self::input(error.to_string()),
            _ => Self::other(error.to_string()),
        }
    }

    /// The same failure, naming the file or object that it concerns.
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self {
            message: format!("{subject}: {}", self.message),
            ..self
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::naming(error, &[])
    }
}

impl From<scicube_formats::Error> for Failure {
    fn from(error: scicube_formats::Error) -> Self {
        Self {
            message: error.to_string(),
            bad_input: error.is_bad_input(),
        }
    }
}

/// Runs a command, prints its failure if any, and gives the exit status. From here on, Ctrl-C
/// ends the process without leaving a half-written file.
pub(crate) fn exit_with(command: impl FnOnce() -> Outcome) -> ExitCode {
    interrupt::listen();
    // CubeCL and the drivers under it report some failures by panicking.
    let outcome = panic::catch_unwind(AssertUnwindSafe(command)).unwrap_or_else(|_| {
        Err(Failure::other(
            "an internal fault, shown above, stopped the command",
        ))
    });
    interrupt::give_way();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            let _ = writeln!(std::io::stderr(), "error: {failure}");
            ExitCode::from(if failure.bad_input { 2 } else { 1 })
        }
    }
}
