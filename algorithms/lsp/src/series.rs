//! Measurements as given.

use rayon::prelude::*;
use scicube_core::{Error, Result};
use serde::{Deserialize, Serialize};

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
    /// A number for each row's filter.
    pub band: Option<Vec<u32>>,
    /// A number for each row's instrument or sector. Each has an offset of its own in its band.
    pub segment: Option<Vec<u32>>,
    /// Whether the values are radial velocities. Their solutions then have a fitted jitter, and a
    /// trend if they drift.
    #[serde(default)]
    pub velocities: bool,
}

impl Series {
    /// A series in one band.
    pub fn new(time: Vec<f64>, value: Vec<f64>, error: Option<Vec<f64>>) -> Self {
        Self {
            time,
            value,
            error,
            ..Self::default()
        }
    }

    /// Ones at these times. With [`Model::window`](crate::Model::window) its periodogram is the spectral window.
    pub fn window(time: Vec<f64>) -> Self {
        let ones = vec![1.0; time.len()];
        Self::new(time, ones, None)
    }

    pub(crate) fn error_at(&self, row: u32) -> f64 {
        self.error.as_ref().map_or(1.0, |error| error[row as usize])
    }

    /// A row's band and segment.
    pub(crate) fn labels_at(&self, row: u32) -> (u32, u32) {
        let at = |labels: &Option<Vec<u32>>| labels.as_ref().map_or(0, |own| own[row as usize]);
        (at(&self.band), at(&self.segment))
    }

    pub(crate) fn check_lengths(&self) -> Result<()> {
        let rows = self.time.len();
        for (name, len) in [
            ("value", Some(self.value.len())),
            ("error", self.error.as_ref().map(Vec::len)),
            ("band", self.band.as_ref().map(Vec::len)),
            ("segment", self.segment.as_ref().map(Vec::len)),
        ] {
            if let Some(len) = len.filter(|&len| len != rows) {
                return Err(Error::input(format!(
                    "there are {rows} times and {len} {name}s: `time` and `{name}` must be equally long"
                )));
            }
        }
        Ok(())
    }

    /// The usable rows by band, segment and time, so that their order in the file does not matter.
    pub(crate) fn sorted_rows(&self) -> Result<Vec<u32>> {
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
        let has_labels = self.band.is_some() || self.segment.is_some();
        if !has_labels && self.time.is_sorted_by(|a, b| a < b) {
            return Ok(usable);
        }
        usable.par_sort_unstable_by(|&a, &b| {
            (self.labels_at(a).cmp(&self.labels_at(b)))
                .then_with(|| time(a).total_cmp(&time(b)))
                .then_with(|| value(a).total_cmp(&value(b)))
                .then_with(|| self.error_at(a).total_cmp(&self.error_at(b)))
        });
        Ok(usable)
    }
}
