//! The overlap and its derivatives at one delay, from every frequency.

use super::{One, RowSets};
use scicube_core::lanes::{indices, total};
use scicube_core::math::Complex;
use scicube_core::math::phase::Phase;
use scicube_core::prelude::*;

/// The vectors of one item.
pub const RUN: usize = 256;
/// The vectors that a rotation's recurrence covers before its phase is taken anew.
const RECURRENCE_LEN: usize = 16;
pub const MOMENTS: usize = 4;

record! {
    /// A pair of rows at one delay.
    pub struct DelayedPair {
        pub first: usize,
        pub second: usize,
        /// One past the last vector in which both have power.
        pub end: usize,
        /// The words of the delay, in periods of 1/Δf.
        pub delay_high: u32,
        pub delay_low: u32,
    }
}

/// e^(2πi·k·delay) at the bins k.
#[cube]
fn rotation<F: Real, N: Size>(delay: Phase<N>, bins: Vector<u32, N>) -> Complex<F, N> {
    let (sine, cosine) = delay.times(bins).sincos::<F>();
    Complex::<F, N>::new(cosine, sine)
}

/// Mₙ = Σₖ āₖ·bₖ·e^(2πi·k·delay)·xₖⁿ for n from 0 to 3, with xₖ = (k − `centre`)·`scale`.
///
/// M₀ is the matched filter's output (Allen et al. 2012, eq. 4.2), and the others give its derivatives
/// by the delay. An item is one pair's [`RUN`] vectors, `stride` apart.
#[cube(launch)]
pub fn moments<F: Real, N: Size>(
    items: Items,
    pairs: &View1<DelayedPair>,
    rows: &RowSets<F, N>,
    centre: F,
    scale: F,
    stride: usize,
    sums: &mut View2<Complex<F, One>>,
) {
    for item in items.start()..items.end() {
        let (block, member, offset) = items.position(item);
        let pair = pairs[member];
        let (a, b) = (rows.first.row(pair.first), rows.second.row(pair.second));
        let end = min((block + 1) * stride * RUN, pair.end);
        let delay = Phase::<N>::new(Vector::new(pair.delay_high), Vector::new(pair.delay_low));
        let step = rotation::<F, N>(delay, Vector::new((stride * N::value()) as u32));
        let x_step = Vector::<F, N>::new(F::cast_from(stride * N::value()) * scale);
        let mut m0 = Complex::<F, N>::zero();
        let mut m1 = Complex::<F, N>::zero();
        let mut m2 = Complex::<F, N>::zero();
        let mut m3 = Complex::<F, N>::zero();
        for start in range_stepped(block * stride * RUN + offset, end, stride * RECURRENCE_LEN) {
            let bins = indices::<u32, N>() + Vector::new((start * N::value()) as u32);
            let k = Vector::<F, N>::cast_from(Vector::<i32, N>::reinterpret(bins));
            let mut x = (k - Vector::new(centre)) * Vector::new(scale);
            let mut turn = rotation::<F, N>(delay, bins);
            for at in range_stepped(start, min(start + stride * RECURRENCE_LEN, end), stride) {
                let term = a[at].conj() * b[at] * turn;
                let (term_x, square) = (term.scale(x), x * x);
                m0 = m0 + term;
                m1 = m1 + term_x;
                m2 = m2.add_scaled(term, square);
                m3 = m3.add_scaled(term_x, square);
                turn = turn * step;
                x += x_step;
            }
        }
        sums[(item, 0)] = lane_sum::<F, N>(m0);
        sums[(item, 1)] = lane_sum::<F, N>(m1);
        sums[(item, 2)] = lane_sum::<F, N>(m2);
        sums[(item, 3)] = lane_sum::<F, N>(m3);
    }
}

#[cube]
fn lane_sum<F: Real, N: Size>(value: Complex<F, N>) -> Complex<F, One> {
    Complex::<F, One>::new(
        Vector::new(total::<F, N>(value.re)),
        Vector::new(total::<F, N>(value.im)),
    )
}
