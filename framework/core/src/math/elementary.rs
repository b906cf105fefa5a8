//! The elementary functions in any precision: a half type is widened, and the result rounded once.

use super::{exponential, power, trigonometry};
use crate::Real;
use cubecl::prelude::*;

#[cube]
fn wide<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F::Acc, N> {
    Vector::cast_from(x)
}

/// eˣ. It overflows to infinity and underflows to 0.
#[cube]
pub fn exp<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    Vector::cast_from(exponential::exp::<F::Acc, N>(wide::<F, N>(x)))
}

/// The natural logarithm: −∞ at 0, NaN below 0, and ∞ at ∞.
#[cube]
pub fn ln<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    Vector::cast_from(exponential::ln::<F::Acc, N>(wide::<F, N>(x)))
}

/// 1 − erf x, with its relative accuracy kept until it underflows, near x = 9.2 in f32 and 26.5
/// in f64. It is 0 at ∞ and 2 at −∞.
#[cube]
pub fn erfc<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    Vector::cast_from(exponential::erfc::<F::Acc, N>(wide::<F, N>(x)))
}

/// The real cube root, with the sign of `x`. Zeros and infinities are their own roots.
#[cube]
pub fn cbrt<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    Vector::cast_from(power::cbrt::<F::Acc, N>(wide::<F, N>(x)))
}

/// xʸ, with C's special cases: x⁰ and 1ʸ are 1 even for NaN; a negative `x` needs a whole `y`, or
/// gives NaN; 0 to a negative power is infinite. It overflows to infinity and underflows to 0.
#[cube]
pub fn pow<F: Real, N: Size>(x: Vector<F, N>, y: Vector<F, N>) -> Vector<F, N> {
    Vector::cast_from(power::pow::<F::Acc, N>(wide::<F, N>(x), wide::<F, N>(y)))
}

/// (sin x, cos x) for |x| up to 8192 in f32 and 2²⁹ in f64. Past that, both are NaN: keep a
/// larger angle in turns ([`sincos_turns()`]) or as a [`Phase`](crate::math::phase::Phase).
#[cube]
pub fn sincos<F: Real, N: Size>(x: Vector<F, N>) -> (Vector<F, N>, Vector<F, N>) {
    let (sine, cosine) = trigonometry::sincos::<F::Acc, N>(wide::<F, N>(x));
    (Vector::cast_from(sine), Vector::cast_from(cosine))
}

/// (sin 2πt, cos 2πt) for any finite `t`, exact at quarter turns. Infinity gives NaN.
#[cube]
pub fn sincos_turns<F: Real, N: Size>(t: Vector<F, N>) -> (Vector<F, N>, Vector<F, N>) {
    let (sine, cosine) = trigonometry::sincos_turns::<F::Acc, N>(wide::<F, N>(t));
    (Vector::cast_from(sine), Vector::cast_from(cosine))
}

/// The angle of the point (x, y), from −π to π. Zeros of either sign and infinities are as in C:
/// atan2(0, 0) = 0, atan2(−0, −1) = −π, atan2(∞, ∞) = π/4.
#[cube]
pub fn atan2<F: Real, N: Size>(y: Vector<F, N>, x: Vector<F, N>) -> Vector<F, N> {
    Vector::cast_from(trigonometry::atan2::<F::Acc, N>(
        wide::<F, N>(y),
        wide::<F, N>(x),
    ))
}
