//! The flags that say which light curves to read, and how.

use crate::batch::{Fed, Item, Listed, fingerprint};
use crate::{Failure, Outcome, Session};
use scicube_formats::Columns;
use scicube_formats::light_curve::{self, LightCurve, Survey};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

/// Many files say much the same: no more notes on reading than these are shown.
const MOST_NOTES: usize = 40;

/// One star's curves, or why they could not be read.
pub struct Object {
    /// Its name.
    pub id: String,
    /// One, unless files were joined.
    pub curves: Outcome<Vec<LightCurve>>,
    /// The name of each band's number.
    pub bands: Rc<[String]>,
}

impl Item for Object {
    fn id(&self) -> &str {
        &self.id
    }

    fn rows(&self) -> usize {
        self.curves
            .iter()
            .flatten()
            .map(|curve| curve.time.len())
            .sum()
    }

    fn fingerprint(&self) -> u32 {
        let curves = self.curves.iter().flatten().map(|curve| {
            let facts = (curve.magnitudes, curve.time_origin, curve.stellar_density);
            (&curve.time, &curve.value, &curve.error, &curve.band, facts)
        });
        fingerprint(&(&self.id, Vec::from_iter(curves)))
    }
}

impl Listed {
    /// Feeds each curve as an object of its own, and each note once.
    pub fn read_curves(
        &self,
        mut options: light_curve::Options,
        note_on_bands: impl Fn(&[String]) -> Option<String>,
        feed: &mut dyn FnMut(Fed<Object>) -> Outcome,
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
                    feed(Fed::Item(object, share(1.0)))?;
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
            let bands = Rc::<[String]>::from(survey.bands());
            let wanted = members(survey.ids().len());
            let mut seen = 0;
            survey.for_each(|id, curve| {
                seen += 1;
                if !wanted.contains(&(seen - 1)) {
                    return Ok(());
                }
                let curves = curve.map(|curve| vec![curve]).map_err(Failure::from);
                feed(Fed::Item(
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

/// The flags that say how to read a light curve.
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
        light_curve::Options {
            columns: self.columns.clone().unwrap_or_default(),
            keep_flagged: self.keep_flagged,
            magnitudes: self.magnitudes,
            keep_variability,
            name: None,
        }
    }

    /// A file's only curve, for a method that knows no bands: each is put on the level of the first.
    /// `otherwise` is the advice for a file of several.
    pub fn read_one(
        &self,
        path: &Path,
        keep_variability: bool,
        otherwise: &str,
        session: &Session,
    ) -> Outcome<LightCurve> {
        let file = light_curve::read(path, &self.options(keep_variability))?;
        let notes = file
            .notes
            .into_iter()
            .chain(note_on_merged_bands(&file.bands));
        notes.for_each(|note| session.note(note));
        let [curve] = <[_; 1]>::try_from(file.curves).map_err(|curves| {
            Failure::input(format!(
                "holds {} light curves, and {otherwise}",
                curves.len()
            ))
            .about(path.display())
        })?;
        Ok(curve.levelled())
    }
}

/// What to tell the user of a search that knows no bands.
pub fn note_on_merged_bands(bands: &[String]) -> Option<String> {
    (bands.len() > 1).then(|| {
        format!(
            "the {} bands are put on one level, and searched together",
            bands.len()
        )
    })
}
