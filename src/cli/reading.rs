//! The flags that say which light curves to read, and how.

use scicube_cli::Outcome;
use scicube_formats::{Columns, light_curve, read_lines};
use std::path::{Path, PathBuf};

/// Files are read until this many rows wait, which bounds the memory of a long list.
pub const BATCH_ROWS: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Files {
    /// Light curves with times in days: FITS or text tables, gzipped or not
    #[arg(value_name = "FILE", required_unless_present = "files_from")]
    files: Vec<PathBuf>,
    /// A list of more files, one a line
    #[arg(long, value_name = "LIST")]
    files_from: Option<PathBuf>,
}

impl Files {
    pub fn paths(&self) -> Outcome<Vec<PathBuf>> {
        let listed = self
            .files_from
            .as_deref()
            .map_or(Ok(Vec::new()), read_lines)?;
        Ok(self
            .files
            .iter()
            .cloned()
            .chain(listed.into_iter().map(PathBuf::from))
            .collect())
    }
}

#[derive(clap::Args)]
pub struct Reading {
    /// Columns by name or by number from 0: time=A,value=B,error=C,band=D,id=E
    #[arg(long, value_name = "ROLE=COLUMN,...")]
    columns: Option<Columns>,
    /// The values are magnitudes; a column named as one implies it
    #[arg(long)]
    magnitudes: bool,
    /// Keep the rows that the mission's quality flags mark as bad
    #[arg(long)]
    keep_flagged: bool,
}

impl Reading {
    pub fn read(&self, path: &Path) -> Outcome<light_curve::File> {
        let mut options = light_curve::Options::default();
        options.columns = self.columns.clone().unwrap_or_default();
        options.keep_flagged = self.keep_flagged;
        options.magnitudes = self.magnitudes;
        Ok(light_curve::read(path, &options)?)
    }

    /// For a method that knows no bands.
    pub fn read_as_one_band(&self, path: &Path) -> Outcome<light_curve::File> {
        let mut file = self.read(path)?;
        if file.bands.len() > 1 {
            file.notes.push(format!(
                "the file holds {} bands, which are read together",
                file.bands.len()
            ));
        }
        Ok(file)
    }
}
