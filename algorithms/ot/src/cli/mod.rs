//! `scicube ot`

mod locate;
mod map;
mod plot;
mod report;
mod score;
mod select;

use scicube_cli::{Command, CommonFlags, Outcome, Program, Session};

/// This crate's algorithms and commands.
pub fn program() -> Program {
    Program::from(crate::registry()).with_command::<Ot>("ot")
}

/// Choose the sensors that best localise a transmitter, and localise it
#[derive(clap::Args)]
struct Ot {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    /// Choose the sensors that best localise a transmitter
    Select(select::Arguments),
    /// The objectives and the accuracy of a set of sensors
    Score(score::Arguments),
    /// The likeliest locations, given readings
    Locate(locate::Arguments),
    /// The sensor to wake next, given the readings so far
    Next(locate::NextArguments),
}

impl Command for Ot {
    fn run(self, flags: CommonFlags) -> Outcome {
        let session = Session::start(flags)?;
        match &self.job {
            Job::Select(arguments) => select::run(arguments, session),
            Job::Score(arguments) => score::run(arguments, session),
            Job::Locate(arguments) => locate::run(arguments, session),
            Job::Next(arguments) => locate::next(arguments, session),
        }
    }
}
