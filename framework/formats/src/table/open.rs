//! From a file's first bytes to the reader of its format.

use std::path::Path;

use super::{IsKnown, Size, Table, Visit};
use crate::error::refuse;
use crate::source::Source;
use crate::{Error, Result, fits, hdf5, input, limits, npy, parquet, text, votable};

enum Format {
    Fits,
    Npy,
    Parquet,
    Hdf5,
    VoTable,
    Text,
}

const TELLING_BYTES: usize = 1 << 16;

fn format(start: &[u8]) -> Format {
    match &start[..start.len().min(TELLING_BYTES)] {
        start if start.starts_with(fits::MAGIC) => Format::Fits,
        start if start.starts_with(npy::MAGIC) => Format::Npy,
        start if start.starts_with(parquet::MAGIC) => Format::Parquet,
        start if start.starts_with(hdf5::MAGIC) => Format::Hdf5,
        start if input::text(start).is_ok_and(|text| votable::begins(&text)) => Format::VoTable,
        _ => Format::Text,
    }
}

/// Whether the content is none of the formats that mark themselves.
pub fn is_text(bytes: &[u8]) -> bool {
    matches!(format(bytes), Format::Text)
}

/// Gives the file's tables in turn, each whole or as a series of tables with its next rows.
pub fn for_each_part(
    source: &mut Source,
    is_known: IsKnown<'_>,
    size: Size,
    visit: Visit<'_>,
) -> Result<()> {
    let format = format(&source.start()?.next_bytes(TELLING_BYTES)?);
    if size == Size::Whole && !matches!(format, Format::Text) {
        source.measure(limits::FILE_BYTES)?;
    }
    match format {
        Format::Fits => fits::for_each_part(source, is_known, size, visit),
        Format::Npy => npy::for_each_part(source, size, visit),
        Format::Parquet => parquet::for_each_part(source, size, visit),
        Format::Hdf5 => visit(hdf5::with_file(source, hdf5::File::table)?),
        Format::VoTable => votable::for_each_part(source, is_known, size, visit),
        Format::Text if size == Size::Whole => visit(text::open(
            input::text(&source.whole()?)?.into_owned(),
            is_known,
        )?),
        Format::Text => text::for_each_part(source.start()?, is_known, visit),
    }
}

fn only_table(source: &mut Source, is_known: IsKnown<'_>) -> Result<Table> {
    let mut only = None;
    for_each_part(source, is_known, Size::Whole, &mut |table| {
        if only.replace(table).is_some() {
            refuse!("holds several tables that could be meant; save the wanted one alone");
        }
        Ok(())
    })?;
    only.ok_or_else(|| Error::bad_input("holds no table"))
}

/// The one table in a file's content.
pub fn of_bytes(bytes: Vec<u8>, is_known: IsKnown<'_>) -> Result<Table> {
    only_table(&mut Source::of_bytes(bytes), is_known)
}

pub fn of_file(path: &Path, is_known: IsKnown<'_>) -> Result<Table> {
    Source::open(path)
        .and_then(|mut source| only_table(&mut source, is_known))
        .map_err(|error| error.in_file(path))
}

/// Reads a file's one table, and names the file in any error.
pub fn with_file<T>(
    path: &Path,
    is_known: IsKnown<'_>,
    read: impl FnOnce(&Table) -> Result<T>,
) -> Result<T> {
    read(&of_file(path, is_known)?).map_err(|error| error.in_file(path))
}
