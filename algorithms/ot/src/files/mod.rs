//! Radio maps, raw surveys and readings, for sensor selection.

mod arrays;
mod folder;
mod readings;
mod sensors;
mod survey;

pub use arrays::{Matrix, Sites, read_covariance, read_matrix, read_sites};
pub use folder::read_folder;
pub use readings::{SensorColumns, read_readings};
pub use survey::{Survey, SurveyColumns, read_survey};

use scicube_formats::Result;
use scicube_formats::table::{Content, Table};

/// The names of x, y and z.
const AXES: [&[&str]; 3] = [
    &["x", "easting", "longitude", "lon"],
    &["y", "northing", "latitude", "lat"],
    &["z", "height", "altitude"],
];

const LABELS: &[&str] = &[
    "location",
    "label",
    "room",
    "cell",
    "place",
    "position",
    "point",
    "class",
    "zone",
    "loc",
    "locationid",
];
/// Columns that tell locations with the same coordinates apart.
const STOREYS: &[&str] = &["floor", "buildingid"];

fn is_of_location(key: &str) -> bool {
    is_axis(key) || LABELS.contains(&key) || STOREYS.contains(&key)
}

fn is_axis(key: &str) -> bool {
    AXES.iter().any(|names| names.contains(&key))
}

/// The first column with one of these names, the earlier names preferred.
fn named(table: &Table, names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| {
        table
            .headings()
            .iter()
            .position(|heading| heading.key == *name)
    })
}

fn rows(table: &Table, columns: &[usize]) -> Result<Vec<Vec<f64>>> {
    let numbers = table.columns(columns, Content::Numbers)?.numbers;
    Ok((0..numbers.first().map_or(0, Vec::len))
        .map(|row| numbers.iter().map(|column| column[row]).collect())
        .collect())
}

fn point(coordinates: &[f64]) -> [f64; 3] {
    std::array::from_fn(|axis| coordinates.get(axis).copied().unwrap_or(0.0))
}

/// A note if the columns are named as angles, which are not distances.
fn note_on_degrees(table: &Table, positions: &[[f64; 3]]) -> Option<String> {
    let are_degrees = named(table, &["latitude", "lat"]).is_some()
        && positions.iter().all(|position| position[1].abs() <= 90.0);
    are_degrees.then(|| "longitude and latitude are taken as plane coordinates; project them to metres for true distances".to_owned())
}
