//! The likelihood of readings at every location of a survey, on a device.

use super::conditionals::{MOST_PARENTS, Whitener};
use super::fingerprints::{Fingerprint, Fingerprints};
use super::noise::NoiseModel;
use crate::kernels::deviance::{self as kernel, BASE, ONES, TrialsLaunch};
use crate::model::Model;
use crate::numbers::narrow_into;
use rayon::prelude::*;
use scicube_core::prelude::{DeviceArray, Launch, Real, Records};
use scicube_core::{Result, launch};
use std::f64::consts::SQRT_2;
use std::sync::Arc;

/// No sensor is sure to hear, or to miss: access points come and go, and scans drop some.
const LEAST_CHANCE: f64 = 0.01;
/// The parts of all terms of one launch.
pub(super) const MOST_PARTS: usize = 1 << 21;

/// Sensors, and their levels: −∞ if not heard, and NaN if not asked.
pub(super) type Trial = Vec<(usize, f64)>;

/// How the transmitter's power differs from the survey's.
#[derive(Clone, Copy, Default)]
pub(super) struct Offset {
    pub mean: f64,
    /// Its standard deviation from one row to the next.
    pub scatter: f64,
}

/// What a trial's terms are added to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    /// The prior's penalty. Every prefix of a trial's terms then has its own deviance.
    Prior,
    /// The deviance if no sensor hears. A trial then needs terms only for the others.
    Silence,
}

/// What one row of readings gives under one power of the likelihood.
#[derive(Clone, Copy)]
pub(super) struct Evidence {
    /// The least deviance, with the prior's penalty.
    pub least: f64,
    /// ln Σ prior·likelihood, up to a constant.
    pub ln_total: f64,
    /// The logarithm of the true location's probability.
    pub ln_truth: f64,
}

pub(super) struct Likelihood<'a, F: Real> {
    model: &'a Model<'a>,
    pub noise: Arc<NoiseModel>,
    offset: Offset,
    base: Base,
    /// Each sensor's first column: that for not hearing, then for hearing, then its levels less their mean.
    first_columns: Vec<usize>,
    columns: DeviceArray<F>,
}

/// The terms of some trials, as the kernels take them.
#[derive(Default)]
struct Terms<F> {
    counts: Vec<usize>,
    /// The column and the number of parts.
    terms: Vec<(usize, usize)>,
    part_columns: Vec<usize>,
    part_weights: Vec<F>,
    /// For each trial, the part of the deviance that is the same at all locations.
    ln_determinants: Vec<f64>,
}

struct DeviceTerms<F: Real> {
    starts: Vec<usize>,
    ln_determinants: Vec<f64>,
    /// The loop steps of the longest trial.
    steps: usize,
    first_terms: Records<usize>,
    terms: Records<(usize, usize, usize)>,
    part_columns: Records<usize>,
    part_weights: Records<F>,
}

impl<F: Real> DeviceTerms<F> {
    fn arg(&self) -> TrialsLaunch<F> {
        TrialsLaunch::new(
            self.first_terms.view(),
            self.terms.view(),
            self.part_columns.view(),
            self.part_weights.view(),
        )
    }
}

impl<'a, F: Real> Likelihood<'a, F> {
    /// For trials that use only these `sensors`.
    pub fn new(
        model: &'a Model<'a>,
        fingerprints: &Fingerprints,
        noise: Arc<NoiseModel>,
        sensors: &[usize],
        offset: Offset,
        base: Base,
    ) -> Result<Self> {
        let deviances = |sensor: usize, own: Fingerprint| {
            let mut chance = own.chance;
            // A weaker transmitter falls below the floor more often.
            if let Some(floor) = fingerprints
                .floor
                .filter(|_| offset.mean < 0.0 && chance > 0.0)
            {
                let above =
                    |level: f64| libm::erfc((floor - level) / (SQRT_2 * noise.deviations[sensor]));
                chance *= above(own.level + offset.mean) / above(own.level.max(floor));
            }
            let chance = chance.clamp(LEAST_CHANCE, 1.0 - LEAST_CHANCE);
            [1.0 - chance, chance].map(|chance| -2.0 * chance.ln())
        };
        let row = |row: &Vec<Fingerprint>| {
            Vec::from_iter(sensors.iter().map(|&own| deviances(own, row[own])))
        };
        let table = Vec::from_par_iter(fingerprints.rows.par_iter().with_min_len(16).map(row));
        let columns = model.upload::<F>(2 + 3 * sensors.len(), |column, out| {
            let (place, kind) = (column.saturating_sub(2) / 3, column.saturating_sub(2) % 3);
            let each = table.iter().map(|row| row[place]);
            match (column, kind, base) {
                (BASE, _, Base::Prior) => narrow_into(out, model.penalties()),
                (BASE, _, Base::Silence) => {
                    narrow_into(
                        out,
                        table.iter().map(|row| row.iter().map(|own| own[0]).sum()),
                    );
                }
                (ONES, _, _) => narrow_into(out, std::iter::repeat(1.0)),
                (_, 2, _) => {
                    let (sensor, rows) = (sensors[place], fingerprints.rows.iter());
                    let (mean, deviation) = (model.spreads[sensor][1], noise.deviations[sensor]);
                    narrow_into(out, rows.map(|row| (row[sensor].level - mean) / deviation));
                }
                (_, _, Base::Prior) => narrow_into(out, each.map(|own| own[kind])),
                (_, _, Base::Silence) => {
                    narrow_into(out, each.map(|own| kind as f64 * own[1] - own[0]))
                }
            }
            Ok(())
        })?;
        let mut first_columns = vec![0; model.sensors()];
        for (place, &sensor) in sensors.iter().enumerate() {
            first_columns[sensor] = 2 + 3 * place;
        }
        Ok(Self {
            model,
            noise,
            offset,
            base,
            first_columns,
            columns,
        })
    }

    /// The most trials of this many sensors for one launch.
    pub fn at_once(&self, sensors: usize) -> usize {
        let parts = MOST_PARTS.min(self.model.device.limits().batch_len(32));
        (parts / ((sensors + 1) * (MOST_PARENTS + 2))).clamp(1, self.model.points_at_once())
    }

    fn terms(&self, trials: &[Trial]) -> Terms<F> {
        let NoiseModel {
            deviations,
            correlations,
            ..
        } = &*self.noise;
        let shared = self.offset.scatter.powi(2);
        let covariance =
            |a: usize, b: usize| correlations[a][b] + shared / (deviations[a] * deviations[b]);
        let mut out = Terms::<F>::default();
        let mut whitener = Whitener::new(covariance);
        for trial in trials {
            let heard = Vec::from_iter(trial.iter().copied().filter(|own| own.1.is_finite()));
            let whitening = whitener.of(&heard);
            let (mut next, first) = (whitening.iter(), out.terms.len());
            for &(sensor, level) in trial {
                let column = self.first_columns[sensor];
                if let Some(own) = level.is_finite().then(|| next.next()).flatten() {
                    let mut reading = 0.0;
                    for &(place, weight) in &own.weights {
                        let (sensor, level) = heard[place];
                        let centred = level - self.offset.mean - self.model.spreads[sensor][1];
                        reading += weight * centred / deviations[sensor];
                        out.part_columns.push(self.first_columns[sensor] + 2);
                        out.part_weights.push(F::narrow(weight));
                    }
                    out.part_columns.push(ONES);
                    out.part_weights.push(F::narrow(-reading));
                    out.terms.push((column + 1, own.weights.len() + 1));
                } else if level.is_nan() == (self.base == Base::Silence) {
                    out.terms.push((column, 0));
                }
            }
            out.counts.push(out.terms.len() - first);
            let scales = heard.iter().map(|own| 2.0 * deviations[own.0].ln());
            let conditional = whitening.iter().map(|own| own.ln_variance);
            out.ln_determinants.push(scales.chain(conditional).sum());
        }
        out
    }

    fn upload(&self, trials: &[Trial]) -> Result<DeviceTerms<F>> {
        let pieces = Vec::from_par_iter(trials.par_chunks(64).map(|trials| self.terms(trials)));
        // One spare entry in each list keeps it from being empty.
        let (mut starts, mut terms) = (vec![0], Vec::new());
        let (mut columns, mut weights) = (vec![ONES], vec![F::narrow(0.0)]);
        let mut ln_determinants = Vec::new();
        for piece in pieces {
            for count in piece.counts {
                starts.push(starts[starts.len() - 1] + count);
            }
            let mut end = columns.len();
            for (column, parts) in piece.terms {
                terms.push((column, end, end + parts));
                end += parts;
            }
            columns.extend(piece.part_columns);
            weights.extend(piece.part_weights);
            ln_determinants.extend(piece.ln_determinants);
        }
        terms.push((ONES, columns.len(), columns.len()));
        let steps = |ends: &[usize]| 2 * (ends[1] - ends[0]) + terms[ends[1]].1 - terms[ends[0]].1;
        let device = &self.model.device;
        Ok(DeviceTerms {
            steps: starts.windows(2).map(steps).max().unwrap_or(0) + 2,
            first_terms: Records::new(device, &starts)?,
            terms: Records::new(device, &terms)?,
            part_columns: Records::new(device, &columns)?,
            part_weights: Records::new(device, &weights)?,
            starts,
            ln_determinants,
        })
    }

    fn columns(&self) -> scicube_core::ViewArg<F, 2> {
        let (pitch, lanes) = (
            self.model.pitch::<F>(),
            self.model.device.limits().lanes::<F>(),
        );
        self.columns
            .view_as([self.columns.len() / (pitch * lanes), pitch])
    }

    /// For each trial, the likeliest location after each of its sensors. It needs [`Base::Prior`].
    pub fn likeliest(&self, trials: &[Trial]) -> Result<Vec<Vec<u32>>> {
        let (device, pitch) = (&self.model.device, self.model.pitch::<F>());
        let lanes = device.limits().lanes::<F>();
        let mut found = Vec::new();
        for batch in trials.chunks(self.at_once(trials.first().map_or(0, Vec::len))) {
            let terms = self.upload(batch)?;
            let len = terms.terms.len();
            let least = DeviceArray::<F>::uninit(device, len)?;
            let locations = DeviceArray::<u32>::uninit(device, len)?;
            launch!(
                Launch::items(batch.len())
                    .steps(terms.steps)
                    .long_loop(pitch, 2 * terms.steps),
                device,
                kernel::likeliest::<F>[lanes](
                    self.columns(),
                    terms.arg(),
                    least.arg(),
                    locations.arg()
                )
            )?;
            locations.read(|all| {
                found.extend(
                    terms
                        .starts
                        .windows(2)
                        .map(|ends| all[ends[0]..ends[1]].to_vec()),
                );
            })?;
        }
        Ok(found)
    }

    /// A row for each trial, with its deviance at each location; and what each row leaves out.
    pub fn deviances(&self, trials: &[Trial]) -> Result<(DeviceArray<F>, Vec<f64>)> {
        let (device, pitch) = (&self.model.device, self.model.pitch::<F>());
        let lanes = device.limits().lanes::<F>();
        let terms = self.upload(trials)?;
        let out = DeviceArray::<F>::uninit(device, trials.len() * pitch * lanes)?;
        launch!(
            Launch::grid([trials.len(), pitch]).steps(terms.steps),
            device,
            kernel::deviances::<F>[lanes](
                self.columns(),
                terms.arg(),
                out.view_as([trials.len(), pitch])
            )
        )?;
        Ok((out, terms.ln_determinants))
    }

    /// For each trial, its evidence under each power of the likelihood.
    pub fn evidence(
        &self,
        trials: &[Trial],
        truths: &[usize],
        powers: &[f64],
    ) -> Result<Vec<Vec<Evidence>>> {
        let (device, pitch) = (&self.model.device, self.model.pitch::<F>());
        let lanes = device.limits().lanes::<F>();
        let penalties = self.model.upload::<F>(1, |_, out| {
            narrow_into(out, self.model.penalties());
            Ok(())
        })?;
        let on_device = DeviceArray::<F>::from_f64(device, powers.iter().copied())?;
        let at_once = self.at_once(trials.first().map_or(0, Vec::len));
        let mut found = Vec::new();
        for (batch, truths) in trials.chunks(at_once).zip(truths.chunks(at_once)) {
            let (deviances, ln_determinants) = self.deviances(batch)?;
            let truths = Records::new(device, truths)?;
            let out = Records::<(F, F, F)>::uninit(device, batch.len() * powers.len())?;
            launch!(
                Launch::grid([batch.len(), powers.len()]).long_loop(pitch, 2),
                device,
                kernel::evidence::<F>[lanes](
                    deviances.view_as([batch.len(), pitch]),
                    penalties.view_as([1, pitch]),
                    on_device.arg(),
                    truths.view(),
                    out.view(),
                )
            )?;
            for (sums, constant) in out.to_f64::<3>()?.chunks(powers.len()).zip(ln_determinants) {
                let evidence = |(&[least, sum, truth], power): (&[f64; 3], &f64)| Evidence {
                    least,
                    ln_total: sum.ln() - 0.5 * (least + power * constant),
                    ln_truth: -sum.ln() - 0.5 * (truth - least),
                };
                found.push(sums.iter().zip(powers).map(evidence).collect());
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests;
