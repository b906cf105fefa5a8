//! What each sensor's reading would tell about the location.

use crate::kernels::likelihood as kernel;
use crate::network::Network;
use crate::whitening::Whitened;
use scicube_core::prelude::{DeviceArray, Launch, Real};
use scicube_core::{Result, launch};
use std::f64::consts::{E, TAU};

/// The trapezoids' step, and how far a level's density reaches, in units of the noise.
const STEP: f64 = 0.25;
const REACH: f64 = 9.0;
/// Less probable locations are left out.
const LEAST_LN_POSTERIOR: f64 = -40.0;
/// The vectors that one item adds up.
const RUN: usize = 256;

impl<F: Real> Network<'_, F> {
    /// For each sensor, the mutual information of its reading and the location, in bits, given the
    /// readings so far. A sensor with NaN there has not reported; one that has gets none.
    pub fn information(&self, readings: &[f64]) -> Result<Vec<Option<f64>>> {
        self.information_under(readings, self.ln_posterior(readings)?)
    }

    /// The same, with the posterior that the readings give.
    pub(crate) fn information_under(
        &self,
        readings: &[f64],
        ln_posterior: Vec<f64>,
    ) -> Result<Vec<Option<f64>>> {
        let set = Whitened::of(&self.model, &self.reporting(readings)?)?;
        let likely = ln_posterior
            .into_iter()
            .enumerate()
            .filter(|own| own.1 > LEAST_LN_POSTERIOR);
        let likely = Vec::from_iter(likely.map(|(location, log)| (location, log.exp())));
        let bits = |sensor: usize| {
            let column = set.next_column(sensor)?;
            self.bits(
                likely
                    .iter()
                    .map(|&(location, share)| (column[location], share))
                    .collect(),
            )
        };
        (0..readings.len())
            .map(|sensor| readings[sensor].is_nan().then(|| bits(sensor)).transpose())
            .collect()
    }

    /// The entropy of a mixture of unit Gaussians, given as levels and shares, less that of one.
    fn bits(&self, mut parts: Vec<(f64, f64)>) -> Result<f64> {
        let (device, lanes) = (&self.model.device, self.model.device.limits().lanes::<F>());
        parts.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Closing a wide gap leaves the entropy as it is, and bounds the number of steps.
        let levels = Vec::from_iter(parts.iter().scan((parts[0].0, 0.0), |(last, level), part| {
            (*level, *last) = (*level + (part.0 - *last).min(2.0 * REACH), part.0);
            Some(*level)
        }));
        let steps = ((levels[levels.len() - 1] + 2.0 * REACH) / STEP) as usize;
        let (mut points, mut windows, mut owners) = (Vec::new(), Vec::new(), Vec::new());
        for step in 0..=steps {
            let point = step as f64 * STEP - REACH;
            let [first, end] = [-REACH, REACH]
                .map(|offset| levels.partition_point(|&level| level < point + offset));
            for start in (first / lanes..end.div_ceil(lanes)).step_by(RUN) {
                points.push(F::narrow(point));
                windows.extend([start, end.div_ceil(lanes).min(start + RUN)].map(|at| at as u32));
                owners.push(step);
            }
        }
        let padded = |values: Vec<f64>| {
            DeviceArray::from_vec(
                device,
                values
                    .into_iter()
                    .chain(std::iter::repeat(0.0))
                    .take(parts.len().next_multiple_of(lanes))
                    .map(F::narrow)
                    .collect(),
            )
        };
        let levels = padded(levels)?;
        let shares = padded(parts.iter().map(|part| part.1).collect())?;
        let points = DeviceArray::from_vec(device, points)?;
        let windows = DeviceArray::from_vec(device, windows)?;
        let out = DeviceArray::<F>::uninit(device, owners.len())?;
        launch!(
            Launch::items(owners.len()).steps(RUN),
            device,
            kernel::mixture::<F>[lanes](
                levels.arg(),
                shares.arg(),
                points.arg(),
                windows.view(),
                out.arg(),
            )
        )?;
        let mut densities = vec![0.0; steps + 1];
        out.read(|sums| {
            owners
                .iter()
                .zip(sums)
                .for_each(|(&step, sum)| densities[step] += sum.widen() / TAU.sqrt())
        })?;
        let entropy: f64 = densities
            .iter()
            .filter(|&&density| density > 0.0)
            .map(|density| -STEP * density * density.log2())
            .sum();
        Ok((entropy - 0.5 * (TAU * E).log2()).max(0.0))
    }
}
