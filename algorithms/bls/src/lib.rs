//! Box least squares (BLS): find periodic dips, such as a planet's transits, in light curves.
//!
//! [`search::search`] does the whole job, from raw fluxes to vetted candidates. [`spectrum`] is
//! the search alone, on a grid of your own:
//!
//! ```
//! use scicube_bls::{Params, sample::Survey, spectrum};
//!
//! # fn main() -> scicube_core::Result<()> {
//! let device = scicube_core::Device::auto()?;
//! let star = Survey::Tess.simulate(1);
//! let found = spectrum::<f32>(&device, &star.curve, &star.grid, &Params::default())?;
//! assert!((found.best().unwrap().period - star.ephemeris.period).abs() < 0.01);
//! # Ok(())
//! # }
//! ```
#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod binned;
mod curve;
pub mod detrend;
pub mod direct;
mod ephemeris;
pub mod grid;
mod kernels;
mod limits;
mod peaks;
mod reference;
pub mod sample;
pub mod search;
mod spectrum;
pub mod vet;
mod window;

pub use curve::LightCurve;
pub use ephemeris::Ephemeris;
pub use grid::Grid;
pub use peaks::{Alias, Peak};
pub use spectrum::{Fit, Spectrum, spectra, spectrum};

use sample::{Simulation, Survey};
use scicube_core::{
    Algorithm, Case, Cost, Device, Error, Finding, Precision, Real, Result, SampleSize, Verdict,
    Watch,
};
use serde::{Deserialize, Serialize};

/// How boxes are placed and summed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// Phase bins on a closed ring, so that a box can lie anywhere.
    #[default]
    Exact,
    /// astropy's `method="fast"`: the same bins, but a long box cannot cross phase 0.
    Astropy,
    /// No bins: every point is tested against every box, as in astropy's `method="slow"`.
    Direct,
    /// The quickest fold for the data. It may move a box's edges by an eighth of a bin; the
    /// periods within 5% of the highest power are then redone as `Exact`.
    Fast,
}

/// What the best box maximises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Objective {
    /// The depth over its error; its square is the gain in χ².
    #[default]
    Snr,
    /// [`Fit::log_likelihood`], astropy's default.
    Likelihood,
}

/// The options of a spectrum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Params {
    /// [`Method::Exact`] by default.
    pub method: Method,
    /// [`Objective::Snr`] by default.
    pub objective: Objective,
    /// The steps in phase within the shortest duration; 10 by default.
    pub oversample: usize,
}

impl Default for Params {
    fn default() -> Self {
        Self::new(Method::default())
    }
}

impl Params {
    /// The defaults, with this method.
    pub fn new(method: Method) -> Self {
        Self {
            method,
            objective: Objective::default(),
            oversample: 10,
        }
    }

    fn check(&self) -> Result<()> {
        match self.oversample {
            0 => Err(Error::input("the oversample must be 1 or more")),
            _ => Ok(()),
        }
    }
}

/// The spectra of a batch of light curves on one grid, as an [`Algorithm`].
pub struct Bls;

/// [`Bls`]'s checked options and grid.
pub struct Plan {
    device: Device,
    params: Params,
    grid: Grid,
}

fn simulations(size: SampleSize, seed: u64) -> Vec<Simulation> {
    let seeds = |count: u64| (0..count).map(move |k| seed.wrapping_mul(count).wrapping_add(k));
    match size {
        SampleSize::Tiny => vec![sample::short(60, 12, seed)],
        SampleSize::Small => seeds(2)
            .zip([301, 6000])
            .map(|(seed, points)| sample::short(points, 400, seed))
            .collect(),
        SampleSize::Medium => vec![Survey::Tess.simulate(seed)],
        SampleSize::Large => seeds(32).map(|seed| Survey::Tess.simulate(seed)).collect(),
    }
}

impl Algorithm for Bls {
    const NAME: &'static str = "bls";
    const SUMMARY: &'static str = "Box least squares: find transits in light curves";
    const LEAST_PRECISION: Option<(Precision, &str)> = Some((
        Precision::F32,
        "half precision cannot place a point within a transit, whose phase needs five digits or more",
    ));

    type Params = Params;
    type Setup = Grid;
    type Input = Vec<LightCurve>;
    type Output = Vec<Spectrum>;
    type Plan<F: Real> = Plan;

    fn plan<F: Real>(device: &Device, params: &Params, grid: &Grid) -> Result<Plan> {
        Self::require::<F>(device)?;
        params.check()?;
        grid.check()?;
        Ok(Plan {
            device: device.clone(),
            params: params.clone(),
            grid: grid.clone(),
        })
    }

    fn run<F: Real>(
        plan: &mut Plan,
        curves: &Vec<LightCurve>,
        watch: &Watch,
    ) -> Result<Vec<Spectrum>> {
        let problems: Vec<_> = curves.iter().map(|curve| (curve, &plan.grid)).collect();
        spectra::<F>(&plan.device, &problems, &plan.params, watch)
    }

    fn reference(case: &Case<Self>) -> Result<Vec<Spectrum>> {
        case.input
            .iter()
            .map(|curve| reference::spectrum(curve, &case.setup, &case.params))
            .collect()
    }

    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let simulations = simulations(size, seed);
        let setup = simulations[0].grid.clone();
        Case {
            params: Params::default(),
            setup,
            input: simulations
                .into_iter()
                .map(|simulation| simulation.curve)
                .collect(),
        }
    }

    fn cost(case: &Case<Self>, precision: Precision) -> Cost {
        let points: usize = case.input.iter().map(LightCurve::len).sum();
        let peak_bytes = binned::peak_bytes(&case.input, &case.setup, &case.params, precision);
        Cost::new(points as u64 * case.setup.periods.len() as u64, peak_bytes)
    }

    fn compare(
        case: &Case<Self>,
        got: &Vec<Spectrum>,
        want: &Vec<Spectrum>,
        precision: Precision,
    ) -> Verdict {
        Verdict::each("spectra", got, want, |got, want| {
            match got.fits.len() == want.fits.len() {
                true => reference::compare(got, want, case.params.method, precision),
                false => Verdict::failed("a spectrum has another length"),
            }
        })
    }

    fn findings(size: SampleSize, seed: u64, spectra: &Vec<Spectrum>) -> Vec<Finding> {
        let truth = &simulations(size, seed)[0];
        let Some(best) = spectra.first().and_then(Spectrum::best) else {
            return Vec::new();
        };
        let since_start = |time: f64| time - truth.curve.time[0];
        vec![
            Finding::new("period (d)", truth.ephemeris.period, best.period),
            Finding::new(
                "first transit (d)",
                since_start(truth.ephemeris.transit_time),
                since_start(best.transit_time),
            ),
            Finding::new("duration (d)", truth.ephemeris.duration, best.duration),
            Finding::new("depth (ppm)", 1e6 * truth.depth, 1e6 * best.depth),
        ]
    }
}
