//! The non-linear fits of all modes of many series, whose steps the device takes together.

use crate::Grid;
use crate::design::Design;
use crate::device::{Fitter, Trial};
use crate::least_squares::Regression;
use crate::periodogram::Job;
use crate::refine::{Descent, JITTER_ROUNDS, Refined, has_jitter};
use rayon::prelude::*;
use scicube_core::{Device, Real, Result, Watch};
use std::borrow::Cow;

/// The refined fit of each job, from these frequencies.
pub(super) fn fits<'a, F: Real>(
    device: &Device,
    starts: &[(&'a Job, Vec<f64>)],
    watch: &Watch,
) -> Result<Vec<Refined<'a>>> {
    let device = &device.cancelled_by(watch);
    let first =
        (starts.iter()).map(|(job, frequencies)| (Design::new(&job.curve, frequencies), &job.grid));
    let fits = descend::<F>(device, &Vec::from_iter(first), watch)?;
    let jobs = starts.iter().map(|&(job, _)| job);
    let mut all = Vec::from_iter(
        (jobs.clone().zip(fits)).map(|(job, fit)| Refined::without_jitter(&job.curve, fit)),
    );
    let mut velocities =
        Vec::from_iter(jobs.zip(&mut all).filter(|(job, _)| has_jitter(&job.curve)));
    for _ in 0..JITTER_ROUNDS {
        (velocities.par_iter_mut()).for_each(|(job, own)| own.reweigh(&job.curve));
        let again = (velocities.iter()).map(|(job, own)| (own.fit.design(&own.curve), &job.grid));
        let fits = descend::<F>(device, &Vec::from_iter(again), watch)?;
        for ((_, own), fit) in velocities.iter_mut().zip(fits) {
            own.fit = fit;
        }
    }
    Ok(all)
}

/// The fit at the best frequencies near those of each design, within its grid's ends.
fn descend<F: Real>(
    device: &Device,
    starts: &[(Design, &Grid)],
    watch: &Watch,
) -> Result<Vec<Regression>> {
    let most_points = device.limits().batch_len(4 * size_of::<f64>());
    let mut fits = Vec::new();
    while fits.len() < starts.len() {
        let (rest, mut points) = (&starts[fits.len()..], 0);
        let has_room = |(design, _): &&(Design, _)| {
            points += design.curve.len();
            points <= most_points
        };
        let count = rest.iter().take_while(has_room).count().max(1);
        fits.extend(of_batch::<F>(device, &rest[..count], watch)?);
    }
    Ok(fits)
}

fn of_batch<F: Real>(
    device: &Device,
    starts: &[(Design, &Grid)],
    watch: &Watch,
) -> Result<Vec<Regression>> {
    let curves = Vec::from_iter(starts.iter().map(|(design, _)| design.curve));
    let fitter = Fitter::<F>::new(device, &curves)?;
    let linear = starts
        .iter()
        .enumerate()
        .map(|(number, &(design, _))| Trial {
            number,
            design,
            nearby: None,
        });
    let linear = fitter.fit(&Vec::from_iter(linear))?;
    let mut descents = Vec::from_iter(starts.iter().zip(linear).map(|((design, grid), fit)| {
        Descent::new(
            design.curve,
            grid,
            Cow::Owned(fit),
            design.frequencies.to_vec(),
        )
    }));
    loop {
        let trials = Vec::from_iter(descents.iter().enumerate().filter_map(|(number, descent)| {
            Some(Trial {
                number,
                design: descent.wanted()?,
                nearby: Some(descent.best()),
            })
        }));
        if trials.is_empty() {
            return Ok(descents.into_iter().map(Descent::into_best).collect());
        }
        // The host redoes each fit for which `F` has too few digits.
        let checked = |(trial, fit): (&Trial, _)| {
            watch.check_cancelled()?;
            Ok(match Fitter::<F>::is_reliable(trial.design, &fit) {
                true => (trial.number, fit, F::PRECISION.epsilon()),
                false => (trial.number, Regression::of(trial.design), 0.0),
            })
        };
        let fits = trials.par_iter().zip(fitter.fit(&trials)?).map(checked);
        for (number, fit, epsilon) in fits.collect::<Result<Vec<_>>>()? {
            descents[number].take(fit, epsilon);
        }
    }
}
