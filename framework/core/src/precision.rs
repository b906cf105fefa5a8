//! Precision as a value, and the way from that value to a type.

use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// A float format, as a value. Those with fewer digits compare as less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// bfloat16: two digits, with the range of f32.
    Bf16,
    /// IEEE 754 half precision: three digits, up to 65,504.
    F16,
    /// IEEE 754 single precision: seven digits.
    F32,
    /// IEEE 754 double precision: sixteen digits.
    F64,
}

impl Precision {
    /// Every precision, the fewest digits first.
    pub const ALL: &[Self] = &[Self::Bf16, Self::F16, Self::F32, Self::F64];

    /// The distance from 1 to the next number.
    pub const fn epsilon(self) -> f64 {
        match self {
            Self::Bf16 => 1.0 / 128.0,
            Self::F16 => 1.0 / 1024.0,
            Self::F32 => f32::EPSILON as f64,
            Self::F64 => f64::EPSILON,
        }
    }

    /// The size of one value.
    pub const fn bytes(self) -> usize {
        match self {
            Self::Bf16 | Self::F16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The precisions whose cargo features are on, the fewest digits first.
    pub fn built() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|each| each.is_built())
    }

    /// Fails, naming the cargo feature, if [`with_precision!`](crate::with_precision) leaves it out.
    pub fn require_built(self) -> Result<()> {
        match self.is_built() {
            true => Ok(()),
            false => Err(self.refusal(None)),
        }
    }

    const fn is_built(self) -> bool {
        match self {
            Self::Bf16 | Self::F16 => cfg!(feature = "f16"),
            Self::F32 => cfg!(feature = "f32"),
            Self::F64 => cfg!(feature = "f64"),
        }
    }

    #[doc(hidden)]
    pub const fn is_offered(self, least: Option<(Self, &str)>) -> bool {
        self.is_built()
            && match least {
                Some((least, _)) => self.epsilon() <= least.epsilon(),
                None => true,
            }
    }

    #[doc(hidden)]
    pub fn refusal(self, least: Option<(Self, &str)>) -> Error {
        match least {
            Some(least) if self.is_built() => self.too_few_digits(least),
            _ => Error::Precision {
                precision: self,
                reason: format!(
                    "this build leaves it out; turn on the cargo feature `{}`",
                    self.max(Self::F16)
                ),
            },
        }
    }

    pub(crate) fn too_few_digits(self, (least, why): (Self, &str)) -> Error {
        Error::Precision {
            precision: self,
            reason: format!("{why}; use at least {least}"),
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bf16 => "bf16",
            Self::F16 => "f16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        })
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL
            .iter()
            .find(|each| name.eq_ignore_ascii_case(&each.to_string()));
        found.copied().ok_or_else(|| {
            Error::input(format!(
                "unknown precision `{name}`: use bf16, f16, f32 or f64"
            ))
        })
    }
}

/// Evaluates a `Result` with a type alias bound to the [`Real`](crate::Real) that a [`Precision`]
/// names. A precision whose cargo feature is off is not compiled, and gives an error that says so.
///
/// `F for A` also leaves out the precisions below the algorithm `A`'s
/// [`LEAST_PRECISION`](crate::Algorithm::LEAST_PRECISION), which give its reason as the error.
///
/// ```
/// use scicube_core::{Precision, Result, with_precision};
/// let bytes: Result<usize> = with_precision!(Precision::F32, F => Ok(size_of::<F>()));
/// assert_eq!(bytes, Ok(4));
/// ```
#[macro_export]
macro_rules! with_precision {
    (@least $least:expr, $precision:expr, $F:ident => $body:expr) => {
        $crate::with_precision!(@match $least, $precision, $F => $body;
            Bf16 $crate::bf16, F16 $crate::f16, F32 f32, F64 f64)
    };
    (@match $least:expr, $precision:expr, $F:ident => $body:expr; $($name:ident $type:ty),+) => {
        match $precision {
            $($crate::Precision::$name if const { $crate::Precision::$name.is_offered($least) } => {
                type $F = $type;
                $body
            })+
            other => Err($crate::Precision::refusal(other, $least).into()),
        }
    };
    ($precision:expr, $F:ident => $body:expr) => {
        $crate::with_precision!(@least None, $precision, $F => $body)
    };
    ($precision:expr, $F:ident for $A:ty => $body:expr) => {
        $crate::with_precision!(@least <$A as $crate::Algorithm>::LEAST_PRECISION, $precision, $F => $body)
    };
}
