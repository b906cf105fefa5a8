//! Tables of results, and files that are written whole or not at all.

mod csv;
mod file;
mod npy;

use std::io::{self, Write};
use std::path::Path;

use num_complex::Complex64;

use crate::error::refuse;
use crate::{Error, Result};
pub use file::{Draft, check_destination, write_whole};

/// One column of a table to write.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Column<'a> {
    /// Numbers, written with all their digits.
    Numbers(&'a [f64]),
    /// Text, such as ids.
    Text(&'a [String]),
    /// The same text in this many rows.
    Repeated(&'a str, usize),
}

impl Column<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Text(texts) => texts.len(),
            Self::Repeated(_, rows) => *rows,
        }
    }

    fn text(&self, row: usize) -> &str {
        match self {
            Self::Numbers(_) => "",
            Self::Text(texts) => &texts[row],
            Self::Repeated(text, _) => text,
        }
    }

    /// The characters in each cell of a text column.
    fn width(&self) -> Option<usize> {
        match self {
            Self::Numbers(_) => None,
            Self::Text(texts) => Some(
                texts
                    .iter()
                    .map(|text| text.chars().count())
                    .fold(1, usize::max),
            ),
            Self::Repeated(text, _) => Some(text.chars().count().max(1)),
        }
    }
}

/// The size of a table that is written some rows at a time: all rows are measured, then written.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Shape {
    names: Vec<String>,
    widths: Vec<Option<usize>>,
    rows: usize,
}

impl Shape {
    pub fn new(names: &[&str]) -> Self {
        Self {
            names: names.iter().map(ToString::to_string).collect(),
            widths: vec![None; names.len()],
            rows: 0,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns_from(&self, first: usize) -> Self {
        Self {
            names: self.names[first..].to_vec(),
            widths: self.widths[first..].to_vec(),
            rows: self.rows,
        }
    }

    pub fn measure(&mut self, columns: &[Column<'_>]) -> Result<()> {
        let Some(rows) = columns.first().map(Column::len) else {
            return Err(Error::system("the table has no columns"));
        };
        for ((name, width), column) in self.names.iter().zip(&mut self.widths).zip(columns) {
            if column.len() != rows {
                return Err(Error::system(format!(
                    "column {name} has {} rows, not {rows}",
                    column.len()
                )));
            }
            *width = column.width().max(*width);
        }
        self.rows += rows;
        Ok(())
    }

    pub fn write_header(&self, path: &Path, sink: &mut dyn Write) -> io::Result<()> {
        match has_extension(path, "csv") {
            true => csv::write_header(self, sink),
            false => npy::write_header(self, sink),
        }
    }

    pub fn write_rows(
        &self,
        path: &Path,
        columns: &[Column<'_>],
        sink: &mut dyn Write,
    ) -> io::Result<()> {
        match has_extension(path, "csv") {
            true => csv::write_rows(columns, sink),
            false => npy::write_rows(self, columns, sink),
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
    let (names, columns): (Vec<_>, Vec<_>) = columns.iter().copied().unzip();
    let (mut shape, mut bytes) = (Shape::new(&names), Vec::new());
    shape.measure(&columns)?;
    if !has_extension(path, "csv") && !has_extension(path, "npy") {
        refuse!("the name must end in .csv or .npy");
    }
    (shape.write_header(path, &mut bytes))
        .and_then(|()| shape.write_rows(path, &columns, &mut bytes))
        .map_err(|cause| Error::system(format!("cannot be encoded: {cause}")))?;
    Ok(bytes)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    let wanted = extension.trim_start_matches('.');
    path.extension()
        .is_some_and(|e| e.eq_ignore_ascii_case(wanted))
}
