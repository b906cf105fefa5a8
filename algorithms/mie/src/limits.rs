//! Sizes past which a problem is refused before anything is allocated.

use scicube_core::{Error, Precision, Real, Result};
use std::ops::RangeInclusive;

pub(crate) const MOST_SPHERES: usize = 1_000_000;
/// Of a sphere in a cluster: past this, sinᵐθ underflows in f32 where it still matters.
pub(crate) const MOST_ORDER: usize = 200;
/// Of spheres that are coupled as pairs, whose table grows as L⁴.
pub(crate) const MOST_PAIR_ORDER: usize = 40;
/// Of a beam about its focus: past this, its translation leaves the range of f64.
pub(crate) const MOST_BEAM_ORDER: usize = 1200;
/// Of a cluster's T-matrix, which then takes 180 MB.
pub(crate) const MOST_TMATRIX_ORDER: usize = 40;
pub(crate) const MOST_LONE_ORDER: usize = 1_000_000;
pub(crate) const MOST_ANGLES: usize = 100_001;
/// The degree of the far field, which is about k times the cluster's radius.
pub(crate) const MOST_DEGREE: usize = 3000;
pub(crate) const MOST_INCIDENCES: usize = 1_000_000;
/// Spheres times modes.
pub(crate) const MOST_UNKNOWNS: usize = 50_000_000;
const SIZE_PARAMETERS: RangeInclusive<f64> = 1e-6..=2e5;
const RELATIVE_INDICES: RangeInclusive<f64> = 1e-4..=1e4;
/// The recurrence inside a sphere runs over about |m|·x orders.
const MOST_INNER_SIZE: f64 = 1e7;
/// In f32 a phase of this many radians is off by about 3·10⁻⁴.
const MOST_F32_PHASE: f64 = 5000.0;
const MOST_PHASE: f64 = 1e12;

pub(crate) fn check_index(name: &str, index: crate::Complex64) -> Result<()> {
    if index.im < 0.0 {
        return Err(Error::input(format!(
            "{name} has a negative k, {}: an index is n + ik here, with k ≥ 0 for absorption, so change the sign of one written as n − ik",
            index.im
        )));
    }
    if index.re >= 0.0 && RELATIVE_INDICES.contains(&index.norm()) {
        return Ok(());
    }
    Err(Error::input(format!(
        "{name} is {index}: n must not be negative, and the size must be from {:e} to {:e}",
        RELATIVE_INDICES.start(),
        RELATIVE_INDICES.end()
    )))
}

pub(crate) fn check_size_parameter(x: f64, index: f64) -> Result<()> {
    if SIZE_PARAMETERS.contains(&x) && x * index <= MOST_INNER_SIZE {
        return Ok(());
    }
    Err(Error::input(format!(
        "a size parameter of {x:.3e} is outside {:e} to {:e}, or over {MOST_INNER_SIZE:e} inside the sphere: check that radii and wavelengths have one unit",
        SIZE_PARAMETERS.start(),
        SIZE_PARAMETERS.end()
    )))
}

/// `phase` is k times the distance from the cluster's middle to `what`.
pub(crate) fn check_phase<F: Real>(what: &str, phase: f64) -> Result<()> {
    if phase.is_nan() || phase > MOST_PHASE {
        return Err(Error::input(format!(
            "{what} lies {phase:.1e} radians from the middle of the cluster, and the limit is {MOST_PHASE:e}"
        )));
    }
    if F::PRECISION == Precision::F32 && phase > MOST_F32_PHASE {
        let reason = format!(
            "{what} lies {phase:.0} radians from the middle of the cluster, and its phases hold only to {MOST_F32_PHASE}"
        );
        return Err(Error::Precision {
            precision: F::PRECISION,
            reason,
        });
    }
    Ok(())
}
