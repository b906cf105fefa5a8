//! From series to periodograms.

use crate::device::{Engine, Scheme, Track};
use crate::grid::Grids;
use crate::periodogram::Job;
use crate::{
    Bootstrap, Frequencies, Lsp, Params, Periodogram, Series, bootstrap, drift, limits, prewhiten,
};
use rayon::prelude::*;
use scicube_core::{Algorithm, Device, Real, Result, Watch};

/// A series that has been searched.
pub(crate) struct Searched {
    pub job: Job,
    pub found: Periodogram,
}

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
            engine: Engine::new(device, params),
            params: params.clone(),
        })
    }

    /// The periodogram of each series, many in each launch. A series that cannot be used gets an
    /// error of its own and the others go on; the outer error is for too much work, a failed
    /// device or cancellation.
    pub fn run(&mut self, series: &[Series], watch: &Watch) -> Result<Vec<Result<Periodogram>>> {
        let params = self.params.clone();
        let split = if params.prewhiten.is_some() { 0.2 } else { 1.0 };
        let first = watch.stage(0.0, split);
        let mut searched = self.search(&Vec::from_iter(series), &params, &first)?;
        if params.model.trend.is_none() && params.model.can_have_trend() {
            self.try_trends(series, &mut searched, &watch.stage(split, split))?;
        }
        if params.prewhiten.is_some() {
            let usable = Vec::from_iter(searched.iter_mut().flatten());
            prewhiten::run(&mut self.engine, usable, &params, &watch.stage(split, 1.0))?;
        }
        Ok(searched.into_iter().map(|one| Ok(one?.found)).collect())
    }

    /// Searches velocities that [`drift`] again with a trend, and keeps the better result.
    fn try_trends(
        &mut self,
        series: &[Series],
        searched: &mut [Result<Searched>],
        watch: &Watch,
    ) -> Result<()> {
        let mut params = self.params.clone();
        for degree in drift::DEGREES {
            params.model.trend = Some(degree);
            let usable = (series.iter().zip(&mut *searched))
                .filter_map(|(series, one)| Some((series, one.as_mut().ok()?)));
            let (series, earlier): (Vec<_>, Vec<_>) = usable
                .filter(|(series, one)| drift::is_suspected(series, one, &params.model))
                .unzip();
            for (earlier, tried) in earlier
                .into_iter()
                .zip(self.search(&series, &params, watch)?)
            {
                if let Ok(tried) = tried
                    && drift::is_better(&tried, earlier)
                {
                    *earlier = tried;
                }
            }
        }
        Ok(())
    }

    fn search(
        &mut self,
        series: &[&Series],
        params: &Params,
        watch: &Watch,
    ) -> Result<Vec<Result<Searched>>> {
        let Self { engine, grids, .. } = self;
        let draws = params.bootstrap.as_ref().map_or(0, Bootstrap::draws) as f64;
        let prepare = |one: &&Series| {
            watch.check_cancelled()?;
            let job = Job::new(one, grids, params)?;
            let (scheme, work) = engine.scheme(&job, params.method, params.keep_power)?;
            limits::check_work(work * (1.0 + draws))?;
            Ok((job, scheme))
        };
        let prepared: Vec<Result<(Job, Scheme)>> = series.par_iter().map(prepare).collect();
        watch.check_cancelled()?;
        let jobs = Vec::from_iter(prepared.iter().flatten());
        let total: f64 = jobs.iter().map(|(job, _)| job.grid.count() as f64).sum();
        if params.keep_power {
            limits::check_kept_powers(total)?;
        }

        let tracks = jobs.iter().map(|(job, scheme)| {
            let summits = job.summits(params.peaks, params.refine);
            (*scheme, Track::new(job, None, summits, params.keep_power))
        });
        let mut done = 1.0 / (1.0 + draws);
        let tracks = engine.sweep_each(tracks.collect(), &watch.stage(0.0, done))?;
        let mut maxima = Vec::new();
        for (job, _) in jobs {
            let before = done;
            done += draws / (1.0 + draws) * job.grid.count() as f64 / total;
            let of_draws =
                |draws| bootstrap::maxima(engine, job, params, draws, &watch.stage(before, done));
            maxima.push(params.bootstrap.as_ref().map(of_draws).transpose()?);
        }

        let finish = |(track, maxima): (Track, _)| {
            (track.job).periodogram(params, track.spectrum, &track.summits, maxima, watch)
        };
        let found: Vec<_> = tracks
            .into_par_iter()
            .zip(maxima)
            .map(finish)
            .collect::<Result<_>>()?;
        let mut found = found.into_iter();
        let joined = |prepared: Result<(Job, Scheme)>| match prepared {
            Ok((job, _)) => found.next().map(|found| Ok(Searched { job, found })),
            Err(error) => Some(Err(error)),
        };
        Ok(prepared.into_iter().filter_map(joined).collect())
    }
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
