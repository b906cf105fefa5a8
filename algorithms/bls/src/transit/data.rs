//! The points round each transit, with what whitens them.

use super::exposure;
use crate::Ephemeris;
use crate::kernels::transit::{BASELINES, Point};
use crate::noise::Noise;
use scicube_core::Real;
use scicube_core::statistics::median;

/// Denser points are binned, to so many in a transit's duration: within one of its middle, and beyond.
const POINTS_PER_DURATION: [f64; 2] = [80.0, 10.0];
/// A longer step is not an exposure, but the wait for the next one.
const LONGEST_EXPOSURE: f64 = 0.025;
/// Depths in another unit are scaled to this, which serves for the times.
const NOMINAL_DEPTH: f64 = 0.01;

/// A flattened curve in time order, with 0 out of transit.
pub(crate) struct Observed<'a> {
    pub time: &'a [f64],
    pub flux: &'a [f64],
    pub weight: &'a [f64],
    pub noise: Noise,
    /// That of the trend which was removed.
    pub window: Option<f64>,
    /// In days; by default, the cadence.
    pub exposure: Option<f64>,
    /// Whether fluxes are shares of the star's.
    pub relative: bool,
}

/// What the fit of one signal reads.
pub(crate) struct Transits<F: Real> {
    /// The box that the fit starts from.
    pub(super) start: Ephemeris,
    pub(super) depth: f64,
    /// The flux of the curve for each unit of the model's.
    pub(super) scale: f64,
    pub(super) relative: bool,
    /// The usual exposure, in days.
    pub exposure: f64,
    pub(super) transits: Vec<Transit>,
    pub(super) points: Vec<Point<F>>,
    pub(super) baselines: Vec<[F; BASELINES]>,
}

pub(super) struct Transit {
    pub epoch: i64,
    pub rows: std::ops::Range<usize>,
    /// Its points less the terms of its baseline.
    pub freedom: usize,
}

#[derive(Clone, Copy)]
struct Bin {
    /// The time since mid-transit.
    offset: f64,
    exposure: f64,
    flux: f64,
    weight: f64,
}

impl<F: Real> Transits<F> {
    /// `None` if no transit has data.
    pub fn new(curve: &Observed<'_>, start: Ephemeris, depth: f64) -> Option<Self> {
        let duration = start.duration;
        let window = curve.window.unwrap_or(f64::INFINITY);
        let reach = (1.1 * window + 0.5 * duration)
            .clamp(2.0 * duration, 5.0 * duration)
            .min(0.5 * start.period);
        let scale = if curve.relative {
            1.0
        } else {
            depth / NOMINAL_DEPTH
        };
        let mut own = Self {
            start,
            depth: depth / scale,
            scale,
            relative: curve.relative,
            exposure: 0.0,
            transits: Vec::new(),
            points: Vec::new(),
            baselines: Vec::new(),
        };
        let mut exposures = Vec::new();
        for (epoch, rows) in start.rows(curve.time, reach) {
            let middle = start.transit_time + epoch as f64 * start.period;
            let exposure = curve
                .exposure
                .unwrap_or_else(|| cadence(&curve.time[rows.clone()]));
            let bins = binned(curve, rows, middle, exposure, duration);
            if bins
                .iter()
                .any(|bin| bin.offset.abs() < 0.6 * duration + 0.5 * exposure)
            {
                exposures.push(exposure);
                own.push(
                    epoch,
                    &bins,
                    curve.noise,
                    baseline_terms(&bins, duration, window),
                );
            }
        }
        own.exposure = median(&mut exposures);
        (!own.transits.is_empty()).then_some(own)
    }

    fn push(&mut self, epoch: i64, bins: &[Bin], noise: Noise, terms: usize) {
        let Ephemeris {
            period, duration, ..
        } = self.start;
        let updates =
            Vec::from_iter(noise.updates(bins.iter().map(|bin| (bin.offset, bin.weight))));
        let first = self.points.len();
        self.points
            .extend(bins.iter().zip(&updates).map(|(bin, update)| Point {
                exposure: exposure(
                    bin.offset / period,
                    bin.exposure / period,
                    duration / period,
                ),
                dip: F::narrow(-bin.flux / self.scale),
                decay: F::narrow(update.decay),
                gain: F::narrow(update.gain),
                weight: F::narrow(update.precision.sqrt() * self.scale),
            }));

        // Gram-Schmidt on the whitened powers of time.
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let mut columns: Vec<Vec<f64>> = Vec::new();
        for power in 0..terms as i32 {
            let mut mean = 0.0;
            let mut column = Vec::from_iter(bins.iter().zip(&updates).map(|(bin, update)| {
                update.precision.sqrt()
                    * update.innovation((bin.offset / duration).powi(power), &mut mean)
            }));
            for earlier in &columns {
                let along = dot(earlier, &column);
                column
                    .iter_mut()
                    .zip(earlier)
                    .for_each(|(own, other)| *own -= along * other);
            }
            let norm = dot(&column, &column).sqrt();
            columns.push(column.iter().map(|value| value / norm).collect());
        }
        self.baselines.extend((0..bins.len()).map(|row| {
            std::array::from_fn(|term| {
                F::narrow(columns.get(term).map_or(0.0, |column| column[row]))
            })
        }));
        self.transits.push(Transit {
            epoch,
            rows: first..self.points.len(),
            freedom: bins.len() - terms,
        });
    }
}

/// The step between points that follow each other closely; 0 if they are too sparse to tell the exposure.
fn cadence(time: &[f64]) -> f64 {
    let mut steps = Vec::from_iter(time.windows(2).map(|pair| pair[1] - pair[0]));
    steps.sort_unstable_by(f64::total_cmp);
    let step = steps.get(steps.len() / 4).copied();
    step.filter(|&step| step <= LONGEST_EXPOSURE).unwrap_or(0.0)
}

fn binned(
    curve: &Observed<'_>,
    mut rows: std::ops::Range<usize>,
    middle: f64,
    exposure: f64,
    duration: f64,
) -> Vec<Bin> {
    let mut bins = Vec::new();
    while !rows.is_empty() {
        let times = &curve.time[rows.clone()];
        let is_beyond = (times[0] - middle).abs() > duration;
        let width = duration / POINTS_PER_DURATION[usize::from(is_beyond)];
        let count = times
            .iter()
            .take_while(|&&time| time - times[0] <= width)
            .count();
        let own = rows.start..rows.start + count;
        let weight: f64 = curve.weight[own.clone()].iter().sum();
        let mean = |of: &dyn Fn(usize) -> f64| {
            own.clone()
                .map(|row| curve.weight[row] * of(row))
                .sum::<f64>()
                / weight
        };
        bins.push(Bin {
            offset: mean(&|row| curve.time[row] - middle),
            exposure: times[count - 1] - times[0] + exposure,
            flux: mean(&|row| curve.flux[row]),
            weight,
        });
        rows.start += count;
    }
    bins
}

/// The trend under a transit is uncertain, so its level is fitted again; and its slope and curvature,
/// if it bends within a few durations. With too few points beside the transit, the trend stands.
fn baseline_terms(bins: &[Bin], duration: f64, window: f64) -> usize {
    let beside = |side: f64| {
        bins.iter()
            .filter(move |bin| side * bin.offset > 0.7 * duration)
    };
    let (before, after) = (beside(-1.0).count(), beside(1.0).count());
    let outside: f64 = beside(-1.0).chain(beside(1.0)).map(|bin| bin.weight).sum();
    match before + after {
        count if count < 4 || 3.0 * outside < bins.iter().map(|bin| bin.weight).sum() => 0,
        _ if window > 4.0 * duration || before.min(after) < 3 => 1,
        _ => BASELINES,
    }
}
