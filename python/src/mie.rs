//! Light scattering.

use pyo3::prelude::*;
use scicube::formats::output::{check_destination, write_whole};
use scicube::mie::files::{self, Jobs, Material, Medium, Overrides, Spheres};
use scicube::mie::{
    Complex64, Direction, Fields, LoneSphere, Mie, MieFields, Optics, Params, Places, Response,
    Solving, Sphere,
};
use scicube::{Case, Error};
use scicube_python::{
    Object, Options, Source, Target, array, exception, file_exception, interruptible, object,
};
use serde_json::json;
use std::path::PathBuf;

#[pyfunction]
pub fn mie_sphere(py: Python<'_>, size_parameter: f64, n: f64, k: f64) -> PyResult<Object<'_>> {
    let sphere = py.detach(|| LoneSphere::new(size_parameter, Complex64::new(n, k)));
    object(py, &sphere.map_err(exception)?.efficiencies())
}

fn spheres(arrays: &Options<'_>) -> PyResult<Vec<Sphere>> {
    let spheres = arrays
        .tuples("centres")?
        .into_iter()
        .zip(arrays.vector("radii")?);
    let spheres = spheres.zip(arrays.get::<Vec<usize>>("material")?);
    Ok(spheres
        .map(|((centre, radius), material)| Sphere::new(centre, radius, material))
        .collect())
}

fn optics(arrays: &Options<'_>) -> PyResult<Vec<Optics>> {
    let each = arrays
        .vector("wavelength")?
        .into_iter()
        .zip(arrays.vector("host")?);
    let optics = |((wavelength, host), indices)| {
        let lossless = Optics::lossless(host).ok_or_else(|| {
            let cause = format!("its index is {host}, and an absorbing host is not supported");
            exception(Error::input(cause).in_argument("host"))
        });
        Ok(Optics::new(wavelength, lossless?, indices))
    };
    each.zip(arrays.rows("index")?).map(optics).collect()
}

/// Each wavelength's response, with any fields of all its waves in one axis. One that has not
/// converged has a `fault`, and only its `kept` keys hold.
#[pyfunction]
pub fn mie_cluster<'py>(arrays: Options<'py>, options: Options<'py>) -> PyResult<Vec<Object<'py>>> {
    let py = options.py();
    let target = Target::of(&options)?;
    let file: Option<PathBuf> = options.get("tmatrix_file")?;
    file.as_deref()
        .map(|path| check_destination(path, &["h5", "hdf5", "hdf"]))
        .transpose()
        .map_err(file_exception)?;
    let usual = Params {
        keep_solutions: false,
        tmatrix: file.is_some() || options.get("tmatrix")?,
        ..arrays.get::<Option<Params>>("params")?.unwrap_or_default()
    };
    let params = options.parse::<Solving>()?.over(usual).map_err(exception)?;
    let directions = arrays.tuples("directions")?.into_iter();
    let places = Places {
        optics: optics(&arrays)?,
        points: arrays.tuples("points")?,
        part: options.get("field")?,
        directions: directions
            .map(|[theta, phi]| Direction::degrees(theta, phi))
            .collect(),
        stokes: false,
        coefficients: options.get("coefficients")?,
    };
    let (spheres, optics) = (spheres(&arrays)?, places.optics.clone());
    let all = if places.points.is_empty() && places.directions.is_empty() && !places.coefficients {
        let case = Case::<Mie>::new(params, spheres.clone(), places.optics);
        target
            .solve(py, case)?
            .1
            .into_iter()
            .map(Fields::from)
            .collect()
    } else {
        target
            .solve(py, Case::<MieFields>::new(params, spheres.clone(), places))?
            .1
    };
    let converged = optics
        .iter()
        .zip(&all)
        .filter(|(_, own)| own.response.converged);
    let matrices = Vec::from_iter(
        converged.flat_map(|(optics, own)| Some((optics, own.response.tmatrix.as_ref()?))),
    );
    if let Some(path) = file.filter(|_| !matrices.is_empty()) {
        let unit: String = options.get("unit")?;
        let write = || {
            write_whole(
                &path,
                &files::tmatrix_bytes(&spheres, &matrices, unit.parse()?)?,
            )
        };
        py.detach(write).map_err(file_exception)?;
    }
    let convert = |mut fields: Fields| {
        let matrix = fields.response.tmatrix.take();
        let found = object(py, &fields.response)?;
        found.set_item("fault", fields.response.fault(str::to_owned))?;
        found.set_item("kept", Response::ABOUT_THE_SOLVE)?;
        found.set_item("tmatrix_origin", matrix.as_ref().map(|own| own.origin))?;
        found.set_item(
            "tmatrix",
            array(py, matrix.into_iter().flat_map(|own| own.entries)),
        )?;
        found.set_item(
            "coefficients",
            array(py, fields.coefficients.into_iter().flatten()),
        )?;
        let near = fields.near.iter().flatten();
        found.set_item(
            "near_field",
            array(py, near.clone().flat_map(|field| field.e)),
        )?;
        found.set_item("near_field_h", array(py, near.flat_map(|field| field.h)))?;
        found.set_item(
            "far_field",
            array(py, fields.far.into_iter().flatten().flatten()),
        )?;
        Ok(found)
    };
    all.into_iter().map(convert).collect()
}

/// (n, k), or else the path of a material's file.
fn medium(given: Object<'_>) -> PyResult<Medium> {
    match given.extract::<PathBuf>() {
        Ok(path) => Ok(Medium::File(path, None)),
        Err(_) => given
            .extract()
            .map(|(n, k)| Medium::Constant(Complex64::new(n, k))),
    }
}

/// The problem of each run, with its unit and its notes.
#[pyfunction]
pub fn read_mie_jobs<'py>(path: PathBuf, given: Options<'py>) -> PyResult<Object<'py>> {
    let spheres: Option<PathBuf> = given.get("spheres")?;
    let host = given.item("host")?;
    let overrides = Overrides {
        wavelengths: given.get("wavelength")?,
        materials: given
            .item("index")?
            .try_iter()?
            .map(|own| medium(own?))
            .collect::<PyResult<_>>()?,
        material_unit: None,
        host: (!host.is_none()).then(|| medium(host)).transpose()?,
    };
    let problems: Result<Vec<_>, _> = interruptible(given.py(), move |_| {
        let jobs = Jobs::read(&path, spheres.as_deref())?;
        (0..jobs.count())
            .map(|run| jobs.get(run)?.problem(&overrides))
            .collect()
    })?;
    let found = |own: files::Problem| json!({ "problem": own, "notes": own.notes, "unit": own.unit.map(|unit| unit.to_string()) });
    object(
        given.py(),
        &Vec::from_iter(problems.map_err(file_exception)?.into_iter().map(found)),
    )
}

#[pyfunction]
pub fn read_spheres(
    source: Object<'_>,
    columns: Option<String>,
    unit: String,
) -> PyResult<Object<'_>> {
    let py = source.py();
    let spheres = Source::of(&source)?.read(py, move |source| {
        let columns = columns.as_deref().map(str::parse).transpose()?;
        match source {
            Source::File(path) => files::read_spheres(&path, columns.as_ref(), unit.parse()?),
            Source::Table(table) => Spheres::of_table(&table, columns.as_ref(), unit.parse()?),
        }
    })?;
    let found = json!({ "centres": spheres.centres, "radii": spheres.radii, "material": spheres.materials });
    let found = object(py, &found)?;
    found.set_item("index", array(py, spheres.indices))?;
    Ok(found)
}

/// A material's index at each wavelength.
#[pyfunction]
pub fn read_index(
    py: Python<'_>,
    path: PathBuf,
    wavelengths: Vec<f64>,
    unit: String,
) -> PyResult<Object<'_>> {
    let indices: Result<Vec<_>, _> = interruptible(py, move |_| {
        let (material, unit) = (Material::read(&path, None)?, unit.parse()?);
        wavelengths
            .into_iter()
            .map(|wavelength| material.index(wavelength, unit))
            .collect()
    })?;
    Ok(array(py, indices.map_err(file_exception)?))
}
