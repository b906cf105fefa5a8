//! A table as CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use super::Column;

pub fn encode(columns: &[(&str, Column<'_>)], rows: usize) -> io::Result<Vec<u8>> {
    // Naming the comment mark gets text that holds it quoted.
    let mut writer = csv::WriterBuilder::new()
        .comment(Some(b'#'))
        .from_writer(Vec::new());
    writer.write_record(columns.iter().map(|(name, _)| inert(name).into_owned()))?;
    let mut digits = Vec::new();
    for row in 0..rows {
        for (_, column) in columns {
            match column {
                Column::Numbers(numbers) => {
                    digits.clear();
                    write_number(&mut digits, numbers[row])?;
                    writer.write_field(&digits)?;
                }
                Column::Text(texts) => writer.write_field(inert(&texts[row]).as_bytes())?,
            }
        }
        writer.write_record(None::<&[u8]>)?;
    }
    writer.into_inner().map_err(|error| error.into_error())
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
