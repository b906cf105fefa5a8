//! Elementary functions, complex numbers, phases and random numbers for kernels.
//!
//! The functions take a scalar `F` or a `Vector<F, N>`. They are polynomials with no branch and no
//! loop, right to a few ulp on every back end. In a kernel that takes [`Items`](crate::launch::Items),
//! the methods `x.exp()`, `x.sin()`, `x.powf(y)` and the like are compiled to them too.
//!
//! NaN gives NaN unless a function says otherwise. A shader may take a subnormal argument for 0,
//! and may return 0 for a subnormal result.

pub(crate) mod built_ins;
mod coefficients;
mod complex;
mod derived;
mod elementary;
mod exponential;
pub(crate) mod float;
pub(crate) mod operand;
mod operator;
pub mod phase;
mod power;
pub mod random;
mod trigonometry;

pub use complex::{Complex, ComplexExpand};
pub use elementary::{atan2, cbrt, erfc, exp, ln, pow, sincos, sincos_turns};
pub use float::settled;
pub use operand::{NoLanes, Operand, Width};
