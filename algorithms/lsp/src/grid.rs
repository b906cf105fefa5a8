//! The frequencies asked for, and those of one series.

use crate::curve::Curve;
use crate::limits::{check_frequencies, check_frequency};
use crate::sampling;
#[cfg(feature = "cli")]
use scicube_cli::values::{not_negative, positive};
use scicube_core::{Error, Result, check_positive};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The frequencies to try, in cycles per unit of time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Frequencies {
    /// A grid for each series, from its times.
    Automatic(Automatic),
    /// `first + k·step`, for k below `count`.
    Regular {
        /// Not negative.
        first: f64,
        /// Positive.
        step: f64,
        /// At least 1.
        count: usize,
    },
    /// Any frequencies, in any order. A peak's neighbours are the nearest in frequency.
    List(Vec<f64>),
}

impl Default for Frequencies {
    fn default() -> Self {
        Self::Automatic(Automatic::default())
    }
}

/// astropy's steps to a peak, and its highest frequency in units of N/2T.
const ASTROPY_FACTOR: f64 = 5.0;

/// An even grid that suits each series' times. With a `nyquist_factor`, it is astropy's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Automatic {
    /// The step in frequency is 1/(S·T), for a span T. By default S is 5 for each harmonic.
    #[cfg_attr(feature = "cli", arg(long, value_name = "S", value_parser = positive))]
    pub samples_per_peak: Option<f64>,
    /// Use astropy's grid, which ends at this times N/2T for N points. astropy's own default is 5.
    #[cfg_attr(feature = "cli", arg(long, value_name = "X", value_parser = positive))]
    pub nyquist_factor: Option<f64>,
    /// In cycles per day; half a step by default.
    #[cfg_attr(feature = "cli", arg(long, alias = "minimum-frequency"))]
    #[cfg_attr(feature = "cli", arg(value_name = "F", value_parser = not_negative))]
    pub min_frequency: Option<f64>,
    /// The grid ends at the step nearest to it. By default, the Nyquist frequency of even times, and else 24 or more.
    #[cfg_attr(feature = "cli", arg(long, alias = "maximum-frequency"))]
    #[cfg_attr(feature = "cli", arg(value_name = "F", value_parser = positive))]
    pub max_frequency: Option<f64>,
}

impl Automatic {
    /// The default steps, up to this frequency.
    pub fn up_to(max_frequency: f64) -> Self {
        Self {
            max_frequency: Some(max_frequency),
            ..Self::default()
        }
    }

    fn check(&self) -> Result<()> {
        check_positive("the samples per peak", self.samples_per_peak.unwrap_or(1.0))?;
        check_positive("the Nyquist factor", self.nyquist_factor.unwrap_or(1.0))?;
        check_frequency("the lowest frequency", self.min_frequency.unwrap_or(0.0))?;
        check_positive("the highest frequency", self.max_frequency.unwrap_or(1.0))?;
        check_order(
            self.min_frequency.unwrap_or(0.0),
            self.max_frequency.unwrap_or(f64::INFINITY),
        )
    }

    /// astropy's grid for this many points over this span of time.
    pub fn grid(&self, points: usize, span: f64) -> Result<Grid> {
        self.check()?;
        check_positive("the span of the times", span)?;
        let step = 1.0 / span / self.samples_per_peak.unwrap_or(ASTROPY_FACTOR);
        let first = self.min_frequency.unwrap_or(0.5 * step);
        let last = self.max_frequency.unwrap_or(
            self.nyquist_factor.unwrap_or(ASTROPY_FACTOR) * (0.5 * points as f64 / span),
        );
        check_order(first, last)?;
        let count = 1.0 + ((last - first) / step).round_ties_even();
        check_frequencies(count)?;
        Grid::regular(first, step, count as usize)
    }

    fn of_curve(mut self, curve: &Curve) -> Result<Grid> {
        if self.nyquist_factor.is_none() {
            let harmonics = curve.terms().harmonics as f64;
            let step = 1.0
                / curve.span
                / *self
                    .samples_per_peak
                    .get_or_insert(ASTROPY_FACTOR * harmonics);
            // Half a step short, so that the nearest step does not pass a Nyquist frequency.
            (self.max_frequency).get_or_insert_with(|| {
                (sampling::highest_frequency(curve) - 0.5 * step).max(0.5 * step)
            });
        }
        self.grid(curve.len(), curve.span)
    }
}

fn check_order(first: f64, last: f64) -> Result<()> {
    if first <= last {
        return Ok(());
    }
    Err(Error::input(format!(
        "the lowest frequency, {first:.6e}, is above the highest, {last:.6e}: give both ends of the range"
    )))
}

/// The frequencies of one periodogram.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Grid {
    min_frequency: f64,
    max_frequency: f64,
    /// The mean step, in a list.
    step: f64,
    count: usize,
    #[serde(skip)]
    list: Option<Arc<List>>,
}

#[derive(Debug, PartialEq)]
struct List {
    given: Vec<f64>,
    /// Indices in order of frequency.
    rising: Vec<u32>,
    /// The farthest that a frequency lies from an even grid with the same ends.
    unevenness: f64,
}

/// No frequency is NaN. With this, two grids that share a list are compared at once.
impl Eq for List {}

impl Grid {
    pub(crate) fn regular(first: f64, step: f64, count: usize) -> Result<Self> {
        check_frequency("the first frequency", first)?;
        check_positive("the step in frequency", step)?;
        check_size(count)?;
        Ok(Self {
            min_frequency: first,
            max_frequency: first + (count - 1) as f64 * step,
            step,
            count,
            list: None,
        })
    }

    fn listed(given: &[f64]) -> Result<Self> {
        check_size(given.len())?;
        given
            .iter()
            .try_for_each(|&frequency| check_frequency("a frequency", frequency))?;
        Ok(Self::of_list(given.to_vec()))
    }

    fn of_list(given: Vec<f64>) -> Self {
        let mut rising = Vec::from_iter(0..given.len() as u32);
        rising.sort_by(|&a, &b| given[a as usize].total_cmp(&given[b as usize]));
        let (count, at) = (given.len(), |rank: usize| given[rising[rank] as usize]);
        let (first, last) = (at(0), at(count - 1));
        let step = (last - first) / (count - 1).max(1) as f64;
        let unevenness = (0..count)
            .map(|rank| (at(rank) - (first + rank as f64 * step)).abs())
            .fold(0.0, f64::max);
        let list = List {
            given,
            rising,
            unevenness,
        };
        Self {
            min_frequency: first,
            max_frequency: last,
            step,
            count,
            list: Some(Arc::new(list)),
        }
    }

    /// The number of frequencies.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The lowest frequency.
    pub fn min_frequency(&self) -> f64 {
        self.min_frequency
    }

    /// The highest frequency.
    pub fn max_frequency(&self) -> f64 {
        self.max_frequency
    }

    /// The step between frequencies; for a list, the mean step.
    pub fn step(&self) -> f64 {
        self.step
    }

    /// The frequencies, in the order of the powers.
    pub fn frequencies(&self) -> impl ExactSizeIterator<Item = f64> + '_ {
        (0..self.count).map(|index| self.frequency(index))
    }

    pub(crate) fn frequency(&self, index: usize) -> f64 {
        self.list
            .as_ref()
            .map_or(self.min_frequency + index as f64 * self.step, |list| {
                list.given[index]
            })
    }

    /// The index of the frequency with this rank from the lowest. Powers are computed in order of rank.
    pub(crate) fn index(&self, rank: usize) -> usize {
        self.list
            .as_ref()
            .map_or(rank, |list| list.rising[rank] as usize)
    }

    pub(crate) fn ranked(&self, rank: usize) -> f64 {
        self.frequency(self.index(rank))
    }

    pub(crate) fn is_regular(&self) -> bool {
        self.list.is_none()
    }

    /// Every `stride`-th frequency of a regular grid, from its first.
    pub(crate) fn every(&self, stride: usize) -> Self {
        let count = self.count.div_ceil(stride);
        Self {
            min_frequency: self.min_frequency,
            max_frequency: self.frequency((count - 1) * stride),
            step: self.step * stride as f64,
            count,
            list: None,
        }
    }

    /// The frequencies at some rising ranks, of which there is at least one.
    pub(crate) fn at_ranks(&self, ranks: &[usize]) -> Self {
        Self::of_list(ranks.iter().map(|&rank| self.ranked(rank)).collect())
    }

    pub(crate) fn unevenness(&self) -> f64 {
        self.list.as_ref().map_or(0.0, |list| list.unevenness)
    }

    /// From the order of rank to that of the frequencies given.
    pub(crate) fn reorder(&self, ranked: Vec<f64>) -> Vec<f64> {
        if self.list.is_none() {
            return ranked;
        }
        let mut given = vec![0.0; ranked.len()];
        ranked
            .iter()
            .enumerate()
            .for_each(|(rank, &value)| given[self.index(rank)] = value);
        given
    }
}

fn check_size(count: usize) -> Result<()> {
    if count == 0 {
        return Err(Error::input("there are no frequencies"));
    }
    check_frequencies(count as f64)
}

/// Checked [`Frequencies`].
pub(crate) enum Grids {
    Common(Grid),
    Own(Automatic),
}

impl Grids {
    pub fn new(frequencies: &Frequencies) -> Result<Self> {
        match frequencies {
            Frequencies::Automatic(automatic) => automatic.check().map(|()| Self::Own(*automatic)),
            &Frequencies::Regular { first, step, count } => {
                Grid::regular(first, step, count).map(Self::Common)
            }
            Frequencies::List(list) => Grid::listed(list).map(Self::Common),
        }
    }

    pub fn of(&self, curve: &Curve) -> Result<Grid> {
        match self {
            Self::Common(grid) => Ok(grid.clone()),
            Self::Own(automatic) => automatic.of_curve(curve),
        }
    }
}
