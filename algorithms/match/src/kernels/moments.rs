//! The overlap and its derivatives at one delay, from every frequency.

use super::complex_at;
use scicube_core::lanes::{indices, total};
use scicube_core::math::Complex;
use scicube_core::math::phase::Phase;
use scicube_core::prelude::*;

/// The vectors of one item, and those between exact phases.
pub const RUN: usize = 256;
const LEG: usize = 16;
/// The rows of both waveforms, the vectors that they share, and the two words of the delay in periods.
pub const PROBE: usize = 5;
pub const MOMENTS: usize = 4;

#[cube]
fn rotation<F: Real, N: Size>(delay: Phase<N>, bins: Vector<u32, N>) -> Complex<F, N> {
    let (sine, cosine) = delay.times(bins).sincos::<F>();
    Complex::<F, N>::new(cosine, sine)
}

/// Σ āₖ·bₖ·e^(2πi·k·delay)·xₖⁿ for n from 0 to 3, with xₖ = (k − `axis[0]`)·`axis[1]`. An item is one
/// probe's [`RUN`] vectors, `spread` apart.
#[cube(launch)]
pub fn moments<F: Real, N: Size>(
    items: Items,
    probes: &Buffer<u32>,
    first: &Buffer<Vector<F, N>>,
    second: &Buffer<Vector<F, N>>,
    axis: &Buffer<F>,
    sums: &mut Buffer<F>,
    pitch: u32,
    spread: u32,
) {
    let (pitch, spread, zero) = (pitch as usize, spread as usize, constant::<F, N>(0.0));
    for item in items.start()..items.end() {
        let (block, probe, offset) = items.position(item);
        let own = probe * PROBE;
        let (a, b) = (
            probes[own] as usize * pitch,
            probes[own + 1] as usize * pitch,
        );
        let end = min((block + 1) * spread * RUN, probes[own + 2] as usize);
        let delay = Phase::<N>::new(Vector::new(probes[own + 3]), Vector::new(probes[own + 4]));
        let step = rotation::<F, N>(delay, Vector::new((spread * N::value()) as u32));
        let x_step = Vector::<F, N>::new(F::cast_from(spread * N::value()) * axis[1]);
        let mut zeroth = Complex::<F, N>::new(zero, zero);
        let mut once = Complex::<F, N>::new(zero, zero);
        let mut twice = Complex::<F, N>::new(zero, zero);
        let mut thrice = Complex::<F, N>::new(zero, zero);
        for start in range_stepped(block * spread * RUN + offset, end, spread * LEG) {
            let bins = indices::<u32, N>() + Vector::new((start * N::value()) as u32);
            let mut turn = rotation::<F, N>(delay, bins);
            let mut x = (Vector::<F, N>::cast_from(Vector::<i32, N>::reinterpret(bins))
                - Vector::new(axis[0]))
                * Vector::new(axis[1]);
            for at in range_stepped(start, min(start + spread * LEG, end), spread) {
                let term = complex_at::<F, N>(first, a + at).conj()
                    * complex_at::<F, N>(second, b + at)
                    * turn;
                let square = x * x;
                let moved = term.scale(x);
                zeroth = zeroth + term;
                once = once + moved;
                twice = Complex::<F, N>::new(
                    fma(term.re, square, twice.re),
                    fma(term.im, square, twice.im),
                );
                thrice = Complex::<F, N>::new(
                    fma(moved.re, square, thrice.re),
                    fma(moved.im, square, thrice.im),
                );
                turn = turn * step;
                x += x_step;
            }
        }
        put::<F, N>(sums, MOMENTS * item, zeroth);
        put::<F, N>(sums, MOMENTS * item + 1, once);
        put::<F, N>(sums, MOMENTS * item + 2, twice);
        put::<F, N>(sums, MOMENTS * item + 3, thrice);
    }
}

#[cube]
fn put<F: Real, N: Size>(sums: &mut [F], number: usize, value: Complex<F, N>) {
    sums[2 * number] = total::<F, N>(value.re);
    sums[2 * number + 1] = total::<F, N>(value.im);
}
