//! Packs the groups of tiles of many spectra into batches, each of a few launches.

use super::batch::Batch;
use super::collect::Launched;
use super::layout::Layout;
use super::tables::Tables;
use super::{Resampler, Scheme, Track, runs};
use scicube_core::{Device, Real, Result, Watch};
use std::collections::btree_map::{BTreeMap, Entry};
use std::ops::Range;

/// The points of one batch, unless one curve has more.
pub(super) const BATCH_POINTS: usize = 1 << 21;

/// The part of one track that a batch covers.
pub(super) struct Row {
    /// Ranks on the grid.
    pub frequencies: Range<usize>,
    /// Its groups' places in the batch's output.
    pub groups: Range<usize>,
}

pub(super) struct Sweeper<F: Real> {
    pub device: Device,
    tables: BTreeMap<Scheme, Tables<F>>,
}

impl<F: Real> Sweeper<F> {
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            tables: BTreeMap::new(),
        }
    }

    /// Computes each track's own grid, into its spectrum, its samples, or else its summits.
    pub fn sweep(
        &mut self,
        scheme: Scheme,
        tracks: &mut [Track],
        resampler: Option<&Resampler<F>>,
        watch: &Watch,
    ) -> Result<()> {
        let Self { device, tables } = self;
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
        let mut running: Option<Launched<F>> = None;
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
            let own = first_track..first_track + rows.len();
            let watch = watch.stage(before as f64 / total as f64, done as f64 / total as f64);
            let batch = Batch {
                device: device.cancelled_by(&watch),
                watch,
                ridges: tracks[first_track].job.curve.model.ridges(),
                scheme,
                tables,
                tracks: own.clone(),
                rows,
                runs,
            };
            // A GPU is at work on the last batch during the layout, and on this one while that is collected.
            let layout = Layout::new(&batch, &tracks[own.clone()])?;
            let last = running.take().map(|last| last.fetch(tracks)).transpose()?;
            let powers = batch.powers(&tracks[own], layout, resampler)?;
            let launched = Launched::new(batch, powers)?;
            last.map_or(Ok(()), |last| last.collect(tracks, resampler))?;
            match device.limits().cooperative {
                true => running = Some(launched),
                false => launched.fetch(tracks)?.collect(tracks, resampler)?,
            }
        }
        running.map_or(Ok(()), |last| {
            last.fetch(tracks)?.collect(tracks, resampler)
        })
    }
}
