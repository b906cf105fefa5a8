//! A map in three files: `cov`, `sensors` and `hypothesis`.

use super::{point, read_matrix};
use crate::RadioMap;
use scicube_core::Matrix;
use scicube_formats::{Error, Result};
use std::path::Path;

/// Reads `cov`; `sensors`, with lines of `x y std cost`; and `hypothesis`, with a line of
/// `x y sensor_x sensor_y mean std` for each location and, within that, each sensor.
///
/// # Errors
/// If a file is unreadable, or they disagree about the sensors.
pub fn read_folder(folder: &Path) -> Result<RadioMap> {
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
    let locations = lines.chunks(sensors.len());
    let means = locations
        .clone()
        .map(|own| Vec::from_iter(own.iter().map(|line| line[4])));
    Ok(RadioMap {
        locations: Some(locations.map(|own| point(&own[0][..2])).collect()),
        costs: Some(sensors.iter().map(|sensor| sensor[3]).collect()),
        sensors: Some(sensors.iter().map(|sensor| point(&sensor[..2])).collect()),
        ..RadioMap::new(means.collect(), Matrix::from_iter(covariance))
    })
}
