//! The highest peaks of a spectrum that arrives in runs, and what they may be aliases of.

use crate::{Chance, Grid};
use serde::Serialize;
use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

/// Sidereal days in a solar day: nightly observing repeats at both rates.
const SIDEREAL: f64 = 1.002_737_909;
const MOST_ALIAS_CYCLES: u32 = 4;
/// Maxima closer than this many peak widths are one peak, split by rounding.
const SAME_PEAK: f64 = 0.02;
/// The most peaks that are refined in the search for the best.
const MOST_CANDIDATES: usize = 64;
/// Allows for peaks that are narrower than a sinusoid's, as near ill-conditioned frequencies.
const MARGIN: f64 = 0.97;
/// A fit to this many points can have peaks twice as narrow, since its normal matrix changes too.
const FEW_POINTS: f64 = 25.0;
/// So many of the highest peaks are compared with their harmonics, if they have this share of a strong
/// one's power. A sinusoid can fit an alias of a sawtooth better than the sawtooth itself.
const SHAPED_PEAKS: usize = 8;
const SHAPED_SHARE: f64 = 0.6;
const STRONG_POWER: f64 = 0.2;
/// The error of a parabola's top is under this share of what a step can miss.
const PARABOLA_ERROR: f64 = 0.4;

/// A local maximum of the power.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Peak {
    /// The place of its frequency in the grid.
    pub index: usize,
    /// In cycles per unit of time.
    pub frequency: f64,
    /// 1 / `frequency`
    pub period: f64,
    /// In the periodogram's normalisation.
    pub power: f64,
    /// The top of the parabola through the peak and its neighbours.
    pub refined_frequency: f64,
    /// |f − 1| and f + 1: with times in days, the frequencies that nightly data confuse with it.
    pub aliases: [f64; 2],
    /// The place of a better peak that differs from it, or from its mirror image, by whole cycles a day.
    /// The solution's peak is better than any, and the others go by their powers.
    pub alias_of: Option<usize>,
    /// Whether it is such an alias of the solution.
    pub alias_of_solution: bool,
    /// Whether it lies at whole cycles a day, where drifts and the night's own rhythm show.
    pub whole_cycles_per_day: bool,
    /// The chance that noise made it.
    #[serde(flatten)]
    pub chance: Chance,
}

/// A peak's rank on the grid, and the standard powers before it, at it and after it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Summit {
    pub rank: usize,
    pub powers: [f64; 3],
}

/// Keeps the highest local maxima of runs of powers, given in order of frequency.
pub(crate) struct Summits<'a> {
    grid: &'a Grid,
    wanted: usize,
    /// Any other maximum with this share of the highest power is kept too: it may be higher between steps.
    candidate_share: f64,
    /// Frequencies at which no maximum is wanted.
    pub barred: &'a [Range<f64>],
    /// Whether only the highest power is read, and not its neighbours.
    pub wants_only_the_highest: bool,
    separation: f64,
    /// Highest first; of equals, the lowest frequency.
    pub best: Vec<Summit>,
    /// The rank after the last run, and the two powers before it: NaN if unknown.
    next: usize,
    recent: [f64; 2],
}

impl<'a> Summits<'a> {
    /// `width` is that of a peak, in frequency. Candidates are kept if the peaks are `to_refine`, on so many points.
    pub fn new(grid: &'a Grid, wanted: usize, width: f64, to_refine: Option<usize>) -> Self {
        // The narrowest peak, of points at the two ends of the span, falls as cos² of the offset.
        let share = |points: usize| {
            let narrowing = 1.0 + FEW_POINTS / points as f64;
            MARGIN
                * (FRAC_PI_2 * (narrowing * grid.step() / width).min(1.0))
                    .cos()
                    .powi(2)
        };
        Self {
            grid,
            wanted,
            candidate_share: to_refine.map_or(1.0, share),
            barred: &[],
            wants_only_the_highest: false,
            separation: if wanted > 1 || to_refine.is_some() {
                SAME_PEAK * width
            } else {
                0.0
            },
            best: Vec::new(),
            next: 0,
            recent: [f64::NAN, f64::NEG_INFINITY],
        }
    }

    /// The power that a further peak must exceed.
    fn bar(&self) -> f64 {
        self.bar_over(|place| self.best.get(place).map(|summit| summit.powers[1]))
    }

    /// The same over any maxima, given by their places from the highest.
    fn bar_over(&self, power: impl Fn(usize) -> Option<f64>) -> f64 {
        let at = |place| power(place).unwrap_or(f64::NEG_INFINITY);
        let of_candidates = at(MOST_CANDIDATES - 1).max(self.candidate_share * at(0).max(0.0));
        let of_shaped = at(SHAPED_PEAKS - 1).max(SHAPED_SHARE * at(0).max(STRONG_POWER));
        let bar = at(self.wanted - 1).min(of_candidates);
        if self.candidate_share < 1.0 {
            bar.min(of_shaped)
        } else {
            bar
        }
    }

    fn is_barred(&self, ranks: Range<usize>) -> bool {
        let overlaps = |barred: &Range<f64>| {
            self.grid.ranked(ranks.start) < barred.end
                && barred.start <= self.grid.ranked(ranks.end - 1)
        };
        self.barred.iter().any(overlaps)
    }

    pub fn take(&mut self, first: usize, powers: &[f64]) {
        let [mut before, mut top] = if first == self.next {
            self.recent
        } else {
            [f64::NAN; 2]
        };
        self.next = first + powers.len();
        let end = (self.next == self.grid.count()).then_some(&f64::NEG_INFINITY);
        let mut bar = self.bar();
        powers
            .iter()
            .chain(end)
            .enumerate()
            .for_each(|(offset, &after)| {
                if top > bar && top > before && top >= after {
                    self.insert(Summit {
                        rank: first + offset - 1,
                        powers: [before, top, after],
                    });
                    bar = self.bar();
                }
                (before, top) = (top, after);
            });
        self.recent = [before, top];
    }

    /// The same, given a bound on each segment of so many powers. Most are then not looked into.
    pub fn take_below(&mut self, first: usize, powers: &[f64], segment: usize, bounds: &[f64]) {
        let mut bar = self.bar();
        for (first, (run, &bound)) in (first..)
            .step_by(segment)
            .zip(powers.chunks(segment).zip(bounds))
        {
            match run {
                &[.., before, last] if bound <= bar && self.recent[1] <= bar => {
                    (self.next, self.recent) = (first + run.len(), [before, last]);
                }
                _ => {
                    self.take(first, run);
                    bar = self.bar();
                }
            }
        }
    }

    /// Takes the powers at some rising ranks, in place of all. They hold the wanted peaks and their neighbours.
    pub fn take_some(&mut self, ranks: &[usize], powers: &[f64]) {
        if self.wants_only_the_highest {
            let highest = ranks.iter().zip(powers).max_by(|a, b| a.1.total_cmp(b.1));
            self.best.extend(highest.map(|(&rank, &power)| Summit {
                rank,
                powers: [power; 3],
            }));
            return;
        }
        let mut first = 0;
        for run in ranks.chunk_by(|a, b| a + 1 == *b) {
            self.take(run[0], &powers[first..first + run.len()]);
            first += run.len();
        }
    }

    fn insert(&mut self, summit: Summit) {
        if self.is_barred(summit.rank..summit.rank + 1) {
            return;
        }
        let is_near = |other: &Summit| {
            self.grid.ranked(summit.rank) - self.grid.ranked(other.rank) < self.separation
        };
        if let Some(twin) = self.best.iter().position(is_near) {
            if self.best[twin].powers[1] >= summit.powers[1] {
                return;
            }
            self.best.remove(twin);
        }
        let place = self
            .best
            .partition_point(|other| other.powers[1] >= summit.powers[1]);
        self.best.insert(place, summit);
        self.best.truncate(self.wanted.max(MOST_CANDIDATES));
        let bar = self.bar();
        self.best.truncate(
            self.best
                .partition_point(|other| other.powers[1] > bar)
                .max(self.wanted),
        );
    }

    /// A power that the wanted peaks reach, from the maxima of segments of so many steps from rank `first`.
    pub fn bar_from(&self, first: usize, maxima: &[f64], segment: usize) -> f64 {
        // A segment that tops its neighbours has a peak of that height, unless it is so narrow
        // that the peak may be merged with another.
        let (mut sure, mut least) = (Vec::new(), f64::NEG_INFINITY);
        if self.grid.step() * segment as f64 > self.separation
            && self.grid.unevenness() < self.grid.step()
        {
            for (before, window) in maxima[..maxima.len() - 1].windows(3).enumerate() {
                if window[1] > least
                    && window[1] > window[0]
                    && window[1] >= window[2]
                    && window[1] <= 1.0
                    && !self
                        .is_barred(first + (before + 1) * segment..first + (before + 2) * segment)
                {
                    sure.insert(sure.partition_point(|&other| other >= window[1]), window[1]);
                    sure.truncate(self.wanted.max(MOST_CANDIDATES));
                    least = self.bar_over(|place| sure.get(place).copied());
                }
            }
        }
        least.max(self.bar())
    }

    /// The same segments' numbers, if they must be looked into: those that could hold a wanted peak or a
    /// power above 1, the first and the last, and the neighbours of all those.
    pub fn segments_needed(&self, first: usize, maxima: &[f64], segment: usize) -> Vec<usize> {
        let bar = self.bar_from(first, maxima, segment);
        let (last, mut needed) = (maxima.len() - 1, vec![0]);
        for number in (0..=last).filter(|&number| maxima[number] >= bar) {
            needed.extend(
                number.saturating_sub(1).max(needed[needed.len() - 1] + 1)..=last.min(number + 1),
            );
        }
        needed.extend((needed[needed.len() - 1] < last).then_some(last));
        needed
    }

    /// The place and the refined frequency of each maximum that may be the highest between steps.
    pub fn candidates(&self) -> Vec<(usize, f64)> {
        let tops = Vec::from_iter(
            self.best
                .iter()
                .take(MOST_CANDIDATES)
                .map(|summit| self.parabola_top(summit)),
        );
        let highest = tops.iter().fold(0.0, |highest, top| top.1.max(highest));
        let least = highest.min(1.0) * (1.0 - PARABOLA_ERROR * (1.0 - self.candidate_share));
        let is_at_an_end = |place: usize| self.best[place].powers.contains(&f64::NEG_INFINITY);
        let may_be_highest = |&(place, (_, power)): &(usize, (f64, f64))| {
            power >= least || (is_at_an_end(place) && power >= self.candidate_share * highest)
        };
        let candidates = tops.into_iter().enumerate().filter(may_be_highest);
        candidates
            .map(|(place, (frequency, _))| (place, frequency))
            .collect()
    }

    /// The same of the maxima that may fit best once they have harmonics.
    pub fn to_shape(&self) -> Vec<(usize, f64)> {
        let highest = self.best.first().map_or(0.0, |summit| summit.powers[1]);
        let is_strong =
            |summit: &&Summit| highest > STRONG_POWER && summit.powers[1] > SHAPED_SHARE * highest;
        let strong = self.best.iter().take(SHAPED_PEAKS).take_while(is_strong);
        strong
            .map(|summit| self.parabola_top(summit).0)
            .enumerate()
            .collect()
    }

    /// The wanted ones, without their chances. `normalise` turns a standard power into the one reported.
    /// `solution` has the frequency of that, and the place of its peak.
    pub fn peaks(
        &self,
        span: f64,
        normalise: impl Fn(f64) -> f64,
        solution: Option<(f64, Option<usize>)>,
    ) -> Vec<Peak> {
        let frequencies = self
            .best
            .iter()
            .take(self.wanted)
            .map(|summit| self.grid.ranked(summit.rank));
        let frequencies = Vec::from_iter(frequencies);
        let best = solution.and_then(|solution| solution.1);
        let peak = |(place, (summit, &frequency)): (usize, (&Summit, &f64))| {
            let is_alias = |better: f64| {
                best != Some(place)
                    && (is_daily(frequency - better, span) || is_daily(frequency + better, span))
            };
            Peak {
                index: self.grid.index(summit.rank),
                frequency,
                period: 1.0 / frequency,
                power: normalise(summit.powers[1]),
                refined_frequency: self.parabola_top(summit).0,
                aliases: [(frequency - 1.0).abs(), frequency + 1.0],
                alias_of: best
                    .into_iter()
                    .chain(0..place)
                    .find(|&better| is_alias(frequencies[better])),
                alias_of_solution: solution.is_some_and(|solution| is_alias(solution.0)),
                whole_cycles_per_day: is_daily(frequency, span),
                chance: Chance::default(),
            }
        };
        self.best
            .iter()
            .zip(&frequencies)
            .enumerate()
            .map(peak)
            .collect()
    }

    /// The frequency and the power at the top of the parabola through a maximum and its neighbours.
    fn parabola_top(
        &self,
        &Summit {
            rank,
            powers: [before, top, after],
        }: &Summit,
    ) -> (f64, f64) {
        let frequency = self.grid.ranked(rank);
        if rank == 0 || rank + 1 == self.grid.count() {
            return (frequency, top);
        }
        let left = frequency - self.grid.ranked(rank - 1);
        let right = self.grid.ranked(rank + 1) - frequency;
        let (rise, fall) = ((top - before) * right, (top - after) * left);
        let shift = 0.5 * (rise * right - fall * left) / (rise + fall);
        let gain = (rise + fall) / (left + right) * (shift / left) * (shift / right);
        if gain.is_finite() {
            (frequency + shift, top + gain)
        } else {
            (frequency, top)
        }
    }
}

/// Whether a frequency is, to within half a peak's width, a few whole cycles a solar or sidereal day.
/// Under ten days of data cannot tell.
fn is_daily(frequency: f64, span: f64) -> bool {
    let is_near = |rate: f64| {
        (1..=MOST_ALIAS_CYCLES)
            .any(|cycles| (frequency.abs() - f64::from(cycles) * rate).abs() * span <= 0.5)
    };
    span >= 10.0 && (is_near(1.0) || is_near(SIDEREAL))
}
