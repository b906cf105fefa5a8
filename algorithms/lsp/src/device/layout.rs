//! A batch's rows as the flat arrays that the kernels read.

use super::batch::Batch;
use super::runs;
use super::{Row, Track};
use crate::Grid;
use crate::curve::Curve;
use crate::kernels::inputs::Group;
use rayon::prelude::*;
use scicube_core::math::phase;
use scicube_core::{Real, Result};
use std::ops::Range;

/// Fewer points than this are not worth sharing among threads.
const PARALLEL_POINTS: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Layout<F: Real> {
    pub groups: Vec<Group>,
    pub bounds: Vec<u32>,
    pub roles: Vec<u32>,
    /// The phases f₀·t; only for tiles.
    pub starts: Vec<[u32; 2]>,
    /// The phases Δf·t, or for direct sums the fractions t/S.
    pub steps: Vec<[u32; 2]>,
    /// w, w·y and each run's Σw; empty for draws, which the device makes.
    pub weights: Vec<F>,
    pub values: Vec<F>,
    pub shares: Vec<F>,
    /// f·S as a whole number and a rest; only for direct sums.
    pub wholes: Vec<u32>,
    pub rests: Vec<F>,
    /// See [`gather`](crate::kernels::gather).
    pub lists: Vec<u32>,
    /// The most terms that one sum or one cell takes.
    pub most_terms: usize,
}

impl<F: Real> Layout<F> {
    pub fn new(batch: &Batch<F>, tracks: &[Track]) -> Result<Self> {
        let mut layout = Self::default();
        let (tile, lanes) = (batch.scheme.tile, batch.lanes());
        let (mut curve_at, mut listed) = ([0; 3], (0, 0..0));
        for (number, (track, row)) in tracks.iter().zip(&batch.rows).enumerate() {
            let curve = &track.job.curve;
            let is_new = number == 0 || track.draw.is_none();
            if is_new {
                curve_at = [layout.steps.len(), layout.bounds.len(), layout.lists.len()];
                layout.push_times(batch, curve, &track.grid)?;
            }
            let (terms, shares) = match track.draw {
                Some(draw) => (draw * curve.len(), draw * curve.parts.len()),
                None => layout.push_terms(curve),
            };
            let is_listed = || listed.1 == row.frequencies && tracks[number - 1].grid == track.grid;
            if batch.scheme.bits.is_none() && (is_new || !is_listed()) {
                listed = (layout.wholes.len() / lanes, row.frequencies.clone());
                layout.push_frequencies(curve, &track.grid, row, tile, lanes);
            }
            for (within, out) in row.groups.clone().enumerate() {
                let first = if batch.scheme.bits.is_some() {
                    row.frequencies.start + within * tile * lanes
                } else {
                    listed.0 + within * tile
                };
                let [points, bounds, lists] = curve_at;
                layout.groups.push(Group {
                    points,
                    bounds,
                    runs: runs::count(curve),
                    terms,
                    shares,
                    first,
                    lists,
                    out,
                });
            }
        }
        Ok(layout)
    }

    /// Puts groups of the same frequencies side by side.
    pub fn order_by_frequency(&mut self) {
        self.groups.sort_by_key(|group| group.first);
    }

    fn push_times(&mut self, batch: &Batch<F>, curve: &Curve, grid: &Grid) -> Result<()> {
        let (first, first_bound) = (self.steps.len(), self.bounds.len());
        self.bounds.push(0);
        for run in runs::of(curve) {
            let times = &curve.time[run.points];
            if batch.scheme.bits.is_some() {
                push_phases(&mut self.starts, grid.min_frequency(), times)?;
                push_phases(&mut self.steps, grid.step(), times)?;
            } else {
                self.most_terms = self.most_terms.max(times.len());
                push_phases(&mut self.steps, 1.0 / time_scale(curve), times)?;
            }
            self.bounds.push((self.steps.len() - first) as u32);
            self.roles.push(run.role);
        }
        self.roles.push(0);
        if let Some(bits) = batch
            .scheme
            .bits
            .filter(|_| batch.device.limits().cooperative)
        {
            for run in first_bound..self.bounds.len() - 1 {
                let points = self.bounds[run] as usize..self.bounds[run + 1] as usize;
                for multiple in 1..=2 * batch.scheme.terms.harmonics as u64 {
                    self.push_list(
                        first,
                        points.clone(),
                        multiple,
                        [1 << bits, batch.scheme.window.taps],
                    );
                }
            }
        }
        Ok(())
    }

    /// A counting sort of a run's points by their first cell.
    fn push_list(
        &mut self,
        first: usize,
        points: Range<usize>,
        multiple: u64,
        [cells, taps]: [usize; 2],
    ) {
        let bits = cells.ilog2();
        let cell = |point: usize| {
            let [high, low] = self.steps[first + point].map(u64::from);
            ((((high << 32) | low).wrapping_mul(multiple) >> (64 - bits)) as usize + cells + 1
                - taps / 2)
                & (cells - 1)
        };
        let at = self.lists.len();
        self.lists.resize(at + cells + 1 + points.len(), 0);
        let (starts, sorted) = self.lists[at..].split_at_mut(cells + 1);
        let mut most = 0;
        for point in points.clone() {
            let count = &mut starts[cell(point)];
            *count += 1;
            most = most.max(*count);
        }
        self.most_terms = self.most_terms.max(taps * most as usize);
        let mut total = 0;
        for start in starts.iter_mut() {
            total += *start;
            *start = total;
        }
        for point in points.rev() {
            starts[cell(point)] -= 1;
            sorted[starts[cell(point)] as usize] = point as u32;
        }
    }

    fn push_terms(&mut self, curve: &Curve) -> (usize, usize) {
        let at = (self.weights.len(), self.shares.len());
        for run in runs::of(curve) {
            let weights = &curve.weight[run.points.clone()];
            let weighted = weights
                .iter()
                .zip(&run.values[run.points])
                .map(|(w, y)| F::narrow(w * y));
            self.weights.extend(weights.iter().map(|&w| F::narrow(w)));
            self.values.extend(weighted);
            self.shares.push(F::narrow(run.share));
        }
        at
    }

    /// In the order of the powers: the lanes of a vector are a tile apart.
    fn push_frequencies(
        &mut self,
        curve: &Curve,
        grid: &Grid,
        row: &Row,
        tile: usize,
        lanes: usize,
    ) {
        let scale = time_scale(curve);
        for first in row.frequencies.clone().step_by(tile * lanes) {
            for place in 0..tile * lanes {
                let cycles = scale
                    * grid.ranked(
                        (first + place % lanes * tile + place / lanes).min(grid.count() - 1),
                    );
                let (whole, rest) = split_frequency(cycles);
                self.wholes.push(whole);
                self.rests.push(F::narrow(rest));
            }
        }
    }
}

/// f·S as the nearest whole number and a rest.
pub(super) fn split_frequency(cycles: f64) -> (u32, f64) {
    let whole = (cycles + 0.5) as u32;
    (whole, cycles - f64::from(whole))
}

/// S: a power of two that is over twice the span, and at most four times.
pub(super) fn time_scale(curve: &Curve) -> f64 {
    libm::ldexp(4.0, libm::ilogb(curve.span))
}

fn push_phases(phases: &mut Vec<[u32; 2]>, frequency: f64, times: &[f64]) -> Result<()> {
    let first = phases.len();
    phases.resize(first + times.len(), [0; 2]);
    let fill = |(phases, times): (&mut [[u32; 2]], &[f64])| {
        phases
            .iter_mut()
            .zip(times)
            .try_for_each(|(words, &time)| phase::words(frequency, time).map(|made| *words = made))
    };
    phases[first..]
        .par_chunks_mut(PARALLEL_POINTS)
        .zip(times.par_chunks(PARALLEL_POINTS))
        .try_for_each(fill)
}
