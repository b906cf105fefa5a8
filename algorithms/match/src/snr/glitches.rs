//! Loud transients in the whitened strain, and the gates that remove them.

use super::Strain;
use super::mask::{Hole, Mask, between};
use super::segments::{Masked, Tiling};
use super::welch::Noises;
use crate::Noise;
use crate::series::RealFft;
use rayon::prelude::*;
use scicube_core::statistics::robust_scatter;
use scicube_core::{Result, Watch};
use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

/// The seconds of a gate on either side of a glitch, and the longest pause within one.
const MARGIN: f64 = 0.125;
const PAUSE: f64 = 0.25;
/// A gate of more samples is tapered like a gap. Inpainting takes their square in time.
const MOST_INPAINTED: usize = 1 << 14;
/// Over the band's start: where whitening begins to rise, and where it is whole. A sharp edge would make glitches ring.
const RISE: [f64; 2] = [0.5, 0.9];
/// A glitch lasts while it passes this share of the threshold, and this share of the loudest in its
/// segment. Whitening makes that one ring, so the lesser ones are looked for once it is gone.
const OF_THRESHOLD: f64 = 0.2;
const OF_LOUDEST: f64 = 0.2;
const MOST_PASSES: usize = 12;
/// So many samples give the scatter of a segment that is suspected.
const SCATTER_SAMPLES: usize = 4096;

pub(super) struct Glitch {
    pub gate: Range<isize>,
    /// In standard deviations of the whitened noise.
    pub peak: f64,
}

pub(super) fn gates_of(strain: &Strain, glitches: &[Glitch]) -> Mask {
    let joined = Mask::new(
        glitches
            .iter()
            .map(|own| Hole::new(own.gate.clone(), [0; 2]))
            .collect(),
    );
    let gate = |hole: &Hole| match hole.samples.len() {
        ..=MOST_INPAINTED => hole.clone(),
        _ => Hole::new(hole.samples.clone(), [strain.taper(); 2]),
    };
    Mask::new(joined.holes().iter().map(gate).collect())
}

/// The factors that give each bin of noise, and so its series, a variance of 1.
fn whitening(noise: &Noise, [f_low, f_high]: [f64; 2], delta_f: f64) -> Vec<f64> {
    let weight = |bin: usize| {
        let frequency = bin as f64 * delta_f;
        let density = noise.psd(frequency);
        let is_known = bin > 0 && frequency >= noise.range()[0] && density.is_finite();
        let risen = ((frequency / f_low - RISE[0]) / (RISE[1] - RISE[0])).clamp(0.0, 1.0);
        let share = f64::from(is_known) * (FRAC_PI_2 * risen).sin().powi(2);
        (share * share, share / density.sqrt())
    };
    let (variances, weights): (Vec<_>, Vec<_>) = (0..(f_high / delta_f) as usize)
        .into_par_iter()
        .map(weight)
        .unzip();
    let scale = (delta_f / variances.iter().sum::<f64>()).sqrt();
    weights.into_iter().map(|weight| weight * scale).collect()
}

/// The runs of values that pass a `level`, joined across pauses of at most so many samples, with their peaks.
fn excursions(values: &[f64], level: f64, pause: usize) -> Vec<(Range<usize>, f64)> {
    let mut runs = Vec::<(Range<usize>, f64)>::new();
    for sample in (0..values.len()).filter(|&sample| values[sample].abs() > level) {
        match runs.last_mut().filter(|run| sample <= run.0.end + pause) {
            Some(run) => *run = (run.0.start..sample + 1, run.1.max(values[sample].abs())),
            None => runs.push((sample..sample + 1, values[sample].abs())),
        }
    }
    runs
}

/// Where the whitened strain passes a `threshold`, in standard deviations.
pub(super) fn find(
    data: Masked<'_>,
    noises: &Noises,
    threshold: f64,
    watch: &Watch,
) -> Result<Vec<Glitch>> {
    let (strain, tiling) = (data.strain, Tiling::new(data.strain, [0.0; 2]));
    let delta_f = strain.sample_rate / tiling.len as f64;
    let weights = Vec::from_iter(
        noises
            .blocks
            .iter()
            .map(|noise| whitening(noise, data.band, delta_f)),
    );
    // The whitened series needs only the band's own rate.
    let short = (2 * weights[0].len())
        .next_power_of_two()
        .clamp(2, tiling.len);
    let (fft, short_fft, step) = (
        RealFft::new(tiling.len),
        RealFft::new(short),
        tiling.len / short,
    );
    let [margin, pause] = [MARGIN, PAUSE].map(|seconds| strain.samples_in(seconds));
    let segments = tiling.segments(&between(data.gaps.holes(), 0.0));
    let in_segment = |&segment: &usize| {
        watch.check_cancelled()?;
        let (first, own) = (tiling.start(segment), tiling.searched(segment));
        let block = noises.block((own.start + own.end) as isize / 2);
        let (noise, weights) = (&noises.blocks[block], &weights[block]);
        let mut glitches = Vec::<Glitch>::new();
        for _ in 0..MOST_PASSES {
            let gates = &gates_of(strain, &glitches);
            let bins = Masked { gates, ..data }.spectrum(&fft, first, noise);
            let whitened = short_fft.backward(
                bins.iter()
                    .zip(weights)
                    .map(|(bin, weight)| bin * weight)
                    .collect(),
            );
            let loudest = whitened
                .iter()
                .fold(0.0, |most, value| value.abs().max(most));
            if loudest
                <= threshold
                    * if glitches.is_empty() {
                        1.0
                    } else {
                        OF_THRESHOLD
                    }
            {
                break;
            }
            // A noise curve that is too low must not make a glitch of everything.
            let heard = (0..short).step_by(short.div_ceil(SCATTER_SAMPLES));
            let heard =
                heard.filter(|&sample| data.weight(first + (sample * step) as isize) == 1.0);
            let scatter = robust_scatter(heard.map(|sample| whitened[sample]).collect()).max(1.0);
            let level = (OF_THRESHOLD * threshold * scatter).max(OF_LOUDEST * loudest);
            let runs = excursions(&whitened, level, pause / step);
            let count = glitches.len();
            for (run, peak) in runs {
                let [start, end] =
                    [run.start, run.end].map(|sample| first + (sample * step) as isize);
                let gate = start - margin as isize..end + margin as isize;
                // What a gate has left of its glitch need not pass the threshold.
                if peak > threshold * scatter || !gates.near(gate.clone()).is_empty() {
                    glitches.push(Glitch {
                        gate,
                        peak: peak / scatter,
                    });
                }
            }
            if glitches.len() == count {
                break;
            }
        }
        // Its neighbours see those near its ends untapered.
        let is_own =
            |gate: &Range<isize>| gate.end > own.start as isize && gate.start < own.end as isize;
        let gates = gates_of(strain, &glitches);
        glitches.retain(|glitch| {
            gates
                .near(glitch.gate.clone())
                .iter()
                .any(|gate| is_own(&gate.samples))
        });
        Ok(glitches)
    };
    let found: Result<Vec<_>> = segments.par_iter().map(in_segment).collect();
    Ok(found?.into_iter().flatten().collect())
}
