//! Whether odd and even transits differ, as the two eclipses of a binary do.
//!
//! Each transit is compared with the fitted model, so that how its ingress happens to be sampled is no difference.

use super::data::Transit;
use super::fit::Products;
use super::sweep;
use crate::kernels::transit::COLUMNS;

const RESIDUAL: usize = COLUMNS - 1;
/// The share of a transit's misfit that may pass for a change in its depth or time.
const MISFIT_SHARE: f64 = 0.25;
/// Spots and stray light change a planet's depth by this share from one transit to the next.
const LEAST_DEPTH_CHANGE: f64 = 0.01;

/// Odd transits less even ones.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Alternation {
    /// As a share of the depth.
    pub depth: f64,
    /// The same in standard errors; 0 if either has no data.
    pub depth_sigma: f64,
    time_sigma: f64,
    pub transits: usize,
}

impl Alternation {
    /// Whether the depths differ by so many standard errors, or the times by one more.
    pub fn exceeds(&self, sigmas: f64) -> bool {
        self.depth_sigma.abs() > sigmas && self.depth.abs() > LEAST_DEPTH_CHANGE
            || self.time_sigma.abs() > sigmas + 1.0
    }

    pub(super) fn of(transits: &[Transit], products: &[Products]) -> Self {
        // What no change of time, radius or duration would explain.
        let unexplained = |own: &Products| {
            let mut own = *own;
            (0..3).for_each(|i| own[i][i] = own[i][i].abs() * 1.001 + f64::MIN_POSITIVE.sqrt());
            sweep(&mut own, 3);
            own[RESIDUAL][RESIDUAL]
        };
        let freedom = transits.iter().map(|own| own.freedom as f64).sum::<f64>();
        let misfit =
            products.iter().map(unexplained).sum::<f64>() - freedom - 2.0 * (2.0 * freedom).sqrt();
        let least_variance = 1.0 + MISFIT_SHARE * misfit.max(0.0) / transits.len() as f64;

        let contrast = |column: usize| {
            // Σw, Σw·x and Σw·x² of each parity, where x is a transit's own change in this parameter.
            let (mut sums, mut count) = ([[0.0; 3]; 2], 0.0);
            for (transit, own) in transits.iter().zip(products) {
                let (weight, pull) = (own[column][column], own[column][RESIDUAL]);
                if weight > 0.0 {
                    let sums = &mut sums[transit.epoch.rem_euclid(2) as usize];
                    *sums = [
                        sums[0] + weight,
                        sums[1] + pull,
                        sums[2] + pull * pull / weight,
                    ];
                    count += 1.0;
                }
            }
            let [even, odd] = sums;
            if even[0] == 0.0 || odd[0] == 0.0 {
                return (0.0, 0.0);
            }
            let within: f64 = sums
                .iter()
                .map(|own| own[2] - own[1] * own[1] / own[0])
                .sum();
            let variance = least_variance.max(within / f64::max(count - 2.0, 1.0));
            let difference = odd[1] / odd[0] - even[1] / even[0];
            (
                difference,
                difference / (variance * (odd[0].recip() + even[0].recip())).sqrt(),
            )
        };
        let (radius, depth_sigma) = contrast(1);
        Self {
            depth: 2.0 * radius,
            depth_sigma,
            time_sigma: contrast(0).1,
            transits: transits.len(),
        }
    }
}
