//! Elementary functions, complex numbers, phases and random numbers for kernels.
//!
//! CubeCL's own `sin`, `exp`, `ln`, `erf` and the like give wrong f64 values on some devices and
//! need the toolkit on CUDA. These are polynomials on `Vector<F, N>`, with no branch and no loop,
//! right to a few ulp on every back end.
//!
//! NaN gives NaN unless a function says otherwise. A shader may take a subnormal argument for 0,
//! and may return 0 for a subnormal result.

mod coefficients;
mod complex;
mod elementary;
mod exponential;
pub(crate) mod float;
mod operator;
pub mod phase;
mod power;
pub mod random;
mod trigonometry;

pub use complex::{Complex, ComplexExpand};
pub use elementary::{atan2, cbrt, erfc, exp, ln, pow, sincos, sincos_turns};
