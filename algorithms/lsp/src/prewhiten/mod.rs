//! Prewhitening: find the highest peak, fit all modes together, subtract them, and search again.
//! Each round takes all of a batch's unfinished series in one sweep.

mod combinations;
mod extraction;
mod job;
mod joint;

pub use job::Prewhiten;

use crate::device::{Engine, Track};
use crate::periodogram::Job;
use crate::plan::Searched;
use crate::{Baseline, Method, Params, Sinusoid, limits};
use extraction::Extraction;
use rayon::prelude::*;
use scicube_core::{Device, Real, Result, Watch};
use serde::{Deserialize, Serialize};
use std::str::FromStr;

/// How many modes to take out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "a number of modes, or \"auto\"")]
pub enum Modes {
    /// All that are significant: see [`Params::snr`].
    Auto,
    /// This many, whatever their significance.
    #[serde(untagged)]
    Count(usize),
}

impl FromStr for Modes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Ok(Self::Auto),
            _ => (text.parse().map(Self::Count)).or(Err("give a number of modes, or auto")),
        }
    }
}

/// One of the sinusoids that were fitted together.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Mode {
    /// Its frequency, amplitude and phase.
    #[serde(flatten)]
    pub sinusoid: Sinusoid,
    /// Its amplitude over the mean amplitude of the final residuals within 32/T of it, for a span T.
    pub snr: f64,
    /// What it is a harmonic or a combination of, as in `2f1` or `f1-f3`. The modes count from 1.
    pub combination: Option<String>,
    /// Whether another mode lies within 1.5/T, which makes both uncertain.
    pub unresolved: bool,
}

/// The modes of one series, and what they leave.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prewhitened {
    /// In the order in which they were found.
    pub modes: Vec<Mode>,
    /// The weighted root mean square of the residuals, in the values' unit.
    pub residual_rms: f64,
    /// The offsets and the trend that were fitted with the modes.
    pub baseline: Baseline,
    /// Whether the search for modes was ended by a limit, or by having too few points for more.
    pub reached_limit: bool,
    /// The rows of the series that were used.
    pub rows: Vec<u32>,
    /// The value of each of those, less the model.
    pub residuals: Vec<f64>,
    /// At each frequency of the grid, √2 times the root mean square of the best sinusoid. It is empty
    /// without [`Params::keep_amplitudes`].
    pub amplitude: Vec<f64>,
    /// The same for the residuals.
    pub residual_amplitude: Vec<f64>,
}

/// Gives each series its [`Prewhitened`].
pub(crate) fn run<F: Real>(
    engine: &mut Engine<F>,
    searched: Vec<&mut Searched>,
    params: &Params,
    watch: &Watch,
) -> Result<()> {
    if params.keep_amplitudes {
        limits::check_kept_powers(
            searched
                .iter()
                .map(|one| 2.0 * one.job.grid.count() as f64)
                .sum(),
        )?;
    }
    let mut all = Vec::from_iter(searched.iter().map(|one| Extraction::new(&one.job, params)));
    // The number of rounds is not known, so the progress only approaches its end.
    let progress = |round: u32| f64::from(round) / f64::from(round + 8);
    for round in 0.. {
        let mut open = Vec::from_iter(all.iter_mut().filter(|one| !one.is_done));
        if open.is_empty() {
            break;
        }
        let tracks = open.iter().map(|one| {
            let mut summits = one.residual.summits(1, true);
            summits.barred = &one.barred;
            let (scheme, _) = engine.scheme(&one.residual, params.method, false)?;
            Ok((scheme, Track::new(&one.residual, None, summits, false)))
        });
        let tracks = tracks.collect::<Result<_>>()?;
        let swept =
            engine.sweep_each(tracks, &watch.stage(progress(round), progress(round + 1)))?;
        let candidates = Vec::from_iter(swept.into_iter().map(|track| track.summits.candidates()));
        (open.par_iter_mut().zip(candidates))
            .try_for_each(|(one, candidates)| one.advance(&candidates, watch))?;
        fit_wanted::<F>(engine.device(), &mut open, watch)?;
    }

    let watch = &watch.stage(1.0, 1.0);
    let mut unsettled = Vec::from_iter(&mut all);
    while !unsettled.is_empty() {
        unsettled.iter_mut().for_each(|one| one.drop_unconfirmed());
        fit_wanted::<F>(engine.device(), &mut unsettled, watch)?;
        let boxes = unsettled.par_iter().map(|one| one.noise_boxes());
        let boxes: Vec<Job> = boxes.collect::<Result<_>>()?;
        let mut noises = boxes
            .iter()
            .zip(amplitudes(engine, Vec::from_iter(&boxes), watch)?);
        unsettled.retain_mut(|one| {
            noises
                .next()
                .is_some_and(|(job, noise)| one.drop_weak(&job.grid, &noise))
        });
    }
    let kept = all.iter().filter(|_| params.keep_amplitudes);
    let spectra = amplitudes(
        engine,
        kept.flat_map(|one| [one.job, &one.residual]).collect(),
        watch,
    )?;
    let results: Vec<_> = all.into_par_iter().map(Extraction::finish).collect();
    let mut spectra = spectra.into_iter();
    for (one, mut result) in searched.into_iter().zip(results) {
        result.amplitude = spectra.next().unwrap_or_default();
        result.residual_amplitude = spectra.next().unwrap_or_default();
        one.found.prewhitened = Some(result);
    }
    Ok(())
}

/// Makes the joint fits that are wanted, and those that they call for in turn.
fn fit_wanted<F: Real>(device: &Device, all: &mut [&mut Extraction], watch: &Watch) -> Result<()> {
    loop {
        let (starts, waiting): (Vec<_>, Vec<_>) = (all.iter_mut())
            .filter_map(|one| Some(((one.job, one.wanted.take()?), one)))
            .unzip();
        if starts.is_empty() {
            return Ok(());
        }
        let fits = joint::fits::<F>(device, &starts, watch)?;
        (waiting.into_par_iter().zip(fits)).for_each(|(one, fit)| one.take(fit));
    }
}

/// Each job's amplitude spectrum, in the values' unit.
fn amplitudes<F: Real>(
    engine: &mut Engine<F>,
    jobs: Vec<&Job>,
    watch: &Watch,
) -> Result<Vec<Vec<f64>>> {
    let track = |job| {
        Ok((
            engine.scheme(job, Method::Auto, true)?.0,
            Track::new(job, None, job.summits(1, false), true),
        ))
    };
    let tracks = jobs.into_iter().map(track).collect::<Result<_>>()?;
    let of_track = |Track {
                        job, mut spectrum, ..
                    }| {
        spectrum
            .iter_mut()
            .for_each(|power| *power = job.curve.scale * (2.0 * *power).sqrt());
        job.grid.reorder(spectrum)
    };
    Ok(engine
        .sweep_each(tracks, watch)?
        .into_iter()
        .map(of_track)
        .collect())
}
