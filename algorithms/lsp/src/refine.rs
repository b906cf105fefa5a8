//! Non-linear least squares in the frequencies, and the jitter of velocities.

use crate::Grid;
use crate::curve::Curve;
use crate::design::Design;
use crate::false_alarm::single_chance;
use crate::least_squares::Regression;
use scicube_core::{Result, Watch};
use std::borrow::Cow;
use std::f64::consts::PI;

const MOST_ITERATIONS: usize = 40;
/// The fit has converged when χ² can fall by less than this: within a hundredth of an error.
const LEAST_GAIN: f64 = 1e-4;
/// In widths of a peak, so that a step stays on it.
const LONGEST_STEP: f64 = 0.25;
/// A harmonic is added if noise would gain as much with less than this probability.
const HARMONIC_CHANCE: f64 = 1e-4;
/// The points to each unknown that added harmonics must leave, so that they do not swing in gaps of phase.
const POINTS_PER_UNKNOWN: usize = 3;
/// A fit that leaves less than this share of the variance is exact but for rounding.
pub(crate) const EXACT: f64 = 1e-16;
pub(crate) const JITTER_ROUNDS: usize = 4;
/// A part with fewer points takes the jitter of the whole curve.
const LEAST_JITTER_POINTS: usize = 8;

/// The fit at the best frequencies near those of `start`.
pub(crate) fn frequencies(
    curve: &Curve,
    grid: &Grid,
    start: &Regression,
    watch: &Watch,
) -> Result<Regression> {
    from_nearby(curve, grid, start, start.frequencies.clone(), watch)
}

/// The same from frequencies within the peaks of a fit.
pub(crate) fn from_nearby(
    curve: &Curve,
    grid: &Grid,
    nearby: &Regression,
    start: Vec<f64>,
    watch: &Watch,
) -> Result<Regression> {
    let mut descent = Descent::new(curve, grid, Cow::Borrowed(nearby), start);
    while let Some(design) = descent.wanted() {
        watch.check_cancelled()?;
        descent.take(Regression::of(design), 0.0);
    }
    Ok(descent.into_best())
}

/// Gauss–Newton steps, with the amplitudes solved anew at each (Golub and Pereyra's variable
/// projection). The frequencies stay within the grid's ends. The caller makes each linear fit.
pub(crate) struct Descent<'a> {
    curve: &'a Curve,
    grid: &'a Grid,
    best: Cow<'a, Regression>,
    /// The rounding of its sums.
    epsilon: f64,
    /// The sines and cosines at which its derivatives were taken.
    slopes: Vec<Vec<f64>>,
    next: Option<Step>,
    longest: f64,
    fits: usize,
}

struct Step {
    frequencies: Vec<f64>,
    slopes: Vec<Vec<f64>>,
    /// In cycles over the span. A fit with none only renews the derivatives, and is always kept.
    length: Option<f64>,
}

impl<'a> Descent<'a> {
    pub fn new(
        curve: &'a Curve,
        grid: &'a Grid,
        nearby: Cow<'a, Regression>,
        start: Vec<f64>,
    ) -> Self {
        Self {
            next: Some(Step {
                slopes: shifted_waves(curve, &nearby, &start),
                frequencies: start,
                length: None,
            }),
            best: nearby,
            epsilon: 0.0,
            slopes: Vec::new(),
            longest: LONGEST_STEP / curve.terms().harmonics as f64,
            fits: 0,
            curve,
            grid,
        }
    }

    pub fn best(&self) -> &Regression {
        &self.best
    }

    pub fn into_best(self) -> Regression {
        self.best.into_owned()
    }

    /// The fit to make next, unless it has converged.
    pub fn wanted(&self) -> Option<Design<'_>> {
        self.next.as_ref().map(|step| Design {
            curve: self.curve,
            frequencies: &step.frequencies,
            slopes: Some(&step.slopes),
        })
    }

    /// Takes the fit that was wanted, whose sums were rounded to `epsilon`.
    pub fn take(&mut self, fit: Regression, epsilon: f64) {
        let Some(step) = self.next.take() else {
            return;
        };
        let least = self.best.unexplained;
        let rounding =
            4.0 * self.epsilon.max(epsilon) * (least + (least / self.curve.len() as f64).sqrt());
        match step.length.filter(|_| fit.unexplained >= least + rounding) {
            Some(length) => self.longest = 0.25 * length,
            None => {
                (self.best, self.slopes, self.epsilon) = (Cow::Owned(fit), step.slopes, epsilon)
            }
        }
        self.fits += 1;
        self.next = self.step().filter(|_| self.fits <= MOST_ITERATIONS);
    }

    fn step(&self) -> Option<Step> {
        let (curve, grid, best) = (self.curve, self.grid, self.best());
        let (steps, gain) = best.steps();
        let largest = steps.iter().fold(0.0, |most, step| step.abs().max(most));
        let share = (self.longest / largest).min(1.0);
        let moved = |(frequency, step): (&f64, f64)| {
            (frequency + share * step / curve.span)
                .clamp(grid.min_frequency(), grid.max_frequency())
        };
        let frequencies = Vec::from_iter(best.frequencies.iter().zip(steps).map(moved));
        let least_gain = LEAST_GAIN * best.unexplained / curve.len() as f64 + self.epsilon.powi(2);
        if share * gain > least_gain && frequencies != best.frequencies {
            return Some(Step {
                slopes: shifted_waves(curve, best, &frequencies),
                frequencies,
                length: Some(share * largest),
            });
        }
        are_apart(&self.slopes, &best.waves).then(|| Step {
            frequencies: best.frequencies.clone(),
            slopes: best.waves.clone(),
            length: None,
        })
    }
}

/// Whether the coefficients at which the derivatives were taken are too far from the fit's to trust its steps.
fn are_apart(slopes: &[Vec<f64>], waves: &[Vec<f64>]) -> bool {
    let pairs = || slopes.iter().flatten().zip(waves.iter().flatten());
    let gap: f64 = pairs().map(|(slope, wave)| (slope - wave).powi(2)).sum();
    gap > LEAST_GAIN * pairs().map(|(_, wave)| wave * wave).sum::<f64>()
}

/// The sines and cosines at other frequencies that have the same phases in the middle of the span.
fn shifted_waves(curve: &Curve, fit: &Regression, frequencies: &[f64]) -> Vec<Vec<f64>> {
    let harmonics = curve.terms().harmonics;
    let shifted = |(place, [a, b]): (usize, &[f64; 2])| {
        let (mode, harmonic) = (place / harmonics, (place % harmonics + 1) as f64);
        let cycles = (frequencies[mode] - fit.frequencies[mode]) * curve.span;
        let (sine, cosine) = (PI * harmonic * cycles).sin_cos();
        [a * cosine + b * sine, b * cosine - a * sine]
    };
    let of_band = |waves: &Vec<f64>| {
        waves
            .as_chunks()
            .0
            .iter()
            .enumerate()
            .flat_map(shifted)
            .collect()
    };
    fit.waves.iter().map(of_band).collect()
}

/// The curve with this many harmonics, if it has the points for them.
pub(crate) fn with_room_for(curve: &Curve, harmonics: usize) -> Option<Curve> {
    let mut more = curve.clone();
    more.model.harmonics = harmonics;
    let is_filled = |band| more.points_of(band).len() >= POINTS_PER_UNKNOWN * more.terms().own;
    let unknowns = more.wave_unknowns() + more.baseline_unknowns();
    ((0..more.bands.len()).all(is_filled) && more.len() >= POINTS_PER_UNKNOWN * unknowns)
        .then_some(more)
}

/// The refined fit with further harmonics, for as long as the next is significant, and its curve. A
/// sinusoid alone gives a biased period, and too large an error, where the shape is another.
pub(crate) fn with_harmonics(
    curve: &Curve,
    grid: &Grid,
    fit: &Regression,
    most: usize,
    watch: &Watch,
) -> Result<Option<(Curve, Regression)>> {
    let mut best: Option<(Curve, Regression)> = None;
    for harmonics in curve.terms().harmonics + 1..=most {
        let (fewer, earlier) = best
            .as_ref()
            .map_or((curve, fit), |(curve, fit)| (curve, fit));
        let Some(more) = with_room_for(curve, harmonics) else {
            break;
        };
        let tried = Regression::new(&more, &earlier.frequencies);
        let (added, gain) = (
            more.wave_unknowns() - fewer.wave_unknowns(),
            earlier.unexplained / tried.unexplained - 1.0,
        );
        let is_significant = single_chance(added, tried.freedom(&more), gain) < HARMONIC_CHANCE;
        if !is_significant || earlier.unexplained < EXACT {
            break;
        }
        let refined = frequencies(&more, grid, &tried, watch)?;
        best = Some((more, refined));
    }
    Ok(best)
}

/// A refined fit, and the curve whose weights it has.
#[derive(Clone)]
pub(crate) struct Refined<'a> {
    pub curve: Cow<'a, Curve>,
    pub fit: Regression,
    /// For each part, in the values' unit; empty if none is fitted.
    pub jitters: Vec<f64>,
}

/// Only velocities with errors have a jitter.
pub(crate) fn has_jitter(curve: &Curve) -> bool {
    curve.velocities && curve.has_errors && curve.chi_squared.is_normal()
}

impl<'a> Refined<'a> {
    /// From a fit of `original` whose frequencies are refined.
    pub fn new(original: &'a Curve, grid: &Grid, fit: Regression, watch: &Watch) -> Result<Self> {
        let mut refined = Self::without_jitter(original, fit);
        if has_jitter(original) {
            for _ in 0..JITTER_ROUNDS {
                refined.reweigh(original);
                let start = Regression::new(&refined.curve, &refined.fit.frequencies);
                refined.fit = frequencies(&refined.curve, grid, &start, watch)?;
            }
        }
        Ok(refined)
    }

    pub fn without_jitter(original: &'a Curve, fit: Regression) -> Self {
        Self {
            curve: Cow::Borrowed(original),
            fit,
            jitters: Vec::new(),
        }
    }

    /// Weighs the points by 1/(σ² + s²), for each part's likeliest jitter s. The fit must then be redone.
    pub fn reweigh(&mut self, original: &Curve) {
        // Everything here is on the original's scale.
        let variances = Vec::from_iter(
            original
                .weight
                .iter()
                .map(|w| 1.0 / (w * original.chi_squared)),
        );
        let inflation = original.len() as f64 / self.fit.freedom(original).max(1.0);
        let factor = inflation * (self.curve.scale / original.scale).powi(2);
        let residuals = self.fit.residuals(&self.curve);
        let squares = Vec::from_iter(
            residuals
                .iter()
                .map(|residual| factor * residual * residual),
        );
        let common = excess_variance(&squares, &variances);
        let mut weights = Vec::with_capacity(original.len());
        self.jitters.clear();
        for part in &original.parts {
            let own = &variances[part.points.clone()];
            let excess = match own.len() {
                LEAST_JITTER_POINTS.. => excess_variance(&squares[part.points.clone()], own),
                _ => common,
            };
            weights.extend(
                own.iter()
                    .map(|variance| 1.0 / ((variance + excess) * original.chi_squared)),
            );
            self.jitters.push(original.scale * excess.sqrt());
        }
        self.curve = Cow::Owned(original.with(weights, original.value.to_vec()));
    }
}

/// The s² ≥ 0 at which the Gaussian likelihood is stationary: Σ (r² − v)/v² = 0, for v = σ² + s².
fn excess_variance(squares: &[f64], variances: &[f64]) -> f64 {
    let is_too_small = |excess: f64| {
        let term = |(square, variance): (&f64, &f64)| {
            (square - variance - excess) / (variance + excess).powi(2)
        };
        squares.iter().zip(variances).map(term).sum::<f64>() > 0.0
    };
    let (mut low, mut high) = (0.0, squares.iter().copied().fold(0.0, f64::max));
    for _ in 0..40 {
        let middle = 0.5 * (low + high);
        *(if is_too_small(middle) {
            &mut low
        } else {
            &mut high
        }) = middle;
    }
    low
}
