//! The numbers by which to judge a candidate: those of astropy's `compute_stats` and `model`.

use crate::{Ephemeris, LightCurve};
use scicube_core::{Error, Result};
use serde::Serialize;
use std::f64::consts::TAU;

const MOST_TRANSITS: f64 = 1e7;

/// A difference of two mean fluxes; (0, ∞) if either has no data.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Depth {
    /// Positive for a dip.
    pub value: f64,
    /// Its standard error.
    pub error: f64,
}

impl Depth {
    /// `value / error`
    pub fn snr(&self) -> f64 {
        self.value / self.error
    }
}

/// One transit of a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Transit {
    /// Its middle.
    pub time: f64,
    /// The points in it.
    pub count: usize,
    /// How much better the box fits those points than the level outside does.
    pub log_likelihood: f64,
}

/// What a light curve says about one box.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The model's flux in transit.
    pub flux_inside: f64,
    /// The model's flux out of transit.
    pub flux_outside: f64,
    /// Of all transits.
    pub depth: Depth,
    /// Of the odd transits; a binary at twice the period makes it differ from `depth_even`.
    pub depth_odd: Depth,
    /// Of the even transits, the one at the transit time among them.
    pub depth_even: Depth,
    /// Half a period later, where a secondary eclipse would be.
    pub depth_phased: Depth,
    /// At half the period.
    pub depth_half: Depth,
    /// The amplitude of the best sine at this period.
    pub harmonic_amplitude: f64,
    /// Positive if that sine fits better than the box.
    pub harmonic_delta_log_likelihood: f64,
    /// Every transit from the first with data to the last, empty ones included.
    pub transits: Vec<Transit>,
}

/// A weighted mean in the making.
#[derive(Clone, Copy, Default)]
struct Mean {
    weighted: f64,
    weight: f64,
}

impl Mean {
    fn add(&mut self, flux: f64, weight: f64) {
        self.weighted += weight * flux;
        self.weight += weight;
    }

    fn value(&self) -> f64 {
        self.weighted / self.weight
    }

    fn below(&self, other: &Self) -> Depth {
        if self.weight == 0.0 || other.weight == 0.0 {
            return Depth {
                value: 0.0,
                error: f64::INFINITY,
            };
        }
        Depth {
            value: other.value() - self.value(),
            error: (1.0 / self.weight + 1.0 / other.weight).sqrt(),
        }
    }
}

/// (time, flux less the first flux, weight) of each point of a clean curve.
fn points(curve: &LightCurve) -> impl Iterator<Item = (f64, f64, f64)> + '_ {
    (0..curve.len()).map(|row| {
        (
            curve.time[row],
            curve.flux[row] - curve.flux[0],
            curve.error_at(row).powi(-2),
        )
    })
}

/// The SNR of any box in a clean curve.
pub(crate) fn box_snr(curve: &LightCurve) -> impl Fn(&Ephemeris) -> f64 {
    let mut all = Mean::default();
    points(curve).for_each(|(_, flux, weight)| all.add(flux, weight));
    move |ephemeris| {
        let mut inside = Mean::default();
        for row in ephemeris
            .rows(&curve.time, 0.5 * ephemeris.duration)
            .flat_map(|own| own.1)
        {
            inside.add(
                curve.flux[row] - curve.flux[0],
                curve.error_at(row).powi(-2),
            );
        }
        let outside = Mean {
            weighted: all.weighted - inside.weighted,
            weight: all.weight - inside.weight,
        };
        inside.below(&outside).snr()
    }
}

/// The statistics of a box, from the usable rows of a curve.
pub fn statistics(curve: &LightCurve, ephemeris: &Ephemeris) -> Result<Statistics> {
    ephemeris.check()?;
    let curve = curve.cleaned()?;
    if (curve.time[curve.len() - 1] - curve.time[0]) / ephemeris.period > MOST_TRANSITS {
        return Err(Error::input(format!(
            "a period of {} makes over {MOST_TRANSITS:e} transits",
            ephemeris.period
        )));
    }
    let at_even = ephemeris.every(2.0, 0.0);
    let at_secondary = ephemeris.every(1.0, 0.5);
    let at_half = ephemeris.every(0.5, 0.0);
    let [mut inside, mut outside, mut even, mut odd] = [Mean::default(); 4];
    let [
        mut secondary,
        mut elsewhere,
        mut half_inside,
        mut half_outside,
    ] = [Mean::default(); 4];
    let mut in_transit = Vec::new();
    for (time, flux, weight) in points(&curve) {
        let (transit, phased) = (ephemeris.contains(time), at_secondary.contains(time));
        if transit {
            inside.add(flux, weight);
            if at_even.offset(time).abs() < 0.5 * ephemeris.period {
                &mut even
            } else {
                &mut odd
            }
            .add(flux, weight);
            in_transit.push((ephemeris.epoch(time), flux, weight));
        } else {
            outside.add(flux, weight);
        }
        if phased {
            secondary.add(flux, weight);
        } else if !transit {
            elsewhere.add(flux, weight);
        }
        if at_half.contains(time) {
            &mut half_inside
        } else {
            &mut half_outside
        }
        .add(flux, weight);
    }
    if inside.weight == 0.0 || outside.weight == 0.0 {
        return Err(Error::input("the box needs data both inside and outside"));
    }

    let (low, high) = (inside.value(), outside.value());
    let (first, last) = (in_transit[0].0, in_transit[in_transit.len() - 1].0);
    let transit = |epoch| Transit {
        time: ephemeris.transit_time + epoch as f64 * ephemeris.period,
        count: 0,
        log_likelihood: 0.0,
    };
    let mut transits: Vec<Transit> = (first..=last).map(transit).collect();
    for (epoch, flux, weight) in in_transit {
        let transit = &mut transits[(epoch - first) as usize];
        transit.count += 1;
        transit.log_likelihood += 0.5 * weight * ((flux - high).powi(2) - (flux - low).powi(2));
    }
    let depth = inside.below(&outside);
    let (harmonic_amplitude, sine_gain) = fit_sine(&curve, ephemeris);
    Ok(Statistics {
        flux_inside: curve.flux[0] + low,
        flux_outside: curve.flux[0] + high,
        depth,
        depth_odd: odd.below(&outside),
        depth_even: even.below(&outside),
        depth_phased: secondary.below(&elsewhere),
        depth_half: half_inside.below(&half_outside),
        harmonic_amplitude,
        harmonic_delta_log_likelihood: 0.5 * (sine_gain - depth.snr().powi(2)),
        transits,
    })
}

/// The amplitude of α·sin + β·cos + c at the box's period, and the χ² that it gains on a constant.
fn fit_sine(curve: &LightCurve, ephemeris: &Ephemeris) -> (f64, f64) {
    let (mut total, mut sums, mut products) = (0.0, [0.0; 3], [[0.0; 3]; 2]);
    for (time, flux, weight) in points(curve) {
        let (sin, cos) = (TAU * ephemeris.offset(time) / ephemeris.period).sin_cos();
        total += weight;
        for (column, value) in [sin, cos, flux].into_iter().enumerate() {
            sums[column] += weight * value;
            products[0][column] += weight * sin * value;
            products[1][column] += weight * cos * value;
        }
    }
    let covariance = |a: usize, b: usize| products[a][b] - sums[a] * sums[b] / total;
    let [ss, sc, cc, sy, cy] =
        [(0, 0), (0, 1), (1, 1), (0, 2), (1, 2)].map(|(a, b)| covariance(a, b));
    let determinant = ss * cc - sc * sc;
    let alpha = (sy * cc - cy * sc) / determinant;
    let beta = (cy * ss - sy * sc) / determinant;
    (alpha.hypot(beta), alpha * sy + beta * cy)
}
