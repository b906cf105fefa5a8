//! A table of many light curves, one curve at a time.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::index::{Index, segment_key};
use super::rows::Rows;
use super::{Dropped, LightCurve, Options, names, placeholders};
use crate::columns::Choice;
use crate::error::out_of_memory;
use crate::source::{Source, changed};
use crate::table::{Size, Table, for_each_part};
use crate::{Error, Result};

/// A table of no more rows is parsed only once.
const MOST_KEPT_ROWS: usize = 2_000_000;

enum Content {
    Kept(Vec<Rows>),
    /// With the id of a curve that has none.
    File(Source, String),
}

/// A file of light curves that has been checked from end to end, and is then read one curve at a
/// time. If each id's rows lie together, memory does not grow with the number of rows.
pub struct Survey {
    content: Content,
    path: Option<PathBuf>,
    options: Options,
    index: Index,
}

impl Survey {
    /// Opens any file that [`read`](super::read) takes.
    ///
    /// # Errors
    /// As `read`, except for a faulty row whose id is beyond doubt: that costs only its own curve.
    pub fn open(path: &Path, options: &Options) -> Result<Self> {
        Self::scan(path, options).map_err(|error| error.in_file(path))
    }

    /// The curves of a table that is in memory.
    ///
    /// # Errors
    /// If it is ambiguous, or lacks a column that is needed.
    pub fn of_table(table: &Table, options: &Options) -> Result<Self> {
        let mut rows = Rows::read(table, options, options.name.as_deref().unwrap_or(""))?;
        let mut index = Index::default();
        index.add(&mut rows)?;
        index.finish()?;
        Ok(Self {
            content: Content::Kept(vec![rows]),
            path: None,
            options: options.clone(),
            index,
        })
    }

    fn scan(path: &Path, options: &Options) -> Result<Self> {
        let file_name = path
            .file_name()
            .unwrap_or(path.as_os_str())
            .to_string_lossy();
        let name = options.name.clone().unwrap_or(file_name.into_owned());
        let mut source = Source::open(path)?;
        let mut index = Index::default();
        let mut kept = Vec::new();
        let mut options = options.clone();
        for_each_part(&mut source, &names::is_known, Size::Part, &mut |table| {
            let mut rows = Rows::read(&table, &options, &name)?;
            // A later part may be too short to show whether a name recurs.
            if table.has(names::LIKELY_ID) {
                options.columns.id = rows.facts.id.map_or(Choice::Ignored, Choice::Number);
            }
            index.add(&mut rows)?;
            kept.push(rows);
            kept.retain(|_| index.rows <= MOST_KEPT_ROWS);
            Ok(())
        })?;
        index.finish()?;
        Ok(Self {
            content: if kept.is_empty() {
                Content::File(source, name)
            } else {
                Content::Kept(kept)
            },
            path: Some(path.to_owned()),
            options,
            index,
        })
    }

    /// Each curve's id, in order of first appearance.
    pub fn ids(&self) -> &[String] {
        &self.index.ids.distinct
    }

    /// As [`File::bands`](super::File::bands).
    pub fn bands(&self) -> &[String] {
        &self.index.bands
    }

    /// As [`File::notes`](super::File::notes).
    pub fn notes(&self) -> &[String] {
        &self.index.notes
    }

    /// Calls `visit` with each id and its curve, or the first fault in its rows.
    ///
    /// # Errors
    /// The first that `visit` returns, or if the file has changed.
    pub fn for_each<E: From<Error>>(
        self,
        mut visit: impl FnMut(&str, Result<LightCurve>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let in_file = |error: Error| match &self.path {
            Some(path) => error.in_file(path),
            None => error,
        };
        let mut curves = Curves {
            index: &self.index,
            open: VecDeque::new(),
            given: 0,
            part: 0,
        };
        let mut stopped = None;
        let mut take = |rows: Rows| {
            curves.add(rows)?;
            while let Some((id, curve)) = curves.next_whole() {
                if let Err(error) = visit(id, curve.map_err(in_file)) {
                    stopped = Some(error);
                    return Err(Error::system("stopped"));
                }
            }
            Ok(())
        };
        let read = match self.content {
            Content::Kept(parts) => parts.into_iter().try_for_each(take),
            Content::File(mut source, name) => {
                for_each_part(&mut source, &names::is_known, Size::Part, &mut |table| {
                    take(Rows::read(&table, &self.options, &name)?)
                })
            }
        };
        match read {
            Ok(()) if curves.part == self.index.parts => Ok(()),
            read => {
                Err(stopped.unwrap_or_else(|| in_file(read.err().unwrap_or_else(changed)).into()))
            }
        }
    }
}

/// The curves that have begun and not ended.
struct Curves<'a> {
    index: &'a Index,
    open: VecDeque<LightCurve>,
    /// The curves that have ended, and the parts that have been added.
    given: usize,
    part: usize,
}

fn reserved<T>(rows: usize) -> Result<Vec<T>> {
    let mut column = Vec::new();
    column
        .try_reserve_exact(rows)
        .map_err(|_| out_of_memory())?;
    Ok(column)
}

impl<'a> Curves<'a> {
    fn add(&mut self, mut rows: Rows) -> Result<()> {
        let index = self.index;
        let facts = index.facts.as_ref().ok_or_else(changed)?;
        rows.conform(facts)?;
        rows.error.take_if(|_| !index.has_errors);
        rows.ignored_error.take_if(|_| !index.has_ignored_errors);
        let segment_names = index.segment_names();
        let unopened = index
            .ids
            .distinct
            .iter()
            .zip(&index.extents)
            .skip(self.given + self.open.len());
        for (id, extent) in unopened.take_while(|own| own.1.first_part <= self.part) {
            self.open.push_back(LightCurve {
                id: id.clone(),
                time: reserved(extent.rows)?,
                value: reserved(extent.rows)?,
                error: index
                    .has_errors
                    .then(|| reserved(extent.rows))
                    .transpose()?,
                band: (!index.bands.is_empty())
                    .then(|| reserved(extent.rows))
                    .transpose()?,
                segment: (index.segments.distinct.len() > 1)
                    .then(|| reserved(extent.rows))
                    .transpose()?,
                segment_names: segment_names.clone(),
                velocities: facts.velocities,
                magnitudes: facts.magnitudes == Some(true),
                may_be_magnitudes: facts.magnitudes.is_none(),
                time_origin: facts.time_origin,
                stellar_density: extent.stellar_density,
                dropped: Dropped::default(),
            });
        }
        let place = |id: &String| {
            index
                .ids
                .find(id)?
                .checked_sub(self.given)
                .filter(|&place| place < self.open.len())
        };
        let places: Option<Vec<_>> = rows.ids.distinct.iter().map(place).collect();
        let places = places.ok_or_else(changed)?;
        let band = |own| index.bands.partition_point(|band| band < own) as u32;
        let bands = Vec::from_iter(rows.band_names().iter().map(band));
        let segment = |own: &String| {
            index
                .segments
                .find(&segment_key(&rows.facts, own))
                .unwrap_or(0) as u32
        };
        let segments = Vec::from_iter(rows.segment_names().iter().map(segment));
        for (row, &id) in rows.ids.rows.iter().enumerate() {
            let curve = &mut self.open[places[id]];
            if rows.add(row, curve) {
                for (kept, own, numbers) in [
                    (&mut curve.band, &rows.bands, &bands),
                    (&mut curve.segment, &rows.segments, &segments),
                ] {
                    if let Some(kept) = kept {
                        kept.push(numbers[own.as_ref().map_or(0, |own| own.rows[row])]);
                    }
                }
            }
        }
        self.part += 1;
        Ok(())
    }

    fn next_whole(&mut self) -> Option<(&'a str, Result<LightCurve>)> {
        let extent = self
            .index
            .extents
            .get(self.given)
            .filter(|own| own.last_part < self.part)?;
        let mut curve = self.open.pop_front()?;
        placeholders::drop_from(&mut curve);
        self.given += 1;
        let id = &self.index.ids.distinct[self.given - 1];
        Some((id, extent.fault.clone().map_or(Ok(curve), Err)))
    }
}
