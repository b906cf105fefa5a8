//! From a star's parts to one curve in time order, with a weight for each point.

use super::sampling::Sampling;
use super::{Star, Values, jumps};
use crate::LightCurve;
use scicube_core::statistics::{median, robust_scatter};
use scicube_core::{Error, Result};

/// A median within so many standard deviations of 0 may be a difference from another flux.
const LEAST_LEVEL: f64 = 5.0;
pub(super) const LEAST_POINTS: usize = 10;
/// The scatter from point to point is measured in blocks of at least so many points and days.
const BLOCK: (usize, f64) = (150, 1.0);
/// A block is weighted by its own scatter if that is off by more than this factor.
const UNEVEN_NOISE: f64 = 1.4;

/// A star's parts joined in time order.
pub(super) struct Joined {
    /// Each part less its median, and over that median if `relative`.
    pub curve: LightCurve,
    /// The median of each row's part.
    pub level: Vec<f64>,
    /// 1/σ², with the errors scaled to the scatter from point to point.
    pub weight: Vec<f64>,
    pub sampling: Sampling,
    pub relative: bool,
    pub dropped: usize,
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
        let mut levels = Vec::new();
        for part in parts {
            let level = median(&mut part.flux.clone());
            let scale = if relative { level } else { 1.0 };
            flux.extend(part.flux.iter().map(|flux| (flux - level) / scale));
            levels.resize(flux.len(), level);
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
        let unsorted = LightCurve::new(time, flux, has_errors.then_some(error));
        let curve = unsorted.cleaned()?.into_owned();
        if curve.len() < LEAST_POINTS {
            return Err(Error::input(format!(
                "the light curve has {} usable rows, and a search needs {LEAST_POINTS}",
                curve.len()
            )));
        }
        let mut star = Self {
            level: unsorted
                .usable_rows()?
                .iter()
                .map(|&row| levels[row])
                .collect(),
            weight: weights(&curve)?,
            sampling: Sampling::of(&curve.time),
            dropped: star.parts.iter().map(LightCurve::len).sum::<usize>() - curve.len(),
            curve,
            relative,
        };
        star.sampling.split_at(&jumps::find(&star));
        Ok(star)
    }

    /// The span of even weights whose times spread as these do. A few points far from the rest add little.
    pub fn weighted_span(&self) -> f64 {
        let mean = |of: &dyn Fn(f64) -> f64| {
            let terms = self
                .curve
                .time
                .iter()
                .zip(&self.weight)
                .map(|(time, weight)| weight * of(time - self.curve.time[0]));
            terms.sum::<f64>() / self.weight.iter().sum::<f64>()
        };
        let middle = mean(&|time| time);
        (12.0 * mean(&|time| (time - middle).powi(2))).sqrt()
    }

    pub fn span(&self) -> f64 {
        self.curve.time[self.curve.len() - 1] - self.curve.time[0]
    }
}

/// Second differences tell the white noise, whatever the trend.
fn weights(curve: &LightCurve) -> Result<Vec<f64>> {
    let (time, flux) = (&curve.time, &curve.flux);
    let bend = |row: usize| {
        let [before, own, after] = [row - 1, row, row + 1].map(|row| curve.error_at(row));
        let error = own * (4.0 + (before / own).powi(2) + (after / own).powi(2)).sqrt();
        (2.0 * flux[row] - flux[row - 1] - flux[row + 1]) / error
    };
    let (mut ends, mut scatters) = (Vec::new(), Vec::new());
    let mut start = 0;
    while start < curve.len() {
        let end = time
            .partition_point(|&own| own < time[start] + BLOCK.1)
            .max(start + BLOCK.0);
        let end = if end + BLOCK.0 > curve.len() {
            curve.len()
        } else {
            end
        };
        scatters.push(robust_scatter(
            (start.max(1)..end.min(curve.len() - 1)).map(bend).collect(),
        ));
        ends.push(end);
        start = end;
    }
    let mut usual = median(&mut scatters.clone());
    if usual == 0.0 {
        // Simulations without noise, and coarsely rounded values.
        let squares: f64 = (1..curve.len() - 1).map(|row| bend(row).powi(2)).sum();
        usual = (squares / curve.len() as f64).sqrt();
        scatters.fill(usual);
    }
    if usual == 0.0 {
        return Err(Error::input("the flux is constant, or is all trend"));
    }
    let mut weights = Vec::with_capacity(curve.len());
    for (end, own) in ends.into_iter().zip(scatters) {
        let is_usual = own == 0.0 || (1.0 / UNEVEN_NOISE..UNEVEN_NOISE).contains(&(own / usual));
        let scatter = if is_usual { usual } else { own };
        weights.extend((weights.len()..end).map(|row| (scatter * curve.error_at(row)).powi(-2)));
    }
    if !weights
        .iter()
        .all(|weight| (1e-200..1e200).contains(weight))
    {
        return Err(Error::input(
            "the fluxes or their errors are too large or too small to weigh: change their unit",
        ));
    }
    Ok(weights)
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
