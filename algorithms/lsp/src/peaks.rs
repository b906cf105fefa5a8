//! The highest peaks of a spectrum that arrives in runs, and what they may be aliases of.

use crate::Grid;
use serde::Serialize;

/// Sidereal days in a solar day: nightly observing repeats at both rates.
const SIDEREAL: f64 = 1.002_737_909;
const MOST_ALIAS_CYCLES: u32 = 4;
/// Maxima closer than this many peak widths are one peak, split by rounding.
const SAME_PEAK: f64 = 0.02;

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
    /// The rank of a higher peak that differs from it, or from its mirror image, by whole cycles a day.
    pub alias_of: Option<usize>,
    /// Whether it lies at whole cycles a day, where drifts and the night's own rhythm show.
    pub whole_cycles_per_day: bool,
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
    separation: f64,
    /// Highest first; of equals, the lowest frequency.
    pub best: Vec<Summit>,
    /// The rank after the last run, and the two powers before it: NaN if unknown.
    next: usize,
    recent: [f64; 2],
}

impl<'a> Summits<'a> {
    /// `width` is that of a peak, in frequency.
    pub fn new(grid: &'a Grid, wanted: usize, width: f64) -> Self {
        let separation = if wanted > 1 { SAME_PEAK * width } else { 0.0 };
        Self {
            grid,
            wanted,
            separation,
            best: Vec::new(),
            next: 0,
            recent: [f64::NAN, f64::NEG_INFINITY],
        }
    }

    /// The power that a further peak must exceed.
    fn bar(&self) -> f64 {
        self.best
            .get(self.wanted - 1)
            .map_or(f64::NEG_INFINITY, |summit| summit.powers[1])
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

    fn insert(&mut self, summit: Summit) {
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
        self.best.truncate(self.wanted);
    }

    /// Of `segment` powers each, with these maxima, the segments to look into: those that could hold
    /// a wanted peak or a power above 1, the first and the last, and the neighbours of all those.
    pub fn segments_needed(&self, maxima: &[f64], segment: usize) -> Vec<usize> {
        // A segment that tops its neighbours has a peak of that height, unless it is so narrow
        // that the peak may be merged with another.
        let mut sure = Vec::new();
        if self.grid.step() * segment as f64 > self.separation
            && self.grid.unevenness() < self.grid.step()
        {
            let mut least = f64::NEG_INFINITY;
            for window in maxima[..maxima.len() - 1].windows(3) {
                if window[1] > least
                    && window[1] > window[0]
                    && window[1] >= window[2]
                    && window[1] <= 1.0
                {
                    sure.insert(sure.partition_point(|&other| other >= window[1]), window[1]);
                    sure.truncate(self.wanted);
                    least = sure.get(self.wanted - 1).copied().unwrap_or(least);
                }
            }
        }
        let bar = sure
            .get(self.wanted - 1)
            .copied()
            .unwrap_or(f64::NEG_INFINITY)
            .max(self.bar());
        let (last, mut needed) = (maxima.len() - 1, vec![0]);
        for number in (0..=last).filter(|&number| maxima[number] >= bar) {
            needed.extend(
                number.saturating_sub(1).max(needed[needed.len() - 1] + 1)..=last.min(number + 1),
            );
        }
        needed.extend((needed[needed.len() - 1] < last).then_some(last));
        needed
    }

    /// `normalise` turns a standard power into the one reported.
    pub fn peaks(&self, span: f64, normalise: impl Fn(f64) -> f64) -> Vec<Peak> {
        let mut peaks: Vec<Peak> = Vec::new();
        for summit in &self.best {
            let frequency = self.grid.ranked(summit.rank);
            let is_alias = |higher: &Peak| {
                is_daily(frequency - higher.frequency, span)
                    || is_daily(frequency + higher.frequency, span)
            };
            peaks.push(Peak {
                index: self.grid.index(summit.rank),
                frequency,
                period: 1.0 / frequency,
                power: normalise(summit.powers[1]),
                refined_frequency: self.refine(summit),
                aliases: [(frequency - 1.0).abs(), frequency + 1.0],
                alias_of: peaks.iter().position(is_alias),
                whole_cycles_per_day: is_daily(frequency, span),
            });
        }
        peaks
    }

    fn refine(
        &self,
        &Summit {
            rank,
            powers: [before, top, after],
        }: &Summit,
    ) -> f64 {
        let frequency = self.grid.ranked(rank);
        if rank == 0 || rank + 1 == self.grid.count() {
            return frequency;
        }
        let left = frequency - self.grid.ranked(rank - 1);
        let right = self.grid.ranked(rank + 1) - frequency;
        let (rise, fall) = ((top - before) * right, (top - after) * left);
        let shift = 0.5 * (rise * right - fall * left) / (rise + fall);
        if shift.is_finite() {
            frequency + shift
        } else {
            frequency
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
