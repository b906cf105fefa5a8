//! From raw observations to a flat light curve with errors.

use super::{Options, Star, Values};
use crate::detrend::Biweight;
use crate::grid::central_duration;
use crate::window::{median, robust_scatter};
use crate::{Ephemeris, LightCurve};
use scicube_core::{Device, Error, Real, Result};

/// Flares and cosmic rays: points this many standard deviations above the trend are left out.
const CLIP_SIGMAS: f64 = 4.0;
/// Given errors are trusted if the scatter is within this factor of them.
const ERROR_TRUST: f64 = 2.0;
/// A median within so many standard deviations of 0 may be a difference from another flux.
const LEAST_LEVEL: f64 = 5.0;
const LEAST_POINTS: usize = 10;
const LEAST_WINDOW: f64 = 0.75;
/// A trend needs windows with this many points, which cover this share of the window's time.
const LEAST_WINDOW_POINTS: f64 = 12.0;
const LEAST_WINDOW_COVERAGE: f64 = 0.7;

/// Gaps up to this long leave four groups of points in a window, which outvote the one in transit.
const LONGEST_SHORT_GAP: f64 = LEAST_WINDOW / 4.0;

/// The time that one point stands for.
pub(crate) struct Cadence {
    days: f64,
    /// Whether the median step would understate it, as it does by ln 2 for random times.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub is_uneven: bool,
}

impl Cadence {
    /// Of times in ascending order.
    pub fn of(time: &[f64]) -> Self {
        let steps = time.windows(2).map(|pair| pair[1] - pair[0]);
        let mut steps = Vec::from_iter(steps.filter(|&step| step > 0.0));
        let usual = median(&mut steps);
        steps.retain(|&step| step <= LONGEST_SHORT_GAP);
        let mean = steps.iter().sum::<f64>() / steps.len() as f64;
        let is_uneven = mean > 1.1 * usual;
        let days = if is_uneven { mean } else { usual };
        Self { days, is_uneven }
    }
}

/// A star's parts joined in time order, each with its median at 1.
pub(super) struct Joined {
    curve: LightCurve,
    /// Whether the parts were divided by their medians, or only shifted.
    pub relative: bool,
    pub dropped: usize,
}

/// A curve that is ready to search.
pub(super) struct Flat {
    pub curve: LightCurve,
    pub clipped: usize,
    pub error_scale: f64,
}

impl Joined {
    pub fn new(star: &Star, values: Values) -> Result<Self> {
        let mut parts = Vec::new();
        for part in &star.parts {
            let part = part.select(&part.usable_rows()?);
            if part.len() > 0 {
                parts.push(if values == Values::Magnitudes {
                    to_flux(part)
                } else {
                    part
                });
            }
        }
        let relative = values != Values::Differences && parts.iter().all(is_whole_flux);
        let has_errors = parts.iter().any(|part| part.error.is_some());
        let (mut time, mut flux, mut error) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            let level = median(&mut part.flux.clone());
            let scale = if relative { level } else { 1.0 };
            flux.extend(part.flux.iter().map(|flux| 1.0 + (flux - level) / scale));
            let steps = || {
                robust_scatter(part.flux.windows(2).map(|pair| pair[1] - pair[0]).collect())
                    / 2f64.sqrt()
            };
            match &part.error {
                Some(given) => error.extend(given.iter().map(|error| error / scale)),
                None if has_errors => error.resize(flux.len(), steps() / scale),
                None => {}
            }
            time.extend(part.time);
        }
        let curve = LightCurve::new(time, flux, has_errors.then_some(error)).cleaned()?;
        if curve.len() < LEAST_POINTS {
            return Err(Error::input(format!(
                "the light curve has {} usable rows, and a search needs {LEAST_POINTS}",
                curve.len()
            )));
        }
        let dropped = star.parts.iter().map(LightCurve::len).sum::<usize>() - curve.len();
        Ok(Self {
            curve,
            relative,
            dropped,
        })
    }

    pub fn span(&self) -> f64 {
        self.curve.time[self.curve.len() - 1] - self.curve.time[0]
    }

    pub fn has_errors(&self) -> bool {
        self.curve.error.is_some()
    }

    /// The detrending window that the options come to for this curve.
    pub fn window(&self, options: &Options, longest_period: f64, density: f64) -> Option<f64> {
        if !options.detrend || options.window.is_some() {
            return options.window;
        }
        let window = LEAST_WINDOW.max(3.0 * central_duration(longest_period, density));
        let time = &self.curve.time;
        let cadence = Cadence::of(time).days;
        let points = median(
            &mut Biweight::new(window)
                .windows(time, time)
                .map(|points| points.len() as f64)
                .collect::<Vec<_>>(),
        );
        (points >= LEAST_WINDOW_POINTS && points * cadence >= LEAST_WINDOW_COVERAGE * window)
            .then_some(window)
    }

    /// Removes the trend, fitted without the points in `masks`, then the upward outliers.
    pub fn flatten<F: Real>(
        &self,
        device: &Device,
        window: Option<f64>,
        masks: &[Ephemeris],
    ) -> Result<Flat> {
        let mut curve = self.curve.clone();
        if let Some(window) = window {
            let trend = Biweight {
                masks: masks.to_vec(),
                ..Biweight::new(window)
            }
            .trend::<F>(device, &curve)?;
            if masks.is_empty() && trend.iter().all(|trend| trend.is_nan()) {
                return Err(Error::input(format!(
                    "the detrending window of {window} d is too short to hold a point"
                )));
            }
            for (row, trend) in trend.into_iter().enumerate() {
                let scale = if self.relative { trend } else { 1.0 };
                curve.flux[row] = 1.0 + (curve.flux[row] - trend) / scale;
                if let Some(error) = &mut curve.error {
                    error[row] /= scale;
                }
            }
            curve = curve.cleaned()?;
        }

        let excess: Vec<f64> = (0..curve.len())
            .map(|row| (curve.flux[row] - 1.0) / curve.error_at(row))
            .collect();
        let mut scatter = robust_scatter(excess.clone());
        let trusted = scatter == 0.0 || (1.0 / ERROR_TRUST..=ERROR_TRUST).contains(&scatter);
        let error_scale = if trusted || !self.has_errors() {
            1.0
        } else {
            scatter
        };
        curve
            .error
            .iter_mut()
            .flatten()
            .for_each(|error| *error *= error_scale);
        if scatter == 0.0 {
            // Simulations without noise, and coarsely rounded values.
            scatter = (excess.iter().map(|excess| excess * excess).sum::<f64>()
                / excess.len() as f64)
                .sqrt();
        }
        if scatter == 0.0 {
            return Err(Error::input("the flux is constant, or is all trend"));
        }
        curve
            .error
            .get_or_insert_with(|| vec![scatter; excess.len()]);
        let kept: Vec<usize> = (0..curve.len())
            .filter(|&row| excess[row] <= CLIP_SIGMAS * scatter)
            .collect();
        Ok(Flat {
            error_scale,
            clipped: curve.len() - kept.len(),
            curve: curve.select(&kept),
        })
    }
}

/// Residuals and difference fluxes reach below zero, and cannot be divided by their median.
fn is_whole_flux(part: &LightCurve) -> bool {
    let below = part.flux.iter().filter(|&&flux| flux <= 0.0).count();
    let is_clear_of_zero = || {
        let level = median(&mut part.flux.clone());
        level > LEAST_LEVEL * robust_scatter(part.flux.iter().map(|flux| flux - level).collect())
    };
    below == 0 || (20 * below < part.len() && is_clear_of_zero())
}

fn to_flux(mut curve: LightCurve) -> LightCurve {
    const PER_MAGNITUDE: f64 = 0.4 * std::f64::consts::LN_10;
    let level = median(&mut curve.flux.clone());
    curve
        .flux
        .iter_mut()
        .for_each(|value| *value = (PER_MAGNITUDE * (level - *value)).exp());
    // At the median's flux: at its own, a faint outlier would get a small error and a great weight.
    curve
        .error
        .iter_mut()
        .flatten()
        .for_each(|error| *error *= PER_MAGNITUDE);
    curve
}
