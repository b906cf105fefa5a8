//! The points and directions at which fields are asked for, and the files that hold them.

use super::arguments::Outputs;
use super::report::transposed;
use super::sweep::{Row, Sweep};
use crate::basis::modes;
use crate::files::{Problem, Unit, read_directions, read_points};
use crate::{Complex64, Direction, Places, Sphere};
use scicube_cli::{Failure, Outcome, Session};
use scicube_formats::output::{complex_array_bytes, number_columns, table_bytes};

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

/// Where the flags ask for fields.
pub struct Asked {
    pub plane: Option<Plane>,
    degrees: Vec<[f64; 2]>,
    pub places: Places,
}

impl Asked {
    pub fn new(
        outputs: &Outputs,
        problem: &Problem,
        sweep: &Sweep<'_>,
        has_plot: bool,
    ) -> Outcome<Self> {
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
        let is_near_wanted = outputs.near_field.is_some()
            || outputs.near_field_h.is_some()
            || (has_plot && plane.is_some());
        if is_near_wanted == (points == 0) {
            return Err(Failure::input(
                "a near field needs both --points or --plane, and --near-field, --near-field-h or for a plane --plot",
            ));
        }
        if !degrees.is_empty() && outputs.far_field.is_none() && outputs.stokes.is_none() {
            return Err(Failure::input("--directions needs --far-field or --stokes"));
        }
        let checked = problem
            .params
            .check_fields(sweep.len(), points + degrees.len());
        checked.map_err(|error| match plane {
            Some(_) if problem.params.orientation == Default::default() => {
                Failure::input(format!("{error}, such as by a lower --resolution"))
            }
            _ => error.into(),
        })?;
        if !sweep.has_one_cluster && (outputs.tmatrix.is_some() || outputs.coefficients.is_some()) {
            return Err(Failure::input(
                "--tmatrix and --coefficients are for one cluster, and these runs have several: choose one with --shard",
            ));
        }
        let places = Places {
            optics: Vec::new(),
            points: listed
                .or_else(|| plane.as_ref().map(Plane::points))
                .unwrap_or_default(),
            part: outputs.field,
            directions: degrees
                .iter()
                .map(|&[theta, phi]| Direction::degrees(theta, phi))
                .collect(),
            stokes: outputs.stokes.is_some(),
            coefficients: outputs.coefficients.is_some(),
        };
        Ok(Self {
            plane,
            degrees,
            places,
        })
    }

    pub fn has_fields(&self) -> bool {
        !self.places.points.is_empty()
            || !self.places.directions.is_empty()
            || self.places.coefficients
    }

    /// `waves` are the solves at each wavelength.
    pub fn write(
        &self,
        rows: &[Row],
        waves: usize,
        outputs: &Outputs,
        session: &mut Session,
    ) -> Outcome {
        let solves = || {
            rows.iter().flat_map(|row| {
                (0..waves).map(move |wave| row.fields.as_ref().map(|own| (own, wave)))
            })
        };
        let shape = match &self.plane {
            Some(plane) => vec![plane.counts[1], plane.counts[0]],
            None => vec![self.places.points.len()],
        };
        for (path, part) in [(&outputs.near_field, 0), (&outputs.near_field_h, 1)] {
            if let Some(path) = path {
                let near = solves().map(|solve| solve.and_then(|(own, wave)| own.near.get(wave)));
                session.add_file(
                    path.clone(),
                    array(near, &shape, |field| [field.e, field.h][part])?,
                );
            }
        }
        if let Some(path) = &outputs.far_field {
            let far = solves().map(|solve| solve.and_then(|(own, wave)| own.far.get(wave)));
            session.add_file(
                path.clone(),
                array(far, &[self.degrees.len()], |&amplitude| amplitude)?,
            );
        }
        let all = || rows.iter().flat_map(|row| &row.fields);
        if let Some((path, highest)) = outputs
            .coefficients
            .as_ref()
            .zip(all().max_by_key(|own| own.response.order))
        {
            let shape = [
                highest.response.order_per_sphere.len(),
                2,
                modes(highest.response.order) / 2,
            ];
            let mut values = Vec::new();
            for solve in solves() {
                match solve.and_then(|(own, wave)| {
                    Some((own.coefficients.get(wave)?, modes(own.response.order) / 2))
                }) {
                    Some((own, len)) => values.extend(own.chunks(len).flat_map(|own| {
                        (0..shape[2]).map(|n| own.get(n).copied().unwrap_or_default())
                    })),
                    None => values.resize(values.len() + shape.iter().product::<usize>(), UNKNOWN),
                }
            }
            session.add_file(
                path.clone(),
                complex_array_bytes(&[&[rows.len() * waves], &shape[..]].concat(), &values)?,
            );
        }
        if let Some(path) = &outputs.stokes {
            let rows = all().flat_map(|own| {
                own.stokes
                    .iter()
                    .zip(&self.degrees)
                    .map(|(s, &[theta, phi])| {
                        let place = [own.response.wavelength, theta, phi];
                        let degrees = [s.degree, s.linear, s.signed_linear, s.diagonal, s.circular];
                        [&place[..], &[s.i, s.q, s.u, s.v], &degrees].concat()
                    })
            });
            let columns = transposed(&STOKES_COLUMNS, &Vec::from_iter(rows));
            session.add_file(path.clone(), table_bytes(path, &number_columns(&columns))?);
        }
        Ok(())
    }
}

/// An array of solves × `shape` × components, with NaN for a solve that did not converge.
fn array<'a, T: 'a, const N: usize>(
    solves: impl Iterator<Item = Option<&'a Vec<T>>>,
    shape: &[usize],
    components: impl Fn(&T) -> [Complex64; N],
) -> Outcome<Vec<u8>> {
    let solves = Vec::from_iter(solves);
    let mut values = Vec::new();
    for solve in &solves {
        let at = |place: usize| solve.map_or([UNKNOWN; N], |own| components(&own[place]));
        values.extend((0..shape.iter().product()).flat_map(at));
    }
    Ok(complex_array_bytes(
        &[&[solves.len()], shape, &[N]].concat(),
        &values,
    )?)
}
