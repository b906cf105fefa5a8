//! A NumPy array as a table: 1-D, rows × columns, or structured.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};
use num_complex::Complex64;

use crate::error::{excerpt, refuse};
use crate::scalar::{ByteOrder, Number, Scalar};
use crate::source::{Source, changed};
use crate::table::{Cells, Content, Heading, Labels, Table, Visit, check_width};
use crate::{Error, Result, limits};

pub const MAGIC: &[u8] = b"\x93NUMPY";

#[derive(Clone)]
pub struct Array<'a> {
    data: &'a [u8],
    rows: usize,
    row_stride: usize,
    row_size: usize,
    headings: Vec<Heading>,
    /// Each column's first byte and type.
    fields: Vec<(usize, DType)>,
}

pub fn open(bytes: &[u8]) -> Result<Array<'_>> {
    describe(bytes, 0)
}

/// `start` is the file's first part.
pub fn for_each_part(source: &mut Source, start: &[u8], visit: Visit<'_>) -> Result<()> {
    let size = source.measure(limits::SURVEY_BYTES)?;
    let array = describe(start, size.saturating_sub(start.len() as u64))?;
    let (offset, at_once) = (
        start.len() - array.data.len(),
        limits::PART_BYTES.div_ceil(array.row_size),
    );
    // In Fortran order a row is spread over the whole file.
    let whole = (array.row_stride < array.row_size)
        .then(|| source.whole())
        .transpose()?;
    if whole
        .as_ref()
        .is_some_and(|whole| whole.len() as u64 != size)
    {
        return Err(changed());
    }
    let mut stream = source.start()?;
    stream.skip(offset as u64)?;
    for first in (0..array.rows).step_by(at_once) {
        let rows = at_once.min(array.rows - first);
        let data = match &whole {
            Some(whole) => &whole[offset + first * array.row_stride..],
            None => &stream.take_known(rows * array.row_size)?,
        };
        visit(&Array {
            data,
            rows,
            ..array.clone()
        })?;
    }
    Ok(())
}

/// The file goes on for `more` bytes after `bytes`.
fn describe(mut bytes: &[u8], more: u64) -> Result<Array<'_>> {
    let (header, item_size) = header(&mut bytes, more)?;
    let dtype = header.dtype();
    let (rows, width) = match (header.shape(), &dtype) {
        ([], _) => (1, 1),
        (&[rows], _) => (rows as usize, 1),
        (&[rows, width], DType::Plain(_)) => (rows as usize, width as usize),
        (shape, _) => refuse!("an array of shape {shape:?} is neither a list nor a table"),
    };
    check_width(width)?;
    let (row_stride, column_stride) = match header.order() {
        Order::C => (width * item_size, item_size),
        Order::Fortran => (item_size, rows * item_size),
    };
    let (mut headings, mut fields) = (Vec::new(), Vec::new());
    if let DType::Record(record) = dtype {
        let mut offset = 0;
        for field in record {
            let size = field.dtype.num_bytes().ok_or_else(damaged_header)?;
            headings.push(Heading::new(&field.name));
            fields.push((offset, field.dtype));
            offset += size;
        }
    } else {
        headings.resize(width, Heading::default());
        fields.extend((0..width).map(|column| (column * column_stride, dtype.clone())));
    }
    Ok(Array {
        data: bytes,
        rows,
        row_stride,
        row_size: width * item_size,
        headings,
        fields,
    })
}

/// The header and the size of an item. `bytes` moves on to the data, which are all there.
fn header(bytes: &mut &[u8], more: u64) -> Result<(NpyHeader, usize)> {
    check_header(bytes)?;
    let header = NpyHeader::from_reader(&mut *bytes).map_err(|_| damaged_header())?;
    let Some(item_size) = header.dtype().num_bytes().filter(|&size| size > 0) else {
        refuse!("the array holds Python objects; save it as float64");
    };
    if header.shape().contains(&0) {
        refuse!("the array is empty");
    }
    if header.len() > (bytes.len() as u64 + more) / item_size as u64 {
        refuse!("the .npy file is truncated: it ends before its last number");
    }
    Ok((header, item_size))
}

/// An array whose rows are of any length.
pub enum Rows {
    Real(Vec<Vec<f64>>),
    Complex(Vec<Vec<Complex64>>),
}

/// One row of a 1-D array, or each of a 2-D one; `None` if it is structured.
pub fn rows(mut bytes: &[u8]) -> Result<Option<Rows>> {
    let (header, size) = header(&mut bytes, 0)?;
    let dtype @ DType::Plain(plain) = &header.dtype() else {
        return Ok(None);
    };
    let (rows, len) = match *header.shape() {
        [len] | [len, 1] => (1, len as usize),
        [rows, len] => (rows as usize, len as usize),
        ref shape => refuse!("an array of shape {shape:?} is neither one row nor several"),
    };
    let is_by_rows = header.order() == Order::C;
    let items = |row: usize| {
        (0..len).map(move |at| {
            &bytes[size
                * if is_by_rows {
                    row * len + at
                } else {
                    at * rows + row
                }..]
        })
    };
    let order = byte_order(plain);
    Ok(Some(match (real_type(dtype), plain.type_char(), size) {
        (Some((scalar, _)), ..) => Rows::Real(
            (0..rows)
                .map(|row| {
                    items(row)
                        .map(|item| scalar.decode(item, order).to_f64())
                        .collect()
                })
                .collect(),
        ),
        (_, TypeChar::Complex, 8 | 16) => {
            let part = |bytes| {
                if size == 8 { Scalar::F32 } else { Scalar::F64 }
                    .decode(bytes, order)
                    .to_f64()
            };
            Rows::Complex(
                (0..rows)
                    .map(|row| {
                        items(row)
                            .map(|item| Complex64::new(part(item), part(&item[size / 2..])))
                            .collect()
                    })
                    .collect(),
            )
        }
        _ => refuse!(
            "the array has the type {}, not a real or complex one of 32 or 64 bits",
            excerpt(&dtype.descr())
        ),
    }))
}

/// `npyz` trusts a header's length, nesting and shape, so those are checked first.
fn check_header(bytes: &[u8]) -> Result<()> {
    let (length, rest) = match bytes[MAGIC.len()..] {
        [1, _, a, b, ref rest @ ..] => (usize::from(u16::from_le_bytes([a, b])), rest),
        [_, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]) as usize, rest),
        _ => return Err(damaged_header()),
    };
    if length > rest.len().min(limits::NPY_HEADER_BYTES) {
        return Err(damaged_header());
    }
    let header = String::from_utf8_lossy(&rest[..length]);
    let mut depth = 0usize;
    for character in header.chars() {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limits::NPY_HEADER_DEPTH {
            return Err(damaged_header());
        }
    }
    let (_, shape) = header.rsplit_once("shape").ok_or_else(damaged_header)?;
    let mut axes = shape
        .split(|c: char| !c.is_ascii_digit())
        .filter(|digits| !digits.is_empty());
    let items = axes.try_fold(1u64, |items, axis| {
        items.checked_mul(axis.parse::<u64>().ok()?.max(1))
    });
    items.map(drop).ok_or_else(damaged_header)
}

fn damaged_header() -> Error {
    Error::bad_input("the .npy header is truncated or damaged")
}

impl Array<'_> {
    fn column(&self, index: usize) -> Result<impl Iterator<Item = Number>> {
        let (offset, dtype) = &self.fields[index];
        let Some((scalar, order)) = real_type(dtype) else {
            refuse!(
                "column {} has the type {}, not float32, float64 or an integer",
                self.headings[index].label(index),
                excerpt(&dtype.descr())
            );
        };
        Ok(self
            .cells(*offset)
            .map(move |cell| scalar.decode(cell, order)))
    }

    /// The bytes from each cell of a column onward.
    fn cells(&self, offset: usize) -> impl Iterator<Item = &[u8]> {
        (0..self.rows).map(move |row| &self.data[offset + row * self.row_stride..])
    }

    fn labels(&self, index: usize) -> Result<Labels> {
        let (mut labels, (offset, dtype)) = (Labels::default(), &self.fields[index]);
        match dtype {
            DType::Plain(plain)
                if matches!(plain.type_char(), TypeChar::ByteStr | TypeChar::UnicodeStr) =>
            {
                for cell in self.cells(*offset) {
                    let cell = &cell[..plain.num_bytes().unwrap_or(0)];
                    let text = match plain.type_char() {
                        TypeChar::ByteStr => String::from_utf8_lossy(cell).into_owned(),
                        _ => String::from_iter(cell.chunks_exact(4).map(|code| {
                            let code = Scalar::Unsigned(4).decode(code, byte_order(plain)).to_f64();
                            char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER)
                        })),
                    };
                    labels.push(text.trim_end_matches('\0').trim());
                }
            }
            _ => self
                .column(index)?
                .for_each(|number| labels.push(&number.to_label())),
        }
        Ok(labels)
    }
}

fn real_type(dtype: &DType) -> Option<(Scalar, ByteOrder)> {
    let DType::Plain(plain) = dtype else {
        return None;
    };
    let scalar = match (plain.type_char(), plain.num_bytes()?) {
        (TypeChar::Float, 4) => Scalar::F32,
        (TypeChar::Float, 8) => Scalar::F64,
        (TypeChar::Int, size @ 1..=8) => Scalar::Signed(size),
        (TypeChar::Uint, size @ 1..=8) => Scalar::Unsigned(size),
        _ => return None,
    };
    Some((scalar, byte_order(plain)))
}

fn byte_order(plain: &TypeStr) -> ByteOrder {
    match plain.endianness() {
        Endianness::Big => ByteOrder::Big,
        _ => ByteOrder::Little,
    }
}

impl Table for Array<'_> {
    fn headings(&self) -> &[Heading] {
        &self.headings
    }

    fn is_positional(&self) -> bool {
        self.headings.iter().all(|heading| heading.name.is_empty())
    }

    fn read(&self, numbers: &[(usize, Content)], labels: &[usize]) -> Result<Cells> {
        let mut cells = Cells::default();
        for &(index, _) in numbers {
            let column = self.column(index)?.map(Number::to_f64);
            cells.numbers.push(column.collect());
        }
        for &index in labels {
            cells.labels.push(self.labels(index)?);
        }
        Ok(cells)
    }
}
