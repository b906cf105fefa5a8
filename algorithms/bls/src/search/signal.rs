//! One periodic signal, from the peaks of a spectrum to a candidate.

use super::candidate::{Candidate, Evidence};
use super::events::{Event, Kind, OUTLIER_SIGMAS, Quality};
use super::filter::{Filter, Profile};
use super::flatten::{Flat, Flattening};
use super::refine::{Refiner, best_box};
use super::significance::{Secondary, coherence, false_alarm, lone_transit, time_of_night};
use super::trials::Trials;
use crate::transit::{Alternation, Fitted, Observed, Transits};
use crate::vet::box_snr;
use crate::{Ephemeris, LightCurve, Spectrum};
use rayon::prelude::*;
use scicube_core::statistics::median;
use scicube_core::{Error, Real, Result};
use std::borrow::Cow;

/// The peaks of each spectrum that are refined before one is chosen.
const RIVAL_PEAKS: usize = 6;
/// A mask is so many times the transit's length at half its depth, and its length between contacts.
const MASK: (f64, f64) = (1.45, 1.25);
/// The trend is not fitted again for a share of the transit outside the mask under this over its SNR.
const HARMLESS_CUT: f64 = 2.0;
/// Odd and even transits that differ by this much are the two eclipses of a binary, at twice the period.
const BINARY_SIGMAS: f64 = 5.0;
/// The fit's times stand unless they leave the box under this share of its SNR.
const KEPT_SNR: f64 = 0.8;

/// A star as it was when it was searched.
#[derive(Clone, Copy)]
pub(super) struct Searched<'a> {
    pub flattening: Flattening<'a>,
    pub trials: &'a Trials,
    pub flat: &'a Flat,
    /// The rows of known planets and of earlier signals.
    pub is_masked: &'a [bool],
}

pub(super) struct Signal {
    spectrum: Spectrum,
    /// Its peak there.
    peak: usize,
    /// At the matched filter's maximum.
    trapezoid: Ephemeris,
    /// The middle of its transit, if it is only one.
    lone_transit: Option<f64>,
    /// Its transits, then the other eclipses of a binary.
    masks: Vec<Ephemeris>,
    /// The star flattened without those.
    flat: Option<Flat>,
    fitted: Option<Fitted>,
    secondary: Option<Secondary>,
    /// What showed the period to be twice that of the peak.
    doubled_by: Option<Alternation>,
    /// Whether the last fit changed neither the period nor the masks.
    pub is_settled: bool,
}

/// What a signal leaves behind.
pub(super) struct Concluded {
    pub candidate: Candidate,
    pub flat: Flat,
    pub is_masked: Vec<bool>,
    /// The transit that makes it, if it is only one.
    pub lone: Option<Event>,
}

/// Marks the rows within the boxes.
pub(super) fn mask(is_masked: &mut [bool], time: &[f64], boxes: Ephemeris) {
    let reach = 0.5 * boxes.duration.min(0.7 * boxes.period);
    boxes
        .rows(time, reach)
        .for_each(|(_, rows)| is_masked[rows].fill(true));
}

impl Signal {
    /// The least likely from noise, among the highest peaks of each spectrum.
    pub fn pick(star: Searched<'_>, filter: &Filter, mut spectra: Vec<Spectrum>) -> Result<Self> {
        let spreads = &star.flat.spreads;
        let refiner = Refiner {
            filter,
            spreads,
            trials: star.trials,
        };
        let peaks = spectra
            .par_iter()
            .enumerate()
            .flat_map_iter(|(family, spectrum)| {
                spectrum
                    .peaks(RIVAL_PEAKS)
                    .into_iter()
                    .map(move |peak| (family, peak))
            });
        let refined = peaks.map(|(family, peak)| {
            let (own, snr) = refiner.climb(peak.fit.ephemeris());
            // Where the chance is 0 or 1 to all its digits, the SNR decides.
            let chance =
                false_alarm(snr, spreads.at(own.duration), &own, star.trials).clamp(1e-12, 1.0);
            ([chance, -snr], family, peak.index, own)
        });
        let (_, family, peak, best) = refined
            .min_by(|a, b| a.0[0].total_cmp(&b.0[0]).then(a.0[1].total_cmp(&b.0[1])))
            .ok_or_else(|| Error::input("no period has a dip with data both inside and outside"))?;
        let best = refiner.best_harmonic(best);
        let mut signal = Self {
            spectrum: spectra.swap_remove(family),
            peak,

            trapezoid: best,
            lone_transit: lone_transit(&refiner, best),
            masks: vec![Ephemeris {
                duration: MASK.0 * best.duration + star.trials.cadence.min(0.02),
                ..best
            }],
            flat: None,
            fitted: None,
            secondary: None,
            doubled_by: None,
            is_settled: false,
        };
        signal.count_from_first(filter);
        Ok(signal)
    }

    /// Epoch 0 is the first transit after the first time, or the only one seen.
    fn count_from_first(&mut self, filter: &Filter) {
        let own = self.trapezoid;
        let cycles = match Vec::from_iter(filter.transits(Profile::Box, own).take(2))[..] {
            [(only, _)] => only as f64,
            _ => ((filter.time[0] - own.transit_time) / own.period).ceil(),
        };
        self.trapezoid = own.every(1.0, cycles);
    }

    fn with_masks(&self, star: Searched<'_>, count: usize) -> Vec<bool> {
        let mut is_masked = star.is_masked.to_vec();
        let time = &star.flattening.star.curve.time;
        self.masks
            .iter()
            .take(count)
            .for_each(|&own| mask(&mut is_masked, time, own));
        is_masked
    }

    /// The rows that measure it. A lone low point is among them if it lies in a transit that is as deep.
    fn rows(&self, star: Searched<'_>, flat: &Flat) -> Vec<usize> {
        let joined = star.flattening.star;
        let is_open = |row: &usize| !star.is_masked[*row] && flat.is_searched(*row);
        let own = self.trapezoid;
        let inside = own
            .rows(&joined.curve.time, 0.625 * own.duration)
            .flat_map(|own| own.1)
            .filter(is_open);
        let mut inside = Vec::from_iter(inside.map(|row| flat.flux[row]));
        let floor = 2.0 * median(&mut inside).min(0.0);
        let is_kept = |row: &usize| {
            flat.quality[*row] == Quality::Good
                || self.masks[0].contains(joined.curve.time[*row])
                    && (floor - flat.flux[*row]) * joined.weight[*row].sqrt()
                        < OUTLIER_SIGMAS * flat.scatter
        };
        (0..flat.flux.len())
            .filter(is_open)
            .filter(is_kept)
            .collect()
    }

    /// Flattens the star again without the transits, which pulled its trend down, and gives what the fit reads.
    pub fn transits<F: Real>(&mut self, star: Searched<'_>) -> Result<Option<Transits<F>>> {
        let Flattening {
            star: joined,
            options,
            ..
        } = star.flattening;
        let is_masked = self.with_masks(star, self.masks.len());
        let before = self.flat.as_ref().unwrap_or(star.flat);
        let is_suspect = is_masked
            .iter()
            .zip(&before.is_left_out)
            .map(|(a, b)| a | b)
            .collect();
        let mut flat = star.flattening.run::<F>(&is_masked, is_suspect)?;
        flat.bridge::<F>(star.flattening, star.flat, &is_masked)?;

        let time = &joined.curve.time;
        let mut rows = self.rows(star, &flat);
        rows.retain(|&row| !flat.is_left_out[row] || self.masks[0].contains(time[row]));
        let column = |values: &[f64]| Vec::from_iter(rows.iter().map(|&row| values[row]));
        let observed = Observed {
            time: &column(time),
            flux: &column(&flat.flux),
            weight: &column(&joined.weight),
            noise: flat.noise,
            window: flat.trend.window(),
            exposure: options.exposure.map(|seconds| seconds / 86_400.0),
            relative: joined.relative,
        };
        // Noise may leave no dip to start from.
        let depth = flat
            .depth(joined, self.trapezoid)
            .max(0.1 * joined.weight[0].sqrt().recip());
        let transits = Transits::new(&observed, self.trapezoid, depth);
        self.flat = Some(flat);
        Ok(transits)
    }

    /// Takes in a fit. If that shows a longer transit or a binary, the signal is to be measured again.
    pub fn review<F: Real>(
        &mut self,
        star: Searched<'_>,
        fitted: Option<Fitted>,
        may_change: bool,
    ) -> Result<()> {
        (self.fitted, self.is_settled) = (fitted, true);
        if self.lone_transit.is_some() {
            return Ok(());
        }
        let (Some(flat), Some(fitted)) = (&self.flat, &self.fitted) else {
            return Ok(());
        };
        let (model, alternation) = (fitted.model.ephemeris, fitted.alternation);
        let length = model.duration + fitted.exposure;
        let overhang = |time: f64| {
            2.0 * self.masks[0]
                .offset(model.every(1.0, model.epoch(time) as f64).transit_time)
                .abs()
        };
        let time = &star.flattening.star.curve.time;
        let covered = length + overhang(time[0]).max(overhang(time[time.len() - 1]));
        let cut_share = (1.0 - self.masks[0].duration / covered).max(0.0);
        let filter = match self.masks.len() {
            1 => flat.own_filter::<F>(star.flattening, &self.with_masks(star, 1))?,
            _ => Cow::Owned(flat.filter::<F>(star.flattening, &self.with_masks(star, 1))?),
        };
        let refiner = Refiner {
            filter: &filter,
            spreads: &flat.spreads,
            trials: star.trials,
        };
        let secondary = Secondary::find(
            &refiner,
            &flat.quiet,
            Ephemeris {
                duration: self.trapezoid.duration,
                ..model
            },
        );
        self.secondary = secondary.map(|own| Secondary {
            depth: flat.depth(star.flattening.star, own.ephemeris(&model)),
            ..own
        });
        if !may_change {
            return Ok(());
        }

        if cut_share > 0.0 {
            self.masks[0] = Ephemeris {
                duration: (MASK.1 * length).max(self.masks[0].duration),
                ..model
            };
        }
        if cut_share * fitted.snr > HARMLESS_CUT {
            self.is_settled = false;
        } else if alternation.exceeds(BINARY_SIGMAS)
            && alternation.transits > 2
            && self.doubled_by.is_none()
            && star.trials.allowed.contains(&(2.0 * model.period))
        {
            let deeper = f64::from(alternation.depth > 0.0);
            let mask = Ephemeris {
                duration: self.masks[0].duration,
                ..model
            };
            self.masks = vec![mask.every(2.0, deeper), mask.every(2.0, 1.0 - deeper)];
            self.trapezoid = Ephemeris {
                duration: self.trapezoid.duration,
                ..self.masks[0]
            };
            self.count_from_first(&flat.filter::<F>(star.flattening, star.is_masked)?);
            (self.doubled_by, self.is_settled) = (Some(alternation), false);
        } else if let Some(secondary) = self.secondary.filter(|_| self.masks.len() == 1) {
            let duration = 2.0 * secondary.duration.max(self.trapezoid.duration);
            self.masks.push(Ephemeris {
                duration,
                ..secondary.ephemeris(&model)
            });
            self.is_settled = false;
        }
        Ok(())
    }

    /// Its SNR in red noise, and the chance of that.
    fn significance<F: Real>(&self, star: Searched<'_>, flat: &Flat) -> Result<(f64, f64)> {
        let mut is_masked = star.is_masked.to_vec();
        self.masks[1..]
            .iter()
            .for_each(|&own| mask(&mut is_masked, &star.flattening.star.curve.time, own));
        let qualities = is_masked.iter_mut().zip(&flat.quality);
        qualities.for_each(|(is_masked, &own)| *is_masked |= own == Quality::Lone);
        // Masking a star's spots would stiffen its trend, and leave them as transits.
        let trend = if star.flat.trend.window() < flat.trend.window() {
            star.flat.trend
        } else {
            flat.trend
        };
        let filter = flat.filter_with::<F>(star.flattening, trend, &is_masked)?;
        let (best, _) = Refiner {
            filter: &filter,
            spreads: &flat.spreads,
            trials: star.trials,
        }
        .climb(self.trapezoid);
        let spread = flat.quiet.spread(Profile::Trapezoid, best.duration);
        let mut factor = coherence(&flat.quiet, best, Profile::Trapezoid, spread);
        if star.flattening.star.sampling.night.is_some() {
            factor = factor.max(time_of_night(&filter, &flat.quiet, best, spread));
        }
        let deviation = spread.deviation * factor;
        let snr = filter.folded(Profile::Trapezoid, best).score() / deviation;
        Ok((snr, false_alarm(snr, spread, &best, star.trials)))
    }

    /// The curve that measures it, and its box there.
    fn best_box(&self, star: Searched<'_>, flat: &Flat) -> (LightCurve, Ephemeris) {
        let joined = star.flattening.star;
        let whole = LightCurve::new(
            joined.curve.time.clone(),
            flat.flux.clone(),
            Some(flat.errors(joined).0),
        );
        let curve = whole.select(&self.rows(star, flat));
        let within = |around: Ephemeris, duration| {
            best_box(&curve, Ephemeris { duration, ..around }, star.trials)
        };
        let found = within(self.trapezoid, 1.5 * self.trapezoid.duration);
        let fitted = self.fitted.as_ref().map(|own| {
            within(
                own.model.ephemeris,
                own.model.ephemeris.duration + own.exposure,
            )
        });
        let is_fair = |own: &Ephemeris| {
            let snr = box_snr(&curve);
            star.trials.allowed.contains(&own.period) && snr(own) >= KEPT_SNR * snr(&found)
        };
        let ephemeris = fitted.filter(is_fair).unwrap_or(found);
        (curve, ephemeris)
    }

    pub fn conclude<F: Real>(mut self, star: Searched<'_>) -> Result<Concluded> {
        let Flattening {
            device, options, ..
        } = star.flattening;
        let flat = self.flat.take().expect("the signal was measured");
        let sde = || self.spectrum.detection_efficiency()[self.peak];
        let ((curve, ephemeris), (significance, sde)) = rayon::join(
            || self.best_box(star, &flat),
            || (self.significance::<F>(star, &flat), sde()),
        );
        let (red_snr, false_alarm_probability) = significance?;
        let own = self.fitted.as_ref().map(|own| own.alternation);
        let evidence = Evidence {
            red_snr,
            false_alarm_probability,
            sde,
            // If no eclipse lies between, the peak was only half of a planet's period.
            alternation: self
                .doubled_by
                .filter(|_| self.secondary.is_some())
                .or(own)
                .unwrap_or_default(),
            secondary: self.secondary,
            is_lone: self.lone_transit.is_some(),
            fit: self.fitted.as_ref().map(|own| own.fit),
        };
        let mut candidate = Candidate::vet(&curve, &ephemeris, evidence)?;
        let is_masked = self.with_masks(star, self.masks.len());
        if options.keep_details {
            candidate.model = self
                .fitted
                .map(|own| own.profile::<F>(device))
                .transpose()?;
            (candidate.spectrum, candidate.curve) = (Some(self.spectrum), Some(curve));
        }
        let lone = self.lone_transit.map(|time| Event {
            kind: Kind::Dip,
            time,
            duration: self.trapezoid.duration,
            snr: 0.0,
        });
        Ok(Concluded {
            candidate,
            flat,
            is_masked,
            lone,
        })
    }
}
