//! A detector's strain, and its gaps.

use super::mask::{Hole, between};
use super::welch::Welch;
use crate::Noise;
use crate::limits::MOST_STRAIN_SAMPLES;
use scicube_core::{Error, Result, check_count, check_positive};
use serde::{Deserialize, Serialize};
use std::ops::Range;

const LEAST_SAMPLES: usize = 64;
const LEAST_RATE: f64 = 4.0;
/// The seconds over which strain fades at a gap or an end. A shorter taper lets the noise at low frequencies into the band.
const TAPER: f64 = 2.0;
/// So many zeros in a row are a gap.
const LEAST_ZEROS: usize = 16;
/// Strain that meets zeros at under this share of its size nearby has been tapered already, or is a waveform that has died away.
const FADED: f64 = 1e-3;

/// A detector's strain, evenly sampled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Strain {
    pub(crate) samples: Vec<f64>,
    pub(crate) sample_rate: f64,
    pub(crate) start: f64,
}

#[derive(Deserialize)]
struct Unchecked {
    samples: Vec<f64>,
    sample_rate: f64,
    start: f64,
}

impl TryFrom<Unchecked> for Strain {
    type Error = Error;

    fn try_from(own: Unchecked) -> Result<Self> {
        Self::new(own.samples, own.sample_rate, own.start)
    }
}

impl Strain {
    /// `start` is the time of the first sample. Samples that are not finite, and runs of zeros, are gaps.
    pub fn new(samples: Vec<f64>, sample_rate: f64, start: f64) -> Result<Self> {
        check_positive("the sample rate", sample_rate)?;
        if !start.is_finite() {
            return Err(Error::input(format!(
                "the start must be finite, not {start}"
            )));
        }
        check_count(
            "the number of samples",
            samples.len(),
            1..=MOST_STRAIN_SAMPLES,
        )?;
        let mut data = samples
            .iter()
            .filter(|value| value.is_finite() && **value != 0.0);
        if data.nth(LEAST_SAMPLES - 1).is_none() || sample_rate < LEAST_RATE {
            return Err(Error::input(format!(
                "the strain needs at least {LEAST_SAMPLES} samples that are finite and not 0, and {LEAST_RATE} a second"
            )));
        }
        Ok(Self {
            samples,
            sample_rate,
            start,
        })
    }

    /// Its noise, by Welch's method with the median of half-overlapping segments of 4 s that have no gap.
    pub fn noise(&self) -> Result<Noise> {
        let stretches = between(&self.gaps(), 0.0);
        let welch = Welch::new(self, &stretches, f64::INFINITY)?;
        Ok(welch.estimate(&welch.starts(&stretches)))
    }

    pub(crate) fn time(&self, sample: f64) -> f64 {
        self.start + sample / self.sample_rate
    }

    /// The whole number of samples that last at least so long.
    pub(crate) fn samples_in(&self, seconds: f64) -> usize {
        (seconds * self.sample_rate).ceil() as usize
    }

    /// In samples.
    pub(crate) fn taper(&self) -> usize {
        self.samples_in(TAPER).min(self.samples.len() / 8)
    }

    /// In order, with the time before the strain and the time after it.
    pub(crate) fn gaps(&self) -> Vec<Hole> {
        let (samples, taper) = (&self.samples, self.taper());
        let (len, is_data) = (samples.len(), |value: &f64| {
            value.is_finite() && *value != 0.0
        });
        let size = |part: &[f64]| part.iter().fold(0.0, |most, value| value.abs().max(most));
        let fade = |edge: Range<usize>, nearby: Range<usize>| {
            let part = |own: Range<usize>| size(&samples[own.start.min(len)..own.end.min(len)]);
            if part(edge) < FADED * part(nearby) {
                0
            } else {
                taper
            }
        };
        let mut gaps = vec![Hole::new(isize::MIN / 2..0, [taper; 2])];
        let mut next = 0;
        while let Some(skipped) = samples[next..].iter().position(|value| !is_data(value)) {
            let start = next + skipped;
            next = samples[start..]
                .iter()
                .position(is_data)
                .map_or(len, |run| start + run);
            let fades = match samples[start..next].iter().all(|&value| value == 0.0) {
                true if next - start < LEAST_ZEROS => continue,
                true => [
                    fade(
                        start.saturating_sub(2)..start,
                        start.saturating_sub(taper)..start,
                    ),
                    fade(next..next + 2, next..next + taper),
                ],
                false => [taper; 2],
            };
            gaps.push(Hole::new(start as isize..next as isize, fades));
        }
        gaps.push(Hole::new(len as isize..isize::MAX / 2, [taper; 2]));
        gaps
    }
}
