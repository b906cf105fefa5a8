//! YASF's configs. A key that is not listed here is refused.

use super::Axis;
use super::job::{Beside, Job, Medium};
use super::unit::{Unit, tidy};
use crate::{Direction, Order, Params, Polarization};
use scicube_formats::{Result, input};
use scicube_formats::{excerpt, refuse};
use serde::Deserialize;
use serde::de::IgnoredAny;

/// The wavelengths that a range in a config may give.
const MOST_WAVELENGTHS: usize = 100_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    particles: Particles,
    parameters: Parameters,
    #[serde(default)]
    initial_field: InitialField,
    #[serde(default)]
    solver: Solver,
    #[serde(default)]
    numerics: Numerics,
    points: Option<IgnoredAny>,
    #[serde(rename = "output")]
    _output: Option<IgnoredAny>,
    #[serde(rename = "optics")]
    _optics: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Particles {
    geometry: Geometry,
    material: Vec<Source>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Geometry {
    file: String,
    scale: Option<f64>,
    #[serde(rename = "delimiter")]
    _delimiter: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    #[serde(alias = "url")]
    path: String,
    scale: Option<f64>,
    wavelength: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    wavelength: Wavelengths,
    medium: Option<Host>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a medium must be a number, or have only a url or path, a scale and wavelength"
)]
enum Host {
    Index(f64),
    Source(Source),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wavelengths {
    data: Values,
    scale: Option<f64>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "the wavelengths' data must be a list, or have a start, a stop and a step"
)]
enum Values {
    One(f64),
    List(Vec<f64>),
    Range { start: f64, stop: f64, step: f64 },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct InitialField {
    beam_width: f64,
    polar_angle: f64,
    azimuthal_angle: f64,
    polarization: Option<String>,
    #[serde(rename = "focal_point")]
    _focal_point: Option<IgnoredAny>,
}

/// Its other keys choose among methods.
#[derive(Default, Deserialize)]
struct Solver {
    tolerance: Option<f64>,
    max_iter: Option<f64>,
}

/// Its other keys choose among methods.
#[derive(Default, Deserialize)]
struct Numerics {
    lmax: Option<usize>,
    sampling_points: Option<Values>,
}

impl Values {
    /// The stop is left out, as by `numpy.arange`.
    fn list(self) -> Result<Vec<f64>> {
        match self {
            Self::One(value) => Ok(vec![value]),
            Self::List(values) => Ok(values),
            Self::Range { start, stop, step } => match ((stop - start) / step).ceil() {
                count if (1.0..=MOST_WAVELENGTHS as f64).contains(&count) => Ok((0..count as u32)
                    .map(|place| start + step * f64::from(place))
                    .collect()),
                count => refuse!(
                    "start, stop and step must give from 1 to {} values, not {count}",
                    MOST_WAVELENGTHS
                ),
            },
        }
    }
}

impl Source {
    fn medium(self, beside: &Beside<'_>) -> Result<Medium> {
        if self.path.contains("://") {
            return Ok(Medium::Url(self.path));
        }
        let axis = match self.wavelength {
            Some(false) => Some(Axis::Wavenumber),
            _ => self
                .scale
                .map(Unit::of_metres)
                .transpose()?
                .map(Axis::Wavelength),
        };
        Ok(Medium::File(beside.path(&self.path), axis))
    }
}

pub fn parse(text: &str, beside: &Beside<'_>) -> Result<Job> {
    let Config {
        particles,
        parameters,
        initial_field,
        solver,
        numerics,
        points,
        ..
    } = input::yaml(text)?;
    if initial_field.beam_width != 0.0 && initial_field.beam_width.is_finite() {
        refuse!("`beam_width` must be 0: only a plane wave is supported");
    }
    let light = match initial_field
        .polarization
        .unwrap_or("UNP".into())
        .to_uppercase()
        .as_str()
    {
        "UNP" | "UNPOLARIZED" => Polarization::Unpolarized,
        "TM" => Polarization::Tm,
        "TE" => Polarization::Te,
        other => refuse!(
            "`polarization` must be TE, TM or UNP, not `{}`",
            excerpt(other)
        ),
    };
    let (geometry, wavelength) = (particles.geometry, parameters.wavelength);
    if geometry.scale.is_some() != wavelength.scale.is_some() {
        refuse!("give a `scale`, in metres, for both the geometry and the wavelength");
    }
    let [own_unit, wavelength_unit] = [geometry.scale, wavelength.scale]
        .map(|scale| scale.map_or(Ok(Unit::NANOMETRE), Unit::of_metres));
    let (own_unit, to_nanometres) = (own_unit?, wavelength_unit?.over(Unit::NANOMETRE));
    let mut spheres = beside.read_spheres(&geometry.file, own_unit)?;
    let factor = own_unit.over(Unit::NANOMETRE);
    spheres
        .centres
        .iter_mut()
        .flatten()
        .chain(&mut spheres.radii)
        .for_each(|length| *length *= factor);
    if particles.material.len() > 1 && spheres.materials.iter().all(|&number| number == 0) {
        refuse!(
            "`material` lists several, but the spheres use only the first; give each sphere's number in a fifth column"
        );
    }
    spheres.notes.extend(
        points.map(|_| "`points` is not used: ask for fields with --points or --plane".to_owned()),
    );
    let samples = numerics.sampling_points.map(Values::list).transpose()?;
    let usual = Params::default();
    Ok(Job {
        spheres,
        unit: geometry.scale.map(|_| Unit::NANOMETRE),
        wavelengths: wavelength
            .data
            .list()?
            .iter()
            .map(|value| tidy(value * to_nanometres))
            .collect(),
        materials: particles
            .material
            .into_iter()
            .map(|source| source.medium(beside))
            .collect::<Result<_>>()?,
        host: match parameters.medium.unwrap_or(Host::Index(1.0)) {
            Host::Index(index) => Medium::Constant(index.into()),
            Host::Source(source) => source.medium(beside)?,
        },
        params: Params {
            direction: Direction {
                theta: initial_field.polar_angle,
                phi: initial_field.azimuthal_angle,
            },
            polarization: light,
            order: numerics.lmax.map_or(usual.order, Order::Fixed),
            tolerance: solver.tolerance,
            max_iterations: solver
                .max_iter
                .map_or(usual.max_iterations, |count| count as usize),
            angles: samples
                .and_then(|counts| counts.get(1).copied())
                .map_or(usual.angles, |count| count as usize),
            ..usual
        },
    })
}
