//! Sums over every frequency at one delay: the overlap with its derivatives, or in parts of the band.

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

/// `turns`[pair, j] = e^(2πi·j·`spacing`·delay), in two planes of real and imaginary parts. An item is `N` of them.
#[cube(launch)]
pub fn turns<F: Real, N: Size>(
    items: Items,
    pairs: &View1<DelayedPair>,
    spacing: u32,
    turns: &mut View3<Vector<F, N>>,
) {
    for item in items.start()..items.end() {
        let (_, member, at) = items.position(item);
        let pair = pairs[member];
        let delay = Phase::<N>::new(Vector::new(pair.delay_high), Vector::new(pair.delay_low));
        let steps = indices::<u32, N>() + Vector::new((at * N::value()) as u32);
        let turn = rotation::<F, N>(delay, steps * Vector::new(spacing));
        turns[(member, 0, at)] = turn.re;
        turns[(member, 1, at)] = turn.im;
    }
}

/// Mₙ = Σₖ āₖ·bₖ·e^(2πi·k·delay)·xₖⁿ for n from 0 to 3, with xₖ = (k − `centre`)·`scale`.
///
/// M₀ is the matched filter's output (Allen et al. 2012, eq. 4.2), and the others give its derivatives
/// by the delay. An item is one pair's [`RUN`] vectors, `stride` apart, whose [`turns`] from the first are given.
/// Running sums of running sums weight the terms by polynomials in k, which spares multiplying by xₖ.
#[cube(launch)]
#[allow(clippy::too_many_arguments, reason = "a kernel lists its arrays")]
pub fn moments<F: Real, N: Size>(
    items: Items,
    pairs: &View1<DelayedPair>,
    rows: &RowSets<F, N>,
    turns: &View3<F>,
    centre: F,
    scale: F,
    stride: usize,
    sums: &mut View2<Complex<F, One>>,
) {
    for item in items.start()..items.end() {
        let (block, member, offset) = items.position(item);
        let pair = pairs[member];
        let (a, b) = (rows.first.row(pair.first), rows.second.row(pair.second));
        let (cosines, sines) = (turns.row(member).row(0), turns.row(member).row(1));
        let start = block * stride * RUN + offset;
        let mut s0 = Complex::<F, N>::zero();
        let mut s1 = Complex::<F, N>::zero();
        let mut s2 = Complex::<F, N>::zero();
        let mut s3 = Complex::<F, N>::zero();
        let mut count = 0usize;
        for at in range_stepped(start, min((block + 1) * stride * RUN, pair.end), stride) {
            let turn = Complex::<F, N>::new(Vector::new(cosines[count]), Vector::new(sines[count]));
            s0 = s0 + a[at].conj() * b[at] * turn;
            s1 = s1 + s0;
            s2 = s2 + s1;
            s3 = s3 + s2;
            count += 1;
        }
        // Newton's backward differences of xⁿ, from the x that follows the last.
        let bins = indices::<u32, N>() + Vector::new((start * N::value()) as u32);
        let end = bins + Vector::new((count * stride * N::value()) as u32);
        let x = (Vector::<F, N>::cast_from(Vector::<i32, N>::reinterpret(end))
            - Vector::new(centre))
            * Vector::new(scale);
        let step = Vector::<F, N>::new(F::cast_from(stride * N::value()) * scale);
        let (next, six) = (x + step, constant::<F, N>(6.0));
        let (d1, d2) = (s1.scale(-step), s2.scale(step * step));
        let m1 = d1.add_scaled(s0, x);
        let m2 = (d2 + d2).add_scaled(d1, x + next).add_scaled(s0, x * x);
        let m3 = (d2
            .scale(next)
            .add_scaled(s3, -step * step * step)
            .scale(six))
        .add_scaled(d1, x * x + x * next + next * next)
        .add_scaled(s0, x * x * x);
        let delay = Phase::<N>::new(Vector::new(pair.delay_high), Vector::new(pair.delay_low));
        let turn = rotation::<F, N>(delay, bins);
        sums[(item, 0)] = lane_sum::<F, N>(s0 * turn);
        sums[(item, 1)] = lane_sum::<F, N>(m1 * turn);
        sums[(item, 2)] = lane_sum::<F, N>(m2 * turn);
        sums[(item, 3)] = lane_sum::<F, N>(m3 * turn);
    }
}

record! {
    /// At most [`RUN`] vectors of a pair of rows, at one delay.
    pub struct Piece {
        pub first: usize,
        pub second: usize,
        pub first_bin: usize,
        pub end_bin: usize,
        pub delay_high: u32,
        pub delay_low: u32,
    }
}

/// Σₖ āₖ·bₖ·e^(2πi·k·delay) and Σₖ |aₖ|² over the bins of one piece an item: the partial filters of the
/// χ² test (Allen 2005, eq. 4.1), and their variances.
#[cube(launch)]
pub fn partial_overlaps<F: Real, N: Size>(
    items: Items,
    pieces: &View1<Piece>,
    rows: &RowSets<F, N>,
    sums: &mut View2<Complex<F, One>>,
) {
    let (zero, one) = (constant::<F, N>(0.0), constant::<F, N>(1.0));
    for item in items.start()..items.end() {
        let piece = pieces[item];
        let (a, b) = (rows.first.row(piece.first), rows.second.row(piece.second));
        let end = piece.end_bin.div_ceil(N::value());
        let delay = Phase::<N>::new(Vector::new(piece.delay_high), Vector::new(piece.delay_low));
        let step = rotation::<F, N>(delay, Vector::new(N::value().runtime() as u32));
        let mut overlap = Complex::<F, N>::zero();
        let mut power = zero;
        for start in range_stepped(piece.first_bin / N::value(), end, RECURRENCE_LEN) {
            let mut bins = indices::<u32, N>() + Vector::new((start * N::value()) as u32);
            let mut turn = rotation::<F, N>(delay, bins);
            for at in start..min(start + RECURRENCE_LEN, end) {
                let has_begun = bins.greater_equal(&Vector::new(piece.first_bin as u32));
                let goes_on = bins.less_than(&Vector::new(piece.end_bin as u32));
                let own = a[at].scale(select_many(
                    has_begun,
                    select_many(goes_on, one, zero),
                    zero,
                ));
                overlap = overlap.add_product(own.conj() * b[at], turn);
                power += own.norm_sqr();
                turn = turn * step;
                bins += Vector::new(N::value().runtime() as u32);
            }
        }
        sums[(item, 0)] = lane_sum::<F, N>(overlap);
        sums[(item, 1)] = lane_sum::<F, N>(Complex::<F, N>::real(power));
    }
}

#[cube]
fn lane_sum<F: Real, N: Size>(value: Complex<F, N>) -> Complex<F, One> {
    Complex::<F, One>::new(
        Vector::new(total::<F, N>(value.re)),
        Vector::new(total::<F, N>(value.im)),
    )
}
