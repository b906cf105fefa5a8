//! The periods and durations of a search's first pass.

use super::Options;
use super::clean::Joined;
use crate::Grid;
use crate::grid::{Keplerian, central_duration};
use scicube_core::Result;
use std::ops::RangeInclusive;

const SHORTEST_PERIOD: f64 = 0.5;
/// An alias is followed down to an hour, unless the user has set a limit.
const SHORTEST_ALIAS: f64 = 1.0 / 24.0;
/// The phase steps in the shortest of the durations that a user gives.
const OVERSAMPLE: usize = 4;
/// No box is longer than this share of its period.
pub(super) const LONGEST_DUTY: f64 = 0.3;
/// In solar units.
const GIANT_DENSITY: f64 = 0.1;
/// Single transits are looked for up to this duration, at least.
const LONGEST_SINGLE: f64 = 1.5;

/// Durations in phase steps, and the steps in a central transit.
struct Widths(&'static [f64], f64);

/// From a quarter of a central transit to twice it.
const OF_KNOWN_STAR: Widths = Widths(
    &[4.0, 5.0, 6.0, 8.0, 10.0, 13.0, 16.0, 20.0, 25.0, 32.0],
    16.0,
);
/// And on to eight times, for a giant of 0.002 solar densities.
const OF_ANY_STAR: Widths = Widths(
    &[
        4.0, 5.0, 6.0, 8.0, 10.0, 13.0, 16.0, 20.0, 25.0, 32.0, 45.0, 64.0, 90.0, 128.0,
    ],
    16.0,
);
/// Down to a twelfth, for white dwarfs.
const OF_COMPACT_STAR: Widths = Widths(&[2.0, 3.0, 4.0], 24.0);
/// Those need so many times the periods. They are tried up to this period, and in up to this span.
const COMPACT: (f64, f64, f64) = (2.0, 10.0, 100.0);

/// The trials of one spectrum.
pub(super) struct Family {
    /// Periods in rising order, in bands of up to a factor of two that share their durations.
    pub bands: Vec<Grid>,
    /// The phase steps in each band's shortest duration.
    pub oversample: usize,
}

pub(super) struct Trials {
    /// The first covers all the periods.
    pub families: Vec<Family>,
    /// The periods that a candidate may have: the user's limits, where there are any.
    pub allowed: RangeInclusive<f64>,
    /// The durations that a candidate may have.
    pub durations: RangeInclusive<f64>,
    /// The star's, or else the Sun's.
    pub density: f64,
    pub is_density_known: bool,
    pub span: f64,
    /// What sets the number of independent periods.
    pub weighted_span: f64,
    pub cadence: f64,
    pub is_nightly: bool,
}

impl Trials {
    pub fn new(star: &Joined, density: Option<f64>, options: &Options) -> Result<Self> {
        let (span, cadence) = (star.span(), star.sampling.cadence);
        // A default gives way to the other limit, or to a short span.
        let shortest = options
            .min_period
            .unwrap_or(SHORTEST_PERIOD.min(options.max_period.unwrap_or(0.5 * span) / 2.0));
        let keplerian = Keplerian {
            density: density.unwrap_or(1.0),
            oversample: options.period_oversample,
            min_period: Some(shortest),
            max_period: options.max_period,
            ..Keplerian::default()
        };
        let rising = |grid: &Keplerian| {
            grid.periods(span)
                .map(|periods| Vec::from_iter(periods.into_iter().rev()))
        };
        let periods = rising(&keplerian)?;

        let mut durations = 0.0..=f64::INFINITY;
        let families = match (&options.durations, density) {
            (Some(given), _) => {
                let grid = Grid::new(periods, given.clone());
                durations = grid.shortest_duration()..=given.iter().copied().fold(0.0, f64::max);
                vec![Family {
                    bands: vec![grid],
                    oversample: OVERSAMPLE,
                }]
            }
            (None, Some(density)) => vec![family(&periods, density, &OF_KNOWN_STAR)],
            (None, None) => {
                let mut families = vec![family(&periods, 1.0, &OF_ANY_STAR)];
                if span <= COMPACT.2 {
                    let oversample = COMPACT.0 * keplerian.oversample;
                    let mut finer = rising(&Keplerian {
                        oversample,
                        ..keplerian
                    })?;
                    finer.retain(|&period| {
                        period <= COMPACT.1 && central_duration(period, 1.0) > 10.0 * cadence
                    });
                    families
                        .extend((!finer.is_empty()).then(|| family(&finer, 1.0, &OF_COMPACT_STAR)));
                }
                families
            }
        };
        families
            .iter()
            .flat_map(|family| &family.bands)
            .try_for_each(Grid::check)?;
        Ok(Self {
            families,
            allowed: options.min_period.unwrap_or(SHORTEST_ALIAS.min(shortest))
                ..=options.max_period.unwrap_or(f64::INFINITY),
            durations,
            density: density.unwrap_or(1.0),
            is_density_known: density.is_some(),
            span,
            weighted_span: star.weighted_span(),
            is_nightly: star.sampling.night.is_some(),
            cadence,
        })
    }

    pub fn periods(&self) -> impl DoubleEndedIterator<Item = f64> + '_ {
        self.families[0]
            .bands
            .iter()
            .flat_map(|band| &band.periods)
            .copied()
    }

    /// The shortest and the longest period.
    pub fn ends(&self) -> [f64; 2] {
        [self.periods().next(), self.periods().next_back()].map(Option::unwrap_or_default)
    }

    /// Whether the star is of low or unknown density.
    pub fn allows_giants(&self) -> bool {
        self.density < GIANT_DENSITY || !self.is_density_known
    }

    pub fn longest_duration(&self) -> f64 {
        let durations = self.families[0]
            .bands
            .iter()
            .flat_map(|band| &band.durations);
        durations.copied().fold(LONGEST_SINGLE, f64::max)
    }

    /// A shorter one would hold the same points, or fewer.
    pub fn shortest_duration(&self) -> f64 {
        self.cadence.min(0.02).max(*self.durations.start())
    }
}

fn family(mut periods: &[f64], density: f64, Widths(widths, central_width): &Widths) -> Family {
    let mut bands = Vec::new();
    while let Some(&shortest) = periods.first() {
        let (band, rest) =
            periods.split_at(periods.partition_point(|&period| period <= 2.0 * shortest));
        let central = central_duration((shortest * band[band.len() - 1]).sqrt(), density);
        let step = central.min(LONGEST_DUTY * shortest) / central_width;
        let durations = widths
            .iter()
            .map(|width| width * step)
            .filter(|&duration| duration <= LONGEST_DUTY * shortest);
        bands.push(Grid::new(band.to_vec(), durations.collect()));
        periods = rest;
    }
    Family {
        bands,
        oversample: widths[0] as usize,
    }
}
