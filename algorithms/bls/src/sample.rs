//! Simulated light curves with one transiting planet, for demonstrations and benchmarks.

use crate::grid::central_duration;
use crate::{Ephemeris, Grid, LightCurve};
use fastrand::Rng;
use scicube_core::math::random::normal_from;

/// A kind of observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Survey {
    /// One sector at 2 minutes: 18,500 points over 27 days, 29,000 periods.
    Tess,
    /// Four years at 30 minutes: 65,000 points, 18,000 periods.
    Kepler,
    /// 600 nights out of 1000, 180,000 periods.
    Ground,
}

/// A light curve, a grid to search it on, and the planet that was put in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Simulation {
    /// Flux 1 with trapezoidal transits and Gaussian noise.
    pub curve: LightCurve,
    /// Periods and durations that suit it, in days.
    pub grid: Grid,
    /// The transits; the duration is taken at half depth.
    pub ephemeris: Ephemeris,
    /// Their depth.
    pub depth: f64,
}

impl Simulation {
    /// With at most so many points, and so many periods in a `range`: even in the cube root of
    /// the frequency, and shifted to hold the true one.
    pub(crate) fn thinned(self, points: usize, periods: usize, range: [f64; 2]) -> Self {
        let len = self.curve.len();
        let rows = Vec::from_iter((0..points.min(len)).map(|row| row * len / points.min(len)));
        let [high, low, own] =
            [range[0], range[1], self.ephemeris.period].map(|p| p.recip().cbrt());
        let step = (high - low) / periods as f64;
        let period = |k| (high - (high - own) % step - k as f64 * step).powi(-3);
        Self {
            curve: self.curve.select(&rows),
            grid: Grid::new((0..periods).map(period).collect(), self.grid.durations),
            ..self
        }
    }
}

impl Survey {
    /// The same seed gives the same simulation.
    pub fn simulate(self, seed: u64) -> Simulation {
        let rng = &mut Rng::with_seed(seed);
        match self {
            Self::Tess => {
                let cadence = 2.0 / 1440.0;
                let seen = |x: &f64| !(13.1..14.3).contains(x) && rng.f64() >= 0.02;
                let time = (0..(27.4 / cadence) as usize)
                    .map(|k| k as f64 * cadence)
                    .filter(seen);
                let time = time.map(|x| 2_458_325.3 + x).collect();
                let grid = Grid::new(
                    even_in_frequency(0.5, 13.5, 0.05 / (27.4 * 27.4)),
                    vec![0.05, 0.10, 0.15, 0.20, 0.25, 0.33],
                );
                observe(rng, time, grid, [3.6913, 0.11, 6e-4, 1e-3])
            }
            Self::Kepler => {
                let cadence = 0.020_433_65;
                let seen = |x: &f64| x % 93.0 < 90.0 && x % 31.0 < 30.0 && rng.f64() >= 0.03;
                let time = (0..(1459.0 / cadence) as usize)
                    .map(|k| k as f64 * cadence)
                    .filter(seen);
                let time = time.map(|x| 2_454_964.5 + x).collect();
                let grid = Grid::new(
                    keplerian(20.0, 100.0, 1459.0 * 2.0),
                    vec![0.12, 0.18, 0.24, 0.36, 0.48],
                );
                observe(rng, time, grid, [41.3721, 0.25, 1.2e-4, 2e-4])
            }
            Self::Ground => {
                let mut nights: Vec<u32> = (0..1000).filter(|night| night % 365 < 240).collect();
                rng.shuffle(&mut nights);
                nights[..600].sort_unstable();
                let time = nights[..600]
                    .iter()
                    .map(|&night| 58_000.0 + f64::from(night) + 0.3 * rng.f64())
                    .collect();
                let grid = Grid::new(
                    keplerian(0.5, 10.0, 970.0 * 6.0),
                    vec![0.04, 0.06, 0.09, 0.13],
                );
                observe(rng, time, grid, [1.83417, 0.09, 0.03, 0.01])
            }
        }
    }
}

/// `points` uneven times over 12 days, searched at about `periods` periods.
pub(crate) fn short(points: usize, periods: usize, seed: u64) -> Simulation {
    let rng = &mut Rng::with_seed(seed);
    let time = (0..points)
        .map(|k| 2_459_000.0 + 12.0 * (k as f64 + 0.4 * rng.f64()) / points as f64)
        .collect();
    let grid = Grid::new(
        even_in_frequency(1.0, 4.0, 0.75 / periods as f64),
        vec![0.1, 0.17, 0.3],
    );
    observe(rng, time, grid, [2.3, 0.2, 0.01, 2e-3])
}

/// 3000 random times over so many `cycles` of a planet, searched at the 301 periods nearest its own.
pub(crate) fn long(cycles: f64) -> Simulation {
    let (rng, period) = (&mut Rng::with_seed(0), 2.3);
    let mut time = Vec::from_iter((0..3000).map(|_| 2_450_000.0 + cycles * period * rng.f64()));
    time.sort_by(f64::total_cmp);
    let periods = (-150..=150).map(|step| period / (1.0 + 0.02 * f64::from(step) / cycles));
    let grid = Grid::new(periods.collect(), vec![0.1, 0.17, 0.3]);
    observe(rng, time, grid, [period, 0.2, 0.01, 2e-3])
}

fn even_in_frequency(shortest: f64, longest: f64, step: f64) -> Vec<f64> {
    let count = ((1.0 / shortest - 1.0 / longest) / step) as usize + 1;
    (0..count)
        .map(|k| 1.0 / (1.0 / shortest - k as f64 * step))
        .collect()
}

fn keplerian(shortest: f64, longest: f64, oversampled_span: f64) -> Vec<f64> {
    let step = central_duration(1.0, 1.0) / (3.0 * oversampled_span);
    even_in_frequency(shortest.cbrt(), longest.cbrt(), step)
        .iter()
        .map(|root| root.powi(3))
        .collect()
}

/// Ingress and egress each take this share of the duration.
const INGRESS: f64 = 0.1;

fn observe(
    rng: &mut Rng,
    time: Vec<f64>,
    grid: Grid,
    [period, duration, depth, noise]: [f64; 4],
) -> Simulation {
    let ephemeris = Ephemeris::new(period, duration, time[0] + period * (0.2 + 0.6 * rng.f64()));
    let error: Vec<f64> = time
        .iter()
        .map(|_| noise * (0.9 + 0.2 * rng.f64()))
        .collect();
    let flux = |(&time, error): (&f64, &f64)| {
        let covered = 0.5 + (0.5 - ephemeris.offset(time).abs() / duration) / INGRESS;
        let normal = normal_from(|| rng.f64());
        1.0 - depth * covered.clamp(0.0, 1.0) + error * normal
    };
    let flux = time.iter().zip(&error).map(flux).collect();
    Simulation {
        curve: LightCurve::new(time, flux, Some(error)),
        grid,
        ephemeris,
        depth,
    }
}
