//! `scicube bls`

mod plot;
mod report;
mod search;
mod sheet;
mod spectrum;

pub use sheet::vetting_sheet;

use scicube_cli::{Command, CommonFlags, Outcome, Program, Session};

/// This crate's algorithms and commands.
pub fn program() -> Program {
    Program::from(crate::registry()).with_command::<Bls>("bls")
}

/// Find transits in light curves, by box least squares
#[derive(clap::Args)]
struct Bls {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    /// Clean and detrend light curves, then find, vet and fit transiting planets
    Search(search::Arguments),
    /// The best box at each trial period, with no cleaning but dropping unusable rows
    Spectrum(spectrum::Arguments),
}

impl Command for Bls {
    fn run(self, flags: CommonFlags) -> Outcome {
        let session = Session::start(flags)?;
        match self.job {
            Job::Search(arguments) => search::run(&arguments, session),
            Job::Spectrum(arguments) => spectrum::run(arguments, session),
        }
    }
}

/// A depth in the unit in which it is usually quoted.
fn depth_text(depth: f64, relative: bool) -> String {
    if relative {
        format!("{:.0} ppm", 1e6 * depth)
    } else {
        format!("{depth:.4e}")
    }
}

fn chance_text(probability: f64) -> String {
    match probability {
        ..1e-20 => "<1e-20".into(),
        ..1e-3 => format!("{probability:.0e}"),
        _ => format!("{probability:.3}"),
    }
}
