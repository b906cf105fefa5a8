//! The search of one star as it goes, and the round that gives many stars one more candidate.

use super::clean::Joined;
use super::polish::{middle_duration, polish};
use super::refine::{Zoom, best_harmonic, middle_of_best};
use super::trials::{self, Trials};
use super::{Candidate, Options, Report, Star, Values, own_fault};
use crate::binned::Job;
use crate::curve::Prepared;
use crate::spectrum::run_jobs;
use crate::{Ephemeris, Fit, Grid, LightCurve, Method, Params, Spectrum};
use rayon::prelude::*;
use scicube_core::{Device, Error, Real, Result, Watch};

/// The peaks of the first pass that are refined before one is chosen.
const RIVAL_PEAKS: usize = 5;

pub(super) struct StarSearch {
    joined: Joined,
    trials: Trials,
    /// The flattened curve, less the transits found so far.
    remaining: LightCurve,
    report: Report,
    exhausted: bool,
}

/// The signal that a round is following in one star.
struct TrialSignal {
    spectrum: Spectrum,
    /// The first pass's peak.
    peak: usize,
    ephemeris: Ephemeris,
}

impl StarSearch {
    pub fn new<F: Real>(
        device: &Device,
        star: &Star,
        values: Values,
        options: &Options,
    ) -> Result<Self> {
        let joined = Joined::new(star, values)?;
        let density = options.density_of(star);
        let trials = Trials::new(joined.span(), density, options)?;
        let max_period = trials.periods().next_back().unwrap_or_default();
        let window = joined.window(options, max_period, density);
        let flat = joined.flatten::<F>(device, window, &[])?;
        let report = Report {
            candidates: Vec::new(),
            points: flat.curve.len(),
            dropped_rows: joined.dropped,
            clipped_rows: flat.clipped,
            errors_estimated: !joined.has_errors(),
            error_scale: flat.error_scale,
            relative_depths: joined.relative,
            taken_as_magnitudes: values == Values::Magnitudes && !star.magnitudes,
            window,
            density,
            min_period: trials.periods().next().unwrap_or_default(),
            max_period,
            periods: trials.periods().count(),
        };
        Ok(Self {
            joined,
            trials,
            remaining: flat.curve,
            report,
            exhausted: false,
        })
    }

    pub fn size(&self) -> usize {
        self.report.points + self.report.periods
    }

    pub fn into_report(mut self) -> Report {
        self.report
            .candidates
            .sort_by(|a, b| b.snr.total_cmp(&a.snr));
        self.report
    }

    fn zoom(&self, zoom: &Zoom, around: &Ephemeris) -> Grid {
        zoom.grid(around, self.joined.span(), &self.trials)
    }

    /// Fits the trend again without the transits, which would otherwise pull it down.
    fn retrend<F: Real>(&mut self, device: &Device, signal: &Ephemeris) -> Result<()> {
        if self.report.window.is_some() {
            let earlier: Vec<Ephemeris> = self
                .report
                .candidates
                .iter()
                .map(|found| mask(&found.ephemeris()))
                .collect();
            let all = [&earlier[..], &[mask(signal)]].concat();
            self.remaining = without(
                &self
                    .joined
                    .flatten::<F>(device, self.report.window, &all)?
                    .curve,
                &earlier,
            );
        }
        Ok(())
    }

    fn accept(&mut self, signal: TrialSignal, options: &Options) -> Result<()> {
        let sde = signal.spectrum.detection_efficiency()[signal.peak];
        let mut candidate = Candidate::vet(&self.remaining, &signal.ephemeris, sde)?;
        let rest = without(&self.remaining, &[mask(&signal.ephemeris)]);
        let curve = std::mem::replace(&mut self.remaining, rest);
        if options.keep_details {
            (candidate.spectrum, candidate.curve) = (Some(signal.spectrum), Some(curve));
        }
        self.report.candidates.push(candidate);
        Ok(())
    }
}

/// Twice the box, which covers ingress and egress.
fn mask(transits: &Ephemeris) -> Ephemeris {
    Ephemeris {
        duration: (2.0 * transits.duration).min(0.9 * transits.period),
        ..*transits
    }
}

fn without(curve: &LightCurve, masks: &[Ephemeris]) -> LightCurve {
    let kept =
        (0..curve.len()).filter(|&row| !masks.iter().any(|mask| mask.contains(curve.time[row])));
    curve.select(&kept.collect::<Vec<_>>())
}

fn no_dip() -> Error {
    Error::input("no period has a dip with data both inside and outside")
}

/// Adds a candidate to each search. Each stage is one batch for all of them.
pub(super) fn find_next<F: Real>(
    device: &Device,
    searches: &mut [Result<StarSearch>],
    options: &Options,
    watch: &Watch,
) -> Result<()> {
    let mut live: Vec<&mut StarSearch> = searches
        .iter_mut()
        .flatten()
        .filter(|search| !search.exhausted)
        .collect();
    let exact = |zoom: &Zoom| Params {
        oversample: zoom.oversample,
        ..Params::new(Method::Exact)
    };
    let start = live.iter().map(|_| Ok(())).collect();

    let first_pass = Params {
        oversample: trials::OVERSAMPLE,
        ..Params::new(options.method)
    };
    let searched = search_each::<F, _>(device, &live, start, &first_pass, watch, |search, ()| {
        search.trials.bands.clone()
    })?;
    let peaks = then(&live, searched, |search, ((), fits)| {
        let spectrum = Spectrum {
            fits: fits.concat(),
            span: search.joined.span(),
            dropped_rows: 0,
        };
        Ok((spectrum.peaks(RIVAL_PEAKS), spectrum))
    });

    let quiet = watch.standstill();
    let zoomed = search_each::<F, _>(
        device,
        &live,
        peaks,
        &exact(&Zoom::COARSE),
        &quiet,
        |search, (peaks, _)| {
            peaks
                .iter()
                .map(|peak| search.zoom(&Zoom::COARSE, &peak.fit.ephemeris()))
                .collect()
        },
    )?;
    let mut signals = then(&live, zoomed, |search, ((peaks, spectrum), fits)| {
        let refined = peaks
            .iter()
            .zip(&fits)
            .filter_map(|(peak, fits)| Some((peak.index, middle_of_best(fits)?)));
        let (peak, best) = refined
            .rev()
            .max_by(|a, b| a.1.power.total_cmp(&b.1.power))
            .ok_or_else(no_dip)?;
        Ok(TrialSignal {
            spectrum,
            peak,
            ephemeris: best_harmonic(&search.remaining, best.ephemeris(), &search.trials),
        })
    });

    for (search, signal) in live.iter_mut().zip(&mut signals) {
        if let Ok(found) = signal
            && let Err(error) = own_fault(search.retrend::<F>(device, &found.ephemeris))?
        {
            *signal = Err(error);
        }
    }
    let zoomed = search_each::<F, _>(
        device,
        &live,
        signals,
        &exact(&Zoom::FINE),
        &quiet,
        |search, signal| vec![search.zoom(&Zoom::FINE, &signal.ephemeris)],
    )?;
    let outcomes: Vec<Result<()>> = (live.par_iter_mut().zip(zoomed))
        .map(|(search, zoomed)| {
            let (signal, fits) = zoomed?;
            let ephemeris = middle_of_best(&fits[0]).ok_or_else(no_dip)?.ephemeris();
            let ephemeris = polish(&search.remaining, ephemeris, &search.trials);
            let ephemeris = middle_duration(&search.remaining, ephemeris, &search.trials);
            search.accept(
                TrialSignal {
                    ephemeris,
                    ..signal
                },
                options,
            )
        })
        .collect();

    let live = searches
        .iter_mut()
        .filter(|search| search.as_ref().is_ok_and(|search| !search.exhausted));
    for (slot, outcome) in live.zip(outcomes) {
        match (&mut *slot, outcome) {
            (Ok(search), Err(_)) if !search.report.candidates.is_empty() => search.exhausted = true,
            (_, Err(error)) => *slot = Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// A step on the host for each star that has come this far.
fn then<T: Send, U: Send>(
    searches: &[&mut StarSearch],
    states: Vec<Result<T>>,
    step: impl Fn(&StarSearch, T) -> Result<U> + Sync,
) -> Vec<Result<U>> {
    searches
        .par_iter()
        .zip(states)
        .map(|(search, state)| step(search, state?))
        .collect()
}

/// A star's state, and its fits on each of its grids.
type Searched<T> = Result<(T, Vec<Vec<Fit>>)>;

/// A step on the device: searches the grids of each star that has come this far, all together.
fn search_each<F: Real, T: Send>(
    device: &Device,
    searches: &[&mut StarSearch],
    states: Vec<Result<T>>,
    params: &Params,
    watch: &Watch,
    grids: impl Fn(&StarSearch, &T) -> Vec<Grid>,
) -> Result<Vec<Searched<T>>> {
    let curves: Vec<_> = searches
        .par_iter()
        .map(|search| Prepared::<F>::new(&search.remaining))
        .collect();
    let mut jobs = Vec::new();
    let mut counted = Vec::new();
    for ((search, curve), state) in searches.iter().zip(&curves).zip(states) {
        counted.push(state.and_then(|state| {
            let curve = curve.as_ref().map_err(Error::clone)?;
            let own = grids(search, &state)
                .into_iter()
                .map(|grid| Job::new(device.limits(), curve, grid, params));
            let own = own.collect::<Result<Vec<_>>>()?;
            let count = own.len();
            jobs.extend(own);
            Ok((state, count))
        }));
    }
    let mut fits = run_jobs(device, &jobs, params, watch)?.into_iter();
    Ok(counted
        .into_iter()
        .map(|counted| counted.map(|(state, count)| (state, fits.by_ref().take(count).collect())))
        .collect())
}
