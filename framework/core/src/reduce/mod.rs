//! Reductions of a whole array, along an axis, or over ragged rows: [`Rows`] says which.
//!
//! Terms are joined in short blocks, then the blocks' results in blocks, and so on. The order
//! depends only on the rows' lengths and the device, so every run gives the same bits, and the
//! rounding error of a sum grows with the logarithm of its length. Results stay on the device.
//! [`sum`] and [`scan`] add a half type in f32; a [`MapReduce`] does so by casting its terms to
//! [`Real::Acc`](crate::Real::Acc).
//!
//! [`map_reduce`] makes its terms as it goes, so they never occupy memory:
//!
//! ```
//! use scicube_core::prelude::*;
//! use scicube_core::reduce::{self, At, Lanes, MapReduce, PerTerm, Rows};
//!
//! /// (Σ w, Σ w·y)
//! #[derive(CubeType, CubeLaunch)]
//! struct Weighted<F: Real> { w: PerTerm<F>, y: PerTerm<F> }
//!
//! #[cube]
//! impl<F: Real> MapReduce for Weighted<F> {
//!     type Value = (Vector<F, Lanes>, Vector<F, Lanes>);
//!     const COMMUTES: bool = true;
//!     fn term(this: &Self, at: &At) -> Self::Value {
//!         (at.load(&this.w), at.load(&this.w) * at.load(&this.y))
//!     }
//!     fn identity() -> Self::Value { (Vector::zeroed(), Vector::zeroed()) }
//!     fn join(a: Self::Value, b: Self::Value) -> Self::Value { (a.0 + b.0, a.1 + b.1) }
//! }
//!
//! # fn main() -> scicube_core::Result<()> {
//! let device = Device::auto()?;
//! let w = DeviceArray::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! let y = DeviceArray::from_slice(&device, &[10.0f32, 20.0, 30.0])?;
//! let rows = Rows::ragged([2, 1]);
//! let inputs = || Ok(WeightedLaunch::new(rows.per_term("w", &w)?, rows.per_term("y", &y)?));
//! let (weights, sums) = reduce::map_reduce::<Weighted<f32>>(&device, &rows, inputs)?;
//! assert_eq!((weights.to_vec()?, sums.to_vec()?), (vec![3.0, 3.0], vec![50.0, 90.0]));
//! # Ok(())
//! # }
//! ```

mod blocks;
pub mod cube;
mod fold;
mod max;
mod peaks;
mod record;
mod rows;
mod scan;
mod sum;
mod term;

pub use fold::map_reduce;
pub use max::max;
pub use peaks::{NO_POSITION, Peaks, arg_max, top_k};
pub use record::{Lanes, Record};
pub use rows::Rows;
pub use scan::scan;
pub use sum::sum;
pub use term::{At, AtExpand, MapReduce, PerRow, PerRowLaunch, PerTerm, PerTermLaunch};
