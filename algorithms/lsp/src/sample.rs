//! Simulated series, for demonstrations and benchmarks.

use crate::{Bootstrap, Frequencies, Params, Series};
use fastrand::Rng;
use scicube_core::math::random::normal_from;
use std::f64::consts::TAU;

/// A shape of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Workload {
    /// 100 curves of 50 to 600 nights, 240,000 frequencies, the highest peak of each.
    Survey,
    /// A weak signal in 280 nights, 50,000 frequencies, 1000 draws.
    Bootstrap,
    /// A million points a minute apart, five million frequencies, the whole spectrum.
    Space,
}

/// Series, how to search them, and the sinusoids that were put in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Simulation {
    /// Times are in days, and the noise is Gaussian.
    pub series: Vec<Series>,
    /// A regular grid.
    pub frequencies: Frequencies,
    /// The options that suit the workload.
    pub params: Params,
    /// Each series' frequency.
    pub true_frequencies: Vec<f64>,
    /// The amplitude in all of them.
    pub amplitude: f64,
}

impl Workload {
    /// The same seed gives the same simulation.
    pub fn simulate(self, seed: u64) -> Simulation {
        let rng = &mut Rng::with_seed(seed);
        let peak_only = Params {
            peaks: 1,
            keep_power: false,
            ..Params::default()
        };
        match self {
            Self::Survey => {
                let points = Vec::from_iter((0..100).map(|_| rng.usize(50..=600)));
                ground(rng, &points, 2000, 0.2, (1e-4, 1e-4, 240_000), peak_only)
            }
            Self::Bootstrap => {
                let params = Params {
                    bootstrap: Some(Bootstrap::Seeded { draws: 1000, seed }),
                    ..peak_only
                };
                ground(rng, &[280], 2000, 0.02, (5e-5, 1e-4, 50_000), params)
            }
            Self::Space => {
                let mut samples = Vec::from_iter(0..1_080_000);
                rng.shuffle(&mut samples);
                samples[..1_000_000].sort_unstable();
                let days = samples[..1_000_000]
                    .iter()
                    .map(|&sample| f64::from(sample) * 58.85 / 86_400.0);
                let time = days
                    .map(|day| 2_455_000.0 + day + 0.002 * (TAU * day / 365.25).sin())
                    .collect();
                let (frequency, amplitude) = (uniform(rng, 50.0, 600.0), 2e-5);
                Simulation {
                    series: vec![observe(rng, time, frequency, amplitude, (2e-4, 3e-4))],
                    frequencies: Frequencies::Regular {
                        first: 1.4e-4,
                        step: 1.4e-4,
                        count: 5_000_000,
                    },
                    params: Params {
                        peaks: 1,
                        ..Params::default()
                    },
                    true_frequencies: vec![frequency],
                    amplitude,
                }
            }
        }
    }
}

/// Curves of these many points, on random nights of the 240 in each year, over `days`.
pub(crate) fn ground(
    rng: &mut Rng,
    points: &[usize],
    days: u32,
    amplitude: f64,
    (first, step, count): (f64, f64, usize),
    params: Params,
) -> Simulation {
    let nights = Vec::from_iter((0..days).filter(|night| night % 365 < 240));
    let highest = (0.85 * step * count as f64).min(20.0);
    let star = |&points: &usize| {
        let mut time = Vec::from_iter((0..points).map(|_| {
            58_000.0 + f64::from(nights[rng.usize(..nights.len())]) + uniform(rng, 0.1, 0.4)
        }));
        time.sort_by(f64::total_cmp);
        let frequency = uniform(rng, 0.2, highest);
        (
            observe(rng, time, frequency, amplitude, (0.02, 0.08)),
            frequency,
        )
    };
    let (series, true_frequencies) = points.iter().map(star).unzip();
    Simulation {
        series,
        frequencies: Frequencies::Regular { first, step, count },
        params,
        true_frequencies,
        amplitude,
    }
}

/// 300 random times over so many `cycles` of a sinusoid, which is `ratio` times the noise, and the
/// 4001 frequencies nearest its own.
pub(crate) fn sinusoid(cycles: f64, ratio: f64) -> (Series, Frequencies) {
    let (rng, days) = (&mut Rng::with_seed(0), 1000.0);
    let mut time = Vec::from_iter((0..300).map(|_| days * rng.f64()));
    time.sort_by(f64::total_cmp);
    let (frequency, step, noise) = (cycles / days, 0.2 / days, 0.2 / ratio);
    let grid = Frequencies::Regular {
        first: frequency - 2000.0 * step,
        step,
        count: 4001,
    };
    (
        observe(rng, time, frequency, 0.2, (0.8 * noise, 1.2 * noise)),
        grid,
    )
}

/// The frequency and the amplitude of each mode of a δ Scuti star, in cycles a day and in magnitudes.
pub(crate) const PULSATIONS: [(f64, f64); 5] = [
    (11.83, 0.03),
    (17.26, 0.012),
    (12.07, 0.005),
    (6.42, 0.002),
    (21.9, 0.0006),
];

/// The first `modes` of those, at random times with a millimagnitude of noise, over up to 27 days.
pub(crate) fn pulsator(rng: &mut Rng, points: usize, modes: usize) -> Series {
    let days = (points as f64 / 30.0).min(27.0);
    let time = (0..points).map(|_| 59_000.0 + days * rng.f64()).collect();
    let mut star = observe(rng, time, PULSATIONS[0].0, PULSATIONS[0].1, (8e-4, 1.2e-3));
    for &(frequency, amplitude) in &PULSATIONS[1..modes] {
        let phase = rng.f64();
        for (value, time) in star.value.iter_mut().zip(&star.time) {
            *value += amplitude * (TAU * (frequency * time + phase)).sin();
        }
    }
    star
}

fn uniform(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}

fn observe(
    rng: &mut Rng,
    time: Vec<f64>,
    frequency: f64,
    amplitude: f64,
    errors: (f64, f64),
) -> Series {
    let phase = rng.f64();
    let error = Vec::from_iter(time.iter().map(|_| uniform(rng, errors.0, errors.1)));
    let value = |(t, error): (&f64, &f64)| {
        let normal = normal_from(|| rng.f64());
        15.0 + amplitude * (TAU * (frequency * (t - time[0]) + phase)).sin() + error * normal
    };
    let value = time.iter().zip(&error).map(value).collect();
    Series::new(time, value, Some(error))
}
