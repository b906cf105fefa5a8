//! Small sums on the host.

use scicube_core::Real;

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
