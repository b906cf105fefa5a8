//! The files that the commands read.

use crate::interrupt::interruptible;
use crate::matching::Row;
use crate::values::{Object, Options, array, matrix, object};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use scicube::formats::gravitational::{self, Parameters, Waveforms};
use scicube::formats::light_curve::{self, Survey};
use scicube::formats::{self, output, radio, scattering};
use serde_json::json;
use std::path::PathBuf;

fn exception(error: formats::Error) -> PyErr {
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
pub fn read_light_curves(
    path: PathBuf,
    options: Options<'_>,
) -> PyResult<(Vec<Object<'_>>, Vec<String>, Vec<String>)> {
    let (py, columns, mut asked) = (
        options.py(),
        options.get::<String>("columns")?,
        light_curve::Options::default(),
    );
    (asked.keep_flagged, asked.magnitudes) =
        (options.get("keep_flagged")?, options.get("magnitudes")?);
    asked.columns = columns.parse().map_err(exception)?;
    let survey = reading(py, move || Survey::open(&path, &asked))?;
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
            &json!({ "id": id, "magnitudes": curve.magnitudes, "density": curve.stellar_density, "time_origin": curve.time_origin }),
        )?;
        own.set_item("time", array(py, curve.time))?;
        own.set_item("value", array(py, curve.value))?;
        own.set_item("error", curve.error.map(|errors| array(py, errors)))?;
        own.set_item("band", curve.band.map(|bands| array(py, bands)))?;
        Ok(own)
    };
    Ok((
        curves.into_iter().map(convert).collect::<PyResult<_>>()?,
        bands,
        notes,
    ))
}

/// `rows`, in which a binary that names no model has an empty one, and the file's own `approximant`;
/// or `arrays` with their `delta_f`, or `sample_rate` and `start`.
#[pyfunction]
pub fn read_waveforms(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyDict>> {
    let found = PyDict::new(py);
    let name = path.display().to_string();
    match reading(py, move || gravitational::read_waveforms(&path))? {
        Waveforms::Binaries(table) => {
            let row = |own: Parameters| {
                let ([m1, m2], [s1, s2], [l1, l2]) = (own.masses, own.spins, own.lambdas);
                (
                    m1,
                    m2,
                    s1,
                    s2,
                    l1,
                    l2,
                    own.f_lower,
                    own.approximant.unwrap_or_default(),
                )
            };
            found.set_item("rows", Vec::from_iter(table.rows.into_iter().map(row)))?;
            found.set_item("approximant", table.approximant)?;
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
        _ => {
            return Err(PyValueError::new_err(format!("{name}: holds no waveforms")));
        }
    }
    Ok(found)
}

#[pyfunction]
pub fn write_bank(py: Python<'_>, path: PathBuf, rows: Vec<Row>) -> PyResult<()> {
    let parameters = |(m1, m2, s1, s2, l1, l2, f_lower, model): Row| {
        let mut own = Parameters::default();
        (own.masses, own.spins, own.lambdas) = ([m1, m2], [s1, s2], [l1, l2]);
        (own.f_lower, own.approximant) = (f_lower, Some(model));
        own
    };
    py.detach(|| {
        output::check_destination(&path, &["hdf", "h5", "hdf5"])?;
        output::write_whole(
            &path,
            &gravitational::bank_bytes(&Vec::from_iter(rows.into_iter().map(parameters)))?,
        )
    })
    .map_err(exception)
}

#[pyfunction]
pub fn read_noise(py: Python<'_>, path: PathBuf) -> PyResult<Vec<[f64; 2]>> {
    reading(py, move || gravitational::read_noise(&path, None))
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
pub fn read_spheres<'py>(
    py: Python<'py>,
    path: PathBuf,
    columns: Option<String>,
    unit: String,
) -> PyResult<Object<'py>> {
    let spheres = reading(py, move || {
        scattering::read_spheres(
            &path,
            columns.as_deref().map(str::parse).transpose()?.as_ref(),
            unit.parse()?,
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
