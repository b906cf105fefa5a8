//! Peaks without the whole spectrum: the powers at every few steps, and then only those between them
//! that could be high enough.
//!
//! The sums over a span T hold nothing finer than 1/T. By Bernstein's inequality, the square root of a
//! well-conditioned power rises above the chord between two samples h apart by at most (πTh)²/8 of its
//! height. That fails where a fit is nearly singular, so the device marks such frequencies generously,
//! and all the steps about them are computed.

use super::{Engine, Resampler, Scheme, Track};
use crate::periodogram::Job;
use rayon::prelude::*;
use scicube_core::{Real, Result, Watch};

/// Th, at most.
const WIDEST_GAP: f64 = 0.42;
/// 1 − (πTh)²/8 is 0.78. The rest allows for the change of the fit's normal matrix.
const CHORD_SHARE: f64 = 0.76;
/// The share of a power that a sample next to it has, at least.
pub(super) const SAMPLE_SHARE: f64 = CHORD_SHARE * CHORD_SHARE;
/// A frequency is marked if the normal matrix has a lesser eigenvalue, of the usual ½.
pub(super) const LEAST_EIGENVALUE: f64 = 0.12;
/// Far more than a sample's error in f32.
const SLACK: f64 = 1e-3;
/// With fewer frequencies a second pass does not pay, and with fewer points of full weight in a band
/// too many are marked.
const LEAST_FREQUENCIES: usize = 8192;
const LEAST_POINTS: f64 = 16.0;
/// A frequency costs as much in a tile as this many terms of a direct sum.
const TERMS_PER_TILED: usize = 6;

/// The steps from one sample to the next, if a job's peaks can be found in this way.
pub(super) fn stride(job: &Job) -> Option<usize> {
    let Job { curve, grid } = job;
    let stride = (WIDEST_GAP / (grid.step() * curve.span)).min(64.0) as usize;
    let is_well_filled = |band: usize| {
        let squares: f64 = curve.weight[curve.points_of(band)]
            .iter()
            .map(|w| w * w)
            .sum();
        curve.share_of(band).powi(2) >= LEAST_POINTS * squares
    };
    let terms = curve.terms();
    let suits = terms.harmonics == 1 && terms.shared == 0 && grid.is_regular() && stride >= 2;
    (suits
        && grid.count() >= LEAST_FREQUENCIES.max(curve.len())
        && (0..curve.bands.len()).all(is_well_filled))
    .then_some(stride)
}

/// What the samples have shown of one spectrum.
pub(super) struct Samples {
    pub stride: usize,
    /// A power that the wanted peaks are sure to reach.
    pub bar: f64,
    /// Ranks on the whole grid, each with a bound on its power that reached the bar at the time.
    bounds: Vec<(usize, f64)>,
    /// The last sample's rank on the whole grid, and its power.
    last: Option<(usize, f64)>,
}

impl Samples {
    fn new(stride: usize) -> Self {
        Self {
            stride,
            bar: f64::NEG_INFINITY,
            bounds: Vec::new(),
            last: None,
        }
    }

    /// Takes successive samples from number `first`. Those that were passed over are under the bar by
    /// [`SAMPLE_SHARE`].
    pub fn take(&mut self, first: usize, powers: impl Iterator<Item = f64>) {
        let least = SAMPLE_SHARE * self.bar;
        for (number, power) in (first..).zip(powers) {
            let rank = number * self.stride;
            let power = if (0.0..=1.0).contains(&power) {
                power
            } else {
                f64::INFINITY
            };
            let before = match self.last.replace((rank, power)) {
                Some((last, before)) if last + self.stride == rank => before,
                earlier => {
                    earlier
                        .into_iter()
                        .for_each(|(last, before)| self.add_gap(last, [before, least]));
                    least
                }
            };
            if number > 0 && before.max(power) >= least {
                self.add_gap(rank - self.stride, [before, power]);
            }
        }
    }

    /// A sample's rank, and those up to the next.
    fn add_gap(&mut self, first: usize, ends: [f64; 2]) {
        let [left, right] = ends.map(|power| power.max(0.0).sqrt());
        let bound = |step: usize| match step as f64 / self.stride as f64 {
            0.0 => ends[0] * (1.0 + SLACK),
            share => ((1.0 - share) * left + share * right).powi(2) / SAMPLE_SHARE,
        };
        let bounds = (0..self.stride).map(|step| (first + step, bound(step)));
        self.bounds
            .extend(bounds.filter(|&(_, bound)| bound >= self.bar));
    }

    /// The ranks to compute, in order, on a grid of `count`; with so many `neighbours` on each side.
    fn ranks(&self, count: usize, neighbours: usize) -> Vec<usize> {
        let high = self
            .bounds
            .iter()
            .filter(|&&(_, bound)| bound >= self.bar * (1.0 - SLACK));
        let tail = self.last.map_or(0, |(rank, _)| rank)..count;
        let mut ranks: Vec<usize> = Vec::new();
        for rank in high.map(|&(rank, _)| rank).chain(tail) {
            let first = rank
                .saturating_sub(neighbours)
                .max(ranks.last().map_or(0, |last| last + 1));
            ranks.extend(first..count.min(rank + neighbours + 1));
        }
        ranks
    }
}

impl<F: Real> Engine<F> {
    /// Gives each track its summits. The scheme has a stride.
    pub(super) fn sweep_coarsely(
        &mut self,
        scheme: Scheme,
        tracks: &mut [Track],
        resampler: Option<&Resampler<F>>,
        watch: &Watch,
    ) -> Result<()> {
        for track in tracks.iter_mut() {
            track.grid = track.job.grid.every(scheme.stride);
            track.samples = Some(Samples::new(scheme.stride));
        }
        self.sweep_grids(scheme, tracks, resampler, &watch.stage(0.0, 0.9))?;

        let ranks_of = |track: &mut Track| {
            let (Job { curve, grid }, samples) = (track.job, track.samples.take()?);
            let ranks = samples.ranks(
                grid.count(),
                usize::from(!track.summits.wants_only_the_highest),
            );
            // Where that is much of the grid, as for times in a few tight groups, tiles are quicker.
            (ranks.len() * curve.len() <= TERMS_PER_TILED * (grid.count() + 64 * curve.len()))
                .then_some(ranks)
        };
        let ranks: Vec<Option<Vec<usize>>> = tracks.par_iter_mut().map(ranks_of).collect();
        let (mut first, total) = (0, tracks.len() as f64);
        for alike in ranks.chunk_by(|a, b| a.is_some() == b.is_some()) {
            let tracks = &mut tracks[first..first + alike.len()];
            let watch = watch
                .stage(0.9, 1.0)
                .stage(first as f64 / total, (first + alike.len()) as f64 / total);
            first += alike.len();
            if alike[0].is_none() {
                tracks
                    .iter_mut()
                    .for_each(|track| track.grid = track.job.grid.clone());
                self.sweep_grids(
                    Scheme {
                        stride: 1,
                        ..scheme
                    },
                    tracks,
                    resampler,
                    &watch,
                )?;
                continue;
            }
            for (track, ranks) in tracks.iter_mut().zip(alike.iter().flatten()) {
                track.grid = track.job.grid.at_ranks(ranks);
                track.spectrum = vec![0.0; ranks.len()];
            }
            self.sweep_grids(
                scheme.for_few::<F>(self.device.limits()),
                tracks,
                resampler,
                &watch,
            )?;
            for (track, ranks) in tracks.iter_mut().zip(alike.iter().flatten()) {
                track
                    .summits
                    .take_some(ranks, &std::mem::take(&mut track.spectrum));
            }
        }
        Ok(())
    }
}
