//! A user's choice of the trial periods of a spectrum.

use crate::grid::{Automatic, Keplerian};
#[cfg(feature = "cli")]
use scicube_cli::values::positive;
use scicube_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// How trial periods are spaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Spacing {
    /// Even in the cube root of frequency; times must be in days.
    Keplerian,
    /// astropy's `autoperiod`: even in frequency.
    Astropy,
}

/// The options of a grid of trial periods.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Periods {
    /// How to space the periods; by default keplerian, or astropy with a frequency factor.
    #[cfg_attr(feature = "cli", arg(long))]
    pub grid: Option<Spacing>,
    /// The grid's shortest period.
    #[cfg_attr(feature = "cli", arg(long, value_name = "P", value_parser = positive))]
    pub min_period: Option<f64>,
    /// The grid's longest period; half the span by default.
    #[cfg_attr(feature = "cli", arg(long, value_name = "P", value_parser = positive))]
    pub max_period: Option<f64>,
    /// Widens the steps of astropy's grid; 1 by default.
    #[cfg_attr(feature = "cli", arg(long, value_name = "X", value_parser = positive))]
    pub frequency_factor: Option<f64>,
    /// The star's density in solar units, for the Keplerian grid; by default the file's, or 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "RHO", value_parser = positive))]
    pub density: Option<f64>,
}

impl Periods {
    /// The periods for a curve of this span, whose file may list the star's density.
    pub fn for_span(&self, span: f64, durations: &[f64], listed: Option<f64>) -> Result<Vec<f64>> {
        let Self {
            min_period,
            max_period,
            ..
        } = *self;
        match (self.grid, self.frequency_factor, self.density) {
            (None | Some(Spacing::Keplerian), None, density) => {
                let longest_duration = durations.iter().copied().fold(0.0, f64::max);
                let usual = 0.5f64.min(0.5 * max_period.unwrap_or(0.5 * span));
                let grid = Keplerian {
                    density: density.or(listed).unwrap_or(1.0),
                    min_period: min_period.or(Some(usual.max(2.0 * longest_duration))),
                    max_period,
                    ..Keplerian::default()
                };
                Ok(grid.periods(span)?.into_iter().rev().collect())
            }
            (None | Some(Spacing::Astropy), factor, None) => Automatic {
                min_period,
                max_period,
                frequency_factor: factor.unwrap_or(1.0),
                ..Automatic::default()
            }
            .periods(span, durations),
            (_, None, _) => {
                Err(Error::input("it is for the keplerian grid").in_argument("density"))
            }
            _ => Err(
                Error::input("it is for the astropy grid, which takes no density")
                    .in_argument("frequency_factor"),
            ),
        }
    }
}
