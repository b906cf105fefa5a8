//! The options of a spectrum.

use scicube_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// How boxes are placed and summed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Method {
    /// Phase bins that wrap round, so that a box can lie anywhere.
    #[default]
    Exact,
    /// astropy's `method="fast"`: the same bins, but a long box cannot cross phase 0.
    Astropy,
    /// No bins: every point is tested against every box, as in astropy's `method="slow"`.
    Direct,
    /// The quickest fold for the data. It may move a box's edges by an eighth of a bin; the
    /// periods within 5% of the highest power are then redone as `Exact`.
    Fast,
}

/// What the best box maximises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Objective {
    /// The depth over its error; its square is the gain in χ².
    #[default]
    Snr,
    /// The gain in log likelihood, astropy's default.
    Likelihood,
}

/// The options of a spectrum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Params {
    /// How boxes are placed and summed.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub method: Method,
    /// What the best box maximises.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub objective: Objective,
    /// The steps in phase within the shortest duration.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = Self::default().oversample))]
    pub oversample: usize,
}

impl Default for Params {
    fn default() -> Self {
        Self::new(Method::default())
    }
}

impl Params {
    /// The defaults, with this method.
    pub fn new(method: Method) -> Self {
        Self {
            method,
            objective: Objective::default(),
            oversample: 10,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self.oversample {
            0 => Err(Error::input("the oversample must be 1 or more")),
            _ => Ok(()),
        }
    }
}
