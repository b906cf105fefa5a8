//! Readings to localise: a row for each event, and a column for each sensor.

use super::{data_columns, named, rows};
use crate::error::refuse;
use crate::table::{Heading, Table, with_table};
use crate::text::{LINE_ENDS, plain_number};
use crate::{Result, input, npy};
use std::path::Path;

/// Where a map's sensors were in its own file, so that readings may be laid out likewise.
#[derive(Clone, Debug, Default)]
pub struct SensorColumns {
    pub(super) names: Vec<String>,
    pub(super) places: Vec<usize>,
    pub(super) width: usize,
}

impl SensorColumns {
    /// A column for each of `count` sensors, in order, with these names or none.
    pub fn new(count: usize, names: Vec<String>) -> Self {
        Self {
            names,
            places: (0..count).collect(),
            width: count,
        }
    }

    /// The sensors' names; empty if they have none.
    pub fn names(&self) -> &[String] {
        &self.names
    }
}

/// Reads rows with a reading for each sensor; NaN where it did not report.
///
/// Columns are matched by name if both the map and the file have names. If not, there must be one for
/// each sensor, or the columns of the survey, or one for each sensor of `subset`.
///
/// # Errors
/// If the file is unreadable, or its columns fit none of those.
pub fn read_readings(
    path: &Path,
    sensors: &SensorColumns,
    subset: &[usize],
) -> Result<Vec<Vec<f64>>> {
    let read = || {
        let mut bytes = input::bytes(path)?;
        if !bytes.starts_with(npy::MAGIC) {
            bytes = with_silent_rows(&input::text(&bytes)?).into_bytes();
        }
        with_table(&bytes, |_| false, |table| readings(table, sensors, subset))
    };
    read().map_err(|error| error.in_file(path))
}

/// A row of separators alone, which a table would skip, is an event that no sensor reported.
/// Those above a header or below the last row are a spreadsheet's padding.
fn with_silent_rows(text: &str) -> String {
    let is_separator = |character: char| ",;\t |".contains(character);
    let mut lines = Vec::from_iter(text.split(LINE_ENDS).map(String::from));
    let is_filled = |line: &String| !line.chars().all(is_separator);
    let has_data = |line: &String| {
        !line.starts_with('#')
            && line
                .split(is_separator)
                .filter(|cell| !cell.is_empty())
                .any(|cell| plain_number(cell.trim_matches('"')).is_some())
    };
    let end = lines.iter().rposition(is_filled).unwrap_or(lines.len());
    let header = lines
        .iter()
        .take(lines.iter().position(has_data).unwrap_or(lines.len()))
        .rposition(is_filled);
    for line in lines
        .iter_mut()
        .take(end)
        .skip(header.map_or(0, |line| line + 1))
    {
        if !is_filled(line) && !line.trim_matches(' ').is_empty() {
            line.insert_str(0, "nan");
        }
    }
    lines.join("\n")
}

fn readings(table: &dyn Table, sensors: &SensorColumns, subset: &[usize]) -> Result<Vec<Vec<f64>>> {
    let (count, given, width) = (
        sensors.places.len(),
        data_columns(table),
        table.headings().len(),
    );
    let exactly = |name: &String| {
        table
            .headings()
            .iter()
            .position(|heading| heading.name == *name)
    };
    let by_name = Vec::from_iter(
        sensors
            .names
            .iter()
            .map(|name| exactly(name).or_else(|| named(table, &[&Heading::new(name).key]))),
    );
    // Sensors that never report leave empty cells at the ends of all rows.
    let has_width = |wanted: usize| (width..=table.cell_count().max(width)).contains(&wanted);
    let columns: Vec<Option<usize>> = if !table.is_positional()
        && by_name.iter().any(Option::is_some)
    {
        by_name
    } else if given.len() == count || (table.is_positional() && has_width(count)) {
        (0..count)
            .map(|sensor| given.get(sensor).copied())
            .collect()
    } else if has_width(sensors.width) {
        sensors
            .places
            .iter()
            .map(|&place| (place < width).then_some(place))
            .collect()
    } else if given.len() == subset.len() {
        (0..count)
            .map(|sensor| {
                subset
                    .iter()
                    .position(|&own| own == sensor)
                    .map(|place| given[place])
            })
            .collect()
    } else if let ([column], true) = (&given[..], count > 1)
        && let list = rows(table, &[*column])?.concat()
        && list.len() == count
    {
        return Ok(vec![list]);
    } else {
        refuse!(
            "has {} columns, and the map has {count} sensors; leave a cell empty where a sensor did not report, or name the columns' sensors with --subset",
            given.len()
        );
    };
    let spread = |row: Vec<f64>| {
        let mut values = row.into_iter();
        columns
            .iter()
            .map(|column| column.and_then(|_| values.next()).unwrap_or(f64::NAN))
            .collect()
    };
    Ok(
        rows(table, &Vec::from_iter(columns.iter().flatten().copied()))?
            .into_iter()
            .map(spread)
            .collect(),
    )
}
