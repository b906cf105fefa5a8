//! The command line of any plugin: common flags, outputs, figures, batches, and the commands that
//! serve any [`Registry`](scicube_core::Registry).
//!
//! A binary for your own algorithms is one line:
//! `fn main() -> ExitCode { scicube_cli::main(Registry::new().with::<Mine>()) }`.
//! A [`TableJob`] adds a command that reads users' files, and a [`Command`] is one of any other shape.
#![deny(missing_docs)]
#![forbid(unsafe_code)]

pub mod batch;
mod command;
mod commands;
mod compare;
mod failure;
pub mod figure;
mod interrupt;
pub mod light_curves;
mod numbers;
mod outputs;
mod program;
mod session;
mod table;
mod table_job;
pub mod values;

pub use command::Command;
pub use failure::{Failure, Outcome};
pub use kuva;
pub use numbers::{rounded, with_error};
pub use program::{Program, main};
pub use scicube_formats as formats;
pub use session::{CommonFlags, Session};
pub use table::Table;
pub use table_job::TableJob;
