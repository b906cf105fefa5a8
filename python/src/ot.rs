//! Sensor selection.

use pyo3::prelude::*;
use scicube::ot::files::{self, SensorColumns, SurveyColumns};
use scicube::ot::{
    Fitting, Locate, Locating, Params, RadioMap, Readings, ScoreParams, Scoring, SensorSelection,
    Survey, SurveyedMap,
};
use scicube::{Case, Matrix};
use scicube_python::{Object, Options, Source, Target, compute, matrix, object};
use serde_json::json;
use std::path::PathBuf;

/// From what `Map._arrays` gives. A map that knows of no survey is looked through as the command looks through means.
fn surveyed(map: &Options<'_>) -> PyResult<SurveyedMap> {
    let own = RadioMap {
        means: map.matrix("means")?,
        covariance: map.matrix("covariance")?,
        floor: map.get("floor")?,
        prior: map.optional("prior", Options::vector)?,
        locations: map.optional("locations", Options::tuples)?,
        sensors: map.optional("sensors", Options::tuples)?,
        costs: map.optional("costs", Options::vector)?,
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
    let found = object(py, &map)?;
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
    };
    let fitting = options.parse()?;
    let found = compute(py, move |watch| {
        SurveyedMap::of_survey(survey, &fitting, watch)
    })?;
    Ok([map_object(py, found.map)?, object(py, &found.not_heard)?])
}

/// The `readings` and `locations` of the samples, and any `positions` and `sensor_names`.
#[pyfunction]
pub fn read_survey(
    source: Object<'_>,
    location: Vec<String>,
    skipped: Vec<String>,
) -> PyResult<Object<'_>> {
    let py = source.py();
    let columns = SurveyColumns { location, skipped };
    let survey = Source::of(&source)?.read(py, move |source| match source {
        Source::File(path) => files::read_survey(&path, &columns),
        Source::Table(table) => files::Survey::of_table(&table, &columns),
    })?;
    let found = json!({
        "locations": survey.locations, "positions": survey.positions,
        "sensor_names": survey.columns.names(), "notes": survey.notes,
    });
    let found = object(py, &found)?;
    found.set_item("readings", matrix(py, Matrix::from_iter(survey.readings)))?;
    Ok(found)
}

/// The rows, and whether each sensor has a column.
#[pyfunction]
pub fn read_readings(
    source: Object<'_>,
    sensors: usize,
    names: Vec<String>,
    subset: Vec<usize>,
) -> PyResult<(Object<'_>, Vec<bool>)> {
    let columns = SensorColumns::new(sensors, names);
    let readings = Source::of(&source)?.read(source.py(), move |source| match source {
        Source::File(path) => files::read_readings(&path, &columns, &subset),
        Source::Table(table) => Readings::of_table(&table, &columns, &subset),
    })?;
    Ok((matrix(source.py(), readings.rows), readings.is_listed))
}

#[pyfunction]
pub fn read_radio_map(py: Python<'_>, path: PathBuf) -> PyResult<Object<'_>> {
    let map = scicube_python::interruptible(py, move |_| files::read_folder(&path))?;
    map_object(py, map.map_err(scicube_python::file_exception)?)
}
