//! The highest |z|² in each window of lags, for z[j] = Σₖ āₖ·bₖ·e^(2πi·jk/L) (Allen et al. 2012, eq. 4.2).

use super::peaks::{LagPeak, Overlap, PairSearch, near_lag};
use super::transform::first_pass;
use super::{One, RowSets};
use scicube_core::fft::in_unit;
use scicube_core::lanes::{highest, indices};
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// Of the `len` vectors that start with number `first` in order of time.
#[cube]
fn window_peak<F: Real, N: Size>(z: &Overlap<F, N>, first: usize, len: usize) -> LagPeak<F> {
    let zero = constant::<F, N>(0.0);
    let mut tops = zero;
    let mut lags_of_tops = zero;
    let mut lags = indices::<F, N>();
    for vector in first..first + len {
        let powers = z.powers(z.bit_reversed(vector));
        let is_higher = powers.greater_than(&tops);
        tops = select_many(is_higher, powers, tops);
        lags_of_tops = select_many(is_higher, lags, lags_of_tops);
        lags += Vector::new(F::cast_from(N::value().runtime()));
    }
    let top = highest::<F, N>(tops);
    let lag = highest::<F, N>(select_many(
        tops.greater_equal(&Vector::new(top)),
        lags_of_tops,
        zero,
    ));
    near_lag::<F>(top, first * N::value() + usize::cast_from(lag), F::new(0.0))
}

/// The product, transform and windows of one pair an item, in the unit's row of `scratch`, which has 2^`bits` vectors.
#[cube(launch)]
#[allow(clippy::too_many_arguments, reason = "a kernel lists its arrays")]
pub fn in_lanes<F: Real, N: Size>(
    items: Items,
    pairs: &View1<PairSearch>,
    rows: &RowSets<F, N>,
    lane_twiddles: &View1<Complex<F, N>>,
    twiddles: &Buffer<F>,
    bits: u32,
    windows: usize,
    scratch: &mut View2<Complex<F, N>>,
    peaks: &mut View1<LagPeak<F>>,
) {
    for item in items.start()..items.end() {
        let mut values = scratch.row(UNIT_POS as usize);
        first_pass::<F, N>(rows, pairs[item], lane_twiddles, &mut values);
        in_unit::<F, N>(values.as_mut_slice(), 0usize, bits, twiddles);
        let z = Overlap::<F, N>::new(&values, bits, pairs[item]);
        let len = z.vectors() / windows;
        for window in 0..windows {
            peaks[item * windows + window] = window_peak::<F, N>(&z, window * len, len);
        }
    }
}

/// One window of a finished transform an item.
#[cube(launch)]
pub fn in_memory<F: Real>(
    items: Items,
    pairs: &View1<PairSearch>,
    transforms: &View2<Complex<F, One>>,
    bits: u32,
    windows: usize,
    peaks: &mut View1<LagPeak<F>>,
) {
    for item in items.start()..items.end() {
        let (_, member, window) = items.position(item);
        let z = Overlap::<F, One>::new(&transforms.row(member), bits, pairs[member]);
        let len = z.vectors() / windows;
        peaks[item] = window_peak::<F, One>(&z, window * len, len);
    }
}
