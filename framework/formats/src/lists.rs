//! Files that hold one list.

use std::path::Path;

use crate::error::refuse;
use crate::table::{Content, Table, with_file};
use crate::{Result, input, text};

/// Reads a list of finite numbers, such as trial periods: a 1-D `.npy` array, or the first column
/// of a 2-D array or of a table.
///
/// # Errors
/// If the file is unreadable or empty, or an entry is missing or not a finite number.
pub fn read_numbers(path: &Path) -> Result<Vec<f64>> {
    let is_known = |key: &str| ["period", "periods", "frequency", "freq"].contains(&key);
    with_file(path, &is_known, first_column)
}

/// Reads one name a line, without the blanks around it. Blank lines are skipped.
///
/// # Errors
/// If the file is unreadable or not text.
pub fn read_lines(path: &Path) -> Result<Vec<String>> {
    let content = read_text(path)?;
    input::check_lines(&content).map_err(|error| error.in_file(path))?;
    let lines = content.split(text::LINE_ENDS).map(str::trim);
    Ok(lines.filter(|l| !l.is_empty()).map(String::from).collect())
}

/// Reads a whole text file, which may be compressed by gzip; `-` is standard input.
///
/// # Errors
/// If the file is unreadable or not text.
pub fn read_text(path: &Path) -> Result<String> {
    input::bytes(path)
        .and_then(|bytes| Ok(input::text(&bytes)?.into_owned()))
        .map_err(|error| error.in_file(path))
}

fn first_column(table: &Table) -> Result<Vec<f64>> {
    let column = table.data_columns().first().copied().unwrap_or(0);
    if table.may_be_split_decimals() {
        refuse!(
            "lines such as `1,5` could be one number or two; use decimal points, or add a header"
        );
    }
    let numbers = table.column(column, Content::Numbers)?;
    if let Some(index) = numbers.iter().position(|number| !number.is_finite()) {
        refuse!("entry {index}, counting from 0, is missing or not finite");
    }
    Ok(numbers)
}
