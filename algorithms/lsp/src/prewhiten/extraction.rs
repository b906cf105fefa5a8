//! The modes of one series, a round at a time.
//!
//! A peak that does not stand out from the noise about it may be one of a dense group, each of which is
//! the others' noise. It is subtracted on trial, and kept if a later mode near it does stand out. If
//! several in a row fail, they are red noise: they are put back, and the search goes on elsewhere.

use super::{Mode, Modes, Prewhitened, combinations};
use crate::choice::ranked_fits;
use crate::curve::Curve;
use crate::limits::{MOST_FIT_TERMS, MOST_MODES};
use crate::noise::Stretches;
use crate::periodogram::Job;
use crate::refine::Refined;
use crate::{Baseline, Chance, FalseAlarm, Grid, Params, Sinusoid};
use scicube_core::{Result, Watch};
use std::f64::consts::FRAC_2_PI;
use std::ops::Range;

/// The threshold of Breger et al. 1993, A&A 271, 482.
const USUAL_SNR: f64 = 4.0;
/// A round's estimate of a ratio is rough, so the final one decides on those just under the threshold.
const ROUGH_SNR: f64 = 0.9;
/// The noise is the mean amplitude within this many cycles over the span, sampled this far apart.
const BOX_CYCLES: f64 = 32.0;
const BOX_STEP: f64 = 0.4;
/// A frequency costs as much in a tile as about this many terms of a direct sum.
const TERMS_PER_TILED: usize = 10;
/// In cycles over the span. Modes that come this close in a fit are one, whose amplitude changes.
const MERGED: f64 = 0.25;
const UNRESOLVED: f64 = 1.5;
const MOST_ON_TRIAL: usize = 10;
const MOST_BARRED: usize = 120;
/// Noise this far above that from point to point may hide weaker modes at other frequencies.
const RED_EXCESS: f64 = 1.5;
/// While the points times the modes squared are more, a mode that is far from the others is fitted
/// alone, until the number of modes has grown by a quarter.
const CHEAP_FIT: usize = 4_000_000;
const NEAR_CYCLES: f64 = 5.0;
/// Residuals with less than this share of the root mean square are rounding.
const ROUNDING: f64 = 1e-7;

struct Found {
    frequency: f64,
    /// The variance that it took from the residuals, in the values' unit.
    variance: f64,
    is_confirmed: bool,
}

pub(super) struct Extraction<'a> {
    pub job: &'a Job,
    /// What all that has been found leaves.
    pub residual: Job,
    pub barred: Vec<Range<f64>>,
    pub is_done: bool,
    /// The frequencies from which to fit all modes together, before it can go on.
    pub wanted: Option<Vec<f64>>,
    /// The last of those, if it is new.
    newest: Option<Found>,
    params: &'a Params,
    found: Vec<Found>,
    /// The last fit of all modes together.
    joint: Option<Refined<'a>>,
    snrs: Vec<f64>,
    reached_limit: bool,
}

impl<'a> Extraction<'a> {
    pub fn new(job: &'a Job, params: &'a Params) -> Self {
        Self {
            residual: Job {
                curve: job.curve.clone(),
                grid: job.grid.clone(),
            },
            barred: Vec::new(),
            is_done: false,
            wanted: None,
            newest: None,
            found: Vec::new(),
            joint: None,
            snrs: Vec::new(),
            reached_limit: false,
            job,
            params,
        }
    }

    /// The least signal-to-noise ratio, unless a number of modes was asked for.
    fn threshold(&self) -> Option<f64> {
        (self.params.prewhiten == Some(Modes::Auto)).then(|| self.params.snr.unwrap_or(USUAL_SNR))
    }

    /// The unknowns of so many modes.
    fn unknowns(&self, modes: usize) -> usize {
        modes * (self.job.curve.wave_unknowns() + 1)
    }

    fn has_room(&self) -> bool {
        let (curve, modes) = (&self.job.curve, self.found.len() + 1);
        let columns = modes * (2 * curve.terms().harmonics + 1);
        // Each part leaves a triangle, and those are reduced as points are.
        let rows = curve.len().max(curve.parts.len() * columns);
        modes <= MOST_MODES
            && self.barred.len() < MOST_BARRED
            && self.unknowns(modes) + curve.baseline_unknowns() < curve.len()
            && rows as f64 * (columns as f64).powi(2) <= MOST_FIT_TERMS
    }

    /// The formulas for one mode beside so many others.
    fn formulas(&self, curve: &Curve, others: usize) -> Option<FalseAlarm> {
        FalseAlarm::new(curve, &self.job.grid, self.params)?.beside(self.unknowns(others))
    }

    /// Takes the best of the residuals' `candidates`, or ends the search.
    pub fn advance(&mut self, candidates: &[(usize, f64)], watch: &Watch) -> Result<()> {
        let curve = &self.residual.curve;
        let span = curve.span;
        let best = ranked_fits(&self.residual, candidates, None, watch)?
            .into_iter()
            .next();
        let Some((_, fit)) = best.filter(|_| curve.scale > ROUNDING * self.job.curve.scale) else {
            self.is_done = true;
            return Ok(());
        };
        let (frequency, gain) = (fit.frequencies[0], fit.explained / fit.unexplained);
        let noise = Stretches::new(curve).noise(curve, &fit, 0);
        let chance = Chance::of_fit(
            self.formulas(curve, self.found.len()),
            self.params,
            gain,
            noise,
        );
        let snr = (FRAC_2_PI * gain * fit.freedom(curve) / noise.inflation()).sqrt();
        let is_confirmed = self.threshold().is_none_or(|least| {
            snr >= ROUGH_SNR * least && (self.params.snr.is_some() || chance.is_significant())
        });
        let residuals = fit.residuals(curve);
        let is_red = || {
            noise.ratio * fit.unexplained
                > RED_EXCESS * point_to_point(curve, &residuals).min(fit.unexplained)
        };
        let is_wanted = is_confirmed || is_red();
        if !(is_wanted && self.has_room()) {
            (self.is_done, self.reached_limit) = (true, is_confirmed);
            return Ok(());
        }

        let apart = |found: &Found| (found.frequency - frequency).abs() * span;
        let count = self.found.len() + 1;
        let fitted = self
            .joint
            .as_ref()
            .map_or(0, |joint| joint.fit.frequencies.len());
        let is_joint = curve.len() * count * count <= CHEAP_FIT
            || 4 * count >= 5 * fitted
            || self.found.iter().any(|found| apart(found) < NEAR_CYCLES);
        let found = Found {
            frequency,
            variance: fit.explained * curve.scale.powi(2),
            is_confirmed,
        };
        if is_joint {
            self.wanted = Some([self.frequencies(), vec![frequency]].concat());
            self.newest = Some(found);
        } else {
            self.residual.curve = curve.with(curve.weight.to_vec(), residuals);
            self.found.push(found);
            self.review(frequency, is_confirmed);
        }
        Ok(())
    }

    fn frequencies(&self) -> Vec<f64> {
        self.found.iter().map(|found| found.frequency).collect()
    }

    /// Takes the fit that was wanted.
    pub fn take(&mut self, joint: Refined<'a>) {
        let Some(found) = self.newest.take() else {
            self.adopt(joint);
            return;
        };
        let (frequency, is_confirmed, span) =
            (found.frequency, found.is_confirmed, joint.curve.span);
        if nearest_pair(&joint.fit.frequencies) * span < MERGED {
            self.barred
                .push(frequency - 1.0 / span..frequency + 1.0 / span);
        } else {
            self.found.push(found);
            self.adopt(joint);
            self.review(frequency, is_confirmed);
        }
    }

    /// Settles the modes on trial, now that there is another at `frequency`.
    fn review(&mut self, frequency: f64, is_confirmed: bool) {
        let span = self.job.curve.span;
        for found in &mut self.found {
            let is_near = (found.frequency - frequency).abs() * span < BOX_CYCLES;
            found.is_confirmed |= is_confirmed && is_near;
        }
        self.is_done = self.params.prewhiten == Some(Modes::Count(self.found.len()));
        let on_trial = || self.found.iter().filter(|found| !found.is_confirmed);
        if on_trial().count() >= MOST_ON_TRIAL {
            let bar = |found: &Found| {
                let reach = (BOX_CYCLES / span).max(0.25 * found.frequency);
                found.frequency - reach..found.frequency + reach
            };
            self.barred.extend(on_trial().map(bar));
            self.drop_unconfirmed();
        }
    }

    fn adopt(&mut self, joint: Refined<'a>) {
        for (found, &frequency) in self.found.iter_mut().zip(&joint.fit.frequencies) {
            found.frequency = frequency;
        }
        self.residual.curve = joint.curve.with(
            joint.curve.weight.to_vec(),
            joint.fit.residuals(&joint.curve),
        );
        self.joint = Some(joint);
    }

    /// Once what is wanted has been taken, `joint` is the fit of exactly the confirmed modes.
    pub fn drop_unconfirmed(&mut self) {
        self.found.retain(|found| found.is_confirmed);
        let fitted = self.joint.as_ref().map(|joint| &joint.fit.frequencies);
        self.wanted = Some(self.frequencies()).filter(|own| Some(own) != fitted);
    }

    /// The residuals, on a box of frequencies about each mode.
    pub fn noise_boxes(&self) -> Result<Job> {
        let curve = self.residual.curve.clone();
        let boxes = self
            .found
            .iter()
            .flat_map(|found| noise_box(found.frequency * curve.span));
        // A grid is never empty.
        let mut steps = Vec::from_iter(boxes.chain([1]));
        steps.sort_unstable();
        steps.dedup();
        let whole = Grid::regular(0.0, BOX_STEP / curve.span, steps[steps.len() - 1] + 1)?;
        let is_quicker = steps.len() * curve.len() < TERMS_PER_TILED * whole.count();
        let grid = if is_quicker {
            whole.at_ranks(&steps)
        } else {
            whole
        };
        Ok(Job { curve, grid })
    }

    /// From the residuals' amplitudes on that grid. Gives whether a mode has fallen under the threshold.
    pub fn drop_weak(&mut self, grid: &Grid, amplitudes: &[f64]) -> bool {
        let Some(Refined { curve, fit, .. }) = &self.joint else {
            return false;
        };
        let each = fit.design(curve).per_frequency();
        let steps = Vec::from_iter(
            grid.frequencies()
                .map(|frequency| (frequency * curve.span / BOX_STEP).round() as usize),
        );
        let snr = |(mode, frequency): (usize, &f64)| {
            let own = noise_box(frequency * curve.span);
            let amplitudes =
                &amplitudes[steps.partition_point(|&step| step < own.start)..][..own.len()];
            let of_band = |(band, waves): (usize, &Vec<f64>)| {
                curve.share_of(band)
                    * waves[mode * each..][..each]
                        .iter()
                        .map(|x| x * x)
                        .sum::<f64>()
            };
            let square: f64 = fit.waves.iter().enumerate().map(of_band).sum();
            // Each further sine and cosine takes as much noise again.
            let noise = amplitudes.iter().sum::<f64>()
                / own.len() as f64
                / (0.5 * curve.wave_unknowns() as f64).sqrt();
            curve.scale * square.sqrt() / noise.max(f64::MIN_POSITIVE)
        };
        self.snrs = fit.frequencies.iter().enumerate().map(snr).collect();
        let least = self.threshold().unwrap_or(0.0);
        for (found, &snr) in self.found.iter_mut().zip(&self.snrs) {
            found.is_confirmed = snr >= least;
        }
        self.found.iter().any(|found| !found.is_confirmed)
    }

    pub fn finish(mut self) -> Prewhitened {
        let joint = self.joint.take().expect("the confirmed modes were fitted");
        let Refined { curve, fit, .. } = &joint;
        let (count, baseline) = (self.found.len(), Baseline::new(&joint));
        let formulas = self.formulas(curve, count.saturating_sub(1));
        let noises = Stretches::new(curve).noises(curve, fit, 0..count);
        let mode = |(mode, noise)| {
            let Found {
                frequency,
                variance,
                ..
            } = self.found[mode];
            let chance = Chance::of_fit(
                formulas,
                self.params,
                variance / baseline.residual_rms.powi(2),
                noise,
            );
            let is_near =
                |other: &&Found| (other.frequency - frequency).abs() * curve.span < UNRESOLVED;
            Mode {
                sinusoid: Sinusoid::new(&joint, mode, noise, chance),
                snr: self.snrs[mode],
                combination: None,
                unresolved: self.found.iter().filter(is_near).count() > 1,
            }
        };
        let mut modes = Vec::from_iter(noises.into_iter().enumerate().map(mode));
        combinations::mark(&mut modes, curve.span);
        Prewhitened {
            modes,
            residual_rms: baseline.residual_rms,
            baseline,
            reached_limit: self.reached_limit,
            rows: self.job.curve.rows.to_vec(),
            residuals: fit
                .residuals(curve)
                .into_iter()
                .map(|residual| curve.scale * residual)
                .collect(),
            amplitude: Vec::new(),
            residual_amplitude: Vec::new(),
        }
    }
}

/// The steps about a mode of so many cycles over the span, but for the slowest, which an offset hides.
fn noise_box(cycles: f64) -> Range<usize> {
    let [low, high] =
        [cycles - BOX_CYCLES, cycles + BOX_CYCLES].map(|end| (end / BOX_STEP) as usize);
    low.max(2)..high + 1
}

/// The Σ w·r² that the differences of neighbours imply, which slow noise does not enter.
fn point_to_point(curve: &Curve, residuals: &[f64]) -> f64 {
    let pairs = residuals.windows(2).zip(curve.weight.windows(2));
    pairs
        .map(|(r, w)| (r[1] - r[0]).powi(2) * w[0] * w[1] / (w[0] + w[1]))
        .sum()
}

fn nearest_pair(frequencies: &[f64]) -> f64 {
    let mut sorted = frequencies.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
        .windows(2)
        .map(|pair| pair[1] - pair[0])
        .fold(f64::INFINITY, f64::min)
}
