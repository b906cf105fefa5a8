//! Small sums on the host.

use scicube_core::{Real, statistics};

pub(crate) fn narrow_into<F: Real>(out: &mut [F], values: impl IntoIterator<Item = f64>) {
    out.iter_mut()
        .zip(values)
        .for_each(|(out, value)| *out = F::narrow(value));
}

pub(crate) fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter()
        .zip(b)
        .map(|(a, b)| (a - b) * (a - b))
        .sum::<f64>()
        .sqrt()
}

/// ln Σ eˣ
pub(crate) fn ln_sum(logs: &[f64]) -> f64 {
    let highest = logs.iter().copied().fold(f64::MIN, f64::max);
    highest
        + logs
            .iter()
            .map(|log| (log - highest).exp())
            .sum::<f64>()
            .ln()
}

/// In several chains, which a CPU adds side by side.
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((blocks, rest), (others, last)) = (a.as_chunks::<4>(), b[..a.len()].as_chunks::<4>());
    let sums = blocks.iter().zip(others).fold([0.0; 4], |sums, (a, b)| {
        std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane])
    });
    sums.iter().sum::<f64>() + rest.iter().zip(last).map(|(a, b)| a * b).sum::<f64>()
}

pub(crate) fn median(mut values: Vec<f64>) -> Option<f64> {
    (!values.is_empty()).then(|| statistics::median(&mut values))
}

/// All the items, or `most` of them at equal steps.
pub(crate) fn spread_evenly<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    let count = most.min(items.len());
    (0..count)
        .map(|step| items[step * items.len() / count])
        .collect()
}

/// The factor L of a small positive definite matrix LLᵀ: its lower triangle, row by row.
pub(crate) struct Cholesky(Vec<f64>);

impl Cholesky {
    /// `entry` is asked only for the lower triangle.
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut factor = Vec::with_capacity(size * (size + 1) / 2);
        for row in 0..size {
            let own = factor.len();
            for column in 0..row {
                let other = column * (column + 1) / 2;
                let rest = entry(row, column) - dot(&factor[own..], &factor[other..]);
                factor.push(rest / factor[other + column]);
            }
            let diagonal = entry(row, row);
            let rest = diagonal - dot(&factor[own..], &factor[own..]);
            factor.push(rest.max(1e-12 * diagonal).sqrt());
        }
        Self(factor)
    }

    /// x, where LLᵀx is `values`.
    pub fn solve(&self, mut values: Vec<f64>) -> Vec<f64> {
        let row = |number: usize| &self.0[number * (number + 1) / 2..][..=number];
        for own in 0..values.len() {
            values[own] = (values[own] - dot(&values[..own], row(own))) / row(own)[own];
        }
        for own in (0..values.len()).rev() {
            values[own] /= row(own)[own];
            let (earlier, rest) = values.split_at_mut(own);
            earlier
                .iter_mut()
                .zip(row(own))
                .for_each(|(value, entry)| *value -= entry * rest[0]);
        }
        values
    }
}
