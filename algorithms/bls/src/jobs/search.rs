//! `bls-search`

use crate::grid::central_duration;
use crate::sample::{self, Simulation};
use crate::search::{Options, Report, Star, search};
use crate::{Bls, Grid, Params, binned};
use scicube_core::{
    Algorithm, Batch, Case, Cost, Device, Finding, Precision, Real, Result, SampleSize, Variant,
    Verdict, Watch, unless_all_failed,
};

/// The whole search of a batch of stars, as an [`Algorithm`]. A star that cannot be searched has
/// the reason in place of its report; if none can be, the run fails. It is judged by the planets
/// put into its samples.
pub struct BlsSearch;

type Reports = Vec<Result<Report, String>>;

fn simulations(size: SampleSize, seed: u64) -> Vec<Simulation> {
    match size {
        SampleSize::Tiny => vec![sample::short(300, 1, seed)],
        SampleSize::Small => vec![sample::short(600, 1, seed), sample::short(900, 1, !seed)],
        _ => super::spectrum::simulations(size, seed),
    }
}

impl Algorithm for BlsSearch {
    const NAME: &'static str = "bls-search";
    const SUMMARY: &'static str = "Clean and detrend light curves, then find, vet and fit transits";
    const LEAST_PRECISION: Option<(Precision, &str)> = Bls::LEAST_PRECISION;
    const BATCH: Option<Batch<Self>> = Batch::OF_MEMBERS;

    type Params = Options;
    type Setup = ();
    type Input = Vec<Star>;
    type Output = Reports;
    type Plan<F: Real> = (Device, Options);

    scicube_core::compile_here!();

    fn plan<F: Real>(device: &Device, options: &Options, (): &()) -> Result<Self::Plan<F>> {
        options.check().map(|()| (device.clone(), options.clone()))
    }

    fn run<F: Real>(plan: &mut Self::Plan<F>, stars: &Vec<Star>, watch: &Watch) -> Result<Reports> {
        unless_all_failed(search::<F>(&plan.0, stars, &plan.1, watch)?)
    }

    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let stars = simulations(size, seed).into_iter();
        let options = Options {
            min_period: Some(if size == SampleSize::Medium { 3.0 } else { 2.0 }),
            max_period: (size != SampleSize::Large).then_some(4.5),
            ..Options::default()
        };
        Case::new(
            options,
            (),
            stars.map(|star| Star::new(vec![star.curve])).collect(),
        )
    }

    fn cost(Case { params, input, .. }: &Case<Self>, precision: Precision) -> Cost {
        let parts = Vec::from_iter(input.iter().flat_map(|star| star.parts.clone()));
        let (mut items, mut peak_bytes) = (0, 0);
        for star in input {
            let periods = star.rough_periods(params);
            if periods.is_empty() {
                continue;
            }
            items += (star.points() * periods.len() * params.planets) as u64;
            let shortest = periods.iter().copied().fold(f64::MAX, f64::min);
            let usual =
                vec![0.25 * central_duration(shortest, params.density_of(star).unwrap_or(1.0))];
            let grid = Grid::new(periods, params.durations.clone().unwrap_or(usual));
            peak_bytes =
                binned::peak_bytes(&parts, &grid, &Params::default(), precision).max(peak_bytes);
        }
        Cost::new(items, peak_bytes)
    }

    fn compare(_: &Case<Self>, got: &Reports, want: &Reports, _: Precision) -> Verdict {
        let periods = |reports: &Reports| {
            let candidates = reports
                .iter()
                .flatten()
                .flat_map(|report| &report.candidates);
            Vec::from_iter(candidates.map(|candidate| candidate.period))
        };
        Verdict::close("a period", &periods(got), &periods(want), 1e-4)
    }

    fn quantities(reports: &Reports) -> Vec<Vec<f64>> {
        let candidates = || {
            reports
                .iter()
                .flatten()
                .flat_map(|report| &report.candidates)
        };
        let each = |quantity: usize| {
            Vec::from_iter(candidates().map(|own| [own.period, own.depth, own.snr][quantity]))
        };
        (0..3).map(each).collect()
    }

    fn findings(size: SampleSize, seed: u64, reports: &Reports) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (star, report) in simulations(size, seed).iter().zip(reports) {
            let found = report.iter().flat_map(|report| &report.candidates).next();
            let [period, depth] = found.map_or([f64::NAN; 2], |own| [own.period, own.depth]);
            let truth = star.ephemeris;
            findings.extend([
                Finding::new("period (d)", truth.period, period).within(0.1 * truth.duration),
                Finding::new("depth (ppm)", 1e6 * star.depth, 1e6 * depth).within(3e5 * star.depth),
            ]);
        }
        findings
    }

    fn variants() -> Vec<Variant<Self>> {
        let with = |window, keep_details| {
            let mut case = Self::sample(SampleSize::Tiny, 0);
            (case.params.window, case.params.keep_details) = (window, keep_details);
            case
        };
        vec![
            Variant::new("spline and model", move || with(None, true)),
            Variant::new("biweight", move || with(Some(0.75), false)),
        ]
    }
}
