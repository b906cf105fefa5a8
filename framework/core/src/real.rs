//! Precision as a type.

use crate::{Element, Precision};
use cubecl::prelude::*;
use half::{bf16, f16};

/// A float type that kernels can be generic over: `f64`, `f32`, [`f16`](struct@f16) or [`bf16`].
///
/// The half types are for storage. Their sums, and the functions of [`math`](crate::math), are
/// worked out in f32.
///
/// ```
/// use scicube_core::{Real, f16};
/// assert_eq!(f16::narrow(0.1).widen(), 0.0999755859375);
/// assert_eq!(size_of::<<f16 as Real>::Acc>(), 4);
/// ```
pub trait Real: Float + Element<Sum = <Self as Real>::Acc> + sealed::Sealed {
    /// The type in which sums of this type are kept: f32 for the half types, else the type itself.
    type Acc: Real<Acc = Self::Acc>;
    /// The signed integer as wide as [`Real::Acc`], for exact sums: see [`fixed`](crate::fixed).
    type Fixed: Int + Element<Sum = Self::Fixed>;
    /// This type as a value; its epsilon is `PRECISION.epsilon()`.
    const PRECISION: Precision;

    /// The nearest value of this type, on the host.
    fn narrow(value: f64) -> Self;
    /// The same value in f64, on the host.
    fn widen(self) -> f64;
}

/// The integer type of `F`'s fixed-point sums.
pub type Fixed<F> = <F as Real>::Fixed;

mod sealed {
    pub trait Sealed {}
}

macro_rules! real {
    ($F:ty, $precision:ident, $Acc:ty, $Fixed:ty, $Bits:ty, $narrow:expr) => {
        impl sealed::Sealed for $F {}

        impl Element for $F {
            type Sum = $Acc;
            type SumFloat = $Acc;
            type SumBits = $Bits;
        }

        impl Real for $F {
            type Acc = $Acc;
            type Fixed = $Fixed;
            const PRECISION: Precision = Precision::$precision;

            #[inline]
            fn narrow(value: f64) -> Self {
                $narrow(value)
            }
            #[inline]
            fn widen(self) -> f64 {
                self.into()
            }
        }
    };
}

real!(bf16, Bf16, f32, i32, u32, bf16::from_f64);
real!(f16, F16, f32, i32, u32, f16::from_f64);
real!(f32, F32, f32, i32, u32, |value| value as f32);
real!(f64, F64, f64, i64, u64, f64::from);

/// A constant in every lane of a vector, with all the digits that `F` holds. For a scalar, write
/// `F::new(0.1)`.
#[cube]
pub fn constant<F: Real, N: Size>(#[comptime] value: f64) -> Vector<F, N> {
    Vector::new(comptime!(F::narrow(value)).runtime())
}
