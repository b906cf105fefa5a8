//! The first rows of a text table, and what they show of its separator and columns.

use super::cell::{is_numeric, plain_number};
use super::records::{Records, Separator, filled_width};
use crate::error::refuse;
use crate::table::check_width;
use crate::{Result, limits};

pub struct Row<'a> {
    /// The text from this row onward.
    pub onward: &'a str,
    pub cells: Vec<&'a str>,
}

impl Row<'_> {
    pub fn has_number(&self) -> bool {
        self.cells.iter().any(|cell| is_numeric(cell))
    }

    /// Whether its cells are the whole numbers from `first` on, perhaps after an empty one.
    pub fn counts_from(&self, first: usize) -> bool {
        let numbers = self.cells.strip_prefix(&[""]).unwrap_or(&self.cells);
        let numbers = &numbers[..filled_width(numbers)];
        (first..)
            .zip(numbers)
            .all(|(number, cell)| *cell == number.to_string())
    }
}

pub struct Sample<'a> {
    pub separator: Separator,
    pub rows: Vec<Row<'a>>,
    /// The cells in a typical row of data.
    pub cell_count: usize,
    /// For each column up to the last that holds anything, whether it mostly holds numbers.
    pub numeric: Vec<bool>,
}

impl<'a> Sample<'a> {
    /// `starts_with_names` is as in [`Records`].
    pub fn take(text: &'a str, starts_with_names: bool) -> Result<Self> {
        let (separator, rows) = split(text, starts_with_names);
        if rows.is_empty() {
            refuse!("is empty, or holds only comments");
        }
        let data: Vec<_> = rows.iter().filter(|row| row.has_number()).collect();
        let with_count = |count| data.iter().filter(move |row| row.cells.len() == count);
        let counts = data.iter().rev().map(|row| row.cells.len());
        let Some(cell_count) = counts.max_by_key(|&count| with_count(count).count()) else {
            let lines = limits::LAYOUT_LINES;
            refuse!("has no rows of numbers (the first {lines} lines were searched)");
        };
        check_width(cell_count)?;
        let typical: Vec<_> = with_count(cell_count).map(|row| &row.cells).collect();
        let width = typical.iter().map(|cells| filled_width(cells)).max();
        let mostly_numbers = |column: usize| {
            let numbers = typical.iter().filter(|cells| is_numeric(cells[column]));
            2 * numbers.count() > typical.len()
        };
        let numeric = (0..width.unwrap_or(0)).map(mostly_numbers).collect();
        Ok(Self {
            separator,
            rows,
            cell_count,
            numeric,
        })
    }

    pub fn width(&self) -> usize {
        self.numeric.len()
    }

    /// The cells of `row` that lie in numeric columns; empty where the row is too short.
    pub fn numeric_cells(&self, row: &Row<'a>) -> impl Iterator<Item = &'a str> {
        let columns = (0..self.width()).filter(|&column| self.numeric[column]);
        columns.map(|column| row.cells.get(column).copied().unwrap_or_default())
    }

    /// Whether the first row is `0,1,2`, as pandas heads unnamed columns, and unlike the next.
    pub fn starts_with_column_numbers(&self) -> bool {
        let [first, second, ..] = &self.rows[..] else {
            return false;
        };
        // Time 0 and flux 1 is a plausible row, unless the next time is far away.
        let is_far = plain_number(second.cells[0]).is_some_and(|time| time > 100.0);
        let has_fraction = second.cells.iter().any(|cell| cell.contains('.'));
        first.counts_from(0) && has_fraction && (first.cells.len() > 2 || is_far)
    }

    /// The first row that is beyond doubt data, or the number of rows if none is.
    pub fn first_complete_row(&self) -> usize {
        let is_complete = |row: &Row<'a>| {
            row.has_number()
                && filled_width(&row.cells) <= self.width()
                && self.numeric_cells(row).all(is_numeric)
        };
        let first = self.rows.iter().position(is_complete);
        first.unwrap_or(self.rows.len())
    }
}

/// In the order in which they are tried. The comma comes late, because it may be a decimal mark.
pub const SEPARATORS: [u8; 4] = *b";|\t,";

/// Tries blanks last, because names hold them.
fn split(text: &str, starts_with_names: bool) -> (Separator, Vec<Row<'_>>) {
    for separator in SEPARATORS.map(Separator::Byte) {
        let rows = first_rows(text, separator, starts_with_names);
        let (mut split, mut unsplit) = (0, 0);
        for row in &rows {
            let joined = row.cells.iter().any(|c| is_joined_numbers(c, separator));
            let mut pieces = row.cells.iter().flat_map(|c| c.split([' ', '\t', ',']));
            if row.cells.len() > 1 && row.has_number() && !joined {
                split += 1;
            } else if pieces.any(is_numeric) {
                unsplit += 1;
            }
        }
        if split > 0 && split >= unsplit {
            return (separator, rows);
        }
    }
    (
        Separator::Blanks,
        first_rows(text, Separator::Blanks, starts_with_names),
    )
}

/// Whether `separator` has left a cell such as `1.5 2.5` or `1.5,` that another one would split.
fn is_joined_numbers(cell: &str, separator: Separator) -> bool {
    let Some((first, rest)) = cell.split_once([' ', '\t']) else {
        return cell.strip_suffix(',').is_some_and(is_numeric);
    };
    // Without a decimal mark, the blank in `1 234,5` may set off thousands.
    let stands_alone = separator == Separator::Byte(b',') || first.contains(['.', ',']);
    stands_alone && is_numeric(first) && rest.split_whitespace().all(is_numeric)
}

fn first_rows(text: &str, separator: Separator, starts_with_names: bool) -> Vec<Row<'_>> {
    leading_rows(text, separator, starts_with_names).collect()
}

pub fn leading_rows(
    text: &str,
    separator: Separator,
    starts_with_names: bool,
) -> impl Iterator<Item = Row<'_>> {
    let mut records = Records {
        rest: text,
        separator,
        starts_with_names,
    };
    let next = move || {
        let mut cells = Vec::new();
        let onward = records.next_into(&mut cells)?;
        Some(Row { onward, cells })
    };
    std::iter::from_fn(next).take(limits::LAYOUT_LINES)
}
