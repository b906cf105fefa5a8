//! What one cell of text holds.

use super::date;
use crate::table::Content;

const MISSING: [&str; 11] = [
    "", "-", "--", "na", "n/a", "#n/a", "<na>", "null", "none", "masked", "\\nodata",
];

/// How a flag that is not set is spelled, and one that is. The letters are those of HAT, CDIPS and ASAS-SN.
const FLAGS: [&[&str]; 2] = [
    &["false", "f", "no", "n", "good", "g", "ok"],
    &["true", "t", "yes", "y", "bad", "b", "x", "c", "<", ">"],
];

#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    Number(f64),
    /// A number whose comma is taken as the decimal mark.
    CommaNumber(f64),
    /// A modified Julian date.
    Date(f64),
    /// A bound in place of a measurement, such as `>13.5`.
    Limit,
    Missing,
    Text,
}

impl Cell {
    pub fn parse(text: &str) -> Self {
        if let Some(number) = plain_number(text) {
            Self::Number(number)
        } else if MISSING.iter().any(|word| word.eq_ignore_ascii_case(text)) {
            Self::Missing
        } else if let Some(number) = comma_number(text) {
            Self::CommaNumber(number)
        } else if is_limit(text) {
            Self::Limit
        } else {
            date::modified_julian_date(text).map_or(Self::Text, Self::Date)
        }
    }

    /// What this cell, which is spelled `text`, is read as; `None` if the column may not hold it.
    pub fn number(self, text: &str, content: Content) -> Option<f64> {
        let spells = |words: &&[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        match (self, content) {
            (Self::Number(number) | Self::CommaNumber(number), _)
            | (Self::Date(number), Content::NumbersOrDates) => Some(number),
            (Self::Missing, _)
            | (Self::Limit, Content::NumbersOrLimits)
            | (_, Content::Anything) => Some(f64::NAN),
            (Self::Text, Content::Flags) => FLAGS.iter().position(spells).map(|flag| flag as f64),
            _ => None,
        }
    }
}

pub fn is_numeric(text: &str) -> bool {
    !matches!(Cell::parse(text), Cell::Missing | Cell::Text)
}

pub fn is_text(text: &str) -> bool {
    Cell::parse(text) == Cell::Text
}

/// A number with a decimal point, perhaps with Fortran's `1.d0` or a typographic minus.
pub fn plain_number(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| {
        let respelled = || text.replace(['d', 'D'], "e").replace('\u{2212}', "-");
        let may_differ = text.contains(['d', 'D', '\u{2212}']);
        may_differ.then(respelled)?.parse().ok()
    })
}

fn is_limit(text: &str) -> bool {
    text.strip_prefix(['<', '>', '≤', '≥'])
        .is_some_and(|bound| {
            let bound = bound.trim_start_matches(['=', ' ']);
            plain_number(bound)
                .or_else(|| comma_number(bound))
                .is_some()
        })
}

fn comma_number(text: &str) -> Option<f64> {
    let (_, fraction) = text.split_once(',')?;
    let has_fraction = fraction.starts_with(|c: char| c.is_ascii_digit());
    has_fraction.then(|| plain_number(&text.replace(',', ".")))?
}

/// Whether the comma in a number could equally set off thousands, as in `1,234`.
pub fn may_be_thousands(number: &str) -> bool {
    let unsigned = number.trim_start_matches(['+', '-', '\u{2212}']);
    unsigned.split_once(',').is_some_and(|(whole, fraction)| {
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && fraction.len() == 3
    })
}
