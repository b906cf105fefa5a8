//! The band's frequencies and their weights.

use crate::limits::{MOST_BINS, MOST_GRID};
use crate::{Approximant, Binary, Noise, Params};
use rayon::prelude::*;
use scicube_core::{Error, Result, check_count, check_positive};
use std::ops::Range;

/// So that 5.1/0.1 is bin 51.
const ROUNDING: f64 = 1e-12;

/// Bins count from the band's first.
#[derive(Clone)]
pub(crate) struct Grid {
    band: Params,
    pub delta_f: f64,
    pub f_low: f64,
    /// The first bin's number from 0 Hz.
    pub first: usize,
    /// 1/√S
    pub whitening: Vec<f64>,
    /// Each bin's share of `total`.
    pub shares: Vec<f64>,
    /// 4Δf·Σ f^(−7/3)/S: an inspiral's σ² for an amplitude of 1 at 1 Hz.
    pub total: f64,
    /// The mean bin, by `shares`.
    pub centre: f64,
}

pub(crate) fn bin_below(frequency: f64, delta_f: f64) -> usize {
    (frequency / delta_f * (1.0 + ROUNDING)) as usize
}

impl Grid {
    pub fn new(noise: &Noise, params: &Params) -> Result<Self> {
        let Params {
            f_low,
            f_high,
            delta_f,
            ..
        } = *params;
        if !(0.0..f64::MAX).contains(&f_low) {
            return Err(Error::input(format!(
                "f_low must be finite and not negative, not {f_low}"
            )));
        }
        check_positive("f_high", f_high)?;
        // This is what `Params::delta_f_for` gives them.
        if f_low == 0.0 && delta_f == 0.0 {
            return Err(Error::input(
                "a binary's signal from 0 Hz has no beginning: give a positive f_low (--f-low)",
            ));
        }
        check_positive("the step in frequency", delta_f)?;
        let (first, end) = (bin_below(f_low, delta_f).max(1), bin_below(f_high, delta_f));
        // Both ends saturate if the step is absurdly fine.
        let bins = (f_high - f_low) / delta_f;
        if bins >= (MOST_BINS + 1) as f64 || end.saturating_sub(first) > MOST_BINS {
            return Err(Error::input(format!(
                "the number of frequencies in the band is {bins:.2e}, in steps of {delta_f:.2e} Hz, and the limit is {MOST_BINS}: raise f_low (--f-low), lower f_high (--f-high), or give a larger delta_f (--delta-f)"
            )));
        }
        if first >= end {
            return Err(Error::input(format!(
                "there is no band from {f_low} to {f_high} Hz in steps of {delta_f} Hz"
            )));
        }
        check_count(
            "the number of frequencies up to the band's end",
            end,
            1..=MOST_GRID,
        )?;
        noise
            .check_start(f_low.max(delta_f))
            .map_err(|error| error.in_argument("noise"))?;
        let weights = |bin: usize| {
            let (f, density) = (bin as f64 * delta_f, noise.psd(bin as f64 * delta_f));
            (
                density.sqrt().recip(),
                4.0 * delta_f / (f * f * f.cbrt() * density),
            )
        };
        let (whitening, mut shares): (Vec<f64>, Vec<f64>) = (first..end)
            .into_par_iter()
            .with_min_len(4096)
            .map(weights)
            .unzip();
        let total: f64 = shares.iter().sum();
        if !total.is_normal() {
            return Err(Error::input("the noise gives the band no weight"));
        }
        shares.iter_mut().for_each(|share| *share /= total);
        let centre = shares
            .iter()
            .enumerate()
            .map(|(bin, share)| bin as f64 * share)
            .sum();
        Ok(Self {
            band: *params,
            delta_f,
            f_low,
            first,
            whitening,
            shares,
            total,
            centre,
        })
    }

    pub fn len(&self) -> usize {
        self.shares.len()
    }

    /// The first bin's frequency: the unit of the models' x.
    pub fn unit(&self) -> f64 {
        self.first as f64 * self.delta_f
    }

    pub fn x(&self, bin: f64) -> f64 {
        1.0 + bin / self.first as f64
    }

    pub fn support(&self, binary: &Binary) -> Range<usize> {
        support(binary, &self.band)
    }
}

/// The bins of a band in which a binary's waveform is not 0, as LALSimulation has them.
pub(crate) fn support(binary: &Binary, band: &Params) -> Range<usize> {
    let bin = |frequency: f64| bin_below(frequency, band.delta_f);
    let (start, last) = (binary.f_lower.max(band.f_low), bin(binary.f_final()));
    let ends = match binary.approximant {
        Approximant::TaylorF2 => [
            (start / band.delta_f * (1.0 - ROUNDING)).ceil() as usize,
            last.saturating_add(1),
        ],
        Approximant::ImrPhenomD => [bin(start), last],
        Approximant::ImrPhenomXas => [bin(start), last.saturating_add(1)],
    };
    let [start, end] = ends.map(|own| {
        own.min(bin(band.f_high))
            .saturating_sub(bin(band.f_low).max(1))
    });
    start..end.max(start)
}
