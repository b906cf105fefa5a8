//! Whether velocities need a trend that was not asked for.

use crate::curve::Curve;
use crate::least_squares::Regression;
use crate::plan::Searched;
use crate::{Model, Periodogram, Series};

/// A line, and then a parabola.
pub(crate) const DEGREES: [usize; 2] = [1, 2];
/// Beside a period, a trend must take this share of the residuals' variance, and this much χ².
const LEAST_SHARE: f64 = 0.3;
const LEAST_CHI_SQUARED: f64 = 25.0;

/// Such a period is not measured, and may be a drift.
pub(crate) fn is_longer_than_the_data(found: &Periodogram) -> bool {
    (found.solution.as_ref()).is_some_and(|best| best.sinusoid.period > found.span)
}

/// The χ² at the solution's frequency, and its degrees of freedom.
fn chi_squared(curve: &Curve, found: &Periodogram) -> Option<(f64, f64)> {
    let fit = Regression::new(curve, &[found.solution.as_ref()?.sinusoid.frequency]);
    Some((curve.chi_squared * fit.unexplained, fit.freedom(curve)))
}

/// Whether to search again with a `model` that has a higher trend.
pub(crate) fn is_suspected(
    series: &Series,
    Searched { job, found }: &Searched,
    model: &Model,
) -> bool {
    let gains = || {
        let (before, _) = chi_squared(&job.curve, found)?;
        let (after, freedom) = chi_squared(&Curve::new(series, model).ok()?, found)?;
        Some(
            after < (1.0 - LEAST_SHARE) * before
                && (before / after - 1.0) * freedom > LEAST_CHI_SQUARED,
        )
    };
    series.velocities && (is_longer_than_the_data(found) || gains() == Some(true))
}

/// Whether that search has a significant period within the data, which fits better.
pub(crate) fn is_better(tried: &Searched, earlier: &Searched) -> bool {
    let [after, before] =
        [tried, earlier].map(|one| chi_squared(&one.job.curve, &one.found).map(|own| own.0));
    (tried.found.solution.as_ref()).is_some_and(|best| best.sinusoid.chance.is_significant())
        && !is_longer_than_the_data(&tried.found)
        && after < before
}
