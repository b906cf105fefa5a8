//! Parquet files, some rows at a time.

mod column;
mod pages;

use std::fs::File;
use std::sync::{Arc, Mutex, PoisonError};

use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::schema::types::ColumnDescriptor;

use crate::error::{distrusting, refuse};
use crate::source::{Source, unreadable};
use crate::table::{
    Heading, Keywords, Size, Storage, Table, Visit, check_width, describe_as_astropy,
};
use crate::{Error, Result, limits, votable};
use column::Cursor;
use pages::CheckedFile;

pub const MAGIC: &[u8] = b"PAR1";
/// The names that writers give to the levels of a list.
const LIST_LEVELS: [&str; 6] = ["list", "element", "item", "array", "bag", "array_element"];

fn damaged(cause: ParquetError) -> Error {
    match &cause {
        ParquetError::External(cause) if let Some(own) = cause.downcast_ref::<Error>() => {
            own.clone()
        }
        ParquetError::NYI(cause) | ParquetError::General(cause)
            if cause.contains("feature") || cause.contains("not supported") =>
        {
            Error::bad_input(format!(
                "the Parquet file uses a feature that is not supported ({cause}); save it with zstd or snappy"
            ))
        }
        _ => Error::bad_input(format!(
            "the Parquet file is truncated or damaged ({cause})"
        )),
    }
}

pub fn for_each_part(source: &mut Source, size: Size, visit: Visit<'_>) -> Result<()> {
    source.with_path(|path| {
        let file = File::open(path).map_err(unreadable)?;
        let metadata = distrusting("Parquet", || {
            pages::check_footer(&file).map_err(damaged)?;
            ParquetMetaDataReader::new()
                .parse_and_finish(&file)
                .map_err(damaged)
        })?;
        let (headings, keywords) = describe(&metadata)?;
        let (rows, at_once) = rows_at_once(&metadata, size)?;
        let (file, metadata) = (Arc::new(CheckedFile(file)), Arc::new(metadata));
        let cursor = |column| Mutex::new(Cursor::new(file.clone(), metadata.clone(), column));
        let cursors: Arc<[_]> = (0..headings.len()).map(cursor).collect();
        for first in (0..rows).step_by(at_once) {
            let cursors = cursors.clone();
            let decode = move |column: usize| {
                let mut cursor = cursors[column]
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner);
                distrusting("Parquet", || {
                    cursor
                        .read(first..rows.min(first + at_once))
                        .map_err(damaged)
                })
            };
            visit(Table::of(
                headings.clone(),
                keywords.clone(),
                Storage::Columns(Box::new(decode)),
            ))?;
        }
        Ok(())
    })
}

/// The file's rows, and those of a part. A row group of lists can be far too large to be one.
fn rows_at_once(metadata: &ParquetMetaData, size: Size) -> Result<(usize, usize)> {
    let mut rows = 0u128;
    let mut values = vec![0u128; metadata.file_metadata().schema_descr().num_columns()];
    for group in metadata.row_groups() {
        let is_short = group
            .columns()
            .iter()
            .any(|chunk| chunk.num_values() < group.num_rows());
        if group.num_rows() < 0 || is_short || group.num_columns() != values.len() {
            refuse!("the Parquet file is damaged: its counts of rows disagree");
        }
        rows += group.num_rows() as u128;
        for (values, chunk) in values.iter_mut().zip(group.columns()) {
            *values += chunk.num_values() as u128;
        }
    }
    let values = values.into_iter().max().unwrap_or(0);
    let limit = match size {
        Size::Whole => limits::HELD_ROWS as u128,
        Size::Part => u128::from(limits::SURVEY_BYTES / 8),
    };
    if values > limit {
        refuse!(
            "has {values} values in a column, and the limit is {limit}; split it into several files"
        );
    }
    if rows == 0 || values == 0 {
        refuse!("the Parquet file has no rows");
    }
    let at_once = match size {
        Size::Whole => rows,
        Size::Part => (rows * limits::PART_VALUES as u128).div_ceil(values),
    };
    Ok((rows as usize, at_once as usize))
}

/// The names from the top of the schema down to a column.
fn names(column: &ColumnDescriptor) -> Vec<&str> {
    let parts = column.path().parts().iter().map(String::as_str).enumerate();
    let named = parts.filter(|(depth, part)| *depth == 0 || !LIST_LEVELS.contains(part));
    named.map(|(_, part)| part).collect()
}

fn describe(metadata: &ParquetMetaData) -> Result<(Vec<Heading>, Keywords)> {
    let columns = metadata.file_metadata().schema_descr().columns();
    check_width(columns.len())?;
    let paths = Vec::from_iter(columns.iter().map(|column| names(column)));
    let heading = |(path, column): (&Vec<&str>, &Arc<ColumnDescriptor>)| {
        // A field of a structure goes by its own name, unless another has that too.
        let is_shared = paths
            .iter()
            .filter(|other| other.last() == path.last())
            .count()
            > 1;
        let from = if is_shared {
            0
        } else {
            path.len().saturating_sub(1)
        };
        Heading::new(&path[from..].join(".")).with_unit(column::implied_unit(column))
    };
    let mut headings = Vec::from_iter(paths.iter().zip(columns).map(heading));
    let mut keywords = Keywords::default();
    for entry in metadata
        .file_metadata()
        .key_value_metadata()
        .into_iter()
        .flatten()
    {
        match (entry.key.as_str(), entry.value.as_deref().unwrap_or("")) {
            ("table_meta_yaml", yaml) => describe_as_astropy(yaml, &mut headings, &mut keywords)?,
            ("IVOA.VOTable-Parquet.content", xml) => {
                votable::describe(xml, &mut headings, &mut keywords)?
            }
            ("ARROW:schema" | "pandas", _) => {}
            (name, value) => keywords.set(name, value),
        }
    }
    Ok((headings, keywords))
}
