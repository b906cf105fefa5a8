//! The sums of products that a covariance is made from.

use super::Columns;
use scicube_core::lanes::total;
use scicube_core::prelude::*;

/// The sensors that one item takes against another.
pub const TILE: usize = 8;

/// out[a, b] = Σ rₐ·r_b over the samples, for b ≤ a. The residuals are by (sensor, vector of samples).
/// An item is one a and a tile of b, and the long loop is over the vectors.
#[cube(launch)]
pub fn products<F: Real, N: Size>(items: Items, residuals: &Columns<F, N>, out: &mut View2<F>) {
    let mut sums = View1::<Vector<F, N>>::zeros(TILE);
    for item in items.start()..items.end() {
        let (_, tile, sensor) = items.position(item);
        let first = tile * TILE;
        if first <= sensor {
            #[unroll]
            for other in 0..TILE {
                sums[other] = constant::<F, N>(0.0);
            }
            for vector in items.loop_start()..items.loop_end() {
                let own = residuals[(sensor, vector)];
                #[unroll]
                for other in 0..TILE {
                    sums[other] = fma(own, residuals[(first + other, vector)], sums[other]);
                }
            }
            #[unroll]
            for other in 0..TILE {
                let mut sum = total::<F, N>(sums[other]);
                if !items.is_first_pass() {
                    sum += out[(sensor, first + other)];
                }
                out[(sensor, first + other)] = sum;
            }
        }
    }
}
