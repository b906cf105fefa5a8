//! The files of light scattering by spheres: their positions, refractive indices, and other programs' inputs.

mod curve;
mod job;
mod lists;
mod material;
mod mstm;
mod optics;
mod record;
mod spheres;
mod unit;
mod yasf;

pub use job::{Job, Medium};
pub use lists::{Indices, read_directions, read_indices, read_points};
pub use material::{Axis, Material};
pub use spheres::{SphereColumns, Spheres, read_spheres};
pub use unit::Unit;

use job::Beside;
use scicube_formats::refuse;
use scicube_formats::table::{Content, Table};
use scicube_formats::{Result, input};
use std::path::Path;

/// Reads a YASF config in JSON or YAML, or an MSTM 4 input. `spheres` replaces the list that it names.
///
/// # Errors
/// If a file is unreadable, or a keyword that would change the answer is not supported.
pub fn read_job(path: &Path, spheres: Option<&Path>) -> Result<Job> {
    let read = || {
        let bytes = input::bytes(path)?;
        let text = input::text(&bytes)?;
        let beside = Beside {
            folder: path.parent().unwrap_or(Path::new("")),
            spheres,
        };
        if text.trim().is_empty() {
            refuse!("is empty");
        }
        if mstm::is_input(&text) {
            mstm::parse(&text, &beside)
        } else {
            yasf::parse(&text, &beside)
        }
    };
    read().map_err(|error| error.in_file(path))
}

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
