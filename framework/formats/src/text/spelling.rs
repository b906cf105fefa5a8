//! Spellings that are sound in one cell and suspect beside others: decimal marks, and dates.

use super::cell::may_be_thousands;
use super::records::Separator;

/// Where a cell is: its column, and the text from its row onward.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub cell: &'a str,
    pub column: usize,
    pub onward: &'a str,
}

/// The first cell seen of each spelling.
#[derive(Default)]
pub struct Spellings<'a> {
    point: bool,
    comma: Option<Place<'a>>,
    certain_comma: bool,
    date: Option<Place<'a>>,
    numeric_time: bool,
}

impl<'a> Spellings<'a> {
    pub fn saw_number(&mut self, cell: &str) {
        self.point = self.point || cell.contains('.');
    }

    pub fn saw_comma(&mut self, place: Place<'a>) {
        self.comma.get_or_insert(place);
        self.certain_comma = self.certain_comma || !may_be_thousands(place.cell);
    }

    pub fn saw_date(&mut self, place: Place<'a>) {
        self.date.get_or_insert(place);
    }

    pub fn saw_numeric_time(&mut self) {
        self.numeric_time = true;
    }

    pub fn has_dates(&self) -> bool {
        self.date.is_some()
    }

    /// A cell that cannot be trusted, and why.
    pub fn conflict(&self, separator: Separator) -> Option<(Place<'a>, &'static str)> {
        // Semicolons are what spreadsheets write where the comma is the decimal mark.
        let comma_is_decimal = self.certain_comma || separator == Separator::Byte(b';');
        match (self.comma, self.date) {
            (Some(place), _) if self.point => Some((
                place,
                "has a comma where other numbers have a point; use one decimal mark and no thousands separators",
            )),
            (Some(place), _) if !comma_is_decimal => Some((
                place,
                "may have a decimal comma or a thousands separator; use decimal points and no separators",
            )),
            (_, Some(place)) if self.numeric_time => {
                Some((place, "is a date, but other times are numbers"))
            }
            _ => None,
        }
    }
}
