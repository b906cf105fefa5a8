//! A table as a NumPy array.

use std::io::{self, Write};

use npyz::{DType, Field, Serialize, TypeWrite, WriteOptions, WriterBuilder};
use num_complex::Complex64;

use super::{Column, Shape};

/// Returns each column's type.
pub fn write_header(shape: &Shape, sink: &mut dyn Write) -> io::Result<Vec<DType>> {
    let types = shape.widths.iter().map(|width| cell_type(*width));
    let types = types.collect::<io::Result<Vec<_>>>()?;
    let (dtype, axes) = if shape.widths.iter().all(Option::is_none) {
        (
            cell_type(None)?,
            vec![shape.rows as u64, types.len() as u64],
        )
    } else {
        let fields = shape.names.iter().cloned().zip(types.iter().cloned());
        let fields = fields.map(|(name, dtype)| Field { name, dtype });
        (DType::Record(fields.collect()), vec![shape.rows as u64])
    };
    WriteOptions::new_header_only()
        .dtype(dtype)
        .shape(&axes)
        .writer(sink)
        .write_header_only()?;
    Ok(types)
}

pub fn write_rows(types: &[DType], columns: &[Column<'_>], sink: &mut dyn Write) -> io::Result<()> {
    let writers = Vec::from_iter(
        types
            .iter()
            .map(|dtype| (f64::writer(dtype), str::writer(dtype))),
    );
    let mut bytes = Vec::new();
    for row in 0..columns.first().map_or(0, Column::len) {
        bytes.clear();
        for pair in columns.iter().zip(&writers) {
            match pair {
                (Column::Numbers(numbers), (Ok(writer), _)) => {
                    writer.write_one(&mut bytes, &numbers[row])
                }
                (column, (_, Ok(writer))) => writer.write_one(&mut bytes, column.text(row)),
                _ => Err(io::Error::other("a column has changed its type")),
            }?;
        }
        sink.write_all(&bytes)?;
    }
    Ok(())
}

pub fn encode_complex(shape: &[usize], values: &[Complex64]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let shape = Vec::from_iter(shape.iter().map(|&len| len as u64));
    let mut writer = WriteOptions::new()
        .default_dtype()
        .shape(&shape)
        .writer(&mut bytes)
        .begin_nd()?;
    writer.extend(values.iter().copied())?;
    writer.finish()?;
    Ok(bytes)
}

fn cell_type(text_width: Option<usize>) -> io::Result<DType> {
    let code = text_width.map_or("<f8".to_owned(), |width| format!("<U{width}"));
    code.parse().map(DType::Plain).map_err(io::Error::other)
}
