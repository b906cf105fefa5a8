//! `mie`

use crate::sample::{self, Workload};
use crate::{
    Beam, Complex64, Direction, Method, Optics, Order, Orientation, Params, Plan, Polarization,
    Preconditioner, Response, Sphere, cost, reference,
};
use scicube_core::{
    Algorithm, Batch, Case, Cost, Device, Finding, Precision, Real, Result, SampleSize, Sweep,
    Variant, Verdict, Watch,
};

/// The responses of one cluster at several wavelengths, as an [`Algorithm`].
pub struct Mie;

/// Makes a sample's spheres the [`nested`](sample::nested) ones, in an absorbing droplet.
pub(super) fn nest(case: &mut Case<Mie>) {
    case.setup = sample::nested();
    for optics in &mut case.input {
        optics.indices = vec![
            Complex64::new(0.3, 2.9),
            Complex64::new(1.4, 0.05),
            Complex64::new(1.9, 0.3),
        ];
    }
}

/// A beam that is tight enough for the reference.
pub(super) fn beam(optics: &Optics) -> Beam {
    Beam {
        waist: 2.5 / optics.wavenumber(),
        focus: [40.0, -70.0, 90.0],
    }
}

impl Algorithm for Mie {
    const NAME: &'static str = "mie";
    const SUMMARY: &'static str = "Mie fields: light scattering by clusters of spheres";
    const LEAST_PRECISION: Option<(Precision, &str)> = Some((
        Precision::F32,
        "half precision cannot hold the Hankel functions, which span many powers of ten, or a residual of 1e-5",
    ));
    const BATCH: Option<Batch<Self>> = Batch::OF_MEMBERS;

    type Params = Params;
    type Setup = Vec<Sphere>;
    type Input = Vec<Optics>;
    type Output = Vec<Response>;
    type Plan<F: Real> = Plan<F>;

    scicube_core::compile_here!();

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
            .map(|optics| reference::response(&case.setup, optics, &case.params, &mut |_| Ok(())))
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

    fn quantities(responses: &Vec<Response>) -> Vec<Vec<f64>> {
        let of = |own: &Response| {
            [
                vec![own.c_ext, own.c_sca, own.c_abs],
                own.c_abs_per_sphere.clone(),
            ]
        };
        responses.iter().flat_map(of).collect()
    }

    fn at_tolerance_of(params: &Params, precision: Precision) -> Option<Params> {
        Some(Params {
            tolerance: Some(params.tolerance_in(precision)),
            ..params.clone()
        })
    }

    fn sweeps() -> Vec<Sweep<Self>> {
        fn dimer(case: &mut Case<Mie>, radius: f64, apart: f64, index: Complex64, order: usize) {
            case.setup = [0.0, apart]
                .map(|x| Sphere::new([x, 0.0, 0.0], radius, 0))
                .into();
            case.input = vec![Optics::new(600.0, 1.0, vec![index])];
            case.params.order = Order::Fixed(order);
            (case.params.asymmetry, case.params.angles) = (false, 0);
        }
        const GOLD: Complex64 = Complex64::new(0.25, 3.07);
        const GLASS: Complex64 = Complex64::new(1.5, 1e-3);
        let size = SampleSize::Tiny;
        vec![
            Sweep::new(
                "gap over radius",
                size,
                [1e-4, 1e-3, 1e-2, 1e-1, 1.0],
                |case, gap| dimer(case, 30.0, 30.0 * (2.0 + gap), GOLD, 12),
            ),
            Sweep::new(
                "distance over wavelength",
                size,
                [1.0, 1e1, 1e2, 1e3, 1e4],
                |case, apart| dimer(case, 200.0, 600.0 * apart, GLASS, 5),
            ),
        ]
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

    fn variants() -> Vec<Variant<Self>> {
        let variant = |name: &str, size: SampleSize, change: fn(&mut Case<Self>)| {
            Variant::new(name, move || {
                let mut case = Self::sample(size, 0);
                case.input.truncate(1);
                change(&mut case);
                case
            })
        };
        vec![
            variant("order 1", SampleSize::Medium, |case| {
                case.params.order = Order::Fixed(1);
                case.params.preconditioner = Preconditioner::Blocks;
                case.params.tolerance = Some(1e-2);
            }),
            variant("multipoles", SampleSize::Medium, |case| {
                case.params.order = Order::Fixed(1);
                case.params.method = Method::Multipole;
                case.params.tolerance = Some(1e-5);
            }),
            variant("mixed precision", SampleSize::Medium, |case| {
                case.setup = sample::packing(100, 80.0, 0);
                (case.params.asymmetry, case.params.angles) = (false, 0);
                case.params.polarization = Polarization::Tm;
                case.params.tolerance = Some(0.3);
            }),
            variant("nested", SampleSize::Tiny, nest),
            variant("beam", SampleSize::Tiny, |case| {
                case.params.beam = Some(beam(&case.input[0]));
                case.params.polarization = Polarization::Left;
                case.params.forces = true;
            }),
            variant("random orientation", SampleSize::Tiny, |case| {
                case.params.orientation = Orientation::Random
            }),
        ]
    }

    fn workloads() -> Vec<Variant<Self>> {
        let simulated = |workload: Workload| {
            let simulation = workload.simulate(0);
            Case::<Self>::new(simulation.params, simulation.spheres, simulation.optics)
        };
        let powder = move || {
            let mut case = simulated(Workload::Powder);
            case.setup = sample::packing(500, 100.0, 0);
            case.params.tolerance = Some(1e-4);
            case
        };
        vec![
            Variant::new("powder", powder),
            Variant::new("soot", move || simulated(Workload::Soot)),
        ]
    }
}
