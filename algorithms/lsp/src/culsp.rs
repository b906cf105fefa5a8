//! The classical periodogram on the grid of CULSP (Townsend 2010, ApJS 191, 247): no errors, a fixed
//! mean, and powers in units of the sample variance.

use crate::curve::Curve;
use crate::limits::check_frequencies;
use crate::{Bootstrap, Formula, Frequencies, Model, Normalization, Params, Series};
use scicube_core::{Device, Real, Result, check_positive};

/// CULSP rounds the number of frequencies up to a multiple of this.
const BLOCK: usize = 256;

/// The frequencies `offset` + (k + 1)·`step`, for k below `count`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Grid {
    /// One step below the first frequency.
    pub offset: f64,
    /// In cycles per unit of time.
    pub step: f64,
    /// Any number from 1.
    pub count: usize,
}

impl Grid {
    /// A grid.
    pub fn new(offset: f64, step: f64, count: usize) -> Self {
        Self {
            offset,
            step,
            count,
        }
    }

    /// CULSP's own for N usable points over a span T: a step of 1/(`over`·T), and
    /// floor(`over`·`high`·N/2) + 1 frequencies, rounded up to a multiple of 256.
    pub fn of(time: &[f64], value: &[f64], over: f64, high: f64) -> Result<Self> {
        check_positive("the oversampling", over)?;
        check_positive("the factor on the highest frequency", high)?;
        let curve = Curve::new(&series(time, value), &params().model)?;
        let count = (0.5 * over * high * curve.len() as f64).floor() + 1.0;
        check_frequencies(count)?;
        Ok(Self::new(
            0.0,
            1.0 / (over * curve.span),
            (count as usize).next_multiple_of(BLOCK),
        ))
    }

    /// The same frequencies, for a [`Plan`](crate::Plan).
    pub fn frequencies(&self) -> Frequencies {
        Frequencies::Regular {
            first: self.offset + self.step,
            step: self.step,
            count: self.count,
        }
    }
}

fn series(time: &[f64], value: &[f64]) -> Series {
    Series::new(time.to_vec(), value.to_vec(), None)
}

/// The options that give CULSP's powers, for a series without errors.
pub fn params() -> Params {
    Params {
        model: Model {
            fit_mean: false,
            ..Model::default()
        },
        normalization: Normalization::Scargle,
        peaks: 1,
        false_alarm: Some(Formula::Baluev),
        refine: false,
        ..Params::default()
    }
}

/// The power at each frequency.
pub fn periodogram<F: Real>(
    device: &Device,
    time: &[f64],
    value: &[f64],
    grid: &Grid,
) -> Result<Vec<f64>> {
    Ok(
        crate::periodogram::<F>(device, &series(time, value), &grid.frequencies(), &params())?
            .power,
    )
}

/// The highest power of each draw. A draw is one resample for the whole grid, centred and scaled anew.
pub fn bootstrap<F: Real>(
    device: &Device,
    time: &[f64],
    value: &[f64],
    grid: &Grid,
    draws: usize,
    seed: u64,
) -> Result<Vec<f64>> {
    let params = Params {
        keep_power: false,
        bootstrap: Some(Bootstrap::Seeded { draws, seed }),
        ..params()
    };
    let found =
        crate::periodogram::<F>(device, &series(time, value), &grid.frequencies(), &params)?;
    Ok(found
        .bootstrap
        .map_or(Vec::new(), |bootstrap| bootstrap.maxima))
}
