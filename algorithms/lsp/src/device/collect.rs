//! From a batch's powers to each track: whole, or only the segments that matter to its peaks.

use super::batch::{Batch, Powers};
use super::{Resampler, Track};
use crate::Grid;
use crate::curve::Curve;
use crate::kernels::screen;
use crate::{least_squares, limits};
use rayon::prelude::*;
use scicube_core::prelude::{DeviceArray, Precision, Real};
use scicube_core::{Result, formula};

pub(super) fn collect<F: Real>(
    batch: &Batch<F>,
    powers: &Powers<F>,
    tracks: &mut [Track],
    resampler: Option<&Resampler<F>>,
) -> Result<()> {
    if tracks[0].spectrum.is_empty() {
        return screened(batch, powers, tracks, resampler);
    }
    let (tile, lanes) = (batch.scheme.tile, batch.lanes());
    powers.all.read(|all| {
        tracks
            .par_iter_mut()
            .zip(batch.rows)
            .try_for_each(|(track, row)| {
                let first = row.frequencies.start;
                let spectrum = &mut track.spectrum[row.frequencies.clone()];
                in_frequency_order(
                    &all[row.groups.start * tile * lanes..],
                    tile,
                    lanes,
                    spectrum,
                );
                repair(
                    batch,
                    (&track.job.curve, &track.grid),
                    resampler.zip(track.draw),
                    spectrum,
                    |place| first + place,
                )
            })
    })?
}

fn screened<F: Real>(
    batch: &Batch<F>,
    powers: &Powers<F>,
    tracks: &mut [Track],
    resampler: Option<&Resampler<F>>,
) -> Result<()> {
    let (device, lanes) = (batch.device, batch.lanes());
    let segment = batch.scheme.segment;
    let per_tile = batch.scheme.tile / batch.scheme.segment;
    let needed: Vec<Vec<usize>> = powers.maxima.read(|all| {
        let choose = |(track, row): (&mut Track, &super::Row)| {
            let mut maxima = vec![0.0; row.frequencies.len().div_ceil(segment)];
            in_frequency_order(
                &all[row.groups.start * per_tile * lanes..],
                per_tile,
                lanes,
                &mut maxima,
            );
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
        };
        tracks.par_iter_mut().zip(batch.rows).map(choose).collect()
    })?;

    let (mut starts, mut offsets) = (Vec::new(), Vec::new());
    for (segments, row) in needed.iter().zip(batch.rows) {
        offsets.push(starts.len() * segment);
        starts.extend(segments.iter().map(|number| {
            let (tile, part) = (number / per_tile, number % per_tile);
            ((((row.groups.start + tile / lanes) * per_tile + part) * segment) * lanes
                + tile % lanes) as u32
        }));
    }
    let starts = DeviceArray::from_slice(device, &starts)?;
    let fetch = formula!(screen::fetch::<F>(powers.all.arg(), starts.view(), lanes));
    let fetched = formula::map(device, [starts.len(), segment], fetch)?;

    fetched.read(|fetched| {
        tracks
            .par_iter_mut()
            .zip(batch.rows)
            .zip(needed)
            .zip(offsets)
            .try_for_each(|(((track, row), segments), offset)| {
                let rank = |place: usize| {
                    row.frequencies.start + segments[place / segment] * segment + place % segment
                };
                // The last segment is always there, and may reach past the grid.
                let spare = row.frequencies.len().next_multiple_of(segment) - row.frequencies.len();
                let fetched = &fetched[offset..][..segments.len() * segment - spare];
                if let Some(samples) = &mut track.samples {
                    for (number, run) in fetched.chunks(segment).enumerate() {
                        samples.take(rank(number * segment), run);
                    }
                    return Ok(());
                }
                let mut powers = Vec::from_iter(fetched.iter().map(|power| power.widen()));
                repair(
                    batch,
                    (&track.job.curve, &track.grid),
                    resampler.zip(track.draw),
                    &mut powers,
                    rank,
                )?;
                powers
                    .chunks(segment)
                    .enumerate()
                    .for_each(|(number, run)| track.summits.take(rank(number * segment), run));
                Ok(())
            })
    })?
}

/// From vectors whose lanes are runs of `run` values, to the order of frequency.
fn in_frequency_order<F: Real>(vectors: &[F], run: usize, lanes: usize, out: &mut [f64]) {
    const BLOCK: usize = 256;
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
    out.par_chunks_mut(run * lanes)
        .zip(vectors.par_chunks(run * lanes))
        .with_min_len((1 << 16) / (run * lanes))
        .for_each(group);
}

/// Up to this power, the sums' errors leave four digits of 1 − P in f32, and six in f64. The `model`
/// and `log` scales need those.
const fn most_trusted(precision: Precision) -> f64 {
    match precision {
        Precision::F64 => 1.0 - 1e-6,
        _ => 0.99,
    }
}

/// Redoes in f64 the powers that the device marked as ill-conditioned, and those of nearly perfect fits.
fn repair<F: Real>(
    batch: &Batch<F>,
    (curve, grid): (&Curve, &Grid),
    draw: Option<(&Resampler<F>, usize)>,
    powers: &mut [f64],
    rank: impl Fn(usize) -> usize + Sync,
) -> Result<()> {
    let marked = Vec::from_iter(
        powers
            .iter_mut()
            .enumerate()
            .filter(|(_, power)| !(0.0..=most_trusted(F::PRECISION)).contains(*power)),
    );
    if marked.is_empty() {
        return Ok(());
    }
    limits::check_repairs(marked.len() as f64 * curve.len() as f64)?;
    let drawn = draw.map(|(resampler, draw)| resampler.on_host(draw));
    let curve = drawn.as_ref().unwrap_or(curve);
    marked
        .into_par_iter()
        .with_min_len(4096 / curve.len())
        .try_for_each(|(place, power)| {
            *power = least_squares::power(curve, grid.ranked(rank(place)));
            batch.device.check_cancelled()
        })
}
