//! The options of a periodogram.

use crate::kernels::inputs::Terms;
use crate::limits::{MOST_DRAWS, MOST_HARMONICS, MOST_PEAKS};
use scicube_core::{Error, Result, check_count};
use serde::{Deserialize, Serialize};

/// What is fitted at each frequency, by weighted least squares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Model {
    /// The sinusoids at f, 2f, … (astropy's `nterms`); 1 by default.
    #[serde(alias = "nterms")]
    #[cfg_attr(feature = "cli", arg(skip = 1usize))]
    pub harmonics: usize,
    /// `None`, the default, fits each band on its own. Otherwise the bands share the `harmonics`,
    /// and each adds an offset and this many of its own: astropy's `flexible`.
    #[serde(alias = "nterms_band")]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub band_harmonics: Option<usize>,
    /// Whether the offset is fitted along with the sinusoids; true by default.
    #[cfg_attr(feature = "cli", arg(long = "no-fit-mean", alias = "fixed-mean"))]
    #[cfg_attr(feature = "cli", arg(action = clap::ArgAction::SetFalse))]
    #[cfg_attr(
        feature = "cli",
        arg(help = "Hold the mean fixed, as the classical periodogram does")
    )]
    pub fit_mean: bool,
    /// Whether the weighted mean is taken away first; true by default, and implied by `fit_mean`.
    #[cfg_attr(feature = "cli", arg(long = "no-center-data", requires = "fit_mean"))]
    #[cfg_attr(feature = "cli", arg(action = clap::ArgAction::SetFalse))]
    #[cfg_attr(feature = "cli", arg(help = "Do not take the mean away either"))]
    pub center_data: bool,
}

impl Default for Model {
    fn default() -> Self {
        Self::harmonics(1)
    }
}

impl Model {
    /// This many harmonics and an offset, for each band on its own.
    pub fn harmonics(harmonics: usize) -> Self {
        Self {
            harmonics,
            band_harmonics: None,
            fit_mean: true,
            center_data: true,
        }
    }

    /// `base` harmonics that the bands share, and an offset and `band` harmonics for each.
    pub fn flexible(base: usize, band: usize) -> Self {
        Self {
            band_harmonics: Some(band),
            ..Self::harmonics(base)
        }
    }

    /// One sinusoid and no mean. With [`Series::window`](crate::Series::window) it gives the spectral window.
    pub fn window() -> Self {
        Self {
            fit_mean: false,
            center_data: false,
            ..Self::default()
        }
    }

    pub(crate) fn is_centred(&self) -> bool {
        self.fit_mean || self.center_data
    }

    pub(crate) fn terms(&self) -> Terms {
        let own = self.band_harmonics.unwrap_or(self.harmonics);
        Terms {
            harmonics: self.harmonics.max(own),
            first: usize::from(!self.fit_mean),
            own: 2 * own + 1,
            shared: self.band_harmonics.map_or(0, |_| 2 * self.harmonics + 1),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_count(
            "the number of harmonics",
            self.harmonics.max(self.band_harmonics.unwrap_or(0)),
            1..=MOST_HARMONICS,
        )?;
        if self.band_harmonics.is_some() && !self.fit_mean {
            return Err(Error::input(
                "the flexible model of several bands always fits their means",
            ));
        }
        Ok(())
    }
}

/// The scale of a power, in terms of P, the share of the weighted variance that the fit explains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Normalization {
    /// P, the share of the variance that the fit explains.
    #[default]
    Standard,
    /// P / (1 − P)
    Model,
    /// −ln(1 − P)
    Log,
    /// Half the drop in χ².
    Psd,
    /// P·(N − 1)/2, for N points.
    Scargle,
}

impl Normalization {
    /// `chi_squared` is that of the data before the fit.
    pub(crate) fn apply(self, standard: f64, points: usize, chi_squared: f64) -> f64 {
        match self {
            Self::Standard => standard,
            Self::Model => standard / (1.0 - standard),
            Self::Log => -(-standard).ln_1p(),
            Self::Psd => 0.5 * standard * chi_squared,
            Self::Scargle => 0.5 * standard * (points - 1) as f64,
        }
    }
}

/// How the sums over the points are made. The powers agree to within the precision's tolerance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Method {
    /// Whichever is estimated to be quicker.
    #[default]
    Auto,
    /// Term by term.
    Direct,
    /// By non-uniform FFTs of tiles of the grid, which must be evenly spaced.
    Nufft,
}

/// The draws of a bootstrap. In each, the times stay and every point takes the value and error of
/// a point of its band.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Bootstrap {
    /// Random draws, which are the same on every device and in every precision.
    Seeded {
        /// How many.
        draws: usize,
        /// The generator's key.
        seed: u64,
    },
    /// For each draw and each row of the series, the row that it takes. No row may be dropped.
    Given(Vec<Vec<u32>>),
}

impl Bootstrap {
    pub(crate) fn draws(&self) -> usize {
        match self {
            Self::Seeded { draws, .. } => *draws,
            Self::Given(rows) => rows.len(),
        }
    }
}

/// The options of a periodogram.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Params {
    /// One sinusoid and a floating mean by default.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub model: Model,
    /// The scale of the power.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub normalization: Normalization,
    /// How the sums are made; the powers agree.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub method: Method,
    /// How many of the highest peaks to report.
    #[cfg_attr(feature = "cli", arg(long, value_name = "K", default_value_t = Self::default().peaks))]
    pub peaks: usize,
    /// Whether to return every power; true by default. If not, memory does not grow with the grid.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub keep_power: bool,
    /// None by default.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub bootstrap: Option<Bootstrap>,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            model: Model::default(),
            normalization: Normalization::default(),
            method: Method::default(),
            peaks: 5,
            keep_power: true,
            bootstrap: None,
        }
    }
}

impl Params {
    pub(crate) fn check(&self) -> Result<()> {
        self.model.check()?;
        check_count("the number of peaks", self.peaks, 1..=MOST_PEAKS)?;
        check_count(
            "the number of bootstrap draws",
            self.bootstrap.as_ref().map_or(1, Bootstrap::draws),
            1..=MOST_DRAWS,
        )
    }
}
