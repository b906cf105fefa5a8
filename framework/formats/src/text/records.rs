//! Splitting text into rows of cells.
//!
//! The `csv` crate has no runs of blanks as a separator and no blanks before a quote, and it lets
//! an unclosed quote swallow the rest of a file.

use super::cell::is_numeric;
use crate::limits;

/// Either ends a line.
pub const LINE_ENDS: [char; 2] = ['\n', '\r'];

#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    /// An ASCII character.
    Byte(u8),
    /// Any run of spaces and tabs.
    Blanks,
}

/// A position in the text, which moves past comments and empty rows.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    /// The text not yet read.
    pub rest: &'a str,
    pub separator: Separator,
    /// Whether the first column holds names, so that a row may start with `#`.
    pub starts_with_names: bool,
}

impl<'a> Records<'a> {
    pub fn new(rest: &'a str, separator: Separator) -> Self {
        Self {
            rest,
            separator,
            starts_with_names: false,
        }
    }

    /// Fills `cells` with the next row, and returns the text from that row onward.
    /// A quoted cell loses its outer quotes and keeps its doubled ones.
    pub fn next_into(&mut self, cells: &mut Vec<&'a str>) -> Option<&'a str> {
        while !self.rest.is_empty() {
            let start = self.rest;
            cells.clear();
            self.skip_blanks();
            let is_marked = is_comment(self.rest);
            let may_be_name = || self.rest[1..].starts_with(char::is_alphanumeric);
            if is_marked && !(self.starts_with_names && may_be_name()) {
                self.skip_line();
                continue;
            }
            self.take_cells(cells);
            if is_marked && !cells[1..].iter().any(|cell| is_numeric(cell)) {
                continue;
            }
            if cells.iter().any(|cell| !cell.is_empty()) {
                return Some(start);
            }
        }
        None
    }

    fn take_cells(&mut self, cells: &mut Vec<&'a str>) {
        while cells.len() <= limits::COLUMNS {
            self.skip_blanks();
            let at_end = matches!(self.peek(), None | Some(b'\n' | b'\r'));
            let is_remark = !cells.is_empty() && is_comment(self.rest);
            if self.separator == Separator::Blanks && (at_end || is_remark) {
                break;
            }
            cells.push(self.take_quoted().unwrap_or_else(|| self.take_plain()));
            if let Separator::Byte(separator) = self.separator {
                if self.peek() != Some(separator) {
                    break;
                }
                self.rest = &self.rest[1..];
            }
        }
        self.skip_line();
    }

    fn take_plain(&mut self) -> &'a str {
        let length = self.rest.bytes().position(|byte| self.ends_cell(byte));
        let (cell, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        self.rest = rest;
        cell.trim()
    }

    /// `None`, without moving, unless quotes enclose the whole cell.
    fn take_quoted(&mut self) -> Option<&'a str> {
        let inside = self.rest.strip_prefix('"')?;
        let mut length = inside.find('"')?;
        while inside[length + 1..].starts_with('"') {
            length += 2 + inside[length + 2..].find('"')?;
        }
        let mut after = Self {
            rest: &inside[length + 1..],
            ..*self
        };
        if self.separator != Separator::Blanks {
            after.skip_blanks();
        }
        after.peek().is_none_or(|b| self.ends_cell(b)).then(|| {
            *self = after;
            inside[..length].trim()
        })
    }

    fn ends_cell(&self, byte: u8) -> bool {
        matches!(byte, b'\n' | b'\r')
            || match self.separator {
                Separator::Byte(separator) => byte == separator,
                Separator::Blanks => matches!(byte, b' ' | b'\t'),
            }
    }

    fn peek(&self) -> Option<u8> {
        self.rest.as_bytes().first().copied()
    }

    fn skip_blanks(&mut self) {
        while let Some(blank @ (b' ' | b'\t')) = self.peek()
            && self.separator != Separator::Byte(blank)
        {
            self.rest = &self.rest[1..];
        }
    }

    fn skip_line(&mut self) {
        let end = self.rest.bytes().position(|b| matches!(b, b'\n' | b'\r'));
        self.rest = end.map_or("", |end| &self.rest[end + 1..]);
    }
}

/// A row that starts with a spreadsheet's error value is data, and must not vanish.
fn is_comment(line: &str) -> bool {
    let errors = ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?"];
    line.starts_with('#') && !errors.iter().any(|error| line.starts_with(error))
}

/// The line of `text`, from 1, on which its suffix `rest` starts.
pub fn line_number(text: &str, rest: &str) -> usize {
    let before = &text[..text.len() - rest.len()];
    let count = |end: u8| before.bytes().filter(|&byte| byte == end).count();
    match count(b'\r') {
        0 => 1 + count(b'\n'),
        returns => 1 + count(b'\n') + returns - before.matches("\r\n").count(),
    }
}

/// The number of cells, less the empty ones that trailing separators leave.
pub fn filled_width(cells: &[impl AsRef<str>]) -> usize {
    let last = cells.iter().rposition(|cell| !cell.as_ref().is_empty());
    last.map_or(0, |last| last + 1)
}
