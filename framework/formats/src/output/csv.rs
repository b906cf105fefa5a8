//! A table as CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use super::{Column, Shape};

fn writer(sink: &mut dyn Write) -> csv::Writer<&mut dyn Write> {
    // Naming the comment mark gets text that holds it quoted.
    csv::WriterBuilder::new()
        .comment(Some(b'#'))
        .from_writer(sink)
}

pub fn write_header(shape: &Shape, sink: &mut dyn Write) -> io::Result<()> {
    let mut writer = writer(sink);
    writer.write_record(shape.names.iter().map(|name| inert(name).into_owned()))?;
    writer.flush()
}

pub fn write_rows(columns: &[Column<'_>], sink: &mut dyn Write) -> io::Result<()> {
    let (mut writer, mut digits) = (writer(sink), Vec::new());
    for row in 0..columns.first().map_or(0, Column::len) {
        for column in columns {
            match column {
                Column::Numbers(numbers) => {
                    digits.clear();
                    write_number(&mut digits, numbers[row])?;
                    writer.write_field(&digits)?;
                }
                _ => writer.write_field(inert(column.text(row)).as_bytes())?,
            }
        }
        writer.write_record(None::<&[u8]>)?;
    }
    writer.flush()
}

fn write_number(digits: &mut Vec<u8>, number: f64) -> io::Result<()> {
    if number.is_nan() {
        write!(digits, "nan")
    } else if number == 0.0 || (1e-4..1e16).contains(&number.abs()) {
        write!(digits, "{number}")
    } else {
        write!(digits, "{number:e}")
    }
}

/// Text that a spreadsheet will not evaluate.
fn inert(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}
