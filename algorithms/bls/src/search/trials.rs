//! The periods and durations of a search's first pass.

use super::Options;
use crate::Grid;
use crate::grid::{Keplerian, central_duration};
use scicube_core::Result;
use std::ops::RangeInclusive;

const SHORTEST_PERIOD: f64 = 0.5;
/// The phase steps in the shortest duration.
pub(super) const OVERSAMPLE: usize = 4;
/// Durations in those steps: from a quarter of a central transit to twice it, a fourth apart.
const WIDTHS: [f64; 10] = [4.0, 5.0, 6.0, 8.0, 10.0, 13.0, 16.0, 20.0, 25.0, 32.0];
const CENTRAL_WIDTH: f64 = 16.0;
/// No box is longer than this share of its period.
pub(super) const LONGEST_DUTY: f64 = 0.3;

pub(super) struct Trials {
    /// Periods in rising order, in bands of up to a factor of two that share their durations.
    pub bands: Vec<Grid>,
    /// The periods that a candidate may have: the user's limits, where there are any.
    pub allowed: RangeInclusive<f64>,
    pub density: f64,
    period_oversample: f64,
    /// The durations that a candidate may have.
    pub durations: RangeInclusive<f64>,
}

impl Trials {
    pub fn new(span: f64, density: f64, options: &Options) -> Result<Self> {
        // A default gives way to the other limit, or to a short span.
        let shortest = options
            .min_period
            .unwrap_or(SHORTEST_PERIOD.min(options.max_period.unwrap_or(0.5 * span) / 2.0));
        let keplerian = Keplerian {
            density,
            oversample: options.period_oversample,
            min_period: Some(shortest),
            max_period: options.max_period,
            ..Keplerian::default()
        };
        let mut periods = keplerian.periods(span)?;
        periods.reverse();

        let (bands, durations) = match &options.durations {
            Some(durations) => {
                let grid = Grid::new(periods, durations.clone());
                let range =
                    grid.shortest_duration()..=durations.iter().copied().fold(0.0, f64::max);
                (vec![grid], range)
            }
            None => (bands(&periods, density), 0.0..=f64::INFINITY),
        };
        bands.iter().try_for_each(Grid::check)?;
        let allowed = shortest..=options.max_period.unwrap_or(f64::INFINITY);
        Ok(Self {
            bands,
            allowed,
            density,
            period_oversample: options.period_oversample,
            durations,
        })
    }

    pub fn periods(&self) -> impl DoubleEndedIterator<Item = f64> + '_ {
        self.bands.iter().flat_map(|band| &band.periods).copied()
    }

    /// How far one step of the grid shifts the last transit.
    pub fn drift_per_step(&self, period: f64) -> f64 {
        central_duration(period, self.density) / self.period_oversample
    }
}

fn bands(mut periods: &[f64], density: f64) -> Vec<Grid> {
    let mut bands = Vec::new();
    while let Some(&shortest) = periods.first() {
        let (band, rest) =
            periods.split_at(periods.partition_point(|&period| period <= 2.0 * shortest));
        let central = central_duration((shortest * band[band.len() - 1]).sqrt(), density);
        let step = (central / CENTRAL_WIDTH).min(LONGEST_DUTY * shortest / CENTRAL_WIDTH);
        let durations = WIDTHS
            .iter()
            .map(|width| width * step)
            .filter(|&duration| duration <= LONGEST_DUTY * shortest);
        bands.push(Grid::new(band.to_vec(), durations.collect()));
        periods = rest;
    }
    bands
}
