//! Localising with a fitted survey: the transmitter's offset, and how far the likelihood is trusted.

use super::fingerprints::Fingerprints;
use super::folds::FOLDS;
use super::likelihood::{Base, Likelihood, Offset, Trial};
use super::noise::NoiseModel;
use super::samples::FittedSurvey;
use crate::Fix;
use crate::limits::{MOST_LEVEL, refuse};
use crate::model::Model;
use crate::numbers::{median, spread_evenly};
use rayon::prelude::*;
use scicube_core::statistics::robust_scatter;
use scicube_core::{Error, Matrix, Real, Result, Watch};
use serde::Serialize;
use std::sync::Arc;

/// The rows of readings that an offset is fitted to, and the held-out samples that set the power.
const MOST_ROWS: usize = 256;
const MOST_SAMPLES: usize = 1500;
/// The powers tried are 2^(−k/4), for k below this.
const POWERS: i32 = 20;
/// A fuller model must raise the logarithm of the evidence by this, and by that for each row.
/// Smaller gains come from the model's own faults, and following them makes errors no smaller.
const LEAST_GAIN: f64 = 4.0;
const LEAST_GAIN_PER_ROW: f64 = 0.4;
const MOST_GAIN_PER_ROW: f64 = 20.0;
/// Readings are like the survey's if their deviance is at most this many times that of its repeats.
const MOST_EXCESS: f64 = 1.2;
/// An offset with this scatter, in units of the noise, is as good as free.
const FREE: f64 = 10.0;

/// What was fitted to a set of readings, without their true places.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Calibration {
    /// By how much their levels are above the survey's; 0 unless they call for it.
    pub offset: f64,
    /// The standard deviation of that from row to row; likewise.
    pub offset_scatter: f64,
    /// Whether they repeat each location's own levels so closely that these are used unsmoothed.
    pub is_like_survey: bool,
    /// The power, at most 1, that the likelihood is raised to.
    pub likelihood_power: f64,
}

/// How well some rows agree with a model. One wild row must not change what the others are given.
struct Agreement {
    /// Of each row.
    ln_evidence: Vec<f64>,
    /// The typical one of the rows' least deviances.
    deviance: f64,
}

impl Agreement {
    fn beats(&self, simpler: &Self) -> bool {
        let pairs = self.ln_evidence.iter().zip(&simpler.ln_evidence);
        let gain = |(own, other): (&f64, &f64)| {
            (own - other).clamp(-MOST_GAIN_PER_ROW, MOST_GAIN_PER_ROW) - LEAST_GAIN_PER_ROW
        };
        pairs.map(gain).sum::<f64>() > LEAST_GAIN
    }
}

/// The median, or the lower of two.
fn typical(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2]
}

/// A survey's fingerprints and noise, for readings of some sensors.
struct Fit<'a, 's> {
    model: &'a Model<'a>,
    sensors: &'s [usize],
    fingerprints: Fingerprints,
    noise: Arc<NoiseModel>,
}

impl<'a, 's> Fit<'a, 's> {
    fn new<F: Real>(
        model: &'a Model<'a>,
        survey: &FittedSurvey,
        left_out: Option<usize>,
        sensors: &'s [usize],
        watch: &Watch,
    ) -> Result<Self> {
        let (fingerprints, noise) = survey.without::<F>(left_out, &model.device, watch)?;
        Ok(Self {
            model,
            sensors,
            fingerprints,
            noise,
        })
    }

    fn likelihood<F: Real>(&self, offset: Offset) -> Result<Likelihood<'a, F>> {
        let noise = self.noise.clone();
        Likelihood::new(
            self.model,
            &self.fingerprints,
            noise,
            self.sensors,
            offset,
            Base::Silence,
        )
    }

    fn agreement<F: Real>(&self, trials: &[Trial], offset: Offset) -> Result<Agreement> {
        let each =
            self.likelihood::<F>(offset)?
                .evidence(trials, &vec![0; trials.len()], &[1.0])?;
        Ok(Agreement {
            ln_evidence: each.iter().map(|own| own[0].ln_total).collect(),
            deviance: typical(each.iter().map(|own| own[0].least).collect()),
        })
    }

    /// The median and the scatter of the trials' own offsets, each at its likeliest location.
    fn offset<F: Real>(&self, trials: &[Trial], assumed: Offset) -> Result<Offset> {
        let fixes = fixes(
            self.model,
            &self.likelihood::<F>(assumed)?,
            trials,
            1.0,
            1,
            &Watch::default(),
        )?;
        let own =
            |(trial, fix): (&Trial, Fix)| mean_residual(&self.fingerprints, trial, fix.best[0].0);
        let offsets = Vec::from_iter(trials.iter().zip(fixes).filter_map(own));
        let offset = |mean| Offset {
            mean,
            scatter: robust_scatter(offsets.clone()),
        };
        Ok(median(offsets.clone()).map(offset).unwrap_or_default())
    }
}

fn residuals<'a>(
    fingerprints: &'a Fingerprints,
    trial: &'a Trial,
    location: usize,
) -> impl Iterator<Item = (usize, f64)> + 'a {
    let heard = trial.iter().filter(|own| own.1.is_finite());
    heard.map(move |&(sensor, level)| (sensor, level - fingerprints.rows[location][sensor].level))
}

fn mean_residual(fingerprints: &Fingerprints, trial: &Trial, location: usize) -> Option<f64> {
    let all = Vec::from_iter(residuals(fingerprints, trial, location).map(|own| own.1));
    (!all.is_empty()).then(|| all.iter().sum::<f64>() / all.len() as f64)
}

fn fixes<F: Real>(
    model: &Model<'_>,
    likelihood: &Likelihood<'_, F>,
    trials: &[Trial],
    power: f64,
    keep: usize,
    watch: &Watch,
) -> Result<Vec<Fix>> {
    let mut fixes = Vec::new();
    for batch in trials.chunks(likelihood.at_once(trials.first().map_or(0, Vec::len))) {
        watch.report(fixes.len() as f64 / trials.len() as f64)?;
        likelihood.deviances(batch)?.0.read(|all| {
            let rows = all.par_chunks(all.len() / batch.len());
            fixes.par_extend(rows.map(|deviances| model.fix(deviances, power, keep)));
        })?;
    }
    Ok(fixes)
}

/// The power of the likelihood under which held-out samples give their true locations the most
/// probability, and the typical one of their least deviances.
fn held_out_power<F: Real>(
    model: &Model<'_>,
    survey: &FittedSurvey,
    sensors: &[usize],
    watch: &Watch,
) -> Result<(f64, f64)> {
    let powers = Vec::from_iter((0..POWERS).map(|step| (-0.25 * f64::from(step)).exp2()));
    let samples = survey.tested(MOST_SAMPLES);
    let (mut scores, mut least) = (vec![0.0; powers.len()], Vec::new());
    for fold in 0..FOLDS {
        watch.report(fold as f64 / FOLDS as f64)?;
        let own = samples.iter().filter(|sample| sample.fold == Some(fold));
        let (trials, truths): (Vec<_>, Vec<_>) =
            own.map(|own| (own.trial(sensors), own.location)).unzip();
        let fit = Fit::new::<F>(model, survey, Some(fold), sensors, watch)?;
        for each in fit
            .likelihood::<F>(Offset::default())?
            .evidence(&trials, &truths, &powers)?
        {
            least.push(each[0].least);
            scores
                .iter_mut()
                .zip(each)
                .for_each(|(score, own)| *score += own.ln_truth);
        }
    }
    let best = scores.iter().zip(powers).min_by(|a, b| b.0.total_cmp(a.0));
    Ok((best.map_or(1.0, |own| own.1), typical(least)))
}

/// A survey made ready for one set of readings.
pub(crate) struct Calibrated<'a, F: Real> {
    model: &'a Model<'a>,
    fingerprints: Fingerprints,
    likelihood: Likelihood<'a, F>,
    trials: Vec<Trial>,
    pub calibration: Calibration,
}

impl<'a, F: Real> Calibrated<'a, F> {
    /// A reading below the floor was not heard, and NaN was not asked.
    pub fn new(
        model: &'a Model<'a>,
        survey: &FittedSurvey,
        rows: &Matrix,
        watch: &Watch,
    ) -> Result<Self> {
        let is_asked = |&sensor: &usize| rows.iter().any(|row| !row[sensor].is_nan());
        let sensors = Vec::from_iter((0..model.sensors()).filter(is_asked));
        let about = |row: usize, error: Error| error.in_argument("readings").at_row(row);
        let each = rows.iter().enumerate();
        let trials: Vec<_> = each
            .map(|(row, levels)| trial(model, levels, &sensors).map_err(|error| about(row, error)))
            .collect::<Result<_>>()?;
        let some = spread_evenly(&Vec::from_iter(&trials), MOST_ROWS);
        let some = Vec::from_iter(some.into_iter().cloned());

        let mut fit = Fit::new::<F>(model, survey, None, &sensors, watch)?;
        let noise = median(
            sensors
                .iter()
                .map(|&own| fit.noise.deviations[own])
                .collect(),
        );
        let free = Offset {
            mean: 0.0,
            scatter: FREE * noise.unwrap_or(0.0),
        };
        let varying = fit.offset::<F>(&some, free)?;
        let steady = |offset| Offset {
            scatter: 0.0,
            ..offset
        };
        let refined = steady(fit.offset::<F>(&some, steady(varying))?);
        let mut offset = Offset::default();
        let mut best = fit.agreement::<F>(&some, offset)?;
        for other in [refined, varying] {
            let own = fit.agreement::<F>(&some, other)?;
            if own.beats(&best) {
                (offset, best) = (other, own);
            }
        }

        let mut of_repeats = None;
        if let Some(repeats) = survey.by_repeats() {
            let other = Fit::new::<F>(model, &repeats, None, &sensors, watch)?;
            let own = other.agreement::<F>(&some, offset)?;
            if own.beats(&best) {
                let (power, usual) =
                    held_out_power::<F>(model, &repeats, &sensors, &watch.stage(0.2, 0.6))?;
                if own.deviance <= MOST_EXCESS * usual {
                    (fit, best, of_repeats) = (other, own, Some((power, usual)));
                }
            }
        }
        let (power, usual) = match of_repeats {
            Some(own) => own,
            None => held_out_power::<F>(model, survey, &sensors, &watch.stage(0.6, 1.0))?,
        };
        let likelihood = fit.likelihood(offset)?;
        Ok(Self {
            model,
            fingerprints: fit.fingerprints,
            likelihood,
            trials,
            calibration: Calibration {
                offset: offset.mean,
                offset_scatter: offset.scatter,
                is_like_survey: of_repeats.is_some(),
                // Readings that fit worse than held-out samples did are trusted that much less.
                likelihood_power: if best.deviance > usual {
                    power * usual / best.deviance
                } else {
                    power
                },
            },
        })
    }

    pub fn fixes(&self, keep: usize, watch: &Watch) -> Result<Vec<Fix>> {
        let own = self.calibration;
        let mut fixes = fixes(
            self.model,
            &self.likelihood,
            &self.trials,
            own.likelihood_power,
            keep,
            watch,
        )?;
        for (fix, trial) in fixes.iter_mut().zip(&self.trials) {
            let location = fix.best[0].0;
            let offset = mean_residual(&self.fingerprints, trial, location)
                .filter(|_| own.offset_scatter > 0.0);
            let square = |(sensor, residual): (usize, f64)| {
                ((residual - offset.unwrap_or(own.offset))
                    / self.likelihood.noise.deviations[sensor])
                    .powi(2)
            };
            fix.misfit = residuals(&self.fingerprints, trial, location)
                .map(square)
                .fold(0.0, |sum, own| sum + own);
        }
        Ok(fixes)
    }

    pub fn ln_posterior(&self, row: usize) -> Result<Vec<f64>> {
        let (deviances, _) = self.likelihood.deviances(&self.trials[row..=row])?;
        deviances.read(|own| {
            self.model
                .ln_posterior(own, self.calibration.likelihood_power)
        })
    }
}

fn trial(model: &Model<'_>, levels: &[f64], sensors: &[usize]) -> Result<Trial> {
    let own = |&sensor: &usize| {
        let level = levels[sensor];
        if level < model.map.floor.unwrap_or(f64::MIN) {
            return Ok((sensor, f64::NEG_INFINITY));
        }
        if (level - model.spreads[sensor][1]).abs()
            > MOST_LEVEL * model.map.covariance[sensor][sensor].sqrt()
        {
            refuse!("sensor {sensor} reads {level:e}, which is beyond any level of the map");
        }
        Ok((sensor, level))
    };
    sensors.iter().map(own).collect()
}
