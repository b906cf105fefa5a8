//! From the rows of a text table to the columns that are asked for.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::HashSet;

use super::TextRows;
use super::cell::Cell;
use super::records::{LINE_ENDS, Records, filled_width, line_number};
use super::spelling::{Place, Spellings};
use crate::error::{excerpt, refuse};
use crate::table::{Cells, Content, Heading, Labels};
use crate::{Error, Result};

struct Reader<'a> {
    rows: &'a TextRows,
    headings: &'a [Heading],
    spellings: Spellings<'a>,
    limits: usize,
    /// A suffix of the text by its length, and its line: counting goes on from there.
    counted: (usize, usize),
}

impl TextRows {
    /// As [`Table::read_by_id`](crate::Table::read_by_id).
    pub(crate) fn read(
        &self,
        headings: &[Heading],
        numbers: &[(usize, Content)],
        labels: &[usize],
        has_id: bool,
    ) -> Result<Cells> {
        let reader = Reader {
            rows: self,
            headings,
            spellings: Spellings::default(),
            limits: 0,
            counted: (self.text.len(), 1),
        };
        reader.read(numbers, labels, labels.first().copied().filter(|_| has_id))
    }

    fn records(&self) -> Records<'_> {
        Records {
            rest: &self.text[self.body..],
            separator: self.layout.separator,
            starts_with_names: self.layout.starts_with_names,
        }
    }

    /// The distinct cells of the first column.
    fn names(&self) -> HashSet<&str> {
        let (mut records, mut cells) = (self.records(), Vec::new());
        std::iter::from_fn(|| records.next_into(&mut cells).map(|_| cells[0])).collect()
    }
}

impl<'a> Reader<'a> {
    fn read(
        mut self,
        numbers: &[(usize, Content)],
        labels: &[usize],
        id: Option<usize>,
    ) -> Result<Cells> {
        let TextRows { text, layout, .. } = self.rows;
        let mut table = Cells {
            numbers: vec![Vec::new(); numbers.len()],
            labels: vec![Labels::default(); labels.len()],
            notes: self.note_on_titles().into_iter().collect(),
            ..Cells::default()
        };
        let rows = self.rows;
        let names = LazyCell::new(|| rows.names());
        let mut records = rows.records();
        let mut cells = Vec::new();
        let mut last_cells = ["", ""];
        while let Some(onward) = records.next_into(&mut cells) {
            // Files joined end to end repeat their header.
            if layout
                .header_cells
                .as_ref()
                .is_some_and(|header| *header == cells)
            {
                continue;
            }
            // `#A1` is a row that was commented out if other rows have `A1`.
            if layout.starts_with_names
                && let Some(name) = cells[0].strip_prefix('#')
                && !onward.trim_start().starts_with('"')
                && (!self.has_all_cells(&cells) || names.contains(name))
            {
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
                    values.push(self.number(place(column), content)?);
                }
                Ok(())
            };
            if let Err(fault) = read_row() {
                let is_cut = records.rest.is_empty() && !text.ends_with(LINE_ENDS);
                let Some(id) =
                    id.filter(|&id| !is_cut && self.shows_id(&cells, id, &table.labels[0]))
                else {
                    return Err(fault);
                };
                let ids = &mut table.labels[0];
                for values in &mut table.numbers {
                    values.truncate(ids.rows.len());
                }
                let id = ids.place(&self.label(place(id))?);
                table.faults.entry(id).or_insert(fault);
                continue;
            }
            for (values, &column) in table.labels.iter_mut().zip(labels) {
                values.push(&self.label(place(column))?);
            }
            last_cells = [last_cells[1], cells[cells.len() - 1]];
        }

        if let Some((place, problem)) = self.spellings.conflict(layout.separator) {
            return Err(self.bad_cell(place, problem));
        }
        table.has_dates = self.spellings.has_dates();
        table.limits = self.limits;
        let [previous, last] = last_cells;
        if !text.ends_with(LINE_ENDS) && last.len() < previous.len() {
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
                || cells.len() == self.rows.layout.cell_count
        })
    }

    /// The file's line on which the suffix `onward` starts.
    fn line(&mut self, onward: &str) -> usize {
        let text = &self.rows.text;
        let (len, line) = Some(self.counted)
            .filter(|&(len, _)| len >= onward.len())
            .unwrap_or((text.len(), 1));
        let line = line + line_number(&text[text.len() - len..], onward) - 1;
        // Counting from between a CR and its LF would count that line end twice.
        if !onward.starts_with('\n') {
            self.counted = (onward.len(), line);
        }
        self.rows.lines_above + line
    }

    fn has_all_cells(&self, cells: &[&str]) -> bool {
        (filled_width(cells)..=cells.len()).contains(&self.headings.len())
    }

    fn check_cell_count(&mut self, cells: &[&str], onward: &str) -> Result<()> {
        if self.has_all_cells(cells) {
            return Ok(());
        }
        let width = self.headings.len();
        let cause = if cells.len() < width {
            "it is cut short, or a cell is left out"
        } else {
            "a name is missing, or a cell holds the separator"
        };
        let line = self.line(onward);
        let count = cells.len();
        refuse!(at line, "line {line} has {count} fields where the table has {width}: {cause}")
    }

    fn number(&mut self, place: Place<'a>, content: Content) -> Result<f64> {
        let cell = Cell::parse(place.cell);
        let Some(number) = cell.number(place.cell, content) else {
            return Err(self.bad_cell(place, content.complaint()));
        };
        match cell {
            _ if content == Content::Anything => {}
            Cell::Number(_) => self.spellings.saw_number(place.cell),
            Cell::CommaNumber(_) => self.spellings.saw_comma(place),
            Cell::Date(_) => {
                self.spellings.saw_date(place);
                return Ok(number);
            }
            Cell::Limit => self.limits += 1,
            Cell::Missing | Cell::Text => {}
        }
        if content == Content::NumbersOrDates && number.is_finite() {
            self.spellings.saw_numeric_time();
        }
        Ok(number)
    }

    fn label<'b>(&mut self, place: Place<'b>) -> Result<Cow<'b, str>> {
        // Two names that lost their accents could merge into one.
        if place.cell.contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.bad_cell(place, "is not UTF-8; save the file as UTF-8"));
        }
        Ok(match place.cell.contains('"') {
            true => place.cell.replace("\"\"", "\"").into(),
            false => place.cell.into(),
        })
    }

    fn bad_cell(&mut self, place: Place<'_>, problem: &str) -> Error {
        let line = self.line(place.onward);
        Error::bad_input(format!(
            "line {line}, column {}: `{}` {problem}",
            self.headings[place.column].label(place.column),
            excerpt(place.cell)
        ))
        .at_line(line)
    }

    fn note_on_titles(&mut self) -> Option<String> {
        let rows = self.rows;
        rows.has_titles.then(|| {
            let line = self.line(&rows.text[rows.body..]);
            format!("the data start on line {line}, below text that is not data")
        })
    }
}
