//! The strain's noise, by Welch's method with medians, in blocks of time.

use super::Strain;
use super::mask::{Mask, between};
use crate::Noise;
use crate::series::RealFft;
use rayon::prelude::*;
use scicube_core::statistics::median;
use scicube_core::{Error, Result, Watch};
use std::f64::consts::TAU;
use std::ops::Range;

/// The seconds of a segment; halved until the strain has eight, since a noisy estimate costs SNR.
const SEGMENT: f64 = 4.0;
const LEAST_SAMPLES: usize = 8;
/// A detector's noise drifts, so it is estimated anew after about so many segments: 1024 s.
const SEGMENTS_IN_BLOCK: usize = 512;

pub(super) struct Welch<'a> {
    strain: &'a Strain,
    fft: RealFft,
    window: Vec<f64>,
    /// Those that are wanted.
    bins: usize,
}

impl<'a> Welch<'a> {
    /// For these `stretches` without gaps, up to a frequency.
    pub fn new(strain: &'a Strain, stretches: &[Range<usize>], f_high: f64) -> Result<Self> {
        let lengths = stretches.iter().map(Range::len);
        let fitting = (lengths.clone().sum::<usize>() / 8).min(lengths.max().unwrap_or(0));
        let usual = SEGMENT * strain.sample_rate;
        let len = (usual / (usual / fitting as f64).max(1.0).log2().ceil().exp2()) as usize & !1;
        if len < LEAST_SAMPLES {
            let cause = "it has too many gaps for an estimate of its noise";
            return Err(Error::input(cause)
                .in_argument("strain")
                .mended_by(&["asd", "psd"]));
        }
        let hann = |sample: usize| 0.5 - 0.5 * (TAU * sample as f64 / (len - 1) as f64).cos();
        let wanted = (f_high / strain.sample_rate * len as f64) as usize;
        Ok(Self {
            strain,
            fft: RealFft::new(len),
            window: (0..len).map(hann).collect(),
            bins: wanted.saturating_add(2).min(len / 2 + 1),
        })
    }

    /// The first samples of the half-overlapping segments.
    pub fn starts(&self, stretches: &[Range<usize>]) -> Vec<usize> {
        let len = self.fft.len();
        let within =
            |own: &Range<usize>| (own.start..(own.end + 1).saturating_sub(len)).step_by(len / 2);
        stretches.iter().flat_map(within).collect()
    }

    /// From at least one segment.
    pub fn estimate(&self, starts: &[usize]) -> Noise {
        let (len, rate) = (self.fft.len(), self.strain.sample_rate);
        let periodogram = |&start: &usize| {
            let windowed = self.strain.samples[start..].iter().zip(&self.window);
            let bins = self
                .fft
                .forward(windowed.map(|(value, weight)| value * weight).collect());
            Vec::from_iter(bins[..self.bins].iter().map(|bin| bin.norm_sqr()))
        };
        let powers: Vec<_> = starts.par_iter().map(periodogram).collect();
        // The median of so many exponential values, over their mean.
        let bias: f64 = (1..powers.len() + powers.len() % 2)
            .map(|i| if i % 2 == 1 { 1.0 } else { -1.0 } / i as f64)
            .sum();
        let scale = 2.0
            / (rate
                * self
                    .window
                    .iter()
                    .map(|weight| weight * weight)
                    .sum::<f64>()
                * bias);
        let density = |bin: usize| {
            let share = if bin == 0 || bin == len / 2 { 0.5 } else { 1.0 };
            share
                * scale
                * median(&mut Vec::from_iter(
                    powers.iter().map(|segment| segment[bin]),
                ))
        };
        Noise::estimate(
            rate / len as f64,
            (0..self.bins).into_par_iter().map(density).collect(),
        )
    }
}

/// The noise of each block of time.
pub(super) struct Noises {
    /// The first sample of each block but the first.
    bounds: Vec<isize>,
    pub blocks: Vec<Noise>,
}

impl Noises {
    pub fn constant(noise: Noise) -> Self {
        Self {
            bounds: Vec::new(),
            blocks: vec![noise],
        }
    }

    /// From the segments that touch no gap; and no gate, unless all of a block's do.
    pub fn estimate(
        strain: &Strain,
        gaps: &Mask,
        gates: &Mask,
        f_high: f64,
        watch: &Watch,
    ) -> Result<Self> {
        let stretches = between(gaps.holes(), 0.0);
        let welch = Welch::new(strain, &stretches, f_high)?;
        let starts = welch.starts(&stretches);
        let count = ((starts.len() + SEGMENTS_IN_BLOCK / 2) / SEGMENTS_IN_BLOCK).max(1);
        let (mut bounds, mut blocks) = (Vec::new(), Vec::new());
        for own in starts.chunks(starts.len().div_ceil(count)) {
            watch.report(blocks.len() as f64 / count as f64)?;
            let is_clear = |&start: &usize| {
                gates
                    .near(start as isize..(start + welch.fft.len()) as isize)
                    .is_empty()
            };
            let clear = Vec::from_iter(own.iter().copied().filter(is_clear));
            bounds.extend((!blocks.is_empty()).then_some(own[0] as isize));
            blocks.push(welch.estimate(if clear.is_empty() { own } else { &clear }));
        }
        Ok(Self { bounds, blocks })
    }

    /// The block that holds a sample.
    pub fn block(&self, sample: isize) -> usize {
        self.bounds.partition_point(|&bound| bound <= sample)
    }
}
