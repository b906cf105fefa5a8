//! Lomb-Scargle periodograms: find periods in unevenly timed measurements, and the chance that
//! noise made them.
//!
//! [`periodogram`] takes one series, and a [`Plan`] any number.
//!
//! ```
//! use scicube_lsp::{Automatic, Frequencies, Params, Series, periodogram};
//!
//! # fn main() -> scicube_core::Result<()> {
//! let time: Vec<f64> = (0..200).map(|k| f64::from(k).powf(1.1)).collect();
//! let value = time.iter().map(|t| (std::f64::consts::TAU * t / 2.5).sin()).collect();
//! let device = scicube_core::Device::auto()?;
//! let frequencies = Frequencies::Automatic(Automatic::up_to(3.0));
//! let found = periodogram::<f32>(&device, &Series::new(time, value, None), &frequencies, &Params::default())?;
//! assert!((found.peaks[0].period - 2.5).abs() < 0.01);
//! # Ok(())
//! # }
//! ```
#![deny(missing_docs)]
#![forbid(unsafe_code)]

pub mod culsp;
mod device;
mod draws;
mod false_alarm;
mod fit;
mod grid;
mod kernels;
mod limits;
mod params;
mod peaks;
mod plan;
mod reference;
pub mod sample;
mod series;

pub use false_alarm::{FalseAlarm, Formula, Maxima};
pub use fit::{Fit, Wave, fit};
pub use grid::{Automatic, Frequencies, Grid};
pub use params::{Bootstrap, Method, Model, Normalization, Params};
pub use peaks::Peak;
pub use plan::{Periodogram, Plan, periodogram};
pub use series::Series;

use grid::Grids;
use sample::{Simulation, Workload};
use scicube_core::{
    Algorithm, Case, Cost, Device, Error, Finding, Precision, Real, Result, SampleSize, Verdict,
    Watch,
};

/// The periodograms of a batch of series, as an [`Algorithm`]. A series that cannot be used has
/// the reason in place of its periodogram. If none can be used, or one has arrays of unequal
/// length, the run fails.
pub struct Lsp;

type Outcomes = Vec<Result<Periodogram, String>>;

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

impl Algorithm for Lsp {
    const NAME: &'static str = "lsp";
    const SUMMARY: &'static str = "Lomb-Scargle: find periods in unevenly timed measurements";
    const LEAST_PRECISION: Option<(Precision, &str)> = Some((
        Precision::F32,
        "half precision cannot hold the small differences of large sums from which a power is made",
    ));

    type Params = Params;
    type Setup = Frequencies;
    type Input = Vec<Series>;
    type Output = Outcomes;
    type Plan<F: Real> = Plan<F>;

    fn plan<F: Real>(
        device: &Device,
        params: &Params,
        frequencies: &Frequencies,
    ) -> Result<Plan<F>> {
        Plan::new(device, frequencies, params)
    }

    fn run<F: Real>(plan: &mut Plan<F>, series: &Vec<Series>, watch: &Watch) -> Result<Outcomes> {
        let about = |number, error: &Error| {
            Error::input(format!("series {number}, counting from 0: {error}"))
        };
        for (number, one) in series.iter().enumerate() {
            one.check_lengths().map_err(|error| about(number, &error))?;
        }
        let outcomes = plan.run(series, watch)?;
        if let Some(Err(first)) = outcomes
            .first()
            .filter(|_| outcomes.iter().all(Result::is_err))
        {
            return Err(about(0, first));
        }
        Ok(outcomes
            .into_iter()
            .map(|outcome| outcome.map_err(|error| error.to_string()))
            .collect())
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
        let Simulation {
            series,
            frequencies,
            params,
            ..
        } = simulation(size, seed);
        Case {
            params,
            setup: frequencies,
            input: series,
        }
    }

    fn cost(case: &Case<Self>, precision: Precision) -> Cost {
        let grids = Grids::new(&case.setup).ok();
        let job = |series| plan::Job::new(series, grids.as_ref()?, &case.params).ok();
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

    fn findings(size: SampleSize, seed: u64, outcomes: &Outcomes) -> Vec<Finding> {
        let truth = simulation(size, seed);
        let Some(Ok(found)) = outcomes.first() else {
            return Vec::new();
        };
        vec![
            Finding::new(
                "period (d)",
                1.0 / truth.true_frequencies[0],
                1.0 / found.peaks[0].refined_frequency,
            ),
            Finding::new(
                "amplitude (mag)",
                truth.amplitude,
                found.fit.waves[0].amplitude,
            ),
        ]
    }
}
