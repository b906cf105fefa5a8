//! Sensor selection.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use scicube::ot::files::{self, SensorColumns, SurveyColumns};
use scicube::ot::{
    FitSurvey, Fitting, Locate, Locating, Params, RadioMap, Readings, ScoreParams, Scoring,
    SensorSelection, Survey, SurveyedMap,
};
use scicube::{Case, Matrix};
use scicube_python::{Object, Options, Source, Target, matrix, object};
use serde_json::json;
use std::path::PathBuf;

/// From what `Map._arrays` gives. A map that knows of no survey is looked through as the command looks through means.
fn surveyed(map: &Options<'_>) -> PyResult<SurveyedMap> {
    let survey = map.get::<Option<String>>("survey")?;
    let survey = survey.map(|text| serde_json::from_str(&text)).transpose();
    let own = RadioMap {
        means: map.matrix("means")?,
        covariance: map.matrix("covariance")?,
        floor: map.get("floor")?,
        prior: map.optional("prior", Options::vector)?,
        locations: map.optional("locations", Options::tuples)?,
        sensors: map.optional("sensors", Options::tuples)?,
        costs: map.optional("costs", Options::vector)?,
        devices: map.get("devices")?,
        in_degrees: map.get("in_degrees")?,
        survey: survey.map_err(|_| PyValueError::new_err("survey is not what from_survey gave"))?,
    };
    let fitting = Fitting {
        floor: own.floor,
        ..Fitting::default()
    };
    Ok(match map.get("not_heard")? {
        Some(not_heard) => SurveyedMap {
            map: own,
            not_heard,
            unheard_levels: 0,
        },
        None => SurveyedMap::of_means(own, &fitting),
    })
}

fn map_object(py: Python<'_>, mut map: RadioMap) -> PyResult<Object<'_>> {
    let [means, covariance] = [&mut map.means, &mut map.covariance].map(std::mem::take);
    // As text it is small, and can be pickled.
    let survey = map
        .survey
        .take()
        .and_then(|own| serde_json::to_string(&own).ok());
    let found = object(py, &map)?;
    found.set_item("survey", survey)?;
    found.set_item("means", matrix(py, means))?;
    found.set_item("covariance", matrix(py, covariance))?;
    Ok(found)
}

#[pyfunction]
pub fn ot_select<'py>(map: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let params = Params {
        goal: options.parse()?,
        rule: map.get("rule")?,
    };
    let case = Case::<SensorSelection>::new(params, (), surveyed(&map)?.map);
    object(map.py(), &Target::of(&options)?.solve(map.py(), case)?.1)
}

/// The whole set's values by name.
#[pyfunction]
pub fn ot_score(map: Options<'_>, options: Options<'_>) -> PyResult<Vec<(String, f64)>> {
    let params = ScoreParams {
        subset: options.get("subset")?,
        judging: options.parse()?,
        goal: options.get("goal")?,
        ..ScoreParams::default()
    };
    let case = Case::<Scoring>::new(params, (), surveyed(&map)?.map);
    let report = Target::of(&options)?.solve(map.py(), case)?.1;
    Ok(report.values(report.sensors.len()))
}

#[pyfunction]
pub fn ot_locate<'py>(map: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let readings = Readings {
        rows: map.matrix("readings")?,
        is_listed: map.get("is_listed")?,
        truths: map.get("truths")?,
    };
    let case = Case::<Locate>::new(options.parse::<Locating>()?, surveyed(&map)?, readings);
    object(map.py(), &Target::of(&options)?.solve(map.py(), case)?.1)
}

/// The map, and how it says "not heard".
#[pyfunction]
pub fn ot_fit_survey<'py>(
    survey: Options<'py>,
    options: Options<'py>,
) -> PyResult<[Object<'py>; 2]> {
    let py = survey.py();
    let survey = Survey {
        readings: survey.matrix("readings")?,
        locations: survey.get("locations")?,
        positions: survey.optional("positions", Options::tuples)?,
        in_degrees: survey.get("in_degrees")?,
    };
    let case = Case::<FitSurvey>::new(options.parse()?, (), survey);
    let found = Target::of(&options)?.solve(py, case)?.1;
    Ok([map_object(py, found.map)?, object(py, &found.not_heard)?])
}

fn survey_object(py: Python<'_>, survey: files::Survey) -> PyResult<Object<'_>> {
    let found = json!({
        "locations": survey.locations, "positions": survey.positions, "in_degrees": survey.in_degrees,
        "labels": survey.labels, "sensor_names": survey.columns.names(), "columns": survey.columns,
        "notes": survey.notes,
    });
    let found = object(py, &found)?;
    found.set_item("readings", matrix(py, Matrix::from_iter(survey.readings)))?;
    Ok(found)
}

/// The `readings` and `locations` of the samples, and what the file says of those.
#[pyfunction]
pub fn read_survey<'py>(source: Object<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let columns: SurveyColumns = options.parse()?;
    let survey = Source::of(&source)?.read(source.py(), move |source| match source {
        Source::File(path) => files::read_survey(&path, &columns),
        Source::Table(table) => files::Survey::of_table(&table, &columns),
    })?;
    survey_object(source.py(), survey)
}

/// The same from several files.
#[pyfunction]
pub fn read_logs(paths: Vec<PathBuf>, options: Options<'_>) -> PyResult<Object<'_>> {
    let (py, columns) = (options.py(), options.parse()?);
    let survey = scicube_python::interruptible(py, move |_| files::read_logs(&paths, &columns))?;
    survey_object(py, survey.map_err(scicube_python::file_exception)?)
}

/// From what `Map._arrays` gives.
fn columns(map: &Options<'_>) -> PyResult<SensorColumns> {
    let own: SensorColumns = map.get("columns")?;
    let own = own.with_sensors(map.item("covariance")?.len()?, map.get("sensor_names")?);
    Ok(own.with_places(map.get("labels")?, map.get("in_degrees")?))
}

#[pyfunction]
pub fn ot_find_sensors(map: Options<'_>, names: Vec<String>) -> PyResult<Vec<usize>> {
    columns(&map)?
        .find(&names)
        .map_err(scicube_python::file_exception)
}

/// The `readings`, whether each sensor `is_listed`, and the rows' `truths`.
#[pyfunction]
pub fn read_readings<'py>(
    source: Object<'py>,
    map: Options<'py>,
    subset: Vec<usize>,
) -> PyResult<Object<'py>> {
    let (py, columns) = (map.py(), columns(&map)?);
    let mut readings = Source::of(&source)?.read(py, move |source| match source {
        Source::File(path) => files::read_readings(&path, &columns, &subset),
        Source::Table(table) => Readings::of_table(&table, &columns, &subset),
    })?;
    let rows = std::mem::take(&mut readings.rows);
    let found = object(py, &readings)?;
    found.set_item("readings", matrix(py, rows))?;
    Ok(found)
}

#[pyfunction]
pub fn read_radio_map(py: Python<'_>, path: PathBuf) -> PyResult<Object<'_>> {
    let map = scicube_python::interruptible(py, move |_| files::read_folder(&path))?;
    map_object(py, map.map_err(scicube_python::file_exception)?)
}
