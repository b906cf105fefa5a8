//! Positions and directions.

use super::quad::set_complex;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// A position is x, y and z, then what rounding took from each.
pub const POSITION_VALUES: usize = 6;

/// Where a sphere's values start, if each sphere has `count`.
#[cube]
pub fn first_value<N: Size>(sphere: usize, count: usize) -> usize {
    sphere / N::value() * count * N::value() + sphere % N::value()
}

/// Spherical coordinates. On the axis φ is 0, and at the origin θ is too.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Bearing<F: Real, N: Size> {
    pub distance: Vector<F, N>,
    /// e^(iθ)
    pub polar: Complex<F, N>,
    /// e^(iφ)
    pub azimuth: Complex<F, N>,
}

#[cube]
fn gap<F: Real, N: Size>(
    targets: &[Vector<F, N>],
    tile: usize,
    sources: &[F],
    first: usize,
    #[comptime] axis: usize,
) -> Vector<F, N> {
    let own = tile * POSITION_VALUES + axis;
    let (high, low) = (
        sources[first + axis * N::value()],
        sources[first + (axis + 3) * N::value()],
    );
    (targets[own] - Vector::new(high)) + (targets[own + 3] - Vector::new(low))
}

#[cube]
impl<F: Real, N: Size> Bearing<F, N> {
    /// Of a tile of targets, from one source.
    pub fn between(targets: &[Vector<F, N>], tile: usize, sources: &[F], source: usize) -> Self {
        let (zero, one) = (constant::<F, N>(0.0), constant::<F, N>(1.0));
        let first = first_value::<N>(source, POSITION_VALUES);
        let x = gap::<F, N>(targets, tile, sources, first, 0usize);
        let y = gap::<F, N>(targets, tile, sources, first, 1usize);
        let z = gap::<F, N>(targets, tile, sources, first, 2usize);
        let planar_square = fma(x, x, y * y);
        let (planar, distance) = (planar_square.sqrt(), fma(z, z, planar_square).sqrt());
        let (off_axis, apart) = (
            planar.greater_than(&constant::<F, N>(1e-17)),
            distance.greater_than(&zero),
        );
        let (per_planar, per_distance) = (
            one / select_many(off_axis, planar, one),
            one / select_many(apart, distance, one),
        );
        Bearing::<F, N> {
            distance,
            polar: Complex::<F, N>::new(
                select_many(apart, z * per_distance, one),
                planar * per_distance,
            ),
            azimuth: Complex::<F, N>::new(
                select_many(off_axis, x * per_planar, one),
                y * per_planar,
            ),
        }
    }

    /// From the four vectors cos θ, sin θ, cos φ and sin φ at `first`.
    pub fn listed(values: &[Vector<F, N>], first: usize) -> Self {
        Bearing::<F, N> {
            distance: constant::<F, N>(1.0),
            polar: Complex::<F, N>::new(values[first], values[first + 1]),
            azimuth: Complex::<F, N>::new(values[first + 2], values[first + 3]),
        }
    }
}

/// `base` to the powers from 0 to `order`.
#[cube]
pub fn fill_powers<F: Real, N: Size>(
    powers: &mut [Vector<F, N>],
    base: Complex<F, N>,
    order: usize,
) {
    let mut power = base;
    set_complex::<F, N>(
        powers,
        0usize,
        Complex::<F, N>::new(constant::<F, N>(1.0), constant::<F, N>(0.0)),
    );
    for m in 1..order + 1 {
        set_complex::<F, N>(powers, m, power);
        power = power * base;
    }
}

/// e^(iz), for any z.
#[cube]
pub fn wave<F: Real, N: Size>(z: Vector<F, N>) -> Complex<F, N> {
    Complex::<F, N>::unit_turns(z * constant::<F, N>(comptime!(1.0 / std::f64::consts::TAU)))
}
