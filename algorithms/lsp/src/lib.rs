//! Lomb-Scargle periodograms: find periods in unevenly timed measurements, and the chance that
//! noise made them.
//!
//! [`periodogram`] takes one series, and a [`Plan`] any number.
//!
//! ```
//! use scicube_lsp::{Automatic, Frequencies, Params, Series, periodogram};
//!
//! # fn main() -> scicube_core::Result<()> {
//! let time: Vec<f64> = (0..200).map(|k| f64::from(k).powf(1.1)).collect();
//! let value = time.iter().map(|t| (std::f64::consts::TAU * t / 2.5).sin()).collect();
//! let device = scicube_core::Device::auto()?;
//! let frequencies = Frequencies::Automatic(Automatic::up_to(3.0));
//! let found = periodogram::<f32>(&device, &Series::new(time, value, None), &frequencies, &Params::default())?;
//! assert!(found.solution.is_some_and(|best| (best.sinusoid.period - 2.5).abs() < 1e-6));
//! # Ok(())
//! # }
//! ```
#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod bootstrap;
mod choice;
#[cfg(feature = "cli")]
pub mod cli;
pub mod culsp;
mod curve;
mod design;
mod device;
mod draws;
mod drift;
mod false_alarm;
mod fit;
mod grid;
mod jobs;
mod kernels;
mod least_squares;
mod limits;
mod noise;
mod params;
mod peaks;
mod periodogram;
mod plan;
mod prewhiten;
mod range;
mod reference;
mod refine;
pub mod sample;
mod sampling;
mod series;
mod solution;
mod triangle;

pub use false_alarm::{Chance, FalseAlarm, Formula, Maxima};
pub use fit::{Fit, Wave, fit};
pub use grid::{Automatic, Frequencies, Grid};
pub use jobs::Lsp;
pub use params::{Bootstrap, Method, Model, Normalization, Params};
pub use peaks::Peak;
pub use periodogram::Periodogram;
pub use plan::{Plan, periodogram};
pub use prewhiten::{Mode, Modes, Prewhiten, Prewhitened};
pub use range::Range;
pub use series::Series;
pub use solution::{BandWave, Baseline, Rival, Sinusoid, Solution, ZeroPoint};

/// This crate's algorithms.
pub fn registry() -> scicube_core::Registry {
    scicube_core::Registry::new()
        .with::<Lsp>()
        .with::<Prewhiten>()
}
