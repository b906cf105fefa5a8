//! Tables of results, and files that are written whole or not at all.

mod csv;
mod file;
mod npy;

use std::path::Path;

use num_complex::Complex64;

use crate::error::refuse;
use crate::{Error, Result};
pub use file::{check_destination, write_whole};

/// One column of a table to write.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Column<'a> {
    /// Numbers, written with all their digits.
    Numbers(&'a [f64]),
    /// Text, such as ids.
    Text(&'a [String]),
}

impl Column<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Text(texts) => texts.len(),
        }
    }
}

/// Encodes named columns in the format that the extension of `path` asks for.
///
/// - `.csv` has a header, the shortest digits that read back exactly, and `nan`, `inf` and `-inf`.
///   Text that a spreadsheet would run as a formula gets a leading `'`.
/// - `.npy` is rows × columns of float64, or a structured array if any column is text.
///
/// # Errors
/// If the extension is neither, there are no columns, or their lengths differ.
pub fn table_bytes(path: &Path, columns: &[(&str, Column<'_>)]) -> Result<Vec<u8>> {
    encode(path, columns).map_err(|error| error.in_file(path))
}

/// Encodes complex numbers, last axis fastest, as a `.npy` array of complex128.
///
/// # Errors
/// If their number does not fit the shape.
pub fn complex_array_bytes(shape: &[usize], values: &[Complex64]) -> Result<Vec<u8>> {
    npy::encode_complex(shape, values)
        .map_err(|cause| Error::system(format!("an array cannot be encoded: {cause}")))
}

fn encode(path: &Path, columns: &[(&str, Column<'_>)]) -> Result<Vec<u8>> {
    let Some(rows) = columns.first().map(|(_, column)| column.len()) else {
        return Err(Error::system("the table has no columns"));
    };
    if let Some((name, column)) = columns.iter().find(|(_, column)| column.len() != rows) {
        let length = column.len();
        return Err(Error::system(format!(
            "column {name} has {length} rows, not {rows}"
        )));
    }
    let encoded = if has_extension(path, "csv") {
        csv::encode(columns, rows)
    } else if has_extension(path, "npy") {
        npy::encode(columns, rows)
    } else {
        refuse!("the name must end in .csv or .npy")
    };
    encoded.map_err(|cause| Error::system(format!("cannot be encoded: {cause}")))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    let wanted = extension.trim_start_matches('.');
    path.extension()
        .is_some_and(|e| e.eq_ignore_ascii_case(wanted))
}
