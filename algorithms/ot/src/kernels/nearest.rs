//! Simulated readings, and the location that each points to.

use super::{Columns, level};
use scicube_core::lanes::{any, indices, store};
use scicube_core::math::random::Draw;
use scicube_core::prelude::*;

/// Standard normal values: a row for each sensor, and a lane for each trial from `first`.
#[cube(launch)]
pub fn noise<F: Real, N: Size>(
    items: Items,
    out: &mut View2<Vector<F, N>>,
    key_low: u32,
    key_high: u32,
    first: usize,
) {
    let zero = Vector::<u32, N>::new(0u32);
    for item in items.start()..items.end() {
        let (_, sensor, vector) = items.position(item);
        let trials = indices::<u32, N>() + Vector::cast_from(first + vector * N::value());
        let counter = (trials, Vector::cast_from(sensor + 1), zero, zero);
        out[(sensor, vector)] = Draw::<N>::new((key_low, key_high), counter)
            .normals::<F>()
            .0;
    }
}

/// The best location so far and its score, by (sensors used − 1, trial).
#[derive(CubeType, CubeLaunch)]
pub struct Best<F: Real> {
    pub scores: View2<F>,
    pub locations: View2<u32>,
}

/// For each trial and each k, the j with the least penaltyⱼ + Σ (zⱼ − zᵢ − noise)² over the first k
/// sensors, where i is the trial's true location; of equal ones, the first. Column 0 has the penalties.
///
/// The long loop is over the vectors of j. Scores only grow with k, so a vector is left once it is
/// past the best score under all sensors.
#[cube(launch)]
pub fn nearest<F: Real, N: Size>(
    items: Items,
    columns: &Columns<F, N>,
    truths: &View1<usize>,
    noise: &View2<F>,
    best: &mut Best<F>,
) {
    let sensors = noise.len();
    for trial in items.start()..items.end() {
        let truth = truths[trial];
        if items.is_first_pass() {
            let mut own = level::<F, N>(columns, 0usize, truth).extract(0usize);
            for sensor in 0..sensors {
                own = fma(noise[(sensor, trial)], noise[(sensor, trial)], own);
                // The margin lets in the true location, however its score rounds.
                best.scores[(sensor, trial)] = own * F::new(1.001) + F::new(0.001);
                best.locations[(sensor, trial)] = truth as u32;
            }
        }
        for strip in items.loop_start()..items.loop_end() {
            let bound = Vector::<F, N>::new(best.scores[(sensors - 1, trial)]);
            let mut score = columns[(0, strip)];
            let mut sensor = 0usize;
            while sensor < sensors && any::<N>(score.less_than(&bound)) {
                let gap = columns[(sensor + 1, strip)]
                    - level::<F, N>(columns, sensor + 1, truth)
                    - Vector::new(noise[(sensor, trial)]);
                score = fma(gap, gap, score);
                if any::<N>(score.less_than(&Vector::new(best.scores[(sensor, trial)]))) {
                    let (least, lane) = least_lane::<F, N>(score, best.scores[(sensor, trial)]);
                    best.scores[(sensor, trial)] = least;
                    best.locations[(sensor, trial)] = (strip * N::value() + lane) as u32;
                }
                sensor += 1;
            }
        }
    }
}

/// The least value under `bound` and its lane; of equal ones, the first.
#[cube]
pub fn least_lane<F: Real, N: Size>(vector: Vector<F, N>, bound: F) -> (F, usize) {
    let mut values = Array::<F>::new(N::value());
    store::<F, N>(values.as_mut_slice(), 0usize, vector);
    let mut least = bound;
    let mut place = 0usize;
    for lane in 0..N::value() {
        place = select(values[lane] < least, lane, place);
        least = select(values[lane] < least, values[lane], least);
    }
    (least, place)
}
