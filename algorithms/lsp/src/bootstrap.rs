//! The highest power of each resample of a curve.

use crate::device::{Engine, Resampler, Scheme, Track};
use crate::periodogram::Job;
use crate::{Bootstrap, Maxima, Params, draws};
use rayon::prelude::*;
use scicube_core::{Real, Result, Watch};

/// Draws are followed this many at a time, which bounds the host's memory,
const DRAWS_AT_ONCE: usize = 1 << 14;
/// and with no more points than this if the host makes them.
const HOST_POINTS: usize = 1 << 20;

pub(crate) fn maxima<F: Real>(
    engine: &mut Engine<F>,
    job: &Job,
    params: &Params,
    bootstrap: &Bootstrap,
    watch: &Watch,
) -> Result<Maxima> {
    let (count, curve) = (bootstrap.draws(), &job.curve);
    let (scheme, _) = Scheme::choose::<F>(engine.device().limits(), job, params.method, count)?;
    // Each draw's weights give a trend other columns, which are made orthogonal in f64.
    let (resampler, at_once) = match curve.model.degree() {
        0 => (
            Some(Resampler::new(engine.device(), curve, bootstrap)?),
            DRAWS_AT_ONCE,
        ),
        _ => (None, (HOST_POINTS / curve.len()).clamp(1, DRAWS_AT_ONCE)),
    };
    let mut maxima = Vec::with_capacity(count);
    for first in (0..count).step_by(at_once) {
        let end = count.min(first + at_once);
        let on_host = |draw| Job {
            curve: curve.resampled(&draws::sources(bootstrap, curve, draw)),
            grid: job.grid.clone(),
        };
        let drawn: Vec<Job> = match resampler {
            Some(_) => Vec::new(),
            None => (first..end).into_par_iter().map(on_host).collect(),
        };
        let track = |draw: usize| match drawn.get(draw - first) {
            Some(own) => Track::new(own, None, own.summits(1, false), false),
            None => Track::new(job, Some(draw), job.summits(1, false), false),
        };
        let mut tracks = Vec::from_iter((first..end).map(track));
        let watch = watch.stage(first as f64 / count as f64, end as f64 / count as f64);
        engine.sweep(scheme, &mut tracks, resampler.as_ref(), &watch)?;
        maxima.extend(tracks.iter().map(|track| {
            let highest = track.summits.best[0].powers[1];
            params
                .normalization
                .apply(highest, curve.len(), track.chi_squared)
        }));
    }
    Ok(Maxima { maxima })
}
