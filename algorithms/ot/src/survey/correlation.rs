//! The correlations of a survey's noise, and their shrinkage.

use super::conditionals::Whitener;
use super::noise::Residuals;
use crate::kernels::products as kernel;
use crate::numbers::spread_evenly;
use rayon::prelude::*;
use scicube_core::prelude::{DeviceArray, Launch};
use scicube_core::{Device, Matrix, Real, Result, Watch, launch};

/// Every sensor counts as having so many further samples that are correlated with nothing. So those
/// that are seldom heard together stay nearly independent, and no matrix is singular.
const INDEPENDENT_SAMPLES: f64 = 2.0;
/// The samples of a fold that give correlations, if the sensors are few; and that test a shrinkage.
const MOST_SAMPLES: usize = 800;
const MOST_TESTS: usize = 100;
/// With many sensors, fewer samples keep a fold's products under this.
const MOST_PRODUCTS: usize = 1 << 30;

/// Σ rₐ·r_b over the samples, in units of the noise, for each pair of sensors.
/// A sensor that did not hear adds nothing.
fn products<F: Real>(
    samples: &[&Residuals],
    deviations: &[f64],
    device: &Device,
) -> Result<Matrix> {
    let sensors = deviations.len();
    let lanes = device.limits().lanes::<F>();
    let pitch = samples.len().div_ceil(lanes) | 1;
    let tiles = sensors.div_ceil(kernel::TILE);
    let padded = tiles * kernel::TILE;
    let mut values = vec![F::narrow(0.0); padded * pitch * lanes];
    for (number, sample) in samples.iter().enumerate() {
        for &(sensor, residual) in *sample {
            values[sensor * pitch * lanes + number] = F::narrow(residual / deviations[sensor]);
        }
    }
    let values = DeviceArray::from_vec(device, values)?;
    let out = DeviceArray::<F>::uninit(device, sensors * padded)?;
    launch!(
        Launch::grid([tiles, sensors]).long_loop(pitch, 1),
        device,
        kernel::products::<F>[lanes](
            values.view_as([padded, pitch]),
            out.view_as([sensors, padded])
        )
    )?;
    out.read(|sums| {
        let row = |a: usize| {
            Vec::from_iter((0..sensors).map(|b| sums[a.max(b) * padded + a.min(b)].widen()))
        };
        (0..sensors).map(row).collect()
    })
}

fn normalised(mut products: Matrix) -> Matrix {
    let scale = |sensor: usize| {
        (products[sensor][sensor] + INDEPENDENT_SAMPLES)
            .sqrt()
            .recip()
    };
    let scales = Vec::from_iter((0..products.len()).map(scale));
    for (row, scale) in products.iter_mut().zip(&scales) {
        row.iter_mut()
            .zip(&scales)
            .for_each(|(entry, other)| *entry *= scale * other);
    }
    products
}

fn shrunk(correlations: &Matrix, shrinkage: f64, a: usize, b: usize) -> f64 {
    if a == b {
        1.0
    } else {
        (1.0 - shrinkage) * correlations[a][b]
    }
}

/// −2 ln of the Gaussian density of the samples.
fn deviance(
    samples: &[&Residuals],
    deviations: &[f64],
    correlations: &Matrix,
    shrinkage: f64,
) -> f64 {
    let mut whitener = Whitener::new(|a: usize, b: usize| {
        deviations[a] * deviations[b] * shrunk(correlations, shrinkage, a, b)
    });
    let mut sum = 0.0;
    for sample in samples {
        for part in whitener.of(sample) {
            let terms = part
                .weights
                .iter()
                .map(|&(place, weight)| weight * sample[place].1);
            sum += terms.sum::<f64>().powi(2) + part.ln_variance;
        }
    }
    sum
}

/// The correlations of all folds' residuals, with one of the `shrinkages`: that under which each
/// fold has the least deviance, given the correlations of the others. That deviance comes last.
pub(super) fn fit<F: Real>(
    folds: &[Vec<Residuals>],
    deviations: &[f64],
    shrinkages: &[f64],
    device: &Device,
    watch: &Watch,
) -> Result<(Matrix, f64, f64)> {
    let sensors = deviations.len();
    let most = (MOST_PRODUCTS / (sensors * sensors)).clamp(64, MOST_SAMPLES);
    let folds = Vec::from_iter(
        folds
            .iter()
            .map(|fold| spread_evenly(&Vec::from_iter(fold), most)),
    );
    let all = products::<F>(&folds.concat(), deviations, device)?;
    let mut deviances = vec![0.0; shrinkages.len()];
    for fold in folds.iter().filter(|_| shrinkages.len() > 1) {
        watch.check_cancelled()?;
        let mut others = products::<F>(fold, deviations, device)?;
        for (own, all) in others.iter_mut().flatten().zip(all.as_slice()) {
            *own = all - *own;
        }
        let (others, tests) = (normalised(others), spread_evenly(fold, MOST_TESTS));
        let each = deviances.par_iter_mut().zip(shrinkages);
        each.for_each(|(sum, &shrinkage)| *sum += deviance(&tests, deviations, &others, shrinkage));
    }
    let best = deviances
        .iter()
        .zip(shrinkages)
        .min_by(|a, b| a.0.total_cmp(b.0));
    let (deviance, shrinkage) = best.map_or((0.0, 1.0), |own| (*own.0, *own.1));
    let all = normalised(all);
    let row = |a: usize| Vec::from_iter((0..sensors).map(|b| shrunk(&all, shrinkage, a, b)));
    Ok(((0..sensors).map(row).collect(), shrinkage, deviance))
}

#[cfg(test)]
mod tests {
    use super::*;

    scicube_core::device_tests!(products_are_sums_over_the_samples_heard_by_both);

    fn products_are_sums_over_the_samples_heard_by_both<F: Real>(device: &Device) {
        let residual = |row: usize, sensor: usize| ((row * 7 + sensor * 3) % 5) as f64 - 2.0;
        let sample = |row| {
            (0..11)
                .map(|own| (own, residual(row, own)))
                .filter(|own| own.1 != 0.0)
                .collect()
        };
        let samples: Vec<Residuals> = (0..1003).map(sample).collect();
        let device = &device.with_limits(|limits| limits.steps_per_unit = 40);
        let got = products::<F>(&Vec::from_iter(&samples), &[2.0; 11], device).unwrap();
        for (a, row) in got.iter().enumerate() {
            for (b, &sum) in row.iter().enumerate() {
                assert_eq!(
                    sum,
                    (0..1003)
                        .map(|row| residual(row, a) * residual(row, b) / 4.0)
                        .sum::<f64>()
                );
            }
        }
    }
}
