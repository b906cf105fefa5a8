//! Measurements as the sums need them.

use crate::kernels::inputs::Terms;
use crate::limits::{MOST_BANDS, MOST_OFFSETS};
use crate::{Model, Series};
use rayon::prelude::*;
use scicube_core::{Error, Result, check_count};
use std::ops::Range;
use std::sync::Arc;

const LEAST_POINTS: usize = 4;
/// A weight this far below the largest counts for nothing, and is still a normal f32.
const LEAST_WEIGHT: f64 = 1e-24;
/// What is left of a mean square below this share of it is rounding.
const ROUNDING: f64 = 1e-26;

/// The points that a thread takes at a time. It is fixed, so that no sum depends on the threads.
const CHUNK: usize = 1 << 15;

/// The points of one band and one segment, in order of time. They have one offset.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub band: u32,
    pub segment: u32,
    pub points: Range<usize>,
    /// Σw over its points.
    pub share: f64,
    /// What was taken from its values.
    pub mean: f64,
}

/// The usable points of a series, with Σw = 1, and Σ w·y² = 1 about the offsets and the trend.
#[derive(Clone, Debug)]
pub(crate) struct Curve {
    pub model: Model,
    /// The time since `origin`.
    pub time: Arc<Vec<f64>>,
    pub weight: Arc<Vec<f64>>,
    /// Less each part's mean, but with the trend.
    pub value: Arc<Vec<f64>>,
    /// The powers of time in each band, orthonormal to each other and to the offsets.
    pub trend_columns: Vec<Vec<f64>>,
    /// Empty without a trend.
    detrended: Vec<f64>,
    /// Each point's row in the series.
    pub rows: Arc<Vec<u32>>,
    pub parts: Vec<Part>,
    /// The parts that have the same sinusoids and trend.
    pub bands: Vec<Range<usize>>,
    pub origin: f64,
    pub span: f64,
    /// What the values were divided by.
    pub scale: f64,
    /// Σ (y/σ)² in the series' own terms.
    pub chi_squared: f64,
    pub dropped: usize,
    pub has_errors: bool,
    pub velocities: bool,
}

/// The rows that can be fitted, in their parts and bands.
#[derive(Default)]
struct Selection {
    rows: Vec<u32>,
    parts: Vec<Part>,
    bands: Vec<Range<usize>>,
}

impl Selection {
    fn new(series: &Series, model: &Model) -> Result<Self> {
        let usable = series.sorted_rows()?;
        let terms = model.terms();
        let is_joint = model.band_harmonics.is_some();
        // With no more points than unknowns, every frequency fits perfectly.
        let needed = |offsets: usize| {
            LEAST_POINTS.max(2 * terms.harmonics + model.degree() + offsets + 1 - terms.first)
        };
        let is_labelled = series.band.is_some() || series.segment.is_some();
        let parts = match is_labelled {
            true => {
                Vec::from_iter(usable.chunk_by(|&a, &b| series.labels_at(a) == series.labels_at(b)))
            }
            false => Vec::from_iter(usable.chunks(usize::MAX)),
        };
        let same_band = |a: &&[u32], b: &&[u32]| {
            is_joint || series.labels_at(a[0]).0 == series.labels_at(b[0]).0
        };
        let mut kept = Self::default();
        let mut fullest = (0, needed(1));
        for parts in parts.chunk_by(same_band) {
            let points: usize = parts.iter().map(|rows| rows.len()).sum();
            let needed = needed(if terms.shared > 0 { 1 } else { parts.len() });
            fullest = fullest.max((points, needed));
            if points < needed {
                continue;
            }
            let first = kept.parts.len();
            for rows in parts {
                let (band, segment) = series.labels_at(rows[0]);
                kept.parts.push(Part {
                    band,
                    segment,
                    points: kept.rows.len()..kept.rows.len() + rows.len(),
                    share: 0.0,
                    mean: 0.0,
                });
                kept.rows.extend_from_slice(rows);
            }
            kept.bands.push(first..kept.parts.len());
        }
        if kept.rows.is_empty() {
            let (count, needed) = fullest;
            let place = if count < usable.len() {
                " in one band"
            } else {
                ""
            };
            return Err(Error::input(format!(
                "too few points: {count} usable{place}, and the model needs {needed}"
            )));
        }
        if terms.shared > 0 {
            kept.bands = Vec::from_iter((0..kept.parts.len()).map(|part| part..part + 1));
        }
        check_count("the number of bands", kept.bands.len(), 1..=MOST_BANDS)?;
        check_count("the number of offsets", kept.parts.len(), 1..=MOST_OFFSETS)?;
        Ok(kept)
    }
}

impl Curve {
    pub fn new(series: &Series, model: &Model) -> Result<Self> {
        let Selection { rows, parts, bands } = Selection::new(series, model)?;
        let time = |point: usize| series.time[rows[point] as usize];
        let origin =
            (parts.iter().map(|part| time(part.points.start))).fold(f64::INFINITY, f64::min);
        let span =
            (parts.iter().map(|part| time(part.points.end - 1) - origin)).fold(0.0, f64::max);
        if !span.is_normal() {
            return Err(Error::input(if span < 1.0 {
                "no time span: all the times are equal"
            } else {
                "the times span more than a number can hold"
            }));
        }
        let least_error = rows
            .iter()
            .map(|&row| series.error_at(row))
            .fold(f64::INFINITY, |a, b| if b < a { b } else { a });
        let weight = |row| {
            (least_error / series.error_at(row))
                .powi(2)
                .max(LEAST_WEIGHT)
        };
        let mut curve = Self {
            model: *model,
            time: Arc::new(of_rows(&rows, |row| series.time[row as usize] - origin)),
            weight: Arc::new(of_rows(&rows, weight)),
            value: Arc::new(of_rows(&rows, |row| series.value[row as usize])),
            trend_columns: Vec::new(),
            detrended: Vec::new(),
            dropped: series.time.len() - rows.len(),
            has_errors: series.error.is_some(),
            velocities: series.velocities,
            scale: 1.0,
            chi_squared: 0.0,
            rows: Arc::new(rows),
            parts,
            bands,
            origin,
            span,
        };
        let (weights, _) = curve.normalise();
        curve.chi_squared = (curve.scale / least_error).powi(2) * weights;
        if !curve.scale.is_normal() {
            return Err(Error::input(if curve.scale < 1.0 {
                "constant: the values do not vary; for the spectral window of the times, use --window"
            } else {
                "the values are too large to square"
            }));
        }
        Ok(curve)
    }

    /// Centres and scales, and gives the sum of the weights and the root mean square before. Constant
    /// values become zeros.
    fn normalise(&mut self) -> (f64, f64) {
        let (mut total, mut square) = (0.0, 0.0);
        for part in &mut self.parts {
            let weights = &self.weight[part.points.clone()];
            let values = &mut Arc::make_mut(&mut self.value)[part.points.clone()];
            part.share = sum(weights.len(), |points| weights[points].iter().sum());
            if self.model.is_centred() {
                part.mean += self.scale * centre(weights, part.share, values);
            }
            square += product(weights, values, values);
            total += part.share;
        }
        let per_weight = 1.0 / total;
        self.parts
            .iter_mut()
            .for_each(|part| part.share *= per_weight);
        change(&mut Arc::make_mut(&mut self.weight)[..], |w| w * per_weight);
        square *= per_weight;
        if self.model.degree() > 0 {
            self.detrend();
            let left = product(&self.weight, &self.detrended, &self.detrended);
            square = if left < ROUNDING * square { 0.0 } else { left };
        }
        let scale = square.sqrt();
        let per_value = if scale > 0.0 { 1.0 / scale } else { 0.0 };
        for values in [Arc::make_mut(&mut self.value), &mut self.detrended] {
            change(values, |y| y * per_value);
        }
        self.scale *= scale;
        (total, scale)
    }

    fn detrend(&mut self) {
        self.trend_columns.clear();
        self.detrended = self.value.to_vec();
        for degree in 1..=self.model.degree() as i32 {
            let mut column =
                Vec::from_iter(self.time.iter().map(|&t| self.trend_time(t).powi(degree)));
            for band in 0..self.bands.len() {
                let points = self.points_of(band);
                let weights = &self.weight[points.clone()];
                // A second round removes what rounding left of the first.
                for _ in 0..2 {
                    for Part { points, share, .. } in &self.parts[self.bands[band].clone()] {
                        centre(
                            &self.weight[points.clone()],
                            *share,
                            &mut column[points.clone()],
                        );
                    }
                    for earlier in &self.trend_columns {
                        project_out(
                            weights,
                            &earlier[points.clone()],
                            &mut column[points.clone()],
                        );
                    }
                }
                let own = &mut column[points.clone()];
                let square = product(weights, own, own);
                let factor = if square > crate::least_squares::LEAST_SQUARE {
                    square.sqrt().recip()
                } else {
                    0.0
                };
                own.iter_mut().for_each(|x| *x *= factor);
                project_out(weights, own, &mut self.detrended[points]);
            }
            self.trend_columns.push(column);
        }
    }

    pub fn len(&self) -> usize {
        self.time.len()
    }

    pub fn terms(&self) -> Terms {
        Terms {
            is_pooled: self.parts.len() > self.bands.len() || self.model.degree() > 0,
            is_one_run: self.parts.len() == 1 && self.model.degree() == 0,
            ..self.model.terms()
        }
    }

    pub fn points_of(&self, band: usize) -> Range<usize> {
        let parts = &self.bands[band];
        self.parts[parts.start].points.start..self.parts[parts.end - 1].points.end
    }

    pub fn share_of(&self, band: usize) -> f64 {
        self.parts[self.bands[band].clone()]
            .iter()
            .map(|part| part.share)
            .sum()
    }

    /// The weighted variance of the times, over the span squared.
    pub fn time_variance(&self) -> f64 {
        let moment = |about: f64, term: fn(f64) -> f64| {
            let weighted = |(w, t): (&f64, &f64)| w * term((t - about) / self.span);
            sum(self.len(), |points| {
                self.weight[points.clone()]
                    .iter()
                    .zip(&self.time[points])
                    .map(weighted)
                    .sum()
            })
        };
        moment(self.span * moment(0.0, |x| x), |x| x * x)
    }

    /// The trend's variable, from −1 to 1.
    pub fn trend_time(&self, time: f64) -> f64 {
        2.0 * time / self.span - 1.0
    }

    /// The values less the offsets and the trend.
    pub fn detrended(&self) -> &[f64] {
        if self.detrended.is_empty() {
            &self.value
        } else {
            &self.detrended
        }
    }

    /// The number of offsets and coefficients of trends.
    pub fn baseline_unknowns(&self) -> usize {
        self.parts.len() * usize::from(self.model.is_centred())
            + self.bands.len() * self.model.degree()
    }

    /// The number of sines and cosines at one frequency.
    pub fn wave_unknowns(&self) -> usize {
        let terms = self.terms();
        (terms.own - 1) * self.bands.len() + terms.shared.saturating_sub(terms.own)
    }

    /// The same times with other weights and values, both on this curve's scales.
    pub fn with(&self, weight: Vec<f64>, value: Vec<f64>) -> Self {
        let mut curve = Self {
            time: self.time.clone(),
            weight: Arc::new(weight),
            value: Arc::new(value),
            trend_columns: Vec::new(),
            detrended: Vec::new(),
            rows: self.rows.clone(),
            parts: self.parts.clone(),
            bands: self.bands.clone(),
            ..*self
        };
        let (weights, scale) = curve.normalise();
        curve.chi_squared *= scale.powi(2) * weights;
        curve
    }

    /// The curve in which each point has the weight and value of its source.
    pub fn resampled(&self, sources: &[u32]) -> Self {
        let pick = |column: &[f64]| {
            sources
                .iter()
                .map(|&source| column[source as usize])
                .collect()
        };
        self.with(pick(&self.weight), pick(self.detrended()))
    }
}

fn of_rows(rows: &[u32], cell: impl Fn(u32) -> f64 + Sync) -> Vec<f64> {
    rows.par_iter()
        .with_min_len(CHUNK)
        .map(|&row| cell(row))
        .collect()
}

fn change(values: &mut [f64], changed: impl Fn(f64) -> f64 + Sync) {
    (values.par_chunks_mut(CHUNK))
        .for_each(|own| own.iter_mut().for_each(|value| *value = changed(*value)));
}

/// Adds up the sums over ranges that cover `0..len`.
fn sum(len: usize, over: impl Fn(Range<usize>) -> f64 + Sync) -> f64 {
    let chunks = (0..len.div_ceil(CHUNK)).into_par_iter();
    let sums: Vec<f64> = chunks
        .map(|chunk| over(chunk * CHUNK..len.min((chunk + 1) * CHUNK)))
        .collect();
    sums.iter().sum()
}

/// Σ w·a·b
fn product(weights: &[f64], a: &[f64], b: &[f64]) -> f64 {
    sum(weights.len(), |points| {
        points
            .map(|point| weights[point] * a[point] * b[point])
            .sum()
    })
}

/// Takes the weighted mean away, and gives it.
fn centre(weights: &[f64], share: f64, values: &mut [f64]) -> f64 {
    // About the first value, so that the mean of equal values is exact.
    let first = values[0];
    let moment = sum(values.len(), |points| {
        points
            .map(|point| weights[point] * (values[point] - first))
            .sum()
    });
    let mean = first + moment / share;
    change(values, |y| y - mean);
    mean
}

/// Takes away the part along a column of unit norm.
fn project_out(weights: &[f64], column: &[f64], values: &mut [f64]) {
    let along = product(weights, column, values);
    values
        .iter_mut()
        .zip(column)
        .for_each(|(y, x)| *y -= along * x);
}
