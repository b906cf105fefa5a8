//! From a peak of the first pass to its best period, duration and harmonic.

use super::filter::{Filter, Profile, Spreads};
use super::trials::{LONGEST_DUTY, Trials};
use crate::vet::box_snr;
use crate::{Alias, Ephemeris, LightCurve};

/// The first and last steps of a climb, in durations.
const STEPS: (f64, f64) = (0.24, 0.025);
const MOST_ROUNDS: usize = 100;
/// Two SNRs closer than this share are those of the same points.
pub(super) const TIE: f64 = 1e-9;
/// A box with an SNR within this share of the best one's is as good.
const CLOSE: f64 = 0.005;
/// The ratios of a period that are listed, and those that a signal may move to.
const ALIASES: [[u32; 2]; 4] = [[1, 3], [1, 2], [2, 1], [3, 1]];
const HARMONICS: [[u32; 2]; 6] = [[1, 7], [1, 5], [1, 3], [1, 2], [2, 1], [3, 1]];

/// The SNR of any trapezoid in one star.
#[derive(Clone, Copy)]
pub(super) struct Refiner<'a> {
    pub filter: &'a Filter,
    pub spreads: &'a Spreads,
    pub trials: &'a Trials,
}

impl Refiner<'_> {
    pub fn snr(&self, ephemeris: Ephemeris) -> f64 {
        self.filter.folded(Profile::Trapezoid, ephemeris).score()
            / self.spreads.at(ephemeris.duration).deviation
    }

    fn epochs(&self, ephemeris: Ephemeris) -> Vec<i64> {
        self.filter
            .transits(Profile::Box, ephemeris)
            .map(|own| own.0)
            .collect()
    }

    /// A compass search: it moves all the transits, the first against the last, and their length, while that
    /// gains, and then halves its step.
    pub fn climb(&self, mut best: Ephemeris) -> (Ephemeris, f64) {
        let (mut snr, mut step) = (self.snr(best), STEPS.0);
        let epochs = self.epochs(best);
        let [first, last] =
            [epochs.first(), epochs.last()].map(|end| end.map_or(0.0, |&end| end as f64));
        let (middle, reach) = (0.5 * (first + last), 0.5 * (last - first));
        let longest = self
            .spreads
            .longest()
            .min(LONGEST_DUTY * best.period)
            .min(*self.trials.durations.end());
        let shortest = self.trials.shortest_duration().min(best.duration);
        for _ in 0..MOST_ROUNDS {
            let before = snr;
            for (axis, sign) in (0..3).flat_map(|axis| [(axis, step), (axis, -step)]) {
                let mut moved = best;
                match axis {
                    0 => moved.transit_time += sign * best.duration,
                    1 if reach > 0.0 => {
                        moved.period += sign * best.duration / reach;
                        moved.transit_time -= sign * best.duration / reach * middle;
                    }
                    1 => continue,
                    _ => {
                        moved.duration = (best.duration * sign.exp())
                            .min(longest.max(best.duration))
                            .max(shortest)
                    }
                }
                if axis != 1 || self.trials.allowed.contains(&moved.period) {
                    let own = self.snr(moved);
                    if own > snr {
                        (best, snr) = (moved, own);
                    }
                }
            }
            if snr == before {
                step /= 2.0;
            }
            if step < STEPS.1 {
                break;
            }
        }
        (best, snr)
    }

    /// Moves to a harmonic with a higher SNR, for as long as there is one.
    /// Then takes the longest period that has the same points in transit.
    pub fn best_harmonic(&self, mut best: Ephemeris) -> Ephemeris {
        let mut snr = self.snr(best);
        let is_fair = |own: &Ephemeris| {
            self.trials.allowed.contains(&own.period) && own.duration <= LONGEST_DUTY * own.period
        };
        while let Some((better, _)) = (HARMONICS
            .into_iter()
            .flat_map(|ratio| places(best, ratio))
            .filter(is_fair))
        .map(|own| (own, self.snr(own)))
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .filter(|own| own.1 > snr.abs() * (1.0 + TIE))
        {
            (best, snr) = self.climb(better);
        }

        let epochs = self.epochs(best);
        let spacing = epochs
            .windows(2)
            .fold(0, |common, pair| common_divisor(common, pair[1] - pair[0]));
        let multiples = (2..=spacing)
            .rev()
            .filter(|multiple| spacing % multiple == 0);
        let mut longer = multiples.map(|multiple| best.every(multiple as f64, epochs[0] as f64));
        longer
            .find(|longer| self.trials.allowed.contains(&longer.period))
            .unwrap_or(best)
    }
}

/// The same box at p/q times its period, in each place that keeps one of its transits.
fn places(base: Ephemeris, [p, q]: [u32; 2]) -> impl Iterator<Item = Ephemeris> {
    (0..p).map(move |shift| base.every(f64::from(p) / f64::from(q), shift.into()))
}

/// The SNR at a third, half, twice and three times the period.
pub(super) fn aliases(curve: &LightCurve, base: &Ephemeris) -> Vec<Alias> {
    let snr = box_snr(curve);
    let alias = |ratio| {
        let own = places(*base, ratio)
            .filter(|own| own.period > base.duration)
            .map(|own| Alias {
                ratio,
                period: own.period,
                snr: snr(&own),
            });
        own.max_by(|a, b| a.snr.total_cmp(&b.snr))
    };
    ALIASES.into_iter().filter_map(alias).collect()
}

/// The best box at these times, from a third of this duration to all of it. The SNR is so flat about its
/// maximum that noise would set the length, so it is the longest that comes close. Of the durations that hold the same
/// points, it has the middle one.
pub(super) fn best_box(curve: &LightCurve, around: Ephemeris, trials: &Trials) -> Ephemeris {
    let longest = around.duration.min(0.9 * around.period);
    let rows = around
        .rows(&curve.time, 0.5 * longest)
        .flat_map(|own| own.1);
    let mut points =
        Vec::from_iter(rows.map(|row| (2.0 * around.offset(curve.time[row]).abs(), row)));
    points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut dip, mut weight, mut boxes) = (0.0, 0.0, Vec::new());
    for (place, &(length, row)) in points.iter().enumerate() {
        let own = (curve.error_at(0) / curve.error_at(row)).powi(2);
        dip -= own * curve.flux[row];
        weight += own;
        let next = points.get(place + 1).map_or(longest, |next| next.0);
        if next > length && 3.0 * next > longest {
            boxes.push((
                dip / weight.sqrt(),
                0.5 * (length.max(longest / 3.0) + next),
            ));
        }
    }
    let top = boxes
        .iter()
        .map(|own| own.0)
        .fold(f64::NEG_INFINITY, f64::max);
    let best = boxes
        .iter()
        .rfind(|own| own.0 >= top - CLOSE * top.abs())
        .map_or(longest, |own| own.1);
    let duration = best.clamp(*trials.durations.start(), *trials.durations.end());
    Ephemeris { duration, ..around }
}

fn common_divisor(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
