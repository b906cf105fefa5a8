//! The elementary functions in any precision: a half type is widened, and the result rounded once.

use super::operand::{Argument, Operand, Width};
use super::{exponential, power, trigonometry};
use crate::Real;
use cubecl::prelude::*;

fn widened<F: Real, N: Width>(
    scope: &Scope,
    x: Argument<F, N>,
) -> NativeExpand<Vector<F::Acc, N::Lanes>> {
    Vector::__expand_cast_from(scope, x.0)
}

fn rounded<F: Real, N: Width>(
    scope: &Scope,
    x: NativeExpand<Vector<F::Acc, N::Lanes>>,
) -> NativeExpand<N::Of<F>> {
    N::Of::<F>::__expand_cast_from(scope, x)
}

/// Declares what `#[cube]` would, for a function of vectors in `$module` with the given results.
macro_rules! elementary {
    (@result $Type:ty, $result:ident) => { $Type };
    ($(#[$doc:meta])* $module:ident::$name:ident($($x:ident),+) -> ($($result:ident),+)) => {
        $(#[$doc])*
        #[allow(unused_variables, unused_parens)]
        pub fn $name<F: Real, N: Width>($($x: impl Operand<F, N>),+) -> ($(elementary!(@result N::Of<F>, $result)),+) {
            cubecl::unexpanded!()
        }

        #[doc(hidden)]
        #[allow(unused_parens, clippy::double_parens)]
        pub mod $name {
            use super::*;

            pub fn expand<F: Real, N: Width>(
                scope: &Scope,
                $($x: Argument<F, N>),+
            ) -> ($(elementary!(@result NativeExpand<N::Of<F>>, $result)),+) {
                let ($($result),+) = $module::$name::expand::<F::Acc, N::Lanes>(scope, $(widened(scope, $x)),+);
                ($(rounded::<F, N>(scope, $result)),+)
            }
        }
    };
}

elementary! {
    /// eˣ. It overflows to infinity and underflows to 0.
    exponential::exp(x) -> (power)
}

elementary! {
    /// The natural logarithm: −∞ at 0, NaN below 0, and ∞ at ∞.
    exponential::ln(x) -> (logarithm)
}

elementary! {
    /// 1 − erf x, with its relative accuracy kept until it underflows, near x = 9.2 in f32 and 26.5
    /// in f64. It is 0 at ∞ and 2 at −∞.
    exponential::erfc(x) -> (tail)
}

elementary! {
    /// The real cube root, with the sign of `x`. Zeros and infinities are their own roots.
    power::cbrt(x) -> (root)
}

elementary! {
    /// xʸ, with C's special cases: x⁰ and 1ʸ are 1 even for NaN; a negative `x` needs a whole `y`, or
    /// gives NaN; 0 to a negative power is infinite. It overflows to infinity and underflows to 0.
    power::pow(x, y) -> (power)
}

elementary! {
    /// (sin x, cos x) for |x| up to 8192 in f32 and 2²⁹ in f64. Past that, both are NaN: keep a
    /// larger angle in turns ([`sincos_turns()`]) or as a [`Phase`](crate::math::phase::Phase).
    trigonometry::sincos(x) -> (sine, cosine)
}

elementary! {
    /// (sin 2πt, cos 2πt) for any finite `t`, exact at quarter turns. Infinity gives NaN.
    trigonometry::sincos_turns(t) -> (sine, cosine)
}

elementary! {
    /// The angle of the point (x, y), from −π to π. Zeros of either sign and infinities are as in C:
    /// atan2(0, 0) = 0, atan2(−0, −1) = −π, atan2(∞, ∞) = π/4.
    trigonometry::atan2(y, x) -> (angle)
}
