//! Light scattering by one sphere ([`LoneSphere`]) and by clusters of spheres.
//!
//! [`solve`] takes one wavelength, and a [`Plan`] any number. Their [`Solution`]s give the
//! [`near_field`], the [`far_field`] (also as [`far_field_cartesian`]) and from that the [`stokes`]
//! vectors. [`coupling`] and [`scattering_cross_section`] are the kernels under the solver.
//!
//! ```
//! use scicube_mie::{Complex64, Optics, Order, Params, Part, Sphere, near_field, solve};
//!
//! # fn main() -> scicube_core::Result<()> {
//! let device = scicube_core::Device::auto()?;
//! let dimer = [-21.0, 21.0].map(|x| Sphere::new([x, 0.0, 0.0], 20.0, 0));
//! let gold_in_water = Optics::new(580.0, 1.33, vec![Complex64::new(0.30, 2.85)]);
//! let mut params = Params::default();
//! params.order = Order::Fixed(8);
//! let response = solve::<f32>(&device, &dimer, &gold_in_water, &params)?;
//! assert!(response.converged && response.c_abs > response.c_sca);
//!
//! let along_x = &response.solutions[0];
//! let gap = near_field::<f32>(&device, along_x, &[[0.0; 3]], Part::Total, &Default::default())?;
//! assert!(gap[0].e[0].norm() > 50.0);
//! # Ok(())
//! # }
//! ```
#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod basis;
mod cluster;
mod cost;
mod coupling;
mod dense;
mod fields;
mod incidence;
mod kernels;
mod light;
mod limits;
mod lone;
mod params;
mod pattern;
mod plan;
mod reference;
mod response;
pub mod sample;
mod scene;
mod solver;
mod tables;

pub use cluster::Sphere;
pub use coupling::{coupling, regular_coupling, scattering_cross_section};
pub use fields::{Field, Part, Stokes, far_field, far_field_cartesian, near_field, stokes};
pub use light::{Direction, Polarization};
pub use lone::{Efficiencies, LoneSphere};
pub use num_complex::Complex64;
pub use params::{Order, Orientation, Params, Preconditioner};
pub use pattern::Pattern;
pub use plan::{Plan, solve};
pub use response::Response;
pub use scene::{Optics, Scene, Solution};

use scicube_core::{
    Algorithm, Case, Cost, Device, Finding, Precision, Real, Result, SampleSize, Verdict, Watch,
};

/// The responses of one cluster at several wavelengths, as an [`Algorithm`].
pub struct Mie;

impl Algorithm for Mie {
    const NAME: &'static str = "mie";
    const SUMMARY: &'static str = "Mie fields: light scattering by clusters of spheres";
    const LEAST_PRECISION: Option<(Precision, &str)> = Some((
        Precision::F32,
        "half precision cannot hold the Hankel functions, which span many powers of ten, or a residual of 1e-5",
    ));

    type Params = Params;
    type Setup = Vec<Sphere>;
    type Input = Vec<Optics>;
    type Output = Vec<Response>;
    type Plan<F: Real> = Plan<F>;

    fn plan<F: Real>(device: &Device, params: &Params, spheres: &Vec<Sphere>) -> Result<Plan<F>> {
        Plan::new(device, spheres, params)
    }

    fn run<F: Real>(
        plan: &mut Plan<F>,
        optics: &Vec<Optics>,
        watch: &Watch,
    ) -> Result<Vec<Response>> {
        plan.run(optics, watch)
    }

    fn reference(case: &Case<Self>) -> Result<Vec<Response>> {
        case.params.check()?;
        case.input
            .iter()
            .map(|optics| reference::response(&case.setup, optics, &case.params))
            .collect()
    }

    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let (count, wavelengths) = match size {
            SampleSize::Tiny => (2, 1),
            SampleSize::Small => (9, 2),
            SampleSize::Medium => (40, 2),
            SampleSize::Large => (2000, 4),
        };
        let mut rng = fastrand::Rng::with_seed(seed);
        let optics = |_| {
            Optics::new(
                400.0 + 400.0 * rng.f64(),
                1.0,
                vec![Complex64::new(1.4 + 0.3 * rng.f64(), 0.1 * rng.f64())],
            )
        };
        let params = Params {
            order: Order::Fixed(3),
            direction: Direction::degrees(30.0, 40.0),
            angles: 7,
            ..Params::default()
        };
        Case {
            params,
            setup: sample::packing(count, 80.0, 0),
            input: (0..wavelengths).map(optics).collect(),
        }
    }

    fn cost(case: &Case<Self>, precision: Precision) -> Cost {
        Cost::new(
            (case.setup.len().pow(2) * case.input.len()) as u64,
            cost::peak_bytes(&case.setup, &case.input, &case.params, precision.bytes()),
        )
    }

    fn compare(
        case: &Case<Self>,
        got: &Vec<Response>,
        want: &Vec<Response>,
        precision: Precision,
    ) -> Verdict {
        Verdict::each("responses", got, want, |got, want| {
            reference::compare(got, want, &case.params, precision)
        })
    }

    fn findings(_: SampleSize, _: u64, responses: &Vec<Response>) -> Vec<Finding> {
        // What the spheres take from the wave must turn up as scattered or absorbed light.
        let balance = |response: &Response| {
            let removed: f64 = response.c_ext_per_sphere.iter().sum();
            Finding::new(
                format!(
                    "light taken and given out at {:.0} nm (µm²)",
                    response.wavelength
                ),
                1e-6 * removed,
                1e-6 * response.c_ext,
            )
        };
        responses.iter().map(balance).collect()
    }
}
