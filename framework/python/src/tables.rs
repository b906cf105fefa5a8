//! What a reader is given: a file, or one of Python's tables.

use crate::{Object, Options, file_exception, interruptible};
use pyo3::prelude::*;
use scicube_formats::{self as formats, ColumnData, Heading, Table, Values};
use std::path::PathBuf;

/// What a reader is given.
pub enum Source {
    /// A path.
    File(PathBuf),
    /// Columns in memory.
    Table(Table),
}

fn column(given: &Options<'_>) -> PyResult<(Heading, ColumnData)> {
    let mut heading =
        Heading::new(&given.get::<String>("name")?).with_unit(&given.get::<String>("unit")?);
    heading.description = given.get("description")?;
    heading.ucd = given.get("ucd")?;
    let values = if let Ok(floats) = given.vector("values") {
        Values::Floats(floats)
    } else if let Ok(signed) = given.vector::<i64>("values") {
        Values::Integers(signed.into_iter().map(i128::from).collect())
    } else if let Ok(unsigned) = given.vector::<u64>("values") {
        Values::Integers(unsigned.into_iter().map(i128::from).collect())
    } else {
        Values::Text(given.get::<Vec<String>>("values")?.iter().collect())
    };
    let data = ColumnData {
        values,
        mask: given.vector("mask")?,
        lengths: given.get("lengths")?,
    };
    Ok((heading, data))
}

impl Source {
    /// From a path, or from what `scicube._tables.source` makes of a table.
    pub fn of(given: &Object<'_>) -> PyResult<Self> {
        if let Ok(path) = given.extract() {
            return Ok(Self::File(path));
        }
        let given: Options<'_> = given.extract()?;
        let columns: Vec<Options<'_>> = given.item("columns")?.extract()?;
        let columns = columns.iter().map(column).collect::<PyResult<_>>()?;
        let keywords: Vec<_> = given.get("keywords")?;
        Table::new(columns, &keywords)
            .map(Self::Table)
            .map_err(file_exception)
    }

    /// Reads it without the interpreter's lock.
    pub fn read<T: Send + 'static>(
        self,
        py: Python<'_>,
        read: impl FnOnce(Self) -> formats::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let found = interruptible(py, move |_| read(self));
        found?.map_err(file_exception)
    }
}
