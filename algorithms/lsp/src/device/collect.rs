//! From a batch's powers to each track: whole, or only the segments that matter to its peaks.

use super::batch::{Batch, Powers};
use super::track::Kept;
use super::{Resampler, Row, Track};
use crate::Grid;
use crate::curve::Curve;
use crate::kernels::screen;
use crate::{least_squares, limits};
use rayon::prelude::*;
use scicube_core::prelude::{DeviceArray, Precision, Real};
use scicube_core::{Reading, Result, formula};
use std::ops::Range;

/// A batch whose kernels may still be running.
pub(super) struct Launched<'a, F: Real> {
    batch: Batch<'a, F>,
    powers: DeviceArray<F>,
    maxima: Reading<F::Acc>,
}

/// A batch whose wanted powers are on their way to the host.
pub(super) struct Fetched<'a, F: Real> {
    batch: Batch<'a, F>,
    powers: Reading<F>,
    wanted: Wanted<F>,
}

enum Wanted<F: Real> {
    /// With the maximum of each segment.
    All(Box<Reading<F::Acc>>),
    /// The numbers of each track's segments.
    Segments(Vec<Vec<usize>>),
}

impl<'a, F: Real> Launched<'a, F> {
    pub fn new(batch: Batch<'a, F>, powers: Powers<F>) -> Result<Self> {
        Ok(Self {
            batch,
            maxima: powers.maxima.begin_read()?,
            powers: powers.all,
        })
    }

    pub fn fetch(self, tracks: &mut [Track]) -> Result<Fetched<'a, F>> {
        let Self {
            batch,
            powers,
            maxima,
        } = self;
        let tracks = &mut tracks[batch.tracks.clone()];
        if tracks[0].kept != Kept::None {
            return Ok(Fetched {
                batch,
                powers: powers.begin_read()?,
                wanted: Wanted::All(Box::new(maxima)),
            });
        }
        let needed: Vec<Vec<usize>> = maxima.read(|all| {
            let choose = |(track, row)| segments_needed(&batch, track, row, all);
            tracks.par_iter_mut().zip(&batch.rows).map(choose).collect()
        })?;
        let (device, lanes, segment) = (&batch.device, batch.lanes(), batch.scheme.segment);
        let per_tile = batch.scheme.tile / segment;
        let mut starts = Vec::new();
        for (segments, row) in needed.iter().zip(&batch.rows) {
            starts.extend(segments.iter().map(|number| {
                let (tile, part) = (number / per_tile, number % per_tile);
                ((((row.groups.start + tile / lanes) * per_tile + part) * segment) * lanes
                    + tile % lanes) as u32
            }));
        }
        let starts = DeviceArray::from_slice(device, &starts)?;
        let fetch = formula!(screen::fetch::<F>(powers.arg(), starts.view(), lanes));
        Ok(Fetched {
            powers: formula::map(device, [starts.len(), segment], fetch)?.begin_read()?,
            batch,
            wanted: Wanted::Segments(needed),
        })
    }
}

/// The maxima of a row's segments, from those of the whole batch.
fn maxima_of<F: Real>(batch: &Batch<F>, row: &Row, all: &[F::Acc]) -> Vec<f64> {
    let (segment, lanes) = (batch.scheme.segment, batch.lanes());
    let (per_tile, mut maxima) = (batch.scheme.tile / segment, Vec::new());
    let own = &all[row.groups.start * per_tile * lanes..];
    let count = row.frequencies.len().div_ceil(segment);
    append_in_frequency_order(own, [per_tile, lanes], 0..count, count, &mut maxima);
    maxima
}

fn segments_needed<F: Real>(
    batch: &Batch<F>,
    track: &mut Track,
    row: &Row,
    all: &[F::Acc],
) -> Vec<usize> {
    let (maxima, segment) = (maxima_of(batch, row, all), batch.scheme.segment);
    let first = row.frequencies.start;
    let Some(samples) = &mut track.samples else {
        return track.summits.segments_needed(first, &maxima, segment);
    };
    let stride = samples.stride;
    samples.raise_bar(
        track
            .summits
            .bar_from(first * stride, &maxima, segment * stride),
    );
    let least = samples.least_power();
    let is_needed = |&number: &usize| maxima[number] >= least || number == maxima.len() - 1;
    (0..maxima.len()).filter(is_needed).collect()
}

impl<F: Real> Fetched<'_, F> {
    pub fn collect(self, tracks: &mut [Track], resampler: Option<&Resampler<F>>) -> Result<()> {
        let batch = &self.batch;
        let rows = tracks[batch.tracks.clone()].par_iter_mut().zip(&batch.rows);
        match self.wanted {
            Wanted::All(maxima) => maxima.read(|maxima| {
                self.powers.read(|all| {
                    rows.try_for_each(|(track, row)| {
                        take_all(
                            batch,
                            track,
                            row,
                            all,
                            maxima_of(batch, row, maxima),
                            resampler,
                        )
                    })
                })?
            })?,
            Wanted::Segments(needed) => self.powers.read(|mut fetched| {
                let own = |segments: &Vec<_>| {
                    let own = fetched.split_off(..segments.len() * batch.scheme.segment);
                    own.expect("each segment was fetched")
                };
                let parts = Vec::from_iter(needed.iter().map(own));
                (rows.zip(&needed).zip(parts)).try_for_each(|(((track, row), segments), own)| {
                    take_segments(batch, track, row, segments, own, resampler)
                })
            })?,
        }
    }
}

/// Appends a row's powers to its track. The `maxima` spare looking at them again.
fn take_all<F: Real>(
    batch: &Batch<F>,
    track: &mut Track,
    row: &Row,
    all: &[F],
    mut maxima: Vec<f64>,
    resampler: Option<&Resampler<F>>,
) -> Result<()> {
    let (tile, segment, lanes) = (batch.scheme.tile, batch.scheme.segment, batch.lanes());
    let (first, own) = (
        row.frequencies.start,
        &all[row.groups.start * tile * lanes..],
    );
    let (ranks, total) = (row.frequencies.clone(), track.grid.count());
    append_in_frequency_order(
        own,
        [tile, lanes],
        ranks.clone(),
        total,
        &mut track.spectrum,
    );
    let spectrum = &mut track.spectrum[ranks];
    let segments = spectrum.chunks_mut(segment).zip(&mut maxima);
    let mut doubted = Vec::new();
    for (start, (powers, maximum)) in (first..).step_by(segment).zip(segments) {
        if !is_trusted::<F>(*maximum) {
            *maximum = f64::INFINITY;
            doubted.extend((start..).zip(powers).filter(|own| !is_trusted::<F>(*own.1)));
        }
    }
    let curve = (&track.job.curve, &track.grid);
    repair(batch, curve, resampler.zip(track.draw), doubted)?;
    if track.kept == Kept::All {
        track.summits.take_below(first, spectrum, segment, &maxima);
    }
    Ok(())
}

/// Gives a track's samples or its summits the `fetched` powers of these segments.
fn take_segments<F: Real>(
    batch: &Batch<F>,
    track: &mut Track,
    row: &Row,
    segments: &[usize],
    fetched: &[F],
    resampler: Option<&Resampler<F>>,
) -> Result<()> {
    let segment = batch.scheme.segment;
    let ranks = || (segments.iter()).map(|number| row.frequencies.start + number * segment);
    // The last segment is always there, and may reach past the grid.
    let spare = row.frequencies.len().next_multiple_of(segment) - row.frequencies.len();
    let fetched = &fetched[..fetched.len() - spare];
    if let Some(samples) = &mut track.samples {
        (ranks().zip(fetched.chunks(segment))).for_each(|(rank, run)| samples.take(rank, run));
        return Ok(());
    }
    let mut powers = Vec::from_iter(fetched.iter().map(|power| power.widen()));
    let ranked =
        (ranks().zip(powers.chunks_mut(segment))).flat_map(|(rank, run)| (rank..).zip(run));
    let doubted = Vec::from_iter(ranked.filter(|own| !is_trusted::<F>(*own.1)));
    let curve = (&track.job.curve, &track.grid);
    repair(batch, curve, resampler.zip(track.draw), doubted)?;
    (ranks().zip(powers.chunks(segment))).for_each(|(rank, run)| track.summits.take(rank, run));
    Ok(())
}

/// From vectors whose lanes are runs of `run` values, the next `places` of `total` in the order of frequency.
fn append_in_frequency_order<F: Real>(
    vectors: &[F],
    [run, lanes]: [usize; 2],
    places: Range<usize>,
    total: usize,
    all: &mut Vec<f64>,
) {
    const BLOCK: usize = 256;
    if lanes == 1 {
        all.reserve_exact(total - all.len());
        return all.extend(vectors[..places.len()].iter().map(|own| own.widen()));
    }
    if all.is_empty() {
        *all = vec![0.0; total];
    }
    let group = |(out, vectors): (&mut [f64], &[F])| {
        for first in (0..run).step_by(BLOCK) {
            for (lane, out) in out
                .chunks_mut(run)
                .enumerate()
                .filter(|(_, out)| out.len() > first)
            {
                let values = vectors[first * lanes..].chunks_exact(lanes).take(BLOCK);
                out[first..]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(out, vector)| *out = vector[lane].widen());
            }
        }
    };
    all[places]
        .par_chunks_mut(run * lanes)
        .zip(vectors.par_chunks(run * lanes))
        .with_min_len((1 << 16) / (run * lanes))
        .for_each(group);
}

/// Up to this power, the sums' errors leave four digits of 1 − P in f32, and six in f64. The `model`
/// and `log` scales need those. The device marks an ill-conditioned fit with a higher power.
fn is_trusted<F: Real>(power: f64) -> bool {
    power
        <= match F::PRECISION {
            Precision::F64 => 1.0 - 1e-6,
            _ => 0.99,
        }
}

/// Redoes in f64 the powers at some ranks.
fn repair<F: Real>(
    batch: &Batch<F>,
    (curve, grid): (&Curve, &Grid),
    draw: Option<(&Resampler<F>, usize)>,
    powers: Vec<(usize, &mut f64)>,
) -> Result<()> {
    if powers.is_empty() {
        return Ok(());
    }
    limits::check_repairs(powers.len() as f64 * curve.len() as f64)?;
    let drawn = draw.map(|(resampler, draw)| resampler.on_host(draw));
    let curve = drawn.as_ref().unwrap_or(curve);
    powers
        .into_par_iter()
        .with_min_len(4096 / curve.len())
        .try_for_each(|(rank, power)| {
            *power = least_squares::power(curve, grid.ranked(rank));
            batch.device.check_cancelled()
        })
}
