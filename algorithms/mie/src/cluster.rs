//! The spheres' geometry.

use crate::limits::MOST_SPHERES;
use rayon::prelude::*;
use scicube_core::{Error, Real, Result, check_count, check_positive};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// Spheres that touch overlap by this share of their distance, at most, through a file's rounding.
const ROUNDING_OVERLAP: f64 = 1e-3;
const MOST_LENGTH: f64 = 1e100;

/// A homogeneous sphere. All lengths, wavelengths too, have one unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sphere {
    /// x, y and z.
    pub centre: [f64; 3],
    /// Positive.
    pub radius: f64,
    /// Its place in [`Optics::indices`](crate::Optics::indices).
    pub material: usize,
}

impl Sphere {
    /// A sphere.
    pub fn new(centre: [f64; 3], radius: f64, material: usize) -> Self {
        Self {
            centre,
            radius,
            material,
        }
    }
}

pub(crate) fn difference(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [0, 1, 2].map(|axis| a[axis] - b[axis])
}

pub(crate) fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    dot(difference(a, b), difference(a, b)).sqrt()
}

/// The axis along which the centres of these spheres spread farthest.
pub(crate) fn longest_axis(spheres: &[Sphere], members: &[usize]) -> usize {
    let spread = |&axis: &usize| {
        let values = || members.iter().map(|&member| spheres[member].centre[axis]);
        values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min)
    };
    (0..3)
        .max_by(|a, b| spread(a).total_cmp(&spread(b)))
        .unwrap_or(0)
}

/// Spheres that do not overlap.
#[derive(Debug)]
pub(crate) struct Cluster {
    pub spheres: Vec<Sphere>,
    pub centroid: [f64; 3],
    /// The farthest centre from the centroid.
    pub reach: f64,
    /// The largest radius, and the device's unit of length.
    pub largest: f64,
    /// The radius of one sphere with the volume of all.
    pub volume_radius: f64,
    /// Each distinct radius and material, and each sphere's place among them.
    pub kinds: Vec<(f64, usize)>,
    pub kind_of: Vec<usize>,
    axis: usize,
    /// The spheres in order along `axis`.
    sorted: Vec<usize>,
}

impl Cluster {
    /// The search for overlaps stops if `go_on` fails.
    pub fn new(spheres: &[Sphere], go_on: impl Fn() -> Result<()> + Sync) -> Result<Self> {
        check_count("the number of spheres", spheres.len(), 1..=MOST_SPHERES)?;
        for (number, sphere) in spheres.iter().enumerate() {
            check_positive(&format!("the radius of sphere {number}"), sphere.radius)?;
            if !sphere
                .centre
                .iter()
                .chain([&sphere.radius, &sphere.radius.recip()])
                .all(|length| length.abs() < MOST_LENGTH)
            {
                return Err(Error::input(format!(
                    "sphere {number} has a centre or radius that is not finite, or absurdly large or small"
                )));
            }
        }
        let mut sorted = Vec::from_iter(0..spheres.len());
        let axis = longest_axis(spheres, &sorted);
        sorted.sort_by(|&a, &b| spheres[a].centre[axis].total_cmp(&spheres[b].centre[axis]));
        let centroid = [0, 1, 2].map(|axis| {
            spheres
                .iter()
                .map(|sphere| sphere.centre[axis])
                .sum::<f64>()
                / spheres.len() as f64
        });
        let (mut kinds, mut known) = (Vec::new(), HashMap::new());
        let kind = |sphere: &Sphere| {
            *known
                .entry((sphere.radius.to_bits(), sphere.material))
                .or_insert_with(|| {
                    kinds.push((sphere.radius, sphere.material));
                    kinds.len() - 1
                })
        };
        let cluster = Self {
            kind_of: spheres.iter().map(kind).collect(),
            reach: spheres
                .iter()
                .map(|sphere| distance(sphere.centre, centroid))
                .fold(0.0, f64::max),
            largest: spheres
                .iter()
                .map(|sphere| sphere.radius)
                .fold(0.0, f64::max),
            volume_radius: spheres
                .iter()
                .map(|sphere| sphere.radius.powi(3))
                .sum::<f64>()
                .cbrt(),
            spheres: spheres.to_vec(),
            centroid,
            kinds,
            axis,
            sorted,
        };
        (0..spheres.len())
            .into_par_iter()
            .with_min_len(256)
            .find_map_first(|number| go_on().err().or_else(|| cluster.overlap(number)))
            .map_or(Ok(cluster), Err)
    }

    pub fn len(&self) -> usize {
        self.spheres.len()
    }

    /// The spheres whose centres are within `reach` of the point along the sorted axis.
    fn near(&self, point: [f64; 3], reach: f64) -> impl Iterator<Item = usize> + '_ {
        let up_to = |limit: f64| {
            self.sorted.partition_point(|&number| {
                self.spheres[number].centre[self.axis] - point[self.axis] < limit
            })
        };
        self.sorted[up_to(-reach)..up_to(reach)].iter().copied()
    }

    fn overlap(&self, first: usize) -> Option<Error> {
        let a = &self.spheres[first];
        let apart = |second: usize| distance(a.centre, self.spheres[second].centre);
        let overlaps = |&second: &usize| {
            second > first
                && apart(second)
                    < (a.radius + self.spheres[second].radius) * (1.0 - ROUNDING_OVERLAP)
        };
        let second = self
            .near(a.centre, a.radius + self.largest)
            .filter(overlaps)
            .min()?;
        let (apart, b) = (apart(second), &self.spheres[second]);
        let fault = if apart < (a.radius - b.radius).abs() {
            "lie one inside the other, which is not supported"
        } else {
            "overlap"
        };
        Some(Error::input(format!(
            "spheres {first} and {second}, counting from 0, {fault}: their centres are {apart:.6e} apart and their radii are {:.6e} and {:.6e}",
            a.radius, b.radius
        )))
    }

    /// The sphere that holds a point, if any.
    pub fn enclosing(&self, point: [f64; 3]) -> Option<usize> {
        self.near(point, self.largest).find(|&number| {
            distance(point, self.spheres[number].centre) < self.spheres[number].radius
        })
    }

    /// A point as the kernels take it: from the centroid, in `F`, and then what that rounded away.
    pub fn position<F: Real>(&self, point: [f64; 3]) -> [f64; 6] {
        let exact = difference(point, self.centroid).map(|length| length / self.largest);
        let high = exact.map(|length| F::narrow(length).widen());
        let low = difference(exact, high);
        [high[0], high[1], high[2], low[0], low[1], low[2]]
    }
}
