//! Simulated radio maps and surveys, for demonstrations and benchmarks.

use crate::numbers::distance;
use crate::{RadioMap, Survey};
use fastrand::Rng;
use scicube_core::math::random::normal_from;

/// In metres.
const WIDTH: f64 = 4000.0;
const SMOOTHING: f64 = 150.0;

/// White noise on a square grid, smoothed by a Gaussian and scaled to a deviation of 6.
fn shadowing(rng: &mut Rng, side: usize) -> Vec<f64> {
    let sigma = SMOOTHING * side as f64 / WIDTH;
    let reach = (4.0 * sigma).ceil() as usize;
    let taps = Vec::from_iter(
        (0..=2 * reach).map(|tap| (-0.5 * ((tap as f64 - reach as f64) / sigma).powi(2)).exp()),
    );
    let padded = side + 2 * reach;
    let norm = taps.iter().map(|tap| tap * tap).sum::<f64>();
    let white = Vec::from_iter((0..padded * padded).map(|_| normal_from(|| rng.f64())));
    let smoothed = |values: &[f64], stride: usize| {
        taps.iter()
            .zip(values.iter().step_by(stride))
            .map(|(tap, value)| tap * value)
            .sum::<f64>()
    };
    let across = Vec::from_iter(
        (0..padded * side).map(|at| smoothed(&white[at / side * padded + at % side..], 1)),
    );
    (0..side * side)
        .map(|at| 6.0 / norm * smoothed(&across[at..], side))
        .collect()
}

/// `side` × `side` locations over 4 km, and sensors at random, with 0.5 to 2.5 dB of noise.
///
/// A level is 16 − 30·log₁₀(distance, at least 30 m) dB plus 6 dB of smooth shadowing, with a floor of
/// −80. If `is_correlated`, the noise of sensors d apart has a correlation of 0.6·e^(−d/600 m).
pub fn town(side: usize, sensors: usize, is_correlated: bool, seed: u64) -> RadioMap {
    let rng = &mut Rng::with_seed(seed);
    let locations = Vec::from_iter((0..side * side).map(|at| {
        let [x, y] = [at % side, at / side].map(|cell| (cell as f64 + 0.5) * WIDTH / side as f64);
        [x, y, 0.0]
    }));
    let sites = Vec::from_iter((0..sensors).map(|_| [WIDTH * rng.f64(), WIDTH * rng.f64(), 0.0]));
    let noises = Vec::from_iter((0..sensors).map(|_| 0.5 + 2.0 * rng.f64()));
    let shadows = Vec::from_iter((0..sensors).map(|_| shadowing(rng, side)));
    let level = |location: usize, sensor: usize| {
        16.0 - 30.0
            * distance(&locations[location], &sites[sensor])
                .max(30.0)
                .log10()
            + shadows[sensor][location]
    };
    let correlation = |a: usize, b: usize| {
        if a == b {
            1.0
        } else {
            f64::from(is_correlated) * 0.6 * (-distance(&sites[a], &sites[b]) / 600.0).exp()
        }
    };
    let means = (0..locations.len())
        .map(|location| Vec::from_iter((0..sensors).map(|sensor| level(location, sensor))))
        .collect();
    let covariance = (0..sensors)
        .map(|a| Vec::from_iter((0..sensors).map(|b| noises[a] * noises[b] * correlation(a, b))))
        .collect();
    RadioMap {
        floor: Some(-80.0),
        locations: Some(locations),
        sensors: Some(sites),
        ..RadioMap::new(means, covariance)
    }
}

/// The standard deviations, in dB, of what changes between visits to a location, and within one.
pub(crate) const VISIT: f64 = 3.0;
pub(crate) const REPEAT: f64 = 1.5;

/// `side` × `side` locations 3 m apart, and sensors at random on a ceiling 3 m above them.
/// A level is −40 − 30·log₁₀(distance) dB, with 1.5 dB of noise.
pub fn building(side: usize, sensors: usize, seed: u64) -> RadioMap {
    let rng = &mut Rng::with_seed(seed);
    let width = 3.0 * side as f64;
    let locations = Vec::from_iter(
        (0..side * side).map(|at| [at % side, at / side, 0].map(|cell| 3.0 * cell as f64)),
    );
    let sites = Vec::from_iter((0..sensors).map(|_| [width * rng.f64(), width * rng.f64(), 3.0]));
    let levels = |place: &[f64; 3]| {
        Vec::from_iter(
            sites
                .iter()
                .map(|site| -40.0 - 30.0 * distance(place, site).log10()),
        )
    };
    let variances =
        |a: usize| Vec::from_iter((0..sensors).map(|b| f64::from(a == b) * REPEAT * REPEAT));
    let map = RadioMap::new(
        locations.iter().map(levels).collect(),
        (0..sensors).map(variances).collect(),
    );
    RadioMap {
        locations: Some(locations),
        sensors: Some(sites),
        ..map
    }
}

/// One day's survey of a map, with `repeats` samples at each location. Beside the map's own variances,
/// each level is off by 3 dB for the whole visit. A level below the map's floor is not heard.
pub fn visit(map: &RadioMap, repeats: usize, seed: u64) -> Survey {
    let mut rng = Rng::with_seed(seed);
    let mut normal = || normal_from(|| rng.f64());
    let mut rows = Vec::new();
    for means in map.means.iter() {
        let today = Vec::from_iter(means.iter().map(|mean| mean + VISIT * normal()));
        for _ in 0..repeats {
            let reading = |(sensor, level): (usize, &f64)| {
                let level = level + map.covariance[sensor][sensor].sqrt() * normal();
                if level < map.floor.unwrap_or(f64::MIN) {
                    f64::NAN
                } else {
                    level
                }
            };
            rows.push(Vec::from_iter(today.iter().enumerate().map(reading)));
        }
    }
    Survey {
        locations: (0..rows.len()).map(|row| row / repeats).collect(),
        readings: rows.into_iter().collect(),
        positions: map.locations.clone(),
        in_degrees: map.in_degrees,
    }
}
