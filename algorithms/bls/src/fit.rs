//! The best box at one period.

use serde::{Deserialize, Serialize};

type Field = fn(&Fit) -> f64;

/// A periodic box fitted to a light curve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit {
    /// The trial period.
    pub period: f64,
    /// The objective; −∞, with zeros in the other fields, if no box at this period is a dip.
    pub power: f64,
    /// The mean flux outside the box less the mean inside.
    pub depth: f64,
    /// The standard error of the depth.
    pub depth_err: f64,
    /// The box's length: a whole number of bins, in a binned search.
    pub duration: f64,
    /// The middle of a box, within a period of the first time.
    pub transit_time: f64,
    /// `depth / depth_err`
    pub depth_snr: f64,
    /// ½·depth² times the weight inside, as in astropy.
    pub log_likelihood: f64,
}

impl Fit {
    /// The name of each number, as a table has it.
    pub const COLUMNS: [(&'static str, Field); 8] = [
        ("period", |fit| fit.period),
        ("power", |fit| fit.power),
        ("depth", |fit| fit.depth),
        ("depth_err", |fit| fit.depth_err),
        ("duration", |fit| fit.duration),
        ("transit_time", |fit| fit.transit_time),
        ("depth_snr", |fit| fit.depth_snr),
        ("log_likelihood", |fit| fit.log_likelihood),
    ];

    pub(crate) fn none(period: f64) -> Self {
        Self {
            period,
            power: f64::NEG_INFINITY,
            ..Self::default()
        }
    }

    /// The box's place in time.
    pub fn ephemeris(&self) -> crate::Ephemeris {
        crate::Ephemeris::new(self.period, self.duration, self.transit_time)
    }
}
