//! Reading a light curve's columns, and judging each row.

use std::collections::HashMap;

use super::Options;
use super::quality::{Quality, is_flagged};
use super::roles::Roles;
use crate::table::{Content, Labels, Table};
use crate::{Error, Result};

pub struct Rows {
    pub time: Vec<f64>,
    pub value: Vec<f64>,
    pub error: Option<Vec<f64>>,
    pub ids: Option<Labels>,
    pub bands: Option<Labels>,
    pub notes: Vec<String>,
    /// By the places of their ids.
    pub faults: HashMap<usize, Error>,
    /// Errors that the user turned off, which still mark missing fluxes.
    pub ignored_error: Option<Vec<f64>>,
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
        let cells = match roles.id {
            Some(_) => table.read_by_id(&wanted, &labelled)?,
            None => table.read(&wanted, &labelled)?,
        };

        let (mut numbers, mut labels) = (cells.numbers.into_iter(), cells.labels.into_iter());
        let mut next = || numbers.next().unwrap_or_default();
        let mut rows = Self {
            time: next(),
            value: next(),
            error: roles.error.map(|_| next()),
            ignored_error: ignored_error.map(|_| next()),
            flags: flags.map(|(_, mask)| (next(), mask)),
            ids: roles.id.and_then(|_| labels.next()),
            bands: roles.band.and_then(|_| labels.next()),
            notes: cells.notes,
            faults: cells.faults,
        };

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

/// Whether there is a column of errors that is not empty or zero throughout.
pub fn has_errors(errors: Option<&Vec<f64>>) -> bool {
    errors.is_some_and(|errors| errors.iter().any(|&error| !error.is_nan() && error != 0.0))
}

/// Whole numbers, most of which equal the one before.
pub fn resembles_ids(column: &[f64]) -> bool {
    let repeats = column.windows(2).filter(|pair| pair[0] == pair[1]).count();
    2 * repeats > column.len() && column.iter().all(|number| number.fract() == 0.0)
}
