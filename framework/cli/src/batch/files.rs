//! The files of a batch.

use super::{Shard, Sharding};
use crate::{Outcome, Session};
use scicube_formats::read_lines;
use std::path::PathBuf;

/// The flags that name any number of files, and `--shard`.
#[derive(clap::Args)]
pub struct Files {
    /// FITS, Parquet, VOTable or text tables, gzipped or not
    #[arg(value_name = "FILE", required_unless_present = "files_from")]
    files: Vec<PathBuf>,
    /// A list of more files, one a line
    #[arg(long, value_name = "LIST")]
    files_from: Option<PathBuf>,
    #[command(flatten)]
    sharding: Sharding,
}

impl Files {
    /// Whether `--shard` was given.
    pub fn is_shard(&self) -> bool {
        self.sharding.shard.is_some()
    }

    /// Every shard checks all the files, so that none overwrites another's input.
    pub fn list(&self, session: &Session) -> Outcome<Listed> {
        let listed = self
            .files_from
            .as_deref()
            .map_or(Ok(Vec::new()), read_lines)?;
        let mut paths = self.files.clone();
        paths.extend(listed.into_iter().map(PathBuf::from));
        paths
            .iter()
            .try_for_each(|path| session.check_input(path))?;
        Ok(Listed {
            paths,
            shard: self.sharding.shard.unwrap_or_default(),
        })
    }
}

/// All the files, and the part of them that this run takes.
pub struct Listed {
    /// In order.
    pub paths: Vec<PathBuf>,
    /// This run's part.
    pub shard: Shard,
}
