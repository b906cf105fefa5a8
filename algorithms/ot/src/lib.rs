//! Choose the sensors that best localise a transmitter, and localise it.
//!
//! A [`RadioMap`], given or fitted to a [`Survey`], becomes a [`Network`] on a device. That can
//! [`select`](Network::select) sensors, [`score`](Network::score) and [`simulate`](Network::simulate) a
//! set, [`locate`](Network::locate) from readings, and tell each further sensor's
//! [`information`](Network::information). O_T is the name of an objective, not of optimal transport.
//!
//! ```
//! use scicube_ot::{Goal, Network, Rule, sample};
//!
//! # fn main() -> scicube_core::Result<()> {
//! let (map, watch) = (sample::town(10, 30, true, 0), Default::default());
//! let network = Network::<f32>::new(&scicube_core::Device::auto()?, &map, Rule::Ml)?;
//! let chosen = network.select(&Goal::new(8.0), &watch)?;
//! let trials = network.simulate(&chosen.sensors, 10_000, 0, &watch)?;
//! assert!(trials.prefixes[8].hit_rate.mean > 0.9);
//! # Ok(())
//! # }
//! ```
#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod baselines;
mod branch_and_bound;
#[cfg(feature = "cli")]
pub mod cli;
mod exhaustive;
#[cfg(feature = "files")]
pub mod files;
mod geometry;
mod goal;
mod information;
mod jobs;
mod kernels;
mod limits;
mod locate;
mod map;
mod matrix;
mod model;
mod network;
mod numbers;
mod order;
mod progress;
mod purse;
mod reference;
mod report;
pub mod sample;
mod select;
mod simulate;
mod survey;
mod sweep;
mod unheard;
mod validation;
mod whitening;

pub use baselines::Baselines;
pub use goal::{Goal, Method, Objective, Rule, Score, Selection, Stop};
pub use jobs::*;
pub use locate::Fix;
pub use map::RadioMap;
pub use network::Network;
pub use report::{Judging, Report, Scores};
pub use simulate::{Accuracy, Estimate, Simulation};
pub use survey::{Calibration, FittedSurvey, Fitting, Noise, NotHeard, Survey, SurveyedMap};
pub use validation::{Truth, Validation};

/// This crate's algorithms.
pub fn registry() -> scicube_core::Registry {
    scicube_core::Registry::new()
        .with::<SensorSelection>()
        .with::<FitSurvey>()
        .with::<Scoring>()
        .with::<Locate>()
}
