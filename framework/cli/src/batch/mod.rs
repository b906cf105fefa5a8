//! Many objects, a batch at a time: in bounded memory, and with the finished ones on the disk.

mod files;
mod journal;
mod partial;
mod results;
mod shard;
mod side_table;

pub use files::{Files, Listed};
pub use journal::Journal;
pub use partial::{Partial, Resuming, fingerprint};
pub use results::{Cells, Headers, Record};
pub use shard::{Shard, Sharding};
pub use side_table::SideTable;

use crate::{Failure, Outcome, Session};
use results::Totals;
use scicube_core::Watch;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::time::Instant;

/// The objects in a batch.
pub const MOST_OBJECTS: usize = 1024;
/// The rows in a batch, of input and of `--out`.
pub const MOST_ROWS: usize = 1 << 20;
/// Under `--out` a batch takes about this long, which is the most that an interruption loses.
const BATCH_SECONDS: f64 = 0.5;
const MOST_TABLE_ROWS: f64 = 2e9;
/// So many objects show how long the table will be.
const TELLING_OBJECTS: usize = 16;

/// One object of a batch, as it was read.
pub trait Item {
    /// Its name.
    fn id(&self) -> &str;
    /// Its size, by which batches are kept small.
    fn rows(&self) -> usize;
    /// A [`fingerprint`] of its data.
    fn fingerprint(&self) -> u32;
}

/// What reading gives.
pub enum Fed<T> {
    /// An object, with the share of the input that has been read.
    Item(T, f64),
    /// Something to tell the user.
    Note(String),
}

/// A command's work on many objects. An object's record must not depend on the others in its batch.
pub trait Search {
    /// What is read.
    type Item: Item;
    /// What the closing notes need to know of each object.
    type Summary: Clone + Serialize + DeserializeOwned;

    /// The columns of its tables.
    fn headers(&self) -> Headers;

    /// A checksum of all in an object that its record depends on.
    fn fingerprint(&self, object: &Self::Item) -> u32 {
        object.fingerprint()
    }

    /// A record for each object.
    fn search(
        &mut self,
        objects: Vec<Self::Item>,
        session: &mut Session,
        watch: &Watch,
    ) -> Outcome<Vec<Record<Self::Summary>>>;

    /// Whether the plot, or another file that `OUT.partial` does not hold, needs more objects.
    fn is_drawing(&self) -> bool;

    /// Gives the notes and the plot, and returns the JSON object's own members.
    fn conclude(self, summaries: &[Self::Summary], session: &mut Session) -> Outcome<Value>;
}

struct Batches<S: Search> {
    search: S,
    session: Session,
    journal: Journal<Record<S::Summary>>,
    totals: Totals<S::Summary>,
    waiting: Vec<S::Item>,
    waiting_rows: usize,
    batch_len: usize,
    /// The objects read so far; the shares of the input that are searched, and read.
    seen: usize,
    shares: [f64; 2],
}

impl<S: Search> Batches<S> {
    fn take(&mut self, object: S::Item, share: f64) -> Outcome {
        if let Some(&earlier) = self.totals.fingerprints.get(self.seen)
            && self.search.fingerprint(&object) != earlier
        {
            self.redo_from(object.id())?;
        }
        if self.seen < self.totals.fingerprints.len() {
            if self.search.is_drawing() {
                self.search
                    .search(vec![object], &mut self.session, &Watch::default())?;
            }
            self.shares[0] = share;
        } else {
            if self.waiting.len() >= self.batch_len || self.waiting_rows >= MOST_ROWS {
                let records = self.search_waiting()?;
                self.journal.append(&records)?;
            }
            self.waiting_rows += object.rows();
            self.waiting.push(object);
        }
        (self.seen, self.shares[1]) = (self.seen + 1, share);
        Ok(())
    }

    /// Drops the earlier run's records from this object on, if it is scicube that has changed.
    fn redo_from(&mut self, id: &str) -> Outcome {
        let Some(partial) = &self.journal.partial else {
            return Ok(());
        };
        if !self.journal.is_outdated {
            return Err(partial.refusal(format!("is from a run with other data in place of {id}")));
        }
        self.session.note(format!(
            "{} is from an earlier scicube, which read or searched {id} otherwise: the objects from there on are redone",
            partial.path.display()
        ));
        self.totals.clear();
        self.journal
            .truncate(self.seen, |record| self.totals.add(&record))
    }

    fn search_waiting(&mut self) -> Outcome<Vec<Record<S::Summary>>> {
        let objects = std::mem::take(&mut self.waiting);
        let begun = Instant::now();
        let is_kept = self.journal.partial.is_some();
        let fingerprints = Vec::from_iter(objects.iter().map(|object| {
            if is_kept {
                self.search.fingerprint(object)
            } else {
                0
            }
        }));
        let watch = self.session.watch().stage(self.shares[0], self.shares[1]);
        let mut records = self.search.search(objects, &mut self.session, &watch)?;
        for (record, fingerprint) in records.iter_mut().zip(fingerprints) {
            record.fingerprint = fingerprint;
            self.totals.add(record)?;
        }
        (self.waiting_rows, self.shares[0]) = (0, self.shares[1]);
        if is_kept {
            let table_rows: usize = records.iter().map(Record::table_rows).sum();
            let growth = (BATCH_SECONDS / begun.elapsed().as_secs_f64())
                .min(MOST_ROWS as f64 / table_rows as f64);
            self.batch_len =
                ((records.len() as f64 * growth.min(4.0)) as usize).clamp(1, MOST_OBJECTS);
        }
        let rows = self.totals.shape.rows() as f64 / self.shares[1];
        if self.totals.summaries.len() >= TELLING_OBJECTS && rows > MOST_TABLE_ROWS {
            self.journal.remove()?;
            return Err(Failure::input(format!(
                "--out would have about {rows:.1e} rows, and the limit is {MOST_TABLE_ROWS:e}{}",
                self.totals.headers.to_shorten
            )));
        }
        Ok(records)
    }
}

/// Searches every object that `read` feeds, but for those that `partial` holds, and ends the command.
/// A shard's table always has ids, and it is no error if none of its objects can be used.
pub fn run<S: Search>(
    search: S,
    is_shard: bool,
    partial: Option<Partial>,
    read: impl FnOnce(&mut dyn FnMut(Fed<S::Item>) -> Outcome) -> Outcome,
    session: Session,
) -> Outcome {
    let mut headers = search.headers();
    headers.drops_lone_id &= !is_shard;
    let mut totals = Totals::new(headers);
    let batch_len = if partial.is_some() { 1 } else { MOST_OBJECTS };
    let journal = Journal::open(partial, &session, |record| totals.add(&record))?;
    if let Some(partial) = journal
        .partial
        .as_ref()
        .filter(|_| !totals.summaries.is_empty())
    {
        session.note(format!(
            "going on from {}, after {} objects",
            partial.path.display(),
            totals.summaries.len()
        ));
    }
    let mut batches = Batches {
        search,
        session,
        journal,
        totals,
        waiting: Vec::new(),
        waiting_rows: 0,
        batch_len,
        seen: 0,
        shares: [0.0; 2],
    };
    read(&mut |fed| match fed {
        Fed::Item(object, share) => batches.take(object, share),
        Fed::Note(note) => {
            batches.session.note(note);
            Ok(())
        }
    })?;
    let last = batches.search_waiting()?;

    let Batches {
        search,
        mut session,
        mut journal,
        mut totals,
        seen,
        ..
    } = batches;
    if let Some(partial) = journal
        .partial
        .as_ref()
        .filter(|_| seen < totals.summaries.len())
    {
        return Err(partial.refusal("is from a run with more objects"));
    }
    if !is_shard {
        totals
            .require_a_success(&session)
            .or_else(|failure| journal.remove().and(Err(failure)))?;
    }
    let fields = search.conclude(&totals.summaries, &mut session)?;
    totals.finish(&mut journal, &last, fields, session)?;
    journal.remove()
}
