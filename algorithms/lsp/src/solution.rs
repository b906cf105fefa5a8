//! The best peak after refinement, with errors.

use crate::Params;
use crate::choice::Choice;
use crate::curve::Curve;
use crate::false_alarm::{Chance, FalseAlarm};
use crate::least_squares::Regression;
use crate::noise::{LocalNoise, Stretches};
use crate::peaks::Summits;
use crate::periodogram::Job;
use crate::refine::Refined;
use scicube_core::{Error, Result, Watch};
use serde::Serialize;
use std::f64::consts::{PI, TAU};

/// Harmonics fit red noise too. Those of a peak that is not significant alone must reach this.
const HARMONIC_LOG_CHANCE: f64 = -4.0;

/// A fitted `amplitude`·sin(2π·`frequency`·(t − origin) + `phase`), with standard errors. The errors are
/// scaled to the residuals' noise at that frequency; one that the data leave open is infinite.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sinusoid {
    /// In cycles per unit of time.
    pub frequency: f64,
    /// Its error.
    pub frequency_error: f64,
    /// 1 / `frequency`
    pub period: f64,
    /// Its error.
    pub period_error: f64,
    /// Of the first harmonic, in the band with the most weight.
    pub amplitude: f64,
    /// Its error.
    pub amplitude_error: f64,
    /// Of the same, in radians, at [`Baseline::time_origin`].
    pub phase: f64,
    /// Its error.
    pub phase_error: f64,
    /// The time at which that harmonic has its highest value, in the cycle where it is best known.
    pub epoch: f64,
    /// Its error.
    pub epoch_error: f64,
    /// The chance that noise made it.
    #[serde(flatten)]
    pub chance: Chance,
    /// Each band's own.
    pub bands: Vec<BandWave>,
}

/// A [`Sinusoid`] in one band.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BandWave {
    /// The band's number in the series; 0 if it has none.
    pub band: u32,
    /// Of the first harmonic.
    pub amplitude: f64,
    /// Its error.
    pub amplitude_error: f64,
    /// Of the same, in radians.
    pub phase: f64,
    /// Its error.
    pub phase_error: f64,
    /// The coefficient of each harmonic's sine.
    pub sin: Vec<f64>,
    /// The same of its cosine.
    pub cos: Vec<f64>,
}

impl BandWave {
    /// The value this many cycles after the origin.
    pub fn at(&self, cycles: f64) -> f64 {
        crate::fit::harmonics_at(&self.sin, &self.cos, cycles)
    }
}

/// What is fitted beside the sinusoids, and what is left.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Baseline {
    /// The earliest time, from which phases count.
    pub time_origin: f64,
    /// The middle of the span, from which a trend's times count.
    pub trend_origin: f64,
    /// One for each band and segment.
    pub zero_points: Vec<ZeroPoint>,
    /// The weighted root mean square of the residuals, in the values' unit.
    pub residual_rms: f64,
    /// With errors, and any jitter added to them.
    pub reduced_chi_squared: Option<f64>,
}

/// The level of one band and segment.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ZeroPoint {
    /// The band's number in the series; 0 if it has none.
    pub band: u32,
    /// The same of the segment.
    pub segment: u32,
    /// Its points.
    pub points: usize,
    /// In the values' unit.
    pub offset: f64,
    /// The coefficients of (t − [`Baseline::trend_origin`]) and its higher powers.
    pub trend: Vec<f64>,
    /// Their errors, for white noise.
    pub trend_error: Vec<f64>,
    /// For velocities with errors, the noise that those leave out.
    pub jitter: Option<f64>,
}

/// The sinusoid that fits best, of those at the highest peaks.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Solution {
    /// Its period, amplitude and phase.
    #[serde(flatten)]
    pub sinusoid: Sinusoid,
    /// In the periodogram's normalisation, and with its harmonics and weights.
    pub power: f64,
    /// The place of its peak among the periodogram's, if it is one of those.
    pub peak: Option<usize>,
    /// Another peak that fits nearly as well.
    pub rival: Option<Rival>,
    /// The offsets, the trend and the residuals' size.
    #[serde(flatten)]
    pub baseline: Baseline,
}

/// A period that the data can hardly tell from the [`Solution`]'s.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rival {
    /// After refinement.
    pub frequency: f64,
    /// 1 / `frequency`
    pub period: f64,
    /// How much higher its χ² is, with errors scaled to the residuals and ln N more for each further
    /// unknown; under 10.
    pub delta_chi_squared: f64,
}

impl Solution {
    /// `highest` is the fit at the highest peak.
    pub(crate) fn new(
        job: &Job,
        params: &Params,
        summits: &Summits,
        highest: &Regression,
        watch: &Watch,
    ) -> Result<Option<Self>> {
        let best = Choice::best(job, summits, highest, params.most_harmonics, watch)?;
        let Some((
            Choice {
                place,
                plain,
                shaped,
            },
            rival,
        )) = best
        else {
            return Ok(None);
        };
        let Job { curve, grid } = job;
        let power = params
            .normalization
            .apply(plain.explained, curve.len(), curve.chi_squared);
        let judged = |curve, fit| {
            let refined = Refined::new(curve, grid, fit, watch)?;
            let Refined { curve, fit, .. } = &refined;
            let noise = Stretches::new(curve).noise(curve, fit, 0);
            let chance = Chance::of_fit(
                FalseAlarm::new(curve, grid, params),
                params,
                fit.explained / fit.unexplained,
                noise,
            );
            Ok::<_, Error>((
                Sinusoid::new(&refined, 0, noise, chance),
                Baseline::new(&refined),
            ))
        };
        let plain = judged(curve, plain)?;
        let shaped = shaped
            .as_ref()
            .map(|(curve, fit)| judged(curve, fit.clone()))
            .transpose()?;
        let is_sure = |chance: &Chance| {
            chance
                .log10_false_alarm_probability
                .is_some_and(|log| log < HARMONIC_LOG_CHANCE)
        };
        let (sinusoid, baseline) = match shaped {
            // The harmonics were chosen afterwards, so they add nothing to a significance that stands without them.
            Some((own, baseline)) if plain.0.chance.is_significant() => (
                Sinusoid {
                    chance: plain.0.chance,
                    ..own
                },
                baseline,
            ),
            Some(shaped) if is_sure(&shaped.0.chance) => shaped,
            _ => plain,
        };
        Ok(Some(Self {
            sinusoid,
            power,
            peak: (place < params.peaks).then_some(place),
            rival,
            baseline,
        }))
    }
}

impl Sinusoid {
    pub(crate) fn new(
        Refined { curve, fit, .. }: &Refined,
        mode: usize,
        noise: LocalNoise,
        chance: Chance,
    ) -> Self {
        let design = fit.design(curve);
        let each = design.per_frequency();
        let (sine, step) = (
            design.waves().start + mode * each,
            design.waves().end + mode,
        );
        let variance = |band, terms: &[_]| noise.inflation() * fit.variance(curve, band, terms);
        // The phase at a place in the span, from −½ to ½.
        let phase_variance = |band: usize, place: f64| {
            let (a, b) = (
                fit.waves[band][mode * each],
                fit.waves[band][mode * each + 1],
            );
            match a * a + b * b {
                square if square.is_normal() => variance(
                    band,
                    &[
                        (sine, -b / square),
                        (sine + 1, a / square),
                        (step, TAU * place),
                    ],
                ),
                _ => f64::INFINITY,
            }
        };
        let of_band = |band: usize| {
            let (sin, cos) = fit.harmonics(curve, band, mode);
            let phase = cos[0].atan2(sin[0]);
            BandWave {
                band: curve.parts[curve.bands[band].start].band,
                amplitude: sin[0].hypot(cos[0]),
                amplitude_error: curve.scale
                    * variance(band, &[(sine, phase.cos()), (sine + 1, phase.sin())]).sqrt(),
                phase,
                phase_error: phase_variance(band, -0.5).sqrt(),
                sin,
                cos,
            }
        };
        let bands = Vec::from_iter((0..curve.bands.len()).map(of_band));
        let by_weight = |&a: &usize, &b: &usize| curve.share_of(b).total_cmp(&curve.share_of(a));
        let main = (0..bands.len()).min_by(by_weight).unwrap_or(0);
        let BandWave {
            amplitude,
            amplitude_error,
            phase,
            phase_error,
            ..
        } = bands[main];

        let frequency = fit.frequencies[mode];
        let frequency_error = variance(main, &[(step, 1.0)]).sqrt() / curve.span;
        // The phase's variance is a parabola in time.
        let [early, middle, late] = [-0.5, 0.0, 0.5].map(|place| phase_variance(main, place));
        let best_known = 0.5 + 0.25 * (early - late) / (early + late - 2.0 * middle);
        let best_known = if (0.0..=1.0).contains(&best_known) {
            best_known
        } else {
            0.5
        };
        let first_maximum = 0.25 - 0.5 * phase / PI;
        let cycles = first_maximum + (frequency * curve.span * best_known - first_maximum).round();
        let (epoch, epoch_error) = match cycles / frequency {
            time if time.is_finite() => (
                time,
                phase_variance(main, time / curve.span - 0.5).sqrt() / (TAU * frequency),
            ),
            _ => (0.0, f64::INFINITY),
        };
        Self {
            frequency,
            frequency_error,
            period: 1.0 / frequency,
            period_error: frequency_error / frequency / frequency,
            amplitude,
            amplitude_error,
            phase,
            phase_error,
            epoch: curve.origin + epoch,
            epoch_error,
            chance,
            bands,
        }
    }
}

/// From the trend's own variable to powers of time and the values' unit.
pub(crate) fn trend_in_units(curve: &Curve, coefficients: impl Iterator<Item = f64>) -> Vec<f64> {
    let convert =
        |(degree, coefficient)| curve.scale * coefficient * (2.0 / curve.span).powi(degree);
    (1..).zip(coefficients).map(convert).collect()
}

impl Baseline {
    pub(crate) fn new(
        Refined {
            curve,
            fit,
            jitters,
        }: &Refined,
    ) -> Self {
        let mut zero_points = Vec::new();
        for (band, parts) in curve.bands.iter().enumerate() {
            let errors = (1..=curve.model.degree())
                .map(|column| fit.variance(curve, band, &[(column, 1.0)]).sqrt());
            let trend_error = trend_in_units(curve, errors);
            zero_points.extend(parts.clone().map(|number| {
                let part = &curve.parts[number];
                ZeroPoint {
                    band: part.band,
                    segment: part.segment,
                    points: part.points.len(),
                    offset: part.mean + curve.scale * fit.offsets[number],
                    trend: trend_in_units(curve, fit.trends[band].iter().copied()),
                    trend_error: trend_error.clone(),
                    jitter: jitters.get(number).copied(),
                }
            }));
        }
        let freedom = fit.freedom(curve);
        Self {
            time_origin: curve.origin,
            trend_origin: curve.origin + 0.5 * curve.span,
            zero_points,
            residual_rms: curve.scale * fit.unexplained.sqrt(),
            reduced_chi_squared: (curve.has_errors && freedom > 0.0)
                .then(|| curve.chi_squared * fit.unexplained / freedom),
        }
    }

    /// The offset and the trend of one of its zero points at a time.
    pub fn at(&self, zero_point: &ZeroPoint, time: f64) -> f64 {
        let elapsed = time - self.trend_origin;
        let trend = zero_point
            .trend
            .iter()
            .rev()
            .fold(0.0, |sum, coefficient| (sum + coefficient) * elapsed);
        zero_point.offset + trend
    }
}
