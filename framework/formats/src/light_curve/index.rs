//! What a first reading learns of a whole file of light curves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::rows::{Facts, Rows, has_errors};
use crate::error::{printable, refuse};
use crate::table::{Labels, label_key};
use crate::{Error, Result, limits};

/// Where one id's rows lie.
#[derive(Clone, Default)]
pub struct Extent {
    pub rows: usize,
    pub first_part: usize,
    pub last_part: usize,
    pub stellar_density: Option<f64>,
    pub fault: Option<Error>,
}

#[derive(Default)]
pub struct Index {
    /// Of the first rows.
    pub facts: Option<Facts>,
    pub ids: Labels,
    pub extents: Vec<Extent>,
    /// In alphabetical order, once it is finished.
    pub bands: Vec<String>,
    /// Each segment's [key](segment_key).
    pub segments: Labels,
    pub notes: Vec<String>,
    pub has_errors: bool,
    pub has_ignored_errors: bool,
    pub rows: usize,
    pub parts: usize,
    /// Each segment's table, and the first spelling of its name.
    segment_names: Vec<(usize, String)>,
    band_names: BTreeSet<String>,
    has_band_column: bool,
    limits: usize,
    guessed_flags: BTreeMap<String, usize>,
}

/// What tells a segment of one of the file's tables from the others. Its name has a line for each column.
pub fn segment_key(facts: &Facts, name: &str) -> String {
    let columns = Vec::from_iter(name.split('\n').map(label_key));
    format!("{} {}", facts.table, columns.join("\n"))
}

impl Index {
    /// The segments' names for a person: with the table only where there are several.
    pub fn segment_names(&self) -> Arc<[String]> {
        let names = &self.segment_names;
        let is_one_table = names.iter().all(|(table, _)| *table == names[0].0);
        let shown = |(table, name): &(usize, String)| match is_one_table {
            true => name.clone(),
            false => format!("table {table} {name}").trim_end().to_owned(),
        };
        names.iter().map(shown).collect()
    }

    pub fn add(&mut self, rows: &mut Rows) -> Result<()> {
        rows.conform(self.facts.get_or_insert_with(|| rows.facts.clone()))?;
        let places = self.ids.places(&rows.ids);
        let new = Extent {
            first_part: self.parts,
            stellar_density: rows.facts.stellar_density,
            ..Extent::default()
        };
        self.extents.resize(self.ids.distinct.len(), new);
        for &own in &rows.ids.rows {
            self.extents[places[own]].rows += 1;
        }
        for (own, &place) in places.iter().enumerate() {
            let extent = &mut self.extents[place];
            extent.last_part = self.parts;
            extent.fault = extent.fault.take().or(rows.faults.remove(&own));
            check_held(extent.rows)?;
        }
        self.has_band_column |= rows.bands.is_some();
        self.band_names.extend(rows.band_names().iter().cloned());
        for own in rows.segment_names() {
            if self.segments.place(&segment_key(&rows.facts, own)) == self.segment_names.len() {
                (self.segment_names).push((rows.facts.table, own.replace('\n', " ")));
            }
        }
        if self
            .extents
            .len()
            .max(self.band_names.len())
            .max(self.segments.distinct.len())
            > limits::LABELS
        {
            refuse!(
                "has more than the limit of {} ids or bands; check --columns",
                limits::LABELS
            );
        }
        for note in rows.notes.drain(..).map(|note| printable(&note)) {
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
        for (column, marked) in rows.guessed_flags.drain(..) {
            *self.guessed_flags.entry(column).or_default() += marked;
        }
        self.has_errors |= has_errors(rows.error.as_ref());
        self.has_ignored_errors |= has_errors(rows.ignored_error.as_ref());
        self.limits += rows.limits;
        self.rows += rows.time.len();
        self.parts += 1;
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.check_order()?;
        let mut notes = Vec::new();
        for (column, &marked) in self.guessed_flags.iter().filter(|own| *own.1 > 0) {
            if 2 * marked > self.rows {
                refuse!(
                    "column {column} would mark {marked} of the {} rows as bad, so it may mean something else; --columns quality={column} drops them, and --keep-flagged keeps them",
                    self.rows
                );
            }
            notes.push(format!(
                "column {column} marks {marked} rows as bad; --keep-flagged keeps them"
            ));
        }
        if self.limits > 0 {
            notes.push(format!(
                "{} values are limits, not measurements, and are dropped",
                self.limits
            ));
        }
        if let Some(name) = self
            .facts
            .as_ref()
            .and_then(|own| own.error_name.as_ref())
            .filter(|_| !self.has_errors)
        {
            notes.push(format!(
                "column {name} is empty or zero throughout: no errors are used"
            ));
        }
        self.notes.extend(notes.iter().map(|note| printable(note)));
        if self.has_band_column || self.band_names.len() > 1 {
            self.bands = Vec::from_iter(std::mem::take(&mut self.band_names));
        }
        Ok(())
    }

    /// Curves leave in order of first appearance, so each waits for all that began before it.
    fn check_order(&self) -> Result<()> {
        let (mut begun, mut held) = (0, 0);
        for extent in &self.extents {
            while let Some(later) = self
                .extents
                .get(begun)
                .filter(|later| later.first_part <= extent.last_part)
            {
                begun += 1;
                held += later.rows;
            }
            check_held(held)?;
            held -= extent.rows;
        }
        Ok(())
    }
}

fn check_held(rows: usize) -> Result<()> {
    if rows > limits::HELD_ROWS {
        refuse!(
            "more than the limit of {} rows belong to one curve, or to curves whose rows are mixed; sort the rows by id",
            limits::HELD_ROWS
        );
    }
    Ok(())
}
