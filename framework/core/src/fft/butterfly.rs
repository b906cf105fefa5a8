//! The arithmetic of every schedule.
//!
//! A block is a polynomial modulo xᴸ − u⁴, and a step splits it into its remainders modulo the four
//! factors. So a whole block has one twiddle u, which depends only on the block's number.
//! These functions check no bounds: their callers do, once for a whole transform.

use crate::Real;
use crate::math::Complex;
use cubecl::prelude::*;

#[cube]
pub(super) fn get<F: Real, N: Size>(data: &[Vector<F, N>], at: usize) -> Complex<F, N> {
    // SAFETY: see the module's comment.
    unsafe { Complex::<F, N>::new(*data.get_unchecked(2 * at), *data.get_unchecked(2 * at + 1)) }
}

#[cube]
pub(super) fn put<F: Real, N: Size>(data: &mut [Vector<F, N>], at: usize, value: Complex<F, N>) {
    // SAFETY: see the module's comment.
    unsafe {
        *data.get_unchecked_mut(2 * at) = value.re;
        *data.get_unchecked_mut(2 * at + 1) = value.im;
    }
}

/// u, u² and u³ of one block.
#[derive(CubeType)]
pub(super) struct Twiddle<F: Real, N: Size> {
    first: Complex<F, N>,
    second: Complex<F, N>,
    third: Complex<F, N>,
}

#[cube]
fn broadcast<F: Real, N: Size>(twiddles: &[F], at: usize) -> Complex<F, N> {
    // SAFETY: see the module's comment.
    unsafe {
        Complex::<F, N>::new(
            Vector::new(*twiddles.get_unchecked(at)),
            Vector::new(*twiddles.get_unchecked(at + 1)),
        )
    }
}

#[cube]
pub(super) fn twiddle<F: Real, N: Size>(twiddles: &[F], block: usize) -> Twiddle<F, N> {
    Twiddle::<F, N> {
        first: broadcast::<F, N>(twiddles, 6 * block),
        second: broadcast::<F, N>(twiddles, 6 * block + 2),
        third: broadcast::<F, N>(twiddles, 6 * block + 4),
    }
}

/// (a, b) → (a + b, a − b): the first step, where the length is an odd power of two.
#[cube]
pub(super) fn two<F: Real, N: Size>(data: &mut [Vector<F, N>], at: usize, half: usize) {
    let (a, b) = (get::<F, N>(&*data, at), get::<F, N>(&*data, at + half));
    put::<F, N>(data, at, a + b);
    put::<F, N>(data, at + half, a - b);
}

/// (a, b, c, d) → a + b·x + c·x² + d·x³ at x = u, −u, iu and −iu.
#[cube]
pub(super) fn four<F: Real, N: Size>(
    data: &mut [Vector<F, N>],
    at: usize,
    quarter: usize,
    u: &Twiddle<F, N>,
) {
    let a = get::<F, N>(&*data, at);
    let b = get::<F, N>(&*data, at + quarter) * u.first;
    let c = get::<F, N>(&*data, at + 2 * quarter) * u.second;
    let d = get::<F, N>(&*data, at + 3 * quarter) * u.third;
    let (even_sum, even_gap, odd_sum, odd_gap) = (a + c, a - c, b + d, b - d);
    put::<F, N>(data, at, even_sum + odd_sum);
    put::<F, N>(data, at + quarter, even_sum - odd_sum);
    put::<F, N>(
        data,
        at + 2 * quarter,
        Complex::<F, N>::new(even_gap.re - odd_gap.im, even_gap.im + odd_gap.re),
    );
    put::<F, N>(
        data,
        at + 3 * quarter,
        Complex::<F, N>::new(even_gap.re + odd_gap.im, even_gap.im - odd_gap.re),
    );
}

/// Where the scrambled backward transform of length 2^`bits` has a bin. The forward transform's
/// bin k, which `mirrored` asks for, is the backward one's bin −k.
#[cube]
pub(super) fn position(bin: usize, bits: u32, mirrored: u32) -> usize {
    let bin = select(mirrored == 0, bin as u32, (1u32 << bits) - bin as u32);
    (bin.reverse_bits() >> (32 - bits)) as usize
}
