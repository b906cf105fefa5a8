//! A table beside `--out`, with rows from each object.

use crate::{Failure, Outcome, Session};
use scicube_formats::output::{self, Column};
use std::path::{Path, PathBuf};

/// It is held in memory until the end.
const MOST_ROWS: usize = 20_000_000;

/// The file of a flag such as `--flattened`. `OUT.partial` does not hold it, so a search that has one
/// is always [drawing](super::Search::is_drawing).
pub struct SideTable {
    flag: &'static str,
    path: PathBuf,
    ids: Vec<String>,
    columns: Vec<(&'static str, Vec<f64>)>,
}

impl SideTable {
    /// Claims the path, if the flag has one.
    pub fn claim(
        flag: &'static str,
        path: Option<&Path>,
        names: &[&'static str],
        session: &Session,
    ) -> Outcome<Option<Self>> {
        let Some(path) = path else {
            return Ok(None);
        };
        session.claim_output(flag, path, output::TABLE_EXTENSIONS)?;
        Ok(Some(Self {
            flag,
            path: path.to_owned(),
            ids: Vec::new(),
            columns: names.iter().map(|&name| (name, Vec::new())).collect(),
        }))
    }

    /// Adds one object's columns, in the order of the names.
    pub fn push(&mut self, id: &str, columns: impl IntoIterator<Item = Vec<f64>>) -> Outcome {
        for (all, own) in self.columns.iter_mut().zip(columns) {
            if all.1.len() + own.len() > MOST_ROWS {
                return Err(Failure::input(format!(
                    "{} would have over {MOST_ROWS} rows: give fewer stars at a time, as with --shard",
                    self.flag
                )));
            }
            all.1.extend(own);
        }
        self.ids.resize(self.columns[0].1.len(), id.to_owned());
        Ok(())
    }

    /// Hands the file to the session, with `id` first if it `has_ids`.
    pub fn finish(self, has_ids: bool, session: &mut Session) -> Outcome {
        let mut columns = Vec::from_iter(has_ids.then_some(("id", Column::Text(&self.ids))));
        columns.extend(output::number_columns(&self.columns));
        let bytes = output::table_bytes(&self.path, &columns)?;
        session.add_file(self.path, bytes);
        Ok(())
    }
}
