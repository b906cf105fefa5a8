//! Light curves, from mission FITS files, text tables and `.npy` arrays.

mod layout;
mod names;
mod quality;
mod roles;
mod rows;
mod survey;

use std::path::Path;

use crate::{Columns, Result};
pub use survey::Survey;

/// How to read a file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Columns to use in place of the usual ones.
    pub columns: Columns,
    /// Keep the rows that the mission's quality flags would drop.
    pub keep_flagged: bool,
    /// The values are magnitudes, whatever their column is called.
    pub magnitudes: bool,
}

/// The usable rows of one object, in the file's order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LightCurve {
    /// The value of the id column; else the FITS `OBJECT`; else the file's name.
    pub id: String,
    /// Finite times in the file's own system. ISO dates become modified Julian dates.
    pub time: Vec<f64>,
    /// Finite fluxes, magnitudes or velocities.
    pub value: Vec<f64>,
    /// Finite, positive errors of `value`.
    pub error: Option<Vec<f64>>,
    /// Each row's place in [`File::bands`].
    pub band: Option<Vec<u32>>,
    /// Whether the value column's name or unit says that it holds magnitudes.
    pub magnitudes: bool,
    /// `BJDREFI + BJDREFF`: add it to `time` for the full barycentric Julian date.
    pub time_origin: Option<f64>,
    /// The star's mean density in solar units, from the FITS `LOGG` and `RADIUS`.
    pub stellar_density: Option<f64>,
    /// The rows left out.
    pub dropped: Dropped,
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
    /// The names in the band column, in alphabetical order.
    pub bands: Vec<String>,
    /// The choices made in reading, one line each, for the user. The first names the columns.
    pub notes: Vec<String>,
}

/// Reads a FITS file, a text table or a `.npy` array, gzipped or not; `-` is standard input.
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
