//! The plain model of a survey: each location's mean, and the covariance about those means.

use super::Fitting;
use crate::RadioMap;
use crate::limits::refuse;
use rayon::prelude::*;
use scicube_core::{Matrix, Result, Watch};

pub(super) fn fit(
    levels: &Matrix,
    locations: &[usize],
    counts: &[usize],
    floor: Option<f64>,
    fitting: &Fitting,
    watch: &Watch,
) -> Result<RadioMap> {
    let (sensors, repeats) = (levels.width(), levels.len() - counts.len());
    if repeats == 0 && fitting.least_variance == 0.0 {
        refuse!(
            "no location has two samples, so the noise is unknown; it can be fitted if six or more have coordinates, or else give a least variance"
        );
    }
    let level = |reading: f64| reading.max(floor.unwrap_or(f64::MIN));
    // A running mean of equal readings is exact, so a sensor that never hears has no variance.
    let mut means = vec![vec![0.0; sensors]; counts.len()];
    let mut seen = vec![0.0; counts.len()];
    for (row, &location) in levels.iter().zip(locations) {
        seen[location] += 1.0;
        means[location]
            .iter_mut()
            .zip(row)
            .for_each(|(mean, &reading)| *mean += (level(reading) - *mean) / seen[location]);
    }
    let freedom = repeats.max(1) as f64;
    let covariances = |sensor: usize| {
        watch.check_cancelled()?;
        let mut sums = vec![0.0; sensors];
        for (row, &location) in levels.iter().zip(locations) {
            let own = level(row[sensor]) - means[location][sensor];
            if own != 0.0 {
                sums.iter_mut()
                    .zip(row)
                    .zip(&means[location])
                    .for_each(|((sum, &reading), mean)| *sum += own * (level(reading) - mean));
            }
        }
        let variance = (sums[sensor] / freedom).max(fitting.least_variance);
        sums.iter_mut()
            .for_each(|sum| *sum *= (1.0 - fitting.shrinkage.unwrap_or(0.0)) / freedom);
        sums[sensor] = variance;
        Ok(sums)
    };
    let covariance: Vec<_> = (0..sensors)
        .into_par_iter()
        .map(covariances)
        .collect::<Result<_>>()?;
    Ok(RadioMap {
        floor,
        ..RadioMap::new(Matrix::from_iter(means), Matrix::from_iter(covariance))
    })
}
