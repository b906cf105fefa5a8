//! `scicube match`

mod inputs;
mod pairs;
mod place;
mod plot;
mod snr;
mod verify;

use scicube_cli::{Command, CommonFlags, Outcome, Program, Session};

/// This crate's algorithms and commands.
pub fn program() -> Program {
    Program::from(crate::registry()).with_command::<Match>("match")
}

/// Match gravitational waveforms, verify and place banks, and filter strain
#[derive(clap::Args)]
struct Match {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    /// The match of each waveform in one file with each in another
    Pairs(pairs::Arguments),
    /// The fitting factor of each signal in a bank
    Verify(verify::Arguments),
    /// Place a bank over a region of masses and spins, at random
    Place(Box<place::Arguments>),
    /// The signal-to-noise ratio of templates in a stretch of strain
    Snr(snr::Arguments),
}

impl Command for Match {
    fn run(self, mut flags: CommonFlags) -> Outcome {
        match &self.job {
            Job::Pairs(arguments) => pairs::run(arguments, Session::start(flags)?),
            Job::Verify(arguments) => verify::run(arguments, Session::start(flags)?),
            Job::Place(arguments) => {
                place::run(arguments, flags.take_out(), Session::start(flags)?)
            }
            Job::Snr(arguments) => snr::run(arguments, Session::start(flags)?),
        }
    }
}
