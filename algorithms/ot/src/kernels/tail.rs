//! g(D) = Q(√D/2), the chance that a location at the squared distance D looks likelier than the true one.
//!
//! With t = 1/(1 + √D/8), g = t·P(2t − 1)·e^(−D/8) for all D ≥ 0, so the exponential can be rescaled.

use scicube_core::fixed;
use scicube_core::lanes::larger;
use scicube_core::prelude::*;
use std::f64::consts::{LN_2, LOG2_E};

/// P, highest power first, fitted to a relative error of 9·10⁻⁸ and 1.4·10⁻¹⁶.
const SINGLE: [f64; 10] = [
    4.06540789120999e-05,
    3.2335030768351044e-05,
    -0.00039393802029191136,
    -0.0008690491150621521,
    0.001880313882530566,
    0.015098828357548532,
    0.04663104607903099,
    0.09678438987361293,
    0.15197414889943234,
    0.18882128180910995,
];
const DOUBLE: [f64; 24] = [
    3.7341198774887576e-11,
    -4.214620484319719e-10,
    1.0443709631083569e-10,
    4.012985628570631e-09,
    -4.3547812948647285e-09,
    -1.9686736076177096e-08,
    3.979109847948726e-08,
    6.617114031617589e-08,
    -2.560592247141351e-07,
    -1.5622854202251649e-07,
    1.480322355528757e-06,
    1.7864506480482754e-07,
    -8.78624703290086e-06,
    -4.769171283300536e-07,
    5.777374668713712e-05,
    3.333605188788428e-05,
    -0.0004077046156947422,
    -0.0008699230891126944,
    0.0018850472417491558,
    0.01509914372258702,
    0.04663046448991294,
    0.09678435018555673,
    0.15197416049297302,
    0.18882128260393785,
];

const fn by_precision<F: Real, T: Copy>(single: T, double: T) -> T {
    if matches!(F::PRECISION, Precision::F32) {
        single
    } else {
        double
    }
}

/// The exponential stops falling at this D, well above the subnormal numbers, which are slow.
pub const fn underflow_distance_sq<F: Real>() -> f64 {
    by_precision::<F, _>(500.0, 4800.0)
}

/// The Taylor series of 2ʳ, for |r| ≤ ½.
fn power_of_two<F: Real>() -> Vec<f64> {
    let term = |power| (1..=power).map(|factor| LN_2 / f64::from(factor)).product();
    (0..by_precision::<F, u32>(7, 13)).rev().map(term).collect()
}

/// The series of atanh(u)/u in u², for u ≤ ⅓.
fn area_tangent<F: Real>() -> Vec<f64> {
    (0..by_precision::<F, u32>(7, 16))
        .rev()
        .map(|power| f64::from(2 * power + 1).recip())
        .collect()
}

/// Estrin's scheme, highest power first. Its chains are short, so a CPU need not wait on them.
#[cube]
fn polynomial<F: Real, N: Size>(
    #[comptime] coefficients: Vec<f64>,
    x: Vector<F, N>,
) -> Vector<F, N> {
    let count = comptime!(coefficients.len());
    if comptime!(count == 1) {
        constant::<F, N>(comptime!(coefficients[0]))
    } else {
        let levels = comptime!((count - 1).ilog2() as usize);
        let (upper, lower) = (
            comptime!(coefficients[..count - (1 << levels)].to_vec()),
            comptime!(coefficients[count - (1 << levels)..].to_vec()),
        );
        let mut power = x;
        #[unroll]
        for _ in 0..levels {
            power *= power;
        }
        fma(
            polynomial::<F, N>(upper, x),
            power,
            polynomial::<F, N>(lower, x),
        )
    }
}

/// g(D)·e^(D/8)
#[cube]
pub fn scaled_tail<F: Real, N: Size>(square: Vector<F, N>) -> Vector<F, N> {
    let one = constant::<F, N>(1.0);
    let t = one / fma(square.sqrt(), constant::<F, N>(0.125), one);
    t * polynomial::<F, N>(
        comptime!(by_precision::<F, &[f64]>(&SINGLE, &DOUBLE).to_vec()),
        fma(t, constant::<F, N>(2.0), -one),
    )
}

/// e^(−D/8), with D held between 0 and [`underflow_distance_sq`]. It takes half the operations of a general exponential.
#[cube]
pub fn exp_neg_eighth<F: Real, N: Size>(square: Vector<F, N>) -> Vector<F, N> {
    let exponent =
        -larger::<F, N>(square, constant::<F, N>(0.0)) * constant::<F, N>(comptime!(LOG2_E / 8.0));
    let exponent = larger::<F, N>(
        exponent,
        constant::<F, N>(comptime!(-underflow_distance_sq::<F>() * LOG2_E / 8.0)),
    );
    let whole = (exponent + constant::<F, N>(0.5)).floor();
    let biased =
        Vector::<i32, N>::cast_from(whole) + Vector::new(comptime!(F::MAX_EXP - 1).runtime());
    let digits = comptime!(fixed::from_i64::<F>(i64::from(F::MANTISSA_DIGITS) - 1)).runtime();
    let scale = Vector::<F, N>::reinterpret(
        Vector::<Fixed<F>, N>::cast_from(biased) << Vector::new(digits),
    );
    polynomial::<F, N>(comptime!(power_of_two::<F>()), exponent - whole) * scale
}

/// −ln(1 − g)/g, for g up to ½.
#[cube]
pub fn log_ratio<F: Real, N: Size>(g: Vector<F, N>) -> Vector<F, N> {
    let inverse = constant::<F, N>(1.0) / (constant::<F, N>(2.0) - g);
    // The series cannot tell smaller values apart, and their powers would be subnormal.
    let u = larger::<F, N>(
        g * inverse,
        constant::<F, N>(comptime!(by_precision::<F, f64>(1e-4, 1e-9))),
    );
    (inverse + inverse) * polynomial::<F, N>(comptime!(area_tangent::<F>()), u * u)
}

/// Under priors whose logarithms differ by `odds`, g = Q(x) with x = √D/2 + `odds`/√D.
/// This is 4x², and whether x is negative.
#[cube]
pub fn with_odds<F: Real, N: Size>(
    square: Vector<F, N>,
    odds: Vector<F, N>,
) -> (Vector<F, N>, Vector<bool, N>) {
    let root = larger::<F, N>(square.sqrt(), constant::<F, N>(1e-13));
    let twice = root + (odds + odds) / root;
    (twice * twice, twice.less_than(&constant::<F, N>(0.0)))
}
