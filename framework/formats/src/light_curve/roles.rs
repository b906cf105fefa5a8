//! Deciding which column is the time, the value, the error, the band and the id.

use super::names;
use crate::columns::{Choice, Columns};
use crate::error::refuse;
use crate::table::{Heading, Table};
use crate::{Error, Result};

pub struct Roles {
    pub time: usize,
    pub value: usize,
    pub error: Option<usize>,
    pub band: Option<usize>,
    pub id: Option<usize>,
}

impl Roles {
    pub fn assign(table: &dyn Table, columns: &Columns) -> Result<Self> {
        let headings = table.headings();
        let mut chooser = Chooser {
            headings,
            taken: Vec::new(),
        };
        let time = chooser.given("time", &columns.time)?;
        let value = chooser.given("value", &columns.value)?;
        let error = chooser.given("error", &columns.error)?;
        let band = chooser.given("band", &columns.band)?;
        let id = chooser.given("id", &columns.id)?;
        let wants_error = columns.error == Choice::Automatic;

        if table.is_positional() {
            let is_measured = |column: &usize| ![band, id].contains(&Some(*column));
            let measured: Vec<_> = (0..headings.len()).filter(is_measured).collect();
            let time = chooser.or_next_of(time, &measured)?;
            let value = chooser.or_next_of(value, &measured)?;
            let error = match measured[..] {
                [_, second, third] if wants_error && second == value && third != time => {
                    Some(third)
                }
                _ => error,
            };
            return Ok(Self {
                time,
                value,
                error,
                band,
                id,
            });
        }

        let time = chooser.or_named(time, "time", names::TIME)?;
        let value = chooser.or_named(value, "value", names::VALUE)?;
        let mut optional = |role, choice: &Choice, given, keys| match choice {
            Choice::Automatic => chooser.named(role, keys),
            _ => Ok(given),
        };
        let band = optional("band", &columns.band, band, names::BAND)?;
        let id = optional("id", &columns.id, id, names::ID)?;
        let error = if wants_error {
            chooser.error_of(value)?
        } else {
            error
        };
        Ok(Self {
            time,
            value,
            error,
            band,
            id,
        })
    }

    /// The choice, spelled as `--columns` takes it.
    pub fn note(&self, headings: &[Heading]) -> String {
        let label = |column: usize| headings[column].label(column);
        let error = self.error.map_or("none".to_owned(), label);
        let (time, value) = (label(self.time), label(self.value));
        let optional = |role, column: Option<usize>| {
            column.map_or(String::new(), |column| {
                format!(", {role}={}", label(column))
            })
        };
        let (band, id) = (optional("band", self.band), optional("id", self.id));
        format!("columns: time={time}, value={value}, error={error}{band}{id}")
    }
}

struct Chooser<'a> {
    headings: &'a [Heading],
    taken: Vec<usize>,
}

impl Chooser<'_> {
    /// The column that the user chose for `role`, if any.
    fn given(&mut self, role: &str, choice: &Choice) -> Result<Option<usize>> {
        let width = self.headings.len();
        let column = match choice {
            Choice::Automatic | Choice::Ignored => return Ok(None),
            Choice::Number(number) if *number < width => *number,
            Choice::Number(number) => refuse!(
                "--columns {role}={number}: there are only {width} columns, numbered from 0"
            ),
            Choice::Name(name) => self.called(role, name)?,
        };
        if self.taken.contains(&column) {
            refuse!("--columns gives column {} two roles", self.label(column));
        }
        self.taken.push(column);
        Ok(Some(column))
    }

    /// Tries the exact name first, since `r` and `R` can both be columns.
    fn called(&self, role: &str, name: &str) -> Result<usize> {
        let key = Heading::new(name).key;
        let matchers: [&dyn Fn(&Heading) -> bool; 3] = [
            &|heading| heading.name == name,
            &|heading| heading.name.eq_ignore_ascii_case(name),
            &|heading| !key.is_empty() && heading.key == key,
        ];
        for matches in matchers {
            if let Some(column) = self.only(role, |column| matches(&self.headings[column]))? {
                return Ok(column);
            }
        }
        refuse!(
            "--columns {role}={name}: no such column; {}",
            self.listing()
        )
    }

    /// The free column with the earliest of `keys`.
    fn named(&mut self, role: &str, keys: &[impl AsRef<str>]) -> Result<Option<usize>> {
        for key in keys {
            let matches = |column: usize| {
                names::without_origin(&self.headings[column].key) == key.as_ref()
                    && !self.taken.contains(&column)
            };
            if let Some(column) = self.only(role, matches)? {
                self.taken.push(column);
                return Ok(Some(column));
            }
        }
        Ok(None)
    }

    fn or_named(&mut self, given: Option<usize>, role: &str, keys: &[&str]) -> Result<usize> {
        if let Some(column) = given {
            return Ok(column);
        }
        self.named(role, keys)?.ok_or_else(|| {
            Error::bad_input(format!(
                "no column has a usual name for the {role}; choose one with --columns {role}=NAME ({})",
                self.listing()
            ))
        })
    }

    fn or_next_of(&mut self, given: Option<usize>, measured: &[usize]) -> Result<usize> {
        let next = measured.iter().find(|column| !self.taken.contains(column));
        match (given, next) {
            (Some(column), _) => Ok(column),
            (None, Some(&column)) if measured.len() <= 3 => {
                self.taken.push(column);
                Ok(column)
            }
            (None, Some(_)) => refuse!(
                "has {} columns and no header; say which is which with --columns time=N,value=N,error=N (from 0)",
                self.headings.len()
            ),
            (None, None) => refuse!("has too few columns: a light curve needs a time and a value"),
        }
    }

    fn error_of(&mut self, value: usize) -> Result<Option<usize>> {
        let headings = self.headings;
        let key = headings[value].key.as_str();
        if let Some(column) = self.named("error", &names::own_errors(key))? {
            return Ok(Some(column));
        }
        // eleanor has one FLUX_ERR for all its fluxes, and no FLUX that could own it.
        if key.contains("flux")
            && !headings.iter().any(|heading| heading.key == "flux")
            && let Some(column) = self.named("error", &["fluxerr"])?
        {
            return Ok(Some(column));
        }
        // A bare `err` belongs to the column before it, or to the only known value.
        let is_value = |column: &usize| names::VALUE.contains(&headings[*column].key.as_str());
        let is_only_value = (0..headings.len()).filter(is_value).eq([value]);
        let is_only_other = headings.len() == self.taken.len() + 1;
        self.only("error", |column| {
            names::ERROR.contains(&headings[column].key.as_str())
                && !self.taken.contains(&column)
                && (column == value + 1 || is_only_value || is_only_other)
        })
    }

    fn only(&self, role: &str, matches: impl Fn(usize) -> bool) -> Result<Option<usize>> {
        let mut found = (0..self.headings.len()).filter(|&column| matches(column));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => refuse!(
                "columns {first} ({}) and {second} ({}) could both be the {role}; choose one with --columns {role}={first}",
                self.label(first),
                self.label(second)
            ),
            (first, _) => Ok(first),
        }
    }

    fn label(&self, column: usize) -> String {
        self.headings[column].label(column)
    }

    fn listing(&self) -> String {
        const SHOWN: usize = 40;
        let width = self.headings.len();
        let labels: Vec<_> = (0..width.min(SHOWN)).map(|c| self.label(c)).collect();
        let more = if width > SHOWN { ", ..." } else { "" };
        format!("the columns are {}{more}", labels.join(", "))
    }
}
