//! The rest of CubeCL's elementary functions, from ours. `F` is f32 or f64.

use super::exponential::{erfc, exp, exp_m1_near_zero, ln};
use super::float::{
    bounded, either, exceeds, has_minus, infinity, is_infinite, is_nan, nan_if, nearest, negate_if,
    settled,
};
use super::power::cbrt;
use super::trigonometry::{atan2, sincos};
use crate::{Precision, Real, constant};
use cubecl::prelude::*;
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, TAU};

/// `magnitude` with the sign of `x`, or NaN if `x` is.
#[cube]
fn odd<F: Real, N: Size>(x: Vector<F, N>, magnitude: Vector<F, N>) -> Vector<F, N> {
    nan_if::<F, N>(
        is_nan::<F, N>(x),
        negate_if::<F, N>(has_minus::<F, N>(x), magnitude),
    )
}

/// Past the range of [`sincos`], whole turns are taken off in `F`, which moves x by about an ulp.
#[cube]
fn sincos_of_any<F: Real, N: Size>(x: Vector<F, N>) -> (Vector<F, N>, Vector<F, N>) {
    let turns = x * constant(comptime!(1.0 / TAU));
    let reduced = settled::<F, N>(turns - nearest::<F, N>(turns)) * constant(TAU);
    let reduced = nan_if::<F, N>(is_nan::<F, N>(x).or(is_infinite::<F, N>(x)), reduced);
    let is_large = exceeds::<F, N>(x, either::<F, N>(8192.0, comptime!(2f64.powi(29))));
    sincos::<F, N>(select_many(is_large, reduced, x))
}

#[cube]
pub(super) fn sin<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    sincos_of_any::<F, N>(x).0
}

#[cube]
pub(super) fn cos<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    sincos_of_any::<F, N>(x).1
}

#[cube]
pub(super) fn tan<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let (sine, cosine) = sincos_of_any::<F, N>(x);
    sine / cosine
}

/// √(1 − x²), or NaN past ±1.
#[cube]
fn other_leg<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let one = constant::<F, N>(1.0);
    let square = settled::<F, N>(one - x) * settled::<F, N>(one + x);
    nan_if::<F, N>(exceeds::<F, N>(x, one), square.sqrt())
}

#[cube]
pub(super) fn asin<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    atan2::<F, N>(x, other_leg::<F, N>(x))
}

#[cube]
pub(super) fn acos<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    atan2::<F, N>(other_leg::<F, N>(x), x)
}

#[cube]
pub(super) fn atan<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    atan2::<F, N>(x, constant::<F, N>(1.0))
}

#[cube]
pub(super) fn exp_m1<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let is_far = exceeds::<F, N>(x, constant::<F, N>(comptime!(LN_2 / 2.0)));
    select_many(
        is_far,
        exp::<F, N>(x) - constant(1.0),
        exp_m1_near_zero::<F, N>(x),
    )
}

/// ln u + (x − (u − 1))/u, where u is 1 + x rounded.
#[cube]
pub(super) fn ln_1p<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let one = constant::<F, N>(1.0);
    let u = settled::<F, N>(one + x);
    let correction = settled::<F, N>(x - settled::<F, N>(u - one)) / u;
    let is_exact = exceeds::<F, N>(x, constant::<F, N>(1e17)).or(x.less_equal(&-one));
    let logarithm = ln::<F, N>(select_many(is_exact, one + x, u));
    select_many(is_exact, logarithm, logarithm + correction)
}

/// ½eˣ for x ≥ 0, which is finite where eˣ has only just overflowed.
#[cube]
fn half_exp<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let root = exp::<F, N>(x * constant(0.5));
    settled::<F, N>(root * constant(0.5)) * root
}

/// ½(t + t/(t + 1)), with t = e^|x| − 1.
#[cube]
pub(super) fn sinh<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let t = exp_m1::<F, N>(x.abs());
    let near = (t + t / (t + constant(1.0))) * constant(0.5);
    let is_far = exceeds::<F, N>(x, constant::<F, N>(40.0));
    odd::<F, N>(x, select_many(is_far, half_exp::<F, N>(x.abs()), near))
}

#[cube]
pub(super) fn cosh<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let half = half_exp::<F, N>(x.abs());
    nan_if::<F, N>(is_nan::<F, N>(x), half + constant::<F, N>(0.25) / half)
}

/// t/(t + 2), with t = e^2|x| − 1.
#[cube]
pub(super) fn tanh<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let t = exp_m1::<F, N>(bounded::<F, N>(x, constant::<F, N>(20.0)).abs() * constant(2.0));
    odd::<F, N>(x, t / (t + constant(2.0)))
}

/// ln(1 + `excess`), or ln 2x where x is so large that `excess` is 2x and may overflow.
#[cube]
fn area<F: Real, N: Size>(x: Vector<F, N>, excess: Vector<F, N>) -> Vector<F, N> {
    let is_far = exceeds::<F, N>(x, constant::<F, N>(1e17));
    let logarithm = ln_1p::<F, N>(select_many(is_far, x, excess));
    select_many(is_far, logarithm + constant(LN_2), logarithm)
}

#[cube]
pub(super) fn asinh<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let one = constant::<F, N>(1.0);
    let excess = x.abs() + x * x / (one + fma(x, x, one).sqrt());
    odd::<F, N>(x, area::<F, N>(x.abs(), excess))
}

#[cube]
pub(super) fn acosh<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let one = constant::<F, N>(1.0);
    let t = settled::<F, N>(x - one);
    let excess = t + (t * (x + one)).sqrt();
    nan_if::<F, N>(
        x.less_than(&one).or(is_nan::<F, N>(x)),
        area::<F, N>(x, excess),
    )
}

/// ½ ln(1 + 2|x|/(1 − |x|))
#[cube]
pub(super) fn atanh<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let one = constant::<F, N>(1.0);
    let a = x.abs();
    let magnitude = ln_1p::<F, N>((a + a) / settled::<F, N>(one - a)) * constant(0.5);
    let magnitude = select_many(a.equal(&one), infinity::<F, N>(), magnitude);
    nan_if::<F, N>(exceeds::<F, N>(x, one), odd::<F, N>(x, magnitude))
}

/// (2/√π) Σ (−1)ⁿ x²ⁿ⁺¹/(n!(2n + 1)) up to ½, and 1 − erfc x beyond.
#[cube]
pub(super) fn erf<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let terms = comptime!(if F::PRECISION == Precision::F32 {
        7usize
    } else {
        13
    });
    let mut series = constant::<F, N>(0.0);
    #[unroll]
    for done in 0..terms {
        let coefficient = comptime!({
            let n = terms - 1 - done;
            FRAC_2_SQRT_PI / ((1..=n).product::<usize>() * (2 * n + 1)) as f64
        });
        series = fma(series, -(x * x), constant::<F, N>(coefficient));
    }
    let far = odd::<F, N>(x, constant::<F, N>(1.0) - erfc::<F, N>(x.abs()));
    select_many(exceeds::<F, N>(x, constant::<F, N>(0.5)), far, x * series)
}

/// a·√(1 + (b/a)²), where a is the longer leg, so that no square overflows.
#[cube]
pub(super) fn hypot<F: Real, N: Size>(x: Vector<F, N>, y: Vector<F, N>) -> Vector<F, N> {
    let one = constant::<F, N>(1.0);
    let longer = max(x.abs(), y.abs());
    let ratio =
        min(x.abs(), y.abs()) / select_many(longer.equal(&constant::<F, N>(0.0)), one, longer);
    let length = longer * fma(ratio, ratio, one).sqrt();
    select_many(
        is_infinite::<F, N>(x).or(is_infinite::<F, N>(y)),
        infinity::<F, N>(),
        nan_if::<F, N>(is_nan::<F, N>(x).or(is_nan::<F, N>(y)), length),
    )
}

#[cube]
pub(super) fn inverse_hypot<F: Real, N: Size>(x: Vector<F, N>, y: Vector<F, N>) -> Vector<F, N> {
    constant::<F, N>(1.0) / hypot::<F, N>(x, y)
}

#[cube]
pub(super) fn inverse_cbrt<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    constant::<F, N>(1.0) / cbrt::<F, N>(x)
}

/// xⁿ, as a product.
#[cube]
pub(super) fn small_power<F: Real, N: Size>(x: Vector<F, N>, #[comptime] n: i32) -> Vector<F, N> {
    let mut power = constant::<F, N>(1.0);
    #[unroll]
    for _ in 0..comptime!(n.unsigned_abs()) {
        power *= x;
    }
    if comptime!(n < 0) {
        power = constant::<F, N>(1.0) / power;
    }
    power
}
