//! The device code. Coefficients are in the basis of [`basis`](crate::basis).
//!
//! Spheres and points are stored in *tiles*, with one in each lane of a vector. Equation numbers
//! are those of Bohren and Huffman 1983, "Absorption and Scattering of Light by Small Particles".

#![allow(
    clippy::needless_range_loop,
    reason = "kernels have no iterator adapters"
)]

pub mod fields;
pub mod helicities;
pub mod krylov;
pub mod links;
pub mod orientations;
pub mod pairs;
pub mod quad;
pub mod radial;
pub mod rings;
pub mod rotation;
pub mod scratch;
pub mod space;
pub mod stokes;
pub mod translation;
pub mod waves;
