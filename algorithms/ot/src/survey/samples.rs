//! A survey's samples, as a fitted map keeps them.

use super::fingerprints::Fingerprints;
use super::folds::{self, FOLDS};
use super::kriging::Kriging;
use super::likelihood::Trial;
use super::noise::NoiseModel;
use super::{Fitting, Survey, cells};
use crate::RadioMap;
use crate::geometry::{Point, Projection, are_apart, is_point};
use crate::limits::{MOST_FITTED_LEVELS, refuse};
use scicube_core::{Device, Matrix, Real, Result, Watch};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Fewer locations than this are too few to predict one from the others.
const LEAST_KRIGED: usize = 6;
const SHRINKAGES: [f64; 8] = [1.0, 0.7, 0.5, 0.3, 0.15, 0.05, 0.01, 0.001];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Sample {
    pub location: usize,
    /// The fold in which it is held out; none if it never is.
    pub fold: Option<usize>,
    /// The sensors that heard it, in ascending order, and their levels.
    pub heard: Vec<(usize, f64)>,
    /// Where it was taken, in metres, if its location is a cell.
    pub position: Option<Point>,
}

impl Sample {
    /// What these sensors heard of it.
    pub fn trial(&self, sensors: &[usize]) -> Trial {
        let level = |sensor: usize| {
            let found = self.heard.binary_search_by_key(&sensor, |own| own.0);
            found.map_or(f64::NEG_INFINITY, |place| self.heard[place].1)
        };
        sensors
            .iter()
            .map(|&sensor| (sensor, level(sensor)))
            .collect()
    }
}

/// The samples behind a map with [fitted noise](crate::Noise::Fitted), and the settings that
/// cross-validation chose for them. Estimates of accuracy, and posteriors, are made from these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FittedSurvey {
    pub(super) samples: Vec<Sample>,
    pub(super) locations: usize,
    pub(super) sensors: usize,
    pub(super) floor: Option<f64>,
    /// None if each location is known from its own samples alone.
    pub(super) kriging: Option<Kriging>,
    /// Without kriging, whether levels are drawn towards their sensor's mean.
    pub(super) shrinks_levels: bool,
    pub(super) shrinkage: f64,
    pub(super) least_variance: f64,
}

impl FittedSurvey {
    /// It comes with its locations' positions. There is none if no sample can be held out.
    #[allow(clippy::type_complexity, reason = "one caller takes it apart")]
    pub(super) fn new(
        survey: &Survey,
        levels: &Matrix,
        counts: &[usize],
        floor: Option<f64>,
        fitting: &Fitting,
        watch: &Watch,
    ) -> Result<Option<(Self, Option<Vec<Point>>)>> {
        let is_heard = |own: &(usize, f64)| own.1 >= floor.unwrap_or(f64::MIN);
        let sample = |(row, &location): (&[f64], &usize)| Sample {
            location,
            fold: None,
            heard: row.iter().copied().enumerate().filter(is_heard).collect(),
            position: None,
        };
        let mut samples = Vec::from_iter(levels.iter().zip(&survey.locations).map(sample));
        let is_walk = 2 * counts.iter().filter(|&&count| count == 1).count() > counts.len();
        let mut positions = survey.positions.clone();
        if let Some(positions) = positions.as_mut().filter(|_| is_walk) {
            cells::gather(&mut samples, positions, survey.in_degrees);
        }
        let locations = positions.as_ref().map_or(counts.len(), Vec::len);
        if locations * levels.width() > MOST_FITTED_LEVELS {
            refuse!(
                "noise is fitted for up to {MOST_FITTED_LEVELS} locations times sensors; leave some out, or pool the noise"
            );
        }
        let mut fitted = Self {
            samples,
            locations,
            sensors: levels.width(),
            floor,
            kriging: None,
            shrinks_levels: true,
            shrinkage: 1.0,
            least_variance: fitting.least_variance,
        };
        if let Some(points) = positions.as_ref().filter(|points| are_apart(points))
            && locations >= LEAST_KRIGED
        {
            let metres = Projection::new(points, survey.in_degrees).points(points);
            if is_walk {
                folds::by_stretch(&mut fitted.samples);
            } else {
                folds::by_location(&mut fitted.samples, &metres);
            }
            let (kriging, has_skill) = Kriging::fit(&fitted, metres, watch)?;
            fitted.kriging = (is_walk || has_skill).then_some(kriging);
        }
        if fitted.kriging.is_none() {
            folds::by_visit(&mut fitted.samples, locations);
        }
        let can_hold_out = fitted.samples.iter().any(|sample| sample.fold.is_some());
        Ok(can_hold_out.then_some((fitted, positions)))
    }

    /// The shrinkage is cross-validated unless it is given.
    pub(super) fn into_map<F: Real>(
        mut self,
        device: &Device,
        shrinkage: Option<f64>,
        watch: &Watch,
    ) -> Result<RadioMap> {
        let shrinkages = if shrinkage.is_some() {
            shrinkage.as_slice()
        } else {
            &SHRINKAGES
        };
        let mut noise = NoiseModel::fit::<F>(&self, None, shrinkages, device, watch)?;
        // Noise that sensors share cancels between them only if their levels are left as they are.
        if self.kriging.is_none() && shrinkage.is_none() && noise.shrinkage < 1.0 {
            self.shrinks_levels = false;
            let plain = NoiseModel::fit::<F>(&self, None, shrinkages, device, watch)?;
            self.shrinks_levels = noise.deviance <= plain.deviance;
            if !self.shrinks_levels {
                noise = plain;
            }
        }
        self.shrinkage = noise.shrinkage;
        let map = noise.map(&self.fingerprints(|_| true, |_| true));
        Ok(RadioMap {
            survey: Some(self),
            ..map
        })
    }

    /// The fingerprints and the noise that the samples give, but for those of one fold.
    pub(super) fn without<F: Real>(
        &self,
        fold: Option<usize>,
        device: &Device,
        watch: &Watch,
    ) -> Result<(Fingerprints, Arc<NoiseModel>)> {
        let noise = NoiseModel::fit::<F>(self, fold, &[self.shrinkage], device, watch)?;
        let is_used = |sample: &Sample| fold.is_none() || sample.fold != fold;
        Ok((self.fingerprints(is_used, |_| true), Arc::new(noise)))
    }

    /// The same samples with each location known from its own repeats alone, which suits readings
    /// taken as the survey was. There is none if that is so already, or if most have no repeats.
    pub(super) fn by_repeats(&self) -> Option<Self> {
        let has_cells = self.samples[0].position.is_some();
        (self.kriging.is_some() && !has_cells && self.samples.len() >= 3 * self.locations).then(
            || {
                let mut own = Self {
                    kriging: None,
                    ..self.clone()
                };
                folds::by_visit(&mut own.samples, own.locations);
                own
            },
        )
    }

    /// The samples that are held out in some fold: all, or `most` of them from all over the survey.
    pub(super) fn tested(&self, most: usize) -> Vec<&Sample> {
        let mut all = Vec::from_iter(self.samples.iter().filter(|own| own.fold.is_some()));
        fastrand::Rng::with_seed(0).shuffle(&mut all);
        all.truncate(most);
        all
    }

    /// Whether locations are predicted from their neighbours. If not, the noise is only what each
    /// location's own samples show.
    pub fn is_smoothed(&self) -> bool {
        self.kriging.is_some()
    }

    /// It may come from a file, so it must be shown to belong to its map.
    pub(crate) fn check(&self, map: &RadioMap) -> Result<()> {
        let is_sound = |sample: &Sample| {
            sample.location < self.locations
                && sample.fold.is_none_or(|fold| fold < FOLDS)
                && sample.heard.is_sorted_by(|a, b| a.0 < b.0)
                && (sample.heard.iter()).all(|own| own.0 < self.sensors && own.1.abs() < 1e100)
                && sample.position.is_none_or(|point| is_point(&point, false))
        };
        let is_whole = [self.locations, self.sensors] == map.means.shape()
            && self.floor == map.floor
            && self.samples.iter().all(is_sound)
            && self.samples.iter().any(|sample| sample.fold.is_some())
            && (0.0..=1.0).contains(&self.shrinkage)
            && (0.0..1e200).contains(&self.least_variance)
            && (self.kriging.as_ref()).is_none_or(|own| own.is_sound(self.locations));
        if !is_whole {
            refuse!("the survey is not the one that this map was fitted to");
        }
        Ok(())
    }
}
