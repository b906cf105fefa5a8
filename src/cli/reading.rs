//! The flags that say which light curves to read, and how.

use super::batch::{Shard, Sharding, fingerprint};
use scicube_cli::{Failure, Outcome, Session};
use scicube_formats::light_curve::{self, LightCurve, Survey};
use scicube_formats::{Columns, read_lines};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Many files say much the same: no more notes on reading than these are shown.
const MOST_NOTES: usize = 40;

/// One star's curves, or why they could not be read.
pub struct Object {
    pub id: String,
    pub curves: Outcome<Vec<LightCurve>>,
    /// The name of each band's number.
    pub bands: Rc<[String]>,
}

impl Object {
    pub fn rows(&self) -> usize {
        self.curves
            .iter()
            .flatten()
            .map(|curve| curve.time.len())
            .sum()
    }

    pub fn fingerprint(&self) -> u32 {
        let curves = self.curves.iter().flatten().map(|curve| {
            let facts = (curve.magnitudes, curve.time_origin, curve.stellar_density);
            (&curve.time, &curve.value, &curve.error, &curve.band, facts)
        });
        fingerprint(&(&self.id, Vec::from_iter(curves)))
    }
}

/// What reading gives.
pub enum Fed {
    /// With the share of the input that has been read.
    Object(Object, f64),
    Note(String),
}

#[derive(clap::Args)]
pub struct Files {
    /// Light curves: FITS, Parquet, VOTable or text tables, gzipped or not
    #[arg(value_name = "FILE", required_unless_present = "files_from")]
    files: Vec<PathBuf>,
    /// A list of more files, one a line
    #[arg(long, value_name = "LIST")]
    files_from: Option<PathBuf>,
    #[command(flatten)]
    sharding: Sharding,
}

impl Files {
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
    paths: Vec<PathBuf>,
    shard: Shard,
}

impl Listed {
    /// Feeds each curve as an object of its own, and each note once.
    pub fn read(
        &self,
        mut options: light_curve::Options,
        note_on_bands: impl Fn(&[String]) -> Option<String>,
        feed: &mut dyn FnMut(Fed) -> Outcome,
    ) -> Outcome {
        let Self { paths, shard } = self;
        let mut said = HashSet::new();
        let mut namesakes = HashMap::<_, usize>::new();
        for path in paths {
            *namesakes.entry(path.file_name()).or_default() += 1;
        }
        let own = shard.files(paths.len());
        for (index, path) in own.clone().zip(&paths[own.clone()]) {
            let share = |of_file: f64| ((index - own.start) as f64 + of_file) / own.len() as f64;
            let members = |count| shard.members(index, paths.len(), count);
            options.name = (namesakes[&path.file_name()] > 1).then(|| path.display().to_string());
            let survey = match Survey::open(path, &options) {
                Ok(survey) => survey,
                Err(error) if !error.is_bad_input() => return Err(error.into()),
                Err(_) if members(1).is_empty() => continue,
                Err(error) => {
                    let object = Object {
                        id: path.display().to_string(),
                        curves: Err(error.into()),
                        bands: Rc::default(),
                    };
                    feed(Fed::Object(object, share(1.0)))?;
                    continue;
                }
            };
            for note in survey
                .notes()
                .iter()
                .cloned()
                .chain(note_on_bands(survey.bands()))
            {
                if said.len() < MOST_NOTES && said.insert(note.clone()) {
                    feed(Fed::Note(note))?;
                }
            }
            let (bands, wanted, mut seen) = (
                Rc::<[String]>::from(survey.bands()),
                members(survey.ids().len()),
                0,
            );
            survey.for_each(|id, curve| {
                seen += 1;
                if !wanted.contains(&(seen - 1)) {
                    return Ok(());
                }
                let curves = curve.map(|curve| vec![curve]).map_err(Failure::from);
                feed(Fed::Object(
                    Object {
                        id: id.to_owned(),
                        curves,
                        bands: bands.clone(),
                    },
                    share((seen - wanted.start) as f64 / wanted.len() as f64),
                ))
            })?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Reading {
    /// Columns by name or by number from 0: time=A,value=B,error=C,band=D,id=E,quality=F
    #[arg(long, value_name = "ROLE=COLUMN,...")]
    columns: Option<Columns>,
    /// The values are magnitudes; a column named as one implies it
    #[arg(long)]
    magnitudes: bool,
    /// Keep the rows that quality flags mark as bad
    #[arg(long)]
    keep_flagged: bool,
}

impl Reading {
    /// `keep_variability` is as in the options.
    pub fn options(&self, keep_variability: bool) -> light_curve::Options {
        let mut options = light_curve::Options::default();
        options.columns = self.columns.clone().unwrap_or_default();
        options.keep_flagged = self.keep_flagged;
        options.magnitudes = self.magnitudes;
        options.keep_variability = keep_variability;
        options
    }

    /// For a method that knows no bands: each is put on the level of the first.
    pub fn read_as_one_band(
        &self,
        path: &Path,
        keep_variability: bool,
    ) -> Outcome<light_curve::File> {
        let mut file = light_curve::read(path, &self.options(keep_variability))?;
        file.notes.extend(note_on_merged_bands(&file.bands));
        for curve in &mut file.curves {
            if let Some(zero_points) = curve.zero_points() {
                let columns = scicube_bls::LightCurve::new(
                    curve.time.clone(),
                    curve.value.clone(),
                    curve.error.clone(),
                );
                let levelled = columns.levelled(&zero_points, !curve.magnitudes)?;
                (curve.time, curve.value, curve.error) =
                    (levelled.time, levelled.flux, levelled.error);
                (curve.band, curve.segment) = (None, None);
            }
        }
        Ok(file)
    }
}

pub fn note_on_merged_bands(bands: &[String]) -> Option<String> {
    (bands.len() > 1).then(|| {
        format!(
            "the {} bands are put on one level, and searched together",
            bands.len()
        )
    })
}
