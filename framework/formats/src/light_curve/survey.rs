//! A table of many light curves, one curve at a time.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::layout::Layout;
use super::roles::Roles;
use super::rows::{Rows, has_errors};
use super::{LightCurve, Options, names};
use crate::error::{printable, refuse};
use crate::source::{Source, changed};
use crate::table::{Labels, Table, for_each_part};
use crate::{Error, Result, limits};

/// A table of no more rows is parsed only once.
const MOST_KEPT_ROWS: usize = 2_000_000;

/// Where one id's rows lie.
#[derive(Clone, Default)]
struct Extent {
    rows: usize,
    first_part: usize,
    last_part: usize,
    fault: Option<Error>,
}

/// What a first reading learns of the whole table.
#[derive(Default)]
struct Index {
    ids: Labels,
    extents: Vec<Extent>,
    bands: BTreeSet<String>,
    notes: Vec<String>,
    has_errors: bool,
    has_ignored_errors: bool,
    rows: usize,
    parts: usize,
}

impl Index {
    fn add(&mut self, rows: &mut Rows, own_id: &str) -> Result<()> {
        let places = match &rows.ids {
            Some(ids) => Vec::from_iter(ids.distinct.iter().map(|id| self.ids.place(id))),
            None => vec![self.ids.place(own_id)],
        };
        self.extents.resize(
            self.ids.distinct.len(),
            Extent {
                first_part: self.parts,
                ..Extent::default()
            },
        );
        for row in 0..rows.time.len() {
            self.extents[places[rows.ids.as_ref().map_or(0, |ids| ids.rows[row])]].rows += 1;
        }
        for (own, &place) in places.iter().enumerate() {
            let extent = &mut self.extents[place];
            extent.last_part = self.parts;
            extent.fault = extent.fault.take().or(rows.faults.remove(&own));
            check_held(extent.rows)?;
        }
        self.bands.extend(
            rows.bands
                .iter()
                .flat_map(|bands| bands.distinct.iter().cloned()),
        );
        if self.extents.len().max(self.bands.len()) > limits::LABELS {
            refuse!(
                "has more than the limit of {} ids or bands; check --columns",
                limits::LABELS
            );
        }
        rows.notes.retain(|note| !self.notes.contains(note));
        self.notes.append(&mut rows.notes);
        self.has_errors |= has_errors(rows.error.as_ref());
        self.has_ignored_errors |= has_errors(rows.ignored_error.as_ref());
        (self.rows, self.parts) = (self.rows + rows.time.len(), self.parts + 1);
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
                (begun, held) = (begun + 1, held + later.rows);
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

fn read_part(table: &dyn Table, options: &Options) -> Result<(Roles, Rows)> {
    let roles = Roles::assign(table, &options.columns)?;
    Rows::read(table, &roles, options).map(|rows| (roles, rows))
}

/// A file of light curves that has been checked from end to end, and is then read one curve at a
/// time. If each id's rows lie together, memory does not grow with the number of rows.
pub struct Survey {
    source: Source,
    path: PathBuf,
    options: Options,
    layout: Layout,
    index: Index,
    bands: Vec<String>,
    /// All parts, or none.
    kept: Vec<Rows>,
}

impl Survey {
    /// Opens any file that [`read`](super::read) takes.
    ///
    /// # Errors
    /// As `read`, except for a faulty row whose id is beyond doubt: that costs only its own curve.
    pub fn open(path: &Path, options: &Options) -> Result<Self> {
        Self::scan(path, options).map_err(|error| error.in_file(path))
    }

    fn scan(path: &Path, options: &Options) -> Result<Self> {
        let mut source = Source::open(path)?;
        let (mut layout, mut index, mut kept) = (None, Index::default(), Vec::new());
        for_each_part(&mut source, names::is_known, &mut |table| {
            let (roles, mut rows) = read_part(table, options)?;
            let layout = match &layout {
                Some(layout) => layout,
                None => &*layout.insert(Layout::of(table, &roles, &rows, path, options)?),
            };
            index.add(&mut rows, &layout.empty.id)?;
            kept.push(rows);
            kept.retain(|_| index.rows <= MOST_KEPT_ROWS);
            Ok(())
        })?;
        index.check_order()?;
        let mut layout = layout.ok_or_else(changed)?;
        layout.notes.append(&mut index.notes);
        if let Some(name) = layout.error_name.as_ref().filter(|_| !index.has_errors) {
            layout.notes.push(format!(
                "column {name} is empty or zero throughout: no errors are used"
            ));
            layout.empty.error = None;
        }
        layout
            .notes
            .iter_mut()
            .for_each(|note| *note = printable(note));
        let bands = Vec::from_iter(std::mem::take(&mut index.bands));
        Ok(Self {
            source,
            path: path.to_owned(),
            options: options.clone(),
            layout,
            index,
            bands,
            kept,
        })
    }

    /// Each curve's id, in order of first appearance.
    pub fn ids(&self) -> &[String] {
        &self.index.ids.distinct
    }

    /// As [`File::bands`](super::File::bands).
    pub fn bands(&self) -> &[String] {
        &self.bands
    }

    /// As [`File::notes`](super::File::notes).
    pub fn notes(&self) -> &[String] {
        &self.layout.notes
    }

    /// Calls `visit` with each id and its curve, or the first fault in its rows.
    ///
    /// # Errors
    /// The first that `visit` returns, or if the file has changed.
    pub fn for_each<E: From<Error>>(
        mut self,
        mut visit: impl FnMut(&str, Result<LightCurve>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let (index, layout, path, bands) = (&self.index, &self.layout, &self.path, &self.bands);
        let (ids, mut open, mut stopped) = (&index.ids, VecDeque::new(), None);
        let (mut part, mut given) = (0, 0);
        let mut take = |mut rows: Rows| {
            rows.error.take_if(|_| !index.has_errors);
            rows.ignored_error.take_if(|_| !index.has_ignored_errors);
            while index
                .extents
                .get(given + open.len())
                .is_some_and(|extent| extent.first_part <= part)
            {
                open.push_back(LightCurve {
                    id: ids.distinct[given + open.len()].clone(),
                    ..layout.empty.clone()
                });
            }
            let own_ids = rows.ids.as_ref().map_or(&ids.distinct, |own| &own.distinct);
            let place = |id: &String| {
                ids.find(id)?
                    .checked_sub(given)
                    .filter(|&place| place < open.len())
            };
            let places = own_ids
                .iter()
                .map(place)
                .collect::<Option<Vec<_>>>()
                .ok_or_else(changed)?;
            let own_bands = rows.bands.iter().flat_map(|own| &own.distinct);
            let numbers = Vec::from_iter(
                own_bands.map(|own| bands.partition_point(|band| band < own) as u32),
            );
            for row in 0..rows.time.len() {
                layout.add(
                    &rows,
                    row,
                    &numbers,
                    &mut open[places[rows.ids.as_ref().map_or(0, |ids| ids.rows[row])]],
                );
            }
            drop(rows);
            while let Some(curve) = open.pop_front_if(|_| index.extents[given].last_part <= part) {
                let fault = index.extents[given].fault.clone();
                if let Err(error) = visit(
                    &ids.distinct[given],
                    fault.map_or(Ok(curve), |fault| Err(fault.in_file(path))),
                ) {
                    stopped = Some(error);
                    return Err(Error::system("stopped"));
                }
                given += 1;
            }
            part += 1;
            Ok(())
        };
        let read = match self.kept.is_empty() {
            true => for_each_part(&mut self.source, names::is_known, &mut |table| {
                take(read_part(table, &self.options)?.1)
            }),
            false => self.kept.into_iter().try_for_each(take),
        };
        let read = read.and_then(|()| {
            if part == index.parts {
                Ok(())
            } else {
                Err(changed())
            }
        });
        read.map_err(|error| stopped.unwrap_or_else(|| error.in_file(path).into()))
    }
}
