//! What must not pull on a trend: outliers, single dips, flares, and ramps beside gaps.

use super::clean::Joined;
use super::filter::{Filter, Profile, Response, Spread, Spreads};
use super::sampling::Bins;
use crate::noise::Noise;
use crate::window::{SlidingWindow, upper_quantile};
use rayon::prelude::*;
use scicube_core::statistics::robust_scatter;
use std::ops::Range;

/// A point this many standard deviations from the trend is an outlier.
pub(super) const OUTLIER_SIGMAS: f64 = 4.0;
/// A low point is alone if its neighbours, up to so many days away, have under this share of its depth.
const LONE: (f64, f64) = (0.03, 0.25);
/// Lone points are transits if they recur so often.
const LEAST_RECURRENCES: usize = 4;
/// The significance of a single dip or flare, and of a ramp, which is only looked for beside a gap.
pub(super) const EVENT_SIGMAS: f64 = 5.0;
const RAMP_SIGMAS: f64 = 3.5;
/// In days. A longer brightening is no flare, and a longer ramp is unusual.
const LONGEST_FAULT: f64 = 0.3;
/// The filter rings beside an event. A true one shows this much in the plain flux too.
const PLAIN_SIGMAS: f64 = 1.5;
/// A trend rings too, round an event that it was fitted to. So weaker ones wait until that is left out.
const RINGING: f64 = 0.35;
/// The running medians that tell deep dips before there is a trend, in days.
const MEDIAN_WINDOWS: [f64; 2] = [1.0, 4.0];
/// Such a dip is so many times the brightest 2% of the star's variations: 4.5σ, in Gaussian noise.
const ASYMMETRY: f64 = 2.2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Dip,
    Flare,
    Ramp,
}

/// A box that stands out by itself.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub kind: Kind,
    pub time: f64,
    pub duration: f64,
    /// Negative for a brightening.
    pub snr: f64,
}

impl Event {
    /// The rows that it affects: a flare decays, and a ramp settles, well after their boxes.
    pub fn rows(&self, time: &[f64]) -> Range<usize> {
        let [before, after] = match self.kind {
            Kind::Dip => [1.0, 1.0],
            Kind::Flare => [0.75, 2.5],
            Kind::Ramp => [(1.0 + 1.5 * LONGEST_FAULT / self.duration).min(2.5); 2],
        };
        let place =
            |offset: f64| time.partition_point(|&own| own < self.time + offset * self.duration);
        place(-before)..place(after)
    }
}

/// The events in a curve, strongest first. `is_known` tells the rows that its trend was not fitted to.
///
/// A trend strays where it has no points, which would confirm any event. So each must also show in
/// `unspared`, whose trend was fitted through them all.
pub(super) fn find(
    star: &Joined,
    [filter, unspared]: [&Filter; 2],
    spreads: &Spreads,
    noise: Noise,
    is_known: &[bool],
) -> Vec<Event> {
    let time = &star.curve.time;
    let stretches = star
        .sampling
        .stretches
        .iter()
        .filter(|_| star.sampling.night.is_none());
    let edges = Vec::from_iter(stretches.flat_map(|rows| [time[rows.start], time[rows.end - 1]]));
    let of_duration = |&(duration, spread): &(f64, Spread)| {
        let mut found = Vec::new();
        let red = noise.variance * (2.0 * noise.timescale / duration).min(1.0);
        for (middle, response) in filter.slide(Profile::Box, duration) {
            if response.filtered.powi(2)
                < (RAMP_SIGMAS * spread.deviation).powi(2) * response.weight
            {
                continue;
            }
            let [own, through] =
                [response, unspared.at(Profile::Box, middle, duration)].map(Response::score);
            let snr =
                own.abs().min(through * own.signum()).max(0.0).copysign(own) / spread.deviation;
            // With no level on one side, a dip cannot be told from a ramp.
            let reach = 0.7 * duration + star.sampling.cadence.min(0.02);
            let edge = edges.get(edges.partition_point(|&edge| edge < middle - reach));
            let (kind, time, length, least) = match edge.filter(|&&edge| edge < middle + reach) {
                Some(&edge) => {
                    let inside = (edge - middle).abs() + 0.5 * duration;
                    // A ramp is deepest at the gap. A transit near one is not.
                    let peaks_there = |own: &&Filter| {
                        own.at(Profile::Box, edge, 0.7 * inside).depth()
                            / own.at(Profile::Box, middle, duration).depth()
                            > 0.7
                    };
                    if ![filter, unspared].iter().all(peaks_there) {
                        continue;
                    }
                    (
                        Kind::Ramp,
                        edge,
                        inside,
                        if inside < LONGEST_FAULT {
                            RAMP_SIGMAS
                        } else {
                            EVENT_SIGMAS
                        },
                    )
                }
                _ if snr > 0.0 => (Kind::Dip, middle, duration, EVENT_SIGMAS),
                _ if duration < LONGEST_FAULT => (Kind::Flare, middle, duration, EVENT_SIGMAS),
                _ => continue,
            };
            let plain =
                response.depth() * snr.signum() / (noise.white / response.weight + red).sqrt();
            if spread.as_gaussian(snr.abs()) > least && plain > PLAIN_SIGMAS {
                found.push((
                    Event {
                        kind,
                        time,
                        duration: length,
                        snr,
                    },
                    middle,
                    duration,
                ));
            }
        }
        found
    };
    let mut found: Vec<_> = spreads.0.par_iter().flat_map_iter(of_duration).collect();
    found.sort_by(|a, b| b.0.snr.abs().total_cmp(&a.0.snr.abs()));

    let (mut events, mut is_taken, mut strongest_new) = (Vec::new(), vec![false; time.len()], 0.0);
    for (event, middle, duration) in found {
        let place = |side: f64| time.partition_point(|&own| own < middle + side * duration);
        let core = place(-0.5)..place(0.5);
        let is_new = 2 * is_known[core.clone()]
            .iter()
            .filter(|&&known| known)
            .count()
            < core.len();
        if is_taken[core].contains(&true) || is_new && event.snr.abs() < RINGING * strongest_new {
            continue;
        }
        if is_new {
            strongest_new = event.snr.abs().max(strongest_new);
        }
        is_taken[event.rows(time)].fill(true);
        events.push(event);
    }
    events
}

/// The rows in dips so deep that they would spoil the choice of a trend. Spots do not count, since they
/// brighten a star about as much as they dim it.
pub(super) fn deep_dips(star: &Joined, is_masked: &[bool]) -> Vec<bool> {
    let bins = Bins::new(star, is_masked);
    let mut is_left_out = is_masked.to_vec();
    for window in MEDIAN_WINDOWS {
        let mut excess = Vec::with_capacity(bins.time.len());
        for own in &bins.stretches {
            let (time, flux) = (&bins.time[own.clone()], &bins.flux[own.clone()]);
            let (mut sliding, mut near) = (SlidingWindow::new(flux), 0..0);
            for (bin, middle) in time.iter().enumerate() {
                near.start += time[near.start..]
                    .iter()
                    .take_while(|&&own| own < middle - 0.5 * window)
                    .count();
                near.end += time[near.end..]
                    .iter()
                    .take_while(|&&own| own <= middle + 0.5 * window)
                    .count();
                sliding.move_to(near.clone());
                excess.push((flux[bin] - sliding.median()) * bins.weight[own.start + bin].sqrt());
            }
        }
        let Some(brightest) = upper_quantile(excess.clone(), 50) else {
            break;
        };
        let limit = ASYMMETRY * brightest.max(2.0);
        let mut first = 0;
        for run in excess.chunk_by(|a, b| (*a < -0.3 * limit) == (*b < -0.3 * limit)) {
            if run.iter().any(|&own| own < -limit) {
                let [start, end] = [bins.time[first], bins.time[first + run.len() - 1]];
                let duration = 0.75 * (end - start) + 0.02;
                let dip = Event {
                    kind: Kind::Dip,
                    time: 0.5 * (start + end),
                    duration,
                    snr: 0.0,
                };
                is_left_out[dip.rows(&star.curve.time)].fill(true);
            }
            first += run.len();
        }
    }
    is_left_out
}

/// What a row of a flattened curve is good for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quality {
    Good,
    /// Low by itself, and not one of a periodic series.
    Lone,
    /// A cosmic ray, or the peak of a flare.
    High,
    /// In a flare or a ramp, or with no trend.
    Spoilt,
}

/// The quality of each point by itself, and the scatter of all in units of their errors. As in [`find`],
/// a high point must also be high in the `unspared` flux.
pub(super) fn outliers(
    star: &Joined,
    [flux, unspared]: [&[f64]; 2],
    is_left_out: &[bool],
) -> (Vec<Quality>, f64) {
    let time = &star.curve.time;
    let excess = Vec::from_iter(
        flux.iter()
            .zip(&star.weight)
            .map(|(flux, weight)| flux * weight.sqrt()),
    );
    let usual = excess
        .iter()
        .zip(is_left_out)
        .filter(|own| !own.1 && own.0.is_finite());
    // The weights already follow the white noise, and that is the least that there can be.
    let scatter = robust_scatter(usual.map(|own| *own.0).collect()).max(0.9);
    let is_lone = |row: usize| {
        let beside = [row.wrapping_sub(1), row + 1].into_iter();
        let mut near = beside
            .filter(|&other| {
                time.get(other)
                    .is_some_and(|own| (own - time[row]).abs() < LONE.0)
            })
            .peekable();
        near.peek().is_some() && near.all(|other| flux[other] > LONE.1 * flux[row])
    };
    let quality = |(row, &excess): (usize, &f64)| match excess / scatter {
        sigmas if !sigmas.is_finite() => Quality::Spoilt,
        sigmas
            if sigmas.min(unspared[row] * star.weight[row].sqrt() / scatter) > OUTLIER_SIGMAS =>
        {
            Quality::High
        }
        sigmas if sigmas < -OUTLIER_SIGMAS && is_lone(row) => Quality::Lone,
        _ => Quality::Good,
    };
    let mut qualities = Vec::from_iter(excess.iter().enumerate().map(quality));
    let lone = Vec::from_iter((0..time.len()).filter(|&row| qualities[row] == Quality::Lone));
    if recur(
        Vec::from_iter(lone.windows(2).map(|pair| time[pair[1]] - time[pair[0]])),
        star.sampling.cadence,
    ) {
        lone.into_iter()
            .for_each(|row| qualities[row] = Quality::Good);
    }
    (qualities, scatter)
}

/// Whether most of these intervals are multiples of one, as between transits that are shorter than an exposure.
fn recur(mut intervals: Vec<f64>, cadence: f64) -> bool {
    if intervals.len() < LEAST_RECURRENCES {
        return false;
    }
    intervals.sort_by(f64::total_cmp);
    let period = intervals[intervals.len() / 3];
    let fits = |interval: &&f64| {
        let cycles = (*interval / period).round().clamp(1.0, 3.0);
        (*interval - cycles * period).abs() <= (0.5 + cycles) * cadence
    };
    period > 20.0 * cadence && 10 * intervals.iter().filter(fits).count() >= 7 * intervals.len()
}
