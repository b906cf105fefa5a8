//! `match-verify`

use crate::grid::Grid;
use crate::screen::{self, CoarseWaveform};
use crate::{
    Approximant, Fit, Noise, Params, Plan, TemplateMatch, Waveforms, engine, limits, reference,
    sample,
};
use scicube_core::{
    Algorithm, Batch, Case, Cost, Device, Finding, Members, Precision, Real, Result, SampleSize,
    Variant, Verdict, Watch,
};
use serde::{Deserialize, Serialize};

/// Each signal's fitting factor in a bank, as an [`Algorithm`].
pub struct Verify;

/// What signals are tried against.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BankInNoise {
    /// The templates.
    pub bank: Waveforms,
    /// The detector's noise.
    pub noise: Noise,
}

/// [`Verify`]'s bank on a device.
pub struct BankPlan<F: Real> {
    plan: Plan<F>,
    bank: Waveforms,
    coarse: Option<Vec<CoarseWaveform>>,
}

fn case(params: Params, bank: Vec<crate::Binary>, signals: Vec<crate::Binary>) -> Case<Verify> {
    let setup = BankInNoise {
        bank: Waveforms::Binaries(bank),
        noise: Noise::aligo_o4(),
    };
    Case::new(params, setup, Waveforms::Binaries(signals))
}

impl Members for Waveforms {
    fn count(&self) -> usize {
        self.len()
    }

    fn select(&self, members: std::ops::Range<usize>) -> Self {
        self.part(members)
    }
}

impl Algorithm for Verify {
    const NAME: &'static str = "match-verify";
    const SUMMARY: &'static str = "The fitting factor of each signal in a bank";
    const LEAST_PRECISION: Option<(Precision, &str)> = TemplateMatch::LEAST_PRECISION;
    const BATCH: Option<Batch<Self>> = Batch::OF_MEMBERS;

    type Params = Params;
    type Setup = BankInNoise;
    type Input = Waveforms;
    type Output = Vec<Fit>;
    type Plan<F: Real> = BankPlan<F>;

    scicube_core::compile_here!();

    fn plan<F: Real>(device: &Device, params: &Params, setup: &BankInNoise) -> Result<BankPlan<F>> {
        Ok(BankPlan {
            plan: Plan::new(device, &setup.noise, params)?,
            bank: setup.bank.clone(),
            coarse: None,
        })
    }

    fn run<F: Real>(own: &mut BankPlan<F>, signals: &Waveforms, watch: &Watch) -> Result<Vec<Fit>> {
        own.plan
            .fitting_factors_with(&mut own.coarse, signals, &own.bank, watch)
    }

    /// It leaves σ out.
    fn reference(
        Case {
            params,
            setup,
            input,
        }: &Case<Self>,
    ) -> Result<Vec<Fit>> {
        let grid = Grid::new(&setup.noise, params)?;
        let bank = reference::whitened(&grid, &setup.bank);
        let fit = |signal: &Vec<_>| {
            let mut fit = Fit::default();
            for (place, template) in bank.iter().enumerate() {
                let value = reference::best(template, signal, grid.delta_f, params.maximum)?.value;
                if value > fit.fitting_factor {
                    fit.fitting_factor = value;
                    fit.template = Some(place);
                }
            }
            Ok(fit)
        };
        reference::whitened(&grid, input).iter().map(fit).collect()
    }

    /// Black holes, the first of which is one of the templates.
    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let (templates, signals, params) = match size {
            SampleSize::Tiny => (2, 2, Params::new(32.0, 256.0, 2.0)),
            SampleSize::Small => (20, 2, Params::new(30.0, 256.0, 0.5)),
            SampleSize::Medium => (60, 6, Params::new(30.0, 512.0, 0.5)),
            SampleSize::Large => (2500, 1000, Params::new(30.0, 1024.0, 0.25)),
        };
        let bank = sample::black_holes(templates, u64::MAX);
        let mut signals = sample::black_holes(signals, seed);
        signals[0] = bank[1];
        case(params, bank, signals)
    }

    fn cost(
        Case {
            params,
            setup,
            input,
        }: &Case<Self>,
        precision: Precision,
    ) -> Cost {
        let bins = ((params.f_high - params.f_low) / params.delta_f) as usize;
        let sides = [setup.bank.len(), input.len()];
        let bytes = engine::peak_bytes(bins.min(limits::MOST_BINS), sides, precision.bytes());
        Cost::new(
            (sides[0] * sides[1]) as u64,
            bytes + screen::peak_bytes(sides[0], sides[1]),
        )
    }

    fn compare(_: &Case<Self>, got: &Vec<Fit>, want: &Vec<Fit>, precision: Precision) -> Verdict {
        Verdict::each("fits", got, want, |got, want| {
            let error = (got.fitting_factor - want.fitting_factor).abs();
            Verdict::within("a fitting factor", error, reference::tolerance(precision))
        })
    }

    fn quantities(fits: &Vec<Fit>) -> Vec<Vec<f64>> {
        vec![fits.iter().map(|fit| fit.fitting_factor).collect()]
    }

    fn findings(_: SampleSize, _: u64, fits: &Vec<Fit>) -> Vec<Finding> {
        let template = fits[0].template.map_or(f64::NAN, |row| row as f64);
        vec![
            Finding::new("the template that signal 0 is", 1.0, template),
            Finding::new("its fitting factor", 1.0, fits[0].fitting_factor),
        ]
    }

    fn variants() -> Vec<Variant<Self>> {
        let mut variants = Vec::new();
        for (name, bank) in [
            ("TaylorF2", sample::neutron_stars(2, 0)),
            ("IMRPhenomD", sample::black_holes(40, 0)),
        ] {
            for exhaustive in [false, true] {
                let params = Params {
                    exhaustive,
                    ..Params::new(30.0, 1024.0, 0.25)
                };
                let bank = bank.clone();
                variants.push(Variant::new(name, move || {
                    case(params, bank.clone(), bank[..2].to_vec())
                }));
            }
        }
        variants.push(Variant::new("arrays and IMRPhenomXAS", || {
            let (params, mut bank) = (Params::new(30.0, 1024.0, 0.25), sample::black_holes(40, 0));
            (bank.iter_mut()).for_each(|own| own.approximant = Approximant::ImrPhenomXas);
            let mut case = case(params, bank.clone(), bank[..2].to_vec());
            let rows = Grid::new(&Noise::white(), &params)
                .map(|grid| reference::whitened(&grid, &case.input));
            case.input = Waveforms::Spectra {
                delta_f: params.delta_f,
                rows: rows.unwrap_or_default(),
            };
            case
        }));
        variants
    }

    fn workloads() -> Vec<Variant<Self>> {
        vec![Variant::new("large", || Self::sample(SampleSize::Large, 0))]
    }
}
