//! Reading a light curve's columns, and judging each row.

use super::Options;
use super::quality::{Quality, is_flagged};
use super::roles::Roles;
use crate::Result;
use crate::columns::Choice;
use crate::error::refuse;
use crate::table::{Content, Labels, Table};

pub struct Rows {
    pub time: Vec<f64>,
    pub value: Vec<f64>,
    pub error: Option<Vec<f64>>,
    pub ids: Option<Labels>,
    pub bands: Option<Labels>,
    pub notes: Vec<String>,
    /// Errors that the user turned off, which still mark missing fluxes.
    ignored_error: Option<Vec<f64>>,
    flags: Option<(Vec<f64>, u64)>,
}

impl Rows {
    pub fn read(table: &dyn Table, roles: &Roles, options: &Options) -> Result<Self> {
        let headings = table.headings();
        let label = |column: usize| headings[column].label(column);
        let quality = Quality::find(table).filter(|_| !options.keep_flagged);
        let flags = quality.as_ref().and_then(|q| Some((q.column, q.mask?)));
        let value_key = &headings[roles.value].key;
        let ignored_error = headings
            .iter()
            .position(|heading| heading.key.strip_suffix("err") == Some(value_key))
            .filter(|_| roles.error.is_none() && value_key.contains("flux"));

        let mut wanted = vec![
            (roles.time, Content::NumbersOrDates),
            (roles.value, Content::Numbers),
        ];
        wanted.extend(roles.error.map(|column| (column, Content::Numbers)));
        wanted.extend(ignored_error.map(|column| (column, Content::Anything)));
        wanted.extend(flags.map(|(column, _)| (column, Content::Numbers)));
        let labelled: Vec<_> = roles.id.into_iter().chain(roles.band).collect();
        let cells = table.read(&wanted, &labelled)?;

        let (mut numbers, mut labels) = (cells.numbers.into_iter(), cells.labels.into_iter());
        let mut next = || numbers.next().unwrap_or_default();
        let mut rows = Self {
            time: next(),
            value: next(),
            error: roles.error.map(|_| next()),
            ignored_error: ignored_error.map(|_| next()).filter(|e| !is_blank(e)),
            flags: flags.map(|(_, mask)| (next(), mask)),
            ids: roles.id.and_then(|_| labels.next()),
            bands: roles.band.and_then(|_| labels.next()),
            notes: cells.notes,
        };

        let time_is_guessed = table.is_positional() && options.columns.time == Choice::Automatic;
        if time_is_guessed && resembles_ids(&rows.time) {
            refuse!(
                "has no header, and column {} repeats like an id, not a time; say which is which, as in --columns id=0,time=1,value=2",
                roles.time
            );
        }
        if let Some(column) = roles.error
            && rows.error.take_if(|error| is_blank(error)).is_some()
        {
            let name = label(column);
            rows.notes.push(format!(
                "column {name} is empty or zero throughout: no errors are used"
            ));
        }
        if let Some(Quality { column, mask: None }) = quality {
            let name = label(column);
            rows.notes.push(format!(
                "column {name} is ignored: the file does not say whose flags it holds"
            ));
        }
        Ok(rows)
    }

    pub fn is_flagged(&self, row: usize) -> bool {
        let flags = self.flags.as_ref();
        flags.is_some_and(|(flags, mask)| is_flagged(flags[row], *mask))
    }

    pub fn is_usable(&self, row: usize) -> bool {
        let error = self.error.as_ref().map(|error| error[row]);
        let ignored_error = self.ignored_error.as_ref().map(|error| error[row]);
        self.time[row].is_finite()
            && self.value[row].is_finite()
            && error.is_none_or(|error| error.is_finite() && error > 0.0)
            && (self.value[row], ignored_error) != (0.0, Some(0.0))
    }
}

fn is_blank(errors: &[f64]) -> bool {
    errors.iter().all(|&error| error.is_nan() || error == 0.0)
}

/// Whole numbers, most of which equal the one before.
fn resembles_ids(column: &[f64]) -> bool {
    let repeats = column.windows(2).filter(|pair| pair[0] == pair[1]).count();
    2 * repeats > column.len() && column.iter().all(|number| number.fract() == 0.0)
}
