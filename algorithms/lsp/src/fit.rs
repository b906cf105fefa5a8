//! The model at one frequency.

use crate::curve::Curve;
use crate::least_squares::Regression;
use crate::limits::{check_cycles, check_frequency};
use crate::solution::trend_in_units;
use crate::{Model, Series};
use scicube_core::Result;
use serde::Serialize;
use std::f64::consts::TAU;

/// The best model at one frequency.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fit {
    /// In cycles per unit of time.
    pub frequency: f64,
    /// The earliest time, from which phases count.
    pub time_origin: f64,
    /// The share of the weighted variance that it explains: the standard power.
    pub explained: f64,
    /// One for each band and segment that was fitted, in the order of their numbers.
    pub waves: Vec<Wave>,
}

/// `offset` + Σₕ (`sin[h − 1]`·sin hx + `cos[h − 1]`·cos hx), with x = 2πf·(t − origin).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Wave {
    /// The band's number in the series; 0 if it has none.
    pub band: u32,
    /// The same of the segment.
    pub segment: u32,
    /// In the unit of the values.
    pub offset: f64,
    /// To be added to it: the coefficients of the time since the middle of the span, and of its powers.
    pub trend: Vec<f64>,
    /// For each harmonic.
    pub sin: Vec<f64>,
    /// For each harmonic.
    pub cos: Vec<f64>,
    /// Of the first harmonic, which is `amplitude`·sin(x + `phase`).
    pub amplitude: f64,
    /// In radians.
    pub phase: f64,
}

impl Fit {
    /// A wave's offset, then the sine and the cosine of each harmonic, with phases from time 0.
    pub fn coefficients(&self, wave: &Wave) -> Vec<f64> {
        let cycles = (self.frequency * self.time_origin).fract();
        let from_zero = |((a, b), harmonic): ((&f64, &f64), u32)| {
            let (sine, cosine) = (TAU * f64::from(harmonic) * cycles).sin_cos();
            [a * cosine + b * sine, b * cosine - a * sine]
        };
        let harmonics = wave.sin.iter().zip(&wave.cos).zip(1..).flat_map(from_zero);
        [wave.offset].into_iter().chain(harmonics).collect()
    }
}

impl Wave {
    /// The value this many cycles after the fit's origin, without the trend.
    pub fn at(&self, cycles: f64) -> f64 {
        self.offset + harmonics_at(&self.sin, &self.cos, cycles)
    }
}

pub(crate) fn harmonics_at(sin: &[f64], cos: &[f64], cycles: f64) -> f64 {
    let term = |(harmonic, (a, b)): (u32, (&f64, &f64))| {
        let (sine, cosine) = (TAU * f64::from(harmonic) * cycles.fract()).sin_cos();
        a * sine + b * cosine
    };
    (1..).zip(sin.iter().zip(cos)).map(term).sum()
}

/// Fits `model` to `series` at one frequency.
pub fn fit(series: &Series, model: &Model, frequency: f64) -> Result<Fit> {
    model.check()?;
    check_frequency("the frequency", frequency)?;
    let curve = Curve::new(series, model)?;
    check_cycles(frequency * curve.span)?;
    Ok(Fit::new(&curve, &Regression::new(&curve, &[frequency])))
}

impl Fit {
    pub(crate) fn new(curve: &Curve, fit: &Regression) -> Self {
        let mut waves = Vec::new();
        for (band, parts) in curve.bands.iter().enumerate() {
            let (sin, cos) = fit.harmonics(curve, band, 0);
            waves.extend(parts.clone().map(|part| Wave {
                band: curve.parts[part].band,
                segment: curve.parts[part].segment,
                offset: curve.parts[part].mean + curve.scale * fit.offsets[part],
                trend: trend_in_units(curve, fit.trends[band].iter().copied()),
                sin: sin.clone(),
                cos: cos.clone(),
                amplitude: sin[0].hypot(cos[0]),
                phase: cos[0].atan2(sin[0]),
            }));
        }
        Self {
            frequency: fit.frequencies[0],
            time_origin: curve.origin,
            explained: fit.explained,
            waves,
        }
    }
}
