//! What is searched, and what is found.

use super::{Candidate, Options};
use crate::LightCurve;
use crate::grid::Keplerian;
use serde::{Deserialize, Serialize};

/// The observations of one star.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Star {
    /// Sectors, quarters or telescopes, in one time system; each is normalised on its own.
    pub parts: Vec<LightCurve>,
    /// Whether the values are magnitudes and not fluxes.
    pub magnitudes: bool,
    /// Whether nothing says what they are. They are then searched as magnitudes too, if they have the
    /// size of those, and are taken as such if that finds far stronger transits.
    pub may_be_magnitudes: bool,
    /// A catalogue's mean density in solar units, which sets the periods and durations.
    pub density: Option<f64>,
    /// The Julian date of time 0, if known. A [mask](Options::mask) may then be given in Julian dates.
    pub time_origin: Option<f64>,
}

impl Star {
    /// A star of unknown density, observed in fluxes.
    pub fn new(parts: Vec<LightCurve>) -> Self {
        Self {
            parts,
            ..Self::default()
        }
    }

    pub(crate) fn points(&self) -> usize {
        self.parts.iter().map(LightCurve::len).sum()
    }

    /// About the periods of its search, without the cleaning; none if it cannot be searched.
    pub(crate) fn rough_periods(&self, options: &Options) -> Vec<f64> {
        let keplerian = Keplerian {
            density: options.density_of(self).unwrap_or(1.0),
            oversample: options.period_oversample,
            min_period: options.min_period,
            max_period: options.max_period,
            ..Keplerian::default()
        };
        let times = self
            .parts
            .iter()
            .flat_map(|part| &part.time)
            .filter(|time| time.is_finite());
        let [first, last] =
            [f64::min, f64::max].map(|end| times.clone().copied().fold(f64::NAN, end));
        keplerian.periods(last - first).unwrap_or_default()
    }

    pub(super) fn size(&self, options: &Options) -> usize {
        1 + self.points() + self.rough_periods(options).len()
    }
}

/// A dip that belongs to no candidate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SingleTransit {
    /// Its middle.
    pub time: f64,
    /// Its length at half its depth.
    pub duration: f64,
    /// The mean dimming in that time.
    pub depth: f64,
    /// In the star's own noise.
    pub snr: f64,
}

/// Every usable row of a star, in time order, less a trend that was fitted without the significant transits.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Flattened {
    /// In the input's time system.
    pub time: Vec<f64>,
    /// The flux over the trend; or less the trend, where depths are not relative. NaN where there is no trend.
    pub flux: Vec<f64>,
    /// Its error.
    pub flux_err: Vec<f64>,
    /// In the input's unit. For magnitudes it is a flux, which is 1 at each part's median.
    pub trend: Vec<f64>,
}

impl Flattened {
    /// Each column, with its name.
    pub fn into_columns(self) -> [(&'static str, Vec<f64>); 4] {
        [
            ("time", self.time),
            ("flux", self.flux),
            ("flux_err", self.flux_err),
            ("trend", self.trend),
        ]
    }
}

/// What was done with one star, and what was found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Strongest first. There are fewer than asked for if no dip is left.
    pub candidates: Vec<Candidate>,
    /// The dips that stand out by themselves, strongest first.
    pub single_transits: Vec<SingleTransit>,
    /// The points searched for the first candidate.
    pub points: usize,
    /// The rows left out as unusable.
    pub dropped_rows: usize,
    /// The points left out for lying far above the trend, in a flare, or in a ramp beside a gap.
    pub clipped_rows: usize,
    /// Whether the errors were estimated from the scatter, for want of given ones.
    pub errors_estimated: bool,
    /// The factor on the given errors: 1, unless the scatter showed them to be off by over two.
    pub error_scale: f64,
    /// Whether depths are shares of the star's flux. If the fluxes scatter about zero, depths
    /// are in their own unit.
    pub relative_depths: bool,
    /// Whether values of no stated kind were found to be magnitudes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub taken_as_magnitudes: bool,
    /// The detrending window, if a trend was removed.
    pub window: Option<f64>,
    /// The stellar density that spaced the periods.
    pub density: f64,
    /// Whether that was given. If not, the durations are those of any star.
    pub density_known: bool,
    /// The shortest period tried.
    pub min_period: f64,
    /// The longest period tried.
    pub max_period: f64,
    /// The number of periods tried.
    pub periods: usize,
    /// With [`keep_flattened`](Options::keep_flattened).
    #[serde(skip)]
    pub flattened: Option<Flattened>,
}
