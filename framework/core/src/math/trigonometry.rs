//! Sines, cosines and angles.

use super::coefficients::{ARC_TANGENT, COSINE, SINE};
use super::float::{
    either, evaluate, exceeds, has_minus, is_infinite, is_nan, nan_if, nearest, negate_if, settled,
};
use crate::{Real, constant};
use cubecl::prelude::*;
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, PI};

#[cube]
pub(super) fn sincos<F: Real, N: Size>(x: Vector<F, N>) -> (Vector<F, N>, Vector<F, N>) {
    let outside = exceeds::<F, N>(x, either::<F, N>(8192.0, 536870912.0));
    let x = select_many(outside, constant::<F, N>(0.0), x);
    let k = nearest::<F, N>(x * constant::<F, N>(FRAC_2_PI));
    // π/2 in four parts. The first three have 11 or 24 bits, so their products with k are exact.
    let r = settled::<F, N>(fma(k, either::<F, N>(-1.5703125, -1.5707963705062866), x));
    let r = settled::<F, N>(fma(
        k,
        either::<F, N>(-0.0004837512969970703, 4.371138828673793e-8),
        r,
    ));
    let r = settled::<F, N>(fma(
        k,
        either::<F, N>(-7.549533620476723e-8, 1.7151245100058819e-15),
        r,
    ));
    let r = fma(
        k,
        either::<F, N>(-2.563344151594519e-12, -1.0562999066987428e-23),
        r,
    );
    let (sine, cosine) = sincos_in_quadrant::<F, N>(Vector::<i32, N>::cast_from(k), r);
    (
        nan_if::<F, N>(outside, sine),
        nan_if::<F, N>(outside, cosine),
    )
}

#[cube]
pub(super) fn sincos_turns<F: Real, N: Size>(t: Vector<F, N>) -> (Vector<F, N>, Vector<F, N>) {
    let undefined = is_nan::<F, N>(t).or(is_infinite::<F, N>(t));
    let t = select_many(undefined, constant::<F, N>(0.0), t);
    let quarters = settled::<F, N>(t - nearest::<F, N>(t)) * constant::<F, N>(4.0);
    let k = quarters.round();
    let r = settled::<F, N>(quarters - k) * constant::<F, N>(FRAC_PI_2);
    let (sine, cosine) = sincos_in_quadrant::<F, N>(Vector::<i32, N>::cast_from(k), r);
    (
        nan_if::<F, N>(undefined, sine),
        nan_if::<F, N>(undefined, cosine),
    )
}

/// The sine and cosine of k·π/2 + r, for |r| ≤ π/4.
#[cube]
pub(super) fn sincos_in_quadrant<F: Real, N: Size>(
    k: Vector<i32, N>,
    r: Vector<F, N>,
) -> (Vector<F, N>, Vector<F, N>) {
    let z = r * r;
    let sine = fma(r * z, evaluate::<F, N>(SINE, z), r);
    let cosine = fma(z, evaluate::<F, N>(COSINE, z), constant::<F, N>(1.0));
    let (one, two) = (Vector::<i32, N>::new(1i32), Vector::<i32, N>::new(2i32));
    let odd = (k & one).equal(&one);
    (
        negate_if::<F, N>((k & two).equal(&two), select_many(odd, cosine, sine)),
        negate_if::<F, N>(
            ((k + one) & two).equal(&two),
            select_many(odd, sine, cosine),
        ),
    )
}

#[cube]
pub(super) fn atan2<F: Real, N: Size>(y: Vector<F, N>, x: Vector<F, N>) -> Vector<F, N> {
    let (zero, one) = (constant::<F, N>(0.0), constant::<F, N>(1.0));
    let steep = y.abs().greater_than(&x.abs());
    let short = select_many(steep, x.abs(), y.abs());
    let long = select_many(steep, y.abs(), x.abs());
    let t = select_many(long.equal(&zero), zero, short / long);
    let t = select_many(is_infinite::<F, N>(short), one, t);
    let z = t * t;
    let angle = fma(t * z, evaluate::<F, N>(ARC_TANGENT, z), t);
    let angle = select_many(steep, constant::<F, N>(FRAC_PI_2) - angle, angle);
    let angle = select_many(has_minus::<F, N>(x), constant::<F, N>(PI) - angle, angle);
    let angle = negate_if::<F, N>(has_minus::<F, N>(y), angle);
    nan_if::<F, N>(is_nan::<F, N>(x).or(is_nan::<F, N>(y)), angle)
}
