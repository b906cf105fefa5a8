//! One more signal for each of many stars. What runs on the device is one batch for all of them.

use super::filter::Filter;
use super::signal::{Searched, Signal};
use super::star_search::StarSearch;
use super::trials::Family;
use super::{Options, own_fault};
use crate::binned::Job;
use crate::curve::Prepared;
use crate::spectrum::run_jobs;
use crate::transit::fit_all;
use crate::{Fit, Method, Params, Spectrum};
use rayon::prelude::*;
use scicube_core::{Device, Error, Precision, Real, Result, Watch};
use std::borrow::Cow;

/// A signal is flattened and fitted at most so often.
const MOST_FITS: usize = 4;

/// Each star's outcome or its own error; the outer error ends the whole search.
type Each<T> = Result<Vec<Result<T>>>;

/// Gives each search a candidate, or prepares it to be repeated.
pub(super) fn run<F: Real>(
    device: &Device,
    searches: &mut [&mut StarSearch],
    options: &Options,
    watch: &Watch,
) -> Each<()> {
    let stars = Vec::from_iter(
        searches
            .iter()
            .map(|search| search.as_searched(device, options)),
    );
    let filters = each(
        &stars,
        stars.iter().map(|_| Ok(())).collect(),
        |star, ()| star.flat.own_filter::<F>(star.flattening, star.is_masked),
    )?;
    let spectra = first_pass::<F>(device, &stars, &filters, options, watch)?;
    let searched =
        (filters.into_iter().zip(spectra)).map(|(filter, spectra)| Ok((filter?, spectra?)));
    let mut signals = each(&stars, searched.collect(), |star, (filter, spectra)| {
        Signal::pick(star, &filter, spectra)
    })?;

    for fit in 1..=MOST_FITS {
        if signals.iter().flatten().all(|signal| signal.is_settled) {
            break;
        }
        let measured = each(&stars, signals, |star, mut signal| {
            let transits = if signal.is_settled {
                None
            } else {
                signal.transits::<F>(star)?
            };
            Ok((signal, transits))
        })?;
        let transits = Vec::from_iter(measured.iter().flatten().filter_map(|own| own.1.as_ref()));
        let mut fits = fit_all(device, &transits, options.limb_darkening)?.into_iter();
        let fitted = measured
            .into_iter()
            .map(|own| own.map(|(signal, transits)| (signal, transits.and_then(|_| fits.next()?))));
        signals = each(&stars, fitted.collect(), |star, (mut signal, fitted)| {
            if !signal.is_settled {
                signal.review::<F>(star, fitted, fit < MOST_FITS)?;
            }
            Ok(signal)
        })?;
    }

    let concluded = each(&stars, signals, |star, signal| signal.conclude::<F>(star))?;
    let accepted = searches
        .par_iter_mut()
        .zip(concluded)
        .map(|(search, concluded)| {
            own_fault(concluded.and_then(|found| search.accept::<F>(device, options, found)))
        });
    accepted.collect()
}

/// A step for each star that has come this far.
fn each<'a, T: Send, U: Send>(
    stars: &[Searched<'a>],
    states: Vec<Result<T>>,
    step: impl Fn(Searched<'a>, T) -> Result<U> + Sync,
) -> Each<U> {
    let own = |(&star, state): (&Searched<'a>, Result<T>)| {
        star.flattening.device.check_cancelled()?;
        own_fault(state.and_then(|state| step(star, state)))
    };
    stars.par_iter().zip(states).map(own).collect()
}

/// Each star's spectra. They only choose the signal to refine and fit, and the fast fold's own
/// rounding is far coarser than f32's, so that takes f32 wherever it can hold the star.
fn first_pass<F: Real>(
    device: &Device,
    stars: &[Searched<'_>],
    filters: &[Result<Cow<'_, Filter>>],
    options: &Options,
    watch: &Watch,
) -> Each<Vec<Spectrum>> {
    let filters = Vec::from_iter(
        filters
            .iter()
            .map(|own| own.as_deref().map_err(Error::clone)),
    );
    if F::PRECISION == Precision::F32 || options.method != Method::Fast {
        return spectra::<F>(device, stars, filters, options, watch);
    }
    let mut all = spectra::<f32>(device, stars, filters.clone(), options, watch)?;
    for (place, own) in all.iter_mut().enumerate() {
        if matches!(own, Err(Error::Precision { .. })) {
            let (star, filter) = (&stars[place..=place], vec![filters[place].clone()]);
            *own = spectra::<F>(device, star, filter, options, &watch.standstill())?.remove(0);
        }
    }
    Ok(all)
}

/// Each star's spectra, in which a box's power is its SNR in that star's noise.
fn spectra<F: Real>(
    device: &Device,
    stars: &[Searched<'_>],
    filters: Vec<Result<&Filter>>,
    options: &Options,
    watch: &Watch,
) -> Each<Vec<Spectrum>> {
    let curves = each(stars, filters, |_, filter| {
        Prepared::<F>::new(&filter.to_curve())
    })?;
    let params = Params::new(options.method);
    let mut jobs = Vec::new();
    let queued = Vec::from_iter(stars.iter().zip(&curves).map(|(star, curve)| {
        let curve = curve.as_ref().map_err(Error::clone)?;
        let bands = star
            .trials
            .families
            .iter()
            .flat_map(|family| family.bands.iter().map(|grid| (grid, family.oversample)));
        let own = bands.map(|(grid, oversample)| {
            let mut job = Job::new(
                device.limits(),
                curve,
                grid.clone(),
                &Params {
                    oversample,
                    ..params
                },
            )?;
            let deviations = grid
                .durations
                .iter()
                .map(|&duration| star.flat.spreads.at(duration).deviation);
            let least = deviations.clone().fold(f64::INFINITY, f64::min);
            job.weights = deviations.map(|own| (least / own).max(1e-3)).collect();
            Ok(job)
        });
        jobs.extend(own.collect::<Result<Vec<_>>>()?);
        Ok(())
    }));
    let mut bands = run_jobs(device, &jobs, &params, watch)?.into_iter();
    let searched = stars
        .iter()
        .zip(queued)
        .map(|(star, queued): (_, Result<()>)| {
            queued?;
            let in_noise = |fit: Fit| Fit {
                power: fit.power / star.flat.spreads.at(fit.duration).deviation,
                ..fit
            };
            let spectrum = |family: &Family| Spectrum {
                fits: bands
                    .by_ref()
                    .take(family.bands.len())
                    .flatten()
                    .map(in_noise)
                    .collect(),
                span: star.trials.span,
                dropped_rows: 0,
            };
            Ok(star.trials.families.iter().map(spectrum).collect())
        });
    Ok(searched.collect())
}
