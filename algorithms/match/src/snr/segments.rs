//! Strain in overlapping segments, and their spectra.

use super::Strain;
use super::inpaint::inpaint;
use super::mask::{Hole, Mask};
use crate::series::RealFft;
use crate::{Complex64, Noise};
use std::ops::Range;

/// The seconds for which the noise's filter rings, on either side.
const RINGING: f64 = 2.0;
/// The seconds over which a segment's own ends fade.
const TAPER: f64 = 1.0;
/// A segment is at least so many times what its ends lose.
const LEAST_SEGMENT: usize = 3;
/// In each window of at most so many seconds, a template has one candidate.
const WINDOW: f64 = 0.5;
/// The seconds for which a template's frequency lasts about its moment of arrival. So a gate's edges hide less than they seem to.
const BLUR: f64 = 1.0 / 32.0;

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
        Self {
            len,
            lead,
            stride: len - lead - trail,
            window,
        }
    }

    pub fn start(&self, segment: usize) -> isize {
        (segment * self.stride) as isize - self.lead as isize
    }

    pub fn searched(&self, segment: usize) -> Range<usize> {
        segment * self.stride..(segment + 1) * self.stride
    }

    /// The segments that search some of these samples, which are in order.
    pub fn segments(&self, wanted: &[Range<usize>]) -> Vec<usize> {
        let own =
            |samples: &Range<usize>| samples.start / self.stride..samples.end.div_ceil(self.stride);
        let mut segments = Vec::from_iter(wanted.iter().flat_map(own));
        segments.dedup();
        segments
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
    pub fn spectrum(&self, fft: &RealFft, first: isize, noise: &Noise) -> Vec<Complex64> {
        let Strain {
            samples,
            sample_rate,
            ..
        } = self.strain;
        let (span, delta_f) = (
            first..first + fft.len() as isize,
            sample_rate / fft.len() as f64,
        );
        let [from, to] =
            [span.start, span.end].map(|sample| (sample.max(0) as usize).min(samples.len()));
        let mut values = Vec::with_capacity(fft.len());
        values.resize((-first).max(0) as usize, 0.0);
        values.extend(
            samples[from..to]
                .iter()
                .map(|value| value * sample_rate.recip()),
        );
        values.resize(fft.len(), 0.0);
        let ends = [span.start - 1..span.start, span.end..span.end + 1];
        let ends = ends.map(|own| Hole::new(own, [self.strain.samples_in(TAPER); 2]));
        (self.gaps.near(span.clone()).iter().chain(&ends))
            .for_each(|hole| hole.apply(first, &mut values));
        let (filled, tapered): (Vec<_>, Vec<_>) = self
            .gates
            .near(span)
            .iter()
            .partition(|gate| gate.fades == [0; 2]);
        tapered
            .into_iter()
            .for_each(|gate| gate.apply(first, &mut values));
        let within = |sample: isize| ((sample - first).max(0) as usize).min(fft.len());
        let filled = filled
            .into_iter()
            .map(|gate| within(gate.samples.start)..within(gate.samples.end));
        let filled = Vec::from_iter(filled.filter(|own| !own.is_empty()));
        if !filled.is_empty() {
            let weight = |bin: usize| match bin as f64 * delta_f {
                frequency if frequency < noise.range()[0] => 0.0,
                frequency => 2.0 * sample_rate / noise.psd(frequency),
            };
            let weights = Vec::from_iter((0..=(self.band[1] / delta_f) as usize).map(weight));
            inpaint(&mut values, &filled, &weights, fft);
        }
        let mut bins = fft.forward(values);
        bins.truncate((self.band[1] / delta_f) as usize + 1);
        bins
    }

    /// Whether nothing is left out of these samples.
    pub fn is_clear(&self, samples: Range<isize>) -> bool {
        self.gaps.near(samples.clone()).is_empty() && self.gates.near(samples).is_empty()
    }

    pub fn weight(&self, sample: isize) -> f64 {
        let blur = self.strain.samples_in(BLUR) as isize;
        self.gaps.weight(sample)
            * self
                .gates
                .weight(sample - blur)
                .max(self.gates.weight(sample + blur))
    }
}
