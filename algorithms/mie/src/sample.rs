//! Simulated clusters, for demonstrations and benchmarks. Lengths are in nanometres.

use crate::cluster::distance;
use crate::{Complex64, Optics, Order, Params, Polarization, Sphere};
use fastrand::Rng;
use scicube_core::math::random::normal_from;

/// A kind of cluster, in vacuum, lit along +z and polarised along x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Workload {
    /// 300 glass spheres that fill 15% of a ball, at order 3.
    Powder,
    /// 64 touching absorbing spheres at 8 wavelengths, at order 4.
    Soot,
    /// 40 spheres at order 4, and 10,000 points on a plane through them.
    FieldMap,
}

/// A problem to solve.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Simulation {
    /// All of material 0.
    pub spheres: Vec<Sphere>,
    /// One for each wavelength.
    pub optics: Vec<Optics>,
    /// A tolerance of 10⁻⁵, and nothing that needs the far field.
    pub params: Params,
    /// Where the field is wanted.
    pub points: Vec<[f64; 3]>,
}

impl Workload {
    /// The same seed gives the same simulation.
    pub fn simulate(self, seed: u64) -> Simulation {
        let (spheres, wavelengths, index, order) = match self {
            Self::Powder => (
                packing(300, 100.0, seed),
                vec![550.0],
                Complex64::new(1.5, 0.001),
                3,
            ),
            Self::Soot => (
                aggregate(64, seed),
                (0..8)
                    .map(|step| 400.0 + 600.0 * f64::from(step) / 7.0)
                    .collect(),
                Complex64::new(1.75, 0.6),
                4,
            ),
            Self::FieldMap => (
                packing(40, 110.0, seed),
                vec![600.0],
                Complex64::new(1.6, 0.01),
                4,
            ),
        };
        let along = |step: u32| -900.0 + 1800.0 * f64::from(step) / 99.0;
        Simulation {
            spheres,
            optics: wavelengths
                .into_iter()
                .map(|wavelength| Optics::new(wavelength, 1.0, vec![index]))
                .collect(),
            params: Params {
                order: Order::Fixed(order),
                polarization: Polarization::Tm,
                tolerance: Some(1e-5),
                asymmetry: false,
                angles: 0,
                ..Params::default()
            },
            points: (0..if self == Self::FieldMap { 10_000 } else { 0 })
                .map(|point| [along(point % 100), 7.0, along(point / 100)])
                .collect(),
        }
    }
}

/// Equal spheres at random in a ball that they fill to 15%, with centres at least 2.02 radii apart.
pub fn packing(count: usize, radius: f64, seed: u64) -> Vec<Sphere> {
    let (mut rng, mut spheres) = (Rng::with_seed(seed), Vec::<Sphere>::new());
    let ball = (count as f64 / 0.15).cbrt();
    while spheres.len() < count {
        let centre = [(); 3].map(|()| ball * (2.0 * rng.f64() - 1.0));
        if distance(centre, [0.0; 3]) <= ball
            && spheres
                .iter()
                .all(|other| distance(centre, other.centre) >= 2.02)
        {
            spheres.push(Sphere::new(centre, 1.0, 0));
        }
    }
    spheres
        .iter()
        .map(|sphere| Sphere::new(sphere.centre.map(|length| length * radius), radius, 0))
        .collect()
}

/// A droplet of material 1 that holds a coated sphere and a plain one, both off its centre, and a
/// coated sphere beside it. The coats are of material 2, and the rest of material 0.
pub fn nested() -> Vec<Sphere> {
    vec![
        Sphere::new([0.0; 3], 100.0, 1),
        Sphere::new([30.0, -20.0, 25.0], 35.0, 2),
        Sphere::new([30.0, -20.0, 25.0], 20.0, 0),
        Sphere::new([-40.0, 20.0, -10.0], 25.0, 0),
        Sphere::new([120.0, 90.0, -60.0], 40.0, 2),
        Sphere::new([120.0, 90.0, -60.0], 30.0, 0),
    ]
}

/// Radii of 30·exp(0.1·normal), each sphere touching a random earlier one.
pub(crate) fn aggregate(count: usize, seed: u64) -> Vec<Sphere> {
    let mut rng = Rng::with_seed(seed);
    let normal = |rng: &mut Rng| normal_from(|| rng.f64());
    let mut spheres = vec![Sphere::new(
        [0.0; 3],
        30.0 * (0.1 * normal(&mut rng)).exp(),
        0,
    )];
    while spheres.len() < count {
        let radius = 30.0 * (0.1 * normal(&mut rng)).exp();
        let way = [(); 3].map(|()| normal(&mut rng));
        let parent = spheres[rng.usize(..spheres.len())];
        let centre = [0, 1, 2].map(|axis| {
            parent.centre[axis] + way[axis] * (radius + parent.radius) / distance(way, [0.0; 3])
        });
        if spheres
            .iter()
            .all(|other| distance(centre, other.centre) >= (radius + other.radius) * (1.0 - 1e-12))
        {
            spheres.push(Sphere::new(centre, radius, 0));
        }
    }
    spheres
}
