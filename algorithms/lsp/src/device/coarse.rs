//! Peaks without the whole spectrum: the powers at every few steps, and then only those between them
//! that could be high enough.
//!
//! The sums over a span T hold nothing finer than 1/T. By Bernstein's inequality, the square root of a
//! well-conditioned power rises above the chord between two samples h apart by at most (πTh)²/8 of its
//! height. That fails where a fit is nearly singular, so the device marks such frequencies generously,
//! and all the steps about them are computed.

use super::track::Kept;
use super::{Engine, Resampler, Scheme, Track};
use crate::Method;
use crate::periodogram::Job;
use rayon::prelude::*;
use scicube_core::{Real, Result, Watch};
use std::f64::consts::PI;

/// Th, at most.
const WIDEST_GAP: f64 = 0.42;
/// Allows for the change of the fit's normal matrix from one sample to the next.
const MARGIN: f64 = 0.975;
/// A frequency is marked if the normal matrix has a lesser eigenvalue, of the usual ½.
pub(super) const LEAST_EIGENVALUE: f64 = 0.12;
/// More than the error in the square root of a sample: as a share of it, and outright.
const SLACK: [f64; 2] = [1e-3, 1e-4];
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
    /// The chord has at least this share of any height between two samples.
    chord_share: f64,
    /// The square root of a power that the wanted peaks are sure to reach. All heights here are such roots.
    bar: f64,
    /// Ranks on the whole grid, each with a bound on its height that reached the bar at the time.
    bounds: Vec<(usize, f64)>,
    /// The last sample's rank on the whole grid, and its height.
    last: Option<(usize, f64)>,
}

impl Samples {
    fn new(stride: usize, job: &Job) -> Self {
        let gap = stride as f64 * job.grid.step() * job.curve.span;
        Self {
            chord_share: MARGIN * (1.0 - (PI * gap).powi(2) / 8.0),
            stride,
            bar: f64::NEG_INFINITY,
            bounds: Vec::new(),
            last: None,
        }
    }

    /// Raises the bar to a power that the samples of the wanted peaks reach.
    pub fn raise_bar(&mut self, power: f64) {
        let height = power.max(0.0).sqrt();
        self.bar = self.bar.max(height - 2.0 * (SLACK[0] * height + SLACK[1]));
    }

    /// No power between two samples under this one reaches the bar.
    pub fn least_power(&self) -> f64 {
        (self.chord_share * self.bar.max(0.0)).powi(2)
    }

    /// Takes successive samples from number `first`. Those that were passed over are under the least power.
    pub fn take<F: Real>(&mut self, first: usize, powers: &[F]) {
        let least = self.least_power();
        let height = |power: f64| {
            if (0.0..=1.0).contains(&power) {
                power.sqrt()
            } else {
                f64::INFINITY
            }
        };
        let mut before = least.sqrt();
        match self.last {
            Some((rank, last)) if rank + self.stride == first * self.stride => before = last,
            Some((rank, last)) => self.add_gap(rank, [last, before]),
            None => {}
        }
        if first > 0 {
            self.add_gap(
                (first - 1) * self.stride,
                [before, height(powers[0].widen())],
            );
        }
        for (number, pair) in (first..).zip(powers.windows(2)) {
            let [left, right] = [pair[0].widen(), pair[1].widen()];
            if !(left < least && right < least) {
                self.add_gap(number * self.stride, [height(left), height(right)]);
            }
        }
        let last = powers.len() - 1;
        self.last = Some(((first + last) * self.stride, height(powers[last].widen())));
    }

    /// A sample's rank, and those up to the next.
    fn add_gap(&mut self, first: usize, [left, right]: [f64; 2]) {
        for step in 0..self.stride {
            let share = step as f64 / self.stride as f64;
            let bound = if step == 0 {
                left
            } else {
                ((1.0 - share) * left + share * right) / self.chord_share
            };
            if bound >= self.bar {
                self.bounds.push((first + step, bound));
            }
        }
    }

    /// The ranks to compute, in order, on a grid of `count`; with so many `neighbours` on each side.
    fn ranks(&self, count: usize, neighbours: usize) -> Vec<usize> {
        let high = self.bounds.iter().filter(|&&(_, bound)| bound >= self.bar);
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
            track.samples = Some(Samples::new(scheme.stride, track.job));
        }
        let narrowed = resampler.map(Resampler::narrowed).transpose()?;
        self.sampling
            .sweep(scheme, tracks, narrowed.as_ref(), &watch.stage(0.0, 0.9))?;

        let limits = self.device().limits().clone();
        let second_pass = |track: &mut Track| {
            let Job { curve, grid } = track.job;
            let neighbours = usize::from(!track.summits.wants_only_the_highest);
            let ranks = (track.samples.take())
                .map_or(Vec::new(), |own| own.ranks(grid.count(), neighbours));
            // Where that is much of the grid, as for times in a few tight groups, tiles are quicker.
            if ranks.len() * curve.len() > TERMS_PER_TILED * (grid.count() + 64 * curve.len()) {
                track.grid = grid.clone();
                return Ok((self.scheme(track.job, Method::Auto, true)?.0, Vec::new()));
            }
            track.grid = grid.at_ranks(&ranks);
            track.kept = Kept::Few;
            Ok((scheme.for_few::<F>(&limits), ranks))
        };
        let passes: Vec<(Scheme, Vec<usize>)> = tracks
            .par_iter_mut()
            .map(second_pass)
            .collect::<Result<_>>()?;
        let (mut first, total) = (0, tracks.len() as f64);
        for alike in passes.chunk_by(|a, b| a.0 == b.0 && a.1.is_empty() == b.1.is_empty()) {
            let tracks = &mut tracks[first..first + alike.len()];
            let watch = watch
                .stage(0.9, 1.0)
                .stage(first as f64 / total, (first + alike.len()) as f64 / total);
            first += alike.len();
            self.exact.sweep(alike[0].0, tracks, resampler, &watch)?;
            for (track, (_, ranks)) in tracks.iter_mut().zip(alike) {
                track
                    .summits
                    .take_some(ranks, &std::mem::take(&mut track.spectrum));
            }
        }
        Ok(())
    }
}
