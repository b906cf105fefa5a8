//! The files that the commands read.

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

fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> formats::Result<T> + Send,
) -> PyResult<T> {
    py.detach(work).map_err(|error| match error.is_bad_input() {
        true => PyValueError::new_err(error.to_string()),
        false => PyOSError::new_err(error.to_string()),
    })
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
    let (curves, bands, notes) = detached(py, || {
        asked.columns = columns.parse()?;
        let (survey, mut curves) = (Survey::open(&path, &asked)?, Vec::new());
        let (bands, notes) = (survey.bands().to_vec(), survey.notes().to_vec());
        survey.for_each::<formats::Error>(|id, curve| {
            curves.push((id.to_owned(), curve));
            Ok(())
        })?;
        Ok((curves, bands, notes))
    })?;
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
    match detached(py, || gravitational::read_waveforms(&path))? {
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
            return Err(PyValueError::new_err(format!(
                "{}: holds no waveforms",
                path.display()
            )));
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
    detached(py, || {
        output::check_destination(&path, &["hdf", "h5", "hdf5"])?;
        output::write_whole(
            &path,
            &gravitational::bank_bytes(&Vec::from_iter(rows.into_iter().map(parameters)))?,
        )
    })
}

#[pyfunction]
pub fn read_noise(py: Python<'_>, path: PathBuf) -> PyResult<Vec<[f64; 2]>> {
    detached(py, || gravitational::read_noise(&path, None))
}

#[pyfunction]
pub fn read_radio_map(py: Python<'_>, path: PathBuf) -> PyResult<Object<'_>> {
    let map = detached(py, || radio::read_folder(&path))?;
    object(
        py,
        &json!({ "means": map.means, "covariance": map.covariance, "locations": map.locations, "sensors": map.sensors, "costs": map.costs }),
    )
}

#[pyfunction]
pub fn read_spheres<'py>(
    py: Python<'py>,
    path: PathBuf,
    columns: Option<&str>,
    unit: &str,
) -> PyResult<Object<'py>> {
    let spheres = detached(py, || {
        scattering::read_spheres(
            &path,
            columns.map(str::parse).transpose()?.as_ref(),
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
    unit: &str,
) -> PyResult<Object<'py>> {
    let indices: Vec<_> = detached(py, || {
        let (material, unit) = (scattering::Material::read(&path, None)?, unit.parse()?);
        wavelengths
            .into_iter()
            .map(|wavelength| material.index(wavelength, unit))
            .collect()
    })?;
    Ok(array(py, indices))
}
