//! Light scattering.

use crate::target::{Target, compute, exception};
use crate::values::{Object, Options, array, object};
use pyo3::prelude::*;
use scicube::mie::{
    Complex64, Direction, LoneSphere, Mie, Optics, Order, Orientation, Params, Part, Plan,
    Response, Sphere, far_field, near_field,
};
use scicube::{Device, Error, Real, Result, Watch, with_precision};

#[pyfunction]
pub fn mie_sphere(py: Python<'_>, size_parameter: f64, n: f64, k: f64) -> PyResult<Object<'_>> {
    let sphere = py.detach(|| LoneSphere::new(size_parameter, Complex64::new(n, k)));
    object(py, &sphere.map_err(exception)?.efficiencies())
}

fn params(options: &Options<'_>) -> PyResult<Params> {
    let (mut params, [theta, phi]) = (Params::default(), options.get("direction")?);
    params.order = options
        .get::<Option<usize>>("lmax")?
        .map_or(Order::Automatic, Order::Fixed);
    (params.direction, params.polarization) =
        (Direction::degrees(theta, phi), options.get("polarization")?);
    params.orientation = match options.get("orientation")? {
        Orientation::Random => Orientation::Sampled(options.get("incidences")?),
        other => other,
    };
    (params.tolerance, params.max_iterations) =
        (options.get("tolerance")?, options.get("max_iterations")?);
    params.angles = options.get("angles")?;
    Ok(params)
}

/// Where fields are wanted.
struct Probes {
    points: Vec<[f64; 3]>,
    part: Part,
    directions: Vec<Direction>,
}

impl Probes {
    /// E, H and the far field of each solution in turn.
    fn fields<F: Real>(
        &self,
        device: &Device,
        response: &Response,
        watch: &Watch,
    ) -> Result<[Vec<Complex64>; 3]> {
        let [mut e, mut h, mut far] = [const { Vec::new() }; 3];
        for solution in &response.solutions {
            if !self.points.is_empty() {
                let fields = near_field::<F>(device, solution, &self.points, self.part, watch)?;
                e.extend(fields.iter().flat_map(|field| field.e));
                h.extend(fields.iter().flat_map(|field| field.h));
            }
            if !self.directions.is_empty() {
                far.extend(far_field::<F>(device, solution, &self.directions)?.as_flattened());
            }
        }
        Ok([e, h, far])
    }
}

#[pyfunction]
pub fn mie_cluster(options: Options<'_>) -> PyResult<Vec<Object<'_>>> {
    let (py, Target { device, precision }, mut params) =
        (options.py(), Target::of(&options)?, params(&options)?);
    let spheres = options
        .get::<Vec<[f64; 3]>>("centres")?
        .into_iter()
        .zip(options.vector("radii")?)
        .zip(options.get::<Vec<usize>>("material")?);
    let spheres = Vec::from_iter(
        spheres.map(|((centre, radius), material)| Sphere::new(centre, radius, material)),
    );
    let host = |index| {
        Optics::lossless(index).ok_or_else(|| {
            exception(Error::input(format!(
                "host: its index is {index}, and an absorbing host is not supported"
            )))
        })
    };
    let optics = options
        .vector("wavelength")?
        .into_iter()
        .zip(options.vector("host")?)
        .zip(options.rows("index")?);
    let optics = optics
        .map(|((wavelength, medium), indices)| Ok(Optics::new(wavelength, host(medium)?, indices)))
        .collect::<PyResult<Vec<_>>>()?;
    let probes = Probes {
        points: options.vector("points")?.as_chunks().0.to_vec(),
        part: [Part::Total, Part::Scattered, Part::Internal][options.get::<usize>("field")?],
        directions: options
            .vector("directions")?
            .as_chunks()
            .0
            .iter()
            .map(|&[theta, phi]| Direction::degrees(theta, phi))
            .collect(),
    };
    params.keep_solutions = !(probes.points.is_empty() && probes.directions.is_empty());
    let found: Vec<_> = compute(py, move |watch| {
        let device = device.cancelled_by(watch);
        with_precision!(precision, F for Mie => {
            let responses = Plan::<F>::new(&device, &spheres, &params)?.run(&optics, watch)?.into_iter();
            responses.map(|response| Ok((probes.fields::<F>(&device, &response, watch)?, response))).collect()
        })
    })?;
    let convert = |(fields, response): ([Vec<Complex64>; 3], Response)| {
        let result = object(py, &response)?;
        for (name, values) in ["near_field", "near_field_h", "far_field"]
            .into_iter()
            .zip(fields)
        {
            if !values.is_empty() {
                result.set_item(name, array(py, values))?;
            }
        }
        Ok(result)
    };
    found.into_iter().map(convert).collect()
}
