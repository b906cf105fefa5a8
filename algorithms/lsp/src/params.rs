//! The options of a periodogram.

use crate::kernels::inputs::Terms;
use crate::limits::{MOST_DEGREE, MOST_DRAWS, MOST_HARMONICS, MOST_MODES, MOST_PEAKS};
use crate::{Formula, Modes};
use scicube_core::{Error, Result, check_count, check_positive};
use serde::{Deserialize, Serialize};

/// What is fitted at each frequency, by weighted least squares.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
    /// With `band_harmonics`, the ridges on the shared terms and on each band's own, as shares of the
    /// normal matrix's trace: astropy's `reg_base` and `reg_band`. They are 0 and 10⁻⁶ by default.
    #[cfg_attr(feature = "cli", arg(skip = Self::default().regularization))]
    pub regularization: [f64; 2],
    /// Fit a polynomial of this degree at every frequency. By default only velocities get one, if they need it.
    #[cfg_attr(feature = "cli", arg(long, value_name = "D"))]
    pub trend: Option<usize>,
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
            regularization: [0.0, 1e-6],
            trend: None,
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

    pub(crate) fn degree(&self) -> usize {
        self.trend.unwrap_or(0)
    }

    pub(crate) fn terms(&self) -> Terms {
        // Bands that differ only in their offsets can share a trend, as the segments of one band do.
        let flexible = self.band_harmonics.filter(|_| self.degree() == 0);
        let own = flexible.unwrap_or(self.harmonics);
        Terms {
            harmonics: self.harmonics.max(own),
            first: usize::from(!self.fit_mean),
            own: 2 * own + 1,
            shared: flexible.map_or(0, |_| 2 * self.harmonics + 1),
            is_pooled: false,
            is_one_run: false,
        }
    }

    /// What is added to the normal matrix's diagonal, in the shared columns and in each band's own.
    pub(crate) fn ridges(&self) -> [f64; 2] {
        let Terms { own, shared, .. } = self.terms();
        let trace = if shared == 0 {
            0
        } else {
            own.div_ceil(2) + shared.div_ceil(2)
        };
        self.regularization.map(|share| share * trace as f64)
    }

    pub(crate) fn can_have_trend(&self) -> bool {
        self.fit_mean && self.band_harmonics.unwrap_or(0) == 0
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_count(
            "the number of harmonics",
            self.harmonics.max(self.band_harmonics.unwrap_or(0)),
            1..=MOST_HARMONICS,
        )?;
        check_count("the degree of the trend", self.degree(), 0..=MOST_DEGREE)?;
        if self.degree() > 0 && !self.can_have_trend() {
            let cause = "it needs a fitted mean, and bands that are independent or differ only in their offsets";
            return Err(Error::input(cause).in_argument("trend"));
        }
        let [base, band] = self.regularization;
        if !((0.0..=1e6).contains(&base) && (1e-12..=1e6).contains(&band)) {
            return Err(Error::input(
                "the regularization must be from 0 to 1e6 on the shared terms, and from 1e-12 on the bands' own",
            ));
        }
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
/// a point of its band and segment.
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// A white-noise formula for false alarms. By default a peak is judged against the noise at its own frequency.
    #[cfg_attr(feature = "cli", arg(long, value_enum, value_name = "FORMULA"))]
    pub false_alarm: Option<Formula>,
    /// The solution takes further harmonics for as long as they are significant, up to this many in all.
    #[cfg_attr(feature = "cli", arg(long, value_name = "H", default_value_t = Self::default().most_harmonics))]
    pub most_harmonics: usize,
    /// Whether to refine the highest peaks and give the solution; true by default.
    #[cfg_attr(feature = "cli", arg(skip = true))]
    pub refine: bool,
    /// Whether to return every power; true by default. If not, memory does not grow with the grid.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub keep_power: bool,
    /// None by default.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub bootstrap: Option<Bootstrap>,
    /// Find this many modes in turn and fit them together; or with auto, all that are significant.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N|auto"))]
    pub prewhiten: Option<Modes>,
    /// The least signal-to-noise ratio of an automatic mode. By default it is 4, and the false alarm must be under 1% too.
    #[cfg_attr(feature = "cli", arg(long, value_name = "X", requires = "prewhiten"))]
    #[cfg_attr(feature = "cli", arg(value_parser = scicube_cli::values::positive))]
    pub snr: Option<f64>,
    /// Whether prewhitening returns the amplitude spectra; false by default.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub keep_amplitudes: bool,
    /// For benchmarks at equal tolerance: makes the sums only as exact as this precision's are.
    #[doc(hidden)]
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub stencil_of: Option<scicube_core::Precision>,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            model: Model::default(),
            normalization: Normalization::default(),
            method: Method::default(),
            peaks: 5,
            false_alarm: None,
            most_harmonics: 8,
            refine: true,
            prewhiten: None,
            snr: None,
            keep_amplitudes: false,
            stencil_of: None,
            keep_power: true,
            bootstrap: None,
        }
    }
}

impl Params {
    pub(crate) fn check(&self) -> Result<()> {
        self.model.check()?;
        check_count(
            "the most harmonics of a solution",
            self.most_harmonics,
            1..=MOST_HARMONICS,
        )?;
        if let Some(Modes::Count(count)) = self.prewhiten {
            check_count("the number of modes", count, 1..=MOST_MODES)?;
        }
        check_positive("the signal-to-noise ratio", self.snr.unwrap_or(1.0))?;
        if self.snr.is_some() && self.prewhiten != Some(Modes::Auto) {
            return Err(
                Error::input("it applies only where the number of modes is auto")
                    .in_argument("snr"),
            );
        }
        if self.prewhiten.is_some() && !self.model.fit_mean {
            return Err(Error::input("it needs a fitted mean").in_argument("prewhiten"));
        }
        check_count("the number of peaks", self.peaks, 1..=MOST_PEAKS)?;
        check_count(
            "the number of bootstrap draws",
            self.bootstrap.as_ref().map_or(1, Bootstrap::draws),
            1..=MOST_DRAWS,
        )
    }
}
