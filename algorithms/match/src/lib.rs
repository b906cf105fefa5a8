//! Matches of gravitational waveforms, and what is built from them.
//!
//! A [`Plan`] holds a band and its [`Noise`]. It gives the matches of all [`pairs`](Plan::pairs) of
//! two sets and a bank's [`fitting_factors`](Plan::fitting_factors), and it can [`grow`](Plan::grow)
//! a bank. [`Snr`] finds templates in [`Strain`]. A [`Generator`] makes the waveforms of other models.
//!
//! ```
//! use scicube_match::{Approximant, Binary, Noise, Params, Plan, Waveforms};
//!
//! # fn main() -> scicube_core::Result<()> {
//! let device = scicube_core::Device::auto()?;
//! let plan = Plan::<f32>::new(&device, &Noise::aligo_o4(), &Params::new(20.0, 1024.0, 0.25))?;
//! let binary = |masses| Binary::new(Approximant::ImrPhenomD, masses, [0.0; 2]);
//! let set = Waveforms::Binaries(vec![binary([36.0, 29.0]), binary([37.0, 28.0])]);
//! let matches = plan.pairs(&set, &set, &Default::default())?;
//! assert!(matches[0][1].value > 0.99 && matches[0][1].value < matches[0][0].value);
//! # Ok(())
//! # }
//! ```
#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod band;
mod binary;
#[cfg(feature = "cli")]
pub mod cli;
mod comparison;
mod embedded;
mod engine;
#[cfg(feature = "files")]
pub mod files;
mod generator;
mod given;
mod grid;
mod jobs;
mod kernels;
mod limits;
mod linear;
mod model;
mod noise;
mod params;
mod place;
mod plan;
mod reference;
pub mod sample;
mod screen;
mod series;
mod snr;
mod verify;

pub use band::Band;
pub use binary::{Approximant, Binary};
pub use comparison::{Comparing, Comparison, Failed, Matches};
pub use generator::{Generated, Generator, Lal, Parameter, Source, Sources};
pub use given::{Given, Series, Spectra};
pub use jobs::*;
pub use noise::Noise;
pub use num_complex::Complex64;
pub use params::{Fit, Match, Maximum, Params, Waveforms};
pub use place::{Coverage, Measure, Placement, Ranges, Region, Stage};
pub use plan::{Plan, waveform, waveform_in};
pub use snr::{Event, Strain, Trigger, Triggers};

/// This crate's algorithms.
pub fn registry() -> scicube_core::Registry {
    scicube_core::Registry::new()
        .with::<TemplateMatch>()
        .with::<Verify>()
        .with::<Place>()
        .with::<Snr>()
}
