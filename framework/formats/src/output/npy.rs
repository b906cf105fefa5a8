//! A table as a NumPy array.

use std::io;

use npyz::{DType, Field, WriteOptions, WriterBuilder};
use num_complex::Complex64;

use super::Column;

pub fn encode(columns: &[(&str, Column<'_>)], rows: usize) -> io::Result<Vec<u8>> {
    let widths: Vec<_> = columns.iter().map(|(_, c)| text_width(c)).collect();
    let (dtype, shape) = if widths.iter().all(Option::is_none) {
        (cell_type(None)?, vec![rows as u64, columns.len() as u64])
    } else {
        let fields = columns.iter().zip(&widths).map(|((name, _), width)| {
            let (name, dtype) = (name.to_string(), cell_type(*width)?);
            Ok(Field { name, dtype })
        });
        let fields = fields.collect::<io::Result<_>>()?;
        (DType::Record(fields), vec![rows as u64])
    };
    let mut bytes = WriteOptions::new_header_only()
        .dtype(dtype)
        .shape(&shape)
        .writer(Vec::new())
        .write_header_only()?;
    for row in 0..rows {
        for ((_, column), width) in columns.iter().zip(&widths) {
            match column {
                Column::Numbers(numbers) => bytes.extend(numbers[row].to_le_bytes()),
                Column::Text(texts) => {
                    let padded = texts[row]
                        .chars()
                        .map(u32::from)
                        .chain(std::iter::repeat(0));
                    bytes.extend(padded.take(width.unwrap_or(0)).flat_map(u32::to_le_bytes));
                }
            }
        }
    }
    Ok(bytes)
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

/// The characters in each cell of a text column.
fn text_width(column: &Column<'_>) -> Option<usize> {
    match column {
        Column::Numbers(_) => None,
        Column::Text(texts) => Some(texts.iter().map(|t| t.chars().count()).fold(1, usize::max)),
    }
}

fn cell_type(text_width: Option<usize>) -> io::Result<DType> {
    let code = text_width.map_or("<f8".to_owned(), |width| format!("<U{width}"));
    code.parse().map(DType::Plain).map_err(io::Error::other)
}
