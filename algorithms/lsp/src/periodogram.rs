//! One series on its grid, and the periodogram that its powers make.

use crate::grid::Grids;
use crate::peaks::Summits;
use crate::series::Curve;
use crate::{FalseAlarm, Fit, Grid, Maxima, Normalization, Params, Peak, Series, draws, limits};
use rayon::prelude::*;
use scicube_core::Result;
use serde::Serialize;

/// The periodogram of one series.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Periodogram {
    /// The frequencies tried.
    pub grid: Grid,
    /// The power at each; empty without [`Params::keep_power`].
    pub power: Vec<f64>,
    /// The highest first; there is at least one.
    pub peaks: Vec<Peak>,
    /// The model at the highest peak.
    pub fit: Fit,
    /// The formulas, where they hold: for one harmonic in one band of centred data.
    pub false_alarm: Option<FalseAlarm>,
    /// With [`Params::bootstrap`].
    pub bootstrap: Option<Maxima>,
    /// The points used.
    pub points: usize,
    /// The rows left out: unusable ones, and those of a band with too few points to fit on its own.
    pub dropped_rows: usize,
    /// The time from the first point to the last.
    pub span: f64,
}

/// One series that is ready for the device.
pub(crate) struct Job {
    pub curve: Curve,
    pub grid: Grid,
}

impl Job {
    pub fn new(series: &Series, grids: &Grids, params: &Params) -> Result<Self> {
        let curve = Curve::new(series, &params.model)?;
        let grid = grids.of(curve.len(), curve.span)?;
        limits::check_cycles(grid.max_frequency() * curve.span)?;
        params
            .bootstrap
            .iter()
            .try_for_each(|bootstrap| draws::check(bootstrap, &curve))?;
        Ok(Self { curve, grid })
    }

    pub fn summits(&self, params: &Params, wanted: usize) -> Summits<'_> {
        Summits::new(
            &self.grid,
            wanted,
            1.0 / (self.curve.span * params.model.terms().harmonics as f64),
        )
    }

    /// `power` holds standard powers in order of frequency, or nothing.
    pub fn periodogram(
        &self,
        params: &Params,
        mut power: Vec<f64>,
        summits: &Summits,
        bootstrap: Option<Maxima>,
    ) -> Periodogram {
        let Self { curve, grid } = self;
        let normalise = |standard| {
            params
                .normalization
                .apply(standard, curve.len(), curve.chi_squared)
        };
        if params.normalization != Normalization::Standard {
            power
                .par_iter_mut()
                .with_min_len(1 << 14)
                .for_each(|power| *power = normalise(*power));
        }
        let peaks = summits.peaks(curve.span, normalise);
        Periodogram {
            grid: grid.clone(),
            power: grid.reorder(power),
            fit: Fit::of(curve, params.model.terms(), peaks[0].frequency),
            false_alarm: FalseAlarm::new(curve, grid, params),
            points: curve.len(),
            dropped_rows: curve.dropped,
            span: curve.span,
            peaks,
            bootstrap,
        }
    }
}
