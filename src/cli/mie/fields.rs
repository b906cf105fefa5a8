//! The points and directions at which fields are asked for, and the files that hold them.

use super::arguments::Outputs;
use super::problem::Problem;
use super::report::{borrowed, transposed};
use scicube_cli::{Failure, Outcome, Session};
use scicube_core::{Device, Real, Result, Watch};
use scicube_formats::output::{complex_array_bytes, table_bytes};
use scicube_formats::scattering::{Unit, read_directions, read_points};
use scicube_mie::{
    Complex64, Direction, Field, Orientation, Part, Polarization, Response, Sphere, far_field,
    near_field, stokes,
};

/// Solves times points and directions.
const MOST_VALUES: usize = 20_000_000;
/// Round the spheres, as a share of the longer side.
const MARGIN: f64 = 0.25;
const STOKES_COLUMNS: [&str; 12] = [
    "wavelength",
    "theta_deg",
    "phi_deg",
    "i",
    "q",
    "u",
    "v",
    "degree",
    "linear",
    "signed_linear",
    "diagonal",
    "circular",
];
const UNKNOWN: Complex64 = Complex64::new(f64::NAN, f64::NAN);

/// A grid of points across one axis.
pub struct Plane {
    pub across: usize,
    pub place: f64,
    /// The axis along a row and that along a column, with the range and the points of each.
    pub axes: [usize; 2],
    pub ranges: [[f64; 2]; 2],
    pub counts: [usize; 2],
}

impl Plane {
    fn new(
        (across, place): (usize, f64),
        extent: Option<[[f64; 2]; 2]>,
        outputs: &Outputs,
        spheres: &[Sphere],
    ) -> Self {
        let axes = [[1, 2], [0, 2], [0, 1]][across];
        let longer =
            |ranges: [[f64; 2]; 2]| (ranges[0][1] - ranges[0][0]).max(ranges[1][1] - ranges[1][0]);
        let ranges = extent.unwrap_or_else(|| {
            let end = |axis: usize, side: f64| {
                side * spheres
                    .iter()
                    .map(|sphere| side * sphere.centre[axis] + sphere.radius)
                    .fold(f64::MIN, f64::max)
            };
            let tight = axes.map(|axis| [end(axis, -1.0), end(axis, 1.0)]);
            tight.map(|[low, high]| [low - MARGIN * longer(tight), high + MARGIN * longer(tight)])
        });
        let counts = ranges.map(|[low, high]| {
            ((f64::from(outputs.resolution) * (high - low) / longer(ranges)).round() as usize)
                .max(2)
        });
        Self {
            across,
            place,
            axes,
            ranges,
            counts,
        }
    }

    pub fn step(&self, side: usize) -> f64 {
        (self.ranges[side][1] - self.ranges[side][0]) / (self.counts[side] - 1) as f64
    }

    fn points(&self) -> Vec<[f64; 3]> {
        let point = |number: usize| {
            let mut point = [self.place; 3];
            for (side, steps) in [number % self.counts[0], number / self.counts[0]]
                .into_iter()
                .enumerate()
            {
                point[self.axes[side]] = self.ranges[side][0] + self.step(side) * steps as f64;
            }
            point
        };
        (0..self.counts[0] * self.counts[1]).map(point).collect()
    }
}

pub struct Places {
    pub plane: Option<Plane>,
    points: Vec<[f64; 3]>,
    degrees: Vec<[f64; 2]>,
    part: Part,
    wants_stokes: bool,
}

/// For each solve in turn, or `None` where it did not converge.
#[derive(Default)]
pub struct Fields {
    pub near: Vec<Option<Vec<Field>>>,
    far: Vec<Option<Vec<[Complex64; 2]>>>,
    stokes: Vec<[f64; 12]>,
}

impl Places {
    pub fn new(outputs: &Outputs, problem: &Problem, has_plot: bool) -> Outcome<Self> {
        let extent = outputs
            .extent
            .as_deref()
            .map(super::values::extent)
            .transpose()
            .map_err(Failure::input)?;
        let plane = outputs
            .plane
            .map(|plane| Plane::new(plane, extent, outputs, &problem.spheres));
        let listed = outputs
            .points
            .as_ref()
            .map(|path| read_points(path, problem.unit.unwrap_or(Unit::NANOMETRE)))
            .transpose()?;
        let degrees = outputs.directions.as_deref().map(read_directions);
        let degrees = degrees.transpose()?.unwrap_or_default();
        // A plane's points are made only once they are known to fit.
        let points = match &plane {
            Some(plane) => plane.counts[0] * plane.counts[1],
            None => listed.as_ref().map_or(0, Vec::len),
        };
        let places = points + degrees.len();
        let wants_stokes = outputs.stokes.is_some();
        let is_near_wanted = outputs.near_field.is_some()
            || outputs.near_field_h.is_some()
            || (has_plot && plane.is_some());
        let solves = problem.optics.len()
            * if problem.params.polarization == Polarization::Unpolarized {
                2
            } else {
                1
            };
        let fault = if is_near_wanted == (points == 0) {
            "a near field needs both --points or --plane, and --near-field, --near-field-h or for a plane --plot".to_owned()
        } else if !degrees.is_empty() && outputs.far_field.is_none() && !wants_stokes {
            "--directions needs --far-field or --stokes".to_owned()
        } else if places > 0 && problem.params.orientation != Orientation::Fixed {
            "fields need a fixed orientation".to_owned()
        } else if solves * places > MOST_VALUES {
            let cure = match plane {
                Some(_) => "a lower --resolution",
                None => "fewer --points or --directions",
            };
            format!(
                "{solves} solves at {places} places are over the limit of {MOST_VALUES} values: ask for {cure}, or fewer wavelengths"
            )
        } else {
            return Ok(Self {
                points: listed
                    .or_else(|| plane.as_ref().map(Plane::points))
                    .unwrap_or_default(),
                degrees,
                part: outputs.part(),
                wants_stokes,
                plane,
            });
        };
        Err(Failure::input(fault))
    }

    pub fn is_empty(&self) -> bool {
        self.points.is_empty() && self.degrees.is_empty()
    }

    pub fn fields<F: Real>(
        &self,
        device: &Device,
        responses: &[Response],
        watch: &Watch,
    ) -> Result<Fields> {
        let (mut fields, directions) = (
            Fields::default(),
            Vec::from_iter(
                self.degrees
                    .iter()
                    .map(|&[theta, phi]| Direction::degrees(theta, phi)),
            ),
        );
        for (place, response) in responses.iter().enumerate() {
            let watch = watch.stage(
                place as f64 / responses.len() as f64,
                (place + 1) as f64 / responses.len() as f64,
            );
            for solution in &response.solutions {
                let near = (response.converged && !self.points.is_empty())
                    .then(|| near_field::<F>(device, solution, &self.points, self.part, &watch));
                let far = (response.converged && !directions.is_empty())
                    .then(|| far_field::<F>(device, solution, &directions));
                fields.near.push(near.transpose()?);
                fields.far.push(far.transpose()?);
            }
            if self.wants_stokes {
                let own = Vec::from_iter(
                    fields.far[fields.far.len() - response.solutions.len()..]
                        .iter()
                        .flatten()
                        .cloned(),
                );
                let rows = stokes::<F>(device, &own)?.into_iter().zip(&self.degrees);
                fields.stokes.extend(rows.map(|(s, &[theta, phi])| {
                    [
                        response.wavelength,
                        theta,
                        phi,
                        s.i,
                        s.q,
                        s.u,
                        s.v,
                        s.degree,
                        s.linear,
                        s.signed_linear,
                        s.diagonal,
                        s.circular,
                    ]
                }));
            }
        }
        Ok(fields)
    }

    pub fn write(&self, fields: &Fields, outputs: &Outputs, session: &mut Session) -> Outcome {
        let shape = self
            .plane
            .as_ref()
            .map_or(vec![self.points.len()], |plane| {
                vec![plane.counts[1], plane.counts[0]]
            });
        for (path, is_electric) in [(&outputs.near_field, true), (&outputs.near_field_h, false)] {
            if let Some(path) = path {
                session.add_file(
                    path.clone(),
                    array(&fields.near, &shape, |field| {
                        if is_electric { field.e } else { field.h }
                    })?,
                );
            }
        }
        if let Some(path) = &outputs.far_field {
            session.add_file(
                path.clone(),
                array(&fields.far, &[self.degrees.len()], |&amplitude| amplitude)?,
            );
        }
        if let Some(path) = &outputs.stokes {
            session.add_file(
                path.clone(),
                table_bytes(
                    path,
                    &borrowed(&transposed(&STOKES_COLUMNS, &fields.stokes)),
                )?,
            );
        }
        Ok(())
    }
}

/// An array of solves × `shape` × components.
fn array<T, const N: usize>(
    solves: &[Option<Vec<T>>],
    shape: &[usize],
    components: impl Fn(&T) -> [Complex64; N],
) -> Outcome<Vec<u8>> {
    let mut values = Vec::new();
    for solve in solves {
        values.extend((0..shape.iter().product()).flat_map(|place: usize| {
            solve
                .as_ref()
                .map_or([UNKNOWN; N], |own| components(&own[place]))
        }));
    }
    Ok(complex_array_bytes(
        &[&[solves.len()], shape, &[N]].concat(),
        &values,
    )?)
}
