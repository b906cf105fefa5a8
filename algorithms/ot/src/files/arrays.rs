//! A map in several tables: means, a covariance, locations and sensors.

use super::{AXES, is_axis, named, note_on_degrees, point, rows};
use scicube_formats::Result;
use scicube_formats::refuse;
use scicube_formats::table::{Table, with_file};
use std::path::Path;

const WEIGHTS: &[&str] = &["prior", "probability", "weight", "cost", "price"];

/// A table of numbers.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Matrix {
    /// A missing value is NaN.
    pub rows: Vec<Vec<f64>>,
    /// Of the columns; empty if there is no header.
    pub names: Vec<String>,
}

/// Reads every column but an unnamed index and those of words.
///
/// # Errors
/// If the file is unreadable, or a cell is not a number.
pub fn read_matrix(path: &Path) -> Result<Matrix> {
    with_file(path, &|_| false, |table| {
        let columns = table.without_words(&table.data_columns())?;
        let names = columns
            .iter()
            .filter(|_| !table.is_positional())
            .map(|&column| table.headings()[column].name.clone());
        Ok(Matrix {
            rows: rows(table, &columns)?,
            names: names.collect(),
        })
    })
}

/// Reads a covariance, or makes one from a single row or column of standard deviations. A column
/// named `variance` holds variances.
///
/// # Errors
/// If the file is unreadable, or a standard deviation is negative.
pub fn read_covariance(path: &Path) -> Result<Matrix> {
    let matrix = read_matrix(path)?;
    let values = matrix.rows.concat();
    let is_list = matrix.rows.len() == 1 || matrix.rows.iter().all(|row| row.len() == 1);
    if !is_list || values.len() < 2 {
        return Ok(matrix);
    }
    let diagonal = || {
        scicube_formats::table::check_width(values.len())?;
        if let Some(sensor) = values.iter().position(|&value| value < 0.0) {
            refuse!("the noise of sensor {sensor}, counting from 0, is negative");
        }
        let power = if matrix.names.len() == 1 && matrix.names[0].to_lowercase().starts_with("var")
        {
            1
        } else {
            2
        };
        let row = |sensor: usize| {
            (0..values.len())
                .map(|other| {
                    if other == sensor {
                        values[sensor].powi(power)
                    } else {
                        0.0
                    }
                })
                .collect()
        };
        Ok(Matrix {
            rows: (0..values.len()).map(row).collect(),
            names: if matrix.rows.len() == 1 {
                matrix.names.clone()
            } else {
                Vec::new()
            },
        })
    };
    diagonal().map_err(|error: scicube_formats::Error| error.in_file(path))
}

/// Locations and their priors, or sensors and their costs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sites {
    /// x, y and z; a coordinate that the file lacks is 0.
    pub positions: Option<Vec<[f64; 3]>>,
    /// The priors or the costs.
    pub weights: Option<Vec<f64>>,
    /// What was assumed.
    pub notes: Vec<String>,
}

/// Reads columns of `x`, `y`, `z` and `prior` or `cost`, any of which may be absent. With no header,
/// two columns are x and y; for `sensors`, three are x, y and the cost.
///
/// # Errors
/// If the file is unreadable, or its columns could be read in two ways.
pub fn read_sites(path: &Path, are_sensors: bool) -> Result<Sites> {
    with_file(
        path,
        &|key| is_axis(key) || WEIGHTS.contains(&key),
        |table| sites(table, are_sensors),
    )
}

fn sites(table: &Table, are_sensors: bool) -> Result<Sites> {
    let weights = if are_sensors {
        &WEIGHTS[3..]
    } else {
        &WEIGHTS[..3]
    };
    let (axes, weight) = match table.headings().len() {
        _ if !table.is_positional() => (
            Vec::from_iter(AXES.iter().map_while(|names| named(table, names))),
            named(table, weights),
        ),
        2 => (vec![0, 1], None),
        3 if are_sensors => (vec![0, 1], Some(2)),
        4 if !are_sensors => (vec![0, 1, 2], Some(3)),
        _ => (Vec::new(), None),
    };
    if axes.is_empty() && weight.is_none() {
        refuse!(
            "needs a header that names its columns: x, y, z and {}, or some of those",
            weights[0]
        );
    }
    let rows = rows(table, &Vec::from_iter(axes.iter().copied().chain(weight)))?;
    let positions = Vec::from_iter(rows.iter().map(|row| point(&row[..axes.len()])));
    let unused = table
        .data_columns()
        .into_iter()
        .filter(|column| !axes.contains(column) && weight != Some(*column));
    let unused = Vec::from_iter(unused.map(|column| table.label(column)));
    Ok(Sites {
        notes: note_on_degrees(table, &positions)
            .into_iter()
            .chain(
                (!unused.is_empty())
                    .then(|| format!("these columns are not used: {}", unused.join(", "))),
            )
            .collect(),
        positions: (!axes.is_empty()).then_some(positions),
        weights: weight.map(|_| rows.iter().map(|row| row[axes.len()]).collect()),
    })
}
