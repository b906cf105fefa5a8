//! Measurements as given, and as the sums need them.

use crate::Model;
use crate::limits::MOST_BANDS;
use scicube_core::{Error, Result, check_count};
use serde::{Deserialize, Serialize};
use std::ops::Range;

const LEAST_POINTS: usize = 4;
/// A weight this far below the largest counts for nothing, and is still a normal f32.
const LEAST_WEIGHT: f64 = 1e-24;

/// Measurements at uneven times, in any order. A row is dropped if its time or value is not
/// finite, or its error is not finite and positive.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// In any unit and from any origin.
    pub time: Vec<f64>,
    /// Fluxes, magnitudes, velocities or anything else.
    pub value: Vec<f64>,
    /// The standard errors; 1 if there are none.
    pub error: Option<Vec<f64>>,
    /// A number for each row's filter or instrument.
    pub band: Option<Vec<u32>>,
}

impl Series {
    /// A series in one band.
    pub fn new(time: Vec<f64>, value: Vec<f64>, error: Option<Vec<f64>>) -> Self {
        Self {
            time,
            value,
            error,
            band: None,
        }
    }

    /// Ones at these times. With [`Model::window`] its periodogram is the spectral window.
    pub fn window(time: Vec<f64>) -> Self {
        let ones = vec![1.0; time.len()];
        Self::new(time, ones, None)
    }

    fn error_at(&self, row: u32) -> f64 {
        self.error.as_ref().map_or(1.0, |error| error[row as usize])
    }

    fn band_at(&self, row: u32) -> u32 {
        self.band.as_ref().map_or(0, |band| band[row as usize])
    }

    pub(crate) fn check_lengths(&self) -> Result<()> {
        let rows = self.time.len();
        for (name, len) in [
            ("value", Some(self.value.len())),
            ("error", self.error.as_ref().map(Vec::len)),
            ("band", self.band.as_ref().map(Vec::len)),
        ] {
            if let Some(len) = len.filter(|&len| len != rows) {
                return Err(Error::input(format!(
                    "there are {rows} times and {len} {name}s: `time` and `{name}` must be equally long"
                )));
            }
        }
        Ok(())
    }

    /// The usable rows by band and time, so that their order in the file does not matter.
    fn sorted_rows(&self) -> Result<Vec<u32>> {
        self.check_lengths()?;
        let rows = self.time.len();
        let rows =
            u32::try_from(rows).map_err(|_| Error::input(format!("{rows} rows are too many")))?;
        let time = |row: u32| self.time[row as usize];
        let value = |row: u32| self.value[row as usize];
        let is_usable = |&row: &u32| {
            time(row).is_finite()
                && value(row).is_finite()
                && self.error_at(row).is_finite()
                && self.error_at(row) > 0.0
        };
        let mut usable = Vec::with_capacity(rows as usize);
        usable.extend((0..rows).filter(is_usable));
        usable.sort_unstable_by(|&a, &b| {
            (self.band_at(a).cmp(&self.band_at(b)))
                .then_with(|| time(a).total_cmp(&time(b)))
                .then_with(|| value(a).total_cmp(&value(b)))
                .then_with(|| self.error_at(a).total_cmp(&self.error_at(b)))
        });
        Ok(usable)
    }
}

/// One band's run of points.
#[derive(Clone, Debug)]
pub(crate) struct Band {
    pub label: u32,
    pub points: Range<usize>,
    /// Σw over its points.
    pub share: f64,
    /// What was taken from its values.
    pub mean: f64,
}

/// The usable points of a series, with Σw = 1 and Σ w·y² = 1.
#[derive(Clone, Debug)]
pub(crate) struct Curve {
    /// The time since `origin`.
    pub time: Vec<f64>,
    pub weight: Vec<f64>,
    pub value: Vec<f64>,
    /// Each point's row in the series.
    pub rows: Vec<u32>,
    pub bands: Vec<Band>,
    pub origin: f64,
    pub span: f64,
    /// What the values were divided by.
    pub scale: f64,
    /// Σ (y/σ)² in the series' own terms.
    pub chi_squared: f64,
    pub dropped: usize,
    pub has_errors: bool,
}

impl Curve {
    pub fn new(series: &Series, model: &Model) -> Result<Self> {
        let usable = series.sorted_rows()?;
        let terms = model.terms();
        // With no more points than unknowns, every frequency fits perfectly.
        let needed = LEAST_POINTS.max(2 * terms.harmonics + 2 - terms.first);
        let runs = || usable.chunk_by(|&a, &b| series.band_at(a) == series.band_at(b));
        let (mut rows, mut bands) = (Vec::with_capacity(usable.len()), Vec::new());
        for run in runs().filter(|run| terms.shared > 0 || run.len() >= needed) {
            bands.push(Band {
                label: series.band_at(run[0]),
                points: rows.len()..rows.len() + run.len(),
                share: 0.0,
                mean: 0.0,
            });
            rows.extend_from_slice(run);
        }
        if rows.len() < needed {
            let most = runs().map(<[u32]>::len).max().unwrap_or(0);
            let (count, place) = if terms.shared == 0 && most < usable.len() {
                (most, " in one band")
            } else {
                (usable.len(), "")
            };
            return Err(Error::input(format!(
                "too few points: {count} usable{place}, and the model needs {needed}"
            )));
        }
        check_count("the number of bands", bands.len(), 1..=MOST_BANDS)?;

        let time = |point: usize| series.time[rows[point] as usize];
        let origin = bands
            .iter()
            .map(|band| time(band.points.start))
            .fold(f64::INFINITY, f64::min);
        let span = bands
            .iter()
            .map(|band| time(band.points.end - 1) - origin)
            .fold(0.0, f64::max);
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
            .fold(f64::INFINITY, f64::min);
        let mut curve = Self {
            time: (0..rows.len()).map(|point| time(point) - origin).collect(),
            weight: rows
                .iter()
                .map(|&row| {
                    (least_error / series.error_at(row))
                        .powi(2)
                        .max(LEAST_WEIGHT)
                })
                .collect(),
            value: rows.iter().map(|&row| series.value[row as usize]).collect(),
            dropped: series.time.len() - rows.len(),
            has_errors: series.error.is_some(),
            scale: 0.0,
            chi_squared: 0.0,
            rows,
            bands,
            origin,
            span,
        };
        let weights = curve.normalise(model.is_centred());
        curve.chi_squared = (curve.scale / least_error).powi(2) * weights;
        if !curve.scale.is_normal() {
            return Err(Error::input(if curve.scale < 1.0 {
                "constant: the values do not vary"
            } else {
                "the values are too large to square"
            }));
        }
        Ok(curve)
    }

    /// Centres and scales, and gives the sum of the weights before. Constant values become zeros.
    fn normalise(&mut self, centred: bool) -> f64 {
        let (mut total, mut square) = (0.0, 0.0);
        for band in &mut self.bands {
            let weights = &self.weight[band.points.clone()];
            let values = &mut self.value[band.points.clone()];
            band.share = weights.iter().sum();
            // About the first value, so that the mean of equal values is exact.
            let moment: f64 = weights
                .iter()
                .zip(&*values)
                .map(|(w, y)| w * (y - values[0]))
                .sum();
            band.mean = if centred {
                values[0] + moment / band.share
            } else {
                0.0
            };
            for (w, y) in weights.iter().zip(values) {
                *y -= band.mean;
                square += w * *y * *y;
            }
            total += band.share;
        }
        self.scale = (square / total).sqrt();
        let per_weight = 1.0 / total;
        let per_value = if self.scale > 0.0 {
            1.0 / self.scale
        } else {
            0.0
        };
        self.bands
            .iter_mut()
            .for_each(|band| band.share *= per_weight);
        self.weight.iter_mut().for_each(|w| *w *= per_weight);
        self.value.iter_mut().for_each(|y| *y *= per_value);
        total
    }

    pub fn len(&self) -> usize {
        self.time.len()
    }

    /// The curve in which each point has the weight and value of its source.
    pub fn resampled(&self, sources: &[u32], centred: bool) -> Self {
        let pick = |column: &[f64]| {
            sources
                .iter()
                .map(|&source| column[source as usize])
                .collect()
        };
        let mut draw = Self {
            time: self.time.clone(),
            weight: pick(&self.weight),
            value: pick(&self.value),
            rows: Vec::new(),
            bands: self.bands.clone(),
            ..*self
        };
        let weights = draw.normalise(centred);
        draw.chi_squared *= draw.scale.powi(2) * weights;
        draw
    }
}
