//! The noise at a peak's own frequency.
//!
//! The residuals r are cut into B stretches of time of equal weight, and each gives the sum
//! z = Σ w·r·ψ(t), for the fitted wave ψ as a complex number. The scatter of those sums is Bartlett's
//! estimate of the residuals' spectrum within about B/2T of the peak. It needs no model of the noise.

use crate::curve::Curve;
use crate::least_squares::Regression;
use std::ops::Range;

pub(crate) const MOST_STRETCHES: usize = 64;
/// The numbers of stretches that are tried in turn.
const COUNTS: [usize; 11] = [MOST_STRETCHES, 48, 32, 24, 16, 12, 8, 6, 5, 4, 3];
const LEAST_STRETCH_POINTS: usize = 3;
/// The mean cosine between two phases of a stretch that covers 0.4 of a cycle. A stretch that covers
/// less cannot tell the wave from slow noise, or from that noise's alias.
const MOST_COHERENCE: f64 = 0.55;
/// The same for a third of a cycle.
const DRIFT_COHERENCE: f64 = 0.68;
/// The stretches' ends are found from no more points than this.
const SAMPLED_POINTS: usize = 4096;
/// In standard deviations: white noise exceeds the first in 5% of cases, and the second in 0.1%.
const EXCESS: f64 = 1.645;
const DEFICIT: f64 = -3.09;

/// The noise about one frequency.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LocalNoise {
    /// Its power over that of white noise with the residuals' variance.
    pub ratio: f64,
    /// The degrees of freedom of that estimate.
    pub freedom: f64,
    /// The stretches, if they had to be few because the wave is slow or is the alias of a slow one.
    pub few_stretches: Option<usize>,
    /// Whether the data cover no more than about one cycle, which a drift fits as well.
    pub is_drift: bool,
    /// The wave's cycles in the span.
    pub cycles: f64,
}

#[derive(Clone, Copy, Default)]
struct Stretch {
    /// z
    residual: [f64; 2],
    /// Σ w·ψ
    wave: [f64; 2],
    /// Σ w, Σ w·|ψ|² and Σ w²·|ψ|²
    weight: f64,
    energy: f64,
    own_pairs: f64,
}

impl Stretch {
    fn add(&mut self, other: &Self) {
        for axis in 0..2 {
            self.residual[axis] += other.residual[axis];
            self.wave[axis] += other.wave[axis];
        }
        self.weight += other.weight;
        self.energy += other.energy;
        self.own_pairs += other.own_pairs;
    }
}

fn norm_sqr([re, im]: [f64; 2]) -> f64 {
    re * re + im * im
}

/// The times at which all but the last of the shortest stretches end.
pub(crate) struct Stretches(Vec<f64>);

impl Stretches {
    pub fn new(curve: &Curve) -> Self {
        let sampled = (0..curve.len()).step_by(curve.len().div_ceil(SAMPLED_POINTS));
        let mut points =
            Vec::from_iter(sampled.map(|point| (curve.time[point], curve.weight[point])));
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let each = points.iter().map(|point| point.1).sum::<f64>() / MOST_STRETCHES as f64;
        let (mut ends, mut passed) = (Vec::new(), 0.0);
        for (time, weight) in points {
            ends.resize(
                (((passed + 0.5 * weight) / each) as usize).min(MOST_STRETCHES - 1),
                time,
            );
            passed += weight;
        }
        Self(ends)
    }

    /// The noise about one of a fit's frequencies.
    pub fn noise(&self, curve: &Curve, fit: &Regression, mode: usize) -> LocalNoise {
        self.noises(curve, fit, mode..mode + 1)[0]
    }

    pub fn noises(&self, curve: &Curve, fit: &Regression, modes: Range<usize>) -> Vec<LocalNoise> {
        let design = fit.design(curve);
        let each = design.per_frequency();
        let empty = || vec![[Stretch::default(); MOST_STRETCHES]; modes.len()];
        let mut totals = empty();
        for (band, parts) in curve.bands.iter().enumerate() {
            for part in parts.clone() {
                let add = |sums: &mut Vec<[Stretch; MOST_STRETCHES]>,
                           points: Range<usize>,
                           columns: &mut [f64]| {
                    let (model, residuals) = fit.subtract(band, part, columns);
                    for (sums, mode) in sums.iter_mut().zip(modes.clone()) {
                        let waves = &model[(design.waves().start + mode * each) * points.len()..];
                        let wave = complex_wave(
                            &fit.waves[band][mode * each..][..each],
                            waves,
                            points.len(),
                        );
                        self.add(sums, &curve.time[points.clone()], model, residuals, &wave);
                    }
                };
                for sums in design.fold(band, part, empty, add) {
                    let pairs = totals
                        .as_flattened_mut()
                        .iter_mut()
                        .zip(sums.as_flattened());
                    pairs.for_each(|(total, own)| total.add(own));
                }
            }
        }
        let white = fit.unexplained / fit.freedom(curve).max(1.0);
        let of_mode =
            |(sums, mode): (_, usize)| LocalNoise::new(sums, curve, fit.frequencies[mode], white);
        totals.iter().zip(modes.clone()).map(of_mode).collect()
    }

    /// The residuals and the wave are times √w.
    fn add(
        &self,
        sums: &mut [Stretch],
        times: &[f64],
        roots: &[f64],
        residuals: &[f64],
        wave: &[[f64; 2]],
    ) {
        let mut first = 0;
        while first < times.len() {
            let number = self.0.partition_point(|&end| end <= times[first]);
            let end = self.0.get(number).copied().unwrap_or(f64::INFINITY);
            let count = times[first..]
                .iter()
                .take_while(|&&time| time < end)
                .count();
            let mut sum = sums[number];
            for ((&[re, im], root), residual) in wave[first..first + count]
                .iter()
                .zip(&roots[first..])
                .zip(&residuals[first..])
            {
                let (weight, energy) = (root * root, re * re + im * im);
                sum.add(&Stretch {
                    residual: [residual * re, residual * im],
                    wave: [root * re, root * im],
                    weight,
                    energy,
                    own_pairs: weight * energy,
                });
            }
            sums[number] = sum;
            first += count;
        }
    }
}

/// ψ = Σₕ (aₕ + i·bₕ)·e^(ihx), whose imaginary part is the fitted wave.
fn complex_wave(coefficients: &[f64], columns: &[f64], height: usize) -> Vec<[f64; 2]> {
    let mut wave = vec![[0.0; 2]; height];
    for ([a, b], pair) in coefficients
        .as_chunks()
        .0
        .iter()
        .zip(columns.chunks_exact(2 * height))
    {
        let (sines, cosines) = pair.split_at(height);
        for (([re, im], sine), cosine) in wave.iter_mut().zip(sines).zip(cosines) {
            *re += a * cosine - b * sine;
            *im += a * sine + b * cosine;
        }
    }
    wave
}

impl LocalNoise {
    /// `white` is the mean of w·r².
    fn new(
        shortest: &[Stretch; MOST_STRETCHES],
        curve: &Curve,
        frequency: f64,
        white: f64,
    ) -> Self {
        let most = (curve.len() / LEAST_STRETCH_POINTS).max(COUNTS[COUNTS.len() - 1]);
        let (mut stretches, mut few_stretches) = (Vec::new(), None);
        let mut is_drift = false;
        for (tries, count) in COUNTS
            .into_iter()
            .filter(|&count| count <= most)
            .enumerate()
        {
            stretches = vec![Stretch::default(); count];
            for (number, own) in shortest.iter().enumerate() {
                stretches[(2 * number + 1) * count / (2 * MOST_STRETCHES)].add(own);
            }
            few_stretches = (tries > 0).then_some(count);
            // Over the pairs of different points in a stretch.
            let coherent: f64 = stretches
                .iter()
                .map(|own| norm_sqr(own.wave) - own.own_pairs)
                .sum();
            let all: f64 = stretches
                .iter()
                .map(|own| own.weight * own.energy - own.own_pairs)
                .sum();
            is_drift = coherent > DRIFT_COHERENCE * all;
            if coherent <= MOST_COHERENCE * all {
                break;
            }
            few_stretches = Some(count);
        }
        let sum = |term: fn(&Stretch) -> f64| stretches.iter().map(term).sum::<f64>();
        let energy = sum(|own| own.energy);
        let count = energy * energy / sum(|own| own.energy * own.energy);
        // The amplitude, the phase and the frequency were fitted; and a slow wave's harmonics share its band.
        let fitted = if few_stretches.is_some() {
            2 * curve.terms().harmonics + 1
        } else {
            3
        };
        let freedom = (2.0 * count - fitted as f64).max(1.0);
        let ratio = sum(|own| norm_sqr(own.residual)) / (white * energy * freedom / (2.0 * count));
        Self {
            ratio: if ratio.is_normal() { ratio } else { 1.0 },
            freedom,
            few_stretches,
            is_drift,
            cycles: frequency * curve.span,
        }
    }

    /// Whether white noise would rarely give this ratio, by Wilson and Hilferty's form of χ².
    pub fn is_coloured(&self) -> bool {
        let variance = 2.0 / (9.0 * self.freedom);
        let deviation = (self.ratio.cbrt() - 1.0 + variance) / variance.sqrt();
        deviation > EXCESS || (deviation < DEFICIT && self.few_stretches.is_none())
    }

    /// What to multiply the variance of a fitted number by.
    pub fn inflation(&self) -> f64 {
        if self.is_coloured() { self.ratio } else { 1.0 }
    }
}
