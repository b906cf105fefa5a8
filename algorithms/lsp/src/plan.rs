//! From series to periodograms.

use crate::device::{Engine, Resampler, Scheme, Track};
use crate::grid::Grids;
use crate::periodogram::Job;
use crate::{Bootstrap, Frequencies, Lsp, Maxima, Params, Periodogram, Series, limits};
use rayon::prelude::*;
use scicube_core::{Algorithm, Device, Real, Result, Watch};

/// Draws are followed this many at a time, which bounds the host's memory.
const DRAWS_AT_ONCE: usize = 1 << 14;
/// A series is planned as one of a batch with so many points and frequencies, and never by its real
/// batch, so that its bits do not depend on its company. A small series alone is quick anyway.
const USUAL_BATCH: usize = 1 << 22;

/// Checked options, and the tables that runs in `F` on one device share.
pub struct Plan<F: Real> {
    engine: Engine<F>,
    grids: Grids,
    params: Params,
}

impl<F: Real> Plan<F> {
    /// Checks the frequencies and the options.
    pub fn new(device: &Device, frequencies: &Frequencies, params: &Params) -> Result<Self> {
        Lsp::require::<F>(device)?;
        params.check()?;
        Ok(Self {
            grids: Grids::new(frequencies)?,
            engine: Engine::new(device, params.model)?,
            params: params.clone(),
        })
    }

    /// The periodogram of each series, many in each launch. A series that cannot be used gets an
    /// error of its own and the others go on; the outer error is for too much work, a failed
    /// device or cancellation.
    pub fn run(&mut self, series: &[Series], watch: &Watch) -> Result<Vec<Result<Periodogram>>> {
        let Self {
            engine,
            grids,
            params,
        } = self;
        let limits = engine.device().limits().clone();
        let prepare = |one: &Series| {
            watch.check_cancelled()?;
            let job = Job::new(one, grids, params)?;
            let copies = (USUAL_BATCH / (job.curve.len() + job.grid.count())).max(1);
            let scheme = Scheme::choose::<F>(&limits, &job, params, copies)?;
            limits::check_work(
                scheme.1 * (1 + params.bootstrap.as_ref().map_or(0, Bootstrap::draws)) as f64,
            )?;
            Ok((job, scheme.0))
        };
        let prepared: Vec<Result<(Job, Scheme)>> = series.par_iter().map(prepare).collect();
        watch.check_cancelled()?;
        let mut jobs: Vec<(usize, &Job, Scheme)> = (prepared.iter().enumerate())
            .filter_map(|(place, job)| job.as_ref().ok().map(|(job, scheme)| (place, job, *scheme)))
            .collect();
        jobs.sort_by_key(|&(_, _, scheme)| scheme);
        let frequencies = |jobs: &[(usize, &Job, Scheme)]| {
            jobs.iter()
                .map(|(_, job, _)| job.grid.count() as f64)
                .sum::<f64>()
        };
        let total = frequencies(&jobs);
        if params.keep_power {
            limits::check_kept_powers(total)?;
        }

        let draws = params.bootstrap.as_ref().map_or(0, Bootstrap::draws) as f64;
        let mut done = 0.0;
        let mut stage = |frequencies: f64| {
            let share = frequencies / total / (1.0 + draws);
            done += share;
            watch.stage(done - share, done)
        };
        let mut tracks = Vec::from_iter(jobs.iter().map(|&(_, job, _)| {
            Track::new(
                job,
                None,
                job.summits(params, params.peaks),
                params.keep_power,
            )
        }));
        let mut first = 0;
        for alike in jobs.chunk_by(|a, b| a.2 == b.2) {
            engine.sweep(
                alike[0].2,
                &mut tracks[first..first + alike.len()],
                None,
                &stage(frequencies(alike)),
            )?;
            first += alike.len();
        }
        let mut maxima = Vec::new();
        for &(_, job, _) in &jobs {
            let watch = stage(draws * job.grid.count() as f64);
            maxima.push(
                params
                    .bootstrap
                    .as_ref()
                    .map(|bootstrap| resample(engine, job, params, bootstrap, &watch))
                    .transpose()?,
            );
        }

        let finish = |((track, maxima), &(place, job, _)): ((Track, _), &(usize, &Job, Scheme))| {
            watch.check_cancelled()?;
            let found = job.periodogram(params, track.spectrum, &track.summits, maxima);
            Ok((place, Ok(found)))
        };
        let mut found: Vec<_> = tracks
            .into_par_iter()
            .zip(maxima)
            .zip(&jobs)
            .map(finish)
            .collect::<Result<_>>()?;
        found.extend(
            prepared
                .iter()
                .enumerate()
                .filter_map(|(place, job)| Some((place, Err(job.as_ref().err()?.clone())))),
        );
        found.sort_by_key(|(place, _)| *place);
        Ok(found.into_iter().map(|(_, outcome)| outcome).collect())
    }
}

fn resample<F: Real>(
    engine: &mut Engine<F>,
    job: &Job,
    params: &Params,
    bootstrap: &Bootstrap,
    watch: &Watch,
) -> Result<Maxima> {
    let (draws, curve) = (bootstrap.draws(), &job.curve);
    let (scheme, _) = Scheme::choose::<F>(engine.device().limits(), job, params, draws)?;
    let resampler = Resampler::new(engine.device(), curve, bootstrap, params.model.is_centred())?;
    let mut maxima = Vec::with_capacity(draws);
    for first in (0..draws).step_by(DRAWS_AT_ONCE) {
        let end = draws.min(first + DRAWS_AT_ONCE);
        let mut tracks = Vec::from_iter(
            (first..end).map(|draw| Track::new(job, Some(draw), job.summits(params, 1), false)),
        );
        engine.sweep(
            scheme,
            &mut tracks,
            Some(&resampler),
            &watch.stage(first as f64 / draws as f64, end as f64 / draws as f64),
        )?;
        let maximum = |track: &Track| {
            params.normalization.apply(
                track.summits.best[0].powers[1],
                curve.len(),
                track.chi_squared,
            )
        };
        maxima.extend(tracks.iter().map(maximum));
    }
    Ok(Maxima { maxima })
}

/// The periodogram of one series, computed in `F`.
pub fn periodogram<F: Real>(
    device: &Device,
    series: &Series,
    frequencies: &Frequencies,
    params: &Params,
) -> Result<Periodogram> {
    Plan::<F>::new(device, frequencies, params)?
        .run(std::slice::from_ref(series), &Watch::default())?
        .remove(0)
}
