//! The flags that name a radio map, which every `ot` command takes.

use crate::files::{self, SensorColumns, Sites, SurveyColumns};
use crate::{FitSurvey, Fitting, Noise, RadioMap, Survey, SurveyedMap};
use scicube_cli::{Failure, Outcome, Session};
use scicube_core::{Error, Matrix};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "The map", group = clap::ArgGroup::new("map").required(true).args(["folder", "means", "survey"]))]
pub struct Source {
    /// A folder with the files cov, sensors and hypothesis
    #[arg(value_name = "DIR", conflicts_with_all = FOR_SURVEYS)]
    folder: Option<PathBuf>,
    /// Mean levels: a row for each location, a column for each sensor
    #[arg(long, value_name = "FILE", requires = "cov", conflicts_with_all = FOR_SURVEYS)]
    means: Option<PathBuf>,
    /// The noise: a covariance matrix, or a list of standard deviations
    #[arg(long, value_name = "FILE", conflicts_with_all = ["folder", "survey"])]
    cov: Option<PathBuf>,
    /// A row for each location: its label, x, y, z, prior, or some of those
    #[arg(long, value_name = "FILE")]
    locations: Option<PathBuf>,
    /// A row for each sensor: its name, x, y, z, cost, device, or some of those
    #[arg(long, value_name = "FILE")]
    sensors: Option<PathBuf>,
    /// Sensors whose names agree up to the last of these are one device's channels, and are chosen together
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    channel_separator: Option<String>,
    /// Raw samples with a label or coordinates; or a log for each place, as files or a folder
    #[arg(long, value_name = "FILE", num_args = 1..)]
    survey: Vec<PathBuf>,
    #[command(flatten)]
    fitting: Fitting,
    #[command(flatten)]
    columns: SurveyColumns,
}

const FOR_SURVEYS: [&str; 3] = ["location_columns", "skip_columns", "floor_height"];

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

    /// What follows a distance.
    pub fn unit(&self) -> &'static str {
        if self.surveyed.map.in_degrees {
            " m"
        } else {
            ""
        }
    }
}

/// The files, or the first few.
fn listing<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    let mut names = Vec::from_iter(paths.take(5).map(|path| path.display().to_string()));
    if let Some(last) = names.get_mut(4) {
        "…".clone_into(last);
    }
    names.join(", ")
}

/// The table, if there is one, in the order of the map's own names.
fn sites(
    path: Option<&Path>,
    are_sensors: bool,
    names: &[String],
    session: &Session,
) -> Outcome<Sites> {
    let Some(path) = path else {
        return Ok(Sites::default());
    };
    let sites = files::read_sites(path, are_sensors)?.in_order_of(names);
    let sites = sites.map_err(|error| error.in_file(path))?;
    for note in &sites.notes {
        session.note(format!("{}: {note}", path.display()));
    }
    Ok(sites)
}

impl Source {
    pub fn read(&self, session: &mut Session) -> Outcome<Given> {
        let (mut surveyed, columns, labels) = match self.survey[..] {
            [] => self.read_means(session)?,
            _ => self.fit(session)?,
        };
        note_unheard(&surveyed, session);
        let map = &mut surveyed.map;
        let sensors = sites(self.sensors.as_deref(), true, columns.names(), session)?;
        if sensors.positions.is_some() {
            if map.locations.is_some() && map.in_degrees != sensors.in_degrees {
                return Err(Failure::input(
                    "the locations and the sensors must both be in degrees, or neither",
                ));
            }
            (map.sensors, map.in_degrees) = (sensors.positions, sensors.in_degrees);
        }
        map.costs = sensors.weights.or(map.costs.take());
        let separator = self.channel_separator.as_deref();
        map.devices = separator
            .map(|own| columns.devices(own))
            .transpose()?
            .or(sensors.devices);
        let others = [
            &self.folder,
            &self.means,
            &self.cov,
            &self.locations,
            &self.sensors,
        ];
        Ok(Given {
            columns: columns.with_places(labels.clone(), surveyed.map.in_degrees),
            surveyed,
            labels,
            files: listing(self.survey.iter().chain(others.into_iter().flatten())),
            is_survey: !self.survey.is_empty(),
        })
    }

    /// The map, its columns and its locations' names.
    fn read_means(&self, session: &Session) -> Outcome<(SurveyedMap, SensorColumns, Vec<String>)> {
        if self.fitting.shrinkage.is_some_and(|own| own != 0.0)
            || self.fitting.least_variance != 0.0
        {
            return Err(Failure::input(
                "--shrinkage and --least-variance cannot be used without --survey",
            ));
        }
        let (mut map, names) = match (&self.means, &self.cov) {
            (Some(means), Some(covariance)) => read_arrays(means, covariance)?,
            _ => (
                files::read_folder(self.folder.as_deref().unwrap_or(".".as_ref()))?,
                Vec::new(),
            ),
        };
        let places = sites(self.locations.as_deref(), false, &[], session)?;
        map.locations = places.positions.or(map.locations);
        (map.prior, map.in_degrees) = (places.weights, places.in_degrees);
        let columns = SensorColumns::new(map.covariance.len(), names);
        Ok((
            SurveyedMap::of_means(map, &self.fitting),
            columns,
            places.names,
        ))
    }

    fn fit(&self, session: &mut Session) -> Outcome<(SurveyedMap, SensorColumns, Vec<String>)> {
        let mut file = files::read_logs(&self.survey, &self.columns)?;
        file.notes.iter().for_each(|note| session.note(note));
        let places = sites(self.locations.as_deref(), false, &file.labels, session)?;
        let survey = Survey {
            readings: Matrix::from_iter(file.readings),
            locations: file.locations,
            in_degrees: if places.positions.is_some() {
                places.in_degrees
            } else {
                file.in_degrees
            },
            positions: places.positions.or(file.positions),
        };
        let (mut solver, watch) = (
            session.open::<FitSurvey>(&self.fitting, &())?,
            session.watch(),
        );
        let fitted = session.timed(|_| solver.run(&survey, &watch));
        let mut surveyed =
            fitted.map_err(|error| Failure::from(error).about(listing(self.survey.iter())))?;
        surveyed.map.prior = places.weights;
        let cells = surveyed.map.means.len();
        if cells < file.labels.len() {
            session.note(format!(
                "the walk is gathered into {cells} cells, which are the map's locations"
            ));
            file.labels.clear();
        }
        match &surveyed.map.survey {
            Some(own) if !own.is_smoothed() => session.note(format!(
                "the locations {}, so the noise is only what their repeats show; another day may be worse, unless the survey came back to them",
                if survey.positions.is_some() { "do not follow from their neighbours" } else { "have no coordinates" }
            )),
            None if self.fitting.noise == Noise::Fitted => {
                session.note("no sample can be held out, so the noise is the least variance alone");
            }
            _ => {}
        }
        Ok((surveyed, file.columns, file.labels))
    }
}

/// The map, and the sensors' names.
fn read_arrays(means: &Path, path: &Path) -> Outcome<(RadioMap, Vec<String>)> {
    let (means, covariance) = (files::read_matrix(means)?, files::read_covariance(path)?);
    if covariance.names != means.names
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
            "{count} levels were not heard; the floor is {floor}"
        ));
    }
}
