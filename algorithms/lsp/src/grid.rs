//! The frequencies asked for, and those of one series.

use crate::limits::{check_frequencies, check_frequency};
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
    /// A grid for each series, from its span and its number of points.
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

/// astropy's automatic grid, for N points over a span T.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Automatic {
    /// The step in frequency is 1/(S·T), for a span T.
    #[cfg_attr(feature = "cli", arg(long, value_name = "S", value_parser = positive))]
    #[cfg_attr(feature = "cli", arg(default_value_t = Self::default().samples_per_peak))]
    pub samples_per_peak: f64,
    /// With no highest frequency, the grid ends at this times N/2T, for N points.
    #[cfg_attr(feature = "cli", arg(long, value_name = "X", value_parser = positive))]
    #[cfg_attr(feature = "cli", arg(default_value_t = Self::default().nyquist_factor))]
    pub nyquist_factor: f64,
    /// In cycles per day; half a step by default.
    #[cfg_attr(feature = "cli", arg(long, alias = "minimum-frequency"))]
    #[cfg_attr(feature = "cli", arg(value_name = "F", value_parser = not_negative))]
    pub min_frequency: Option<f64>,
    /// The grid ends at the step nearest to it.
    #[cfg_attr(feature = "cli", arg(long, alias = "maximum-frequency"))]
    #[cfg_attr(feature = "cli", arg(value_name = "F", value_parser = positive))]
    pub max_frequency: Option<f64>,
}

impl Default for Automatic {
    fn default() -> Self {
        Self {
            samples_per_peak: 5.0,
            nyquist_factor: 5.0,
            min_frequency: None,
            max_frequency: None,
        }
    }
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
        check_positive("the samples per peak", self.samples_per_peak)?;
        check_positive("the Nyquist factor", self.nyquist_factor)?;
        check_frequency("the lowest frequency", self.min_frequency.unwrap_or(0.0))?;
        check_positive("the highest frequency", self.max_frequency.unwrap_or(1.0))?;
        check_order(
            self.min_frequency.unwrap_or(0.0),
            self.max_frequency.unwrap_or(f64::INFINITY),
        )
    }

    /// The grid for this many points over this span of time.
    pub fn grid(&self, points: usize, span: f64) -> Result<Grid> {
        self.check()?;
        check_positive("the span of the times", span)?;
        let step = 1.0 / span / self.samples_per_peak;
        let first = self.min_frequency.unwrap_or(0.5 * step);
        let last = self
            .max_frequency
            .unwrap_or(self.nyquist_factor * (0.5 * points as f64 / span));
        check_order(first, last)?;
        let count = 1.0 + ((last - first) / step).round_ties_even();
        check_frequencies(count)?;
        Grid::regular(first, step, count as usize)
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

impl Grid {
    fn regular(first: f64, step: f64, count: usize) -> Result<Self> {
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
        let mut rising = Vec::from_iter(0..given.len() as u32);
        rising.sort_by(|&a, &b| given[a as usize].total_cmp(&given[b as usize]));
        let (count, at) = (given.len(), |rank: usize| given[rising[rank] as usize]);
        let (first, last) = (at(0), at(count - 1));
        let step = (last - first) / (count - 1).max(1) as f64;
        let unevenness = (0..count)
            .map(|rank| (at(rank) - (first + rank as f64 * step)).abs())
            .fold(0.0, f64::max);
        let list = List {
            given: given.to_vec(),
            rising,
            unevenness,
        };
        Ok(Self {
            min_frequency: first,
            max_frequency: last,
            step,
            count,
            list: Some(Arc::new(list)),
        })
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

    pub fn of(&self, points: usize, span: f64) -> Result<Grid> {
        match self {
            Self::Common(grid) => Ok(grid.clone()),
            Self::Own(automatic) => automatic.grid(points, span),
        }
    }
}
