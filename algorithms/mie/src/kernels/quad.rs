//! The lanes of a solver's vector. Each wave of a group has four: the real and the imaginary part of
//! a coefficient in one helicity, then in the other. So real matrices act on all lanes alike.

use scicube_core::lanes::swapped;
use scicube_core::prelude::*;

/// The lanes of one wave.
pub const QUAD: usize = 4;

/// −1 in the lanes of a wave whose bits are set in `negative`, and 1 in the others.
#[cube]
fn signs<F: Real, N: Size>(#[comptime] negative: usize) -> Vector<F, N> {
    let mut signs = Vector::<F, N>::empty();
    #[unroll]
    for lane in 0..N::value() {
        signs.insert(
            lane,
            F::new(comptime!(
                1.0 - 2.0 * ((negative >> (lane % QUAD)) & 1) as f64
            )),
        );
    }
    signs
}

/// i·v
#[cube]
pub fn times_i<F: Real, N: Size>(v: Vector<F, N>) -> Vector<F, N> {
    swapped::<F, N>(v, 0usize) * signs::<F, N>(0b0101usize)
}

/// i·h·v, for the helicity h.
#[cube]
pub fn times_ih<F: Real, N: Size>(v: Vector<F, N>) -> Vector<F, N> {
    swapped::<F, N>(v, 0usize) * signs::<F, N>(0b1001usize)
}

/// With the helicities exchanged.
#[cube]
pub fn exchanged<F: Real, N: Size>(v: Vector<F, N>) -> Vector<F, N> {
    swapped::<F, N>(v, 1usize)
}

/// The sum of each wave's lanes, in all four.
#[cube]
pub fn wave_sums<F: Real, N: Size>(v: Vector<F, N>) -> Vector<F, N> {
    let halves = v + swapped::<F, N>(v, 0usize);
    halves + exchanged::<F, N>(halves)
}

/// sum + factor·v
#[cube]
pub fn add_scaled<F: Real, N: Size>(sum: Vector<F, N>, v: Vector<F, N>, factor: F) -> Vector<F, N> {
    fma(v, Vector::new(factor), sum)
}
