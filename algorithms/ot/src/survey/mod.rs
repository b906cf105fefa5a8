//! From raw samples to a radio map, and what only the samples can tell.

mod calibration;
mod cells;
mod conditionals;
mod correlation;
mod fingerprints;
mod folds;
mod held_out;
mod kriging;
mod likelihood;
mod noise;
mod not_heard;
mod pooled;
mod samples;
mod selection;

pub(crate) use calibration::Calibrated;
pub use calibration::Calibration;
pub(crate) use held_out::HeldOut;
pub use not_heard::{NotHeard, SurveyedMap};
pub use samples::FittedSurvey;

use crate::geometry::is_point;
use crate::limits::{MOST_LOCATIONS, MOST_SENSORS, refuse};
use crate::{FitSurvey, RadioMap, sample};
#[cfg(feature = "cli")]
use scicube_cli::values::finite;
use scicube_core::{Algorithm, Device, Matrix, Real, Result, Watch, check_count};
use serde::{Deserialize, Serialize};

/// How a survey's noise is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Noise {
    /// From samples that are held out, so that it holds on another day.
    #[default]
    Fitted,
    /// The plain covariance about each location's mean, as in the O_T paper.
    Pooled,
}

/// A user's options for making a map of levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Fitting {
    /// The value that stands for "not heard" and becomes the floor, or nan for none; by default it is found from the levels.
    #[cfg_attr(feature = "cli", arg(long, value_name = "V"))]
    pub missing: Option<f64>,
    /// Lower levels are raised to this; by default none or, if some are not heard, the lowest that is.
    #[cfg_attr(feature = "cli", arg(long, value_name = "F", value_parser = finite))]
    pub floor: Option<f64>,
    /// How a survey's noise is found.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub noise: Noise,
    /// The share, from 0 to 1, that a survey's correlations lose; by default it is cross-validated, or 0 for pooled noise.
    #[cfg_attr(feature = "cli", arg(long, value_name = "S"))]
    pub shrinkage: Option<f64>,
    /// A survey's smaller variances are raised to this.
    #[cfg_attr(feature = "cli", arg(long, value_name = "V", default_value_t))]
    pub least_variance: f64,
}

/// Readings taken at known locations, in the order in which they were taken.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Survey {
    /// A row for each sample, with a reading for each sensor: NaN if it heard nothing.
    pub readings: Matrix,
    /// Each sample's location, from 0.
    pub locations: Vec<usize>,
    /// Each location's x, y and z.
    pub positions: Option<Vec<[f64; 3]>>,
    /// Whether x and y are longitude and latitude.
    pub in_degrees: bool,
}

impl Survey {
    /// Finds what stands for "not heard", and fits each location's levels and the noise.
    ///
    /// A long walk's samples are gathered into cells, which are then the map's locations.
    pub fn fit<F: Real>(
        &self,
        device: &Device,
        fitting: &Fitting,
        watch: &Watch,
    ) -> Result<SurveyedMap> {
        FitSurvey::require::<F>(device)?;
        let counts = self.counts()?;
        if !(0.0..=1.0).contains(&fitting.shrinkage.unwrap_or(0.0))
            || !(0.0..1e200).contains(&fitting.least_variance)
        {
            refuse!(
                "the shrinkage must be from 0 to 1, and the least variance finite and not negative"
            );
        }
        let mut levels = self.readings.clone();
        let not_heard = NotHeard::of_samples(&levels, fitting);
        let unheard_levels = not_heard.mark(&mut levels);
        let floor = floor_of(&levels, fitting.floor, unheard_levels)?;
        let survey = match fitting.noise {
            Noise::Fitted => FittedSurvey::new(self, &levels, &counts, floor, fitting, watch)?,
            Noise::Pooled => None,
        };
        let map = match survey {
            Some((survey, positions)) => RadioMap {
                locations: positions,
                ..survey.into_map::<F>(device, fitting.shrinkage, watch)?
            },
            None => RadioMap {
                locations: self.positions.clone(),
                ..pooled::fit(&levels, &self.locations, &counts, floor, fitting, watch)?
            },
        };
        Ok(SurveyedMap {
            map: RadioMap {
                in_degrees: self.in_degrees,
                ..map
            },
            not_heard,
            unheard_levels,
        })
    }

    /// Checks the shapes, and counts each location's samples.
    fn counts(&self) -> Result<Vec<usize>> {
        let samples = self.readings.len();
        let last = self.locations.iter().max();
        let locations = last.map_or(0, |last| last.saturating_add(1));
        check_count(
            "the number of sensors",
            self.readings.width(),
            1..=MOST_SENSORS,
        )?;
        check_count("the number of locations", locations, 2..=MOST_LOCATIONS)?;
        if self.locations.len() != samples {
            refuse!("each of the {samples} samples needs a location");
        }
        let mut counts = vec![0; locations];
        self.locations.iter().for_each(|&own| counts[own] += 1);
        if let Some(location) = counts.iter().position(|&count| count == 0) {
            refuse!("location {location} has no sample");
        }
        if let Some(positions) = &self.positions {
            if positions.len() != locations {
                refuse!(
                    "the survey has {locations} locations, but {} are given a position",
                    positions.len()
                );
            }
            if let Some(bad) = positions.iter().find(|own| !is_point(own, self.in_degrees)) {
                refuse!("a location is at {bad:?}, which is no place");
            }
        }
        Ok(counts)
    }
}

/// The device memory that trying readings against a map's survey takes, at most.
pub(crate) fn peak_bytes(map: &RadioMap) -> u64 {
    let [locations, sensors] = map.shape();
    let columns = folds::FOLDS as u64 * (3 * sensors + 2) * (locations + 32);
    let products = (sensors + 8) * (sensors + 4100);
    let values = columns + products + 3 * likelihood::MOST_PARTS as u64;
    map.survey.as_ref().map_or(0, |_| 8 * values)
}

/// A small map with a survey, which needs no device to be made.
pub(crate) fn sample_map() -> RadioMap {
    let map = sample::building(6, 5, 0);
    let (survey, options) = (sample::visit(&map, 3, 0), Fitting::default());
    let fitted = FittedSurvey::new(
        &survey,
        &survey.readings,
        &[3; 36],
        None,
        &options,
        &Watch::default(),
    );
    RadioMap {
        survey: fitted.ok().flatten().map(|own| own.0),
        ..map
    }
}

/// The floor that is given or, if some levels were not heard, the lowest that was.
fn floor_of(levels: &Matrix, given: Option<f64>, unheard: usize) -> Result<Option<f64>> {
    let all = levels.as_slice();
    let is_bad = |&level: &f64| level != f64::NEG_INFINITY && level.abs() >= 1e100;
    if let Some(at) = all.iter().position(is_bad) {
        refuse!(
            "sample {}, counting from 0, has no finite reading of sensor {}",
            at / levels.width(),
            at % levels.width()
        );
    }
    let heard = || all.iter().copied().filter(|level| level.is_finite());
    let Some(highest) = heard().reduce(f64::max) else {
        refuse!("no sensor heard anything");
    };
    match given {
        Some(floor) if !(-1e100..=highest).contains(&floor) => {
            refuse!("the floor of {floor} must be finite, and not above every level")
        }
        Some(_) => Ok(given),
        None => Ok((unheard > 0).then(|| heard().fold(highest, f64::min))),
    }
}
