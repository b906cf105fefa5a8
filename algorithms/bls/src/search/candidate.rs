//! A candidate, and the warnings that its numbers raise.

use super::Secondary;
use super::refine::{TIE, aliases};
use crate::transit::{Alternation, TransitFit};
use crate::vet::{Statistics, statistics};
use crate::{Alias, Ephemeris, LightCurve, Spectrum};
use scicube_core::Result;
use serde::Serialize;
use std::fmt;

const MOST_FALSE_ALARM: f64 = 0.01;
/// The Kepler mission's threshold of detection.
pub(super) const LEAST_SNR: f64 = 7.1;
const ODD_EVEN_SIGMAS: f64 = 3.5;
const SINGLE_SHARE: f64 = 0.9;

/// What the search knows of a signal, beside its box.
pub(super) struct Evidence {
    pub red_snr: f64,
    pub false_alarm_probability: f64,
    pub sde: f64,
    pub alternation: Alternation,
    pub secondary: Option<Secondary>,
    pub is_lone: bool,
    pub fit: Option<TransitFit>,
}

/// A periodic dip.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// In days.
    pub period: f64,
    /// The first mid-transit after the first time, or that of the only transit seen, in the
    /// input's time system.
    pub transit_time: f64,
    /// The box's length, which is a little less than that of the whole transit.
    pub duration: f64,
    /// The mean flux outside the box less the mean inside.
    pub depth: f64,
    /// The standard error of the depth.
    pub depth_err: f64,
    /// `depth / depth_err`, which assumes white noise.
    pub snr: f64,
    /// The matched filter's response, over its scatter at this duration where there is no transit.
    pub red_snr: f64,
    /// The chance that a whole search of this star's noise gives as significant a signal.
    pub false_alarm_probability: f64,
    /// [`Spectrum::detection_efficiency`] at the peak that led to this candidate.
    pub sde: f64,
    /// The transits that have data.
    pub transits: usize,
    /// The difference of the odd and even depths, in standard errors; 0 if either has no data.
    /// For a binary whose period was doubled, that of its two eclipses.
    pub odd_even_sigma: f64,
    /// A significant eclipse at another phase.
    pub secondary: Option<Secondary>,
    /// The limb-darkened fit, unless the data fix no model.
    pub fit: Option<TransitFit>,
    /// Reasons to look twice.
    pub flags: Vec<Flag>,
    /// The same box at a third, half, twice and three times the period.
    pub aliases: Vec<Alias>,
    /// The vetting numbers.
    pub statistics: Statistics,
    /// The first pass in which it was found, with [`keep_details`](super::Options::keep_details).
    #[serde(skip)]
    pub spectrum: Option<Spectrum>,
    /// The change in the flattened flux, less earlier candidates' transits, with the same option.
    #[serde(skip)]
    pub curve: Option<LightCurve>,
    /// The fitted change against the time since mid-transit, with the same option.
    #[serde(skip)]
    pub model: Option<Vec<(f64, f64)>>,
}

/// A reason to doubt a candidate or its period.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Flag {
    /// The false-alarm probability is over 1%.
    NotSignificant,
    /// The SNR is under 7.1.
    LowSnr,
    /// One transit makes the signal, so the period is unknown.
    SingleTransit,
    /// One of the aliases fits as well: the transits that tell them apart have no data.
    AmbiguousPeriod,
    /// Alternate transits differ in depth or time, as the two eclipses of a binary do.
    OddEvenMismatch,
    /// There is a [`Secondary`], or an earlier candidate has the same period.
    SecondaryEclipse,
    /// A sine fits better than the box.
    Sinusoidal,
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Candidate {
    /// The curve is 0 out of transit.
    pub(super) fn vet(
        curve: &LightCurve,
        ephemeris: &Ephemeris,
        evidence: Evidence,
    ) -> Result<Self> {
        let mut statistics = statistics(curve, ephemeris)?;
        statistics.flux_inside += 1.0;
        statistics.flux_outside += 1.0;
        let depth = statistics.depth;
        let transits = statistics
            .transits
            .iter()
            .filter(|transit| transit.count > 0)
            .count();
        let aliases = aliases(curve, ephemeris);
        let gains = || {
            statistics
                .transits
                .iter()
                .map(|transit| transit.log_likelihood.max(0.0))
        };
        let strongest = gains().fold(0.0, f64::max);
        let flags = [
            (
                Flag::NotSignificant,
                evidence.false_alarm_probability > MOST_FALSE_ALARM,
            ),
            (Flag::LowSnr, depth.snr() < LEAST_SNR),
            (
                Flag::SingleTransit,
                evidence.is_lone || strongest > SINGLE_SHARE * gains().sum::<f64>(),
            ),
            (
                Flag::AmbiguousPeriod,
                aliases
                    .iter()
                    .any(|alias| (alias.snr / depth.snr() - 1.0).abs() < TIE),
            ),
            (
                Flag::OddEvenMismatch,
                evidence.alternation.exceeds(ODD_EVEN_SIGMAS),
            ),
            (Flag::SecondaryEclipse, evidence.secondary.is_some()),
            (
                Flag::Sinusoidal,
                statistics.harmonic_delta_log_likelihood > 0.0,
            ),
        ];
        Ok(Self {
            period: ephemeris.period,
            transit_time: ephemeris.transit_time,
            duration: ephemeris.duration,
            depth: depth.value,
            depth_err: depth.error,
            snr: depth.snr(),
            red_snr: evidence.red_snr,
            false_alarm_probability: evidence.false_alarm_probability,
            sde: evidence.sde,
            transits,
            odd_even_sigma: evidence.alternation.depth_sigma.abs(),
            secondary: evidence.secondary,
            fit: evidence.fit,
            flags: flags
                .into_iter()
                .filter_map(|(flag, raised)| raised.then_some(flag))
                .collect(),
            aliases,
            statistics,
            spectrum: None,
            curve: None,
            model: None,
        })
    }

    pub(super) fn is_significant(&self) -> bool {
        !self.flags.contains(&Flag::NotSignificant)
    }

    /// When it transits.
    pub fn ephemeris(&self) -> Ephemeris {
        Ephemeris::new(self.period, self.duration, self.transit_time)
    }
}
