//! `lsp-prewhiten`

use super::Modes;
use crate::jobs::Outcomes;
use crate::sample::{self, PULSATIONS};
use crate::{Automatic, Frequencies, Lsp, Params, Plan, Series};
use scicube_core::{
    Algorithm, Batch, Case, Device, Finding, Precision, Real, Result, SampleSize, Watch,
};

/// [`Lsp`] with [`Params::prewhiten`], which is [`Modes::Auto`] unless it is given.
pub struct Prewhiten;

/// The stars, the points of each, and their modes.
fn shape(size: SampleSize) -> (usize, usize, usize) {
    match size {
        SampleSize::Tiny => (1, 60, 1),
        SampleSize::Small => (2, 300, 3),
        SampleSize::Medium => (4, 3000, PULSATIONS.len()),
        SampleSize::Large => (100, 18_000, PULSATIONS.len()),
    }
}

impl Algorithm for Prewhiten {
    const NAME: &'static str = "lsp-prewhiten";
    const SUMMARY: &'static str = "Prewhitening: find and fit all the modes of each series";
    const LEAST_PRECISION: Option<(Precision, &str)> = Lsp::LEAST_PRECISION;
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
        let prewhiten = params.prewhiten.or(Some(Modes::Auto));
        Plan::new(
            device,
            frequencies,
            &Params {
                prewhiten,
                ..params.clone()
            },
        )
    }

    fn run<F: Real>(plan: &mut Plan<F>, series: &Vec<Series>, watch: &Watch) -> Result<Outcomes> {
        Lsp::run(plan, series, watch)
    }

    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let (stars, points, modes) = shape(size);
        let rng = &mut fastrand::Rng::with_seed(seed);
        let params = Params {
            keep_power: false,
            prewhiten: Some(Modes::Auto),
            ..Params::default()
        };
        let stars = (0..stars)
            .map(|_| sample::pulsator(rng, points, modes))
            .collect();
        Case::new(
            params,
            Frequencies::Automatic(Automatic::up_to(24.0)),
            stars,
        )
    }

    fn quantities(outcomes: &Outcomes) -> Vec<Vec<f64>> {
        let stars = || outcomes.iter().flatten().flat_map(|own| &own.prewhitened);
        let modes = || {
            stars()
                .flat_map(|star| &star.modes)
                .map(|mode| &mode.sinusoid)
        };
        vec![
            modes().map(|own| own.frequency).collect(),
            modes().map(|own| own.amplitude).collect(),
        ]
    }

    fn at_tolerance_of(params: &Params, precision: Precision) -> Option<Params> {
        Lsp::at_tolerance_of(params, precision)
    }

    fn findings(size: SampleSize, _: u64, outcomes: &Outcomes) -> Vec<Finding> {
        let first = outcomes
            .first()
            .and_then(|found| found.as_ref().ok()?.prewhitened.as_ref());
        let (found, truth) = (
            first.map_or(&[][..], |first| &first.modes),
            &PULSATIONS[..shape(size).2],
        );
        let mut findings =
            vec![Finding::new("modes", truth.len() as f64, found.len() as f64).within(0.0)];
        for (number, (&(frequency, amplitude), mode)) in (1..).zip(truth.iter().zip(found)) {
            let own = &mode.sinusoid;
            findings.extend([
                Finding::new(
                    format!("frequency {number} (1/d)"),
                    frequency,
                    own.frequency,
                )
                .within(5.0 * own.frequency_error),
                Finding::new(
                    format!("amplitude {number} (mag)"),
                    amplitude,
                    own.amplitude,
                )
                .within(5.0 * own.amplitude_error),
            ]);
        }
        findings
    }
}
