//! The columns of a model of sinusoids, a block of points at a time.

use crate::curve::Curve;
use rayon::prelude::*;
use std::f64::consts::{FRAC_PI_2, TAU};
use std::ops::Range;

/// The points whose columns are made at once, within the cache.
const BLOCK: usize = 256;
/// The points that one thread takes. It is fixed, so that no sum depends on the threads.
const TASK: usize = 16 * BLOCK;

/// The columns are √w times: 1; the powers of the trend; sin hx and cos hx for each frequency and
/// harmonic; with `slopes`, the model's derivative by each frequency; and the values.
#[derive(Clone, Copy)]
pub(crate) struct Design<'a> {
    pub curve: &'a Curve,
    pub frequencies: &'a [f64],
    /// Each band's sines and cosines, at which the derivatives are taken. They are by the cycles in
    /// the span, with the phase held in its middle.
    pub slopes: Option<&'a [Vec<f64>]>,
}

impl<'a> Design<'a> {
    /// With no derivatives.
    pub fn new(curve: &'a Curve, frequencies: &'a [f64]) -> Self {
        Self {
            curve,
            frequencies,
            slopes: None,
        }
    }

    /// The sines and cosines of one frequency.
    pub fn per_frequency(&self) -> usize {
        2 * self.curve.model.terms().harmonics
    }

    pub fn waves(&self) -> Range<usize> {
        let first = 1 + self.curve.model.degree();
        first..first + self.frequencies.len() * self.per_frequency()
    }

    pub fn width(&self) -> usize {
        self.waves().end + self.slopes.map_or(0, |_| self.frequencies.len()) + 1
    }

    /// Folds each task's blocks into a state of its own, and gives those of one part in order.
    pub fn fold<T: Send>(
        &self,
        band: usize,
        part: usize,
        start: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, Range<usize>, &mut [f64]) + Sync,
    ) -> Vec<T> {
        let points = &self.curve.parts[part].points;
        let task = |number: usize| {
            let first = points.start + number * TASK;
            let end = points.end.min(first + TASK);
            let (mut state, mut columns) =
                (start(), vec![0.0; self.width() * BLOCK.min(end - first)]);
            for first in (first..end).step_by(BLOCK) {
                let block = first..end.min(first + BLOCK);
                let columns = &mut columns[..self.width() * block.len()];
                self.fill(band, block.clone(), columns);
                add(&mut state, block, columns);
            }
            state
        };
        match points.len().div_ceil(TASK) {
            1 => vec![task(0)],
            tasks => (0..tasks).into_par_iter().map(task).collect(),
        }
    }

    fn fill(&self, band: usize, points: Range<usize>, columns: &mut [f64]) {
        let (curve, height) = (self.curve, points.len());
        let times = &curve.time[points.clone()];
        let (roots, rest) = columns.split_at_mut(height);
        let (trend, rest) = rest.split_at_mut(curve.model.degree() * height);
        let (waves, rest) = rest.split_at_mut(self.waves().len() * height);
        let (slopes, values) = rest.split_at_mut(rest.len() - height);
        roots
            .iter_mut()
            .zip(&curve.weight[points.clone()])
            .for_each(|(root, w)| *root = w.sqrt());
        for ((value, root), y) in values.iter_mut().zip(&*roots).zip(&curve.value[points]) {
            *value = root * y;
        }
        for (degree, column) in (1..).zip(trend.chunks_exact_mut(height)) {
            for ((entry, root), &time) in column.iter_mut().zip(&*roots).zip(times) {
                *entry = root * curve.trend_time(time).powi(degree);
            }
        }
        let each = self.per_frequency();
        for (own, &frequency) in waves.chunks_exact_mut(each * height).zip(self.frequencies) {
            let (sines, cosines) = own[..2 * height].split_at_mut(height);
            for ((sine, cosine), time) in sines.iter_mut().zip(cosines).zip(times) {
                (*sine, *cosine) = sin_cos_turns(frequency * time);
            }
            add_harmonics(own, height);
            for column in own.chunks_exact_mut(height) {
                column
                    .iter_mut()
                    .zip(&*roots)
                    .for_each(|(entry, root)| *entry *= root);
            }
        }
        let coefficients = self.slopes.map_or(&[][..], |slopes| &slopes[band]);
        let of_frequency = waves
            .chunks_exact(each * height)
            .zip(coefficients.chunks_exact(each));
        for (slope, (own, coefficients)) in slopes.chunks_exact_mut(height).zip(of_frequency) {
            slope.fill(0.0);
            let harmonics = own.chunks_exact(2 * height).zip(coefficients.as_chunks().0);
            for (harmonic, (pair, [a, b])) in (1..).zip(harmonics) {
                let (sines, cosines) = pair.split_at(height);
                let (rate, middle) = (TAU * f64::from(harmonic) / curve.span, 0.5 * curve.span);
                for (((entry, sine), cosine), time) in
                    slope.iter_mut().zip(sines).zip(cosines).zip(times)
                {
                    *entry += rate * (time - middle) * (a * cosine - b * sine);
                }
            }
        }
    }
}

/// From the first two `columns`, sin x and cos x, to those of 2x, 3x and so on.
fn add_harmonics(columns: &mut [f64], height: usize) {
    for made in (2 * height..columns.len()).step_by(2 * height) {
        let (earlier, next) = columns.split_at_mut(made);
        let (first, last) = (&earlier[..2 * height], &earlier[made - 2 * height..]);
        let pairs = |own| <[f64]>::iter(own).zip(&own[height..]);
        let (sines, cosines) = next[..2 * height].split_at_mut(height);
        for ((sine, cosine), (a, b)) in sines
            .iter_mut()
            .zip(cosines)
            .zip(pairs(first).zip(pairs(last)))
        {
            (*sine, *cosine) = (a.0 * b.1 + a.1 * b.0, a.1 * b.1 - a.0 * b.0);
        }
    }
}

/// What is left after the nearest whole number, for under 2⁵¹.
#[inline(always)]
fn fraction(turns: f64) -> f64 {
    const ROUNDS: f64 = 1.5 * (1u64 << 52) as f64;
    turns - ((turns + ROUNDS) - ROUNDS)
}

/// By Taylor's series for a quarter of the angle, doubled twice. Unlike the library's, it has no
/// branch, so a loop over it runs in vectors.
#[inline(always)]
fn sin_cos_turns(turns: f64) -> (f64, f64) {
    const INVERSE_FACTORIALS: [f64; 17] = {
        let (mut table, mut k) = ([1.0; 17], 1);
        while k < 17 {
            table[k] = table[k - 1] / k as f64;
            k += 1;
        }
        table
    };
    let x = FRAC_PI_2 * fraction(turns);
    let (c, z) = (&INVERSE_FACTORIALS, -x * x);
    let (z2, z4) = (z * z, z * z * (z * z));
    let series = |k: usize| {
        (c[k] + z * c[k + 2] + z2 * (c[k + 4] + z * c[k + 6]))
            + z4 * (c[k + 8] + z * c[k + 10] + z2 * (c[k + 12] + z * c[k + 14]))
    };
    let doubled = |(sine, cosine): (f64, f64)| (2.0 * sine * cosine, 1.0 - 2.0 * sine * sine);
    doubled(doubled((x * series(1), 1.0 + z * series(2))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sines_and_cosines_keep_their_digits() {
        for step in -2000..=2000 {
            let turns = f64::from(step) / 4000.0;
            let (got, want) = (sin_cos_turns(turns), (TAU * turns).sin_cos());
            assert!(
                (got.0 - want.0).abs().max((got.1 - want.1).abs()) < 2e-15,
                "{turns}"
            );
        }
        assert_eq!(sin_cos_turns(1e9), (0.0, 1.0));
    }
}
