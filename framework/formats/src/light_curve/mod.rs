//! Light curves, from the files of missions and surveys and from any table.

mod clock;
mod index;
mod level;
mod names;
mod placeholders;
mod quality;
mod roles;
mod rows;
mod scale;
mod side_by_side;
mod survey;

use std::path::Path;
use std::sync::Arc;

use crate::{Columns, Result};
pub use clock::to_one_clock;
pub use survey::Survey;

/// How to read a file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Columns to use in place of the usual ones.
    pub columns: Columns,
    /// Keep the rows that quality flags would drop.
    pub keep_flagged: bool,
    /// The values are magnitudes, whatever their column is called.
    pub magnitudes: bool,
    /// The star's own variation is wanted, so a flux that the pipeline has not detrended is preferred.
    pub keep_variability: bool,
    /// The id of a curve that the file does not name; by default, the file's name.
    pub name: Option<String>,
}

/// The usable rows of one object, in the file's order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LightCurve {
    /// The value of the id column; else the keyword `OBJECT`; else the file's name.
    pub id: String,
    /// Finite times in days, from the file's own origin. ISO dates become modified Julian dates.
    pub time: Vec<f64>,
    /// Finite fluxes, magnitudes or velocities.
    pub value: Vec<f64>,
    /// Finite, positive errors of `value`.
    pub error: Option<Vec<f64>>,
    /// Each row's place in [`File::bands`].
    pub band: Option<Vec<u32>>,
    /// A number for each row's instrument, camera, sector or table, if the file has several.
    pub segment: Option<Vec<u32>>,
    /// The name of each segment's number.
    pub segment_names: Arc<[String]>,
    /// Whether the value column's name or unit says that it holds velocities.
    pub velocities: bool,
    /// Whether the value column's name or unit says that it holds magnitudes.
    pub magnitudes: bool,
    /// Whether neither says what it holds.
    pub may_be_magnitudes: bool,
    /// Add it to `time` for the full Julian date.
    pub time_origin: Option<f64>,
    /// The star's mean density in solar units, from the FITS `LOGG` and `RADIUS`.
    pub stellar_density: Option<f64>,
    /// The rows left out.
    pub dropped: Dropped,
}

impl LightCurve {
    /// A number for each row, which is the same where the band and the segment are.
    pub fn zero_points(&self) -> Option<Vec<u64>> {
        let of = |labels: &Option<Vec<u32>>, row: usize| {
            labels.as_ref().map_or(0, |own| u64::from(own[row]))
        };
        let number = |row| of(&self.band, row) << 32 | of(&self.segment, row);
        let numbers = Vec::from_iter((0..self.time.len()).map(number));
        numbers
            .iter()
            .any(|&own| own != numbers[0])
            .then_some(numbers)
    }
}

/// How many rows were left out. A row that is both flagged and unusable counts as flagged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dropped {
    /// Rows with a bad quality flag.
    pub flagged: usize,
    /// Rows whose time or value is missing, a placeholder or not finite, or whose error is not finite and positive.
    pub unusable: usize,
}

impl Dropped {
    /// The rows left out for any reason.
    pub fn total(&self) -> usize {
        self.flagged + self.unusable
    }
}

/// What one file holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct File {
    /// One curve, or one for each id in order of first appearance. A curve may have no rows left.
    pub curves: Vec<LightCurve>,
    /// The names of the bands, in alphabetical order.
    pub bands: Vec<String>,
    /// The choices made in reading, one line each, for the user. The first names the columns.
    pub notes: Vec<String>,
}

/// Reads any file that holds a [`Table`](crate::Table), gzipped or not; `-` is standard input.
/// [`Survey`] reads one curve at a time, and goes on past a faulty one.
///
/// # Errors
/// If the file is unreadable, truncated or ambiguous, or lacks a column that is needed.
pub fn read(path: &Path, options: &Options) -> Result<File> {
    let survey = Survey::open(path, options)?;
    let mut file = File {
        curves: Vec::new(),
        bands: survey.bands().to_vec(),
        notes: survey.notes().to_vec(),
    };
    survey.for_each(|_, curve| curve.map(|curve| file.curves.push(curve)))?;
    Ok(file)
}
