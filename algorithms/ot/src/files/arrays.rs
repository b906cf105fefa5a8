//! A map's means and its covariance.

use super::rows;
use scicube_formats::Result;
use scicube_formats::refuse;
use scicube_formats::table::with_file;
use std::path::Path;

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
