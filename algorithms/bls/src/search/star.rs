//! What is searched, and what is found.

use super::Candidate;
use crate::LightCurve;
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
}

impl Star {
    /// A star of unknown density, observed in fluxes.
    pub fn new(parts: Vec<LightCurve>) -> Self {
        Self {
            parts,
            ..Self::default()
        }
    }
}

/// What was done with one star, and what was found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Strongest first. There are fewer than asked for if no dip is left.
    pub candidates: Vec<Candidate>,
    /// The points searched for the first candidate.
    pub points: usize,
    /// The rows left out as unusable.
    pub dropped_rows: usize,
    /// The points left out for lying far above the trend.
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
    /// The stellar density assumed.
    pub density: f64,
    /// The shortest period tried.
    pub min_period: f64,
    /// The longest period tried.
    pub max_period: f64,
    /// The number of periods tried.
    pub periods: usize,
}
