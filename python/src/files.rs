//! The files that the commands read.

use crate::interrupt::interruptible;
use crate::matching::{self, row};
use crate::tables::Source;
use crate::values::{Object, Options, array, matrix, object};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use scicube::binaries::{self, Models};
use scicube::formats::gravitational::{self, Waveforms};
use scicube::formats::light_curve::{self, Survey};
use scicube::formats::{self, output, radio, scattering};
use serde_json::json;
use std::path::PathBuf;

pub fn exception(error: formats::Error) -> PyErr {
    match error.is_bad_input() {
        true => PyValueError::new_err(error.to_string()),
        false => PyOSError::new_err(error.to_string()),
    }
}

fn reading<T: Send + 'static>(
    py: Python<'_>,
    read: impl FnOnce() -> formats::Result<T> + Send + 'static,
) -> PyResult<T> {
    interruptible(py, |_| read())?.map_err(exception)
}

/// The curves, the names of their bands, and the notes. A faulty curve is its `id` and `fault`.
#[pyfunction]
pub fn read_light_curves<'py>(
    source: Object<'py>,
    options: Options<'py>,
) -> PyResult<(Vec<Object<'py>>, Vec<String>, Vec<String>)> {
    let (py, source) = (options.py(), Source::of(&source)?);
    let mut asked = light_curve::Options::default();
    asked.columns = options
        .get::<String>("columns")?
        .parse()
        .map_err(exception)?;
    asked.keep_flagged = options.get("keep_flagged")?;
    asked.magnitudes = options.get("magnitudes")?;
    asked.keep_variability = options.get("keep_variability")?;
    asked.name = options.get("name")?;
    let survey = reading(py, move || {
        source.read(
            |path| Survey::open(path, &asked),
            |table| Survey::of_table(table, &asked),
        )
    })?;
    let (bands, notes) = (survey.bands().to_vec(), survey.notes().to_vec());
    let curves = interruptible(py, move |watch| {
        let mut curves = Vec::new();
        // `None` stands for a cancellation, whose outcome nobody reads.
        let read = survey.for_each::<Option<formats::Error>>(|id, curve| {
            curves.push((id.to_owned(), curve));
            watch.check_cancelled().or(Err(None))
        });
        read.err().flatten().map_or(Ok(curves), Err)
    })?;
    let curves = curves.map_err(exception)?;
    let convert = |(id, curve): (String, formats::Result<light_curve::LightCurve>)| {
        let curve = match curve {
            Ok(curve) => curve,
            Err(fault) => return object(py, &json!({ "id": id, "fault": fault.to_string() })),
        };
        let own = object(
            py,
            &json!({ "id": id, "magnitudes": curve.magnitudes, "may_be_magnitudes": curve.may_be_magnitudes, "dropped_rows": curve.dropped.total(), "density": curve.stellar_density, "time_origin": curve.time_origin }),
        )?;
        own.set_item("time", array(py, curve.time))?;
        own.set_item("value", array(py, curve.value))?;
        own.set_item("error", curve.error.map(|errors| array(py, errors)))?;
        own.set_item("band", curve.band.map(|bands| array(py, bands)))?;
        own.set_item("segment", curve.segment.map(|segments| array(py, segments)))?;
        Ok(own)
    };
    Ok((
        curves.into_iter().map(convert).collect::<PyResult<_>>()?,
        bands,
        notes,
    ))
}

/// `rows` of binaries; or `arrays` with their `delta_f`, or `sample_rate` and `start`.
#[pyfunction]
pub fn read_waveforms<'py>(
    source: Object<'py>,
    options: Options<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, source) = (options.py(), Source::of(&source)?);
    let found = PyDict::new(py);
    let model = |name| {
        options
            .get::<Option<String>>(name)?
            .map(|own| own.parse())
            .transpose()
            .map_err(crate::target::exception)
    };
    let models = Models {
        default: model("approximant")?,
        forced: model("forced")?,
    };
    let skipped: Vec<String> = options.get("skip_columns")?;
    let read = move || {
        source.read(
            |path| gravitational::read_waveforms_without(path, &skipped),
            |table| Waveforms::of_table(table, &skipped),
        )
    };
    match reading(py, read)? {
        Waveforms::Binaries(table) => {
            let binaries = binaries::of_rows(&table, models).map_err(crate::target::exception)?;
            found.set_item("rows", Vec::from_iter(binaries.iter().map(row)))?;
        }
        Waveforms::Spectra(spectra) => {
            found.set_item("arrays", matrix(py, spectra.rows)?)?;
            found.set_item("delta_f", spectra.delta_f)?;
        }
        Waveforms::Series(series) => {
            found.set_item("arrays", matrix(py, series.rows)?)?;
            found.set_item("sample_rate", series.sample_rate)?;
            found.set_item("start", series.start)?;
        }
        _ => return Err(PyValueError::new_err("it holds no waveforms")),
    }
    Ok(found)
}

#[pyfunction]
pub fn write_bank(path: PathBuf, options: Options<'_>) -> PyResult<()> {
    let rows = binaries::to_rows(&matching::binaries(&options, "bank")?, 0.0);
    let write = || output::write_whole(&path, &gravitational::bank_bytes(&path, &rows)?);
    options.py().detach(write).map_err(exception)
}

#[pyfunction]
pub fn read_noise(source: Object<'_>) -> PyResult<Vec<[f64; 2]>> {
    let own = Source::of(&source)?;
    reading(source.py(), move || {
        own.read(
            |path| gravitational::read_noise(path, None),
            gravitational::noise_of_table,
        )
    })
}

/// The `readings` and `locations` of the samples, and any `positions` and `sensor_names`.
#[pyfunction]
pub fn read_survey<'py>(source: Object<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let (py, source) = (options.py(), Source::of(&source)?);
    let mut columns = radio::SurveyColumns::default();
    columns.location = options.get("location_columns")?;
    columns.skipped = options.get("skip_columns")?;
    let read = move || {
        source.read(
            |path| radio::read_survey(path, &columns),
            |table| radio::Survey::of_table(table, &columns),
        )
    };
    let survey = reading(py, read)?;
    let found = json!({ "locations": survey.locations, "positions": survey.positions, "sensor_names": survey.columns.names(), "notes": survey.notes });
    let found = object(py, &found)?;
    found
        .set_item("readings", matrix(py, survey.readings)?)
        .map(|()| found)
}

/// The rows, and whether each sensor has a column.
#[pyfunction]
pub fn read_readings(
    source: Object<'_>,
    sensors: usize,
    names: Vec<String>,
) -> PyResult<(Object<'_>, Vec<bool>)> {
    let (own, columns) = (
        Source::of(&source)?,
        radio::SensorColumns::new(sensors, names),
    );
    let read = move || {
        own.read(
            |path| radio::read_readings(path, &columns, &[]),
            |table| radio::Readings::of_table(table, &columns, &[]),
        )
    };
    let readings = reading(source.py(), read)?;
    Ok((matrix(source.py(), readings.rows)?, readings.is_listed))
}

#[pyfunction]
pub fn read_radio_map(py: Python<'_>, path: PathBuf) -> PyResult<Object<'_>> {
    let map = reading(py, move || radio::read_folder(&path))?;
    object(
        py,
        &json!({ "means": map.means, "covariance": map.covariance, "locations": map.locations, "sensors": map.sensors, "costs": map.costs }),
    )
}

#[pyfunction]
pub fn read_spheres(
    source: Object<'_>,
    columns: Option<String>,
    unit: String,
) -> PyResult<Object<'_>> {
    let (py, source) = (source.py(), Source::of(&source)?);
    let spheres = reading(py, move || {
        let (columns, unit) = (
            columns.as_deref().map(str::parse).transpose()?,
            unit.parse()?,
        );
        source.read(
            |path| scattering::read_spheres(path, columns.as_ref(), unit),
            |table| scattering::Spheres::of_table(table, columns.as_ref(), unit),
        )
    })?;
    let found = object(
        py,
        &json!({ "centres": spheres.centres, "radii": spheres.radii, "material": spheres.materials }),
    )?;
    found
        .set_item("index", array(py, spheres.indices))
        .map(|()| found)
}

/// A material's index at each wavelength.
#[pyfunction]
pub fn read_index<'py>(
    py: Python<'py>,
    path: PathBuf,
    wavelengths: Vec<f64>,
    unit: String,
) -> PyResult<Object<'py>> {
    let indices: Vec<_> = reading(py, move || {
        let (material, unit) = (scattering::Material::read(&path, None)?, unit.parse()?);
        wavelengths
            .into_iter()
            .map(|wavelength| material.index(wavelength, unit))
            .collect()
    })?;
    Ok(array(py, indices))
}
