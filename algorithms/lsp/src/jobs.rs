//! `lsp`

use crate::grid::Grids;
use crate::periodogram::Job;
use crate::sample::{self, Simulation, Workload};
use crate::{
    Bootstrap, Frequencies, Method, Model, Normalization, Params, Periodogram, Plan, Series,
    Solution, device, reference,
};
use scicube_core::{
    Algorithm, Batch, Case, Cost, Device, Finding, Precision, Real, Result, SampleSize, Sweep,
    Variant, Verdict, Watch, unless_all_failed,
};

/// The periodograms of a batch of series, as an [`Algorithm`]. A series that cannot be used has
/// the reason in place of its periodogram. If none can be used, or one has arrays of unequal
/// length, the run fails.
pub struct Lsp;

pub(crate) type Outcomes = Vec<Result<Periodogram, String>>;

fn simulation(size: SampleSize, seed: u64) -> Simulation {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let with_draws = |draws| Params {
        bootstrap: Some(Bootstrap::Seeded { draws, seed: 0 }),
        ..Params::default()
    };
    match size {
        SampleSize::Tiny => {
            sample::ground(rng, &[20], 10, 0.2, (0.05, 0.05, 24), Params::default())
        }
        SampleSize::Small => {
            sample::ground(rng, &[150, 37], 100, 0.2, (0.0, 0.002, 3001), with_draws(3))
        }
        SampleSize::Medium => sample::ground(
            rng,
            &[300],
            2000,
            0.2,
            (1e-4, 1e-4, 240_000),
            Params::default(),
        ),
        SampleSize::Large => Workload::Survey.simulate(seed),
    }
}

fn case_of(simulation: Simulation) -> Case<Lsp> {
    Case::new(simulation.params, simulation.frequencies, simulation.series)
}

impl Algorithm for Lsp {
    const NAME: &'static str = "lsp";
    const SUMMARY: &'static str = "Lomb-Scargle: find periods in unevenly timed measurements";
    const LEAST_PRECISION: Option<(Precision, &str)> = Some((
        Precision::F32,
        "half precision cannot hold the small differences of large sums from which a power is made",
    ));
    const BATCH: Option<Batch<Self>> = Batch::OF_MEMBERS;

    type Params = Params;
    type Setup = Frequencies;
    type Input = Vec<Series>;
    type Output = Outcomes;
    type Plan<F: Real> = Plan<F>;

    scicube_core::compile_here!();

    fn plan<F: Real>(
        device: &Device,
        params: &Params,
        frequencies: &Frequencies,
    ) -> Result<Plan<F>> {
        Plan::new(device, frequencies, params)
    }

    fn run<F: Real>(plan: &mut Plan<F>, series: &Vec<Series>, watch: &Watch) -> Result<Outcomes> {
        for (row, one) in series.iter().enumerate() {
            one.check_lengths().map_err(|error| error.at_row(row))?;
        }
        unless_all_failed(plan.run(series, watch)?)
    }

    fn reference(case: &Case<Self>) -> Result<Outcomes> {
        case.params.check()?;
        let grids = Grids::new(&case.setup)?;
        Ok(case
            .input
            .iter()
            .map(|series| {
                reference::periodogram(series, &grids, &case.params)
                    .map_err(|error| error.to_string())
            })
            .collect())
    }

    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        case_of(simulation(size, seed))
    }

    fn cost(case: &Case<Self>, precision: Precision) -> Cost {
        let grids = Grids::new(&case.setup).ok();
        let job = |series| Job::new(series, grids.as_ref()?, &case.params).ok();
        let jobs = Vec::from_iter(case.input.iter().filter_map(job));
        let spectra = 1 + case.params.bootstrap.as_ref().map_or(0, Bootstrap::draws) as u64;
        Cost::new(
            spectra * jobs.iter().map(|job| job.grid.count() as u64).sum::<u64>(),
            device::peak_bytes(&jobs, &case.params, precision.bytes()),
        )
    }

    fn compare(
        case: &Case<Self>,
        got: &Outcomes,
        want: &Outcomes,
        precision: Precision,
    ) -> Verdict {
        Verdict::each("periodograms", got, want, |got, want| match (got, want) {
            (Ok(got), Ok(want)) => reference::compare(got, want, &case.params, precision),
            (Err(got), Err(want)) if got == want => Verdict::within("nothing", 0.0, 0.0),
            (Err(reason), _) | (_, Err(reason)) => {
                Verdict::failed(format!("only one side refused a series: {reason}"))
            }
        })
    }

    fn quantities(outcomes: &Outcomes) -> Vec<Vec<f64>> {
        let powers = |found: &Periodogram| match found.power.is_empty() {
            true => found.peaks.iter().map(|peak| peak.power).collect(),
            false => found.power.clone(),
        };
        outcomes.iter().flatten().map(powers).collect()
    }

    fn at_tolerance_of(params: &Params, precision: Precision) -> Option<Params> {
        Some(Params {
            stencil_of: Some(precision),
            ..params.clone()
        })
    }

    fn sweeps() -> Vec<Sweep<Self>> {
        fn near_a_signal(case: &mut Case<Lsp>, cycles: f64, ratio: f64) {
            let (series, frequencies) = sample::sinusoid(cycles, ratio);
            (case.params.bootstrap, case.setup, case.input) = (None, frequencies, vec![series]);
        }
        let (size, cycles) = (SampleSize::Small, [1e3, 1e4, 1e5, 1e6, 1e7]);
        vec![
            Sweep::new("cycles in the span", size, cycles, |case, cycles| {
                near_a_signal(case, cycles, 4.0)
            }),
            Sweep::new(
                "amplitude over noise",
                size,
                [1e0, 1e1, 1e2, 1e3, 1e4, 1e5],
                |case, ratio| {
                    near_a_signal(case, 1e3, ratio);
                    // Of all the scales, this one magnifies the error of a nearly perfect fit the most.
                    case.params.normalization = Normalization::Model;
                },
            ),
        ]
    }

    fn findings(size: SampleSize, seed: u64, outcomes: &Outcomes) -> Vec<Finding> {
        let truth = simulation(size, seed);
        let first = outcomes
            .first()
            .and_then(|found| found.as_ref().ok()?.solution.as_ref());
        let Some(Solution { sinusoid, .. }) = first else {
            return Vec::new();
        };
        vec![
            Finding::new(
                "period (d)",
                1.0 / truth.true_frequencies[0],
                sinusoid.period,
            ),
            Finding::new("amplitude (mag)", truth.amplitude, sinusoid.amplitude),
        ]
    }

    fn variants() -> Vec<Variant<Self>> {
        let mut variants = Vec::new();
        for (name, model) in [
            ("1 harmonic", Model::default()),
            ("no floating mean", Model::window()),
            ("2 harmonics", Model::harmonics(2)),
            ("5 harmonics", Model::harmonics(5)),
            ("flexible bands", Model::flexible(1, 1)),
            (
                "a trend",
                Model {
                    trend: Some(1),
                    ..Model::default()
                },
            ),
        ] {
            // With too few steps for a cube, a curve's fine grids lie in memory, as a long one's do.
            for (method, steps) in [
                (Method::Direct, usize::MAX),
                (Method::Nufft, usize::MAX),
                (Method::Nufft, 2500),
            ] {
                let make = move || {
                    let mut case = Self::sample(SampleSize::Small, 0);
                    let Series { time, value, .. } = &case.input[0];
                    case.input[0] = Series::new(time.repeat(8), value.repeat(8), None);
                    case.params = Params {
                        model,
                        method,
                        keep_power: false,
                        ..case.params
                    };
                    case
                };
                variants.push(Variant::new(name, make).with_steps(steps));
            }
        }
        variants.push(Variant::new("samples", || {
            let mut case = Self::sample(SampleSize::Small, 0);
            case.setup = Frequencies::Regular {
                first: 0.0,
                step: 0.002,
                count: 9000,
            };
            case.params.keep_power = false;
            case
        }));
        variants
    }

    fn workloads() -> Vec<Variant<Self>> {
        let million = |curves: usize, points| {
            let params = Params {
                peaks: 1,
                keep_power: curves == 1,
                ..Params::default()
            };
            let rng = &mut fastrand::Rng::with_seed(0);
            let grid = (1e-4, 1e-4, 1_000_000);
            case_of(sample::ground(
                rng,
                &vec![points; curves],
                2000,
                0.2,
                grid,
                params,
            ))
        };
        vec![
            Variant::new("spectrum", move || million(1, 3000)),
            Variant::new("survey", move || million(1000, 165)),
            Variant::new("bootstrap", || case_of(Workload::Bootstrap.simulate(0))),
        ]
    }
}
