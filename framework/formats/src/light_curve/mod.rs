//! Light curves, from mission FITS files, text tables and `.npy` arrays.

mod names;
mod quality;
mod roles;
mod rows;

use std::path::Path;

use crate::columns::Choice;
use crate::error::printable;
use crate::table::{Heading, Table, with_table};
use crate::text::plain_number;
use crate::{Columns, Result, input};
use roles::Roles;
use rows::Rows;

/// The Sun's log g, in cgs units.
const SOLAR_LOG_GRAVITY: f64 = 4.438;
/// Surveys write −99.99, 99.999 and the like for a missing magnitude.
const PLACEHOLDER_MAGNITUDE: f64 = 90.0;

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
///
/// # Errors
/// If the file is unreadable, truncated or ambiguous, or lacks a column that is needed.
pub fn read(path: &Path, options: &Options) -> Result<File> {
    let from_table = |table: &dyn Table| read_table(table, path, options);
    input::bytes(path)
        .and_then(|bytes| with_table(&bytes, names::is_known, from_table))
        .map_err(|error| error.in_file(path))
}

fn read_table(table: &dyn Table, path: &Path, options: &Options) -> Result<File> {
    let headings = table.headings();
    let roles = Roles::assign(table, &options.columns)?;
    let rows = Rows::read(table, &roles, options)?;
    let mut notes = vec![roles.note(headings)];
    notes.extend_from_slice(&rows.notes);
    notes.extend(note_on_time_unit(&headings[roles.time]));
    if options.columns.band == Choice::Automatic && roles.band.is_none() {
        let instrument = headings
            .iter()
            .find(|heading| names::INSTRUMENT.contains(&heading.key.as_str()));
        notes.extend(instrument.map(|Heading { name, .. }| format!("column {name} is ignored; if its instruments differ in zero point, use --columns band={name}")));
    }

    // An error with no unit of its own has the value's.
    let value_unit = &headings[roles.value].unit;
    let error_unit = roles.error.map(|column| &headings[column].unit);
    let error_unit = error_unit.filter(|u| !u.is_empty()).unwrap_or(value_unit);
    let divisor = |unit: &str| {
        if unit.eq_ignore_ascii_case("mmag") {
            1000.0
        } else {
            1.0
        }
    };
    let (value_divisor, error_divisor) = (divisor(value_unit), divisor(error_unit));
    if value_divisor != 1.0 || error_divisor != 1.0 {
        notes.push("millimagnitudes are converted to magnitudes".to_owned());
    }

    let file_name = path.file_name().unwrap_or(path.as_os_str());
    let file_name = file_name.to_string_lossy();
    let empty = LightCurve {
        id: table.keyword("OBJECT").unwrap_or(&file_name).to_owned(),
        time: Vec::new(),
        value: Vec::new(),
        error: rows.error.as_ref().map(|_| Vec::new()),
        band: rows.bands.as_ref().map(|_| Vec::new()),
        magnitudes: options.magnitudes || names::is_magnitude(&headings[roles.value]),
        time_origin: time_origin(table, &headings[roles.time]),
        stellar_density: stellar_density(table),
        dropped: Dropped::default(),
    };
    let named = |id: &String| LightCurve {
        id: id.clone(),
        ..empty.clone()
    };
    let mut curves = match &rows.ids {
        Some(ids) => ids.distinct.iter().map(named).collect(),
        None => vec![empty],
    };
    // Sorted, so that a band's number does not depend on the order of the rows.
    let labels = rows.bands.as_ref().map_or(&[][..], |bands| &bands.distinct);
    let mut bands = labels.to_vec();
    bands.sort_unstable();
    let numbers = Vec::from_iter(
        labels
            .iter()
            .map(|label| bands.partition_point(|band| band < label) as u32),
    );
    for row in 0..rows.time.len() {
        let curve = &mut curves[rows.ids.as_ref().map_or(0, |ids| ids.rows[row])];
        let is_placeholder =
            curve.magnitudes && (rows.value[row] / value_divisor).abs() >= PLACEHOLDER_MAGNITUDE;
        if rows.is_flagged(row) {
            curve.dropped.flagged += 1;
        } else if rows.is_usable(row) && !is_placeholder {
            curve.time.push(rows.time[row]);
            curve.value.push(rows.value[row] / value_divisor);
            if let (Some(kept), Some(error)) = (&mut curve.error, &rows.error) {
                kept.push(error[row] / error_divisor);
            }
            if let (Some(kept), Some(bands)) = (&mut curve.band, &rows.bands) {
                kept.push(numbers[bands.rows[row]]);
            }
        } else {
            curve.dropped.unusable += 1;
        }
    }
    let notes = notes.iter().map(|note| printable(note)).collect();
    Ok(File {
        curves,
        bands,
        notes,
    })
}

fn note_on_time_unit(time: &Heading) -> Option<String> {
    let units = [
        "s", "sec", "seconds", "min", "minutes", "h", "hr", "hours", "yr", "years",
    ];
    let unit = time.unit.to_lowercase();
    let is_not_days = units.contains(&unit.as_str());
    is_not_days.then(|| format!("times are in {unit}, not days, and are not converted"))
}

fn time_origin(table: &dyn Table, time: &Heading) -> Option<f64> {
    let origin = card(table, "BJDREFI")? + card(table, "BJDREFF").unwrap_or(0.0);
    // The cards describe the mission's own time column and no other.
    let applies = ["time", "btjd", "bkjd", "tmidbjd"].contains(&time.key.as_str());
    applies.then_some(origin)
}

fn stellar_density(table: &dyn Table) -> Option<f64> {
    let gravity = 10f64.powf(card(table, "LOGG")? - SOLAR_LOG_GRAVITY);
    let density = gravity / card(table, "RADIUS")?;
    (density.is_finite() && density > 0.0).then_some(density)
}

fn card(table: &dyn Table, name: &str) -> Option<f64> {
    plain_number(table.keyword(name)?).filter(|number| number.is_finite())
}
