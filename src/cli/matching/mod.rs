//! `scicube match`

mod band;
mod inputs;
mod pairs;
mod place;
mod plot;
mod snr;
mod verify;

use scicube_cli::{CommonFlags, Outcome, Session};
use scicube_core::with_precision;

#[derive(clap::Subcommand)]
pub enum Command {
    /// The match of each waveform in one file with each in another
    Pairs(pairs::Arguments),
    /// The fitting factor of each signal in a bank
    Verify(verify::Arguments),
    /// Place a bank over a region of masses and spins, at random
    Place(place::Arguments),
    /// The signal-to-noise ratio of templates in a stretch of strain
    Snr(snr::Arguments),
}

impl Command {
    pub fn run(self, mut common: CommonFlags) -> Outcome {
        let bank = if matches!(self, Self::Place(_)) {
            common.take_out()
        } else {
            None
        };
        let session = Session::start(common)?;
        with_precision!(session.precision(), F for scicube_match::TemplateMatch => match &self {
            Self::Pairs(arguments) => pairs::run::<F>(arguments, session),
            Self::Verify(arguments) => verify::run::<F>(arguments, session),
            Self::Place(arguments) => place::run::<F>(arguments, bank, session),
            Self::Snr(arguments) => snr::run::<F>(arguments, session),
        })
    }
}
