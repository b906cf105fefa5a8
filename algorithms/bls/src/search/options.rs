//! The options of a search.

use super::Star;
use crate::Method;
use crate::grid::Keplerian;
use crate::transit::check_limb_darkening;
#[cfg(feature = "cli")]
use scicube_cli::values::{finite, not_negative, pair, positive};
use scicube_core::{Error, Result, check_count, check_positive};
use serde::{Deserialize, Serialize};

const MOST_PLANETS: usize = 20;
const LEAST_MASKED_PERIOD: f64 = 1e-3;
const LONGEST_EXPOSURE: f64 = 3600.0;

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
    /// In days; by default from a quarter of a central transit to twice it, or those of any star if its density is unknown.
    #[cfg_attr(feature = "cli", arg(long, value_name = "D,D,...", value_parser = positive))]
    #[cfg_attr(
        feature = "cli",
        arg(value_delimiter = ',', allow_hyphen_values = true)
    )]
    pub durations: Option<Vec<f64>>,
    /// The stars' density in solar units; by default each one's own, if its file has that.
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
    /// Detrend by a running biweight of so many days; by default a spline follows each star's variability.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DAYS", value_parser = positive))]
    pub window: Option<f64>,
    /// The first pass over all periods. Its peaks are then refined without bins.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t = Self::default().method))]
    pub method: Method,
    /// A known planet to leave out: its period, a mid-transit time and its duration, in days. It may be repeated.
    #[cfg_attr(feature = "cli", arg(long, value_name = "P,T0,D", value_parser = known_planet))]
    pub mask: Option<Vec<[f64; 3]>>,
    /// The fit's quadratic limb darkening; the first is fitted too, within 0.1 of this.
    #[cfg_attr(feature = "cli", arg(long, value_name = "U1,U2", value_parser = pair))]
    #[cfg_attr(feature = "cli", arg(default_value = "0.4,0.25"))]
    pub limb_darkening: [f64; 2],
    /// The length of an exposure in seconds; by default the cadence, or 0 if that is over 36 minutes.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SECONDS", value_parser = not_negative))]
    pub exposure: Option<f64>,
    /// Whether to keep each candidate's spectrum, curve and model.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub keep_details: bool,
    /// Whether to keep each star's flattened curve.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub keep_flattened: bool,
}

#[cfg(feature = "cli")]
fn known_planet(text: &str) -> Result<[f64; 3], String> {
    let numbers = text.split(',').map(finite).collect::<Result<Vec<_>, _>>()?;
    numbers.try_into().or(Err(
        "give a period, a mid-transit time and a duration".into()
    ))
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
            mask: None,
            limb_darkening: [0.4, 0.25],
            exposure: None,
            keep_details: false,
            keep_flattened: false,
        }
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<()> {
        check_count("the number of planets", self.planets, 1..=MOST_PLANETS)?;
        if !self.detrend && self.window.is_some() {
            return Err(Error::input("it cannot be used with detrending off").in_argument("window"));
        }
        for &[period, time, duration] in self.mask.iter().flatten() {
            if !(duration > 0.0
                && duration < 0.5 * period
                && period >= LEAST_MASKED_PERIOD
                && (period + time).is_finite())
            {
                let fault = format!(
                    "{period},{time},{duration} needs a duration above 0 and under half its period, all in days"
                );
                return Err(Error::input(fault).in_argument("mask"));
            }
        }
        check_limb_darkening(self.limb_darkening)?;
        if self
            .exposure
            .is_some_and(|seconds| !(0.0..=LONGEST_EXPOSURE).contains(&seconds))
        {
            return Err(
                Error::input(format!("it must be from 0 to {LONGEST_EXPOSURE} seconds"))
                    .in_argument("exposure"),
            );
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
    pub(crate) fn density_of(&self, star: &Star) -> Option<f64> {
        let listed = star.density.map(|density| density.clamp(0.02, 50.0));
        self.density.or(listed)
    }
}
