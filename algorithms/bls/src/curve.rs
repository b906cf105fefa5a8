//! Light curves, and their reduction to the sums that every search needs.

use crate::grid::range;
use crate::{Fit, Objective};
use scicube_core::{Error, Precision, Real, Result, fixed};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::marker::PhantomData;

/// Brightness against time, in any order. A transit is a dip, so negate magnitudes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LightCurve {
    /// Times, from any origin, in the unit of the periods and durations.
    pub time: Vec<f64>,
    /// The brightness at each time.
    pub flux: Vec<f64>,
    /// The standard error of each flux; without them every point has weight 1.
    pub error: Option<Vec<f64>>,
}

impl LightCurve {
    /// A curve of these columns.
    pub fn new(time: Vec<f64>, flux: Vec<f64>, error: Option<Vec<f64>>) -> Self {
        Self { time, flux, error }
    }

    pub(crate) fn len(&self) -> usize {
        self.time.len()
    }

    pub(crate) fn error_at(&self, row: usize) -> f64 {
        self.error.as_ref().map_or(1.0, |error| error[row])
    }

    /// The rows with a finite time and flux and a positive, finite error, in time order.
    pub(crate) fn usable_rows(&self) -> Result<Vec<usize>> {
        let errors = self.error.as_ref().map_or(self.len(), Vec::len);
        for (name, len) in [("flux", self.flux.len()), ("error", errors)] {
            if len != self.len() {
                return Err(Error::input(format!(
                    "the light curve has {} values of `time` but {len} of `{name}`",
                    self.len()
                )));
            }
        }
        let usable = |&row: &usize| {
            let error = self.error_at(row);
            self.time[row].is_finite()
                && self.flux[row].is_finite()
                && error.is_finite()
                && error > 0.0
        };
        let mut rows: Vec<usize> = (0..self.len()).filter(usable).collect();
        rows.sort_by(|&a, &b| self.time[a].total_cmp(&self.time[b]));
        Ok(rows)
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let pick = |column: &Vec<f64>| rows.iter().map(|&row| column[row]).collect();
        Self::new(
            pick(&self.time),
            pick(&self.flux),
            self.error.as_ref().map(pick),
        )
    }

    /// A curve for each of the rows' zero points, such as their bands, in order of those numbers.
    pub fn split(&self, zero_points: &[u64]) -> Result<Vec<Self>> {
        self.usable_rows()?;
        if zero_points.len() != self.len() {
            return Err(Error::input(
                "the light curve needs a zero point for each row",
            ));
        }
        let mut rows = Vec::from_iter(0..self.len());
        rows.sort_by_key(|&row| zero_points[row]);
        let parts = rows.chunk_by(|&a, &b| zero_points[a] == zero_points[b]);
        Ok(parts.map(|rows| self.select(rows)).collect())
    }

    /// Whether all rows are usable and in time order. No pass stops early, so each is done in vectors.
    fn is_clean(&self) -> bool {
        let all_between = |values: &[f64], low: f64| {
            let is_within = |all, &value: &f64| all & (low < value) & (value < f64::INFINITY);
            values.len() == self.len() && values.iter().fold(true, is_within)
        };
        let pairs = self.time.iter().zip(self.time.get(1..).unwrap_or_default());
        all_between(&self.time, f64::NEG_INFINITY)
            && all_between(&self.flux, f64::NEG_INFINITY)
            && self.error.iter().all(|errors| all_between(errors, 0.0))
            && pairs.fold(true, |all, (earlier, later)| all & (earlier <= later))
    }

    /// The usable rows in time order, if they span some time.
    pub(crate) fn cleaned(&self) -> Result<Cow<'_, Self>> {
        let clean = match self.is_clean() {
            true => Cow::Borrowed(self),
            false => Cow::Owned(self.select(&self.usable_rows()?)),
        };
        match clean.time[..] {
            [] => Err(Error::input("the light curve has no usable rows")),
            [first, .., last] if last > first && (last - first).is_finite() => Ok(clean),
            _ => Err(Error::input("the light curve's usable rows span no time")),
        }
    }

    /// The time from the first usable row to the last.
    pub fn span(&self) -> Result<f64> {
        let clean = self.cleaned()?;
        Ok(clean.time[clean.len() - 1] - clean.time[0])
    }
}

/// A typical point must weigh at least this many units, or rounding would show in the answer.
const LEAST_TYPICAL_WEIGHT: i64 = 16;

/// A curve in time order, with its origin and mean removed and its terms in `F`'s fixed point.
pub(crate) struct Prepared<F: Real> {
    /// The first time.
    pub origin: f64,
    /// x = t − origin
    pub elapsed: Vec<f64>,
    /// Σ(s, w) over the points before each point, then over all. Rounding these running sums,
    /// and not the terms, keeps the error of any run of points under one unit.
    pub running: Vec<[i64; 2]>,
    /// The least time between two points that differ in time.
    pub closest: f64,
    /// The rows left out.
    pub dropped: usize,
    /// The flux that one unit of s stands for, as a share of the total weight.
    flux_unit: f64,
    /// 1/√W
    error_of_mean: f64,
    precision: PhantomData<F>,
}

impl<F: Real> Prepared<F> {
    const TOTAL: f64 = (1u64 << fixed::bits::<F>()) as f64;

    pub fn new(curve: &LightCurve) -> Result<Self> {
        let clean = curve.cleaned()?;
        let least_error = clean.error.as_deref().map_or(1.0, |errors| range(errors).0);
        let weights = match &clean.error {
            Some(errors) => {
                Vec::from_iter(errors.iter().map(|error| (least_error / error).powi(2)))
            }
            None => vec![1.0; clean.len()],
        };
        let weight: f64 = weights.iter().sum();
        // Less the first flux, so that the mean is right to the digits of the variation.
        let pairs = || {
            clean
                .flux
                .iter()
                .map(|flux| flux - clean.flux[0])
                .zip(&weights)
        };
        let mean = pairs().map(|(y, w)| w * y).sum::<f64>() / weight;
        let magnitude: f64 = pairs().map(|(y, w)| w * (y - mean).abs()).sum();
        if !magnitude.is_finite() {
            return Err(Error::input("the fluxes are too large to add up"));
        }

        let mut running = Vec::with_capacity(clean.len() + 1);
        let (mut sum_s, mut sum_w) = (0.0, 0.0);
        let units =
            |sum: f64, whole: f64| (sum / whole * Self::TOTAL + 0.5f64.copysign(sum)) as i64;
        running.extend(pairs().map(|(y, w)| {
            let before = [units(sum_s, magnitude), units(sum_w, weight)];
            sum_s += w * (y - mean);
            sum_w += w;
            before
        }));
        running.push([0, Self::TOTAL as i64]);
        Self::check_weights(&running)?;

        let origin = clean.time[0];
        let elapsed = Vec::from_iter(clean.time.iter().map(|time| time - origin));
        let gaps = (elapsed.iter().zip(&elapsed[1..])).map(|(earlier, later)| later - earlier);
        let gaps = Vec::from_iter(gaps.map(|gap| if gap > 0.0 { gap } else { f64::INFINITY }));
        Ok(Self {
            origin,
            closest: range(&gaps).0,
            elapsed,
            running,
            dropped: curve.len() - clean.len(),
            flux_unit: magnitude / weight / Self::TOTAL,
            error_of_mean: least_error / weight.sqrt(),
            precision: PhantomData,
        })
    }

    fn check_weights(running: &[[i64; 2]]) -> Result<()> {
        let light = running
            .windows(2)
            .filter(|pair| pair[1][1] - pair[0][1] < LEAST_TYPICAL_WEIGHT)
            .count();
        if 2 * light < running.len() {
            return Ok(());
        }
        let reason =
            "a few points have errors so small that the others' weights vanish beside them";
        Err(match F::PRECISION {
            Precision::F64 => Error::input(reason),
            precision => Error::Precision {
                precision,
                reason: format!("{reason}; use f64"),
            },
        })
    }

    pub fn len(&self) -> usize {
        self.elapsed.len()
    }

    /// T
    pub fn span(&self) -> f64 {
        self.elapsed[self.len() - 1]
    }

    /// One point's (s, w).
    pub fn term(&self, point: usize) -> [i64; 2] {
        [0, 1].map(|part| self.running[point + 1][part] - self.running[point][part])
    }

    /// Refuses periods so short that `F` cannot count their cycles and keep the phase.
    pub fn check_cycles(&self, shortest_period: f64) -> Result<()> {
        let cycles = self.span() / shortest_period;
        let most = 1.0 / (64.0 * F::PRECISION.epsilon());
        if cycles <= most {
            return Ok(());
        }
        Err(Error::Precision {
            precision: F::PRECISION,
            reason: format!(
                "the shortest period makes {cycles:.3e} cycles, and phases hold for {most:.3e}"
            ),
        })
    }

    /// The fit of a box centred `centre` after the origin, from its sums (S, V); `None` without
    /// data both inside and outside.
    pub fn fit(
        &self,
        period: f64,
        duration: f64,
        centre: f64,
        [s, v]: [i64; 2],
        objective: Objective,
    ) -> Option<Fit> {
        let inside = v as f64 / Self::TOTAL;
        let spread = inside * (1.0 - inside);
        (spread > 0.0).then(|| {
            let depth = -s as f64 * self.flux_unit / spread;
            let depth_err = self.error_of_mean / spread.sqrt();
            let depth_snr = depth / depth_err;
            let log_likelihood = 0.5 * depth_snr * depth_snr / (1.0 - inside);
            let power = match objective {
                Objective::Snr => depth_snr,
                Objective::Likelihood => log_likelihood,
            };
            Fit {
                period,
                power,
                depth,
                depth_err,
                duration,
                transit_time: self.origin + centre,
                depth_snr,
                log_likelihood,
            }
        })
    }
}

/// Splits a time in bins into a whole part and a rest in [0, 1), for a kernel's `phase`.
pub(crate) fn split_time<F: Real>(time: f64, longest_period: f64) -> (i32, F) {
    let whole = time as i32;
    // Evenly sampled times sit on bin edges; in the first cycle none may be rounded across one.
    let below_one = 1.0
        - F::PRECISION.epsilon()
            * if time < longest_period {
                time + 1.0
            } else {
                1.0
            };
    let rest = time - f64::from(whole);
    (
        whole,
        F::narrow(if F::PRECISION == Precision::F64 {
            rest
        } else {
            rest.min(below_one.max(0.5))
        }),
    )
}
