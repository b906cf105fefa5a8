//! From real time series to spectra and noise. Strain spans too many decades for f32, so the host does this in f64.

use crate::limits::MOST_GRID;
use crate::{Complex64, Noise, Waveforms};
use rayon::prelude::*;
use rustfft::{Fft, FftPlanner};
use scicube_core::{Error, Result, check_count, check_positive};
use std::f64::consts::{PI, TAU};

/// The bins up to Nyquist's of the values, padded with zeros.
fn half_spectrum(fft: &dyn Fft<f64>, values: impl Iterator<Item = f64>) -> Vec<Complex64> {
    let mut bins = Vec::from_iter(values.map(Complex64::from));
    bins.resize(fft.len(), Complex64::ZERO);
    fft.process(&mut bins);
    bins[..=fft.len() / 2].to_vec()
}

impl Waveforms {
    /// The spectra Δt·Σ hⱼ·e^(−2πi·jk/`len`) of real series, each padded with zeros to `len` samples.
    pub fn from_series(series: &[Vec<f64>], sample_rate: f64, len: usize) -> Result<Self> {
        check_positive("the sample rate", sample_rate)?;
        check_count("the length of a series", len, 1..=2 * MOST_GRID)?;
        for (row, own) in series.iter().enumerate() {
            check_count(&format!("the length of series {row}"), own.len(), 1..=len)?;
            if let Some(sample) = own.iter().position(|value| !value.is_finite()) {
                return Err(Error::input(format!(
                    "series {row}, counting from 0: sample {sample} is not finite"
                )));
            }
        }
        let fft = FftPlanner::new().plan_fft_forward(len);
        let rows = series
            .par_iter()
            .map(|own| half_spectrum(&*fft, own.iter().map(|value| value / sample_rate)))
            .collect();
        Ok(Self::Spectra {
            delta_f: sample_rate / len as f64,
            rows,
        })
    }
}

/// Welch's estimate from the median of half-overlapping Hann segments of an even `len`.
pub(crate) fn welch(samples: &[f64], sample_rate: f64, len: usize) -> Noise {
    let window = Vec::from_iter(
        (0..len).map(|sample| 0.5 - 0.5 * (TAU * sample as f64 / (len - 1) as f64).cos()),
    );
    let fft = FftPlanner::new().plan_fft_forward(len);
    let periodogram = |segment: &[f64]| {
        Vec::from_iter(
            half_spectrum(
                &*fft,
                segment
                    .iter()
                    .zip(&window)
                    .map(|(value, weight)| value * weight),
            )
            .iter()
            .map(Complex64::norm_sqr),
        )
    };
    let powers: Vec<_> = samples
        .par_windows(len)
        .step_by(len / 2)
        .map(periodogram)
        .collect();
    // The median of so many exponential values, over their mean.
    let bias: f64 = (1..powers.len() + powers.len() % 2)
        .map(|i| if i % 2 == 1 { 1.0 } else { -1.0 } / i as f64)
        .sum();
    let scale =
        2.0 / (sample_rate * window.iter().map(|weight| weight * weight).sum::<f64>() * bias);
    let density = |bin: usize| {
        let mut own = Vec::from_iter(powers.iter().map(|segment| segment[bin]));
        own.sort_by(f64::total_cmp);
        scale
            * 0.5
            * (own[(own.len() - 1) / 2] + own[own.len() / 2])
            * if bin == 0 || bin == len / 2 { 0.5 } else { 1.0 }
    };
    Noise::estimate(
        sample_rate / len as f64,
        (0..=len / 2).into_par_iter().map(density).collect(),
    )
}

/// Tukey's window, which rises over this share of the samples at each end.
pub(crate) fn tapered(samples: &[f64], share: f64) -> Vec<f64> {
    let last = samples.len() - 1;
    let weight = |sample: usize| {
        0.5 - 0.5 * (PI * (sample.min(last - sample) as f64 / (share * last as f64)).min(1.0)).cos()
    };
    samples
        .iter()
        .enumerate()
        .map(|(sample, value)| value * weight(sample))
        .collect()
}
