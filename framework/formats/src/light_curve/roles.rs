//! Deciding which column is the time, the value, the error, the band and the id.

use super::{Options, names, scale};
use crate::columns::Choice;
use crate::error::refuse;
use crate::table::{Heading, Table, words};
use crate::{Error, Result};

pub struct Roles {
    pub time: usize,
    pub value: usize,
    pub error: Option<usize>,
    pub band: Option<usize>,
    pub id: Option<usize>,
    /// Only if the user chose one.
    pub quality: Option<usize>,
}

impl Roles {
    /// `headings` are the table's, as one band sees them.
    pub fn assign(table: &Table, headings: &[Heading], options: &Options) -> Result<Self> {
        let columns = &options.columns;
        let mut chooser = Chooser {
            table,
            headings,
            taken: Vec::new(),
        };
        let time = chooser.given("time", &columns.time)?;
        let value = chooser.given("value", &columns.value)?;
        let mut error = chooser.given("error", &columns.error)?;
        let mut band = chooser.given("band", &columns.band)?;
        let mut id = chooser.given("id", &columns.id)?;
        let quality = chooser.given("quality", &columns.quality)?;
        let wants_error = columns.error == Choice::Automatic;

        let (time, value) = if table.is_positional() {
            let is_measured = |column: &usize| ![band, id, quality].contains(&Some(*column));
            let measured: Vec<_> = (0..headings.len()).filter(is_measured).collect();
            let time = chooser.or_next_of(time, &measured)?;
            let value = chooser.or_next_of(value, &measured)?;
            if let [_, second, third] = measured[..]
                && wants_error
                && second == value
                && third != time
            {
                error = Some(third);
            }
            (time, value)
        } else {
            let time = chooser.or_named(
                time,
                "time",
                names::TIME,
                &["time.epoch"],
                names::TIME_WORDS,
            )?;
            let values = chooser.values(options.keep_variability);
            let value = chooser.or_named(
                value,
                "value",
                &values,
                &["phot.flux", "phot.mag"],
                names::VALUE_WORDS,
            )?;
            if columns.band == Choice::Automatic {
                band = chooser
                    .named("band", names::BAND)?
                    .or_else(|| chooser.with_word(names::BAND_WORDS));
            }
            if columns.id == Choice::Automatic {
                id = chooser.id()?;
            }
            if wants_error {
                error = chooser.error_of(value)?;
            }
            (time, value)
        };
        Ok(Self {
            time,
            value,
            error,
            band,
            id,
            quality,
        })
    }

    pub fn has(&self, column: usize) -> bool {
        [
            Some(self.time),
            Some(self.value),
            self.error,
            self.band,
            self.id,
        ]
        .contains(&Some(column))
    }

    /// The choice, spelled as `--columns` takes it.
    pub fn note(&self, table: &Table) -> String {
        let error = self
            .error
            .map_or("none".to_owned(), |column| table.label(column));
        let (time, value) = (table.label(self.time), table.label(self.value));
        let optional = |role, column: Option<usize>| {
            column.map_or(String::new(), |column| {
                format!(", {role}={}", table.label(column))
            })
        };
        let (band, id) = (optional("band", self.band), optional("id", self.id));
        format!("columns: time={time}, value={value}, error={error}{band}{id}")
    }
}

struct Chooser<'a> {
    table: &'a Table,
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
            Choice::Name(name) => (self.table.find(name))
                .map_err(|error| Error::bad_input(format!("--columns {role}={name}: {error}")))?,
        };
        if self.taken.contains(&column) {
            refuse!(
                "--columns gives column {} two roles",
                self.table.label(column)
            );
        }
        self.taken.push(column);
        Ok(Some(column))
    }

    fn has(&self, key: &str) -> bool {
        self.headings.iter().any(|heading| heading.key == key)
    }

    fn values(&self, keep_variability: bool) -> Vec<&'static str> {
        let is_passed_over = |key: &&str| {
            keep_variability
                && names::DETRENDED
                    .iter()
                    .any(|own| own.0 == *key && self.has(own.1))
        };
        names::VALUE
            .iter()
            .copied()
            .filter(|key| !is_passed_over(key))
            .collect()
    }

    /// The free column with the earliest of `keys`. A bare name comes before one with a unit or an origin.
    fn named(&mut self, role: &str, keys: &[impl AsRef<str>]) -> Result<Option<usize>> {
        let stems = Vec::from_iter(
            self.headings
                .iter()
                .map(|own| names::time_stem(scale::stem(own))),
        );
        for key in keys.iter().map(AsRef::as_ref) {
            let exact = self.only(role, |column| self.headings[column].key == key)?;
            if let Some(column) = exact.map_or_else(
                || self.only(role, |column| stems[column] == key),
                |own| Ok(Some(own)),
            )? {
                self.taken.push(column);
                return Ok(Some(column));
            }
        }
        Ok(None)
    }

    fn or_named(
        &mut self,
        given: Option<usize>,
        role: &str,
        keys: &[&str],
        ucds: &[&str],
        words: &[&str],
    ) -> Result<usize> {
        if let Some(column) = given.map_or_else(|| self.named(role, keys), |own| Ok(Some(own)))? {
            return Ok(column);
        }
        for ucd in ucds {
            if let Some(column) =
                self.only(role, |column| self.headings[column].ucd.starts_with(ucd))?
            {
                self.taken.push(column);
                return Ok(column);
            }
        }
        if let Some(column) = self.with_word(words) {
            return Ok(column);
        }
        refuse!(
            "no column has a usual name for the {role}; choose one with --columns {role}=NAME ({})",
            self.table.listing()
        )
    }

    /// The only free column with one of these words, and with none of another role.
    fn with_word(&mut self, words: &[&str]) -> Option<usize> {
        let others = [
            names::OTHER_WORDS,
            names::ERROR_FAMILY,
            names::FLAG_FAMILY,
            names::VALUE_WORDS,
        ];
        let matches = |column: usize| {
            let heading = &self.headings[column];
            (heading.has_word(words) || (words.contains(&"mag") && heading.key.ends_with("mag")))
                && !others
                    .iter()
                    .any(|&others| others != words && heading.has_word(others))
                && !heading.is_part
        };
        let column = self.only("", matches).ok()??;
        self.taken.push(column);
        Some(column)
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

    fn id(&mut self) -> Result<Option<usize>> {
        if let Some(column) = self.named("id", names::ID)? {
            return Ok(Some(column));
        }
        let likely = self.named("id", names::LIKELY_ID)?;
        // Beside lists, each row is an object.
        let recurs = |&column: &usize| {
            let cells = self.table.read_by_id(&[], &[column, self.taken[0]], true);
            cells
                .is_ok_and(|cells| 2 * cells.labels[0].distinct.len() <= cells.labels[0].rows.len())
        };
        Ok(likely.filter(recurs))
    }

    fn error_of(&mut self, value: usize) -> Result<Option<usize>> {
        let headings = self.headings;
        let key = scale::stem(&headings[value]);
        if let Some(column) = self.named("error", &names::own_errors(key))? {
            return Ok(Some(column));
        }
        // eleanor has one FLUX_ERR for all its fluxes, and no FLUX that could own it.
        if key.contains("flux")
            && !self.has("flux")
            && let Some(column) = self.named("error", &["fluxerr", "fluxerror"])?
        {
            return Ok(Some(column));
        }
        // A bare `err` belongs to the column before it, or to the only known value.
        let other_values = (0..headings.len())
            .filter(|&own| own != value && headings[own].is(names::VALUE))
            .count();
        let is_only_value = other_values == 0 && headings[value].is(names::VALUE);
        let is_only_other = headings.len() == self.taken.len() + 1;
        let is_bare = |column: usize| {
            names::ERROR.contains(&scale::stem(&headings[column])) || headings[column].is(&["ivar"])
        };
        let bare = self.only("error", |column| {
            is_bare(column) && (column == value + 1 || is_only_value || is_only_other)
        })?;
        let is_unclaimed = |&column: &usize| {
            !self.taken.contains(&column)
                && (other_values == 0 || !is_bare(column))
                && self.may_be_error_of(column, key)
        };
        match (bare, (0..headings.len()).find(is_unclaimed)) {
            (None, Some(column)) => refuse!(
                "column {name} may hold the errors; say --columns error={name} if they are standard errors, or error=none",
                name = self.table.label(column)
            ),
            _ => Ok(bare),
        }
    }

    /// Whether it is of the family of errors, and names nothing but the value and a kind of error.
    fn may_be_error_of(&self, column: usize, value: &str) -> bool {
        const KINDS: &[&str] = &[
            "lo", "hi", "low", "high", "lower", "upper", "plus", "minus", "pos", "neg", "stat",
            "tot", "total", "phot",
        ];
        let heading = &self.headings[column];
        let mut rest = words(heading.bare_name());
        rest.retain(|word| {
            !names::ERROR_FAMILY.contains(&&word[..]) && !KINDS.contains(&&word[..])
        });
        !heading.key.is_empty()
            && !heading.is_part
            && heading.has_word(names::ERROR_FAMILY)
            && ["", value].contains(&&rest.concat()[..])
    }

    /// The one free column that matches.
    fn only(&self, role: &str, matches: impl Fn(usize) -> bool) -> Result<Option<usize>> {
        let is_free =
            |column: &usize| !self.taken.contains(column) && !self.headings[*column].key.is_empty();
        let mut found = (0..self.headings.len())
            .filter(is_free)
            .filter(|&column| matches(column));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => refuse!(
                "columns {first} ({}) and {second} ({}) could both be the {role}; choose one with --columns {role}={first}",
                self.table.label(first),
                self.table.label(second)
            ),
            (first, _) => Ok(first),
        }
    }
}
