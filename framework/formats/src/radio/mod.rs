//! Radio maps, raw surveys and readings, for sensor selection.

mod arrays;
mod folder;
mod readings;
mod survey;

pub use arrays::{Matrix, Sites, read_covariance, read_matrix, read_sites};
pub use folder::{Folder, read_folder};
pub use readings::{SensorColumns, read_readings};
pub use survey::{Survey, SurveyColumns, read_survey};

use crate::Result;
use crate::table::{Content, Table, with_table};
use std::path::Path;

/// The names of x, y and z.
const AXES: [&[&str]; 3] = [
    &["x", "easting", "longitude", "lon"],
    &["y", "northing", "latitude", "lat"],
    &["z", "height", "altitude"],
];

fn is_axis(key: &str) -> bool {
    AXES.iter().any(|names| names.contains(&key))
}

fn with_file<T>(
    path: &Path,
    is_known: fn(&str) -> bool,
    read: impl FnOnce(&dyn Table) -> Result<T>,
) -> Result<T> {
    crate::input::bytes(path)
        .and_then(|bytes| with_table(&bytes, is_known, read))
        .map_err(|error| error.in_file(path))
}

/// The columns that hold data: pandas and R put row names first, in a column with no name.
fn data_columns(table: &dyn Table) -> Vec<usize> {
    (0..table.headings().len())
        .filter(|&column| {
            column > 0 || table.is_positional() || !table.headings()[0].name.is_empty()
        })
        .collect()
}

/// The first column with one of these names, the earlier names preferred.
fn named(table: &dyn Table, names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| {
        table
            .headings()
            .iter()
            .position(|heading| heading.key == *name)
    })
}

fn rows(table: &dyn Table, columns: &[usize]) -> Result<Vec<Vec<f64>>> {
    let numbers = table
        .read(
            &Vec::from_iter(columns.iter().map(|&column| (column, Content::Numbers))),
            &[],
        )?
        .numbers;
    Ok((0..numbers.first().map_or(0, Vec::len))
        .map(|row| numbers.iter().map(|column| column[row]).collect())
        .collect())
}

fn point(coordinates: &[f64]) -> [f64; 3] {
    std::array::from_fn(|axis| coordinates.get(axis).copied().unwrap_or(0.0))
}

/// A note if the columns are named as angles, which are not distances.
fn note_on_degrees(table: &dyn Table, positions: &[[f64; 3]]) -> Option<String> {
    let are_degrees = named(table, &["latitude", "lat"]).is_some()
        && positions.iter().all(|position| position[1].abs() <= 90.0);
    are_degrees.then(|| "longitude and latitude are taken as plane coordinates; project them to metres for true distances".to_owned())
}
