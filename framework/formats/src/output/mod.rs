//! Tables of results, and files that are written whole or not at all.

mod csv;
mod file;
mod npy;
mod parquet;

use std::io::{self, Write};
use std::path::Path;

use num_complex::Complex64;

use crate::{Error, Result};
pub use file::{Draft, check_destination, write_whole};

/// The extensions of the files that a table can be written to.
pub const TABLE_EXTENSIONS: &[&str] = &["csv", "npy", "parquet"];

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

    /// Begins the table in the format that the extension of `path` asks for.
    pub fn writer<'a>(self, path: &Path, sink: &'a mut dyn Write) -> io::Result<Writer<'a>> {
        let format = if has_extension(path, "csv") {
            csv::write_header(&self, sink).map(|()| Format::Csv)
        } else if has_extension(path, "parquet") {
            let groups = parquet::Groups::new(&self).map_err(io::Error::other)?;
            Ok(Format::Parquet(Box::new(groups)))
        } else {
            npy::write_header(&self, sink).map(Format::Npy)
        }?;
        Ok(Writer { format, sink })
    }
}

enum Format {
    Csv,
    Npy(Vec<npyz::DType>),
    Parquet(Box<parquet::Groups>),
}

/// A table that is being written.
#[doc(hidden)]
pub struct Writer<'a> {
    format: Format,
    sink: &'a mut dyn Write,
}

impl Writer<'_> {
    pub fn write(&mut self, columns: &[Column<'_>]) -> io::Result<()> {
        match &mut self.format {
            Format::Csv => csv::write_rows(columns, self.sink),
            Format::Npy(types) => npy::write_rows(types, columns, self.sink),
            Format::Parquet(groups) => groups.write(columns, self.sink).map_err(io::Error::other),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self.format {
            Format::Parquet(groups) => groups.finish(self.sink).map_err(io::Error::other),
            _ => Ok(()),
        }
    }
}

/// Encodes named columns in the format that the extension of `path` asks for.
///
/// - `.csv` has a header, the shortest digits that read back exactly, and `nan`, `inf` and `-inf`.
///   Text that a spreadsheet would run as a formula gets a leading `'`.
/// - `.npy` is rows × columns of float64, or a structured array if any column is text.
/// - `.parquet` has columns of doubles and of strings, compressed by snappy.
///
/// # Errors
/// If the extension is none of those, there are no columns, or their lengths differ.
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
    file::check_extension(path, TABLE_EXTENSIONS)?;
    let write = || {
        let mut writer = shape.writer(path, &mut bytes)?;
        writer.write(&columns).and_then(|()| writer.finish())
    };
    write().map_err(|cause| Error::system(format!("cannot be encoded: {cause}")))?;
    Ok(bytes)
}

/// Whether the path ends in this extension, in any case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    let wanted = extension.trim_start_matches('.');
    path.extension()
        .is_some_and(|e| e.eq_ignore_ascii_case(wanted))
}

/// Named lists of numbers, as columns.
pub fn number_columns(columns: &[(impl AsRef<str>, impl AsRef<[f64]>)]) -> Vec<(&str, Column<'_>)> {
    let columns = columns.iter();
    columns
        .map(|(name, numbers)| (name.as_ref(), Column::Numbers(numbers.as_ref())))
        .collect()
}
