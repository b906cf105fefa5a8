//! The definitions in plain f64 loops: an oracle for the kernels, never a fallback.

use crate::{Fit, Grid, LightCurve, Method, Objective, Params, Spectrum};
use rayon::prelude::*;
use scicube_core::{Precision, Result, Verdict};

/// Σs, Σw and the number of points.
#[derive(Clone, Copy, Default)]
struct Sums(f64, f64, usize);

impl std::ops::Add for Sums {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

/// A box's duration, its middle after the first time, and its sums.
type Trial = (f64, f64, Sums);

pub(crate) fn spectrum(curve: &LightCurve, grid: &Grid, params: &Params) -> Result<Spectrum> {
    params.check()?;
    grid.check()?;
    let clean = curve.cleaned()?;
    let weights: Vec<f64> = (0..clean.len())
        .map(|row| clean.error_at(row).powi(-2))
        .collect();
    let total: f64 = weights.iter().sum();
    let mean = clean
        .flux
        .iter()
        .zip(&weights)
        .map(|(y, w)| w * (y - clean.flux[0]))
        .sum::<f64>()
        / total;
    let point = |row: usize| {
        (
            clean.time[row] - clean.time[0],
            Sums(
                weights[row] * (clean.flux[row] - clean.flux[0] - mean),
                weights[row],
                1,
            ),
        )
    };
    let points: Vec<(f64, Sums)> = (0..clean.len()).map(point).collect();

    let best_at = |&period: &f64| {
        let trials = match params.method {
            Method::Direct => direct(&points, period, &grid.durations, params.oversample),
            _ => binned(&points, period, grid, params),
        };
        let mut best = Fit::none(period);
        for (duration, centre, Sums(s, v, count)) in trials {
            let depth = -s * total / (v * (total - v));
            let depth_err = (1.0 / v + 1.0 / (total - v)).sqrt();
            let (depth_snr, log_likelihood) = (depth / depth_err, 0.5 * v * depth * depth);
            let power = if params.objective == Objective::Snr {
                depth_snr
            } else {
                log_likelihood
            };
            // The margin makes a tie of boxes that hold the same points, added in another order.
            if count > 0
                && count < points.len()
                && depth >= 0.0
                && power > best.power * (1.0 + 1e-13)
            {
                let transit_time = clean.time[0] + centre % period;
                best = Fit {
                    period,
                    power,
                    depth,
                    depth_err,
                    duration,
                    transit_time,
                    depth_snr,
                    log_likelihood,
                };
            }
        }
        best
    };
    Ok(Spectrum {
        fits: grid.periods.par_iter().map(best_at).collect(),
        span: points[points.len() - 1].0,
        dropped_rows: curve.len() - clean.len(),
    })
}

fn direct(points: &[(f64, Sums)], period: f64, durations: &[f64], oversample: usize) -> Vec<Trial> {
    let mut trials = Vec::new();
    for &duration in durations {
        let step = duration / oversample as f64;
        for k in 0..((period + step) / step).ceil() as usize {
            let centre = k as f64 * step;
            let inside = |x: f64| {
                ((x - centre + period / 2.0).rem_euclid(period) - period / 2.0).abs()
                    < duration / 2.0
            };
            let sums = points
                .iter()
                .filter(|point| inside(point.0))
                .fold(Sums::default(), |sums, point| sums + point.1);
            trials.push((duration, centre, sums));
        }
    }
    trials
}

fn binned(points: &[(f64, Sums)], period: f64, grid: &Grid, params: &Params) -> Vec<Trial> {
    let (oversample, wraps) = (params.oversample, params.method != Method::Astropy);
    let bin = grid.shortest_duration() / oversample as f64;
    let widths: Vec<usize> = grid
        .durations
        .iter()
        .map(|duration| (duration / bin).round() as usize)
        .collect();
    let bins = (period / bin).ceil() as usize;
    let extra = if wraps {
        widths.iter().copied().max().unwrap_or(0)
    } else {
        oversample
    };
    let mut histogram = vec![Sums::default(); bins + extra];
    for &(x, sums) in points {
        let phase = x.rem_euclid(period);
        for lap in 0..if wraps { 2 } else { 1 } {
            if let Some(entry) =
                histogram.get_mut(((phase + f64::from(lap) * period) / bin) as usize)
            {
                *entry = *entry + sums;
            }
        }
    }
    if !wraps {
        for k in 0..oversample {
            histogram[bins - 1 + k] = histogram[k];
        }
    }
    let mut trials = Vec::new();
    for width in widths {
        for first in 0..if wraps {
            bins
        } else {
            bins + oversample + 1 - width
        } {
            let sums = histogram[first..first + width]
                .iter()
                .fold(Sums::default(), |sums, &entry| sums + entry);
            trials.push((
                width as f64 * bin,
                (first as f64 + width as f64 / 2.0) * bin,
                sums,
            ));
        }
    }
    trials
}

/// Compares powers, since boxes that nearly tie may differ in all else. A point on a bin's edge
/// can fall either way, so a few periods may miss; the peak may not.
pub(crate) fn compare(
    got: &Spectrum,
    want: &Spectrum,
    method: Method,
    precision: Precision,
) -> Verdict {
    let difference = |got: f64, want: f64| {
        if got == want {
            0.0
        } else {
            (got / want - 1.0).abs()
        }
    };
    let mut differences: Vec<f64> = got
        .fits
        .iter()
        .zip(&want.fits)
        .map(|(got, want)| difference(got.power, want.power))
        .collect();
    differences.sort_by(f64::total_cmp);
    let share = |share: f64| {
        differences
            .get((share * differences.len() as f64).ceil() as usize - 1)
            .copied()
            .unwrap_or(0.0)
    };
    let peak = |spectrum: &Spectrum| spectrum.best().map_or(0.0, |fit| fit.power);
    let at_peak = |tolerance| {
        Verdict::within(
            "the peak's power",
            difference(peak(got), peak(want)),
            tolerance,
        )
    };
    let exact = precision == Precision::F64;
    let mut verdict = match method {
        Method::Fast => at_peak(if exact { 1e-8 } else { 1e-3 }),
        _ if exact => at_peak(1e-8).and(Verdict::within(
            "the power at 99.9% of periods",
            share(0.999),
            1e-8,
        )),
        _ => at_peak(1e-3)
            .and(Verdict::within(
                "the power at 95% of periods",
                share(0.95),
                1e-4,
            ))
            .and(Verdict::within(
                "the power at 99.5% of periods",
                share(0.995),
                0.05,
            )),
    };
    // The tests differ with the precision, and the measure must not.
    verdict.error = at_peak(0.0).error.max(if method == Method::Fast {
        0.0
    } else {
        share(0.95)
    });
    verdict
}
