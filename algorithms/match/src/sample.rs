//! Simulated binaries, for demonstrations and benchmarks.

use crate::{Approximant, Binary, Region};
use fastrand::Rng;

fn between(rng: &mut Rng, [low, high]: [f64; 2]) -> f64 {
    low + (high - low) * rng.f64()
}

/// TaylorF2 with chirp masses from 1.2 to 1.203, η from 0.22 to 0.25 and spins within ±0.05.
pub fn neutron_stars(count: usize, seed: u64) -> Vec<Binary> {
    let rng = &mut Rng::with_seed(seed);
    let binary = |_| {
        let (chirp, eta) = (between(rng, [1.2, 1.203]), between(rng, [0.22, 0.25]));
        let masses = [1.0, -1.0]
            .map(|side| 0.5 * chirp * eta.powf(-0.6) * (1.0 + side * (1.0 - 4.0 * eta).sqrt()));
        Binary::new(
            Approximant::TaylorF2,
            masses,
            [(); 2].map(|()| between(rng, [-0.05, 0.05])),
        )
    };
    (0..count).map(binary).collect()
}

/// IMRPhenomD with masses from 20 to 50 and from 10 to 20, and spins within ±0.9.
pub fn black_holes(count: usize, seed: u64) -> Vec<Binary> {
    let rng = &mut Rng::with_seed(seed);
    let binary = |_| {
        Binary::new(
            Approximant::ImrPhenomD,
            [[20.0, 50.0], [10.0, 20.0]].map(|range| between(rng, range)),
            [(); 2].map(|()| between(rng, [-0.9, 0.9])),
        )
    };
    (0..count).map(binary).collect()
}

/// IMRPhenomD with masses from 15 to 25 and spins within ±0.5.
pub fn region() -> Region {
    Region::new(Approximant::ImrPhenomD, [[15.0, 25.0]; 2], [-0.5, 0.5])
}
