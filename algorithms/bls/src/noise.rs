//! White noise plus an Ornstein-Uhlenbeck process, which stands for granulation and for systematics.

use crate::kernels::noise::{SERIES, Step, innovations};
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Records};
use scicube_core::statistics::median;
use scicube_core::{Result, launch};

/// The models that one launch tries.
const MODELS: usize = 64;
/// The filter starts afresh after so many bins, so that a long curve is shared among units.
const LONGEST_RUN: usize = 1024;
/// What red noise must gain in −2 ln L, for its two parameters.
const RED_PENALTY: f64 = 5.0;
/// Data with no noise at all are given this share of their errors' variance.
const LEAST_WHITE: f64 = 1e-8;

/// The covariance white/wᵢ·δᵢⱼ + variance·exp(−|tᵢ − tⱼ|/timescale), for points of weight w.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Noise {
    pub white: f64,
    pub variance: f64,
    pub timescale: f64,
}

/// One step of the Kalman filter, as in [`innovations`].
#[derive(Clone, Copy)]
pub(crate) struct Update {
    pub decay: f64,
    pub gain: f64,
    /// 1/S
    pub precision: f64,
}

impl Update {
    /// The innovation of a value. `mean` carries the red noise from point to point, and starts at 0.
    #[inline]
    pub fn innovation(&self, value: f64, mean: &mut f64) -> f64 {
        let innovation = value - self.decay * *mean;
        *mean = self.decay * *mean + self.gain * innovation;
        innovation
    }
}

impl Noise {
    /// The filter for points (time, weight) in time order.
    pub fn updates(self, points: impl Iterator<Item = (f64, f64)>) -> impl Iterator<Item = Update> {
        let (mut before, mut uncertainty) = (f64::MIN, self.variance);
        let (mut step, mut decay) = (0.0, 0.0);
        points.map(move |(time, weight)| {
            // Most steps are one cadence long.
            if self.variance > 0.0 && (time - before - step).abs() > 1e-4 * (time - before) {
                step = time - before;
                decay = (-step / self.timescale).exp();
            }
            before = time;
            let white = self.white / weight;
            let predicted = self.variance + decay * decay * (uncertainty - self.variance);
            let precision = 1.0 / (predicted + white);
            uncertainty = predicted * white * precision;
            Update {
                decay,
                gain: predicted * precision,
                precision,
            }
        })
    }

    /// Replaces values y by C⁻¹y. The sum of those under a transit is its matched filter.
    pub fn solve(self, time: &[f64], weight: &[f64], values: &mut [f64]) {
        if self.variance == 0.0 {
            let white = self.white.recip();
            return values
                .iter_mut()
                .zip(weight)
                .for_each(|(value, weight)| *value *= weight * white);
        }
        let updates =
            Vec::from_iter(self.updates(time.iter().copied().zip(weight.iter().copied())));
        let mut mean = 0.0;
        for (value, update) in values.iter_mut().zip(&updates) {
            *value = update.precision * update.innovation(*value, &mut mean);
        }
        let mut later = 0.0;
        for (value, update) in values.iter_mut().zip(&updates).rev() {
            *value -= update.gain * later;
            later = update.decay * (*value + later);
        }
    }

    /// The likeliest of up to [`SERIES`] series of residuals, each with a penalty on its −2 ln L, and its noise.
    pub fn fit<F: Real>(
        device: &Device,
        time: &[f64],
        weight: &[f64],
        series: &[(Vec<f64>, f64)],
    ) -> Result<(usize, Self)> {
        let likelihood = Likelihood::<F>::new(device, time, weight, series)?;
        // The variance that the process gains in a step, in units of the white noise's.
        let coarse = |k: usize| match k % 16 {
            0 => (0.0, 1.0),
            level => (
                2f64.powi(level as i32 - 11),
                0.025 * 4f64.powi(k as i32 / 16),
            ),
        };
        let mut best = likelihood.best(std::array::from_fn(coarse), 0..series.len())?;
        let (growth, timescale) = best.model;
        if growth > 0.0 {
            let fine = |k: usize| {
                let [across, along] = [k % 8, k / 8].map(|place| (place as f64 - 3.5) / 3.5);
                (growth * across.exp2(), timescale * (1.5 * along).exp2())
            };
            best = likelihood.best(std::array::from_fn(fine), best.series..best.series + 1)?;
        }
        let white = best.white.max(LEAST_WHITE);
        let noise = Self {
            white,
            variance: white * likelihood.amplitude(best.model) / likelihood.usual_weight,
            timescale: best.model.1,
        };
        Ok((best.series, noise))
    }
}

/// Series on the device, in units of a usual bin's error.
struct Likelihood<'a, F: Real> {
    runs: Records<(u32, u32)>,
    steps: Records<Step<F>>,
    values: DeviceArray<F>,
    series: &'a [(Vec<f64>, f64)],
    usual_step: f64,
    usual_weight: f64,
}

struct Best {
    series: usize,
    model: (f64, f64),
    white: f64,
}

impl<'a, F: Real> Likelihood<'a, F> {
    fn new(
        device: &Device,
        time: &[f64],
        weight: &[f64],
        series: &'a [(Vec<f64>, f64)],
    ) -> Result<Self> {
        let elapsed = |bin: usize| time[bin] - time[bin.saturating_sub(1)];
        let usual_weight = median(&mut weight.to_vec());
        let step = |bin: usize| Step {
            elapsed: F::narrow(elapsed(bin)),
            variance: F::narrow((usual_weight / weight[bin]).clamp(1e-12, 1e12)),
        };
        let run = time.len().div_ceil(time.len().div_ceil(LONGEST_RUN));
        let runs = (0..time.len())
            .step_by(run)
            .map(|first| (first as u32, time.len().min(first + run) as u32));
        let scale = usual_weight.sqrt();
        let values = DeviceArray::filled_by(device, time.len() * SERIES, |values| {
            for (bin, row) in values.chunks_mut(SERIES).enumerate() {
                row.fill(F::narrow(0.0));
                for (value, (own, _)) in row.iter_mut().zip(series) {
                    *value = F::narrow((scale * own[bin]).clamp(-1e12, 1e12));
                }
            }
        })?;
        Ok(Self {
            runs: Records::new(device, &Vec::from_iter(runs))?,
            steps: Records::new(device, &Vec::from_iter((0..time.len()).map(step)))?,
            values,
            series,
            usual_step: median(&mut Vec::from_iter((0..time.len()).map(elapsed))).max(1e-6),
            usual_weight,
        })
    }

    fn amplitude(&self, (growth, timescale): (f64, f64)) -> f64 {
        growth / -(-2.0 * self.usual_step / timescale).exp_m1()
    }

    /// The white noise's own scale has a closed form, so −2 ln L = n·ln(Σe²/S) + Σ ln S.
    fn best(&self, models: [(f64, f64); MODELS], among: std::ops::Range<usize>) -> Result<Best> {
        let device = self.values.device();
        let lanes = device.limits().lanes::<F>();
        let (runs, bins, vectors) = (self.runs.len(), self.steps.len(), MODELS / lanes);
        let rows = [
            models.map(|model| self.amplitude(model)),
            models.map(|model| model.1.recip()),
        ];
        let rows = DeviceArray::<F>::from_f64(device, rows.concat())?;
        let sums = DeviceArray::<F>::uninit(device, runs * (SERIES + 1) * MODELS)?;
        launch!(
            Launch::grid([runs, vectors]).steps(LONGEST_RUN * SERIES),
            device,
            innovations::<F>[lanes](
                self.runs.view(),
                self.steps.view(),
                self.values.view_as([bins, SERIES]),
                rows.view_as([2, vectors]),
                sums.view_as([runs, SERIES + 1, vectors]),
            )
        )?;
        let sums = sums.to_f64()?;
        let total = |row: usize, model: usize| -> f64 {
            sums[row * MODELS + model..]
                .iter()
                .step_by((SERIES + 1) * MODELS)
                .sum()
        };
        let trials = among.flat_map(|series| (0..MODELS).map(move |model| (series, model)));
        let judged = trials.map(|(series, model)| {
            let white = total(series, model) / bins as f64;
            let cost = bins as f64 * white.max(LEAST_WHITE).ln()
                + total(SERIES, model)
                + self.series[series].1
                + if models[model].0 > 0.0 {
                    RED_PENALTY
                } else {
                    0.0
                };
            let model = models[model];
            (
                cost,
                Best {
                    series,
                    model,
                    white,
                },
            )
        });
        let least = judged.min_by(|a, b| a.0.total_cmp(&b.0));
        Ok(least.expect("there is a series").1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn solve_inverts_the_covariance() {
        let noise = Noise {
            white: 2.0,
            variance: 0.7,
            timescale: 0.4,
        };
        let time = [0.0, 0.1, 0.2, 0.2, 0.9, 1.0, 5.0];
        let weight = [1.0, 2.0, 0.5, 1.0, 3.0, 1.0, 1.0];
        let values = [0.3, -1.0, 2.0, 0.5, 0.1, -0.4, 1.0];
        let mut solved = values;
        noise.solve(&time, &weight, &mut solved);
        for i in 0..time.len() {
            let red = |j: usize| {
                noise.variance * (-(time[i] - time[j]).abs() / noise.timescale).exp() * solved[j]
            };
            let product =
                noise.white / weight[i] * solved[i] + (0..time.len()).map(red).sum::<f64>();
            assert!((product - values[i]).abs() < 1e-12, "{i}: {product}");
        }
    }
}
