//! The definition: a least-squares fit at every frequency, of every draw.

use crate::curve::Curve;
use crate::grid::Grids;
use crate::periodogram::Job;
use crate::{Maxima, Normalization, Params, Periodogram, Series, draws, least_squares};
use scicube_core::{Precision, Result, Verdict, Watch};

pub(crate) fn periodogram(series: &Series, grids: &Grids, params: &Params) -> Result<Periodogram> {
    let job = Job::new(series, grids, params)?;
    let spectrum = |curve: &Curve| {
        Vec::from_iter(
            (0..job.grid.count()).map(|rank| least_squares::power(curve, job.grid.ranked(rank))),
        )
    };
    let bootstrap = params.bootstrap.as_ref().map(|bootstrap| {
        let maximum = |draw| {
            let curve = job
                .curve
                .resampled(&draws::sources(bootstrap, &job.curve, draw));
            params.normalization.apply(
                spectrum(&curve).into_iter().fold(0.0, f64::max),
                curve.len(),
                curve.chi_squared,
            )
        };
        Maxima {
            maxima: (0..bootstrap.draws()).map(maximum).collect(),
        }
    });
    let (power, mut summits) = (
        spectrum(&job.curve),
        job.summits(params.peaks, params.refine),
    );
    summits.take(0, &power);
    job.periodogram(
        params,
        if params.keep_power { power } else { Vec::new() },
        &summits,
        bootstrap,
        &Watch::default(),
    )
}

/// Powers, peaks and maxima, on the standard scale. Peaks of nearly equal power may change places.
pub(crate) fn compare(
    got: &Periodogram,
    want: &Periodogram,
    params: &Params,
    precision: Precision,
) -> Verdict {
    let is_simple =
        params.model.terms().is_one_sinusoid() && want.fit.waves.len() == 1 && want.trend == 0;
    let tolerance = match (precision, is_simple) {
        (Precision::F64, true) => 1e-8,
        (Precision::F64, false) => 1e-7,
        (_, true) => 2e-5,
        (_, false) => 1e-4,
    };
    let standard = |power: f64| match params.normalization {
        Normalization::Model => 1.0 - 1.0 / (1.0 + power),
        Normalization::Log => -(-power).exp_m1(),
        _ => power * want.fit.explained / want.peaks[0].power,
    };
    let agree = |what: &str, of: &dyn Fn(&Periodogram) -> Vec<f64>| {
        let (got, want) = (of(got), of(want));
        if got.len() != want.len() {
            return Verdict::failed(format!(
                "{what}: there are {}, not {}",
                got.len(),
                want.len()
            ));
        }
        let errors = got
            .iter()
            .zip(&want)
            .map(|(&got, &want)| (standard(got) - standard(want)).abs());
        Verdict::within(
            what,
            errors.max_by(f64::total_cmp).unwrap_or(0.0),
            tolerance,
        )
    };
    agree("a power", &|found| found.power.clone())
        .and(agree("a peak", &|found| {
            found.peaks.iter().map(|peak| peak.power).collect()
        }))
        .and(agree("a draw's maximum", &|found| {
            found
                .bootstrap
                .iter()
                .flat_map(|draws| draws.maxima.clone())
                .collect()
        }))
        .and(agree("the solution's power", &|found| {
            found
                .solution
                .iter()
                .map(|solution| solution.power)
                .collect()
        }))
        .and(Verdict::within(
            "the fit at the highest peak",
            (got.fit.explained - want.fit.explained).abs(),
            2.0 * tolerance,
        ))
}
