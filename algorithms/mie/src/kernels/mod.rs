//! The device code. Coefficients are in the basis of [`basis`](crate::basis).
//!
//! Whatever belongs to spheres or points is stored in *tiles* of one vector's lanes: all of a tile's
//! first values, then all its second values, and so on.

#![allow(
    clippy::needless_range_loop,
    reason = "kernels have no iterator adapters"
)]
#![allow(clippy::too_many_arguments, reason = "each array is an argument")]

pub mod coupling;
pub mod fields;
pub mod krylov;
pub mod quad;
pub mod room;
pub mod space;
pub mod stokes;
pub mod waves;
