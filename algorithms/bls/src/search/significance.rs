//! How often noise alone would give a signal, and what else its fold holds.

use super::events::EVENT_SIGMAS;
use super::filter::{Filter, Profile, Response, Spread};
use super::refine::Refiner;
use super::trials::Trials;
use crate::Ephemeris;
use crate::grid::central_duration;
use rayon::prelude::*;
use serde::Serialize;
use std::ops::RangeInclusive;

/// The peaks of noise above z, for each independent period and phase, are this times z²·exp(−z²/2).
/// The form is that of a smooth Gaussian field in three dimensions; the factor is from simulated stars.
const PEAK_RATE: f64 = 0.3;
/// The same for nightly data, where fewer peaks pass [`time_of_night`].
const NIGHTLY_PEAK_RATE: f64 = 0.12;
/// Most planets' transits last from and to these shares of a central one. Those durations get most of
/// the allowance for false alarms: their chances are multiplied by the first factor, and others' by the second.
const USUAL_DURATIONS: (RangeInclusive<f64>, [f64; 2]) = (0.35..=1.4, [0.5, 2.5]);
/// The significance of a secondary eclipse half a period later, and the chance of one from noise elsewhere.
const SECONDARY_SIGMAS: f64 = 4.0;
const SECONDARY_FALSE_ALARM: f64 = 1e-3;
/// The nights on each side that are compared with a transit's.
const NEARBY_NIGHTS: i32 = 30;
/// Eclipses of one series may differ by this share of their depth, beyond their noise.
const DEPTH_SCATTER: f64 = 0.3;

/// The chance that a search of noise gives a signal as unlikely as this one.
pub(super) fn false_alarm(snr: f64, spread: Spread, ephemeris: &Ephemeris, trials: &Trials) -> f64 {
    let z = spread.as_gaussian(snr).max(2.0);
    let duration = ephemeris.duration.max(trials.shortest_duration());
    let [shortest, longest] = trials.ends();
    let periods = 1.0 + trials.weighted_span / duration * (longest / shortest).ln();
    let phases = ephemeris.period.min(longest) / duration;
    let (usual, factors) = USUAL_DURATIONS;
    let is_unusual =
        !usual.contains(&(duration / central_duration(ephemeris.period, trials.density)));
    let rate = if trials.is_nightly {
        NIGHTLY_PEAK_RATE
    } else {
        PEAK_RATE
    };
    -(-rate * factors[usize::from(is_unusual)] * periods * phases * z * z * (-0.5 * z * z).exp())
        .exp_m1()
}

/// The same box at other phases, half a duration apart.
fn other_phases(ephemeris: Ephemeris) -> impl Iterator<Item = Ephemeris> {
    let count = (2.0 * ephemeris.period / ephemeris.duration).ceil();
    (1..count as usize).map(move |k| ephemeris.every(1.0, k as f64 / count))
}

/// The factor by which the noise is higher in this fold than in others: 1, unless the star varies at this period.
pub(super) fn coherence(
    quiet: &Filter,
    ephemeris: Ephemeris,
    profile: Profile,
    spread: Spread,
) -> f64 {
    let responses = other_phases(ephemeris).map(|own| quiet.folded(profile, own));
    let scores = Vec::from_iter(
        responses
            .filter(|own| own.weight > 0.0)
            .map(Response::score),
    );
    let own = Spread::of(&scores, 2.0);
    let factor = own.deviation / spread.deviation;
    let chance = 3.0 * (0.5 / own.freedom + 0.5 / spread.freedom).sqrt();
    if factor > 1.0 + chance { factor } else { 1.0 }
}

/// The same factor at these transits' times of night. Dusk and dawn have their own systematics, and a night's
/// level is hard to tell from a transit that fills the night or lies at its end.
pub(super) fn time_of_night(
    filter: &Filter,
    quiet: &Filter,
    ephemeris: Ephemeris,
    spread: Spread,
) -> f64 {
    let (mut variance, mut weight) = (0.0, 0.0);
    for (epoch, own) in filter.transits(Profile::Trapezoid, ephemeris) {
        let middle = ephemeris.every(1.0, epoch as f64).transit_time;
        let nights = (-NEARBY_NIGHTS..=NEARBY_NIGHTS).map(|night| {
            quiet.at(
                Profile::Trapezoid,
                middle + f64::from(night),
                ephemeris.duration,
            )
        });
        // One night at the usual scatter stands in, if there is no other.
        let usual = (own.weight * spread.deviation.powi(2), own.weight);
        let (squares, weights) = nights.fold(usual, |sum, night| {
            (sum.0 + night.filtered.powi(2), sum.1 + night.weight)
        });
        variance += own.weight * squares / weights;
        weight += own.weight;
    }
    (f64::sqrt(variance / weight) / spread.deviation).max(1.0)
}

/// The middle of the one transit that makes a signal, if the others are missing or far shallower.
pub(super) fn lone_transit(refiner: &Refiner<'_>, ephemeris: Ephemeris) -> Option<f64> {
    let spread = refiner.spreads.at(ephemeris.duration);
    let mut transits = Vec::from_iter(refiner.filter.transits(Profile::Box, ephemeris));
    transits.sort_by(|a, b| b.1.score().total_cmp(&a.1.score()));
    let (&(epoch, own), others) = transits.split_first()?;
    let amplitude = |response: Response| response.filtered / response.weight;
    let rest = others
        .iter()
        .fold(Response::default(), |sum, other| sum + other.1);
    let stands_out = || {
        let lead =
            (amplitude(own) - amplitude(rest)) / (own.weight.recip() + rest.weight.recip()).sqrt();
        amplitude(rest) < 0.5 * amplitude(own)
            && others[0].1.score() < 0.6 * own.score()
            && lead > 3.0 * spread.deviation
    };
    let is_event = spread.as_gaussian(own.score() / spread.deviation) > EVENT_SIGMAS;
    (is_event && (others.is_empty() || stands_out()))
        .then_some(ephemeris.transit_time + epoch as f64 * ephemeris.period)
}

/// A second eclipse in each orbit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Secondary {
    /// The share of the period by which it follows the transit.
    pub phase: f64,
    /// Its box's length.
    pub duration: f64,
    /// The mean dimming in that box.
    pub depth: f64,
    /// In the star's own noise.
    pub snr: f64,
}

impl Secondary {
    pub(super) fn ephemeris(&self, primary: &Ephemeris) -> Ephemeris {
        Ephemeris {
            duration: self.duration,
            ..primary.every(1.0, self.phase)
        }
    }

    /// The most significant one, if any is, in a filter that lacks the transits.
    pub(super) fn find(refiner: &Refiner<'_>, quiet: &Filter, primary: Ephemeris) -> Option<Self> {
        let Refiner {
            filter, spreads, ..
        } = *refiner;
        let of_length = |factor: f64| {
            let mut best: Option<Self> = None;
            let duration = factor * primary.duration;
            let (spread, base) = (
                spreads.at(duration),
                Ephemeris {
                    duration,
                    ..primary
                },
            );
            let deviation = spread.deviation * coherence(quiet, base, Profile::Box, spread);
            let opposite = (factor == 1.0).then(|| base.every(1.0, 0.5));
            for own in other_phases(base).chain(opposite) {
                let response = filter.folded(Profile::Box, own);
                let snr = response.score() / deviation;
                let z = spread.as_gaussian(snr);
                let trials = 3.0 * primary.period / primary.duration;
                let is_significant = z > SECONDARY_SIGMAS
                    && (Some(own) == opposite
                        || trials * z * (-0.5 * z * z).exp() < SECONDARY_FALSE_ALARM);
                let is_apart = primary.offset(own.transit_time).abs() > primary.duration + duration;
                if is_significant
                    && is_apart
                    && best.is_none_or(|best| snr > best.snr)
                    && recurs(filter, own, deviation)
                {
                    let phase = (own.transit_time - primary.transit_time) / primary.period;
                    best = Some(Self {
                        phase,
                        duration,
                        depth: response.depth(),
                        snr,
                    });
                }
            }
            best
        };
        let each = [0.5, 0.7, 1.0, 1.4, 2.0]
            .into_par_iter()
            .filter_map(of_length);
        each.max_by(|a, b| a.snr.total_cmp(&b.snr))
    }
}

/// Whether a dip is there in each orbit, unlike another planet's transit that falls at this phase once.
fn recurs(filter: &Filter, ephemeris: Ephemeris, deviation: f64) -> bool {
    let each = Vec::from_iter(
        filter
            .transits(Profile::Box, ephemeris)
            .map(|own| own.1.score() / deviation),
    );
    let together = (filter.folded(Profile::Box, ephemeris).score() / deviation).powi(2);
    let misfit = each.iter().map(|snr| snr * snr).sum::<f64>() - together;
    let freedom = each.len() as f64 - 1.0;
    freedom > 0.0
        && misfit < freedom + 3.0 * (2.0 * freedom).sqrt() + DEPTH_SCATTER.powi(2) * together
}
