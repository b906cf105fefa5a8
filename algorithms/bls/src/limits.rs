//! Sizes past which a search is refused before anything is allocated.

use scicube_core::{Error, Result};
use std::ops::RangeInclusive;

const MOST_PERIODS: f64 = 2e7;
const MOST_BINS_IN_PERIOD: f64 = (1 << 22) as f64;
const MOST_BINS_IN_SPAN: f64 = (1 << 30) as f64;
/// Roughly the processor cycles of a day's work on one core.
const MOST_WORK: f64 = 3e14;
const MOST_LISTED_TRIALS: f64 = 5e7;
/// In solar units: from the largest supergiants to the heaviest white dwarfs.
const DENSITIES: RangeInclusive<f64> = 1e-10..=1e10;
/// Coarser than this, a whole range of periods falls between two steps.
const LEAST_OVERSAMPLING: f64 = 1e-3;

pub(crate) fn check_density(density: f64) -> Result<()> {
    if DENSITIES.contains(&density) {
        return Ok(());
    }
    Err(Error::input(format!(
        "the stellar density must be from {:e} to {:e} suns, not {density}",
        DENSITIES.start(),
        DENSITIES.end()
    )))
}

pub(crate) fn check_oversampling(oversampling: f64) -> Result<()> {
    if (LEAST_OVERSAMPLING..f64::INFINITY).contains(&oversampling) {
        return Ok(());
    }
    Err(Error::input(format!(
        "the oversampling of periods must be finite and at least {LEAST_OVERSAMPLING}, not {oversampling}"
    )))
}

fn at_most(count: f64, most: f64, what: &str, cure: &str) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    Err(Error::input(format!(
        "the search would have {count:.3e} {what}, and the limit is {most:.1e}: {cure}"
    )))
}

pub(crate) fn check_periods(count: f64) -> Result<()> {
    at_most(
        count,
        MOST_PERIODS,
        "periods",
        "narrow the range of periods or make the grid coarser, and check the unit of time",
    )
}

/// `bin` is the step in phase.
pub(crate) fn check_resolution(span: f64, longest_period: f64, bin: f64) -> Result<()> {
    let cure = "use a longer least duration or a smaller oversample, and check the unit of time";
    at_most(
        longest_period / bin,
        MOST_BINS_IN_PERIOD,
        "phase steps in its longest period",
        cure,
    )?;
    at_most(
        span / bin,
        MOST_BINS_IN_SPAN,
        "phase steps in the light curve's span",
        cure,
    )
}

pub(crate) fn check_work(operations: f64) -> Result<()> {
    at_most(
        operations,
        MOST_WORK,
        "operations",
        "use fewer periods or durations, a smaller oversample or a faster method",
    )
}

pub(crate) fn check_listed_trials(count: f64) -> Result<()> {
    at_most(
        count,
        MOST_LISTED_TRIALS,
        "trials to list",
        "ask for fewer periods at a time",
    )
}
