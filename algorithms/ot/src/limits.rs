//! Sizes past which a problem is refused before anything is allocated.

pub(crate) const MOST_LOCATIONS: usize = 200_000;
pub(crate) const MOST_SENSORS: usize = 10_000;
/// Locations times sensors, where noise is fitted.
pub(crate) const MOST_FITTED_LEVELS: usize = 20_000_000;
pub(crate) const MOST_MATRIX_LOCATIONS: usize = 5000;
pub(crate) const MOST_TRIALS: usize = 100_000_000;
/// The branch-and-bound searches of an exhaustive search, and the terms that they would add up unpruned.
pub(crate) const MOST_SEARCHES: usize = 1_000_000;
pub(crate) const MOST_TERMS: f64 = 1e14;
/// In units of the noise. Its square, summed over all sensors, fits f32.
pub(crate) const MOST_LEVEL: f64 = 1e14;

/// Returns early with an [`Error::Input`](scicube_core::Error::Input).
macro_rules! refuse {
    ($($format:tt)*) => {
        return Err(scicube_core::Error::input(format!($($format)*)))
    };
}
pub(crate) use refuse;
