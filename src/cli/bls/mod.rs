//! `scicube bls`

mod plot;
mod report;
mod search;
mod spectrum;

use clap::ValueEnum;
use scicube_bls::{LightCurve, Method};
use scicube_cli::{CommonFlags, Outcome, Session};
use scicube_formats::{Columns, light_curve};
use std::path::Path;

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

/// How to read a light curve.
#[derive(clap::Args)]
struct Reading {
    /// Columns by name or by number from 0: time=A,value=B,error=C,id=D
    #[arg(long, value_name = "ROLE=COLUMN,...")]
    columns: Option<Columns>,
    /// The values are magnitudes; a column named as one implies it
    #[arg(long)]
    magnitudes: bool,
    /// Keep the rows that the mission's quality flags mark as bad
    #[arg(long)]
    keep_flagged: bool,
}

impl Reading {
    fn read(&self, path: &Path) -> Outcome<light_curve::File> {
        let mut options = light_curve::Options::default();
        options.columns = self.columns.clone().unwrap_or_default();
        options.keep_flagged = self.keep_flagged;
        let mut file = light_curve::read(path, &options)?;
        file.curves
            .iter_mut()
            .for_each(|curve| curve.magnitudes |= self.magnitudes);
        Ok(file)
    }
}

fn columns_of(curve: light_curve::LightCurve) -> LightCurve {
    LightCurve::new(curve.time, curve.value, curve.error)
}

#[derive(Clone, Copy, ValueEnum)]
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
