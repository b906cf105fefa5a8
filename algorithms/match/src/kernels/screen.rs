//! A quick estimate of every template's match with every signal, which only ranks them.

use scicube_core::lanes::{any, larger, store};
use scicube_core::prelude::*;

/// A sketch has the amplitude and the unwrapped phase of each cell of the band.
pub const CELLS: usize = 32;

/// Keeps each item's `keep` best templates in order, where an item is one slice of the templates and
/// one signal. A pass takes the tiles `from..to` of each slice. The lists start out at their floor.
///
/// With weights u = a·b, a line is fitted to the difference of the phases against `positions`. The
/// estimate is Σ u·max(0, 1 − r²/4)² over its residuals r: like Σ u·cos r, but with no false revivals.
#[cube(launch)]
pub fn screen<N: Size>(
    items: Items,
    signals: &Buffer<f32>,
    templates: &Buffer<Vector<f32, N>>,
    positions: &Buffer<f32>,
    scores: &mut Buffer<f32>,
    places: &mut Buffer<u32>,
    tiles: u32,
    per_slice: u32,
    from: u32,
    to: u32,
    keep: u32,
) {
    let (zero, keep) = (constant::<f32, N>(0.0), keep as usize);
    let mut own = Array::<f32>::new(2 * CELLS);
    let mut estimates = Array::<f32>::new(N::value());
    for item in items.start()..items.end() {
        let (_, slice, signal) = items.position(item);
        for value in 0..2 * CELLS {
            own[value] = signals[signal * 2 * CELLS + value];
        }
        let (start, list) = (slice * per_slice as usize, item * keep);
        for tile in start + from as usize..min(start + to as usize, tiles as usize) {
            let mut weight = zero;
            let mut first = zero;
            let mut second = zero;
            let mut level = zero;
            let mut tilt = zero;
            for cell in 0..CELLS {
                let at = 2 * (tile * CELLS + cell);
                let (u, gap) = (
                    templates[at] * Vector::new(own[2 * cell]),
                    templates[at + 1] - Vector::new(own[2 * cell + 1]),
                );
                let x = Vector::<f32, N>::new(positions[cell]);
                let moment = u * x;
                weight += u;
                first += moment;
                second = fma(moment, x, second);
                level = fma(u, gap, level);
                tilt = fma(moment, gap, tilt);
            }
            let per_weight =
                constant::<f32, N>(1.0) / larger::<f32, N>(weight, constant::<f32, N>(1e-20));
            let (centre, mean) = (first * per_weight, level * per_weight);
            let slope = (tilt - first * mean)
                / larger::<f32, N>(second - first * centre, constant::<f32, N>(1e-6));
            let intercept = mean - slope * centre;
            let mut estimate = zero;
            for cell in 0..CELLS {
                let at = 2 * (tile * CELLS + cell);
                let residual = templates[at + 1]
                    - Vector::new(own[2 * cell + 1])
                    - fma(slope, Vector::new(positions[cell]), intercept);
                let root =
                    larger::<f32, N>(fma(-residual, residual, constant::<f32, N>(4.0)), zero);
                estimate = fma(
                    templates[at] * Vector::new(own[2 * cell]),
                    root * root,
                    estimate,
                );
            }
            estimate *= constant::<f32, N>(0.0625);
            if any::<N>(estimate.greater_than(&Vector::new(scores[list + keep - 1]))) {
                store::<f32, N>(estimates.as_mut_slice(), 0usize, estimate);
                for lane in 0..N::value() {
                    let score = estimates[lane];
                    let mut at = keep - 1;
                    if score > scores[list + at] {
                        while at > 0 && score > scores[list + max(at, 1usize) - 1] {
                            scores[list + at] = scores[list + at - 1];
                            places[list + at] = places[list + at - 1];
                            at -= 1;
                        }
                        scores[list + at] = score;
                        places[list + at] = (tile * N::value() + lane) as u32;
                    }
                }
            }
        }
    }
}
