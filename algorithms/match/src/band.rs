//! The band and the step that suit some binaries.

use crate::limits::MOST_BINS;
use crate::model::{Model, Node};
use crate::{Binary, Maximum, Noise, Params};
#[cfg(feature = "cli")]
use scicube_cli::values::{not_negative, positive};
use serde::{Deserialize, Serialize};

/// The share of a signal's σ² that may lie above the band. A match then moves by at most twice this.
const MOST_LOST: f64 = 1e-4;
/// So many binaries are weighed, each at so many frequencies.
const WEIGHED: usize = 64;
const NODES: u32 = 256;
/// The band starts under 20 Hz if over the first share of an inspiral's σ² lies there, and leaves out the second.
const LOW_SHARES: [f64; 2] = [0.1, 0.01];
/// In Hz. No detector on the ground hears much below it.
const LOWEST_START: f64 = 5.0;
/// A detector's noise at its curve's start is at least so many times that at 20 Hz. A flat curve says nothing of where to start.
const SEISMIC_WALL: f64 = 10.0;
/// Past so many frequencies, the step resolves only the differences between the signals' lengths.
const AMPLE_BINS: f64 = (1 << 21) as f64;

/// ∫ f^(−7/3)·B²/S df, for an `amplitude` B.
fn weight(noise: &Noise, [from, to]: [f64; 2], amplitude: impl Fn(f64) -> f64) -> f64 {
    let step = (to / from).ln().max(0.0) / f64::from(NODES);
    let nodes = (0..NODES).map(|node| from * (step * (f64::from(node) + 0.5)).exp());
    let term = |f: f64| f.powf(-4.0 / 3.0) * amplitude(f).powi(2) / noise.psd(f);
    step * nodes.map(term).sum::<f64>()
}

/// 20 Hz, or the whole number of Hz from which a detector that hears much lower gives an inspiral weight.
fn start_of_weight(noise: &Noise) -> f64 {
    let ([usual, top], first) = (Params::USUAL_BAND, noise.range()[0]);
    let least = first.max(LOWEST_START).ceil();
    let below = |f: f64| weight(noise, [least, f], |_| 1.0);
    let (total, has_wall) = (
        below(top),
        noise.psd(first) > SEISMIC_WALL * noise.psd(usual),
    );
    if !(has_wall && below(usual) > LOW_SHARES[0] * total) {
        return usual;
    }
    let mut starts = (least as u32..usual as u32).rev().map(f64::from);
    starts
        .find(|&f| below(f) <= LOW_SHARES[1] * total)
        .unwrap_or(least)
}

/// The share of a binary's σ² that lies above `f_high`.
fn share_above(binary: &Binary, noise: &Noise, [f_low, f_high]: [f64; 2]) -> f64 {
    let start = f_low.max(binary.f_lower);
    let model = Model::new(binary, start, start);
    let amplitude = |f: f64| model.amplitude(&Node::new(f / start));
    let above = weight(noise, [f_high.max(start), binary.f_final()], amplitude);
    above / (above + weight(noise, [start, f_high], amplitude))
}

/// A user's choice of the band. What is left out is made to suit the waveforms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Band {
    /// In Hz; by default 20, or lower where the rows start there or the noise has its weight there; for whitened arrays, their first bin above 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "F", value_parser = not_negative))]
    #[cfg_attr(feature = "cli", arg(aliases = ["flow", "low-frequency-cutoff", "filter-low-frequency-cutoff"]))]
    pub f_low: Option<f64>,
    /// In Hz; by default 1024, or as far as the waveforms and the noise have weight; for arrays, their last bin; for strain, 1024 or half the sample rate.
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
        let f_high = (self.f_high)
            .unwrap_or_else(|| Params::f_high_for(binaries, noise, f_low, self.delta_f));
        let delta_f =
            (self.delta_f).unwrap_or_else(|| Params::delta_f_within(binaries, [f_low, f_high]));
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
    /// Waveforms with no start of their own start where the noise begins to give them weight.
    pub(crate) fn f_low_for(binaries: &[Binary], noise: &Noise) -> f64 {
        let unset = start_of_weight(noise);
        let start = |binary: &Binary| {
            Some(binary.f_lower)
                .filter(|&own| own > 0.0)
                .unwrap_or(unset)
        };
        let lowest = binaries.iter().map(start).reduce(f64::min).unwrap_or(unset);
        lowest.max(noise.range()[0]).min(Self::USUAL_BAND[0])
    }

    /// The default end of the band: 1024 Hz, doubled while a binary has over 10⁻⁴ of its σ² above it
    /// and the limit on frequencies allows.
    pub(crate) fn f_high_for(
        binaries: &[Binary],
        noise: &Noise,
        f_low: f64,
        delta_f: Option<f64>,
    ) -> f64 {
        let mut f_high = Self::USUAL_BAND[1];
        let ends = binaries.iter().map(|own| (own.f_final(), own));
        let mut highest =
            Vec::from_iter(ends.filter(|own| own.0 > f_high && own.1.check().is_ok()));
        highest.sort_by(|a, b| b.0.total_cmp(&a.0));
        let weighed = highest
            .iter()
            .step_by(highest.len().div_ceil(WEIGHED).max(1));
        let start = f_low.max(delta_f.unwrap_or(0.0));
        while delta_f.is_none_or(|step| (2.0 * f_high - f_low) / step <= MOST_BINS as f64)
            && (weighed.clone()).any(|&(end, own)| {
                end > f_high && share_above(own, noise, [start, f_high]) > MOST_LOST
            })
        {
            f_high *= 2.0;
        }
        f_high
    }

    /// [`Params::delta_f_for`], unless that gives a great many frequencies. An overlap lasts only as
    /// long as its two signals differ in length, so a coarser step that holds the difference gives the same match.
    fn delta_f_within(binaries: &[Binary], [f_low, f_high]: [f64; 2]) -> f64 {
        let mut step = Self::delta_f_for(binaries, f_low);
        let lengths = binaries.iter().map(|binary| binary.length(f_low));
        let longest = lengths.clone().fold(0.0, f64::max);
        // Spins and the ratio of the masses change a length by a few percent.
        let spread = 1.05 * longest - lengths.fold(longest, f64::min);
        let fits = |step: f64, bins: f64| (f_high - f_low) / step <= bins;
        while step > 0.0 && !fits(step, AMPLE_BINS) && 2.0 * step * spread < 1.0 {
            step *= 2.0;
        }
        step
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
