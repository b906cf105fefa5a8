//! A star's trend and its noise, chosen together by their likelihood.

use super::clean::Joined;
use super::flatten::Flattening;
use super::sampling::Bins;
use crate::detrend::Biweight;
use crate::kernels::noise::SERIES;
use crate::noise::Noise;
use crate::spline::Spline;
use rayon::prelude::*;
use scicube_core::statistics::median;
use scicube_core::{Device, Error, Real, Result};

const LEAST_POINTS: usize = 3;
/// In days. A star that varies faster leaves no transit to be seen.
pub(super) const LEAST_WINDOW: f64 = 0.125;
/// A window holds at least so many bins, on average over the time that has data.
const LEAST_WINDOW_BINS: f64 = 4.0;
/// What each of a spline's parameters must gain in −2 ln L. At twice Akaike's, it prefers red noise
/// to a trend that would take a share of the transits.
const PARAMETER_PENALTY: f64 = 4.0;

/// How slow variations are removed.
#[derive(Clone, Copy)]
pub(super) enum Trend {
    None,
    /// With the user's window.
    Biweight(f64),
    /// With the likeliest window.
    Spline(f64),
}

impl Trend {
    /// The trend that the options come to, its value at each row, and the noise about it.
    pub fn choose<F: Real>(
        flattening: Flattening<'_>,
        is_left_out: &[bool],
    ) -> Result<(Self, Vec<f64>, Noise)> {
        let Flattening {
            device,
            star,
            options,
            least_window,
            ..
        } = flattening;
        let bins = Bins::new(star, is_left_out);
        if is_left_out.iter().filter(|&&is_out| !is_out).count() < LEAST_POINTS {
            return Err(Error::input(format!(
                "under {LEAST_POINTS} points lie outside the masked transits"
            )));
        }
        let fixed = match options.window {
            Some(window) => Self::Biweight(window),
            None if options.detrend => {
                return Self::likeliest_spline::<F>(device, star, &bins, least_window);
            }
            None => Self::None,
        };
        let values = fixed.at_rows::<F>(device, star, is_left_out)?;
        let row_of = |time: &f64| {
            star.curve
                .time
                .partition_point(|own| own < time)
                .min(values.len() - 1)
        };
        let residuals = bins
            .time
            .iter()
            .zip(&bins.flux)
            .map(|(time, flux)| flux - values[row_of(time)]);
        let residuals = residuals.map(|residual| if residual.is_nan() { 0.0 } else { residual });
        let (_, noise) = Noise::fit::<F>(
            device,
            &bins.time,
            &bins.weight,
            &[(residuals.collect(), 0.0)],
        )?;
        Ok((fixed, values, noise))
    }

    fn likeliest_spline<F: Real>(
        device: &Device,
        star: &Joined,
        bins: &Bins,
        least_window: f64,
    ) -> Result<(Self, Vec<f64>, Noise)> {
        let steps = bins
            .stretches
            .iter()
            .flat_map(|own| bins.time[own.clone()].windows(2));
        let steps = Vec::from_iter(steps.map(|pair| pair[1] - pair[0]));
        let parameters =
            |window: f64| steps.iter().map(|step| step.min(window)).sum::<f64>() / window;
        let longest = ends(star)
            .map(|[start, end]| end - start)
            .fold(least_window, f64::max)
            * 2.0;
        let mut shortest = least_window.max(longest / (1 << 16) as f64);
        while LEAST_WINDOW_BINS * parameters(shortest) > steps.len() as f64 {
            shortest *= 1.5;
        }
        let window = |k: usize| {
            longest * (shortest.min(longest) / longest).powf(k as f64 / (SERIES - 1) as f64)
        };
        let residuals = |k: usize| {
            let mut residuals = bins.flux.clone();
            for (spline, own) in splines(star, bins, window(k)).zip(&bins.stretches) {
                own.clone()
                    .for_each(|bin| residuals[bin] -= spline.at(bins.time[bin]));
            }
            (residuals, PARAMETER_PENALTY * parameters(window(k)))
        };
        let series = (0..SERIES)
            .into_par_iter()
            .map(residuals)
            .collect::<Vec<_>>();
        let (best, noise) = Noise::fit::<F>(device, &bins.time, &bins.weight, &series)?;
        Ok((
            Self::Spline(window(best)),
            spline_at_rows(star, bins, window(best)),
            noise,
        ))
    }

    pub fn window(self) -> Option<f64> {
        match self {
            Self::None => None,
            Self::Biweight(window) | Self::Spline(window) => Some(window),
        }
    }

    /// NaN where no row is left to fit it to.
    pub fn at_rows<F: Real>(
        self,
        device: &Device,
        star: &Joined,
        is_left_out: &[bool],
    ) -> Result<Vec<f64>> {
        match self {
            Self::None => {
                let kept = star.curve.flux.iter().zip(is_left_out).filter(|own| !own.1);
                Ok(vec![
                    median(&mut Vec::from_iter(kept.map(|own| *own.0)));
                    is_left_out.len()
                ])
            }
            Self::Biweight(window) => {
                let trend =
                    Biweight::new(window)
                        .trend_without::<F>(device, &star.curve, |row| is_left_out[row])?;
                if trend
                    .iter()
                    .zip(&star.curve.flux)
                    .all(|(trend, flux)| trend.is_nan() || trend == flux)
                {
                    return Err(Error::input(format!(
                        "the detrending window of {window} d is too short to hold two points"
                    )));
                }
                Ok(trend)
            }
            Self::Spline(window) => Ok(spline_at_rows(star, &Bins::new(star, is_left_out), window)),
        }
    }
}

/// The first and last time of each stretch.
fn ends(star: &Joined) -> impl Iterator<Item = [f64; 2]> {
    let stretches = star.sampling.stretches.iter();
    stretches.map(|rows| [star.curve.time[rows.start], star.curve.time[rows.end - 1]])
}

fn splines(star: &Joined, bins: &Bins, window: f64) -> impl Iterator<Item = Spline> {
    ends(star).zip(&bins.stretches).map(move |(ends, own)| {
        let points = own
            .clone()
            .map(|bin| (bins.time[bin], bins.flux[bin], bins.weight[bin]));
        Spline::fit(points, ends, window)
    })
}

fn spline_at_rows(star: &Joined, bins: &Bins, window: f64) -> Vec<f64> {
    let mut trend = Vec::with_capacity(star.curve.len());
    for (spline, rows) in splines(star, bins, window).zip(&star.sampling.stretches) {
        trend.extend(
            star.curve.time[rows.clone()]
                .iter()
                .map(|&time| spline.at(time)),
        );
    }
    trend
}
