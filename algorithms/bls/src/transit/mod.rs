//! A limb-darkened transit, and its fit to a light curve. Times are in days.

mod alternation;
mod data;
mod fit;
mod posterior;

pub(crate) use alternation::Alternation;
pub(crate) use data::{Observed, Transits};
pub(crate) use fit::{Fitted, fit_all};

use crate::kernels::transit::{Exposure, blocked_light};
use crate::{Bls, Ephemeris};
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Records};
use scicube_core::{Algorithm, Error, Result, check_finite, check_positive, launch};
use serde::Serialize;
use std::f64::consts::PI;

/// An exposure is sampled this often in a transit's duration, and at most so many times.
const SAMPLES_PER_TRANSIT: f64 = 60.0;
const MOST_SAMPLES: f64 = 15.0;

/// A dark planet on a circular orbit round a star with quadratic limb darkening.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Model {
    /// Its duration is from first to last contact.
    pub ephemeris: Ephemeris,
    /// The planet's radius over the star's.
    pub radius_ratio: f64,
    /// The least distance between their centres, in stellar radii.
    pub impact: f64,
    /// u₁ and u₂
    pub limb_darkening: [f64; 2],
}

/// A fit's parameters. Each, give or take its error, is the shortest range that holds 68% of its posterior.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TransitFit {
    /// In days.
    pub period: f64,
    /// `None` if only one transit has data.
    pub period_error: Option<f64>,
    /// The middle of the transit that the candidate's own time names.
    pub transit_time: f64,
    /// Its error.
    pub transit_time_error: f64,
    /// The planet's radius over the star's; `None` if the depth is no share of the star's flux.
    pub radius_ratio: Option<f64>,
    /// Its error.
    pub radius_ratio_error: Option<f64>,
    /// From first to last contact, in days.
    pub duration: f64,
    /// Its error.
    pub duration_error: f64,
    /// The least distance between the centres, in stellar radii; `None` with `radius_ratio`.
    pub impact: Option<f64>,
    /// Its error.
    pub impact_error: Option<f64>,
}

/// The surface must be bright everywhere, and dimmer outwards (Kipping 2013, MNRAS 435, 2152, eq. 8).
pub(crate) fn check_limb_darkening([u1, u2]: [f64; 2]) -> Result<()> {
    if u1 >= 0.0 && u1 + u2 <= 1.0 && u1 + 2.0 * u2 >= 0.0 {
        return Ok(());
    }
    Err(Error::input(format!(
        "the limb darkening {u1},{u2} needs u1 ≥ 0, u1 + u2 ≤ 1 and u1 + 2·u2 ≥ 0"
    )))
}

/// An exposure of a transit of this `duration`. All three are in periods.
fn exposure<F: Real>(middle: f64, length: f64, duration: f64) -> Exposure<F> {
    let samples = (SAMPLES_PER_TRANSIT * length / duration).ceil();
    Exposure {
        middle: F::narrow(middle),
        length: F::narrow(length),
        samples: F::narrow(samples.clamp(1.0, MOST_SAMPLES)),
    }
}

impl Model {
    /// The flux at the middle of each exposure, where 1 is out of transit.
    pub fn flux<F: Real>(
        &self,
        device: &Device,
        times: &[f64],
        exposure_days: f64,
    ) -> Result<Vec<f64>> {
        Bls::require::<F>(device)?;
        self.ephemeris.check()?;
        check_positive("the radius ratio", self.radius_ratio)?;
        check_limb_darkening(self.limb_darkening)?;
        check_finite("the times", times)?;
        let Ephemeris {
            period, duration, ..
        } = self.ephemeris;
        let grazing = 1.0 + self.radius_ratio;
        if !(0.0..grazing).contains(&self.impact)
            || duration > 0.5 * period
            || !(0.0..period).contains(&exposure_days)
        {
            return Err(Error::input(
                "a transit needs an impact from 0 to 1 + the radius ratio, a duration up to half its period, and an exposure from 0 to that period",
            ));
        }
        let at = |&time: &f64| {
            exposure::<F>(
                self.ephemeris.offset(time) / period,
                exposure_days / period,
                duration / period,
            )
        };
        let exposures = Records::new(device, &Vec::from_iter(times.iter().map(at)))?;
        let [u1, u2] = self.limb_darkening;
        let speed = (PI * duration / period).sin().recip();
        let shape = DeviceArray::<F>::from_f64(
            device,
            [0.0, self.radius_ratio, speed, self.impact / grazing, u1, u2],
        )?;
        let blocked = DeviceArray::<F>::uninit(device, times.len())?;
        launch!(
            Launch::items(times.len()).steps(4 * MOST_SAMPLES as usize),
            device,
            blocked_light::<F>(
                exposures.view(),
                shape.view_as([shape.len(), 1]),
                blocked.arg()
            )
        )?;
        Ok(blocked
            .to_f64()?
            .iter()
            .map(|blocked| 1.0 - blocked)
            .collect())
    }
}

/// Eliminates the first `count` variables of normal equations whose last column is the residual's
/// (Goodnight 1979, American Statistician 33, 149). That column then holds their solution and the least χ²,
/// and their own block is minus their covariance. It gives the logarithm of that block's determinant.
fn sweep<const N: usize>(matrix: &mut [[f64; N]; N], count: usize) -> f64 {
    let mut log_determinant = 0.0;
    for pivot in 0..count {
        let row = matrix[pivot];
        let inverse = row[pivot].recip();
        log_determinant += row[pivot].ln();
        for i in 0..N {
            for j in 0..N {
                matrix[i][j] -= row[i] * row[j] * inverse;
            }
        }
        for i in 0..N {
            matrix[i][pivot] = row[i] * inverse;
            matrix[pivot][i] = row[i] * inverse;
        }
        matrix[pivot][pivot] = -inverse;
    }
    log_determinant
}
