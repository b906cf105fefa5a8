//! A survey's noise: how held-out samples differ from the fingerprints that the others give.

use super::correlation;
use super::fingerprints::Fingerprints;
use super::folds::FOLDS;
use super::samples::FittedSurvey;
use crate::RadioMap;
use scicube_core::{Device, Matrix, Real, Result, Watch};

/// The variance of all sensors together counts for so many samples in each one's own.
const PRIOR_SAMPLES: f64 = 20.0;
/// It is first brought within this factor of a sensor's own, since the sensor may have another unit.
const MOST_RATIO: f64 = 8.0;
/// No sensor has less noise than this share of the squared range of its levels.
const LEAST_SHARE: f64 = 1e-6;

/// A held-out sample's sensors that heard it, and their differences from the expected levels.
pub(super) type Residuals = Vec<(usize, f64)>;

pub(super) struct NoiseModel {
    /// Of each sensor's level when it hears.
    pub deviations: Vec<f64>,
    /// The same with the floor for what it misses, over the places that it reaches.
    floored_deviations: Vec<f64>,
    /// After shrinkage.
    pub correlations: Matrix,
    pub shrinkage: f64,
    /// −2 ln of the density of held-out levels, if the shrinkage was cross-validated.
    pub deviance: f64,
}

/// Each sensor's sum of squares, and the samples that it counts for.
struct Squares(Vec<[f64; 2]>);

impl Squares {
    fn add(&mut self, sensor: usize, residual: f64, weight: f64) {
        let [squares, samples] = &mut self.0[sensor];
        *squares += residual * residual;
        *samples += weight;
    }

    fn deviations(&self, least: &[f64]) -> Vec<f64> {
        let [squares, samples] = [0, 1].map(|part| self.0.iter().map(|own| own[part]).sum::<f64>());
        let overall = squares / samples.max(1.0);
        let deviation = |(&[squares, samples], &least): (&[f64; 2], &f64)| {
            let own = squares / samples;
            let prior = if samples >= PRIOR_SAMPLES && own > least {
                overall.clamp(own / MOST_RATIO, own * MOST_RATIO)
            } else {
                overall
            };
            ((squares + PRIOR_SAMPLES * prior) / (samples + PRIOR_SAMPLES))
                .max(least)
                .sqrt()
        };
        self.0.iter().zip(least).map(deviation).collect()
    }
}

impl FittedSurvey {
    fn least_variances(&self) -> Vec<f64> {
        let floor = self.floor.unwrap_or(f64::MAX);
        let mut ranges = vec![[floor, f64::MIN]; self.sensors];
        for &(sensor, level) in self.samples.iter().flat_map(|sample| &sample.heard) {
            let [low, high] = ranges[sensor];
            ranges[sensor] = [low.min(level), high.max(level)];
        }
        let least = |[low, high]: [f64; 2]| {
            let width = if high > low { high - low } else { 1.0 };
            (LEAST_SHARE * width * width)
                .max(self.least_variance)
                .max(1e-200)
        };
        ranges.into_iter().map(least).collect()
    }
}

impl NoiseModel {
    /// From all the folds but one that is `left_out`. Several `shrinkages` are cross-validated.
    pub fn fit<F: Real>(
        survey: &FittedSurvey,
        left_out: Option<usize>,
        shrinkages: &[f64],
        device: &Device,
        watch: &Watch,
    ) -> Result<Self> {
        let [mut heard, mut floored] = [(); 2].map(|()| Squares(vec![[0.0; 2]; survey.sensors]));
        let mut residuals: Vec<Vec<Residuals>> = Vec::new();
        for fold in (0..FOLDS).map(Some).filter(|&fold| fold != left_out) {
            watch.check_cancelled()?;
            let tested = || survey.samples.iter().filter(|sample| sample.fold == fold);
            let mut is_wanted = vec![false; survey.locations];
            tested().for_each(|sample| is_wanted[sample.location] = true);
            let expected = survey.fingerprints(
                |sample| sample.fold != fold && (left_out.is_none() || sample.fold != left_out),
                |location| is_wanted[location],
            );
            let is_known =
                |location: usize| survey.kriging.is_some() || expected.counts[location] > 0.0;
            let mut own = Vec::new();
            for sample in tested().filter(|sample| is_known(sample.location)) {
                let (mut levels, mut row) = (sample.heard.iter().peekable(), Residuals::new());
                for (sensor, fingerprint) in expected.rows[sample.location].iter().enumerate() {
                    let mean = fingerprint.mean(survey.floor);
                    if let Some((_, level)) = levels.next_if(|own| own.0 == sensor) {
                        heard.add(sensor, level - fingerprint.level, 1.0);
                        floored.add(sensor, level - mean, 1.0);
                        row.push((sensor, level - fingerprint.level));
                    } else if fingerprint.chance > 0.0 {
                        floored.add(
                            sensor,
                            survey.floor.unwrap_or(mean) - mean,
                            fingerprint.chance,
                        );
                    }
                }
                own.push(row);
            }
            residuals.push(own);
        }
        let least = survey.least_variances();
        let deviations = heard.deviations(&least);
        let (correlations, shrinkage, deviance) =
            correlation::fit::<F>(&residuals, &deviations, shrinkages, device, watch)?;
        Ok(Self {
            deviations,
            floored_deviations: floored.deviations(&least),
            correlations,
            shrinkage,
            deviance,
        })
    }

    /// The Gaussian map that the objectives are computed on.
    pub fn map(&self, fingerprints: &Fingerprints) -> RadioMap {
        let floor = fingerprints.floor;
        let rows = fingerprints.rows.iter();
        let means = rows.map(|row| Vec::from_iter(row.iter().map(|own| own.mean(floor))));
        let mut covariance = self.correlations.clone();
        for (row, deviation) in covariance.iter_mut().zip(&self.floored_deviations) {
            for (entry, other) in row.iter_mut().zip(&self.floored_deviations) {
                *entry *= deviation * other;
            }
        }
        RadioMap {
            floor,
            ..RadioMap::new(means.collect(), covariance)
        }
    }
}
