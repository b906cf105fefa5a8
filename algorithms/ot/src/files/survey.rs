//! Raw surveys: samples with a label or coordinates, in one table or in several.

use super::log::Log;
use super::places::{Place, floor_number, is_of_location, merged};
use super::{SensorColumns, scans, sensors};
use scicube_formats::table::{Heading, Labels, Table, label_key, with_file};
use scicube_formats::{Error, Result, excerpt, refuse};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// How a survey's columns are read. What is left empty is found from the file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct SurveyColumns {
    /// The survey's column of labels, or its columns of coordinates, by name or number.
    #[serde(rename = "location_columns")]
    #[cfg_attr(
        feature = "cli",
        arg(
            id = "location_columns",
            long = "location-columns",
            value_name = "C,C",
            value_delimiter = ','
        )
    )]
    pub location: Vec<String>,
    /// The survey's columns that are not sensors, or none.
    #[serde(rename = "skip_columns")]
    #[cfg_attr(
        feature = "cli",
        arg(
            id = "skip_columns",
            long = "skip-columns",
            value_name = "C,C",
            value_delimiter = ','
        )
    )]
    pub skipped: Vec<String>,
    /// From one floor to the next, where a survey has floors in place of heights.
    #[cfg_attr(feature = "cli", arg(long, value_name = "H", default_value_t = Self::default().floor_height))]
    pub floor_height: f64,
}

impl Default for SurveyColumns {
    fn default() -> Self {
        Self {
            location: Vec::new(),
            skipped: Vec::new(),
            floor_height: 3.0,
        }
    }
}

/// The samples of a survey.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// A row for each sample; an empty cell is NaN.
    pub readings: Vec<Vec<f64>>,
    /// Each sample's location, numbered in order of first appearance.
    pub locations: Vec<usize>,
    /// Each location's name.
    pub labels: Vec<String>,
    /// Each location's x, y and z, if the file has them.
    pub positions: Option<Vec<[f64; 3]>>,
    /// Whether x and y are longitude and latitude.
    pub in_degrees: bool,
    /// Where the sensors were in the file.
    pub columns: SensorColumns,
    /// What was assumed.
    pub notes: Vec<String>,
}

/// Reads a survey from a file, or from all those in a folder. With no header, a lone file's label is
/// its first or its last column.
///
/// # Errors
/// If a file is unreadable, or it is not clear which column gives the location.
pub fn read_survey(path: &Path, columns: &SurveyColumns) -> Result<Survey> {
    read_logs(&[path.to_owned()], columns)
}

/// Reads one survey from files and folders. Among several, a file that gives no location is one
/// place, named as the file is. Sensors are matched by name, and one that a file lacks heard nothing.
///
/// # Errors
/// As [`read_survey`], or if the files give their locations in different ways.
pub fn read_logs(paths: &[PathBuf], columns: &SurveyColumns) -> Result<Survey> {
    let files = paths
        .iter()
        .map(|path| files_of(path))
        .collect::<Result<Vec<_>>>()?
        .concat();
    let is_known = |key: &str| {
        is_of_location(key)
            || scans::is_of_log(key)
            || sensors::describes_sample(&Heading::new(key))
    };
    let mut logs = Vec::<Log>::new();
    for path in &files {
        let name = place_name(path, &files);
        logs.push(with_file(path, &is_known, |table| {
            let log = Log::new(table, columns, name.as_deref())?;
            logs.first()
                .map_or(Ok(()), |first| check_alike(first, &log))?;
            Ok(log)
        })?);
    }
    joined(logs, columns).map_err(|error| match paths {
        [path] => error.in_file(path),
        _ => error,
    })
}

impl Survey {
    /// The samples in a table that is in memory.
    ///
    /// # Errors
    /// If it is not clear which column gives the location.
    pub fn of_table(table: &Table, columns: &SurveyColumns) -> Result<Self> {
        joined(vec![Log::new(table, columns, None)?], columns)
    }
}

/// A file itself, or those of a folder that are not hidden, in the order of their names.
fn files_of(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = path
        .read_dir()
        .and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let entries = entries.map_err(|error| Error::bad_input(error.to_string()).in_file(path))?;
    let shown = entries
        .iter()
        .filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut files = Vec::from_iter(
        shown
            .map(|entry| entry.path())
            .filter(|path| path.is_file()),
    );
    files.sort();
    Ok(files)
}

/// A file's name without its extensions, if it is one of several. Where all have one name, it is the folder's.
fn place_name(path: &Path, all: &[PathBuf]) -> Option<String> {
    let is_shared = all
        .iter()
        .all(|other| other.file_name() == path.file_name());
    let name = match path.parent() {
        _ if all.len() == 1 => None,
        Some(folder) if is_shared => folder.file_name(),
        _ if path.extension().is_some_and(|own| own == "gz") => {
            Path::new(path.file_stem()?).file_stem()
        }
        _ => path.file_stem(),
    };
    Some(name?.to_string_lossy().into_owned())
}

fn check_alike(first: &Log, log: &Log) -> Result<()> {
    let kind = |own: &Log| {
        (
            own.columns.axes.len(),
            own.in_degrees,
            own.columns.floor.is_some(),
        )
    };
    if kind(first) != kind(log) {
        refuse!("does not give its coordinates and floors as the first file does");
    }
    let unnamed = |own: &Log| {
        own.scans
            .names
            .is_empty()
            .then_some(own.scans.columns.len())
    };
    if unnamed(first) != unnamed(log) {
        refuse!("its sensors cannot be matched with the first file's: give every file a header");
    }
    Ok(())
}

/// All the logs' rows, with a column for each sensor that any of them has; and those sensors' names.
fn joined_levels(logs: &mut [Log]) -> Result<(Vec<Vec<f64>>, Vec<String>)> {
    if logs
        .iter()
        .all(|log| log.scans.names == logs[0].scans.names)
    {
        let rows = logs
            .iter_mut()
            .flat_map(|log| std::mem::take(&mut log.scans.rows));
        return Ok((rows.collect(), logs[0].scans.names.clone()));
    }
    let (mut names, mut numbers) = (Vec::new(), HashMap::new());
    for name in logs.iter().flat_map(|log| &log.scans.names) {
        numbers.entry(label_key(name)).or_insert_with(|| {
            names.push(name.clone());
            names.len() - 1
        });
    }
    scans::check_size(logs.iter().map(|log| log.places.len()).sum(), names.len())?;
    let mut rows = Vec::new();
    for log in logs {
        let columns = Vec::from_iter(log.scans.names.iter().map(|name| numbers[&label_key(name)]));
        for own in &log.scans.rows {
            let mut row = vec![f64::NAN; names.len()];
            columns
                .iter()
                .zip(own)
                .for_each(|(&column, &level)| row[column] = level.max(row[column]));
            rows.push(row);
        }
    }
    Ok((rows, names))
}

/// Each floor's key and height: by its number or, if some have none, in order of first appearance.
fn floor_heights(places: &[Place], floor_height: f64) -> Vec<(String, f64)> {
    let mut keys = Labels::default();
    places
        .iter()
        .for_each(|place| keys.push(&label_key(&place.floor)));
    let numbers: Option<Vec<_>> = keys.distinct.iter().map(|key| floor_number(key)).collect();
    let numbers =
        numbers.unwrap_or_else(|| (0..keys.distinct.len()).map(|own| own as f64).collect());
    keys.distinct
        .into_iter()
        .zip(numbers.iter().map(|number| number * floor_height))
        .collect()
}

/// A misspelt label becomes a location of its own.
fn note_on_lone_samples(locations: &[usize], labels: &[String]) -> Option<String> {
    let mut counts = vec![0; labels.len()];
    locations.iter().for_each(|&location| counts[location] += 1);
    let lone = Vec::from_iter(labels.iter().zip(counts).filter(|own| own.1 == 1));
    let (first, _) = lone.first().filter(|_| 2 * lone.len() < labels.len())?;
    Some(format!(
        "{} location(s) have only one sample, such as `{}`: check their labels",
        lone.len(),
        excerpt(first)
    ))
}

fn joined(mut logs: Vec<Log>, choice: &SurveyColumns) -> Result<Survey> {
    if logs.iter().all(|log| log.places.is_empty()) {
        refuse!("has no samples");
    }
    if !(0.0..1e100).contains(&choice.floor_height) {
        refuse!("the height of a floor must be finite and not negative");
    }
    let (readings, names) = joined_levels(&mut logs)?;
    let places = Vec::from_iter(
        logs.iter_mut()
            .flat_map(|log| std::mem::take(&mut log.places)),
    );
    let (first, sensors) = (&logs[0], readings[0].len());
    let (axes, has_labels) = (first.columns.axes.len(), !places[0].label.is_empty());
    let mut columns = SensorColumns::new(sensors, names);
    columns.is_line = axes == 1;
    if let (Some(width), 1) = (first.width, logs.len()) {
        (columns.width, columns.places) = (width, first.scans.columns.clone());
        columns.place_columns = first.columns.clone();
    }
    let mut notes = Vec::from_iter(logs.iter().flat_map(|log| log.notes.clone()));
    // A receiver's altitude is too rough to tell floors apart.
    if first.columns.floor.is_some() && axes > 0 && (axes < 3 || first.in_degrees) {
        columns.floors = floor_heights(&places, choice.floor_height);
        columns.floor_height = choice.floor_height;
        let note = || {
            format!(
                "floors are taken to be {} apart; --floor-height sets that",
                choice.floor_height
            )
        };
        notes.extend((columns.floors.len() > 1).then(note));
    }
    let name = |place: &Place| {
        let coordinates = place.point[..if has_labels { 0 } else { axes }]
            .iter()
            .map(f64::to_string);
        Vec::from_iter(coordinates.chain([place.name()]))
            .join(" ")
            .trim()
            .to_owned()
    };
    let mut names = Labels::default();
    places.iter().for_each(|place| names.push(&name(place)));
    let (locations, labels) = merged(&names);
    let mut positions = Vec::new();
    for (row, (place, &location)) in places.iter().zip(&locations).enumerate() {
        let position = columns
            .position(place)
            .map(|value| if value.is_nan() { 0.0 } else { value });
        if location == positions.len() {
            positions.push(position);
        } else if positions[location] != position {
            refuse!(
                "sample {row}, counting from 0, has other coordinates than the first with its label; choose between them with --location-columns"
            );
        }
    }
    notes.push(format!(
        "{} samples of {sensors} sensors at {} locations, which are told by {}{}",
        readings.len(),
        labels.len(),
        match &first.keys[..] {
            [] => "the files' names".to_owned(),
            keys => format!("the column(s) {}", keys.join(", ")),
        },
        match &first.unused[..] {
            [] => String::new(),
            unused => format!("; not used: {}", unused.join(", ")),
        }
    ));
    notes.extend(note_on_lone_samples(&locations, &labels));
    Ok(Survey {
        columns: columns.with_places(labels.clone(), first.in_degrees),
        positions: (axes > 0).then_some(positions),
        in_degrees: first.in_degrees,
        readings,
        locations,
        labels,
        notes,
    })
}
