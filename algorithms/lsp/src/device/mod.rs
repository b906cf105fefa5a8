//! The powers of many spectra, each by the scheme that suits it.

mod batch;
mod coarse;
mod collect;
mod fitter;
mod layout;
mod resampler;
mod runs;
mod scheme;
mod sweeper;
mod tables;
mod track;

pub(crate) use fitter::{Fitter, Trial};
pub(crate) use resampler::Resampler;
pub(crate) use scheme::{Scheme, peak_bytes};
pub(crate) use track::Track;

use crate::kernels::tiles::Window;
use crate::periodogram::Job;
use crate::{Method, Params};
use scicube_core::{Device, Real, Result, Watch};
use sweeper::{Row, Sweeper};

/// A series is planned as one of a batch with so many points and frequencies, and never by its real
/// batch, so that its bits do not depend on its company. A small series alone is quick anyway.
const USUAL_BATCH: usize = 1 << 22;

pub(crate) struct Engine<F: Real> {
    pub window: Window,
    exact: Sweeper<F>,
    /// [Samples](coarse) only choose the powers to compute, so f32 is enough in any precision.
    sampling: Sweeper<f32>,
}

impl<F: Real> Engine<F> {
    pub fn new(device: &Device, params: &Params) -> Self {
        Self {
            window: Window::of(params.stencil_of.unwrap_or(F::PRECISION).min(F::PRECISION)),
            exact: Sweeper::new(device),
            sampling: Sweeper::new(device),
        }
    }

    pub fn device(&self) -> &Device {
        &self.exact.device
    }

    /// The quickest scheme for one spectrum of a job, and its operations.
    pub fn scheme(&self, job: &Job, method: Method, keeps_powers: bool) -> Result<(Scheme, f64)> {
        let copies = (USUAL_BATCH / (job.curve.len() + job.grid.count())).max(1);
        Scheme::choose::<F>(
            self.device().limits(),
            job,
            method,
            self.window,
            keeps_powers,
            copies,
        )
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
        self.exact.sweep(scheme, tracks, resampler, watch)
    }
}
