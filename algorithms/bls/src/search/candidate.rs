//! A candidate, and the warnings that its numbers raise.

use super::refine::{TIE, aliases};
use crate::vet::{Statistics, depth_and_transits, statistics};
use crate::{Alias, Ephemeris, LightCurve, Spectrum};
use scicube_core::Result;
use serde::Serialize;
use std::fmt;

/// The Kepler mission's threshold of detection.
const LEAST_SNR: f64 = 7.1;
const ODD_EVEN_SIGMAS: f64 = 3.0;
/// At a high SNR, how a planet's ingresses happen to be sampled makes depths differ by many σ.
const ODD_EVEN_SHARE: f64 = 0.1;
const SINGLE_SHARE: f64 = 0.9;
const SECONDARY_SIGMAS: f64 = 4.0;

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
    /// `depth / depth_err`
    pub snr: f64,
    /// [`Spectrum::detection_efficiency`] at the peak that led to this candidate.
    pub sde: f64,
    /// The transits that have data.
    pub transits: usize,
    /// The difference of the odd and even depths, in standard errors; 0 if either has no data.
    pub odd_even_sigma: f64,
    /// Reasons to look twice.
    pub flags: Vec<Flag>,
    /// The same box at a third, half, twice and three times the period.
    pub aliases: Vec<Alias>,
    /// The vetting numbers.
    pub statistics: Statistics,
    /// The first pass in which it was found, with [`keep_details`](super::Options::keep_details).
    #[serde(skip)]
    pub spectrum: Option<Spectrum>,
    /// The flattened curve less earlier candidates' transits, with the same option.
    #[serde(skip)]
    pub curve: Option<LightCurve>,
}

/// A reason to doubt a candidate or its period.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Flag {
    /// The SNR is under 7.1.
    LowSnr,
    /// One transit gives over 90% of the gain in likelihood, so the period is unknown.
    SingleTransit,
    /// One of the aliases fits as well: the transits that tell them apart have no data.
    AmbiguousPeriod,
    /// Odd and even depths differ by over 3σ and over 10%, as for a binary at twice the period.
    OddEvenMismatch,
    /// There is a dip of over 4σ half a period later.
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
    pub(super) fn vet(curve: &LightCurve, ephemeris: &Ephemeris, sde: f64) -> Result<Self> {
        let cycles = match depth_and_transits(curve, ephemeris).1[..] {
            [only] => only as f64,
            _ => ((curve.time[0] - ephemeris.transit_time) / ephemeris.period).ceil(),
        };
        let ephemeris = ephemeris.every(1.0, cycles);
        let statistics = statistics(curve, &ephemeris)?;
        let depth = statistics.depth;
        let odd = statistics.depth_odd;
        let even = statistics.depth_even;
        let odd_even_sigma = (odd.value - even.value).abs() / odd.error.hypot(even.error);
        let transits = statistics
            .transits
            .iter()
            .filter(|transit| transit.count > 0)
            .count();
        let aliases = aliases(curve, &ephemeris);
        let gains = || {
            statistics
                .transits
                .iter()
                .map(|transit| transit.log_likelihood.max(0.0))
        };
        let strongest = gains().fold(0.0, f64::max);
        let flags = [
            (Flag::LowSnr, depth.snr() < LEAST_SNR),
            (
                Flag::SingleTransit,
                strongest > SINGLE_SHARE * gains().sum::<f64>(),
            ),
            (
                Flag::AmbiguousPeriod,
                aliases
                    .iter()
                    .any(|alias| (alias.snr / depth.snr() - 1.0).abs() < TIE),
            ),
            (
                Flag::OddEvenMismatch,
                odd_even_sigma > ODD_EVEN_SIGMAS
                    && (odd.value - even.value).abs() > ODD_EVEN_SHARE * depth.value,
            ),
            (
                Flag::SecondaryEclipse,
                statistics.depth_phased.snr() > SECONDARY_SIGMAS,
            ),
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
            sde,
            transits,
            odd_even_sigma,
            flags: flags
                .into_iter()
                .filter_map(|(flag, raised)| raised.then_some(flag))
                .collect(),
            aliases,
            statistics,
            spectrum: None,
            curve: None,
        })
    }

    /// When it transits.
    pub fn ephemeris(&self) -> Ephemeris {
        Ephemeris::new(self.period, self.duration, self.transit_time)
    }
}
