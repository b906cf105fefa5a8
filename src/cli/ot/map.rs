//! The flags that name a radio map, which every `ot` command takes.

use scicube_cli::{Failure, Outcome, Session, values};
use scicube_core::{Device, Real};
use scicube_formats::radio::{self, SensorColumns, SurveyColumns};
use scicube_ot::{Network, NotHeard, RadioMap, Rule, Survey};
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
    /// The value that stands for "not heard" and becomes the floor, or nan for none [default: found from the levels]
    #[arg(long, value_name = "V")]
    missing: Option<f64>,
    /// Lower levels are raised to this [default: none; if some are not heard, the lowest that is]
    #[arg(long, value_name = "F", value_parser = values::finite)]
    floor: Option<f64>,
    /// The survey's column of labels, or its columns of coordinates, by name or number
    #[arg(long, value_name = "C,C", value_delimiter = ',', conflicts_with_all = ["folder", "means"])]
    location_columns: Vec<String>,
    /// The survey's columns that are not sensors, or none
    #[arg(long, value_name = "C,C", value_delimiter = ',', conflicts_with_all = ["folder", "means"])]
    skip_columns: Vec<String>,
    /// The share, from 0 to 1, that a survey's correlations lose
    #[arg(long, value_name = "S", conflicts_with_all = ["folder", "means"])]
    shrinkage: Option<f64>,
    /// A survey's smaller variances are raised to this
    #[arg(long, value_name = "V", conflicts_with_all = ["folder", "means"])]
    least_variance: Option<f64>,
}

/// A map, and what its files call things.
pub struct Given {
    pub map: RadioMap,
    pub columns: SensorColumns,
    /// The locations' names, if they have any.
    pub labels: Vec<String>,
    pub not_heard: NotHeard,
    files: String,
    is_survey: bool,
}

impl Given {
    pub fn network<F: Real>(&self, device: &Device, rule: Rule) -> Outcome<Network<'_, F>> {
        Network::new(device, &self.map, rule)
            .map_err(|error| Failure::from(error).about(&self.files))
    }

    /// Adds the flags that mend a survey's singular covariance.
    pub fn advise(&self, failure: Failure) -> Failure {
        match failure.to_string() {
            message if self.is_survey && message.contains("singular") => {
                Failure::input(format!("{message}, with --least-variance or --shrinkage"))
            }
            _ => failure,
        }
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
        let mut given = Given {
            map: RadioMap::default(),
            columns: SensorColumns::default(),
            labels: Vec::new(),
            not_heard: NotHeard::default(),
            files,
            is_survey: self.survey.is_some(),
        };
        if let Some(path) = &self.survey {
            self.fit(path, &mut given, session)?;
        } else {
            let names = self.read_means(&mut given.map)?;
            given.not_heard = NotHeard::of_means(&given.map.means, self.missing);
            given.map.floor = self.floor_of(&mut given.map.means, given.not_heard, session);
            given.columns = SensorColumns::new(given.map.covariance.len(), names);
        }
        let map = &mut given.map;
        for (path, are_sensors, positions, weights) in [
            (&self.locations, false, &mut map.locations, &mut map.prior),
            (&self.sensors, true, &mut map.sensors, &mut map.costs),
        ] {
            if let Some(path) = path {
                let sites = radio::read_sites(path, are_sensors)?;
                sites
                    .notes
                    .iter()
                    .for_each(|note| session.note(format!("{}: {note}", path.display())));
                (*positions, *weights) = (
                    sites.positions.or(positions.take()),
                    sites.weights.or(weights.take()),
                );
            }
        }
        Ok(given)
    }

    /// Marks the levels that were not heard, and returns the floor that they will be raised to.
    fn floor_of(
        &self,
        rows: &mut [Vec<f64>],
        not_heard: NotHeard,
        session: &Session,
    ) -> Option<f64> {
        if let Some(value) = not_heard.value.filter(|_| !not_heard.is_given) {
            session.note(format!(
                "{value} is taken to mean \"not heard\", as with --missing {value}; --missing nan reads it as a level"
            ));
        }
        let count = not_heard.mark(rows);
        let heard = rows
            .iter()
            .flatten()
            .copied()
            .filter(|level| level.is_finite());
        let floor = self
            .floor
            .or_else(|| heard.reduce(f64::min).filter(|_| count > 0));
        if let Some(floor) = floor.filter(|_| count > 0) {
            session.note(format!(
                "{count} levels were not heard, and count as the floor of {floor}"
            ));
        }
        floor
    }

    /// Returns the sensors' names.
    fn read_means(&self, map: &mut RadioMap) -> Outcome<Vec<String>> {
        if let Some(path) = &self.folder {
            let folder = radio::read_folder(path)?;
            *map = RadioMap::new(folder.means, folder.covariance);
            (map.locations, map.sensors, map.costs) = (
                Some(folder.locations),
                Some(folder.sensors),
                Some(folder.costs),
            );
        }
        let (Some(means), Some(path)) = (&self.means, &self.cov) else {
            return Ok(Vec::new());
        };
        let (means, covariance) = (radio::read_matrix(means)?, radio::read_covariance(path)?);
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
        *map = RadioMap::new(means.rows, covariance.rows);
        Ok(means.names)
    }

    fn fit(&self, path: &Path, given: &mut Given, session: &Session) -> Outcome {
        let mut columns = SurveyColumns::default();
        (columns.location, columns.skipped) =
            (self.location_columns.clone(), self.skip_columns.clone());
        let file = radio::read_survey(path, &columns)?;
        file.notes.iter().for_each(|note| session.note(note));
        let mut survey = Survey::new(file.readings, file.locations);
        given.not_heard = NotHeard::of_samples(&survey.readings, self.missing);
        survey.floor = self.floor_of(&mut survey.readings, given.not_heard, session);
        (survey.shrinkage, survey.least_variance) = (
            self.shrinkage.unwrap_or(0.0),
            self.least_variance.unwrap_or(0.0),
        );
        given.map = survey
            .fit()
            .map_err(|error| Failure::from(error).about(path.display()))?;
        (given.map.locations, given.columns, given.labels) =
            (file.positions, file.columns, file.labels);
        Ok(())
    }
}
