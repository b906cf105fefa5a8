//! A curve as the kernels take it: runs of points, each of which gets sums of its own.

use crate::curve::Curve;
use crate::kernels::inputs::{ENDS_BAND, OF_TREND};
use std::ops::Range;

pub(super) struct Run<'a> {
    pub points: Range<usize>,
    /// For all of the curve's points: the values, or a column of the trend.
    pub values: &'a [f64],
    /// Σw, or a column's norm.
    pub share: f64,
    pub role: u32,
}

/// Each band's parts, and then all its points again for each column of its trend.
pub(super) fn of(curve: &Curve) -> Vec<Run<'_>> {
    let mut runs = Vec::with_capacity(count(curve));
    for (band, parts) in curve.bands.iter().enumerate() {
        runs.extend(curve.parts[parts.clone()].iter().map(|part| Run {
            points: part.points.clone(),
            values: curve.detrended(),
            share: part.share,
            role: 0,
        }));
        runs.extend(curve.trend_columns.iter().map(|values| Run {
            points: curve.points_of(band),
            values,
            share: 1.0,
            role: OF_TREND,
        }));
        let last = runs.len() - 1;
        runs[last].role |= ENDS_BAND;
    }
    runs
}

pub(super) fn count(curve: &Curve) -> usize {
    curve.parts.len() + curve.bands.len() * curve.trend_columns.len()
}

/// The points of all runs together.
pub(super) fn points(curve: &Curve) -> usize {
    curve.len() * (1 + curve.trend_columns.len())
}
