//! The definition: whitened waveforms bin by bin, the overlap at every lag, and a search about each high one.

use crate::grid::Grid;
use crate::model::{Model, Node};
use crate::{Complex64, Match, Maximum, Waveforms};
use rustfft::FftPlanner;
use scicube_core::{Error, Precision, Result};
use std::f64::consts::TAU;

/// So that the highest lag of a peak is within a quarter of a percent of it.
const OVERSAMPLING: usize = 16;

/// From 0 Hz, with a norm of 1.
pub(crate) fn whitened(grid: &Grid, waveforms: &Waveforms) -> Vec<Vec<Complex64>> {
    let finish = |value: &dyn Fn(usize) -> Complex64| {
        let row = Vec::from_iter((0..grid.len()).map(|bin| value(bin) * grid.whitening[bin]));
        let norm = row.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
        [
            vec![Complex64::ZERO; grid.first],
            row.iter().map(|value| value / norm).collect(),
        ]
        .concat()
    };
    match waveforms {
        Waveforms::Spectra { rows, .. } => rows
            .iter()
            .map(|row| finish(&|bin| row.get(grid.first + bin).copied().unwrap_or_default()))
            .collect(),
        Waveforms::Binaries(binaries) => {
            let models = binaries.iter().map(|binary| {
                (
                    Model::new(binary, grid.unit(), grid.f_low),
                    grid.support(binary),
                )
            });
            let value = |model: &Model, node: Node| {
                Complex64::from_polar(
                    node.x.powf(-7.0 / 6.0) * model.amplitude(&node),
                    -model.phase(&node),
                )
            };
            models
                .map(|(model, support)| {
                    finish(&|bin| {
                        if support.contains(&bin) {
                            value(&model, Node::new(grid.x(bin as f64)))
                        } else {
                            Complex64::ZERO
                        }
                    })
                })
                .collect()
        }
    }
}

pub(crate) fn best(
    first: &[Complex64],
    second: &[Complex64],
    delta_f: f64,
    maximum: Maximum,
) -> Result<Match> {
    let product = Vec::from_iter(first.iter().zip(second).map(|(a, b)| a.conj() * b));
    let overlap = |delay: f64| {
        product
            .iter()
            .enumerate()
            .map(|(bin, value)| value * Complex64::cis(TAU * bin as f64 * delay))
            .sum::<Complex64>()
    };
    let lags = match maximum {
        Maximum::Continuous => OVERSAMPLING * 2 * product.len(),
        Maximum::Grid => 2 * product.len(),
        _ => {
            return Err(Error::input(
                "the reference has only the continuous and the grid maximum",
            ));
        }
    };
    let mut all = product.clone();
    all.resize(lags, Complex64::ZERO);
    FftPlanner::new().plan_fft_inverse(lags).process(&mut all);
    let heights = Vec::from_iter(all.iter().map(|value| value.norm()));
    let top = all.iter().map(|value| value.norm()).fold(0.0, f64::max);
    let is_peak = |&lag: &usize| {
        heights[lag]
            >= (0.99 * top)
                .max(heights[(lag + 1) % lags])
                .max(heights[(lag + lags - 1) % lags])
    };
    let refined = |lag: usize| {
        let (mut delay, mut step) = (lag as f64 / lags as f64, 0.5 / lags as f64);
        for _ in 0..if maximum == Maximum::Continuous {
            20
        } else {
            0
        } {
            delay += if overlap(delay + 0.01 * step).norm() > overlap(delay - 0.01 * step).norm() {
                step
            } else {
                -step
            };
            step *= 0.5;
        }
        let value = overlap(delay);
        Match {
            value: value.norm(),
            delay: (delay - delay.round()) / delta_f,
            phase: value.arg(),
        }
    };
    Ok((0..lags)
        .filter(is_peak)
        .map(refined)
        .max_by(|a, b| a.value.total_cmp(&b.value))
        .unwrap_or_default())
}

/// How far a match may be from the reference's.
pub(crate) fn tolerance(precision: Precision) -> f64 {
    if precision == Precision::F64 {
        1e-9
    } else {
        1e-5
    }
}
