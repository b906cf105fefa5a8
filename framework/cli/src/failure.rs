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
        let bad_input = matches!(
            error,
            Error::Input(_) | Error::Precision { .. } | Error::NoDevice(_)
        );
        Self {
            message: error.to_string(),
            bad_input,
        }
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
pub fn exit_with(command: impl FnOnce() -> Outcome) -> ExitCode {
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
