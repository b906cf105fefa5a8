//! Gates by inpainting (Zackay et al. 2021, arXiv:1908.05644).
//!
//! A gate's samples take the values for which the strain, filtered by 1/S, is 0 in the gate. No
//! template then sees them. A taper would spread the noise's lines over the band, and make an event of its own.

use crate::series::RealFft;
use scicube_core::statistics::dot;
use std::ops::Range;

/// Added to 1/S, as a share of its greatest value: frequencies with no weight would leave the values open.
const RIDGE: f64 = 1e-10;
/// Conjugate gradients stop when what is left has this SNR, squared. Gates that are far apart take one or two steps.
const LEFT_OVER: f64 = 1e-4;
const MOST_STEPS: usize = 40;

/// Solves T·x = `values` by Levinson's recursion, for the symmetric Toeplitz matrix T with this first `row`.
fn levinson(row: &[f64], values: &[f64]) -> Vec<f64> {
    let len = values.len();
    let reversed = Vec::from_iter(row[1..len].iter().rev().copied());
    // The error filter of linear prediction, the same backwards at the end of its array, and its variance.
    let (mut forward, mut backward, mut variance) = (vec![0.0; len], vec![0.0; len], row[0]);
    (forward[0], backward[len - 1]) = (1.0, 1.0);
    let mut solution = vec![0.0; len];
    solution[0] = values[0] / variance;
    for order in 1..len {
        let lags = &reversed[len - 1 - order..];
        let reflection = -dot(lags, &forward) / variance;
        let backward = &mut backward[len - 1 - order..];
        for (first, last) in forward.iter_mut().zip(backward.iter_mut()) {
            (*first, *last) = (*first + reflection * *last, *last + reflection * *first);
        }
        variance *= 1.0 - reflection * reflection;
        let step = (values[order] - dot(lags, &solution)) / variance;
        (solution.iter_mut().zip(backward)).for_each(|(value, own)| *value += step * *own);
    }
    solution
}

/// Fills the `gates` of a segment. `weights` are the factors of its bins for which Σ value·filtered value is the square of an SNR.
pub(super) fn inpaint(values: &mut [f64], gates: &[Range<usize>], weights: &[f64], fft: &RealFft) {
    let ridge = RIDGE * weights.iter().copied().fold(0.0, f64::max);
    let filtered = |values: Vec<f64>| {
        let mut bins = fft.forward(values);
        for (bin, value) in bins.iter_mut().enumerate() {
            *value *= (weights.get(bin).unwrap_or(&0.0) + ridge) / fft.len() as f64;
        }
        fft.backward(bins)
    };
    let places = || gates.iter().flat_map(Range::clone);
    let in_gates = |all: Vec<f64>| Vec::from_iter(places().map(|place| all[place]));
    let response = filtered(vec![1.0]);
    let each_alone = |mut residuals: &[f64]| {
        let mut solutions = Vec::with_capacity(residuals.len());
        for gate in gates {
            let own;
            (own, residuals) = residuals.split_at(gate.len());
            solutions.extend(levinson(&response, own));
        }
        solutions
    };
    // A line across each gate is a start that does not depend on the glitch.
    for gate in gates {
        let [before, after] =
            [gate.start.wrapping_sub(1), gate.end].map(|own| *values.get(own).unwrap_or(&0.0));
        for (step, value) in (1u32..).zip(&mut values[gate.clone()]) {
            *value = before + (after - before) * f64::from(step) / (gate.len() + 1) as f64;
        }
    }
    let mut residuals = in_gates(filtered(values.to_vec()));
    let (mut direction, mut last) = (vec![0.0; residuals.len()], f64::INFINITY);
    for _ in 0..MOST_STEPS {
        let alone = each_alone(&residuals);
        let square = dot(&residuals, &alone);
        if square.is_nan() || square <= LEFT_OVER {
            break;
        }
        (direction.iter_mut().zip(alone))
            .for_each(|(own, alone)| *own = alone + square / last * *own);
        let mut spread = vec![0.0; values.len()];
        places()
            .zip(&direction)
            .for_each(|(place, &own)| spread[place] = own);
        let change = in_gates(filtered(spread));
        let step = square / dot(&direction, &change);
        places()
            .zip(&direction)
            .for_each(|(place, own)| values[place] -= step * own);
        (residuals.iter_mut().zip(change)).for_each(|(residual, own)| *residual -= step * own);
        last = square;
    }
}
