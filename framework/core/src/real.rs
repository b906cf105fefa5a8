//! Precision as a type and as a value.

use crate::{Element, Error};
use cubecl::prelude::*;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// A float format, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// IEEE 754 single precision.
    F32,
    /// IEEE 754 double precision.
    F64,
}

impl Precision {
    /// Every precision, narrowest first.
    pub const ALL: &[Self] = &[Self::F32, Self::F64];

    /// The distance from 1 to the next number.
    pub const fn epsilon(self) -> f64 {
        match self {
            Self::F32 => f32::EPSILON as f64,
            Self::F64 => f64::EPSILON,
        }
    }

    /// The size of one value.
    pub const fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
        })
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_ascii_lowercase().as_str() {
            "f32" => Ok(Self::F32),
            "f64" => Ok(Self::F64),
            "f16" | "bf16" => Err(Error::input(
                "half precision is not supported: its 3 digits cannot hold times or sums; use f32 or f64",
            )),
            _ => Err(Error::input(format!(
                "unknown precision `{name}`: use f32 or f64"
            ))),
        }
    }
}

/// A float type that kernels can be generic over: `f32` or `f64`.
pub trait Real: Float + Element + sealed::Sealed {
    /// The type in which sums of this type are kept.
    type Acc: Real;
    /// The signed integer of the same width, for exact sums: see [`fixed`](crate::fixed).
    type Fixed: Int + Element;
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
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}

impl Real for f32 {
    type Acc = f32;
    type Fixed = i32;
    const PRECISION: Precision = Precision::F32;

    fn narrow(value: f64) -> Self {
        value as f32
    }
    fn widen(self) -> f64 {
        self.into()
    }
}

impl Real for f64 {
    type Acc = f64;
    type Fixed = i64;
    const PRECISION: Precision = Precision::F64;

    fn narrow(value: f64) -> Self {
        value
    }
    fn widen(self) -> f64 {
        self
    }
}

/// A constant in every lane, with all the digits that `F` holds. CubeCL's `F::new` keeps seven.
#[cube]
pub fn constant<F: Real, N: Size>(#[comptime] value: f64) -> Vector<F, N> {
    Vector::new(comptime!(F::narrow(value)).runtime())
}

/// Evaluates an expression with a type alias bound to the [`Real`] that a [`Precision`] names.
///
/// ```
/// use scicube_core::{Precision, with_precision};
/// assert_eq!(with_precision!(Precision::F32, F => size_of::<F>()), 4);
/// ```
#[macro_export]
macro_rules! with_precision {
    ($precision:expr, $F:ident => $body:expr) => {
        if $precision == $crate::Precision::F32 {
            type $F = f32;
            $body
        } else {
            type $F = f64;
            $body
        }
    };
}
