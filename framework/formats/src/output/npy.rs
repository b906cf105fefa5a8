//! A table as a NumPy array.

use std::io::{self, Write};

use npyz::{DType, Field, WriteOptions, WriterBuilder};
use num_complex::Complex64;

use super::{Column, Shape};

pub fn write_header(shape: &Shape, sink: &mut dyn Write) -> io::Result<()> {
    let Shape {
        names,
        widths,
        rows,
    } = shape;
    let (dtype, axes) = if widths.iter().all(Option::is_none) {
        (cell_type(None)?, vec![*rows as u64, names.len() as u64])
    } else {
        let fields = names.iter().zip(widths).map(|(name, width)| {
            Ok(Field {
                name: name.clone(),
                dtype: cell_type(*width)?,
            })
        });
        (
            DType::Record(fields.collect::<io::Result<_>>()?),
            vec![*rows as u64],
        )
    };
    WriteOptions::new_header_only()
        .dtype(dtype)
        .shape(&axes)
        .writer(sink)
        .write_header_only()
        .map(drop)
}

pub fn write_rows(shape: &Shape, columns: &[Column<'_>], sink: &mut dyn Write) -> io::Result<()> {
    let mut bytes = Vec::new();
    for row in 0..columns.first().map_or(0, Column::len) {
        bytes.clear();
        for (column, width) in columns.iter().zip(&shape.widths) {
            match column {
                Column::Numbers(numbers) => bytes.extend(numbers[row].to_le_bytes()),
                _ => {
                    let padded = column
                        .text(row)
                        .chars()
                        .map(u32::from)
                        .chain(std::iter::repeat(0));
                    bytes.extend(padded.take(width.unwrap_or(0)).flat_map(u32::to_le_bytes));
                }
            }
        }
        sink.write_all(&bytes)?;
    }
    Ok(())
}

pub fn encode_complex(shape: &[usize], values: &[Complex64]) -> io::Result<Vec<u8>> {
    let (mut bytes, shape) = (
        Vec::new(),
        Vec::from_iter(shape.iter().map(|&len| len as u64)),
    );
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
