//! A float's parts, and arithmetic that a shader compiler cannot rearrange.
//!
//! Shader compilers assume that infinity and NaN never occur, and WGSL cannot spell them, so both
//! are made and recognised by their bits. `F` is f32 or f64 here: callers widen a half type first.

use super::coefficients::Polynomial;
use crate::{Fixed, Precision, Real, constant, fixed};
use cubecl::prelude::*;

type Bits<F, N> = Vector<Fixed<F>, N>;

const fn fraction_bits<F: Real>() -> i64 {
    F::MANTISSA_DIGITS as i64 - 1
}

const fn infinity_bits<F: Real>() -> i64 {
    (2 * F::MAX_EXP as i64 - 1) << fraction_bits::<F>()
}

const fn sign_bit<F: Real>() -> i64 {
    1 << (8 * size_of::<F>() - 1)
}

#[cube]
fn integer<F: Real, N: Size>(#[comptime] value: i64) -> Bits<F, N> {
    Vector::new(comptime!(fixed::from_i64::<F>(value)).runtime())
}

#[cube]
fn bits<F: Real, N: Size>(x: Vector<F, N>) -> Bits<F, N> {
    Vector::<Fixed<F>, N>::reinterpret(x)
}

#[cube]
fn magnitude_bits<F: Real, N: Size>(x: Vector<F, N>) -> Bits<F, N> {
    bits::<F, N>(x) & integer::<F, N>(comptime!(!sign_bit::<F>()))
}

/// The constant `single` in f32, and `double` in f64.
#[cube]
pub fn either<F: Real, N: Size>(#[comptime] single: f64, #[comptime] double: f64) -> Vector<F, N> {
    constant::<F, N>(comptime!(if F::PRECISION == Precision::F32 {
        single
    } else {
        double
    }))
}

#[cube]
pub fn infinity<F: Real, N: Size>() -> Vector<F, N> {
    Vector::<F, N>::reinterpret(integer::<F, N>(comptime!(infinity_bits::<F>())))
}

#[cube]
pub fn is_nan<F: Real, N: Size>(x: Vector<F, N>) -> Vector<bool, N> {
    magnitude_bits::<F, N>(x).greater_than(&integer::<F, N>(comptime!(infinity_bits::<F>())))
}

#[cube]
pub fn is_infinite<F: Real, N: Size>(x: Vector<F, N>) -> Vector<bool, N> {
    magnitude_bits::<F, N>(x).equal(&integer::<F, N>(comptime!(infinity_bits::<F>())))
}

#[cube]
pub fn is_finite<F: Real>(x: F) -> bool {
    let infinity = integer::<F, Const<1>>(comptime!(infinity_bits::<F>()));
    magnitude_bits::<F, Const<1>>(Vector::new(x))
        .less_than(&infinity)
        .extract(0usize)
}

/// Whether |x| > `limit`, or `x` is NaN.
#[cube]
pub fn exceeds<F: Real, N: Size>(x: Vector<F, N>, limit: Vector<F, N>) -> Vector<bool, N> {
    magnitude_bits::<F, N>(x).greater_than(&bits::<F, N>(limit))
}

/// Whether the sign bit is set, as in −0.
#[cube]
pub fn has_minus<F: Real, N: Size>(x: Vector<F, N>) -> Vector<bool, N> {
    bits::<F, N>(x).less_than(&integer::<F, N>(0))
}

/// An integer that orders as `x` does, with both zeros at 0 and NaN beyond the infinities. A
/// shader's own comparisons may take a subnormal number for 0, and NaN for anything.
#[cube]
pub fn ordered<F: Real>(x: F) -> Fixed<F> {
    let x = Vector::<F, Const<1>>::new(x);
    let magnitude = magnitude_bits::<F, Const<1>>(x);
    let negated = integer::<F, Const<1>>(0) - magnitude;
    select_many(has_minus::<F, Const<1>>(x), negated, magnitude).extract(0usize)
}

/// `x`, negated where `condition` holds.
#[cube]
pub fn negate_if<F: Real, N: Size>(condition: Vector<bool, N>, x: Vector<F, N>) -> Vector<F, N> {
    let sign = integer::<F, N>(comptime!(sign_bit::<F>()));
    Vector::<F, N>::reinterpret(bits::<F, N>(x) ^ select_many(condition, sign, integer::<F, N>(0)))
}

/// `x`, or NaN where `condition` holds.
#[cube]
pub fn nan_if<F: Real, N: Size>(condition: Vector<bool, N>, x: Vector<F, N>) -> Vector<F, N> {
    let nan = integer::<F, N>(comptime!(
        infinity_bits::<F>() | (1 << (fraction_bits::<F>() - 1))
    ));
    Vector::<F, N>::reinterpret(select_many(condition, nan, bits::<F, N>(x)))
}

/// A finite `x`, rounded as written. Shader compilers merge constants and reorder additions,
/// but not across a `max`, even one that never binds. A CPU keeps the order unasked.
#[cube]
pub fn settled<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let hardware = cubecl::frontend::comptime::hardware_properties();
    if comptime!(hardware.num_cpu_cores.is_some()) {
        x
    } else {
        max(x, either::<F, N>(-3e38, -1e308))
    }
}

/// The whole number nearest to a finite `x`. Without AVX-512, Mesa's `round` and `floor` return an
/// f64 above 2²⁴ as it is, so a shader rounds by adding a number whose last digit counts ones.
#[cube]
pub fn nearest<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let hardware = cubecl::frontend::comptime::hardware_properties();
    if comptime!(hardware.num_cpu_cores.is_some() || F::PRECISION == Precision::F32) {
        x.round()
    } else {
        let shift = constant::<F, N>(comptime!(2f64.powi(52)));
        let whole = settled::<F, N>(settled::<F, N>(x.abs() + shift) - shift);
        select_many(
            x.abs().less_than(&shift),
            negate_if::<F, N>(has_minus::<F, N>(x), whole),
            x,
        )
    }
}

/// `x` within ±`limit`.
#[cube]
pub fn bounded<F: Real, N: Size>(x: Vector<F, N>, limit: Vector<F, N>) -> Vector<F, N> {
    min(max(x, -limit), limit)
}

/// The first half of `x`'s digits. A product of two such heads is exact, which `fma` is not in
/// every shader.
#[cube]
pub fn head<F: Real, N: Size>(x: Vector<F, N>) -> Vector<F, N> {
    let mask = integer::<F, N>(comptime!(-1i64 << F::MANTISSA_DIGITS.div_ceil(2)));
    Vector::<F, N>::reinterpret(bits::<F, N>(x) & mask)
}

/// (m, e) with |x| = m·2^e and √½ ≤ m < √2, for finite `x` other than 0.
#[cube]
pub fn decompose<F: Real, N: Size>(x: Vector<F, N>) -> (Vector<F, N>, Vector<F, N>) {
    let small = x.abs().less_than(&constant::<F, N>(1e-30));
    let scaled = select_many(small, x * constant::<F, N>(comptime!(2f64.powi(64))), x);
    let magnitude = magnitude_bits::<F, N>(scaled);
    let shift = integer::<F, N>(comptime!(fraction_bits::<F>()));
    let lowest = bits::<F, N>(constant::<F, N>(std::f64::consts::FRAC_1_SQRT_2));
    // The bias keeps the shifted number positive: on a CPU, CubeCL's `>>` drops the sign.
    let bias = integer::<F, N>(comptime!(F::MAX_EXP as i64 - 1));
    let exponent = ((magnitude - lowest + (bias << shift)) >> shift) - bias;
    (
        Vector::<F, N>::reinterpret(magnitude - (exponent << shift)),
        Vector::<F, N>::cast_from(Vector::<i32, N>::cast_from(exponent))
            - select_many(small, constant::<F, N>(64.0), constant::<F, N>(0.0)),
    )
}

/// 2^k, which must be a normal number.
#[cube]
pub fn two_to<F: Real, N: Size>(k: Vector<i32, N>) -> Vector<F, N> {
    let biased =
        Vector::<Fixed<F>, N>::cast_from(k) + integer::<F, N>(comptime!(F::MAX_EXP as i64 - 1));
    Vector::<F, N>::reinterpret(biased << integer::<F, N>(comptime!(fraction_bits::<F>())))
}

/// x·2^k for a whole `k` of up to twice the largest exponent, so it may overflow or underflow.
#[cube]
pub fn scale<F: Real, N: Size>(x: Vector<F, N>, k: Vector<F, N>) -> Vector<F, N> {
    let k = Vector::<i32, N>::cast_from(k);
    let half = k / Vector::new(2i32);
    x * two_to::<F, N>(half) * two_to::<F, N>(k - half)
}

/// The polynomial's value at `x`, by Horner's rule.
#[cube]
pub(super) fn evaluate<F: Real, N: Size>(
    #[comptime] polynomial: Polynomial,
    x: Vector<F, N>,
) -> Vector<F, N> {
    let coefficients = comptime!(match F::PRECISION {
        Precision::F64 => polynomial.double.to_vec(),
        _ => Vec::from_iter(polynomial.single.iter().map(|&c| f64::from(c))),
    });
    let mut sum = constant::<F, N>(comptime!(coefficients[0]));
    #[unroll]
    for i in 0..comptime!(coefficients.len() - 1) {
        sum = fma(sum, x, constant::<F, N>(comptime!(coefficients[i + 1])));
    }
    sum
}
