//! What a table's columns and cards say of all its curves.

use std::path::Path;

use super::roles::Roles;
use super::rows::{Rows, resembles_ids};
use super::{Dropped, LightCurve, Options, names};
use crate::Result;
use crate::columns::Choice;
use crate::error::refuse;
use crate::table::{Heading, Table};
use crate::text::plain_number;

/// The Sun's log g, in cgs units.
const SOLAR_LOG_GRAVITY: f64 = 4.438;
/// Surveys write −99.99, 99.999 and the like for a missing magnitude.
const PLACEHOLDER_MAGNITUDE: f64 = 90.0;

pub struct Layout {
    /// A curve with no rows.
    pub empty: LightCurve,
    pub error_name: Option<String>,
    pub notes: Vec<String>,
    /// Of the values and of the errors.
    divisors: [f64; 2],
}

impl Layout {
    /// `rows` are the table's first.
    pub fn of(
        table: &dyn Table,
        roles: &Roles,
        rows: &Rows,
        path: &Path,
        options: &Options,
    ) -> Result<Self> {
        let time_is_guessed = table.is_positional() && options.columns.time == Choice::Automatic;
        if time_is_guessed && resembles_ids(&rows.time) {
            refuse!(
                "has no header, and column {} repeats like an id, not a time; say which is which, as in --columns id=0,time=1,value=2",
                roles.time
            );
        }
        let headings = table.headings();
        let mut notes = vec![roles.note(headings)];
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
        let divisors = [value_unit, error_unit].map(|unit| {
            if unit.eq_ignore_ascii_case("mmag") {
                1000.0
            } else {
                1.0
            }
        });
        if divisors != [1.0; 2] {
            notes.push("millimagnitudes are converted to magnitudes".to_owned());
        }

        let file_name = path
            .file_name()
            .unwrap_or(path.as_os_str())
            .to_string_lossy();
        let empty = LightCurve {
            id: table.keyword("OBJECT").unwrap_or(&file_name).to_owned(),
            time: Vec::new(),
            value: Vec::new(),
            error: roles.error.map(|_| Vec::new()),
            band: roles.band.map(|_| Vec::new()),
            magnitudes: options.magnitudes || names::is_magnitude(&headings[roles.value]),
            time_origin: time_origin(table, &headings[roles.time]),
            stellar_density: stellar_density(table),
            dropped: Dropped::default(),
        };
        let error_name = roles.error.map(|column| headings[column].label(column));
        Ok(Self {
            empty,
            error_name,
            notes,
            divisors,
        })
    }

    /// Adds a row to its curve, or counts it as dropped. `bands` has the file's number of each band in `rows`.
    pub fn add(&self, rows: &Rows, row: usize, bands: &[u32], curve: &mut LightCurve) {
        let value = rows.value[row] / self.divisors[0];
        let is_placeholder = curve.magnitudes && value.abs() >= PLACEHOLDER_MAGNITUDE;
        if rows.is_flagged(row) {
            curve.dropped.flagged += 1;
        } else if rows.is_usable(row) && !is_placeholder {
            curve.time.push(rows.time[row]);
            curve.value.push(value);
            if let (Some(kept), Some(error)) = (&mut curve.error, &rows.error) {
                kept.push(error[row] / self.divisors[1]);
            }
            if let (Some(kept), Some(labels)) = (&mut curve.band, &rows.bands) {
                kept.push(bands[labels.rows[row]]);
            }
        } else {
            curve.dropped.unusable += 1;
        }
    }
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
