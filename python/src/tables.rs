//! What a reader is given: a file, or one of Python's tables.

use crate::files::exception;
use crate::values::{Object, Options};
use pyo3::prelude::*;
use scicube::formats::{self, ColumnData, Heading, Table, Values};
use std::path::{Path, PathBuf};

pub enum Source {
    File(PathBuf),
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
    /// From what `_tables.source` gives.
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
            .map_err(exception)
    }

    pub fn read<T>(
        &self,
        of_file: impl FnOnce(&Path) -> formats::Result<T>,
        of_table: impl FnOnce(&Table) -> formats::Result<T>,
    ) -> formats::Result<T> {
        match self {
            Self::File(path) => of_file(path),
            Self::Table(table) => of_table(table),
        }
    }
}
