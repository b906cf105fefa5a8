//! Radio maps, raw surveys and readings, for sensor selection.

mod arrays;
mod folder;
mod layout;
mod log;
mod places;
mod readings;
mod scans;
mod sensors;
mod sites;
mod survey;

pub use arrays::{Matrix, read_covariance, read_matrix};
pub use folder::read_folder;
pub use layout::SensorColumns;
pub use readings::read_readings;
pub use sites::{Sites, read_sites};
pub use survey::{Survey, SurveyColumns, read_logs, read_survey};

use scicube_formats::Result;
use scicube_formats::table::{Content, Table};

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
    Ok(transposed(
        &table.columns(columns, Content::Numbers)?.numbers,
    ))
}

fn transposed(columns: &[Vec<f64>]) -> Vec<Vec<f64>> {
    (0..columns.first().map_or(0, Vec::len))
        .map(|row| columns.iter().map(|column| column[row]).collect())
        .collect()
}

fn point(coordinates: &[f64]) -> [f64; 3] {
    std::array::from_fn(|axis| coordinates.get(axis).copied().unwrap_or(0.0))
}
