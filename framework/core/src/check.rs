//! Checks of arguments, whose errors name them.

use crate::{Error, Real, Result};
use std::ops::RangeInclusive;

/// Fails with an [`Error::Input`] unless `count` is in `range`.
pub fn check_count(name: &str, count: usize, range: RangeInclusive<usize>) -> Result<()> {
    if range.contains(&count) {
        return Ok(());
    }
    let (least, most) = range.into_inner();
    Err(Error::input(format!(
        "{name} must be from {least} to {most}, not {count}"
    )))
}

/// Fails with an [`Error::Input`] unless `value` is positive and finite.
#[inline]
pub fn check_positive(name: &str, value: f64) -> Result<()> {
    if value > 0.0 && value.is_finite() {
        return Ok(());
    }
    Err(Error::input(format!(
        "{name} must be positive and finite, not {value}"
    )))
}

/// Fails with an [`Error::Input`] that gives the index of the first value that is not finite.
pub fn check_finite(name: &str, values: &[f64]) -> Result<()> {
    match first_where(values, |value| !value.is_finite()) {
        Some(index) => Err(Error::input(format!(
            "{name} must be finite, but value {index} is {}",
            values[index]
        ))),
        None => Ok(()),
    }
}

/// Fails if a finite value is infinite in `F`.
pub(crate) fn check_range<F: Real>(values: &[f64]) -> Result<()> {
    let overflows = |value: f64| value.is_finite() & F::narrow(value).widen().is_infinite();
    first_where(values, overflows).map_or(Ok(()), |index| {
        Err(Error::input(format!(
            "{:e} is too large for {}: use another unit",
            values[index],
            F::PRECISION
        )))
    })
}

/// For a test that is rarely true. A first pass that cannot stop early is done in vectors.
fn first_where(values: &[f64], test: impl Fn(f64) -> bool) -> Option<usize> {
    let is_any = values.iter().fold(false, |any, &value| any | test(value));
    is_any.then(|| values.iter().position(|&value| test(value)))?
}
