//! `scicube bls`

mod plot;
mod report;
mod search;
mod spectrum;

use super::reading::Reading;
use clap::ValueEnum;
use scicube_bls::{LightCurve, Method};
use scicube_cli::{CommonFlags, Outcome, Session};
use scicube_formats::light_curve;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Clean and detrend light curves, then find and vet transiting planets
    Search(search::Arguments),
    /// The best box at each trial period, with no cleaning but dropping unusable rows
    Spectrum(spectrum::Arguments),
}

impl Command {
    pub fn run(self, common: CommonFlags) -> Outcome {
        let session = Session::start(common)?;
        match self {
            Self::Search(arguments) => search::run(&arguments, session),
            Self::Spectrum(arguments) => spectrum::run(&arguments, session),
        }
    }
}

fn columns_of(curve: light_curve::LightCurve) -> LightCurve {
    LightCurve::new(curve.time, curve.value, curve.error)
}

#[derive(Clone, Copy, ValueEnum, serde::Serialize)]
enum MethodName {
    /// Phase bins on a closed ring
    Exact,
    /// astropy's numbers: the same bins, with its seam at phase 0
    Astropy,
    /// No bins: every point against every box
    Direct,
    /// The quickest fold for the data, with the highest peaks redone exactly
    Fast,
}

impl From<MethodName> for Method {
    fn from(name: MethodName) -> Self {
        match name {
            MethodName::Exact => Self::Exact,
            MethodName::Astropy => Self::Astropy,
            MethodName::Direct => Self::Direct,
            MethodName::Fast => Self::Fast,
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
