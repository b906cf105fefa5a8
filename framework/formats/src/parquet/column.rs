//! One column of a Parquet file, read onward through its row groups.

use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type, Int96Type,
};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::pages::{CheckedFile, CountedPages, VALUE_BYTES, refusal};
use crate::error::check_memory;
use crate::table::{ColumnData, Values, check_list_rows};
use crate::text::UNIX_EPOCH;

/// Lists are read so many at a time, between checks of their size.
const LISTS_AT_ONCE: usize = 16;

/// How many of a date's or a timestamp's ticks make a day.
fn ticks_per_day(column: &ColumnDescriptor) -> Option<f64> {
    match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Timestamp(stamp)), _) if stamp.unit == TimeUnit::NANOS => Some(86_400e9),
        (Some(LogicalType::Timestamp(stamp)), _) if stamp.unit == TimeUnit::MICROS => {
            Some(86_400e6)
        }
        (Some(LogicalType::Timestamp(_)), _) | (_, ConvertedType::TIMESTAMP_MILLIS) => {
            Some(86_400e3)
        }
        (_, ConvertedType::TIMESTAMP_MICROS) => Some(86_400e6),
        (_, ConvertedType::DATE) => Some(1.0),
        _ => (column.physical_type() == Physical::INT96).then_some(86_400e6),
    }
}

pub fn implied_unit(column: &ColumnDescriptor) -> &'static str {
    ticks_per_day(column).map_or("", |_| "MJD")
}

pub struct Cursor {
    place: Place,
    column: ColumnDescPtr,
    /// The last rows read.
    last: Option<(Range<usize>, Arc<ColumnData>)>,
}

struct Place {
    file: Arc<CheckedFile>,
    metadata: Arc<ParquetMetaData>,
    column: usize,
    /// The next row group, and its first row.
    next_group: (usize, usize),
    /// The next row, and a `ColumnReaderImpl` of the column's type that stands there.
    reader: Option<(usize, Box<dyn std::any::Any + Send>)>,
}

/// What the file stores of some rows.
struct Stored<T> {
    values: Vec<T>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

fn short() -> ParquetError {
    ParquetError::EOF("a column has too few rows".into())
}

impl Place {
    /// Moves to a row, and returns the rows that are left in its group.
    fn seek<T: DataType>(&mut self, row: usize) -> Result<usize> {
        if row < self.next_group.1 && matches!(self.reader, Some((next, _)) if next == row) {
            return Ok(self.next_group.1 - row);
        }
        if row < self.next_group.1 {
            self.next_group = (0, 0);
        }
        loop {
            let (number, first) = self.next_group;
            let group = self.metadata.row_groups().get(number).ok_or_else(short)?;
            let rows = group.num_rows() as usize;
            self.next_group = (number + 1, first + rows);
            if row < first + rows {
                let chunk = group.column(self.column);
                let pages = CountedPages {
                    pages: SerializedPageReader::new(self.file.clone(), chunk, rows, None)?,
                    values_left: chunk.num_values() as u64,
                };
                let mut reader =
                    ColumnReaderImpl::<T>::new(chunk.column_descr_ptr(), Box::new(pages));
                if reader.skip_records(row - first)? != row - first {
                    return Err(short());
                }
                self.reader = Some((row, Box::new(reader)));
                return Ok(first + rows - row);
            }
        }
    }

    fn read<T: DataType>(
        &mut self,
        mut rows: Range<usize>,
        has_lists: bool,
    ) -> Result<Stored<T::T>> {
        let mut stored = Stored {
            values: Vec::new(),
            definitions: Vec::new(),
            repetitions: Vec::new(),
        };
        let mut checked = rows.len();
        check_memory(checked * VALUE_BYTES).map_err(refusal)?;
        while !rows.is_empty() {
            let left = self.seek::<T>(rows.start)?;
            let group = self.metadata.row_group(self.next_group.0 - 1);
            let typical = (group.column(self.column).num_values() / group.num_rows()) as usize;
            let wanted =
                left.min(rows.len())
                    .min(if has_lists { LISTS_AT_ONCE } else { usize::MAX });
            let expected = stored
                .definitions
                .len()
                .saturating_add(typical.saturating_mul(wanted));
            check_list_rows(expected).map_err(refusal)?;
            if expected > checked {
                checked = 2 * expected;
                check_memory(checked * VALUE_BYTES).map_err(refusal)?;
            }
            let (next, reader) = self.reader.as_mut().ok_or_else(short)?;
            let reader = reader
                .downcast_mut::<ColumnReaderImpl<T>>()
                .ok_or_else(short)?;
            let Stored {
                values,
                definitions,
                repetitions,
            } = &mut stored;
            if reader
                .read_records(wanted, Some(definitions), Some(repetitions), values)?
                .0
                != wanted
            {
                return Err(short());
            }
            rows.start += wanted;
            *next = rows.start;
        }
        Ok(stored)
    }
}

impl Cursor {
    pub fn new(file: Arc<CheckedFile>, metadata: Arc<ParquetMetaData>, column: usize) -> Self {
        Self {
            column: metadata.file_metadata().schema_descr().column(column),
            last: None,
            place: Place {
                file,
                metadata,
                column,
                next_group: (0, 0),
                reader: None,
            },
        }
    }

    pub fn read(&mut self, rows: Range<usize>) -> Result<Arc<ColumnData>> {
        if let Some((_, data)) = self.last.take().filter(|(last, _)| *last == rows) {
            return Ok(self.last.insert((rows, data)).1.clone());
        }
        let data = self.decode(rows.clone())?;
        if data.rows() != rows.len() || !data.is_consistent() {
            return Err(short());
        }
        Ok(self.last.insert((rows, Arc::new(data))).1.clone())
    }

    fn decode(&mut self, rows: Range<usize>) -> Result<ColumnData> {
        let column = self.column.clone();
        let is_decimal = column.converted_type() == ConvertedType::DECIMAL;
        let is_unsigned = matches!(
            column.converted_type(),
            ConvertedType::UINT_32 | ConvertedType::UINT_64
        );
        let scaled = |numbers: Vec<i128>, origin: f64, divisor: f64| {
            Values::Floats(
                numbers
                    .iter()
                    .map(|&own| origin + own as f64 / divisor)
                    .collect(),
            )
        };
        let whole = |numbers| match ticks_per_day(&column) {
            Some(per_day) => scaled(numbers, UNIX_EPOCH, per_day),
            None if is_decimal && column.type_scale() != 0 => {
                scaled(numbers, 0.0, 10f64.powi(column.type_scale()))
            }
            None => Values::Integers(numbers),
        };
        let decimal = |bytes: &[u8]| {
            let sign = -i128::from(bytes.first().is_some_and(|first| first & 0x80 != 0));
            bytes
                .iter()
                .fold(sign, |sum, &byte| sum << 8 | i128::from(byte))
        };
        match column.physical_type() {
            _ if column.max_rep_level() > 1 => {
                Ok(Values::Other(rows.len(), "list of lists".into()).into())
            }
            Physical::DOUBLE => self.cells::<DoubleType, _>(rows, |own| own, Values::Floats),
            Physical::FLOAT => self.cells::<FloatType, _>(rows, f64::from, Values::Floats),
            Physical::BOOLEAN => self.cells::<BoolType, _>(rows, i128::from, whole),
            Physical::INT32 if is_unsigned => {
                self.cells::<Int32Type, _>(rows, |own| own.cast_unsigned().into(), whole)
            }
            Physical::INT32 => self.cells::<Int32Type, _>(rows, i128::from, whole),
            Physical::INT64 if is_unsigned => {
                self.cells::<Int64Type, _>(rows, |own| own.cast_unsigned().into(), whole)
            }
            Physical::INT64 => self.cells::<Int64Type, _>(rows, i128::from, whole),
            Physical::INT96 => {
                self.cells::<Int96Type, _>(rows, |own| own.to_micros().into(), whole)
            }
            Physical::BYTE_ARRAY if is_decimal => {
                self.cells::<ByteArrayType, _>(rows, |own| decimal(own.data()), whole)
            }
            Physical::BYTE_ARRAY => self.cells::<ByteArrayType, _>(rows, Some, |texts| {
                let texts = texts
                    .iter()
                    .map(|own| own.as_ref().map_or(&[][..], |own| own.data()));
                Values::Text(texts.map(String::from_utf8_lossy).collect())
            }),
            Physical::FIXED_LEN_BYTE_ARRAY if is_decimal => {
                self.cells::<FixedLenByteArrayType, _>(rows, |own| decimal(own.data()), whole)
            }
            Physical::FIXED_LEN_BYTE_ARRAY => {
                Ok(Values::Other(rows.len(), "fixed-length bytes".into()).into())
            }
        }
    }

    /// Puts the nulls back among the stored values, and counts each list's entries.
    fn cells<T: DataType, U: Default>(
        &mut self,
        rows: Range<usize>,
        convert: impl Fn(T::T) -> U,
        finish: impl FnOnce(Vec<U>) -> Values,
    ) -> Result<ColumnData> {
        let has_lists = self.column.max_rep_level() > 0;
        let stored = self.place.read::<T>(rows, has_lists)?;
        let mut present = stored.values.into_iter().map(convert);
        if !has_lists && present.len() >= stored.definitions.len() {
            return Ok(finish(present.collect()).into());
        }
        let of_entry = self.column.repeated_ancestor_def_level();
        let of_value = self.column.max_def_level();
        let mut values = Vec::with_capacity(stored.definitions.len());
        let mut mask = Vec::with_capacity(stored.definitions.len());
        let mut lengths = Vec::new();
        for (place, &definition) in stored.definitions.iter().enumerate() {
            if stored.repetitions.get(place) == Some(&0) {
                lengths.push(0);
            }
            if definition >= of_entry {
                let value = (definition == of_value).then(|| present.next()).flatten();
                mask.push(value.is_none());
                values.push(value.unwrap_or_default());
                if let Some(length) = lengths.last_mut() {
                    *length += 1;
                }
            }
        }
        Ok(ColumnData {
            values: finish(values),
            mask,
            lengths: has_lists.then_some(lengths),
        })
    }
}
