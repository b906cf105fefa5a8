//! The least-squares fit at one frequency, in f64, by orthogonalising the model's columns. It stays
//! right where the normal equations fail, so it also repairs ill-conditioned powers.

use crate::kernels::inputs::Terms;
use crate::limits::{check_cycles, check_frequency};
use crate::series::Curve;
use crate::{Model, Series};
use rayon::prelude::*;
use scicube_core::Result;
use serde::Serialize;
use std::f64::consts::TAU;
use std::ops::Range;

/// A column is left out if the earlier ones leave less of its weighted mean square than this.
const LEAST_SQUARE: f64 = 1e-13;
/// Points are reduced to a triangle this many at a time, within the cache.
const BLOCK: usize = 1024;

/// The best model at one frequency.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fit {
    /// In cycles per unit of time.
    pub frequency: f64,
    /// The earliest time, from which phases count.
    pub time_origin: f64,
    /// The share of the weighted variance that it explains: the standard power.
    pub explained: f64,
    /// One for each band that was fitted, in the order of their numbers.
    pub waves: Vec<Wave>,
}

/// `offset` + Σₕ (`sin[h − 1]`·sin hx + `cos[h − 1]`·cos hx), with x = 2πf·(t − origin).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Wave {
    /// The band's number in the series; 0 if it has none.
    pub band: u32,
    /// In the unit of the values.
    pub offset: f64,
    /// For each harmonic.
    pub sin: Vec<f64>,
    /// For each harmonic.
    pub cos: Vec<f64>,
    /// Of the first harmonic, which is `amplitude`·sin(x + `phase`).
    pub amplitude: f64,
    /// In radians.
    pub phase: f64,
}

impl Fit {
    /// A wave's offset, then the sine and the cosine of each harmonic, with phases from time 0.
    pub fn coefficients(&self, wave: &Wave) -> Vec<f64> {
        let cycles = (self.frequency * self.time_origin).fract();
        let from_zero = |((a, b), harmonic): ((&f64, &f64), u32)| {
            let (sine, cosine) = (TAU * f64::from(harmonic) * cycles).sin_cos();
            [a * cosine + b * sine, b * cosine - a * sine]
        };
        let harmonics = wave.sin.iter().zip(&wave.cos).zip(1..).flat_map(from_zero);
        [wave.offset].into_iter().chain(harmonics).collect()
    }
}

impl Wave {
    /// The value this many cycles after the fit's origin.
    pub fn at(&self, cycles: f64) -> f64 {
        let harmonic = |(index, (a, b)): (usize, (&f64, &f64))| {
            let (sine, cosine) = (TAU * (index + 1) as f64 * cycles.fract()).sin_cos();
            a * sine + b * cosine
        };
        self.offset
            + self
                .sin
                .iter()
                .zip(&self.cos)
                .enumerate()
                .map(harmonic)
                .sum::<f64>()
    }
}

/// Fits `model` to `series` at one frequency.
pub fn fit(series: &Series, model: &Model, frequency: f64) -> Result<Fit> {
    model.check()?;
    check_frequency("the frequency", frequency)?;
    let curve = Curve::new(series, model)?;
    check_cycles(frequency * curve.span)?;
    Ok(Fit::of(&curve, model.terms(), frequency))
}

impl Fit {
    pub(crate) fn of(curve: &Curve, terms: Terms, frequency: f64) -> Self {
        let (mut explained, mut waves) = (0.0, Vec::new());
        for bands in coupled_bands(curve, terms) {
            let triangle = solve(curve, terms, frequency, bands.clone());
            explained += triangle.explained();
            let unknowns = triangle.unknowns();
            let (shared, own) = unknowns.split_at(terms.shared);
            for (band, own) in curve.bands[bands]
                .iter()
                .zip(own.chunks(terms.own - terms.first))
            {
                let total = |column: usize| {
                    let own = column
                        .checked_sub(terms.first)
                        .and_then(|column| own.get(column));
                    curve.scale * (shared.get(column).unwrap_or(&0.0) + own.unwrap_or(&0.0))
                };
                waves.push(Wave {
                    band: band.label,
                    offset: band.mean + total(0),
                    sin: (1..=terms.harmonics).map(|h| total(2 * h - 1)).collect(),
                    cos: (1..=terms.harmonics).map(|h| total(2 * h)).collect(),
                    amplitude: total(1).hypot(total(2)),
                    phase: total(2).atan2(total(1)),
                });
            }
        }
        Self {
            frequency,
            time_origin: curve.origin,
            explained: f64::min(explained, 1.0),
            waves,
        }
    }
}

/// The standard power.
pub(crate) fn power(curve: &Curve, terms: Terms, frequency: f64) -> f64 {
    let explained =
        coupled_bands(curve, terms).map(|bands| solve(curve, terms, frequency, bands).explained());
    explained.sum::<f64>().min(1.0)
}

/// The sets of bands that must be solved together.
fn coupled_bands(curve: &Curve, terms: Terms) -> impl Iterator<Item = Range<usize>> {
    let together = if terms.shared > 0 {
        curve.bands.len()
    } else {
        1
    };
    (0..curve.bands.len())
        .step_by(together)
        .map(move |first| first..first + together)
}

/// The triangle of the shared columns, each band's own, and the values.
fn solve(curve: &Curve, terms: Terms, frequency: f64, bands: Range<usize>) -> Triangle {
    let own = terms.own - terms.first;
    let width = terms.shared + bands.len() * own + 1;
    let mut blocks = Vec::new();
    for (number, band) in curve.bands[bands].iter().enumerate() {
        blocks.extend(
            band.points
                .clone()
                .step_by(BLOCK)
                .map(|start| (number, start..band.points.end.min(start + BLOCK))),
        );
    }
    let reduce = |(number, points): (usize, Range<usize>)| {
        (
            number,
            Triangle::new(
                design(curve, terms, frequency, points),
                terms.columns() + 1,
                0.0,
            ),
        )
    };
    let reduced: Vec<_> = blocks.into_par_iter().with_min_len(8).map(reduce).collect();

    let ridge_rows = if terms.shared > 0 {
        width - 1 - terms.shared
    } else {
        0
    };
    let height = reduced.len() * terms.columns() + ridge_rows;
    let mut stacked = vec![0.0; width * height];
    for (block, (number, triangle)) in reduced.iter().enumerate() {
        for local in 0..=terms.columns() {
            let column = if local < terms.shared {
                local
            } else if local < terms.columns() {
                local + number * own
            } else {
                width - 1
            };
            (0..terms.columns()).for_each(|row| {
                stacked[column * height + block * terms.columns() + row] = triangle.at(row, local)
            });
        }
    }
    for row in 0..ridge_rows {
        stacked[(terms.shared + row) * height + height - ridge_rows + row] = terms.ridge().sqrt();
    }
    Triangle::new(stacked, width, LEAST_SQUARE)
}

/// √w times the shared columns, the band's own and the values, one column after another.
fn design(curve: &Curve, terms: Terms, frequency: f64, points: Range<usize>) -> Vec<f64> {
    let height = points.len();
    let mut matrix = vec![0.0; (terms.columns() + 1) * height];
    let mut waves = vec![0.0; 2 * terms.harmonics + 1];
    for (row, point) in points.enumerate() {
        let (root, turns) = (curve.weight[point].sqrt(), frequency * curve.time[point]);
        let (sine, cosine) = (TAU * (turns - (turns + 0.5) as i64 as f64)).sin_cos();
        let mut wave = (0.0, root);
        waves[0] = root;
        for pair in waves[1..].chunks_exact_mut(2) {
            wave = (
                wave.0 * cosine + wave.1 * sine,
                wave.1 * cosine - wave.0 * sine,
            );
            (pair[0], pair[1]) = wave;
        }
        for (column, wave) in waves[..terms.shared]
            .iter()
            .chain(&waves[terms.first..terms.own])
            .enumerate()
        {
            matrix[column * height + row] = *wave;
        }
        matrix[terms.columns() * height + row] = root * curve.value[point];
    }
    matrix
}

/// R of a matrix's QR factors, where the last column is the right side and has no row.
struct Triangle {
    width: usize,
    rows: Vec<f64>,
}

impl Triangle {
    /// By modified Gram–Schmidt. A column with no more than `least_square` left gets a row of zeros.
    fn new(mut columns: Vec<f64>, width: usize, least_square: f64) -> Self {
        let height = columns.len() / width;
        let mut rows = vec![0.0; (width - 1) * width];
        for (pivot, row) in rows.chunks_exact_mut(width).enumerate() {
            let (column, later) = columns[pivot * height..].split_at_mut(height);
            let square = dot(column, column);
            if square > least_square.max(1e-200) {
                row[pivot] = square.sqrt();
                for (entry, other) in row[pivot + 1..]
                    .iter_mut()
                    .zip(later.chunks_exact_mut(height))
                {
                    let along = dot(column, other) / square;
                    other
                        .iter_mut()
                        .zip(&*column)
                        .for_each(|(y, x)| *y -= along * x);
                    *entry = along * square.sqrt();
                }
            }
        }
        Self { width, rows }
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        self.rows[row * self.width + column]
    }

    fn explained(&self) -> f64 {
        self.rows
            .chunks_exact(self.width)
            .map(|row| row[self.width - 1].powi(2))
            .sum()
    }

    /// Those of columns that were left out are 0.
    fn unknowns(&self) -> Vec<f64> {
        let last = self.width - 1;
        let mut unknowns = vec![0.0; last];
        for row in (0..last).rev().filter(|&row| self.at(row, row) > 0.0) {
            let known: f64 = (row + 1..last)
                .map(|column| self.at(row, column) * unknowns[column])
                .sum();
            unknowns[row] = (self.at(row, last) - known) / self.at(row, row);
        }
        unknowns
    }
}

/// In eight partial sums, which the compiler can keep in vectors.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}
