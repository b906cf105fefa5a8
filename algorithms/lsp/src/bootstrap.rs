//! The highest power of each resample of a curve.

use crate::device::{Engine, Resampler, Scheme, Track};
use crate::periodogram::Job;
use crate::{Bootstrap, Maxima, Params, draws};
use rayon::prelude::*;
use scicube_core::{Real, Result, Watch};

/// Draws are followed this many at a time, which bounds the host's memory,
const DRAWS_AT_ONCE: usize = 1 << 14;
/// and with no more points than this.
const POINTS_AT_ONCE: usize = 1 << 20;

pub(crate) fn maxima<F: Real>(
    engine: &mut Engine<F>,
    job: &Job,
    params: &Params,
    bootstrap: &Bootstrap,
    watch: &Watch,
) -> Result<Maxima> {
    let (count, curve) = (bootstrap.draws(), &job.curve);
    let (scheme, _) = Scheme::choose::<F>(
        engine.device().limits(),
        job,
        params.method,
        engine.window,
        false,
        count,
    )?;
    let most_points = POINTS_AT_ONCE.min(engine.device().limits().batch_len(8));
    let at_once = (most_points / curve.len()).clamp(1, DRAWS_AT_ONCE);
    let mut maxima = Vec::with_capacity(count);
    for first in (0..count).step_by(at_once) {
        let end = count.min(first + at_once);
        let on_host = |draw| Job {
            curve: curve.resampled(&draws::sources(bootstrap, curve, draw)),
            grid: job.grid.clone(),
        };
        // Each draw's weights give a trend other columns, which are made orthogonal in f64.
        let (resampler, drawn): (_, Vec<Job>) = match curve.model.degree() {
            0 => (
                Some(Resampler::new(
                    engine.device(),
                    curve,
                    bootstrap,
                    first..end,
                )?),
                Vec::new(),
            ),
            _ => (None, (first..end).into_par_iter().map(on_host).collect()),
        };
        let track = |draw: usize| {
            let (job, draw) = drawn.get(draw).map_or((job, Some(draw)), |own| (own, None));
            let mut summits = job.summits(1, false);
            summits.wants_only_the_highest = true;
            Track::new(job, draw, summits, false)
        };
        let mut tracks = Vec::from_iter((0..end - first).map(track));
        let watch = watch.stage(first as f64 / count as f64, end as f64 / count as f64);
        engine.sweep(scheme, &mut tracks, resampler.as_ref(), &watch)?;
        maxima.extend(tracks.iter().map(|track| {
            let highest = track.summits.best[0].powers[1];
            let chi_squared = match resampler.as_ref().zip(track.draw) {
                Some((resampler, draw)) => resampler.chi_squared(draw),
                None => track.job.curve.chi_squared,
            };
            params
                .normalization
                .apply(highest, curve.len(), chi_squared)
        }));
    }
    Ok(Maxima { maxima })
}
