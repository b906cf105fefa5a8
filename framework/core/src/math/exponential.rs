//! The exponential, the logarithm and the Gaussian tail.

use super::coefficients::{AREA_TANGENT, EXPONENTIAL, SCALED_ERFC};
use super::float::{
    bounded, decompose, either, evaluate, has_minus, head, infinity, is_infinite, is_nan, nan_if,
    scale, settled,
};
use crate::{Real, constant};
use cubecl::prelude::*;
use std::f64::consts::LOG2_E;

/// ln 2 in two parts. The first has 15 or 40 bits, so its product with an exponent is exact.
#[cube]
fn ln_2<F: Real, N: Size>() -> (Vector<F, N>, Vector<F, N>) {
    (
        either::<F, N>(0.693145751953125, 0.6931471805601177),
        either::<F, N>(1.4286068203094173e-6, -1.7239444525614835e-13),
    )
}

/// eʳ − 1 for |r| ≤ ½ ln 2.
#[cube]
pub(super) fn exp_m1_near_zero<F: Real, N: Size>(r: Vector<F, N>) -> Vector<F, N> {
    settled::<F, N>(fma(r * r, evaluate::<F, N>(EXPONENTIAL, r), r))
}

/// eʳ for |r| ≤ ½ ln 2.
#[cube]
pub(super) fn exp_near_zero<F: Real, N: Size>(r: Vector<F, N>) -> Vector<F, N> {
    exp_m1_near_zero::<F, N>(r) + constant::<F, N>(1.0)
}

#[cube]
pub(super) fn exp<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let (ln_2_high, ln_2_low) = ln_2::<F, N>();
    let near = bounded::<F, N>(x, either::<F, N>(110.0, 750.0));
    let k = (near * constant::<F, N>(LOG2_E)).round();
    let r = fma(k, -ln_2_low, settled::<F, N>(fma(k, -ln_2_high, near)));
    nan_if::<F, N>(
        is_nan::<F, N>(x),
        scale::<F, N>(exp_near_zero::<F, N>(r), k),
    )
}

#[cube]
pub(super) fn ln<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let (zero, one) = (constant::<F, N>(0.0), constant::<F, N>(1.0));
    let (ln_2_high, ln_2_low) = ln_2::<F, N>();
    let (m, e) = decompose::<F, N>(x);
    // ln m = 2·atanh s, and 2s = f − s·f, which leaves the leading term free of rounding.
    let f = settled::<F, N>(m - one);
    let s = f / (m + one);
    let z = s * s;
    let series = (z + z)
        * fma(
            z,
            evaluate::<F, N>(AREA_TANGENT, z),
            constant::<F, N>(comptime!(1.0 / 3.0)),
        );
    let small = settled::<F, N>(fma(s, series - f, e * ln_2_low));
    let value = fma(e, ln_2_high, settled::<F, N>(f + small));
    let value = select_many(is_infinite::<F, N>(x), x, value);
    let value = select_many(x.equal(&zero), -infinity::<F, N>(), value);
    nan_if::<F, N>(is_nan::<F, N>(x).or(x.less_than(&zero)), value)
}

#[cube]
pub(super) fn erfc<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let (one, two) = (constant::<F, N>(1.0), constant::<F, N>(2.0));
    let (ln_2_high, ln_2_low) = ln_2::<F, N>();
    let a = min(x.abs(), either::<F, N>(10.5, 27.5));
    let w = settled::<F, N>(a / (a + either::<F, N>(2.0, 4.0)) - constant::<F, N>(0.5));
    let scaled = evaluate::<F, N>(SCALED_ERFC, w) / fma(two, a, one);
    // Rounding a² would cost a² ulp, so it is an exact square and a remainder.
    let a_head = head::<F, N>(a);
    let remainder = settled::<F, N>(a_head - a) * (a_head + a);
    let k = (a * a * constant::<F, N>(comptime!(-LOG2_E))).round();
    let r = settled::<F, N>(fma(k, -ln_2_high, -(a_head * a_head)))
        + settled::<F, N>(fma(k, -ln_2_low, remainder));
    let tail = scale::<F, N>(scaled * exp_near_zero::<F, N>(r), k);
    nan_if::<F, N>(
        is_nan::<F, N>(x),
        select_many(has_minus::<F, N>(x), two - tail, tail),
    )
}
