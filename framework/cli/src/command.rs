//! What a plugin implements for a command of its own.

use crate::{CommonFlags, Outcome};
use clap::Args;

/// A subcommand, which reads its files, runs an algorithm through a [`Session`](crate::Session),
/// and shows the result. Its doc comments are its help.
pub trait Command: Args {
    /// Does the whole command.
    fn run(self, flags: CommonFlags) -> Outcome;
}
