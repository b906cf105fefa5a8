//! Trial periods and durations.

use crate::limits::{check_density, check_oversampling, check_periods};
use scicube_core::{Error, Result, check_positive};
use serde::{Deserialize, Serialize};

/// The periods to try, and the durations to try at each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grid {
    /// In any order.
    pub periods: Vec<f64>,
    /// Each shorter than every period. Of equally good boxes, the earlier duration here wins.
    pub durations: Vec<f64>,
}

/// The least and the greatest of values that are not negative, in several chains that a CPU runs side by side.
pub(crate) fn range(values: &[f64]) -> (f64, f64) {
    let less = |a: f64, b: f64| if b < a { b } else { a };
    let more = |a: f64, b: f64| if b > a { b } else { a };
    let (blocks, rest) = values.as_chunks::<8>();
    let (mut least, mut most) = ([f64::INFINITY; 8], [0.0; 8]);
    for block in blocks {
        least = std::array::from_fn(|lane| less(least[lane], block[lane]));
        most = std::array::from_fn(|lane| more(most[lane], block[lane]));
    }
    (
        least.iter().chain(rest).copied().fold(f64::INFINITY, less),
        most.iter().chain(rest).copied().fold(0.0, more),
    )
}

impl Grid {
    /// A grid.
    pub fn new(periods: Vec<f64>, durations: Vec<f64>) -> Self {
        Self { periods, durations }
    }

    pub(crate) fn period_range(&self) -> (f64, f64) {
        range(&self.periods)
    }

    pub(crate) fn shortest_duration(&self) -> f64 {
        range(&self.durations).0
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_durations(&self.durations)?;
        if self.periods.is_empty() {
            return Err(Error::input("there are no periods to try"));
        }
        check_periods(self.periods.len() as f64)?;
        self.periods
            .iter()
            .try_for_each(|&period| check_positive("a period", period))?;
        let (longest, shortest) = (range(&self.durations).1, self.period_range().0);
        if longest >= shortest {
            return Err(Error::input(format!(
                "the longest duration, {longest}, must be shorter than the shortest period, {shortest}"
            )));
        }
        Ok(())
    }
}

fn check_durations(durations: &[f64]) -> Result<()> {
    if durations.is_empty() {
        return Err(Error::input("there are no durations to try"));
    }
    durations
        .iter()
        .try_for_each(|&duration| check_positive("a duration", duration))
}

fn check_range(shortest: f64, longest: f64, span: f64) -> Result<()> {
    check_positive("the shortest period", shortest)?;
    check_positive("the longest period", longest)?;
    if shortest > longest {
        return Err(Error::input(format!(
            "the shortest period, {shortest}, is above the longest, {longest} (the light curve spans {span:.6})"
        )));
    }
    Ok(())
}

/// astropy's `autoperiod`: even steps in frequency. Its size grows as the span squared.
#[derive(Clone, Debug, PartialEq)]
pub struct Automatic {
    /// By default, twice the longest duration.
    pub min_period: Option<f64>,
    /// By default, the span divided by `min_transits` − 1.
    pub max_period: Option<f64>,
    /// 3 by default.
    pub min_transits: usize,
    /// The step in frequency is this times the shortest duration over the span squared; 1 by default.
    pub frequency_factor: f64,
}

impl Default for Automatic {
    fn default() -> Self {
        Self {
            min_period: None,
            max_period: None,
            min_transits: 3,
            frequency_factor: 1.0,
        }
    }
}

impl Automatic {
    /// The periods, in rising order, for a light curve that spans `span`.
    pub fn periods(&self, span: f64, durations: &[f64]) -> Result<Vec<f64>> {
        check_positive("the span", span)?;
        check_positive("the frequency factor", self.frequency_factor)?;
        check_durations(durations)?;
        if self.min_transits < 2 {
            return Err(Error::input(
                "the least number of transits must be 2 or more",
            ));
        }
        let (shortest_duration, longest_duration) = range(durations);
        let shortest = self.min_period.unwrap_or(2.0 * longest_duration);
        let longest = self
            .max_period
            .unwrap_or(span / (self.min_transits - 1) as f64);
        check_range(shortest, longest, span)?;
        let step = self.frequency_factor * shortest_duration / (span * span);
        let count = ((1.0 / shortest - 1.0 / longest) / step).round_ties_even() + 1.0;
        check_periods(count)?;
        // Rounding the count up can take the last frequency to zero or below.
        let frequencies = (0..count as usize).map(|k| 1.0 / shortest - k as f64 * step);
        Ok(frequencies
            .filter(|&frequency| frequency > 0.0)
            .map(f64::recip)
            .collect())
    }
}

/// The length of a central transit of the Sun at a period of one day, in days.
const SOLAR_TRANSIT: f64 = 0.075_615_536_583_025_5;
/// The frequency, per day, of an orbit at three solar radii: about the Roche limit.
const SOLAR_ROCHE_FREQUENCY: f64 = 1.662_175_020_508_540_4;

/// The length in days of a central transit on a circular orbit, for a star of `density` suns.
pub fn central_duration(period: f64, density: f64) -> f64 {
    SOLAR_TRANSIT * (period / density).cbrt()
}

/// Ofir's (2014) grid, in days: even steps in the cube root of frequency, so that one step
/// shifts the last transit by the same share of its duration at every period.
#[derive(Clone, Debug, PartialEq)]
pub struct Keplerian {
    /// The star's mean density, in solar units; 1 by default.
    pub density: f64,
    /// The steps in which the last transit shifts by a central duration; 3 by default.
    pub oversample: f64,
    /// By default, an orbit at three stellar radii: 0.6 d for the Sun.
    pub min_period: Option<f64>,
    /// By default, the span divided by `min_transits`.
    pub max_period: Option<f64>,
    /// 2 by default.
    pub min_transits: usize,
}

impl Default for Keplerian {
    fn default() -> Self {
        Self {
            density: 1.0,
            oversample: 3.0,
            min_period: None,
            max_period: None,
            min_transits: 2,
        }
    }
}

impl Keplerian {
    /// The periods, in falling order, for a light curve that spans `span` days. They are those of
    /// transitleastsquares' `period_grid`, and go on past its ends if a limit lies beyond.
    pub fn periods(&self, span: f64) -> Result<Vec<f64>> {
        check_positive("the span", span)?;
        check_density(self.density)?;
        check_oversampling(self.oversample)?;
        check_positive("the least number of transits", self.min_transits as f64)?;
        let natural_longest = span / self.min_transits as f64;
        let shortest = self
            .min_period
            .unwrap_or(1.0 / (SOLAR_ROCHE_FREQUENCY * self.density.sqrt()));
        let longest = self.max_period.unwrap_or(natural_longest);
        check_range(shortest, longest, span)?;

        let step = central_duration(1.0, self.density) / (3.0 * span * self.oversample);
        let start = natural_longest.recip().cbrt();
        let steps_to = |period: f64| (period.recip().cbrt() - start) / step;
        let (first, last) = (steps_to(longest).floor(), steps_to(shortest).ceil());
        check_periods(last - first + 1.0)?;
        let within = |period: &f64| {
            *period > self.min_period.unwrap_or(0.0)
                && *period <= self.max_period.unwrap_or(f64::MAX)
        };
        let period = |k: usize| (start + (first + k as f64) * step).powi(-3);
        let periods: Vec<f64> = (0..=(last - first) as usize)
            .map(period)
            .filter(within)
            .collect();
        // A range narrower than one step still deserves an answer.
        Ok(if periods.is_empty() {
            vec![0.5 * (shortest + longest)]
        } else {
            periods
        })
    }
}
