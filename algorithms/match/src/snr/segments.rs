//! Strain in overlapping segments, and their spectra.

use super::Strain;
use super::mask::{Hole, Mask};
use crate::Complex64;
use crate::series::RealFft;
use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

/// The seconds for which the noise's filter rings, on either side.
const RINGING: f64 = 2.0;
/// The seconds over which a segment's own ends fade.
const TAPER: f64 = 1.0;
/// A segment is at least so many times what its ends lose.
const LEAST_SEGMENT: usize = 3;
/// In each window of at most so many seconds, a template has one candidate.
const WINDOW: f64 = 0.5;
/// Over the band's start: where the high-pass filter begins to rise, and where it is whole.
const HIGH_PASS: [f64; 2] = [0.5, 0.9];

/// How segments overlap, in samples. Segment k is searched from k·`stride` to the next, and starts `lead` before.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    /// A power of two.
    pub len: usize,
    pub lead: usize,
    pub stride: usize,
    /// A power of two that divides the others.
    pub window: usize,
}

impl Tiling {
    pub fn window(strain: &Strain) -> usize {
        1 << (WINDOW * strain.sample_rate).log2().max(0.0) as u32
    }

    /// For templates that last so many seconds before their time 0, and after it.
    pub fn new(strain: &Strain, seconds: [f64; 2]) -> Self {
        let window = Self::window(strain);
        let [lead, trail] = seconds.map(|own| {
            // Past any limit on bins, and far from an overflow.
            let samples = strain.samples_in(own + RINGING + TAPER).min(1 << 40);
            samples.next_multiple_of(window)
        });
        let whole = lead + strain.samples.len().next_multiple_of(window) + trail;
        let len = match (LEAST_SEGMENT * (lead + trail)).next_power_of_two() {
            usual if whole <= 2 * usual => whole.next_power_of_two(),
            usual => usual,
        };
        Self { len, lead, stride: len - lead - trail, window }
    }

    pub fn start(&self, segment: usize) -> isize {
        (segment * self.stride) as isize - self.lead as isize
    }

    pub fn searched(&self, segment: usize) -> Range<usize> {
        segment * self.stride..(segment + 1) * self.stride
    }

    /// The segments that search some of these samples, which are in order.
    pub fn segments(&self, wanted: &[Range<usize>]) -> Vec<usize> {
        let own = |samples: &Range<usize>| samples.start / self.stride..samples.end.div_ceil(self.stride);
        let mut segments = Vec::from_iter(wanted.iter().flat_map(own));
        segments.dedup();
        segments
    }
}

/// 0 far below the band's start, and 1 in the band.
pub(super) fn high_pass(frequency: f64, f_low: f64) -> f64 {
    match (frequency / f_low - HIGH_PASS[0]) / (HIGH_PASS[1] - HIGH_PASS[0]) {
        share if share < 1.0 => (FRAC_PI_2 * share.max(0.0)).sin().powi(2),
        _ => 1.0,
    }
}

/// Strain with what is to be left out of it.
#[derive(Clone, Copy)]
pub(super) struct Masked<'a> {
    pub strain: &'a Strain,
    pub gaps: &'a Mask,
    pub gates: &'a Mask,
    /// In Hz.
    pub band: [f64; 2],
}

impl Masked<'_> {
    /// The spectrum of the segment that starts at a sample, up to the band's end.
    pub fn spectrum(&self, fft: &RealFft, first: isize) -> Vec<Complex64> {
        let Strain { samples, sample_rate, .. } = self.strain;
        let (span, delta_f) = (first..first + fft.len() as isize, sample_rate / fft.len() as f64);
        let [from, to] = [span.start, span.end].map(|sample| (sample.max(0) as usize).min(samples.len()));
        let mut values = Vec::with_capacity(fft.len());
        values.resize((-first).max(0) as usize, 0.0);
        values.extend(samples[from..to].iter().map(|value| value * sample_rate.recip()));
        values.resize(fft.len(), 0.0);
        let ends = [span.start - 1..span.start, span.end..span.end + 1];
        let ends = ends.map(|own| Hole::new(own, [self.strain.samples_in(TAPER); 2]));
        (self.gaps.near(span.clone()).iter().chain(&ends)).for_each(|hole| hole.apply(first, &mut values));
        let mut bins = fft.forward(values);
        let gates = self.gates.near(span);
        if !gates.is_empty() {
            // A gate's short tapers would spread the loud noise below the band into it.
            for (bin, value) in bins.iter_mut().enumerate() {
                *value *= high_pass(bin as f64 * delta_f, self.band[0]) / fft.len() as f64;
            }
            let mut values = fft.backward(bins);
            gates.iter().for_each(|gate| gate.apply(first, &mut values));
            bins = fft.forward(values);
        }
        bins.truncate((self.band[1] / delta_f) as usize + 1);
        bins
    }

    /// Whether nothing is left out of these samples.
    pub fn is_clear(&self, samples: Range<isize>) -> bool {
        self.gaps.near(samples.clone()).is_empty() && self.gates.near(samples).is_empty()
    }

    pub fn weight(&self, sample: isize) -> f64 {
        self.gaps.weight(sample) * self.gates.weight(sample)
    }
}
