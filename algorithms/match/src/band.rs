//! The band and the step that suit some binaries.

use crate::limits::MOST_BINS;
use crate::model::{Model, Node};
use crate::{Binary, Maximum, Noise, Params};
#[cfg(feature = "cli")]
use scicube_cli::values::{not_negative, positive};
use serde::{Deserialize, Serialize};

/// The share of a signal's σ² that may lie above the band. A match then moves by at most twice this.
const MOST_LOST: f64 = 1e-4;
/// So many of the binaries that end highest are weighed, each at so many frequencies.
const WEIGHED: usize = 64;
const NODES: u32 = 256;

/// The share of ∫ f^(−7/3)·B²/S df that lies above `f_high`.
fn share_above(binary: &Binary, noise: &Noise, [f_low, f_high]: [f64; 2]) -> f64 {
    let start = f_low.max(binary.f_lower);
    let model = Model::new(binary, start, start);
    let weight = |from: f64, to: f64| {
        let step = (to / from).ln().max(0.0) / f64::from(NODES);
        let nodes = (0..NODES).map(|node| from * (step * (f64::from(node) + 0.5)).exp());
        let term = |f: f64| {
            f.powf(-4.0 / 3.0) * model.amplitude(&Node::new(f / start)).powi(2) / noise.psd(f)
        };
        step * nodes.map(term).sum::<f64>()
    };
    let above = weight(f_high.max(start), binary.f_final());
    above / (above + weight(start, f_high))
}

/// A user's choice of the band. What is left out is made to suit the waveforms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Band {
    /// In Hz; by default 20, or where the rows start below that; for whitened arrays, their first bin above 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "F", value_parser = not_negative))]
    #[cfg_attr(feature = "cli", arg(aliases = ["flow", "low-frequency-cutoff"]))]
    pub f_low: Option<f64>,
    /// In Hz; by default 1024, or more where tides or a row's own end need it; for arrays, their last bin.
    #[cfg_attr(feature = "cli", arg(long, value_name = "F", value_parser = positive))]
    #[cfg_attr(feature = "cli", arg(aliases = ["fhigh-max", "high-frequency-cutoff"]))]
    pub f_high: Option<f64>,
    /// The step in frequency, in Hz; by default fine enough for the longest signal.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DF", value_parser = positive))]
    pub delta_f: Option<f64>,
    /// How the best delay is chosen; by default continuous, and for strain, grid.
    #[cfg_attr(feature = "cli", arg(long))]
    pub maximum: Option<Maximum>,
}

impl Band {
    /// With the defaults that suit these binaries.
    pub fn for_binaries(&self, binaries: &[Binary], noise: &Noise) -> Params {
        let f_low = self
            .f_low
            .unwrap_or_else(|| Params::f_low_for(binaries, noise));
        let delta_f = self
            .delta_f
            .unwrap_or_else(|| Params::delta_f_for(binaries, f_low));
        let f_high = self
            .f_high
            .unwrap_or_else(|| Params::f_high_for(binaries, noise, f_low, delta_f));
        Params {
            maximum: self.maximum.unwrap_or_default(),
            ..Params::new(f_low, f_high, delta_f)
        }
    }
}

impl Params {
    /// In Hz. The band is never narrower unless the user says so.
    pub const USUAL_BAND: [f64; 2] = [20.0, 1024.0];

    /// The default start of the band: 20 Hz, or as far below as a binary starts and the noise is known.
    pub(crate) fn f_low_for(binaries: &[Binary], noise: &Noise) -> f64 {
        let starts = binaries
            .iter()
            .map(|binary| binary.f_lower)
            .filter(|&start| start > 0.0);
        starts
            .fold(Self::USUAL_BAND[0], f64::min)
            .max(noise.range()[0])
            .min(Self::USUAL_BAND[0])
    }

    /// The default end of the band: 1024 Hz, doubled while a binary with tides, or with an end of its own,
    /// has over 10⁻⁴ of its σ² above it and the limit on frequencies allows.
    pub(crate) fn f_high_for(binaries: &[Binary], noise: &Noise, f_low: f64, delta_f: f64) -> f64 {
        let mut highest = Vec::from_iter(
            binaries
                .iter()
                .filter(|own| (own.lambdas != [0.0; 2] || own.f_upper > 0.0) && own.check().is_ok())
                .map(|own| (own.f_final(), own)),
        );
        highest.sort_by(|a, b| b.0.total_cmp(&a.0));
        highest.truncate(WEIGHED);
        let mut f_high = Self::USUAL_BAND[1];
        while (2.0 * f_high - f_low) / delta_f <= MOST_BINS as f64
            && (highest.iter()).any(|&(end, own)| {
                end > f_high && share_above(own, noise, [f_low.max(delta_f), f_high]) > MOST_LOST
            })
        {
            f_high *= 2.0;
        }
        f_high
    }

    /// The largest power of two, up to ¼ Hz, whose inverse holds each of these signals and a tenth more.
    pub fn delta_f_for<'a>(binaries: impl IntoIterator<Item = &'a Binary>, f_low: f64) -> f64 {
        let lengths = binaries.into_iter().map(|binary| binary.length(f_low));
        (-lengths.fold(4.0, f64::max).log2().ceil()).exp2()
    }

    /// The step for time series of so many `seconds`: their own, unless a binary's signal is longer
    /// and would wrap around. Then they are padded to a power of two times their length.
    pub(crate) fn delta_f_for_series(seconds: f64, binaries: &[Binary], f_low: f64) -> f64 {
        let longest = binaries
            .iter()
            .map(|binary| binary.length(f_low))
            .fold(seconds, f64::max);
        (-(longest / seconds).log2().ceil()).exp2() / seconds
    }
}
