//! Light scattering.

use pyo3::prelude::*;
use scicube::mie::files::{self, Material, Spheres};
use scicube::mie::{
    Complex64, Direction, Fields, LoneSphere, Mie, MieFields, Optics, Params, Places, Solving,
    Sphere,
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

/// Each wavelength's response, with any fields of all its waves in one axis.
#[pyfunction]
pub fn mie_cluster<'py>(arrays: Options<'py>, options: Options<'py>) -> PyResult<Vec<Object<'py>>> {
    let py = options.py();
    let target = Target::of(&options)?;
    let usual = Params {
        keep_solutions: false,
        ..Params::default()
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
    };
    let all = if places.points.is_empty() && places.directions.is_empty() {
        let case = Case::<Mie>::new(params, spheres(&arrays)?, places.optics);
        target
            .solve(py, case)?
            .1
            .into_iter()
            .map(Fields::from)
            .collect()
    } else {
        target
            .solve(
                py,
                Case::<MieFields>::new(params, spheres(&arrays)?, places),
            )?
            .1
    };
    let convert = |fields: Fields| {
        let found = object(py, &fields.response)?;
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
