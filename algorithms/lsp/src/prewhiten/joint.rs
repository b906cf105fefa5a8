//! The non-linear fits of all modes of many series, whose steps the device takes together.

use crate::design::Design;
use crate::device::{Fitter, Trial};
use crate::least_squares::Regression;
use crate::periodogram::Job;
use crate::refine::Descent;
use rayon::prelude::*;
use scicube_core::{Device, Real, Result, Watch};
use std::borrow::Cow;

/// The refined fit of each job, from these frequencies.
pub(super) fn fits<F: Real>(
    device: &Device,
    starts: &[(&Job, Vec<f64>)],
    watch: &Watch,
) -> Result<Vec<Regression>> {
    let most_points = device.limits().batch_len(4 * size_of::<f64>());
    let mut fits = Vec::new();
    while fits.len() < starts.len() {
        let (rest, mut points) = (&starts[fits.len()..], 0);
        let has_room = |(job, _): &&(&Job, _)| {
            points += job.curve.len();
            points <= most_points
        };
        let count = rest.iter().take_while(has_room).count().max(1);
        fits.extend(of_batch::<F>(
            &device.cancelled_by(watch),
            &rest[..count],
            watch,
        )?);
    }
    Ok(fits)
}

fn of_batch<'a, F: Real>(
    device: &Device,
    starts: &[(&'a Job, Vec<f64>)],
    watch: &Watch,
) -> Result<Vec<Regression>> {
    let curves = Vec::from_iter(starts.iter().map(|(job, _)| &job.curve));
    let fitter = Fitter::<F>::new(device, &curves)?;
    let linear = starts
        .iter()
        .enumerate()
        .map(|(number, (job, frequencies))| Trial {
            number,
            design: Design {
                curve: &job.curve,
                frequencies,
                slopes: None,
            },
            nearby: None,
        });
    let linear = fitter.fit(&Vec::from_iter(linear))?;
    let descent = |((job, start), fit): (&(&'a Job, Vec<f64>), _)| {
        Descent::new(&job.curve, &job.grid, Cow::Owned(fit), start.clone())
    };
    let mut descents = Vec::from_iter(starts.iter().zip(linear).map(descent));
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
