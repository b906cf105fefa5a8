//! A table as Parquet, a row group at a time.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::{Column, Shape};

const GROUP_ROWS: usize = 1 << 19;

enum Waiting {
    Numbers(Vec<f64>),
    Text(Vec<ByteArray>),
}

pub struct Groups {
    /// Its bytes are moved to the sink after each row group.
    file: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Waiting>,
    rows: usize,
}

impl Groups {
    pub fn new(shape: &Shape) -> Result<Self> {
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for (name, width) in shape.names.iter().zip(&shape.widths) {
            let (physical, logical, waiting) = match width {
                None => (Physical::DOUBLE, None, Waiting::Numbers(Vec::new())),
                Some(_) => (
                    Physical::BYTE_ARRAY,
                    Some(LogicalType::String),
                    Waiting::Text(Vec::new()),
                ),
            };
            let field = Type::primitive_type_builder(name, physical)
                .with_repetition(Repetition::REQUIRED)
                .with_logical_type(logical);
            fields.push(Arc::new(field.build()?));
            columns.push(waiting);
        }
        let schema = Type::group_type_builder("schema")
            .with_fields(fields)
            .build()?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .build();
        Ok(Self {
            file: SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?,
            columns,
            rows: 0,
        })
    }

    pub fn write(&mut self, columns: &[Column<'_>], sink: &mut dyn Write) -> Result<()> {
        let rows = columns.first().map_or(0, Column::len);
        for (waiting, column) in self.columns.iter_mut().zip(columns) {
            match (waiting, column) {
                (Waiting::Numbers(all), Column::Numbers(more)) => all.extend_from_slice(more),
                (Waiting::Text(all), Column::Repeated(text, _)) => {
                    all.extend(std::iter::repeat_n((*text).into(), rows))
                }
                (Waiting::Text(all), _) => all.extend((0..rows).map(|row| column.text(row).into())),
                (Waiting::Numbers(_), _) => {}
            }
        }
        self.rows += rows;
        if self.rows >= GROUP_ROWS {
            self.write_group()?;
            self.file.flush()?;
            sink.write_all(&std::mem::take(self.file.inner_mut()))?;
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        let mut columns = self.columns.iter_mut();
        while let (Some(mut writer), Some(column)) = (group.next_column()?, columns.next()) {
            match column {
                Waiting::Numbers(all) => {
                    writer
                        .typed::<DoubleType>()
                        .write_batch(&std::mem::take(all), None, None)
                }
                Waiting::Text(all) => {
                    writer
                        .typed::<ByteArrayType>()
                        .write_batch(&std::mem::take(all), None, None)
                }
            }?;
            writer.close()?;
        }
        self.rows = 0;
        group.close().map(drop)
    }

    pub fn finish(mut self, sink: &mut dyn Write) -> Result<()> {
        if self.rows > 0 {
            self.write_group()?;
        }
        Ok(sink.write_all(&self.file.into_inner()?)?)
    }
}
