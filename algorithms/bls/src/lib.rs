//! Box least squares (BLS): find periodic dips, such as a planet's transits, in light curves.
//!
//! [`search::search`] does the whole job, from raw fluxes to vetted candidates. [`spectrum`] is
//! the search alone, on a grid of your own:
//!
//! ```
//! use scicube_bls::{Params, sample::Survey, spectrum};
//!
//! # fn main() -> scicube_core::Result<()> {
//! let device = scicube_core::Device::auto()?;
//! let star = Survey::Tess.simulate(1);
//! let found = spectrum::<f32>(&device, &star.curve, &star.grid, &Params::default())?;
//! assert!((found.best().unwrap().period - star.ephemeris.period).abs() < 0.01);
//! # Ok(())
//! # }
//! ```
#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod binned;
#[cfg(feature = "cli")]
pub mod cli;
mod curve;
pub mod detrend;
pub mod direct;
mod ephemeris;
#[cfg(feature = "files")]
pub mod files;
mod fit;
pub mod grid;
mod jobs;
mod kernels;
mod limits;
mod noise;
mod params;
mod peaks;
mod periods;
mod reference;
pub mod sample;
pub mod search;
mod spectrum;
mod spline;
pub mod transit;
pub mod vet;
mod window;

pub use curve::LightCurve;
pub use ephemeris::Ephemeris;
pub use fit::Fit;
pub use grid::Grid;
pub use jobs::{Bls, BlsSearch};
pub use params::{Method, Objective, Params};
pub use peaks::{Alias, Peak};
pub use periods::{Periods, Spacing};
pub use spectrum::{Spectrum, spectra, spectrum};

/// This crate's algorithms.
pub fn registry() -> scicube_core::Registry {
    scicube_core::Registry::new()
        .with::<Bls>()
        .with::<BlsSearch>()
}
