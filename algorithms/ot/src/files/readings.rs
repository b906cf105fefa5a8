//! Readings to localise: a row for each event, and a column for each sensor.

use super::is_of_location;
use super::{named, rows};
use crate::Readings;
use scicube_formats::refuse;
use scicube_formats::table::{Heading, Table, is_text, of_bytes};
use scicube_formats::text::{LINE_ENDS, plain_number};
use scicube_formats::{Result, input};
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

impl Readings {
    /// The events in a table that is in memory.
    ///
    /// # Errors
    /// As [`read_readings`].
    pub fn of_table(table: &Table, sensors: &SensorColumns, subset: &[usize]) -> Result<Self> {
        readings(table, sensors, subset)
    }
}

/// Reads rows with a reading for each sensor.
///
/// Columns are matched by name if both the map and the file have names. If not, there must be one for
/// each sensor, or the columns of the survey, or one for each sensor of `subset`.
///
/// # Errors
/// If the file is unreadable, or its columns fit none of those.
pub fn read_readings(path: &Path, sensors: &SensorColumns, subset: &[usize]) -> Result<Readings> {
    let keys = Vec::from_iter(sensors.names.iter().map(|name| Heading::new(name).key));
    // Sensors without names are known by their numbers.
    let is_known =
        |key: &str| key == "1" || is_of_location(key) || keys.iter().any(|own| own == key);
    let read = || {
        let mut bytes = input::bytes(path)?;
        if is_text(&bytes) {
            bytes = with_silent_rows(&input::text(&bytes)?).into_bytes();
        }
        readings(&of_bytes(bytes, &is_known)?, sensors, subset)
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

fn readings(table: &Table, sensors: &SensorColumns, subset: &[usize]) -> Result<Readings> {
    let (count, width) = (sensors.places.len(), table.headings().len());
    let mut given = table.data_columns();
    given.retain(|&column| table.is_positional() || !is_of_location(&table.headings()[column].key));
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
    let is_by_position = table.is_positional() && (has_width(count) || has_width(sensors.width));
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
        return Ok(Readings {
            rows: [list].into_iter().collect(),
            is_listed: vec![true; count],
        });
    } else {
        refuse!(
            "has {} columns, and the map has {count} sensors; leave a cell empty where a sensor did not report, or name the columns' sensors with --subset",
            given.len()
        );
    };
    let spread = |row: Vec<f64>| -> Vec<f64> {
        let mut values = row.into_iter();
        columns
            .iter()
            .map(|column| column.and_then(|_| values.next()).unwrap_or(f64::NAN))
            .collect()
    };
    let rows = rows(table, &Vec::from_iter(columns.iter().flatten().copied()))?;
    Ok(Readings {
        rows: rows.into_iter().map(spread).collect(),
        is_listed: columns
            .iter()
            .map(|column| column.is_some() || is_by_position)
            .collect(),
    })
}
