//! A text table, as programs, spreadsheets and people write them.

mod cell;
mod date;
mod header;
mod parts;
mod records;
mod sample;
mod spelling;

pub use cell::plain_number;
pub use parts::for_each_part;
pub use records::LINE_ENDS;

use std::borrow::Cow;

use crate::error::{excerpt, refuse};
use crate::table::{Cells, Content, Heading, Labels, Table, check_width};
use crate::{Error, Result};
use cell::Cell;
use header::{Header, Search};
use records::{Records, Separator, filled_width, line_number};
use sample::Sample;
use spelling::{Place, Spellings};

#[derive(Clone)]
pub struct TextTable<'a> {
    text: &'a str,
    /// The text from the first row of data onward.
    body: &'a str,
    /// The lines of the file's earlier parts.
    lines_above: usize,
    /// A suffix of the text by its length, and its line: counting goes on from there.
    counted: std::cell::Cell<(usize, usize)>,
    sample: Sample<'a>,
    header: Header,
}

pub fn open(text: &str, is_known: fn(&str) -> bool) -> Result<TextTable<'_>> {
    crate::input::check_lines(text)?;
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
        body: sample.rows[header.first_data_row].onward,
        lines_above: 0,
        counted: (text.len(), 1).into(),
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
        self.read_rows(numbers, labels, None)
    }

    fn read_by_id(&self, numbers: &[(usize, Content)], labels: &[usize]) -> Result<Cells> {
        self.read_rows(numbers, labels, labels.first().copied())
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
    fn read_rows(
        &self,
        numbers: &[(usize, Content)],
        labels: &[usize],
        id: Option<usize>,
    ) -> Result<Cells> {
        let mut table = Cells {
            numbers: vec![Vec::new(); numbers.len()],
            labels: vec![Labels::default(); labels.len()],
            notes: self.note_on_titles().into_iter().collect(),
            ..Cells::default()
        };
        let mut records = Records {
            rest: self.body,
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
            let place = |column: usize| Place {
                cell: cells[column],
                column,
                onward,
            };
            let mut read_row = || {
                self.check_cell_count(&cells, onward)?;
                for (values, &(column, content)) in table.numbers.iter_mut().zip(numbers) {
                    values.push(self.number(place(column), content, &mut spellings)?);
                }
                Ok(())
            };
            if let Err(fault) = read_row() {
                let is_cut = records.rest.is_empty() && !self.text.ends_with(LINE_ENDS);
                let Some(id) =
                    id.filter(|&id| !is_cut && self.shows_id(&cells, id, &table.labels[0]))
                else {
                    return Err(fault);
                };
                let ids = &mut table.labels[0];
                table
                    .numbers
                    .iter_mut()
                    .for_each(|values| values.truncate(ids.rows.len()));
                table
                    .faults
                    .entry(ids.place(&self.label(place(id))?))
                    .or_insert(fault);
                continue;
            }
            for (values, &column) in table.labels.iter_mut().zip(labels) {
                values.push(&self.label(place(column))?);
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

    /// Whether a faulty row can be trusted to name its object: a missing cell shifts those after it.
    fn shows_id(&self, cells: &[&str], id: usize, seen: &Labels) -> bool {
        cells.get(id).is_some_and(|cell| {
            seen.find(cell).is_some()
                || (id == 0 && cells.len() > 1)
                || cells.len() == self.sample.cell_count
        })
    }

    /// The file's line on which the suffix `onward` starts.
    fn line(&self, onward: &str) -> usize {
        let (len, line) = Some(self.counted.get())
            .filter(|&(len, _)| len >= onward.len())
            .unwrap_or((self.text.len(), 1));
        let line = line + line_number(&self.text[self.text.len() - len..], onward) - 1;
        // Counting from between a CR and its LF would count that line end twice.
        if !onward.starts_with('\n') {
            self.counted.set((onward.len(), line));
        }
        self.lines_above + line
    }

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
        let line = self.line(onward);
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

    fn label<'b>(&self, place: Place<'b>) -> Result<Cow<'b, str>> {
        // Two names that lost their accents could merge into one.
        if place.cell.contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.bad_cell(place, "is not UTF-8; save the file as UTF-8"));
        }
        Ok(match place.cell.contains('"') {
            true => place.cell.replace("\"\"", "\"").into(),
            false => place.cell.into(),
        })
    }

    fn bad_cell(&self, place: Place<'_>, problem: &str) -> Error {
        Error::bad_input(format!(
            "line {}, column {}: `{}` {problem}",
            self.line(place.onward),
            self.header.headings[place.column].label(place.column),
            excerpt(place.cell)
        ))
    }

    fn note_on_titles(&self) -> Option<String> {
        let first = self.header.first_data_row;
        (self.lines_above == 0 && first > usize::from(self.header.row.is_some())).then(|| {
            format!(
                "the data start on line {}, below text that is not data",
                self.line(self.body)
            )
        })
    }
}
