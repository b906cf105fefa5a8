//! Finding the names of a text table's columns, and the row at which its data start.

use std::collections::HashSet;

use super::cell::{is_numeric, is_text};
use super::records::{LINE_ENDS, Records, Separator, filled_width};
use super::sample::{Row, Sample};
use crate::table::{Heading, IsKnown};

pub struct Header {
    pub headings: Vec<Heading>,
    /// Whether the names, if there are any, come from a comment that may be mere prose.
    pub positional: bool,
    /// The sample's row that holds the names.
    pub row: Option<usize>,
    /// The sample's first row of data.
    pub first_data_row: usize,
}

pub struct Search<'s, 'a> {
    pub text: &'a str,
    pub sample: &'s Sample<'a>,
    pub is_known: IsKnown<'s>,
}

impl<'a> Search<'_, 'a> {
    pub fn run(&self) -> Header {
        let rows = &self.sample.rows;
        let complete = self.sample.first_complete_row();
        let candidates = rows[..complete].iter().enumerate();
        let best = candidates
            .filter_map(|(index, row)| Some((self.rank_as_header(row)?, index)))
            .max();
        match best {
            Some((_, index)) => self.header_in_row(index),
            None if self.numbers_its_columns(complete) => self.header_in_row(complete),
            None => self.header_in_comments(complete),
        }
    }

    /// Whether a row that could be data is a header such as `1,2,3,room`, whose names are numbers.
    fn numbers_its_columns(&self, index: usize) -> bool {
        let [row, below @ ..] = &self.sample.rows[index..] else {
            return false;
        };
        let numbers = Vec::from_iter(row.cells.iter().filter(|cell| is_numeric(cell)));
        let whole: HashSet<u64> = numbers
            .iter()
            .filter_map(|cell| cell.parse().ok())
            .collect();
        let is_name = |(column, cell): (usize, &&str)| {
            is_text(cell)
                && (self.is_known)(&Heading::new(cell).key)
                && below
                    .iter()
                    .all(|other| other.cells.get(column) != Some(cell))
        };
        // Only a caller that knows columns by numbers expects a header of nothing else.
        let is_negative = |cell: &&str| is_numeric(cell) && cell.starts_with('-');
        let counts_levels = (self.is_known)("1")
            && (row.counts_from(0) || row.counts_from(1))
            && below
                .iter()
                .any(|other| other.cells.iter().any(is_negative));
        !below.is_empty()
            && whole.len() == numbers.len()
            && whole.len() > 1
            && (counts_levels || (whole.len() > 2 && row.cells.iter().enumerate().any(is_name)))
    }

    fn rank_as_header(&self, row: &Row<'a>) -> Option<(bool, usize)> {
        let names = names_in(&row.cells, self.sample.separator);
        let fits = self.fits(&names);
        let known = self.count_known(&names);
        let named = names.iter().filter(|name| is_text(name)).count();
        let mut numeric_cells = self.sample.numeric_cells(row);
        let names_numbers =
            numeric_cells.any(|cell| is_text(cell) && (self.is_known)(&Heading::new(cell).key));
        let is_words = !row.has_number() && fits && named >= self.sample.width().min(2);
        (is_words || names_numbers || (known > 0 && !row.has_number())).then_some((fits, known))
    }

    fn header_in_row(&self, index: usize) -> Header {
        let rows = &self.sample.rows;
        let names = names_in(&rows[index].cells, self.sample.separator);
        let mut headings = self.headings(&names);
        let mut first_data_row = index + 1;
        // Units and a rule of dashes may follow the names.
        while let Some(row) = rows.get(first_data_row)
            && first_data_row <= index + 2
            && !row.has_number()
            && row.cells.iter().any(|cell| is_text(cell) || *cell == "-")
        {
            // RDB has a row of types instead, such as `10N`.
            let is_type =
                |cell: &&str| ["N", "S"].contains(&cell.trim_start_matches(char::is_numeric));
            for (heading, unit) in headings.iter_mut().zip(&row.cells) {
                if heading.unit.is_empty() && !row.cells.iter().all(is_type) {
                    heading.unit = unit.trim_matches(['(', ')', '[', ']', '-']).to_owned();
                }
            }
            first_data_row += 1;
        }
        Header {
            headings,
            positional: false,
            row: Some(index),
            first_data_row,
        }
    }

    fn header_in_comments(&self, complete: usize) -> Header {
        let sample = self.sample;
        // A damaged first row must count as data, to be reported, and not pass for a title.
        let resembles_data = |row: &Row<'a>| {
            is_numeric(row.cells[0])
                || (row.cells.len() == sample.cell_count && row.has_number())
                || !row.cells.iter().any(|cell| is_text(cell))
        };
        let first = sample.rows[..complete].iter().position(resembles_data);
        let first_data_row = first.unwrap_or(complete.min(sample.rows.len() - 1));

        let (mut first_number, mut numbered) = (0, Vec::new());
        let mut best: Option<(usize, Vec<String>)> = None;
        for comment in self.comments_above(first_data_row) {
            match numbered_name(comment) {
                Some((number, name))
                    if !numbered.is_empty() && number == first_number + numbered.len() =>
                {
                    numbered.push(name.to_owned())
                }
                Some((number @ (0 | 1), name)) => {
                    (first_number, numbered) = (number, vec![name.to_owned()])
                }
                _ => {}
            }
            if let Some(names) = self.names_in_comment(comment) {
                let known = self.count_known(&names);
                if best.as_ref().is_none_or(|(most, _)| known >= *most) {
                    best = Some((known, names));
                }
            }
        }
        let names = match best {
            _ if numbered.len() == sample.width() => numbered,
            Some((_, names)) => names,
            None => vec![String::new(); sample.width()],
        };
        Header {
            headings: self.headings(&names),
            positional: self.count_known(&names) == 0,
            row: None,
            first_data_row,
        }
    }

    /// A comment may name the columns with another separator than the data use.
    fn names_in_comment(&self, comment: &str) -> Option<Vec<String>> {
        let separators = [
            self.sample.separator,
            Separator::Byte(b','),
            Separator::Blanks,
        ];
        separators.into_iter().find_map(|separator| {
            let mut cells = Vec::new();
            Records::new(comment, separator).next_into(&mut cells)?;
            let names = names_in(&cells, separator);
            let is_words = !names.iter().any(|name| is_numeric(name));
            let is_full = filled_width(&names) >= self.sample.width();
            (is_words && is_full && self.fits(&names)).then_some(names)
        })
    }

    fn comments_above(&self, row: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        let above = &self.text[..self.text.len() - self.sample.rows[row].onward.len()];
        let lines = above.split(LINE_ENDS).map(str::trim);
        let comments = lines.filter(|line| line.starts_with('#'));
        comments.map(|line| line.trim_start_matches('#').trim())
    }

    fn fits(&self, names: &[String]) -> bool {
        names.len() >= self.sample.width() && filled_width(names) <= self.sample.cell_count
    }

    fn count_known(&self, names: &[String]) -> usize {
        let keys = names.iter().map(|name| Heading::new(name).key);
        let known: HashSet<_> = keys.filter(|key| (self.is_known)(key)).collect();
        known.len()
    }

    fn headings(&self, names: &[String]) -> Vec<Heading> {
        let width = filled_width(names).max(self.sample.width().min(names.len()));
        names[..width].iter().map(|n| Heading::new(n)).collect()
    }
}

/// Rejoins `time [d]` and `BJD - 2457000` where blanks have split them.
fn names_in(cells: &[&str], separator: Separator) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    let mut in_unit = false;
    for (place, cell) in cells.iter().enumerate() {
        let has_origin_at =
            |minus: usize| matches!(cells[minus..], ["-", origin, ..] if is_numeric(origin));
        let in_origin = has_origin_at(place) || has_origin_at(place.saturating_sub(1));
        let continues = separator == Separator::Blanks
            && (in_unit || in_origin || cell.starts_with(['(', '[']));
        match names.last_mut() {
            Some(name) if continues => name.extend([" ", cell]),
            _ => names.push(cell.replace("\"\"", "\"")),
        }
        in_unit = (in_unit || cell.contains(['(', '['])) && !cell.contains([')', ']']);
    }
    names
}

/// The number and name in `Column 1: Time (h)`, or in `033 - atf_002 - TFA magnitude`, as HAT files have.
fn numbered_name(comment: &str) -> Option<(usize, &str)> {
    let word = comment.split(|c: char| !c.is_alphabetic()).next()?;
    if ["col", "column"].contains(&word.to_lowercase().as_str()) {
        let (number, name) = comment[word.len()..].split_once([':', '=', '-'])?;
        return Some((number.trim_matches([' ', '.']).parse().ok()?, name.trim()));
    }
    let mut parts = comment.split(" - ");
    Some((parts.next()?.parse().ok()?, parts.next()?))
}
