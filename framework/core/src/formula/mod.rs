//! One scalar formula, evaluated over a grid or over all pairs.
//!
//! A formula is a `#[cube]` function that takes its indices, then any arguments, and returns a value.
//! [`formula!`](crate::formula!) binds the arguments. The functions here divide the work for the
//! device, and on a CPU they evaluate the formula for a vector of indices at once. That needs a
//! formula with no loop, other than one with `#[unroll]`; `if` is allowed. It is fastest where the
//! last index picks neighbours in memory, as in [`Records`](crate::Records) or a view's last axis.
//!
//! ```
//! use scicube_core::prelude::*;
//!
//! #[cube]
//! fn square<F: Real>(i: usize, x: &Buffer<F>) -> F {
//!     x[i] * x[i]
//! }
//!
//! # fn main() -> scicube_core::Result<()> {
//! let device = Device::auto()?;
//! let x = DeviceArray::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! let total = formula::sum(&device, [x.len()], formula!(square::<f32>(x.arg())))?;
//! assert_eq!(total.to_vec()?, [14.0]);
//! # Ok(())
//! # }
//! ```

mod call;
mod map;
mod map_reduce;
mod pair_histogram;
mod pair_sums;

pub use call::Formula;
#[doc(hidden)]
pub use call::bind;
pub use map::{map, map_into, map_records};
pub use map_reduce::{max, sum};
pub use pair_histogram::pair_histogram;
pub use pair_sums::pair_sums;

/// The loop steps that a formula is taken to need. Mesa's driver allows it several times as many.
const FORMULA_STEPS: usize = 16;
/// The indices that a CPU's unit takes at once: enough to repay starting a loop of vectors, and few
/// enough for their sums to stay in the first cache.
const TILE: usize = 256;

/// Which pairs (i, j) a formula is evaluated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairs {
    /// Of different members of one set of this size.
    Within(usize),
    /// Of a member i of a set of the first size, and a member j of a set of the second.
    Between(usize, usize),
}

impl Pairs {
    fn sizes(self) -> (usize, usize) {
        match self {
            Self::Within(size) => (size, size),
            Self::Between(targets, sources) => (targets, sources),
        }
    }

    fn is_within(self) -> bool {
        matches!(self, Self::Within(_))
    }
}

/// [`TILE`] on a CPU, and 1 on a GPU.
fn tile(limits: &crate::Limits) -> usize {
    if limits.cooperative { 1 } else { TILE }
}
