//! The spheres' geometry.

use crate::limits::MOST_SPHERES;
use rayon::prelude::*;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};
use scicube_core::{Error, Real, Result, check_count, check_positive};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// Spheres that touch overlap by this share of their distance, at most, through a file's rounding.
const ROUNDING_OVERLAP: f64 = 1e-3;
/// And by this share of the smaller radius, or a speck just under a large surface would count as outside it.
const MOST_OVERLAP: f64 = 0.1;
/// Centres this near, as a share of the inner radius, are the same.
const CONCENTRIC: f64 = 1e-12;
const MOST_LENGTH: f64 = 1e100;

/// A sphere, of one material wherever no other lies inside it. All lengths, wavelengths too, have one unit.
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

/// What settles a sphere's Mie coefficients.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kind {
    pub radius: f64,
    pub material: usize,
    /// The material round it, unless that is the host.
    pub surroundings: Option<usize>,
    /// The kind of its next concentric layer, which is an earlier one.
    pub core: Option<usize>,
}

/// Spheres whose surfaces do not cut each other.
#[derive(Debug)]
pub(crate) struct Cluster {
    pub spheres: Vec<Sphere>,
    /// The smallest sphere that holds each one, and those that it holds in that way.
    pub parents: Vec<Option<usize>>,
    pub children: Vec<Vec<usize>>,
    /// Those in the host.
    pub outermost: Vec<usize>,
    /// Of their centres.
    pub centroid: [f64; 3],
    /// The farthest of those from the centroid.
    pub reach: f64,
    /// The largest radius, and the device's unit of length.
    pub largest: f64,
    /// The radius of one sphere with the volume of the outermost ones.
    pub volume_radius: f64,
    /// The distinct kinds, and each sphere's place among them.
    pub kinds: Vec<Kind>,
    pub kind_of: Vec<usize>,
    /// The sphere that each one holds, if there is nothing in it but concentric layers.
    pub cores: Vec<Option<usize>>,
    bounds: Bounds,
}

type Bounds = RTree<GeomWithData<Rectangle<[f64; 3]>, usize>>;

fn corners(sphere: &Sphere) -> [[f64; 3]; 2] {
    [-sphere.radius, sphere.radius].map(|side| sphere.centre.map(|length| length + side))
}

/// The smallest sphere that holds this one. Fails if a later one cuts it.
fn parent(spheres: &[Sphere], bounds: &Bounds, first: usize) -> Result<Option<usize>> {
    let a = &spheres[first];
    let [low, high] = corners(a);
    let (mut holders, mut cutting) = (Vec::new(), Vec::new());
    for second in bounds.locate_in_envelope_intersecting(AABB::from_corners(low, high)) {
        let b = &spheres[second.data];
        let apart = distance(a.centre, b.centre);
        let slack = (ROUNDING_OVERLAP * apart).min(MOST_OVERLAP * a.radius.min(b.radius));
        if second.data == first || apart + slack >= a.radius + b.radius {
            continue;
        }
        if apart - slack >= (a.radius - b.radius).abs() {
            cutting.extend((second.data > first).then_some(second.data));
        } else if b.radius > a.radius {
            holders.push(second.data);
        }
    }
    let Some(&second) = cutting.iter().min() else {
        return Ok(smallest(spheres, holders));
    };
    Err(Error::input(format!(
        "spheres {first} and {second}, counting from 0, overlap, and neither lies inside the other: their centres are {:.6e} apart and their radii are {:.6e} and {:.6e}",
        distance(a.centre, spheres[second].centre),
        a.radius,
        spheres[second].radius
    )))
}

fn smallest(spheres: &[Sphere], numbers: impl IntoIterator<Item = usize>) -> Option<usize> {
    numbers.into_iter().min_by(|&a, &b| {
        spheres[a]
            .radius
            .total_cmp(&spheres[b].radius)
            .then(a.cmp(&b))
    })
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
        let bound = |(number, sphere)| {
            let [low, high] = corners(sphere);
            GeomWithData::new(Rectangle::from_corners(low, high), number)
        };
        let bounds = RTree::bulk_load(spheres.iter().enumerate().map(bound).collect());
        let mut parents = Vec::new();
        // In runs, so that the first fault is the one named, and ends the search.
        for first in (0..spheres.len()).step_by(256) {
            go_on()?;
            let run = (first..spheres.len().min(first + 256))
                .into_par_iter()
                .with_min_len(64);
            for found in run
                .map(|number| parent(spheres, &bounds, number))
                .collect::<Vec<_>>()
            {
                parents.push(found?);
            }
        }
        let (mut children, mut outermost) = (vec![Vec::new(); spheres.len()], Vec::new());
        for (number, parent) in parents.iter().enumerate() {
            parent
                .map_or(&mut outermost, |parent| &mut children[parent])
                .push(number);
        }
        let outer = || outermost.iter().map(|&number| &spheres[number]);
        let centroid = [0, 1, 2].map(|axis| {
            outer().map(|sphere| sphere.centre[axis]).sum::<f64>() / outermost.len() as f64
        });
        let mut cluster = Self {
            reach: outer()
                .map(|sphere| distance(sphere.centre, centroid))
                .fold(0.0, f64::max),
            largest: outer().map(|sphere| sphere.radius).fold(0.0, f64::max),
            volume_radius: outer()
                .map(|sphere| sphere.radius.powi(3))
                .sum::<f64>()
                .cbrt(),
            spheres: spheres.to_vec(),
            kinds: Vec::new(),
            kind_of: vec![0; spheres.len()],
            cores: vec![None; spheres.len()],
            parents,
            children,
            outermost,
            centroid,
            bounds,
        };
        cluster.find_kinds();
        Ok(cluster)
    }

    fn find_kinds(&mut self) {
        let mut rising = Vec::from_iter(0..self.len());
        rising.sort_by(|&a, &b| self.spheres[a].radius.total_cmp(&self.spheres[b].radius));
        let mut known = HashMap::new();
        for number in rising {
            let sphere = self.spheres[number];
            if let [child] = self.children[number][..]
                && !self.has_inclusions(child)
                && distance(sphere.centre, self.spheres[child].centre)
                    <= CONCENTRIC * self.spheres[child].radius
            {
                self.cores[number] = Some(child);
            }
            let kind = Kind {
                radius: sphere.radius,
                material: sphere.material,
                surroundings: self.parents[number].map(|parent| self.spheres[parent].material),
                core: self.cores[number].map(|core| self.kind_of[core]),
            };
            let key = (
                kind.radius.to_bits(),
                kind.material,
                kind.surroundings,
                kind.core,
            );
            self.kind_of[number] = *known.entry(key).or_insert_with(|| {
                self.kinds.push(kind);
                self.kinds.len() - 1
            });
        }
    }

    pub fn len(&self) -> usize {
        self.spheres.len()
    }

    /// Whether it holds anything but concentric layers.
    pub fn has_inclusions(&self, sphere: usize) -> bool {
        self.cores[sphere].is_none() && !self.children[sphere].is_empty()
    }

    /// Whether it is an inner one of concentric layers, which are part of the outer one's Mie coefficients.
    pub fn is_layer(&self, sphere: usize) -> bool {
        self.parents[sphere].is_some_and(|parent| self.cores[parent].is_some())
    }

    /// A sphere, and then its inner layers.
    pub fn layers(&self, sphere: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(sphere), |&outer| self.cores[outer])
    }

    /// The outer sphere, if there is only one, homogeneous or layered.
    pub fn lone(&self) -> Option<usize> {
        match self.outermost[..] {
            [sphere] if !self.has_inclusions(sphere) => Some(sphere),
            _ => None,
        }
    }

    /// The smallest sphere that holds a point, if any.
    pub fn enclosing(&self, point: [f64; 3]) -> Option<usize> {
        let near = self
            .bounds
            .locate_all_at_point(point)
            .map(|bound| bound.data);
        let holds = |&number: &usize| {
            distance(point, self.spheres[number].centre) < self.spheres[number].radius
        };
        smallest(&self.spheres, near.filter(holds))
    }

    /// A point as the kernels take it: from the centroid, in `F`, and then what that rounded away.
    pub fn position<F: Real>(&self, point: [f64; 3]) -> [f64; 6] {
        let exact = difference(point, self.centroid).map(|length| length / self.largest);
        let high = exact.map(|length| F::narrow(length).widen());
        let low = difference(exact, high);
        [high[0], high[1], high[2], low[0], low[1], low[2]]
    }
}
