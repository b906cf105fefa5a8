//! `scicube ot`

mod locate;
mod map;
mod plot;
mod report;
mod score;
mod select;

use scicube_cli::{CommonFlags, Outcome, Session};
use scicube_core::with_precision;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Choose the sensors that best localise a transmitter
    Select(select::Arguments),
    /// The objectives and the simulated accuracy of a set of sensors
    Score(score::Arguments),
    /// The likeliest locations, given readings
    Locate(locate::Arguments),
    /// The sensor to wake next, given the readings so far
    Next(locate::NextArguments),
}

impl Command {
    pub fn run(self, common: CommonFlags) -> Outcome {
        let session = Session::start(common)?;
        with_precision!(session.precision(), F for scicube_ot::SensorSelection => match &self {
            Self::Select(arguments) => select::run::<F>(arguments, session),
            Self::Score(arguments) => score::run::<F>(arguments, session),
            Self::Locate(arguments) => locate::run::<F>(arguments, session),
            Self::Next(arguments) => locate::next::<F>(arguments, session),
        })
    }
}
