//! Powers and roots.

use super::coefficients::{AREA_TANGENT, CUBE_ROOT};
use super::exponential::exp_near_zero;
use super::float::{
    bounded, decompose, either, evaluate, has_minus, head, infinity, is_infinite, is_nan, nan_if,
    nearest, negate_if, scale, settled, two_to,
};
use crate::{Precision, Real, constant};
use cubecl::prelude::*;
use std::f64::consts::{LN_2, LOG2_E};

#[cube]
pub(super) fn cbrt<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let (zero, one) = (constant::<F, N>(0.0), constant::<F, N>(1.0));
    let third = constant::<F, N>(comptime!(1.0 / 3.0));
    let (m, e) = decompose::<F, N>(x);
    let k = (e * third).round();
    let rest = fma(k, constant::<F, N>(-3.0), e);
    let cube = m * two_to::<F, N>(Vector::<i32, N>::cast_from(rest));
    let root_of_rest = select_many(
        rest.less_than(&zero),
        constant::<F, N>(comptime!(0.5f64.cbrt())),
        select_many(
            rest.greater_than(&zero),
            constant::<F, N>(comptime!(2f64.cbrt())),
            one,
        ),
    );
    let mut root = evaluate::<F, N>(CUBE_ROOT, m) * root_of_rest;
    // Each step of Newton's method doubles the digits.
    #[unroll]
    for _ in 0..comptime!(if F::PRECISION == Precision::F32 {
        1usize
    } else {
        2
    }) {
        root = fma(settled::<F, N>(cube / (root * root) - root), third, root);
    }
    let root = negate_if::<F, N>(
        has_minus::<F, N>(x),
        root * two_to::<F, N>(Vector::<i32, N>::cast_from(k)),
    );
    select_many(
        x.equal(&zero)
            .or(is_infinite::<F, N>(x))
            .or(is_nan::<F, N>(x)),
        x,
        root,
    )
}

#[cube]
pub(super) fn pow<F: Real, N: Size>(x: Vector<F, N>, y: Vector<F, N>) -> Vector<F, N> {
    let (zero, one) = (constant::<F, N>(0.0), constant::<F, N>(1.0));
    let (x_is_nan, y_is_nan) = (is_nan::<F, N>(x), is_nan::<F, N>(y));
    // Any larger exponent is even, and overflows or underflows just as this one does.
    let y = bounded::<F, N>(y, either::<F, N>(1e12, 1e21));
    let value = power_of_magnitude::<F, N>(x, y);

    let extreme = x.equal(&zero).or(is_infinite::<F, N>(x));
    let (at_zero, at_infinity) = (
        select_many(y.less_than(&zero), infinity::<F, N>(), zero),
        select_many(y.less_than(&zero), zero, infinity::<F, N>()),
    );
    let value = select_many(
        extreme,
        select_many(x.equal(&zero), at_zero, at_infinity),
        value,
    );

    let half = y * constant::<F, N>(0.5);
    let odd = nearest::<F, N>(y)
        .equal(&y)
        .vec_and(nearest::<F, N>(half).not_equal(&half));
    let value = negate_if::<F, N>(has_minus::<F, N>(x).vec_and(odd), value);
    let not_real = select_many(extreme, zero, x)
        .less_than(&zero)
        .vec_and(nearest::<F, N>(y).not_equal(&y));
    let value = nan_if::<F, N>(not_real.or(x_is_nan).or(y_is_nan), value);
    let trivial = select_many(y_is_nan, one, y)
        .equal(&zero)
        .or(select_many(x_is_nan, zero, x).equal(&one));
    select_many(trivial, one, value)
}

/// 2^(y·log₂|x|), for finite `x` other than 0.
#[cube]
fn power_of_magnitude<F: Real, N: Size>(x: Vector<F, N>, y: Vector<F, N>) -> Vector<F, N> {
    let (log_head, log_tail) = wide_log2::<F, N>(x);
    let y_head = head::<F, N>(y);
    let high = y_head * log_head;
    let low = settled::<F, N>(fma(settled::<F, N>(y - y_head), log_head, y * log_tail));
    let k = bounded::<F, N>(high + low, either::<F, N>(160.0, 1100.0)).round();
    let r = bounded::<F, N>(settled::<F, N>(high - k) + low, constant::<F, N>(1.0));
    scale::<F, N>(exp_near_zero::<F, N>(r * constant::<F, N>(LN_2)), k)
}

/// log₂|x| as a [`head`] and a tail, together ten bits finer than `F`: a power multiplies the
/// logarithm's error by up to the largest exponent.
#[cube]
fn wide_log2<F: Real, N: Size>(x: Vector<F, N>) -> (Vector<F, N>, Vector<F, N>) {
    let (one, three) = (constant::<F, N>(1.0), constant::<F, N>(3.0));
    let (m, e) = decompose::<F, N>(x);

    // s = f / (2 + f), with f = m − 1
    let f = settled::<F, N>(m - one);
    let s = f / (m + one);
    let (f_head, s_head) = (head::<F, N>(f), head::<F, N>(s));
    let residual = settled::<F, N>(fma(s_head, constant::<F, N>(-2.0), f));
    let residual = settled::<F, N>(fma(-s_head, f_head, residual));
    let s_tail = fma(s_head, settled::<F, N>(f_head - f), residual) / (m + one);

    // 3·atanh s = 3s + s³ + 3s⁵·P(s²)
    let z = s * s;
    let square = s_head * s_head;
    let square_head = head::<F, N>(square);
    let cube_tail = fma(
        s_head,
        settled::<F, N>(square - square_head),
        s_tail * (z + s * s_head + square),
    );
    let small = fma(
        three,
        fma(s * z * z, evaluate::<F, N>(AREA_TANGENT, z), s_tail),
        cube_tail,
    );
    let (sum_head, sum_tail) = wide_sum::<F, N>(three * s_head, s_head * square_head, small);

    // log₂ m is that times 2 / (3 ln 2), here a head and a tail.
    let factor_head = either::<F, N>(0.9619140625, 0.9617967009544373);
    let factor_tail = either::<F, N>(-0.00011736857402439509, -7.028461650952758e-9);
    let small = fma(
        sum_head,
        factor_tail,
        sum_tail * constant::<F, N>(comptime!(LOG2_E / 1.5)),
    );
    wide_sum::<F, N>(e, sum_head * factor_head, small)
}

/// The sum as a [`head`] and a tail. `large` is 0 or larger than `middle`, and both are exact.
#[cube]
fn wide_sum<F: Real, N: Size>(
    large: Vector<F, N>,
    middle: Vector<F, N>,
    small: Vector<F, N>,
) -> (Vector<F, N>, Vector<F, N>) {
    let sum_head = head::<F, N>(large + middle);
    let rest = settled::<F, N>(settled::<F, N>(large - sum_head) + middle);
    (sum_head, settled::<F, N>(rest + settled::<F, N>(small)))
}
