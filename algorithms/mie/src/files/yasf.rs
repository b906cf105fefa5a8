//! YASF's configs. A key that is not listed here is refused.

use super::job::{Beside, Job, Medium};
use super::unit::{Unit, tidy};
use super::{Axis, Spheres, read_spheres};
use crate::{Beam, Direction, Order, Params, Polarization};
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
    distribution: Option<Vec<f64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Geometry {
    file: String,
    scale: Option<f64>,
    dimensional_scale: Option<f64>,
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
    focal_point: [f64; 3],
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
    fn medium(self, beside: &Beside) -> Result<Medium> {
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

/// Gives each material its share of the spheres, as nearly as whole numbers allow. YASF draws them anew
/// in each run; here the draw is always the same.
fn distribute(spheres: &mut Spheres, materials: usize, shares: Option<Vec<f64>>) -> Result<()> {
    let shares = shares.unwrap_or(vec![1.0 / materials as f64; materials]);
    if shares.len() != materials
        || shares.iter().any(|&share| share < 0.0)
        || !(0.99..=1.01).contains(&shares.iter().sum::<f64>())
    {
        refuse!(
            "`distribution` needs a share for each of the {materials} materials, and they must add up to 1"
        );
    }
    let (count, mut so_far, mut counts) = (spheres.radii.len(), 0.0, Vec::new());
    spheres.materials.clear();
    for (material, share) in shares.iter().enumerate() {
        so_far += share / shares.iter().sum::<f64>();
        let end = count.min((so_far * count as f64).round() as usize);
        counts.push((end - spheres.materials.len()).to_string());
        spheres.materials.resize(end, material);
    }
    fastrand::Rng::with_seed(0).shuffle(&mut spheres.materials);
    if materials > 1 {
        spheres.notes.push(format!("the materials go to {} spheres, by one fixed random draw; a fifth column would choose them", counts.join(", ")));
    }
    Ok(())
}

pub fn parse(text: &str, beside: &Beside) -> Result<Job> {
    let Config {
        particles,
        parameters,
        initial_field,
        solver,
        numerics,
        points,
        ..
    } = input::yaml(text)?;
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
    let mut spheres =
        beside.read_spheres(&geometry.file, |path| read_spheres(path, None, own_unit))?;
    let factor = own_unit.over(Unit::NANOMETRE) * geometry.dimensional_scale.unwrap_or(1.0);
    if !(factor > 0.0 && factor.is_finite()) {
        refuse!("`dimensional_scale` must be positive");
    }
    spheres
        .centres
        .iter_mut()
        .flatten()
        .chain(&mut spheres.radii)
        .for_each(|length| *length *= factor);
    if !spheres.has_materials && !particles.material.is_empty() {
        distribute(
            &mut spheres,
            particles.material.len(),
            particles.distribution,
        )?;
    }
    let beam =
        (initial_field.beam_width != 0.0 && initial_field.beam_width.is_finite()).then(|| Beam {
            waist: initial_field.beam_width * to_nanometres,
            focus: initial_field
                .focal_point
                .map(|length| length * to_nanometres),
        });
    spheres.notes.extend(beam.map(|_| "`beam_width` and `focal_point` are in the wavelengths' unit, and the beam is the localised one, which differs from YASF's as 1/(kw)²".to_owned()));
    spheres.notes.extend(
        points.map(|_| "`points` is not used: ask for fields with --points or --plane".to_owned()),
    );
    let samples = numerics.sampling_points.map(Values::list).transpose()?;
    let usual = Params::default();
    Ok(Job {
        spheres,
        varied: Vec::new(),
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
            beam,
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
