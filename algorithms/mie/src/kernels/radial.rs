//! Spherical Bessel functions of a pair's distance, by the recurrence zₚ₊₁ = (2p + 1)·zₚ/z − zₚ₋₁ (eq. 4.11).

use super::space::exp_i;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// The orders above 2L from which the ratios of Bessel functions are run down.
pub fn run_in(order: usize) -> usize {
    10 + (8.0 * (2.0 * order as f64).cbrt()) as usize
}

/// radial[p] = hₚ(z)·ρ^(p+1) up to p = 2L, which cannot overflow. z has this size, and a phase with this cosine and sine.
#[cube]
pub fn scaled_hankel<F: Real, N: Size>(
    radial: &mut View1<Complex<F, N>>,
    size: Vector<F, N>,
    phase: (F, F),
    rho: Vector<F, N>,
    order: usize,
) {
    let (cosine, sine) = (Vector::new(phase.0), Vector::new(phase.1));
    let mut wave = exp_i::<F, N>(size * cosine);
    if phase.1 != F::new(0.0) {
        wave = wave.scale(exp(-size * sine));
    }
    let step = Complex::<F, N>::new(cosine, -sine).scale(rho / size);
    let mut before = Complex::<F, N>::new(wave.im, -wave.re) * step;
    let mut last = before * Complex::<F, N>::new(step.re, step.im - rho);
    radial[0] = before;
    for p in 1..2 * order + 1 {
        radial[p] = last;
        let next = last * step.scale(Vector::cast_from(2 * p + 1)) - before.scale(rho * rho);
        before = last;
        last = next;
    }
}

/// radial[p] = jₚ(z) up to p = 2L: upwards while p ≤ z, where that is stable, and beyond by the
/// ratios jₚ/jₚ₋₁, which are run downwards.
#[cube]
pub fn spherical_bessel_j<F: Real, N: Size>(
    radial: &mut View1<Complex<F, N>>,
    z: Vector<F, N>,
    order: usize,
    run_in: usize,
) {
    let one = constant::<F, N>(1.0);
    let top = 2 * order + run_in;
    let mut ratio = constant::<F, N>(0.0);
    for done in 0..top {
        let p = Vector::<F, N>::cast_from(top - done);
        let near = min(z, p);
        ratio = near / (p + p + one - near * ratio);
        radial[min(top - done, 2 * order)] = Complex::<F, N>::real(ratio);
    }
    let is_tiny = z.less_than(&constant::<F, N>(1e-12));
    let wave = exp_i::<F, N>(z);
    let inverse = one / select_many(is_tiny, one, z);
    let mut before = wave.re * inverse;
    let mut last = select_many(is_tiny, one, wave.im * inverse);
    radial[0] = Complex::<F, N>::real(last);
    for degree in 1..2 * order + 1 {
        let p = Vector::<F, N>::cast_from(degree);
        let upwards = (p + p - one) * inverse * last - before;
        let next = select_many(p.less_equal(&z), upwards, radial[degree].re * last);
        radial[degree] = Complex::<F, N>::real(next);
        before = last;
        last = next;
    }
}
