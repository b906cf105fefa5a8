//! The types that a device array can hold.

use crate::Real;
use cubecl::prelude::*;

/// A number that a [`DeviceArray`](crate::DeviceArray) can hold: a [`Real`], or an integer of 32 or 64 bits.
///
/// A kernel can take one as a scalar argument.
pub trait Element:
    Numeric + CubeElement + CubePrimitive<Scalar = Self> + LaunchArg<RuntimeArg = Self>
{
    /// The type in which sums are kept: f32 for the half types, else the type itself.
    type Sum: Element<Sum = Self::Sum>;
    /// The float and the unsigned integer that are as wide as `Sum`.
    #[doc(hidden)]
    type SumFloat: Real;
    #[doc(hidden)]
    type SumBits: Int + Element;
}

macro_rules! integers {
    ($($T:ty: $Float:ty, $Bits:ty);+) => {$(
        impl Element for $T {
            type Sum = Self;
            type SumFloat = $Float;
            type SumBits = $Bits;
        }
    )+};
}

integers!(i32: f32, u32; i64: f64, u64; u32: f32, u32; u64: f64, u64);
