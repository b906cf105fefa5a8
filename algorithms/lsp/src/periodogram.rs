//! One series on its grid, and the periodogram that its powers make.

use crate::curve::Curve;
use crate::grid::Grids;
use crate::least_squares::Regression;
use crate::noise::Stretches;
use crate::peaks::Summits;
use crate::{
    Chance, FalseAlarm, Fit, Grid, Maxima, Normalization, Params, Peak, Prewhitened, Series,
    Solution, draws, limits,
};
use rayon::prelude::*;
use scicube_core::{Result, Watch};
use serde::Serialize;

/// Past so many peaks, those that white noise would make are not judged by the noise about them.
const MOST_JUDGED_PEAKS: usize = 10;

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
    /// The model at the highest peak of the grid.
    pub fit: Fit,
    /// The best peak after refinement, with [`Params::refine`].
    pub solution: Option<Solution>,
    /// With [`Params::prewhiten`].
    #[serde(flatten)]
    pub prewhitened: Option<Prewhitened>,
    /// The degree of the trend that was fitted at every frequency.
    pub trend: usize,
    /// The white-noise formulas, for centred data.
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
        let grid = grids.of(&curve)?;
        limits::check_cycles(grid.max_frequency() * curve.span)?;
        params
            .bootstrap
            .iter()
            .try_for_each(|bootstrap| draws::check(bootstrap, &curve))?;
        Ok(Self { curve, grid })
    }

    pub fn summits(&self, wanted: usize, to_refine: bool) -> Summits<'_> {
        let width = 1.0 / (self.curve.span * self.curve.terms().harmonics as f64);
        Summits::new(
            &self.grid,
            wanted,
            width,
            to_refine.then_some(self.curve.len()),
        )
    }

    /// `power` holds standard powers in order of frequency, or nothing.
    pub fn periodogram(
        &self,
        params: &Params,
        mut power: Vec<f64>,
        summits: &Summits,
        bootstrap: Option<Maxima>,
        watch: &Watch,
    ) -> Result<Periodogram> {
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
        let fit = Regression::new(curve, &[grid.ranked(summits.best[0].rank)]);
        let solution = match params.refine {
            true => Solution::new(self, params, summits, &fit, watch)?,
            false => None,
        };
        let best = solution
            .as_ref()
            .map(|best| (best.sinusoid.frequency, best.peak));
        let mut peaks = summits.peaks(curve.span, normalise, best);
        let formulas = FalseAlarm::new(curve, grid, params);
        let is_local = params.false_alarm.is_none() && formulas.is_some();
        let stretches = is_local.then(|| Stretches::new(curve));
        for (place, peak) in peaks.iter_mut().enumerate() {
            watch.check_cancelled()?;
            peak.chance = Chance::of_power(formulas, params, peak.power);
            let is_judged =
                place < MOST_JUDGED_PEAKS || peak.chance.false_alarm_probability < Some(0.5);
            let Some(stretches) = stretches.as_ref().filter(|_| is_judged) else {
                continue;
            };
            // Away from the top, the residuals would hold some of the peak itself.
            peak.chance = match solution.as_ref().filter(|best| best.peak == Some(place)) {
                Some(best) => best.sinusoid.chance,
                None => {
                    let own = Regression::new(curve, &[peak.refined_frequency]);
                    Chance::of_fit(
                        formulas,
                        params,
                        own.explained / own.unexplained,
                        stretches.noise(curve, &own, 0),
                    )
                }
            };
        }
        if is_local {
            limit_aliases(&mut peaks);
        }
        Ok(Periodogram {
            grid: grid.clone(),
            power: grid.reorder(power),
            fit: Fit::new(curve, &fit),
            solution,
            prewhitened: None,
            trend: curve.model.degree(),
            false_alarm: formulas,
            points: curve.len(),
            dropped_rows: curve.dropped,
            span: curve.span,
            peaks,
            bootstrap,
        })
    }
}

/// An alias is no more significant than the peak that it copies. Its own noise can seem white, where
/// the window passes too little of the slow noise for that to be noticed.
fn limit_aliases(peaks: &mut [Peak]) {
    for place in 0..peaks.len() {
        let own = peaks[place].chance;
        if let Some(original) = peaks[place].alias_of.map(|better| peaks[better].chance)
            && original.log10_false_alarm_probability > own.log10_false_alarm_probability
        {
            peaks[place].chance = Chance {
                noise_ratio: own.noise_ratio,
                ..original
            };
        }
    }
}
