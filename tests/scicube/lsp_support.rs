//! Simulated series for the tests of solutions and modes.

use fastrand::Rng;
use scicube::lsp::*;
use scicube::math::random::normal_from;
use scicube::{Device, Watch};
use std::f64::consts::TAU;

pub fn normal(rng: &mut Rng) -> f64 {
    normal_from(|| rng.f64())
}

/// On random nights of the 240 in each year, over 1000 days.
pub fn seasons(rng: &mut Rng, points: usize) -> Vec<f64> {
    let night = |_| 58_000.1 + f64::from(365 * rng.u32(..3) + rng.u32(..240)) + 0.3 * rng.f64();
    let mut time = Vec::from_iter((0..points).map(night));
    time.sort_by(f64::total_cmp);
    time
}

pub fn evenly(points: u32, step: f64) -> Vec<f64> {
    (0..points).map(|k| f64::from(k) * step).collect()
}

/// Sinusoids, each given as its frequency, amplitude and phase at the first time, in white noise.
pub fn observed(rng: &mut Rng, time: Vec<f64>, modes: &[[f64; 3]], noise: f64) -> Series {
    let value = |t: &f64| {
        let wave = |[f, a, phase]: &[f64; 3]| a * (TAU * f * (t - time[0]) + phase).sin();
        10.0 + modes.iter().map(wave).sum::<f64>() + noise * normal(rng)
    };
    let (value, error) = (time.iter().map(value).collect(), vec![noise; time.len()]);
    Series::new(time, value, Some(error))
}

/// Adds a damped random walk of this deviation and time scale.
pub fn with_walk(rng: &mut Rng, mut series: Series, deviation: f64, scale: f64) -> Series {
    let (mut level, mut before) = (normal(rng), series.time[0]);
    for (value, &time) in series.value.iter_mut().zip(&series.time) {
        let kept = ((before - time) / scale).exp();
        level = kept * level + (1.0 - kept * kept).sqrt() * normal(rng);
        *value += deviation * level;
        before = time;
    }
    series
}

/// Without the spectra.
pub fn search(
    series: &[Series],
    automatic: Automatic,
    change: impl FnOnce(&mut Params),
) -> Vec<Periodogram> {
    let mut params = Params {
        keep_power: false,
        ..Params::default()
    };
    change(&mut params);
    let frequencies = Frequencies::Automatic(automatic);
    let mut plan = Plan::<f32>::new(&Device::auto().unwrap(), &frequencies, &params).unwrap();
    let found = plan.run(series, &Watch::default()).unwrap();
    found.into_iter().map(Result::unwrap).collect()
}

pub fn best(found: &Periodogram) -> &Sinusoid {
    &found.solution.as_ref().unwrap().sinusoid
}

pub fn share<T>(items: &[T], holds: impl Fn(usize, &T) -> bool) -> f64 {
    let count = items
        .iter()
        .enumerate()
        .filter(|(place, item)| holds(*place, item))
        .count();
    count as f64 / items.len() as f64
}
