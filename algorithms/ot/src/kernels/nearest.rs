//! Simulated readings, and the location that each points to.

use scicube_core::lanes::{any, indices, store};
use scicube_core::math::random::Draw;
use scicube_core::prelude::*;

/// Standard normal values: a row for each sensor, and a lane for each trial from `first`.
#[cube(launch)]
pub fn noise<F: Real, N: Size>(
    items: Items,
    out: &mut Buffer<Vector<F, N>>,
    key_low: u32,
    key_high: u32,
    first: u32,
) {
    for item in items.start()..items.end() {
        let (_, sensor, at) = items.position(item);
        let (trials, zero) = (
            indices::<u32, N>() + Vector::new(first + (at * N::value()) as u32),
            Vector::<u32, N>::new(0u32),
        );
        let (value, _) = Draw::<N>::new(
            (key_low, key_high),
            (trials, Vector::new(sensor as u32 + 1), zero, zero),
        )
        .normals::<F>();
        out[item] = value;
    }
}

/// For each trial and each k, the j with the least penaltyⱼ + Σ (zⱼ − zᵢ − noise)² over the first k
/// sensors, where i is the trial's true location; of equal ones, the first. Column 0 has the penalties.
///
/// Results have a row for each k. A pass takes the vectors `from..to`. Scores only grow with k, so a vector is left once it is past the true location's last.
#[cube(launch)]
pub fn nearest<F: Real, N: Size>(
    items: Items,
    columns: &Buffer<Vector<F, N>>,
    levels: &Buffer<F>,
    truths: &Buffer<u32>,
    noise: &Buffer<F>,
    least: &mut Buffer<F>,
    winners: &mut Buffer<u32>,
    sensors: u32,
    pitch: u32,
    noise_pitch: u32,
    from: u32,
    to: u32,
) {
    let (sensors, pitch, noise_pitch) = (sensors as usize, pitch as usize, noise_pitch as usize);
    let mut scores = Array::<F>::new(N::value());
    for trial in items.start()..items.end() {
        let truth = truths[trial] as usize;
        let mut own = levels[truth];
        for sensor in 0..sensors {
            let error = noise[sensor * noise_pitch + trial];
            own = fma(error, error, own);
            if from == 0 {
                // The margin lets in the true location, however its score rounds.
                least[sensor * noise_pitch + trial] = own * F::new(1.001) + F::new(0.001);
                winners[sensor * noise_pitch + trial] = truth as u32;
            }
        }
        for strip in from as usize..to as usize {
            let bound = Vector::<F, N>::new(least[(sensors - 1) * noise_pitch + trial]);
            let mut score = columns[strip];
            let mut sensor = 0usize;
            while sensor < sensors && any::<N>(score.less_than(&bound)) {
                let (start, at) = ((sensor + 1) * pitch, sensor * noise_pitch + trial);
                let gap = columns[start + strip]
                    - Vector::new(levels[start * N::value() + truth])
                    - Vector::new(noise[sensor * noise_pitch + trial]);
                score = fma(gap, gap, score);
                if any::<N>(score.less_than(&Vector::new(least[at]))) {
                    store::<F, N>(scores.as_mut_slice(), 0usize, score);
                    let mut best = least[at];
                    let mut winner = 0usize;
                    for lane in 0..N::value() {
                        winner = select(scores[lane] < best, lane, winner);
                        best = select(scores[lane] < best, scores[lane], best);
                    }
                    least[at] = best;
                    winners[at] = (strip * N::value() + winner) as u32;
                }
                sensor += 1;
            }
        }
    }
}
