//! The problems that the targets for an H100 refer to. Each is timed warm, from arrays on the host
//! to its result on the host, and one number of that result is checked.

use crate::Options;
use fastrand::Rng;
use scicube::prelude::*;
use scicube::reduce::{self, Rows};
use scicube::{
    Algorithm, Case, DeviceKind, Error, Result, bls, formats, lsp, matching, mie, ot,
    with_precision,
};
use serde_json::{Value, json};
use std::f64::consts::TAU;
use std::time::Instant;

/// Each workload, and its target in seconds for an H100 in f32; two are measured against CuPy instead.
pub const TARGETS: [(&str, Option<f64>); 8] = [
    ("bls-short", Some(1e-3)),
    ("bls-long", Some(15e-3)),
    ("lsp-spectrum", Some(1.5e-3)),
    ("lsp-survey", Some(0.3)),
    ("match-arrays", None),
    ("ot", Some(0.25)),
    ("mie", Some(0.05)),
    ("sum", None),
];
/// Warm runs go on for this many seconds, or this many runs.
const PATIENCE: f64 = 1.0;
const MOST_RUNS: usize = 100;
/// A first run of this many seconds on a CPU is mostly work, not compilation, and is not repeated.
const LONG_ON_CPU: f64 = 5.0;

pub fn time(name: &str, device: &Device, precision: Precision, options: &Options) -> Result<Value> {
    let bench = Bench { device, options };
    let mut figures = json!({ "name": name, "device": device.to_string(), "precision": precision });
    let measured = match device.require(precision) {
        Err(refusal) => json!({ "passed": true, "refused": true, "reason": refusal.to_string() }),
        Ok(()) => with_precision!(precision, F for bls::Bls => bench.named::<F>(name))?,
    };
    for (key, value) in measured.as_object().into_iter().flatten() {
        figures[key] = value.clone();
    }
    if precision == Precision::F32 && !options.quick {
        figures["h100_target_seconds"] = TARGETS
            .iter()
            .find(|(own, _)| *own == name)
            .and_then(|own| own.1)
            .into();
    }
    Ok(figures)
}

struct Bench<'a> {
    device: &'a Device,
    options: &'a Options,
}

fn cpu() -> Result<Device> {
    Device::open("cpu".parse()?)
}

/// values[i] = (i mod 1000) / 1000
#[cube(launch)]
fn fill<F: Real>(items: Items, values: &mut Buffer<F>) {
    for i in items.start()..items.end() {
        values[i] = F::cast_from(i % 1000) / F::from_int(1000);
    }
}

impl Bench<'_> {
    fn size(&self, full: usize, quick: usize) -> usize {
        if self.options.quick { quick } else { full }
    }

    /// Times `run`, and checks that the `answer` in its result is within a relative `tolerance` of the one expected.
    fn measure<T>(
        &self,
        problem: String,
        mut run: impl FnMut() -> Result<T>,
        answer: impl Fn(&T) -> f64,
        (expected, tolerance): (f64, f64),
    ) -> Result<Value> {
        let mut timed = || {
            let start = Instant::now();
            let result = run()?;
            Ok::<_, Error>((start.elapsed().as_secs_f64(), answer(&result)))
        };
        let first = timed()?;
        let is_warm = self.device.kind() != DeviceKind::Cpu || first.0 < LONG_ON_CPU;
        let mut runs = vec![if is_warm { timed()? } else { first }];
        while runs.len() < MOST_RUNS && runs.iter().map(|run| run.0).sum::<f64>() < PATIENCE {
            runs.push(timed()?);
        }
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (seconds, answer) = runs[runs.len() / 2];
        let passed = runs
            .iter()
            .all(|run| (run.1 / expected - 1.0).abs() <= tolerance);
        Ok(json!({
            "problem": problem, "seconds": seconds, "warm": is_warm, "first_seconds": first.0,
            "runs": runs.len(), "answer": answer, "expected": expected, "passed": passed,
        }))
    }

    fn named<F: Real>(&self, name: &str) -> Result<Value> {
        use bls::sample::Survey;
        match name {
            "bls-short" => self.transits::<F>(Survey::Tess, 10_000, 5000, [0.5, 13.5]),
            "bls-long" => self.transits::<F>(
                Survey::Kepler,
                65_000,
                self.size(130_000, 1000),
                [2.0, 100.0],
            ),
            "lsp-spectrum" => self.periodograms::<F>(1, 3000),
            "lsp-survey" => self.periodograms::<F>(self.size(1000, 4), 165),
            "match-arrays" => self.matches::<F>(),
            "ot" => self.sensors::<F>(),
            "mie" => self.cluster::<F>(),
            "sum" => self.sum::<F>(),
            _ => Err(Error::input(format!("there is no workload `{name}`"))),
        }
    }

    fn case<A: Algorithm, F: Real>(
        &self,
        problem: String,
        case: &Case<A>,
        answer: impl Fn(&A::Output) -> f64,
        expected: (f64, f64),
    ) -> Result<Value> {
        let mut plan = case.plan::<F>(self.device)?;
        self.measure(
            problem,
            || A::run(&mut plan, &case.input, &Watch::default()),
            answer,
            expected,
        )
    }

    /// The answer is the period.
    fn transits<F: Real>(
        &self,
        survey: bls::sample::Survey,
        points: usize,
        count: usize,
        range: [f64; 2],
    ) -> Result<Value> {
        let star = survey.simulate(0);
        let (len, truth) = (star.curve.time.len(), star.ephemeris.period);
        let points = points.min(len);
        let thin = |values: &Vec<f64>| {
            Vec::from_iter((0..points).map(|point| values[point * len / points]))
        };
        let curve = bls::LightCurve::new(
            thin(&star.curve.time),
            thin(&star.curve.flux),
            star.curve.error.as_ref().map(thin),
        );
        // Even in the cube root of the frequency, and shifted to hold the true period.
        let [high, low, own] = [range[0], range[1], truth].map(|period| period.recip().cbrt());
        let step = (high - low) / count as f64;
        let periods = (0..count).map(|k| (high - (high - own) % step - k as f64 * step).powi(-3));
        let grid = bls::Grid::new(periods.collect(), star.grid.durations);
        let case = Case::<bls::Bls>::new(bls::Params::new(bls::Method::Fast), grid, vec![curve]);
        let period =
            |spectra: &Vec<bls::Spectrum>| spectra[0].best().map_or(f64::NAN, |best| best.period);
        self.case::<_, F>(
            format!("{points} points, {count} periods, the fast fold"),
            &case,
            period,
            (truth, 5e-3),
        )
    }

    /// The answer is the mean frequency of the highest peaks. A lone curve keeps its whole spectrum.
    fn periodograms<F: Real>(&self, curves: usize, points: usize) -> Result<Value> {
        let (mut rng, count) = (Rng::with_seed(0), self.size(1_000_000, 100_000));
        let truths = Vec::from_iter((0..curves).map(|_| 0.2 + 9.0 * rng.f64()));
        let mut observe = |frequency: &f64| {
            let time = Vec::from_iter((0..points).map(|_| 58_000.0 + 2000.0 * rng.f64()));
            let value = time
                .iter()
                .map(|t| (TAU * frequency * t).sin() + 0.3 * rng.f64())
                .collect();
            lsp::Series::new(
                time,
                value,
                Some((0..points).map(|_| 0.05 + 0.1 * rng.f64()).collect()),
            )
        };
        let mut params = lsp::Params::default();
        (params.peaks, params.keep_power) = (1, curves == 1);
        let grid = lsp::Frequencies::Regular {
            first: 1e-4,
            step: 1e-4,
            count,
        };
        let case = Case::<lsp::Lsp>::new(params, grid, truths.iter().map(&mut observe).collect());
        let mean = |found: &Vec<Result<lsp::Periodogram, String>>| {
            found
                .iter()
                .flatten()
                .map(|one| one.peaks[0].frequency)
                .sum::<f64>()
                / curves as f64
        };
        let expected = truths.iter().sum::<f64>() / curves as f64;
        self.case::<_, F>(
            format!("{curves} × {points} points, {count} frequencies"),
            &case,
            mean,
            (expected, 1e-4 / expected),
        )
    }

    /// The answer is the mean match, which the CPU gives in f64 from the waveforms' parameters.
    fn matches<F: Real>(&self) -> Result<Value> {
        use matching::{Match, Noise, Params, TemplateMatch, Waveforms, sample, waveform};
        let (count, delta_f, cpu) = (self.size(48, 2), 1.0 / 64.0, cpu()?);
        let sets = [0, 1].map(|seed| sample::neutron_stars(count, seed));
        let [first, second] = sets.each_ref().map(|set| {
            let rows = set
                .iter()
                .map(|binary| waveform::<f64>(&cpu, binary, 30.0, delta_f));
            rows.collect::<Result<_>>()
                .map(|rows| Waveforms::Spectra { delta_f, rows })
        });
        let case = |input| {
            Case::<TemplateMatch>::new(Params::new(30.0, 1024.0, delta_f), Noise::aligo_o4(), input)
        };
        let mean = |all: &Vec<Vec<Match>>| {
            all.iter().flatten().map(|one| one.value).sum::<f64>() / (count * count) as f64
        };
        let expected = mean(&case(sets.map(Waveforms::Binaries)).solve::<f64>(&cpu)?);
        self.case::<_, F>(
            format!("{count} × {count} spectra, 30 to 1024 Hz by 1/64"),
            &case([first?, second?]),
            mean,
            (expected, 1e-4),
        )
    }

    /// The answer is the logarithm of the union error, which the CPU gives in f64.
    fn sensors<F: Real>(&self) -> Result<Value> {
        let (side, budget) = (self.size(64, 16), self.size(40, 5));
        let mut params = ot::Params::default();
        params.goal = ot::Goal::new(budget as f64);
        params.goal.method = ot::Method::Greedy;
        let case =
            Case::<ot::SensorSelection>::new(params, (), ot::sample::town(side, 100, false, 0));
        let loss = |selection: &ot::Selection| selection.score.ln_loss;
        let expected = loss(&case.solve::<f64>(&cpu()?)?);
        self.case::<_, F>(
            format!("{} locations, {budget} of 100 sensors", side * side),
            &case,
            loss,
            (expected, 1e-4),
        )
    }

    /// The answer is the extinction, which the CPU gives in f64.
    fn cluster<F: Real>(&self) -> Result<Value> {
        let mut simulation = mie::sample::Workload::Powder.simulate(0);
        simulation.params.tolerance = Some(1e-4);
        let count = self.size(500, 30);
        let (mut problem, mut spheres) = (
            format!("a simulated powder of {count} spheres"),
            mie::sample::packing(count, 100.0, 0),
        );
        if let Some(data) = self.options.data.as_ref().filter(|_| !self.options.quick) {
            let path = data.join("data/mie/clusters/celes_sphere_parameters.txt");
            let read = formats::scattering::read_spheres(
                &path,
                None,
                formats::scattering::Unit::NANOMETRE,
            )
            .map_err(|error| Error::input(error.to_string()))?;
            let sphere =
                |k: usize| mie::Sphere::new(read.centres[k], read.radii[k], read.materials[k]);
            (problem, spheres) = (
                "the cluster of CELES".into(),
                (0..read.radii.len()).map(sphere).collect(),
            );
            simulation.optics[0].indices = read.indices;
        }
        let case = Case::<mie::Mie>::new(simulation.params, spheres, simulation.optics);
        let extinction = |responses: &Vec<mie::Response>| responses[0].c_ext;
        let expected = extinction(&case.solve::<f64>(&cpu()?)?);
        self.case::<_, F>(
            format!("{problem}, order 3, tolerance 1e-4"),
            &case,
            extinction,
            (expected, 1e-3),
        )
    }

    /// Of values that are already on the device, in as few arrays as it allows.
    fn sum<F: Real>(&self) -> Result<Value> {
        let limits = self.device.limits();
        let most = |bytes: usize| bytes / size_of::<F>() / 1000 * 1000;
        // wgpu may not know its memory, and a CPU's is also the system's.
        let memory = if limits.memory_bytes == usize::MAX {
            1 << 31
        } else {
            limits.memory_bytes
        };
        let count = self.size(1_000_000_000, 10_000_000).min(most(memory / 3));
        let part = |first: usize| {
            let values = DeviceArray::<F>::uninit(
                self.device,
                (count - first).min(most(limits.buffer_bytes - 64)),
            )?;
            launch!(
                Launch::items(values.len()),
                self.device,
                fill::<F>(values.arg())
            )
            .map(|()| values)
        };
        let parts: Vec<_> = (0..count)
            .step_by(most(limits.buffer_bytes - 64))
            .map(part)
            .collect::<Result<_>>()?;
        let sum = |values: &DeviceArray<F>| {
            Ok(reduce::sum(values, &Rows::whole(values.len()))?.to_f64()?[0])
        };
        let run = || parts.iter().map(sum).sum::<Result<f64>>();
        let mut figures = self.measure(
            format!("{count} values"),
            run,
            |&total| total,
            (0.4995 * count as f64, 1e-5),
        )?;
        figures["values"] = count.into();
        Ok(figures)
    }
}
