//! Sweeps over many spectra: their groups of tiles are packed into batches, each of a few launches.

mod batch;
mod coarse;
mod collect;
mod layout;
mod resampler;
mod runs;
mod scheme;
mod tables;
mod track;

pub(crate) use resampler::Resampler;
pub(crate) use scheme::{Scheme, peak_bytes};
pub(crate) use track::Track;

use crate::Method;
use crate::periodogram::Job;
use batch::Batch;
use rayon::prelude::*;
use scicube_core::{Device, DeviceArray, Real, Result, Watch};
use std::collections::btree_map::{BTreeMap, Entry};
use std::ops::Range;
use tables::Tables;

/// The points of one batch, unless one curve has more.
const BATCH_POINTS: usize = 1 << 21;

/// A series is planned as one of a batch with so many points and frequencies, and never by its real
/// batch, so that its bits do not depend on its company. A small series alone is quick anyway.
const USUAL_BATCH: usize = 1 << 22;

/// The part of one track that a batch covers.
struct Row {
    /// Ranks on the grid.
    frequencies: Range<usize>,
    /// Its groups' places in the batch's output.
    groups: Range<usize>,
}

pub(crate) struct Engine<F: Real> {
    device: Device,
    stencil: DeviceArray<F>,
    tables: BTreeMap<Scheme, Tables<F>>,
}

impl<F: Real> Engine<F> {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            stencil: tables::stencil(device)?,
            tables: BTreeMap::new(),
        })
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The quickest scheme for one spectrum of a job, and its operations.
    pub fn scheme(&self, job: &Job, method: Method, keeps_powers: bool) -> Result<(Scheme, f64)> {
        let copies = (USUAL_BATCH / (job.curve.len() + job.grid.count())).max(1);
        Scheme::choose::<F>(self.device.limits(), job, method, keeps_powers, copies)
    }

    /// Gives each track its powers, by its own scheme. They come back in the same order.
    pub fn sweep_each<'a>(
        &mut self,
        tracks: Vec<(Scheme, Track<'a>)>,
        watch: &Watch,
    ) -> Result<Vec<Track<'a>>> {
        let frequencies = |tracks: &[Track]| {
            tracks
                .iter()
                .map(|track| track.job.grid.count() as f64)
                .sum::<f64>()
        };
        let mut sorted = Vec::from_iter(tracks.into_iter().enumerate());
        sorted.sort_by_key(|&(_, (scheme, _))| scheme);
        let (places, (schemes, mut tracks)): (Vec<_>, (Vec<_>, Vec<_>)) =
            sorted.into_iter().unzip();
        let (total, mut done, mut first) = (frequencies(&tracks), 0.0, 0);
        for alike in schemes.chunk_by(|a, b| a == b) {
            let own = &mut tracks[first..first + alike.len()];
            let before = done;
            done += frequencies(own);
            self.sweep(
                alike[0],
                own,
                None,
                &watch.stage(before / total, done / total),
            )?;
            first += alike.len();
        }
        let mut placed = Vec::from_iter(places.into_iter().zip(tracks));
        placed.sort_by_key(|(place, _)| *place);
        Ok(placed.into_iter().map(|(_, track)| track).collect())
    }

    /// The same by one scheme. With a `resampler`, the tracks are draws of its curve.
    pub fn sweep(
        &mut self,
        scheme: Scheme,
        tracks: &mut [Track],
        resampler: Option<&Resampler<F>>,
        watch: &Watch,
    ) -> Result<()> {
        if scheme.stride > 1 {
            return self.sweep_coarsely(scheme, tracks, resampler, watch);
        }
        self.sweep_grids(scheme, tracks, resampler, watch)?;
        let kept = tracks
            .par_iter_mut()
            .filter(|track| !track.spectrum.is_empty());
        kept.for_each(|track| track.summits.take(0, &track.spectrum));
        Ok(())
    }

    /// Computes each track's own grid, into its spectrum, its samples, or else its summits.
    fn sweep_grids(
        &mut self,
        scheme: Scheme,
        tracks: &mut [Track],
        resampler: Option<&Resampler<F>>,
        watch: &Watch,
    ) -> Result<()> {
        let Self {
            device,
            stencil,
            tables,
        } = self;
        let tables = match tables.entry(scheme) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Tables::new(device, scheme)?),
        };
        let terms = scheme.terms;
        let runs = tracks
            .iter()
            .map(|track| runs::count(&track.job.curve))
            .max()
            .unwrap_or(1);
        let most_groups = scheme.most_groups::<F>(device.limits(), runs * terms.slots());
        let most_points = BATCH_POINTS.min(device.limits().batch_len(8 * terms.slots()));
        let group_len = scheme.tile * device.limits().lanes::<F>();
        let total: usize = tracks.iter().map(|track| track.grid.count()).sum();

        let (mut next_track, mut next_rank, mut done) = (0, 0, 0);
        while next_track < tracks.len() {
            let (first_track, before) = (next_track, done);
            let (mut rows, mut groups, mut points) = (Vec::new(), 0, 0);
            while let Some(track) = tracks.get(next_track).filter(|_| groups < most_groups) {
                points += runs::points(&track.job.curve)
                    + scheme.list_len(device.limits(), &track.job.curve);
                if !rows.is_empty() && points > most_points {
                    break;
                }
                let count = track.grid.count();
                let end = count.min(next_rank + (most_groups - groups) * group_len);
                let taken = (end - next_rank).div_ceil(group_len);
                rows.push(Row {
                    frequencies: next_rank..end,
                    groups: groups..groups + taken,
                });
                groups += taken;
                done += end - next_rank;
                (next_track, next_rank) = if end == count {
                    (next_track + 1, 0)
                } else {
                    (next_track, end)
                };
            }
            let tracks = &mut tracks[first_track..first_track + rows.len()];
            let watch = watch.stage(before as f64 / total as f64, done as f64 / total as f64);
            let batch = Batch {
                device: &device.cancelled_by(&watch),
                ridges: tracks[0].job.curve.model.ridges(),
                scheme,
                stencil,
                tables,
                rows: &rows,
                runs,
            };
            let powers = batch.powers(tracks, resampler, &watch)?;
            collect::collect(&batch, &powers, tracks, resampler)?;
        }
        Ok(())
    }
}
