//! A map in three files: `cov`, `sensors` and `hypothesis`.

use super::{point, read_matrix};
use crate::{Error, Result};
use std::path::Path;

/// What the three files hold.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Folder {
    /// A row for each location, in the file's order.
    pub means: Vec<Vec<f64>>,
    /// A row for each sensor.
    pub covariance: Vec<Vec<f64>>,
    /// Each location's x, y and 0.
    pub locations: Vec<[f64; 3]>,
    /// Each sensor's x, y and 0.
    pub sensors: Vec<[f64; 3]>,
    /// Each sensor's cost.
    pub costs: Vec<f64>,
}

/// Reads `cov`; `sensors`, with lines of `x y std cost`; and `hypothesis`, with a line of
/// `x y sensor_x sensor_y mean std` for each location and, within that, each sensor.
///
/// # Errors
/// If a file is unreadable, or they disagree about the sensors.
pub fn read_folder(folder: &Path) -> Result<Folder> {
    let fault =
        |name: &str, cause: String| Err(Error::bad_input(cause).in_file(&folder.join(name)));
    if !folder.is_dir() {
        return Err(
            Error::bad_input("is not a folder with the files cov, sensors and hypothesis")
                .in_file(folder),
        );
    }
    let [covariance, sensors, lines] = ["cov", "sensors", "hypothesis"]
        .map(|name| read_matrix(&folder.join(name)).map(|matrix| matrix.rows));
    let (covariance, sensors, lines) = (covariance?, sensors?, lines?);
    for (name, rows, fields) in [
        ("sensors", &sensors, "x y std cost"),
        ("hypothesis", &lines, "x y sensor_x sensor_y mean std"),
    ] {
        if rows.first().map(Vec::len) != Some(fields.split(' ').count()) {
            return fault(name, format!("each line must be `{fields}`"));
        }
    }
    for (number, line) in lines.iter().enumerate() {
        let sensor = number % sensors.len();
        if line[2..4] != sensors[sensor][..2] || line[..2] != lines[number - sensor][..2] {
            return fault(
                "hypothesis",
                format!(
                    "row {number}, counting from 0, should be for sensor {sensor} at {:?}: each location needs a line for every sensor, in order",
                    &sensors[sensor][..2]
                ),
            );
        }
    }
    if lines.len() % sensors.len() != 0 {
        return fault(
            "hypothesis",
            format!(
                "is cut short: its last location has {} of the {} sensors",
                lines.len() % sensors.len(),
                sensors.len()
            ),
        );
    }
    Ok(Folder {
        means: lines
            .chunks(sensors.len())
            .map(|own| own.iter().map(|line| line[4]).collect())
            .collect(),
        locations: lines
            .chunks(sensors.len())
            .map(|own| point(&own[0][..2]))
            .collect(),
        costs: sensors.iter().map(|sensor| sensor[3]).collect(),
        sensors: sensors.iter().map(|sensor| point(&sensor[..2])).collect(),
        covariance,
    })
}
