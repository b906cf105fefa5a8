//! `match`

use crate::{
    Binary, Complex64, Match, Noise, Params, Plan, Waveforms, engine, grid, limits, reference,
    sample,
};
use scicube_core::{
    Algorithm, Case, Cost, Device, Finding, Precision, Real, Result, SampleSize, Sweep, Variant,
    Verdict, Watch,
};
use std::f64::consts::TAU;

/// The seconds by which a sample's signals are late, times their number from 1.
const SAMPLE_DELAY: f64 = 0.0123;

/// The matches of all pairs of two sets, as an [`Algorithm`].
pub struct TemplateMatch;

impl Algorithm for TemplateMatch {
    const NAME: &'static str = "match";
    const SUMMARY: &'static str =
        "Template match: overlaps of gravitational waveforms, at their best delay and phase";
    const LEAST_PRECISION: Option<(Precision, &str)> = Some((
        Precision::F32,
        "half precision cannot hold a phase of thousands of radians, or tell a match of 0.9700 from 0.9705",
    ));

    type Params = Params;
    type Setup = Noise;
    type Input = [Waveforms; 2];
    type Output = Vec<Vec<Match>>;
    type Plan<F: Real> = Plan<F>;

    scicube_core::compile_here!();

    fn plan<F: Real>(device: &Device, params: &Params, noise: &Noise) -> Result<Plan<F>> {
        Plan::new(device, noise, params)
    }

    fn run<F: Real>(
        plan: &mut Plan<F>,
        [first, second]: &[Waveforms; 2],
        watch: &Watch,
    ) -> Result<Vec<Vec<Match>>> {
        plan.pairs(first, second, watch)
    }

    fn reference(case: &Case<Self>) -> Result<Vec<Vec<Match>>> {
        let grid = grid::Grid::new(&case.setup, &case.params)?;
        case.input
            .iter()
            .try_for_each(|set| engine::WaveformSet::new(&grid, set, "waveform").map(drop))?;
        let [first, second] = case
            .input
            .each_ref()
            .map(|set| reference::whitened(&grid, set));
        (first.iter().enumerate())
            .map(|(row, a)| {
                (second.iter().enumerate())
                    .filter(|own| !case.params.rowwise || own.0 == row)
                    .map(|own| own.1)
                    .map(|b| reference::best(a, b, grid.delta_f, case.params.maximum))
                    .collect()
            })
            .collect()
    }

    /// Black holes against the same ones as arrays, each later than the last; for the largest size, neutron stars.
    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let (count, params, setup) = match size {
            SampleSize::Tiny => (1, Params::new(32.0, 256.0, 4.0), Noise::white()),
            SampleSize::Small => (3, Params::new(30.0, 600.0, 0.5), Noise::aligo_o4()),
            SampleSize::Medium => (12, Params::new(30.0, 1024.0, 0.25), Noise::aligo_o4()),
            SampleSize::Large => {
                let input =
                    [seed, !seed].map(|seed| Waveforms::Binaries(sample::neutron_stars(256, seed)));
                return Case {
                    params: Params::new(30.0, 1024.0, 1.0 / 64.0),
                    setup: Noise::aligo_o4(),
                    input,
                };
            }
        };
        let templates = Waveforms::Binaries(sample::black_holes(count, seed));
        let mut rows = grid::Grid::new(&Noise::white(), &params)
            .map(|grid| reference::whitened(&grid, &templates))
            .unwrap_or_default();
        for (number, row) in (1u32..).zip(&mut rows) {
            (0u32..).zip(row).for_each(|(bin, value)| {
                *value *=
                    Complex64::cis(-TAU * f64::from(bin * number) * params.delta_f * SAMPLE_DELAY)
            });
        }
        Case {
            params,
            setup,
            input: [
                templates,
                Waveforms::Spectra {
                    delta_f: params.delta_f,
                    rows,
                },
            ],
        }
    }

    fn cost(case: &Case<Self>, precision: Precision) -> Cost {
        let bins = ((case.params.f_high - case.params.f_low) / case.params.delta_f) as usize;
        let sides = case.input.each_ref().map(Waveforms::len);
        Cost::new(
            (sides[0] * sides[1]) as u64,
            engine::peak_bytes(bins.min(limits::MOST_BINS), sides, precision.bytes()),
        )
    }

    fn compare(
        _: &Case<Self>,
        got: &Vec<Vec<Match>>,
        want: &Vec<Vec<Match>>,
        precision: Precision,
    ) -> Verdict {
        let tolerance = reference::tolerance(precision);
        Verdict::each("matches", &got.concat(), &want.concat(), |got, want| {
            Verdict::within("a match", (got.value - want.value).abs(), tolerance)
        })
    }

    fn quantities(matches: &Vec<Vec<Match>>) -> Vec<Vec<f64>> {
        vec![matches.iter().flatten().map(|own| own.value).collect()]
    }

    fn sweeps() -> Vec<Sweep<Self>> {
        // Neutron stars, from the frequency at which they have so long to go.
        let lengthen = |case: &mut Case<Self>, seconds: f64| {
            let first = sample::neutron_stars(1, 0)[0];
            let f_low = 30.0 * (first.duration(30.0) / seconds).powf(0.375);
            // A change of mass that costs a few radians.
            let heavier = 1.0 + 2.0 / (seconds * f_low);
            let second = Binary {
                masses: first.masses.map(|mass| mass * heavier),
                ..first
            };
            case.params = Params::new(f_low, 512.0, 1.0 / seconds);
            case.setup = Noise::white();
            case.input = [first, second].map(|own| Waveforms::Binaries(vec![own]));
        };
        let seconds = [2.0, 8.0, 32.0, 128.0, 512.0, 2048.0];
        vec![Sweep::new(
            "signal's length (s)",
            SampleSize::Small,
            seconds,
            lengthen,
        )]
    }

    fn findings(size: SampleSize, _: u64, matches: &Vec<Vec<Match>>) -> Vec<Finding> {
        let own = |number: usize| {
            let found = matches[number][number];
            // The largest sample's signals are not its templates.
            let known = if size == SampleSize::Large {
                f64::NAN
            } else {
                1.0
            };
            [
                Finding::new(
                    format!("signal {number}: match with its template"),
                    known,
                    found.value,
                ),
                Finding::new(
                    format!("signal {number}: delay (ms)"),
                    known * 1e3 * SAMPLE_DELAY * (number + 1) as f64,
                    1e3 * found.delay,
                ),
            ]
        };
        (0..matches.len().min(2)).flat_map(own).collect()
    }

    fn workloads() -> Vec<Variant<Self>> {
        let params = Params::new(30.0, 1024.0, 1.0 / 64.0);
        let binaries = |seed| Waveforms::Binaries(sample::neutron_stars(48, seed));
        let spectra = move |seed| Waveforms::Spectra {
            delta_f: params.delta_f,
            rows: grid::Grid::new(&Noise::white(), &params)
                .map(|grid| reference::whitened(&grid, &binaries(seed)))
                .unwrap_or_default(),
        };
        let case = move |input| Case::new(params, Noise::aligo_o4(), input);
        vec![
            Variant::new("arrays", move || case([0, 1].map(spectra))),
            Variant::new("parameters", move || case([0, 1].map(binaries))),
        ]
    }
}
