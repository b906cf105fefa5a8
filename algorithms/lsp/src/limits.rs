//! Sizes past which a periodogram is refused before anything is allocated.

use scicube_core::{Error, Result};

pub(crate) const MOST_HARMONICS: usize = 20;
pub(crate) const MOST_BANDS: usize = 64;
pub(crate) const MOST_OFFSETS: usize = 1024;
pub(crate) const MOST_DEGREE: usize = 10;
pub(crate) const MOST_MODES: usize = 500;
pub(crate) const MOST_PEAKS: usize = 10_000;
pub(crate) const MOST_DRAWS: usize = 10_000_000;
/// The points times the columns squared, in a fit of all modes: a second or two of work.
pub(crate) const MOST_FIT_TERMS: f64 = 4e10;
const MOST_FREQUENCIES: f64 = 2e9;
const MOST_KEPT_POWERS: f64 = 2e8;
const MOST_CYCLES: f64 = 1e9;
/// Roughly the processor cycles of a day's work on one core.
const MOST_WORK: f64 = 3e14;
/// Roughly an hour's work on one core.
const MOST_REPAIRED_TERMS: f64 = 1e11;

fn at_most(count: f64, most: f64, what: &str, cure: &str) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    Err(Error::input(format!(
        "the periodogram would have {count:.3e} {what}, and the limit is {most:.1e}: {cure}"
    )))
}

pub(crate) fn check_frequencies(count: f64) -> Result<()> {
    at_most(
        count,
        MOST_FREQUENCIES,
        "frequencies",
        "narrow the range or make the grid coarser, and check the unit of time",
    )
}

pub(crate) fn check_kept_powers(count: f64) -> Result<()> {
    at_most(
        count,
        MOST_KEPT_POWERS,
        "powers to keep",
        "keep only the peaks, or use a smaller grid",
    )
}

pub(crate) fn check_cycles(count: f64) -> Result<()> {
    at_most(
        count,
        MOST_CYCLES,
        "cycles at its highest frequency",
        "check the unit of time, and look for a stray time",
    )
}

pub(crate) fn check_work(operations: f64) -> Result<()> {
    at_most(
        operations,
        MOST_WORK,
        "operations",
        "use a smaller or evenly spaced grid, or fewer draws",
    )
}

pub(crate) fn check_repairs(terms: f64) -> Result<()> {
    at_most(
        terms,
        MOST_REPAIRED_TERMS,
        "terms to redo at ill-conditioned frequencies",
        "leave out periods far longer than the data, or fit fewer harmonics",
    )
}

pub(crate) fn check_frequency(name: &str, value: f64) -> Result<()> {
    if value >= 0.0 && value.is_finite() {
        return Ok(());
    }
    Err(Error::input(format!(
        "{name} must be finite and not negative, not {value}"
    )))
}
