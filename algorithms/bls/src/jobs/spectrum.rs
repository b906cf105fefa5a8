//! `bls`

use crate::sample::{self, Simulation, Survey};
use crate::{Grid, LightCurve, Method, Objective, Params, Spectrum, binned, reference, spectra};
use scicube_core::{
    Algorithm, Batch, Case, Cost, Device, Finding, Precision, Real, Result, SampleSize, Sweep,
    Variant, Verdict, Watch,
};

/// The spectra of a batch of light curves on one grid, as an [`Algorithm`].
pub struct Bls;

/// [`Bls`]'s checked options and grid.
pub struct Plan {
    device: Device,
    params: Params,
    grid: Grid,
}

pub(super) fn simulations(size: SampleSize, seed: u64) -> Vec<Simulation> {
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
    const BATCH: Option<Batch<Self>> = Batch::OF_MEMBERS;

    type Params = Params;
    type Setup = Grid;
    type Input = Vec<LightCurve>;
    type Output = Vec<Spectrum>;
    type Plan<F: Real> = Plan;

    scicube_core::compile_here!();

    fn plan<F: Real>(device: &Device, params: &Params, grid: &Grid) -> Result<Plan> {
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

    fn quantities(spectra: &Vec<Spectrum>) -> Vec<Vec<f64>> {
        let powers = |spectrum: &Spectrum| spectrum.fits.iter().map(|fit| fit.power).collect();
        spectra.iter().map(powers).collect()
    }

    fn sweeps() -> Vec<Sweep<Self>> {
        let lengthen = |case: &mut Case<Self>, cycles| {
            let star = sample::long(cycles);
            (case.setup, case.input) = (star.grid, vec![star.curve]);
        };
        let cycles = [1e1, 1e2, 1e3, 1e4, 1e5, 1e6];
        vec![Sweep::new(
            "cycles in the span",
            SampleSize::Small,
            cycles,
            lengthen,
        )]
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

    fn variants() -> Vec<Variant<Self>> {
        let mut variants = Vec::new();
        for method in [Method::Exact, Method::Fast, Method::Direct] {
            for objective in [Objective::Snr, Objective::Likelihood] {
                // Which fold is quickest depends on the points in a bin.
                for (points, oversample) in [(301, 10), (6000, 10), (6000, 3)] {
                    let name = format!("{method:?} {objective:?}").to_lowercase();
                    variants.push(Variant::new(name, move || {
                        let periods = if method == Method::Direct { 2 } else { 400 };
                        let star = sample::short(points, periods, 0);
                        let params = Params {
                            method,
                            objective,
                            oversample,
                        };
                        Case::new(params, star.grid, vec![star.curve])
                    }));
                }
            }
        }
        variants
    }

    fn workloads() -> Vec<Variant<Self>> {
        let thinned = |survey: Survey, points, periods, range| {
            let star = survey.simulate(0).thinned(points, periods, range);
            Case::new(Params::new(Method::Fast), star.grid, vec![star.curve])
        };
        vec![
            Variant::new("exact", || Self::sample(SampleSize::Medium, 0)),
            Variant::new("short", move || {
                thinned(Survey::Tess, 10_000, 5000, [0.5, 13.5])
            }),
            Variant::new("long", move || {
                thinned(Survey::Kepler, 65_000, 130_000, [2.0, 100.0])
            }),
        ]
    }
}
