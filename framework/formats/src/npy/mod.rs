//! A NumPy array as a table: 1-D, rows × columns, or structured.

mod header;

use std::sync::Arc;

use npyz::{DType, Deserialize, Order, TypeChar, TypeRead, TypeStr};
use num_complex::{Complex32, Complex64};

use crate::error::{excerpt, refuse};
use crate::source::{Source, changed};
use crate::table::{
    ColumnData, Heading, Keywords, Size, Storage, Table, Values, Visit, check_width,
};
use crate::text::UNIX_EPOCH;
use crate::{Result, limits};
use header::{Header, damaged};

/// The first bytes of such a file.
pub const MAGIC: &[u8] = b"\x93NUMPY";

pub(crate) fn for_each_part(source: &mut Source, size: Size, visit: Visit<'_>) -> Result<()> {
    let file_size = source.measure(limits::SURVEY_BYTES)?;
    let header = Header::read(
        &source.start()?.next_bytes(2 * limits::NPY_HEADER_BYTES)?,
        file_size,
    )?;
    let (rows, fields) = fields(&header)?;
    let row_size = header.array.len() as usize / rows * header.item_size;
    // In Fortran order a row is spread over the whole file.
    let is_by_columns = header.array.order() == Order::Fortran && header.array.shape().len() == 2;
    let (at_once, row_stride) = match (is_by_columns, size) {
        (true, _) => (rows, header.item_size),
        (false, Size::Whole) => (rows, row_size),
        (false, Size::Part) => (limits::PART_BYTES.div_ceil(row_size), row_size),
    };
    if is_by_columns && source.measure(limits::FILE_BYTES)? != file_size {
        return Err(changed());
    }
    let headings = Vec::from_iter(fields.iter().map(|field| field.heading.clone()));
    let mut stream = source.start()?;
    stream.skip(header.offset as u64)?;
    for first in (0..rows).step_by(at_once) {
        let rows = at_once.min(rows - first);
        let data = stream.next_known(rows * row_size)?;
        let fields = fields.clone();
        let decode = move |column: usize| {
            let Field { offset, dtype, .. } = &fields[column];
            let cells = (0..rows).map(|row| &data[offset + row * row_stride..]);
            Ok(Arc::new(decode(dtype, cells)))
        };
        visit(Table::of(
            headings.clone(),
            Keywords::default(),
            Storage::Columns(Box::new(decode)),
        ))?;
    }
    Ok(())
}

#[derive(Clone)]
struct Field {
    heading: Heading,
    /// Of its first cell.
    offset: usize,
    dtype: DType,
}

/// With the number of rows.
fn fields(
    Header {
        array, item_size, ..
    }: &Header,
) -> Result<(usize, Vec<Field>)> {
    let dtype = array.dtype();
    let (rows, width) = match (array.shape(), &dtype) {
        ([], _) => (1, 1),
        (&[rows], _) => (rows as usize, 1),
        (&[rows, width], DType::Plain(_)) => (rows as usize, width as usize),
        (shape, _) => refuse!("an array of shape {shape:?} is neither a list nor a table"),
    };
    check_width(width)?;
    let field = |name: &str, offset, dtype: DType| {
        let unit = match &dtype {
            DType::Plain(plain) if plain.type_char() == TypeChar::DateTime => "MJD",
            DType::Plain(plain) if plain.type_char() == TypeChar::TimeDelta => "d",
            _ => "",
        };
        let heading = Heading::new(name).with_unit(unit);
        Field {
            heading,
            offset,
            dtype,
        }
    };
    let DType::Record(record) = dtype else {
        let stride = item_size * if array.order() == Order::C { 1 } else { rows };
        return Ok((
            rows,
            (0..width)
                .map(|column| field("", column * stride, dtype.clone()))
                .collect(),
        ));
    };
    let mut fields = Vec::new();
    let mut offset = 0;
    for own in record {
        let size = own.dtype.num_bytes().ok_or_else(damaged)?;
        fields.push(field(&own.name, offset, own.dtype));
        offset += size;
    }
    Ok((rows, fields))
}

/// Each cell, if `T` is the type that is stored. A cell is the bytes from its first onward.
fn typed<'a, T: Deserialize, U>(
    dtype: &DType,
    cells: &(impl Iterator<Item = &'a [u8]> + Clone),
    convert: impl Fn(T) -> U,
) -> Option<Vec<U>> {
    let reader = T::reader(dtype).ok()?;
    cells
        .clone()
        .map(|cell| reader.read_one(cell).ok().map(&convert))
        .collect()
}

fn integers<'a>(
    dtype: &DType,
    cells: &(impl Iterator<Item = &'a [u8]> + Clone),
) -> Option<Vec<i128>> {
    typed::<i64, _>(dtype, cells, i128::from)
        .or_else(|| typed::<i32, _>(dtype, cells, i128::from))
        .or_else(|| typed::<i16, _>(dtype, cells, i128::from))
        .or_else(|| typed::<i8, _>(dtype, cells, i128::from))
        .or_else(|| typed::<u64, _>(dtype, cells, i128::from))
        .or_else(|| typed::<u32, _>(dtype, cells, i128::from))
        .or_else(|| typed::<u16, _>(dtype, cells, i128::from))
        .or_else(|| typed::<u8, _>(dtype, cells, i128::from))
        .or_else(|| typed::<bool, _>(dtype, cells, i128::from))
}

fn reals<'a>(dtype: &DType, cells: &(impl Iterator<Item = &'a [u8]> + Clone)) -> Option<Vec<f64>> {
    typed::<f64, _>(dtype, cells, f64::from)
        .or_else(|| typed::<f32, _>(dtype, cells, f64::from))
        .or_else(|| {
            Some(
                integers(dtype, cells)?
                    .iter()
                    .map(|&own| own as f64)
                    .collect(),
            )
        })
}

/// Dates as modified Julian dates, and durations in days.
fn days(plain: &TypeStr, ticks: &[i128]) -> Option<Vec<f64>> {
    let per_day = match plain.time_units()?.to_str() {
        "D" => 1.0,
        "h" => 24.0,
        "m" => 1440.0,
        "s" => 86_400.0,
        "ms" => 86_400e3,
        "us" => 86_400e6,
        "ns" => 86_400e9,
        _ => return None,
    };
    let origin = if plain.type_char() == TypeChar::DateTime {
        UNIX_EPOCH
    } else {
        0.0
    };
    let day = |&ticks: &i128| match ticks == i64::MIN.into() {
        true => f64::NAN,
        false => origin + ticks as f64 / per_day,
    };
    Some(ticks.iter().map(day).collect())
}

fn decode<'a>(dtype: &DType, cells: impl ExactSizeIterator<Item = &'a [u8]> + Clone) -> ColumnData {
    let text = |texts: Vec<String>| Values::Text(texts.iter().collect());
    let values = match dtype {
        DType::Plain(plain) => match plain.type_char() {
            TypeChar::Float => reals(dtype, &cells).map(Values::Floats),
            TypeChar::DateTime | TypeChar::TimeDelta => integers(dtype, &cells)
                .and_then(|ticks| days(plain, &ticks))
                .map(Values::Floats),
            TypeChar::UnicodeStr => typed(dtype, &cells, |own: String| own).map(text),
            TypeChar::ByteStr => typed(dtype, &cells, |own: Vec<u8>| {
                String::from_utf8_lossy(&own).into_owned()
            })
            .map(text),
            _ => integers(dtype, &cells).map(Values::Integers),
        },
        _ => None,
    };
    values
        .unwrap_or_else(|| Values::Other(cells.len(), dtype.descr()))
        .into()
}

/// An array whose rows are of any length.
pub enum Rows {
    /// Of any real type.
    Real(Vec<Vec<f64>>),
    /// Of any complex type.
    Complex(Vec<Vec<Complex64>>),
}

/// One row of a 1-D array, or each of a 2-D one; `None` if it is structured.
pub fn rows(bytes: &[u8]) -> Result<Option<Rows>> {
    let Header {
        array,
        item_size,
        offset,
    } = Header::read(bytes, bytes.len() as u64)?;
    let dtype @ DType::Plain(_) = &array.dtype() else {
        return Ok(None);
    };
    let (rows, len) = match *array.shape() {
        [len] | [len, 1] => (1, len as usize),
        [rows, len] => (rows as usize, len as usize),
        ref shape => refuse!("an array of shape {shape:?} is neither one row nor several"),
    };
    let (row_stride, stride) = if array.order() == Order::C {
        (len, 1)
    } else {
        (1, rows)
    };
    let cells = |row: usize| {
        (0..len).map(move |at| &bytes[offset + item_size * (row * row_stride + at * stride)..])
    };
    let complex = |row| {
        let widened = |own: Complex32| Complex64::new(own.re.into(), own.im.into());
        typed(dtype, &cells(row), |own: Complex64| own)
            .or_else(|| typed(dtype, &cells(row), widened))
    };
    let real: Option<_> = (0..rows).map(|row| reals(dtype, &cells(row))).collect();
    match real.map(Rows::Real).or_else(|| {
        (0..rows)
            .map(complex)
            .collect::<Option<_>>()
            .map(Rows::Complex)
    }) {
        None => refuse!(
            "the array has the type {}, not a real or complex one of 32 or 64 bits",
            excerpt(&dtype.descr())
        ),
        rows => Ok(rows),
    }
}
