//! The flags that name a radio map, which every `ot` command takes.

use crate::files::{self, SensorColumns, SurveyColumns};
use crate::{Fitting, RadioMap, Survey, SurveyedMap};
use scicube_cli::{Failure, Outcome, Session};
use scicube_core::{Error, Matrix};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "The map", group = clap::ArgGroup::new("map").required(true).args(["folder", "means", "survey"]))]
pub struct Source {
    /// A folder with the files cov, sensors and hypothesis
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Mean levels: a row for each location, a column for each sensor
    #[arg(long, value_name = "FILE", requires = "cov")]
    means: Option<PathBuf>,
    /// The noise: a covariance matrix, or a list of standard deviations
    #[arg(long, value_name = "FILE", conflicts_with_all = ["folder", "survey"])]
    cov: Option<PathBuf>,
    /// A row for each location: x, y, z, prior, or some of those
    #[arg(long, value_name = "FILE")]
    locations: Option<PathBuf>,
    /// A row for each sensor: x, y, z, cost, or some of those
    #[arg(long, value_name = "FILE")]
    sensors: Option<PathBuf>,
    /// Raw samples: a column for each sensor, and a label or coordinates
    #[arg(long, value_name = "FILE")]
    survey: Option<PathBuf>,
    #[command(flatten)]
    fitting: Fitting,
    /// The survey's column of labels, or its columns of coordinates, by name or number
    #[arg(long, value_name = "C,C", value_delimiter = ',', conflicts_with_all = ["folder", "means"])]
    location_columns: Vec<String>,
    /// The survey's columns that are not sensors, or none
    #[arg(long, value_name = "C,C", value_delimiter = ',', conflicts_with_all = ["folder", "means"])]
    skip_columns: Vec<String>,
}

/// A map, and what its files call things.
pub struct Given {
    pub surveyed: SurveyedMap,
    pub columns: SensorColumns,
    /// The locations' names, if they have any.
    pub labels: Vec<String>,
    files: String,
    is_survey: bool,
}

impl Given {
    /// An error with the files' names, and the flags that mend a survey's covariance.
    pub fn blame(&self, error: Error, readings: Option<&Path>) -> Failure {
        let error = match &error {
            Error::Input(fault) if self.is_survey && fault.argument == Some("covariance") => {
                error.mended_by(&["least_variance", "shrinkage"])
            }
            _ => error,
        };
        let readings = readings.unwrap_or("the readings".as_ref()).display();
        Failure::naming(
            error,
            &[
                ("map", &self.files),
                ("covariance", &"the covariance"),
                ("readings", &readings),
            ],
        )
    }

    pub fn sensor_name(&self, sensor: usize) -> String {
        self.columns
            .names()
            .get(sensor)
            .map_or(sensor.to_string(), |name| format!("{sensor} ({name})"))
    }
}

impl Source {
    pub fn read(&self, session: &Session) -> Outcome<Given> {
        let paths = [
            &self.folder,
            &self.means,
            &self.cov,
            &self.survey,
            &self.locations,
            &self.sensors,
        ];
        let files = Vec::from_iter(
            paths
                .into_iter()
                .flatten()
                .map(|path| path.display().to_string()),
        )
        .join(", ");
        let (surveyed, columns, labels) = match &self.survey {
            Some(path) => self.fit(path, session)?,
            None if self.fitting.shrinkage != 0.0 || self.fitting.least_variance != 0.0 => {
                return Err(Failure::input(
                    "--shrinkage and --least-variance cannot be used without --survey",
                ));
            }
            None => {
                let (map, names) = self.read_means()?;
                let columns = SensorColumns::new(map.covariance.len(), names);
                (
                    SurveyedMap::of_means(map, &self.fitting),
                    columns,
                    Vec::new(),
                )
            }
        };
        note_unheard(&surveyed, session);
        let mut given = Given {
            surveyed,
            columns,
            labels,
            files,
            is_survey: self.survey.is_some(),
        };
        let map = &mut given.surveyed.map;
        for (path, are_sensors, positions, weights) in [
            (&self.locations, false, &mut map.locations, &mut map.prior),
            (&self.sensors, true, &mut map.sensors, &mut map.costs),
        ] {
            if let Some(path) = path {
                let sites = files::read_sites(path, are_sensors)?;
                sites
                    .notes
                    .iter()
                    .for_each(|note| session.note(format!("{}: {note}", path.display())));
                *positions = sites.positions.or(positions.take());
                *weights = sites.weights.or(weights.take());
            }
        }
        Ok(given)
    }

    /// The map, and the sensors' names.
    fn read_means(&self) -> Outcome<(RadioMap, Vec<String>)> {
        let (Some(means), Some(path)) = (&self.means, &self.cov) else {
            let folder = self.folder.as_deref().unwrap_or(".".as_ref());
            return Ok((files::read_folder(folder)?, Vec::new()));
        };
        let (means, covariance) = (files::read_matrix(means)?, files::read_covariance(path)?);
        if covariance.names != means.names
            && !means.names.is_empty()
            && covariance
                .names
                .iter()
                .any(|name| means.names.contains(name))
        {
            return Err(
                Failure::input("its columns are not the means' sensors in the same order")
                    .about(path.display()),
            );
        }
        let map = RadioMap::new(
            Matrix::from_iter(means.rows),
            Matrix::from_iter(covariance.rows),
        );
        Ok((map, means.names))
    }

    fn fit(
        &self,
        path: &Path,
        session: &Session,
    ) -> Outcome<(SurveyedMap, SensorColumns, Vec<String>)> {
        let columns = SurveyColumns {
            location: self.location_columns.clone(),
            skipped: self.skip_columns.clone(),
        };
        let file = files::read_survey(path, &columns)?;
        file.notes.iter().for_each(|note| session.note(note));
        let survey = Survey {
            readings: Matrix::from_iter(file.readings),
            locations: file.locations,
        };
        let mut surveyed = SurveyedMap::of_survey(survey, &self.fitting, &session.watch())
            .map_err(|error| Failure::from(error).about(path.display()))?;
        surveyed.map.locations = file.positions;
        Ok((surveyed, file.columns, file.labels))
    }
}

fn note_unheard(surveyed: &SurveyedMap, session: &Session) {
    let SurveyedMap {
        map,
        not_heard,
        unheard_levels: count,
    } = surveyed;
    if let Some(value) = not_heard.value.filter(|_| !not_heard.is_given) {
        session.note(format!(
            "{value} is taken to mean \"not heard\", as with --missing {value}; --missing nan reads it as a level"
        ));
    }
    if let Some(floor) = map.floor.filter(|_| *count > 0) {
        session.note(format!(
            "{count} levels were not heard, and count as the floor of {floor}"
        ));
    }
}
