//! The options of a plan, what it compares, and what it finds.

use crate::{Binary, Complex64};
use serde::{Deserialize, Serialize};

/// How the best delay is chosen. The grid's lags are 1/(2·`f_high`) apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Maximum {
    /// The highest overlap at any real delay.
    #[default]
    Continuous,
    /// The highest on the grid, as by PyCBC's `match` and `pycbc_banksim`.
    Grid,
    /// The top of a parabola through that and its neighbours, as by PyCBC's `subsample_interpolation`.
    Parabola,
    /// As by sbank: a parabola through the squares, on the shorter array's grid, and none at the first or last lag.
    Sbank,
}

/// The band, and how matches are found in it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Params {
    /// The band starts at bin ⌊`f_low`/`delta_f`⌋, and not before bin 1.
    pub f_low: f64,
    /// It ends before bin ⌊`f_high`/`delta_f`⌋.
    pub f_high: f64,
    /// The step in frequency. Delays repeat after its inverse.
    pub delta_f: f64,
    /// [`Maximum::Continuous`] by default.
    #[serde(default)]
    pub maximum: Maximum,
    /// Transforms every pair at full resolution, with no screen; false by default.
    #[serde(default)]
    pub exhaustive: bool,
    /// Matches each of the first only with the same row of the second; false by default.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rowwise: bool,
}

impl Params {
    /// A band, in Hz.
    pub fn new(f_low: f64, f_high: f64, delta_f: f64) -> Self {
        Self {
            f_low,
            f_high,
            delta_f,
            maximum: Maximum::default(),
            exhaustive: false,
            rowwise: false,
        }
    }
}

/// A set of waveforms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Waveforms {
    /// Evaluated on the device.
    Binaries(Vec<Binary>),
    /// Of any scale and length: a short one counts as padded with zeros.
    Spectra {
        /// Must be the plan's.
        delta_f: f64,
        /// Each from 0 Hz.
        rows: Vec<Vec<Complex64>>,
    },
}

impl Waveforms {
    /// How many there are.
    pub fn len(&self) -> usize {
        match self {
            Self::Binaries(binaries) => binaries.len(),
            Self::Spectra { rows, .. } => rows.len(),
        }
    }

    /// The binaries; none, if they are arrays.
    pub fn binaries(&self) -> &[Binary] {
        match self {
            Self::Binaries(binaries) => binaries,
            Self::Spectra { .. } => &[],
        }
    }

    /// Those in some rows.
    pub fn part(&self, wanted: impl IntoIterator<Item = usize>) -> Self {
        let wanted = wanted.into_iter();
        match self {
            Self::Binaries(binaries) => Self::Binaries(wanted.map(|row| binaries[row]).collect()),
            Self::Spectra { delta_f, rows } => Self::Spectra {
                delta_f: *delta_f,
                rows: wanted.map(|row| rows[row].clone()).collect(),
            },
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// The best overlap z of two whitened waveforms of unit norm: 4Δf·Σ āₖ·bₖ·e^(2πi·fₖ·t).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// |z|
    pub value: f64,
    /// How many seconds later the second comes than the first, within ±1/(2Δf).
    pub delay: f64,
    /// arg z; for the maxima on the grid, at the grid's lag.
    pub phase: f64,
}

impl Match {
    /// That of a waveform which could not be made.
    pub(crate) const UNKNOWN: Self = Self {
        value: f64::NAN,
        delay: f64::NAN,
        phase: f64::NAN,
    };
}

/// How well a bank holds one signal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit {
    /// The highest match with a template.
    pub fitting_factor: f64,
    /// That template's place; none if no template shares a frequency with the signal.
    pub template: Option<usize>,
    /// The signal's optimal SNR; 0 if there is no such template.
    pub sigma: f64,
    /// Why the signal could not be generated. Its numbers are then NaN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

impl Fit {
    /// `ok`, or why the signal has no template.
    pub fn status(&self) -> &str {
        match (&self.failure, self.template) {
            (Some(cause), _) => cause,
            (None, None) => "it shares no frequency in the band with any template",
            (None, Some(_)) => "ok",
        }
    }

    /// (Σ(FF·σ)³/Σσ³)^(1/3): its cube is the share of sources that the bank keeps. If the `signals`
    /// are binaries, each σ is taken at 1 Mpc, so that the nearest do not outweigh the others.
    pub fn effective(fits: &[Self], signals: &[Binary]) -> f64 {
        let distances = signals
            .iter()
            .map(|own| own.distance)
            .chain(std::iter::repeat(1.0));
        let sigmas = Vec::from_iter(
            fits.iter()
                .zip(distances)
                .map(|(fit, distance)| fit.sigma * distance),
        );
        let largest = sigmas.iter().copied().fold(0.0, f64::max);
        let volume = |kept: fn(&Self) -> f64| {
            let ranges = fits
                .iter()
                .zip(&sigmas)
                .map(|(fit, sigma)| kept(fit) * sigma / largest);
            let known = ranges.filter(|range| !range.is_nan());
            known.map(|range| range.powi(3)).sum::<f64>()
        };
        (volume(|fit| fit.fitting_factor) / volume(|_| 1.0)).cbrt()
    }
}
