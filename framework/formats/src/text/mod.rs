//! A text table, as programs, spreadsheets and people write them.

mod cell;
mod date;
mod header;
mod records;
mod sample;
mod spelling;

pub use cell::plain_number;
pub use records::LINE_ENDS;

use crate::error::{excerpt, refuse};
use crate::table::{Cells, Content, Heading, Labels, Table, check_width};
use crate::{Error, Result};
use cell::Cell;
use header::{Header, Search};
use records::{Records, Separator, filled_width, line_number};
use sample::Sample;
use spelling::{Place, Spellings};

pub struct TextTable<'a> {
    text: &'a str,
    sample: Sample<'a>,
    header: Header,
}

pub fn open(text: &str, is_known: fn(&str) -> bool) -> Result<TextTable<'_>> {
    let sample = Sample::take(text)?;
    let search = Search {
        text,
        sample: &sample,
        is_known,
    };
    let header = search.run();
    check_width(header.headings.len())?;
    if header.first_data_row >= sample.rows.len() {
        refuse!("has a header but no rows of numbers");
    }
    if header.positional && sample.starts_with_column_numbers() {
        refuse!(
            "the first row could be data or the columns' numbers; replace it with names, or put names above it"
        );
    }
    Ok(TextTable {
        text,
        sample,
        header,
    })
}

impl Table for TextTable<'_> {
    fn headings(&self) -> &[Heading] {
        &self.header.headings
    }

    fn is_positional(&self) -> bool {
        self.header.positional
    }

    fn read(&self, numbers: &[(usize, Content)], labels: &[usize]) -> Result<Cells> {
        let mut table = Cells {
            numbers: vec![Vec::new(); numbers.len()],
            labels: vec![Labels::default(); labels.len()],
            notes: self.note_on_titles().into_iter().collect(),
        };
        let mut records = Records {
            rest: self.sample.rows[self.header.first_data_row].onward,
            separator: self.sample.separator,
        };
        let header_cells = self.header.row.map(|row| &self.sample.rows[row].cells);
        let mut spellings = Spellings::default();
        let mut cells = Vec::new();
        let mut last_cells = ["", ""];
        while let Some(onward) = records.next_into(&mut cells) {
            // Files joined end to end repeat their header.
            if header_cells == Some(&cells) {
                continue;
            }
            self.check_cell_count(&cells, onward)?;
            let place = |column: usize| Place {
                cell: cells[column],
                column,
                onward,
            };
            for (values, &(column, content)) in table.numbers.iter_mut().zip(numbers) {
                values.push(self.number(place(column), content, &mut spellings)?);
            }
            for (values, &column) in table.labels.iter_mut().zip(labels) {
                self.push_label(place(column), values)?;
            }
            last_cells = [last_cells[1], cells[cells.len() - 1]];
        }

        if let Some((place, problem)) = spellings.conflict(self.sample.separator) {
            return Err(self.bad_cell(place, problem));
        }
        if spellings.has_dates() {
            let note = "dates are read as modified Julian dates";
            table.notes.push(note.to_owned());
        }
        let [previous, last] = last_cells;
        if !self.text.ends_with(LINE_ENDS) && last.len() < previous.len() {
            table.notes.push(format!(
                "the file stops at `{}` with no line end: check that it is not truncated",
                excerpt(last)
            ));
        }
        Ok(table)
    }

    fn cell_count(&self) -> usize {
        self.sample.cell_count
    }

    fn may_be_split_decimals(&self) -> bool {
        let is_integer = |cell: &&str| cell.parse::<i128>().is_ok();
        let mut rows = self.sample.rows[self.header.first_data_row..].iter();
        self.sample.separator == Separator::Byte(b',')
            && self.header.positional
            && self.sample.cell_count == 2
            && rows.all(|row| row.cells.iter().all(is_integer))
    }
}

impl<'a> TextTable<'a> {
    fn check_cell_count(&self, cells: &[&str], onward: &str) -> Result<()> {
        let width = self.header.headings.len();
        if cells.len() >= width && filled_width(cells) <= width {
            return Ok(());
        }
        let cause = if cells.len() < width {
            "it is cut short, or a cell is left out"
        } else {
            "a name is missing, or a cell holds the separator"
        };
        let line = line_number(self.text, onward);
        let count = cells.len();
        refuse!("line {line} has {count} fields where the table has {width}: {cause}")
    }

    fn number(&self, place: Place<'a>, content: Content, seen: &mut Spellings<'a>) -> Result<f64> {
        let is_time = content == Content::NumbersOrDates;
        let number = match Cell::parse(place.cell) {
            Cell::Number(number) | Cell::CommaNumber(number) if content == Content::Anything => {
                number
            }
            Cell::Number(number) => {
                seen.saw_number(place.cell);
                number
            }
            Cell::CommaNumber(number) => {
                seen.saw_comma(place);
                number
            }
            Cell::Date(day) if is_time => {
                seen.saw_date(place);
                return Ok(day);
            }
            Cell::Missing => f64::NAN,
            _ if content == Content::Anything => f64::NAN,
            _ if is_time => return Err(self.bad_cell(place, "is not a number or an ISO date")),
            _ => return Err(self.bad_cell(place, "is not a number")),
        };
        if is_time && number.is_finite() {
            seen.saw_numeric_time();
        }
        Ok(number)
    }

    fn push_label(&self, place: Place<'_>, labels: &mut Labels) -> Result<()> {
        // Two names that lost their accents could merge into one.
        if place.cell.contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.bad_cell(place, "is not UTF-8; save the file as UTF-8"));
        }
        if place.cell.contains('"') {
            labels.push(&place.cell.replace("\"\"", "\""));
        } else {
            labels.push(place.cell);
        }
        Ok(())
    }

    fn bad_cell(&self, place: Place<'_>, problem: &str) -> Error {
        Error::bad_input(format!(
            "line {}, column {}: `{}` {problem}",
            line_number(self.text, place.onward),
            self.header.headings[place.column].label(place.column),
            excerpt(place.cell)
        ))
    }

    fn note_on_titles(&self) -> Option<String> {
        let first = self.header.first_data_row;
        let line = line_number(self.text, self.sample.rows[first].onward);
        (first > usize::from(self.header.row.is_some()))
            .then(|| format!("the data start on line {line}, below text that is not data"))
    }
}
