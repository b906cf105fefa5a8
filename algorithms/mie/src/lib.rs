//! Light scattering by one sphere ([`LoneSphere`]) and by clusters of spheres, which may lie inside each other.
//!
//! [`solve`] takes one wavelength, and a [`Plan`] any number. Their [`Solution`]s give the
//! [`near_field`], the [`far_field`] (also as [`far_field_cartesian`]) and from that the [`stokes`]
//! vectors. [`coupling`] and [`scattering_cross_section`] are the kernels under the solver.
//!
//! ```
//! use scicube_mie::{Complex64, Optics, Order, Params, Part, Sphere, near_field, solve};
//!
//! # fn main() -> scicube_core::Result<()> {
//! let device = scicube_core::Device::auto()?;
//! let dimer = [-21.0, 21.0].map(|x| Sphere::new([x, 0.0, 0.0], 20.0, 0));
//! let gold_in_water = Optics::new(580.0, 1.33, vec![Complex64::new(0.30, 2.85)]);
//! let params = Params {
//!     order: Order::Fixed(8),
//!     ..Default::default()
//! };
//! let response = solve::<f32>(&device, &dimer, &gold_in_water, &params)?;
//! assert!(response.converged && response.c_abs > response.c_sca);
//!
//! let along_x = &response.solutions[0];
//! let gap = near_field::<f32>(&device, along_x, &[[0.0; 3]], Part::Total, &Default::default())?;
//! assert!(gap[0].e[0].norm() > 50.0);
//! # Ok(())
//! # }
//! ```
#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod basis;
mod batches;
mod beam;
#[cfg(feature = "cli")]
pub mod cli;
mod cluster;
mod cost;
mod coupling;
mod dense;
mod fields;
#[cfg(feature = "files")]
pub mod files;
mod forces;
mod incidence;
mod jobs;
mod kernels;
mod layout;
mod light;
mod limits;
mod lone;
mod orders;
mod params;
mod pattern;
mod plan;
mod reference;
mod response;
mod riccati;
pub mod sample;
mod scene;
mod solution;
mod solver;
mod solving;
mod surface;
mod tables;
mod tmatrix;
mod wigner;

pub use beam::{Beam, BeamPowers, ParaxialShares};
pub use cluster::Sphere;
pub use coupling::{coupling, regular_coupling, scattering_cross_section};
pub use fields::{Field, Part, Stokes, far_field, far_field_cartesian, near_field, stokes};
pub use jobs::{Fields, Mie, MieFields, Places};
pub use light::{Direction, Polarization};
pub use lone::{Efficiencies, LoneSphere};
pub use num_complex::Complex64;
pub use params::{Method, Order, Orientation, Params, Preconditioner};
pub use pattern::Pattern;
pub use plan::{Plan, solve};
pub use response::Response;
pub use scene::{Optics, Scene};
pub use solution::Solution;
pub use solving::Solving;
pub use tmatrix::TMatrix;

/// This crate's algorithms.
pub fn registry() -> scicube_core::Registry {
    scicube_core::Registry::new()
        .with::<Mie>()
        .with::<MieFields>()
}
