//! The files of light scattering by spheres: their positions, refractive indices, and other programs' inputs.

mod curve;
mod job;
mod lists;
mod material;
mod mstm;
mod optics;
mod problem;
mod record;
mod spheres;
mod tmatrix;
mod unit;
mod yasf;

pub use job::{Job, Jobs, Medium};
pub use lists::{Indices, read_directions, read_indices, read_points};
pub use material::{Axis, Material};
pub use problem::{Overrides, Problem};
pub use spheres::{SphereColumns, Spheres, read_spheres};
pub use tmatrix::tmatrix_bytes;
pub use unit::Unit;

use scicube_formats::table::{Content, Table};
use scicube_formats::{Result, refuse};

/// These columns, which must be full, and the table's notes.
fn full_columns(table: &Table, columns: &[usize]) -> Result<(Vec<Vec<f64>>, Vec<String>)> {
    let cells = table.columns(columns, Content::Numbers)?;
    for (numbers, &column) in cells.numbers.iter().zip(columns) {
        if let Some(row) = numbers.iter().position(|number| !number.is_finite()) {
            refuse!(
                "column {}: entry {row}, counting from 0, is missing or not finite",
                table.label(column)
            );
        }
    }
    if cells.numbers.iter().any(Vec::is_empty) {
        refuse!("has no rows");
    }
    Ok((cells.numbers, cells.notes))
}

/// The one column with any of these names, whatever unit follows.
fn column_named(table: &Table, names: &[&str]) -> Result<Option<usize>> {
    let headings = table.headings();
    let found = Vec::from_iter(
        (0..headings.len()).filter(|&column| unit::is_named(&headings[column].key, names)),
    );
    if let [first, second, ..] = found[..] {
        refuse!(
            "the columns `{}` and `{}` could both be {}",
            table.label(first),
            table.label(second),
            names[0]
        );
    }
    Ok(found.first().copied())
}
