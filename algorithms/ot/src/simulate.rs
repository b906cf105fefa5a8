//! The true accuracy of a set, by simulation.

use crate::kernels::nearest as kernel;
use crate::limits::MOST_TRIALS;
use crate::model::Model;
use crate::network::Network;
use crate::numbers::{distance, narrow_into};
use crate::whitening::Whitened;
use rayon::prelude::*;
use scicube_core::math::random::HostDraw;
use scicube_core::prelude::{DeviceArray, Launch, Real, Watch};
use scicube_core::{Result, check_count, launch};
use serde::Serialize;
use std::ops::Range;

/// Trials times sensors, at once.
pub(crate) const BATCH: usize = 1 << 21;

/// An estimated mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its standard error.
    pub standard_error: f64,
}

impl Estimate {
    pub(crate) fn from_sums(count: usize, sum: f64, squares: f64) -> Self {
        let (count, mean) = (count as f64, sum / count as f64);
        Self {
            mean,
            standard_error: ((squares / count - mean * mean).max(0.0) / (count - 1.0)).sqrt(),
        }
    }
}

/// How well the most probable location matches the true one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// The share of trials in which it is the true one.
    pub hit_rate: Estimate,
    /// Its distance from the true one, if the map has coordinates.
    pub error_distance: Option<Estimate>,
}

/// The outcome of trials: readings drawn from the model, or a survey's held-out samples.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Simulation {
    /// With the first 0, 1, 2 and so on of the sensors; the last is with all.
    pub prefixes: Vec<Accuracy>,
    /// With all of them, the hit rate at each location; NaN where no trial fell.
    pub by_location: Vec<f64>,
    /// Likewise the mean error distance, if the map has coordinates.
    pub error_by_location: Option<Vec<f64>>,
}

impl Simulation {
    /// `places` has each location's trials, hits and sum of error distances.
    pub(crate) fn new(model: &Model<'_>, prefixes: Vec<Accuracy>, places: &[[f64; 3]]) -> Self {
        let mean = |part: usize| places.iter().map(|own| own[part] / own[0]).collect();
        Self {
            prefixes,
            by_location: mean(1),
            error_by_location: model.positions.is_some().then(|| mean(2)),
        }
    }
}

impl<F: Real> Network<'_, F> {
    /// Each trial draws a location from the prior, and readings from the map's means and covariance.
    /// For a survey, [`Scoring`](crate::Scoring) tells what new readings will get.
    ///
    /// A trial's draws depend only on its number and the seed. Ties go to the first location.
    pub fn simulate(
        &self,
        sensors: &[usize],
        trials: usize,
        seed: u64,
        watch: &Watch,
    ) -> Result<Simulation> {
        check_count("the number of trials", trials, 2..=MOST_TRIALS)?;
        self.simulate_range(sensors, 0..trials, seed, watch)
    }

    pub(crate) fn simulate_range(
        &self,
        sensors: &[usize],
        trials: Range<usize>,
        seed: u64,
        watch: &Watch,
    ) -> Result<Simulation> {
        let model = &self.model;
        let count = sensors.len();
        let key = [seed as u32, (seed >> 32) as u32];
        let set = Whitened::of(model, sensors)?;
        let columns = model.upload::<F>(count + 1, |column, out| {
            match column {
                0 => narrow_into(out, model.penalties()),
                _ => narrow_into(out, set.column(column - 1).iter().copied()),
            }
            Ok(())
        })?;
        let running = Vec::from_iter(model.prior.iter().scan(0.0, |sum, share| {
            *sum += share;
            Some(*sum)
        }));
        let truth = |trial: usize| {
            let share = HostDraw::new(key, [trial as u32, 0, 0, 0]).uniform::<f64>()
                * running[running.len() - 1];
            running
                .partition_point(|&sum| sum <= share)
                .min(running.len() - 1) as u32
        };
        let likeliest = model.likeliest as u32;
        let (mut sums, mut visits) = (vec![[0.0; 3]; count + 1], vec![[0.0; 3]; model.locations()]);
        let at_once = BATCH
            .min(model.device.limits().batch_len(16))
            .div_ceil(count.max(1));
        for first in trials.clone().step_by(at_once) {
            let end = trials.end.min(first + at_once);
            let [from, to] =
                [first, end].map(|trial| (trial - trials.start) as f64 / trials.len() as f64);
            watch.report(from)?;
            let trials = (first..end).into_par_iter().with_min_len(4096);
            let truths: Vec<_> = trials.map(truth).collect();
            let winners = if count > 0 {
                self.winners(&columns, count, &truths, key, first, &watch.stage(from, to))?
            } else {
                Vec::new()
            };
            for (trial, &truth) in truths.iter().enumerate() {
                let own = &winners[trial * count..][..count];
                let outcome = |winner: u32| {
                    let positions = model.positions.as_ref().filter(|_| winner != truth);
                    let error =
                        positions.map(|own| distance(&own[winner as usize], &own[truth as usize]));
                    (f64::from(winner == truth), error.unwrap_or(0.0))
                };
                for (sums, &winner) in sums.iter_mut().zip([likeliest].iter().chain(own)) {
                    let (hit, error) = outcome(winner);
                    *sums = [sums[0] + hit, sums[1] + error, sums[2] + error * error];
                }
                let (hit, error) = outcome(*own.last().unwrap_or(&likeliest));
                let place = &mut visits[truth as usize];
                *place = [place[0] + 1.0, place[1] + hit, place[2] + error];
            }
        }
        let accuracy = |[hits, errors, squares]: [f64; 3]| Accuracy {
            hit_rate: Estimate::from_sums(trials.len(), hits, hits),
            error_distance: model
                .map
                .locations
                .is_some()
                .then(|| Estimate::from_sums(trials.len(), errors, squares)),
        };
        Ok(Simulation::new(
            model,
            sums.into_iter().map(accuracy).collect(),
            &visits,
        ))
    }

    /// For each trial from `first`, the location found by each prefix of the sensors.
    fn winners(
        &self,
        columns: &DeviceArray<F>,
        sensors: usize,
        truths: &[u32],
        [key_low, key_high]: [u32; 2],
        first: usize,
        watch: &Watch,
    ) -> Result<Vec<u32>> {
        let (device, pitch) = (&self.model.device, self.model.pitch::<F>());
        let lanes = device.limits().lanes::<F>();
        let vectors = truths.len().div_ceil(lanes) | 1;
        let noise = DeviceArray::<F>::uninit(device, sensors * vectors * lanes)?;
        let truths = DeviceArray::from_slice(device, truths)?;
        launch!(
            Launch::grid([sensors, vectors]),
            device,
            kernel::noise::<F>[lanes](noise.view_as([sensors, vectors]), key_low, key_high, first)
        )?;
        let least = DeviceArray::<F>::uninit(device, noise.len())?;
        let winners = DeviceArray::<u32>::uninit(device, noise.len())?;
        let shape = [sensors, vectors * lanes];
        let work = Launch::items(truths.len())
            .steps(sensors)
            .long_loop(pitch, 4 * sensors + 2);
        launch!(
            work.watch(watch),
            device,
            kernel::nearest::<F>[lanes](
                columns.view_as([sensors + 1, pitch]),
                truths.view(),
                noise.view_as(shape),
                kernel::BestLaunch::new(least.view_as(shape), winners.view_as(shape)),
            )
        )?;
        winners.read(|rows| {
            let mut by_trial = Vec::with_capacity(truths.len() * sensors);
            for trial in 0..truths.len() {
                by_trial.extend((0..sensors).map(|sensor| rows[sensor * vectors * lanes + trial]));
            }
            by_trial
        })
    }
}
