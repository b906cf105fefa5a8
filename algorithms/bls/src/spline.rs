//! A penalised cubic spline (Eilers and Marx 1996, Statistical Science 11, 89).

/// With knots half a window apart, this weight on third differences halves a sine two windows long.
const ROUGHNESS: f64 = 0.055;
/// The differences that are penalised. The lower two only flatten a stretch far shorter than the window.
const PENALTIES: [(f64, &[f64]); 3] = [
    (ROUGHNESS, &[-1.0, 3.0, -3.0, 1.0]),
    (1e-5, &[1.0, -2.0, 1.0]),
    (1e-7, &[-1.0, 1.0]),
];

/// A smooth curve with about one free parameter in each window of time.
pub(crate) struct Spline {
    start: f64,
    knots_per_day: f64,
    coefficients: Vec<f64>,
}

impl Spline {
    /// The curve from `start` to `end` through some points (time, value, weight). It is NaN if there are none.
    pub fn fit(
        points: impl Iterator<Item = (f64, f64, f64)>,
        [start, end]: [f64; 2],
        window: f64,
    ) -> Self {
        let knots_per_day = 2.0 / window;
        let intervals = (end - start) * knots_per_day;
        let len = intervals as usize + 4;
        let mut spline = Self {
            start,
            knots_per_day,
            coefficients: vec![0.0; len],
        };
        // Row i holds the entries (i, i) to (i, i + 3).
        let mut band = vec![[0.0; 4]; len];
        let mut add = |first: usize, terms: &[f64], weight: f64| {
            for (i, row) in band[first..first + terms.len()].iter_mut().enumerate() {
                for (entry, other) in row.iter_mut().zip(&terms[i..]) {
                    *entry += weight * terms[i] * other;
                }
            }
        };
        let mut total = 0.0;
        for (time, value, weight) in points {
            let (first, basis) = spline.basis(time);
            add(first, &basis, weight);
            for (sum, term) in spline.coefficients[first..].iter_mut().zip(basis) {
                *sum += weight * term * value;
            }
            total += weight;
        }
        for (share, difference) in PENALTIES {
            for first in 0..=len - difference.len() {
                add(first, difference, share * total / intervals.max(1.0));
            }
        }
        solve(&mut band, &mut spline.coefficients);
        spline
    }

    /// The first of the four B-splines that are not 0 at a time, and their values.
    #[inline]
    fn basis(&self, time: f64) -> (usize, [f64; 4]) {
        let place = (time - self.start) * self.knots_per_day;
        let first = (place as u32).min(self.coefficients.len() as u32 - 4);
        let x = place - f64::from(first);
        let y = 1.0 - x;
        let inner = |x: f64| 2.0 / 3.0 + x * x * (0.5 * x - 1.0);
        let outer = |x: f64| x * x * x * (1.0 / 6.0);
        (first as usize, [outer(y), inner(x), inner(y), outer(x)])
    }

    #[inline]
    pub fn at(&self, time: f64) -> f64 {
        let (first, basis) = self.basis(time);
        let own = &self.coefficients[first..first + 4];
        (own[0] * basis[0] + own[1] * basis[1]) + (own[2] * basis[2] + own[3] * basis[3])
    }
}

/// Gaussian elimination of a symmetric band, which leaves the solution in `values`.
fn solve(band: &mut [[f64; 4]], values: &mut [f64]) {
    let len = values.len();
    for i in 0..len {
        let row = band[i];
        for below in 1..4.min(len - i) {
            let factor = row[below] / row[0];
            for column in below..4 {
                band[i + below][column - below] -= factor * row[column];
            }
            values[i + below] -= factor * values[i];
        }
    }
    for i in (0..len).rev() {
        let known: f64 = (1..4.min(len - i))
            .map(|k| band[i][k] * values[i + k])
            .sum();
        values[i] = (values[i] - known) / band[i][0];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::f64::consts::TAU;

    #[test]
    fn it_halves_a_sine_of_two_windows_and_keeps_slower_ones() {
        for (period, kept) in [(1.0, 0.5), (5.0, 1.0), (0.3, 0.0)] {
            let sine = |time: f64| (TAU * time / period).cos();
            let times = (0..4000).map(|k| f64::from(k) * 0.01 - 20.0);
            let spline = Spline::fit(
                times.map(|time| (time, sine(time), 3.0)),
                [-20.0, 20.0],
                0.5,
            );
            assert!(
                (spline.at(0.0) - kept).abs() < 0.03,
                "{period}: {}",
                spline.at(0.0)
            );
        }
    }
}
