//! Readings to localise: a row for each event, and a column for each sensor.

use super::places::{PlaceColumns, are_degrees, is_of_location};
use super::scans::{self, Scans};
use super::{SensorColumns, named, rows};
use crate::Readings;
use scicube_formats::refuse;
use scicube_formats::table::{Heading, Table, is_text, label_key, of_bytes};
use scicube_formats::text::{LINE_ENDS, plain_number};
use scicube_formats::{Result, input};
use std::path::Path;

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
/// each sensor, or the columns of the survey, or one for each sensor of `subset`. A scanner's log
/// has a row for each sensor that was heard. Any labels or coordinates are the rows' true places.
///
/// # Errors
/// If the file is unreadable, or its columns fit none of those.
pub fn read_readings(path: &Path, sensors: &SensorColumns, subset: &[usize]) -> Result<Readings> {
    let keys = Vec::from_iter(sensors.names.iter().map(|name| Heading::new(name).key));
    // Sensors without names are known by their numbers.
    let is_known = |key: &str| {
        key == "1"
            || is_of_location(key)
            || scans::is_of_log(key)
            || keys.iter().any(|own| own == key)
    };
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
    let columns = match table.headings().len() {
        _ if !table.is_positional() => PlaceColumns::named(table, &[]),
        width if width == sensors.width => sensors.place_columns.clone(),
        _ => PlaceColumns::default(),
    };
    let (places, _) = columns.read(table)?;
    let (mut readings, sources) = match scans::of_log(table, &places)? {
        Some(scans) => (of_scans(&scans, sensors)?, scans.sources),
        None => (
            of_columns(table, sensors, subset)?,
            (0..places.len()).collect(),
        ),
    };
    let places = Vec::from_iter(sources.iter().filter_map(|&row| places.get(row).cloned()));
    if places.len() == readings.rows.len() {
        let in_degrees = are_degrees(table, &columns.axes, places.iter().map(|own| own.point));
        let is_kept = |row: &usize| !places[*row].is_summary;
        let (kept, truths) = (
            || (0..places.len()).filter(is_kept),
            sensors.truths(&places, in_degrees),
        );
        readings.rows = kept().map(|row| &readings.rows[row]).collect();
        readings.truths = kept().map(|row| truths[row]).collect();
    }
    Ok(readings)
}

/// A sensor that a scan lacks heard nothing.
fn of_scans(scans: &Scans, sensors: &SensorColumns) -> Result<Readings> {
    let keys = Vec::from_iter(scans.names.iter().map(|name| label_key(name)));
    let column = |name: &String| {
        let key = label_key(name);
        keys.iter().position(|own| *own == key)
    };
    let columns = Vec::from_iter(sensors.names.iter().map(column));
    if columns.iter().all(Option::is_none) {
        refuse!("names none of the map's sensors");
    }
    scans::check_size(scans.rows.len(), columns.len())?;
    let level = |row: &[f64], column: Option<usize>| {
        column
            .map_or(f64::NAN, |own| row[own])
            .max(f64::NEG_INFINITY)
    };
    let levels = |row: &Vec<f64>| Vec::from_iter(columns.iter().map(|&column| level(row, column)));
    Ok(Readings {
        rows: scans.rows.iter().map(levels).collect(),
        ..Readings::default()
    })
}

fn of_columns(table: &Table, sensors: &SensorColumns, subset: &[usize]) -> Result<Readings> {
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
            ..Readings::default()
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
        truths: Vec::new(),
    })
}
