//! The options of a search.

use super::Star;
use crate::Method;
use crate::grid::Keplerian;
#[cfg(feature = "cli")]
use scicube_cli::values::positive;
use scicube_core::{Error, Result, check_count, check_positive};
use serde::{Deserialize, Serialize};

const MOST_PLANETS: usize = 20;

/// The options of [`search`](super::search).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Options {
    /// The candidates to find in turn, masking each before the next.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = Self::default().planets))]
    pub planets: usize,
    /// In days; 0.5 by default.
    #[cfg_attr(feature = "cli", arg(long, value_name = "P", value_parser = positive))]
    pub min_period: Option<f64>,
    /// In days; half the span by default.
    #[cfg_attr(feature = "cli", arg(long, value_name = "P", value_parser = positive))]
    pub max_period: Option<f64>,
    /// In days; by default from a quarter of a central transit to twice it, at each period.
    #[cfg_attr(feature = "cli", arg(long, value_name = "D,D,...", value_parser = positive))]
    #[cfg_attr(
        feature = "cli",
        arg(value_delimiter = ',', allow_hyphen_values = true)
    )]
    pub durations: Option<Vec<f64>>,
    /// The stars' density in solar units; by default each one's own, or 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "RHO", value_parser = positive))]
    pub density: Option<f64>,
    /// The periods tried while the last transit shifts by one central duration.
    #[cfg_attr(feature = "cli", arg(long, value_name = "X", value_parser = positive))]
    #[cfg_attr(feature = "cli", arg(default_value_t = Self::default().period_oversample))]
    pub period_oversample: f64,
    /// Whether to remove slow variations first.
    #[cfg_attr(feature = "cli", arg(long = "no-detrend", action = clap::ArgAction::SetFalse))]
    #[cfg_attr(feature = "cli", arg(help = "Search the fluxes as they are"))]
    pub detrend: bool,
    /// The detrending window in days. By default it is three central transits at the longest period
    /// and 0.75 at least; or none, if the sampling is so broken that a trend would swallow transits.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DAYS", value_parser = positive))]
    pub window: Option<f64>,
    /// The first pass over all periods. Refinement is always exact.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t = Self::default().method))]
    pub method: Method,
    /// Whether to keep each candidate's spectrum and curve.
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub keep_details: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            planets: 1,
            min_period: None,
            max_period: None,
            durations: None,
            density: None,
            period_oversample: Keplerian::default().oversample,
            detrend: true,
            window: None,
            method: Method::Fast,
            keep_details: false,
        }
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<()> {
        check_count("the number of planets", self.planets, 1..=MOST_PLANETS)?;
        if !self.detrend && self.window.is_some() {
            return Err(Error::input("it cannot be used with detrending off").in_argument("window"));
        }
        let given = [
            ("the shortest period", self.min_period),
            ("the longest period", self.max_period),
            ("the density", self.density),
            ("the oversampling of periods", Some(self.period_oversample)),
            ("the detrending window", self.window),
        ];
        given
            .into_iter()
            .try_for_each(|(name, value)| value.map_or(Ok(()), |value| check_positive(name, value)))
    }

    /// A catalogue's density is held within 0.02 to 50 suns: beyond, an error is likelier than a planet host.
    pub(crate) fn density_of(&self, star: &Star) -> f64 {
        let listed = star.density.map(|density| density.clamp(0.02, 50.0));
        self.density.or(listed).unwrap_or(1.0)
    }
}
