//! Each algorithm's workloads, and a long sum. Each is timed warm, from arrays on the host to its
//! result on the host, and that result is checked.

use crate::Options;
use scicube::prelude::*;
use scicube::reduce::{self, Rows};
use scicube::{DeviceKind, Error, Result, SampleSize, Verdict, Workload, with_precision};
use serde_json::{Value, json};
use std::time::Instant;

/// Warm runs go on for this many seconds, or this many runs.
const PATIENCE: f64 = 1.0;
const MOST_RUNS: usize = 100;
/// A first run of this many seconds on a CPU is mostly work, not compilation, and is not repeated.
const LONG_ON_CPU: f64 = 5.0;

/// Seconds on an H100 in f32. `match/arrays` should be 1.5 times as fast as CuPy, and `sum` 0.95 times.
const H100_TARGETS: [(&str, f64); 6] = [
    ("bls/short", 1e-3),
    ("bls/long", 15e-3),
    ("lsp/spectrum", 1.5e-3),
    ("lsp/survey", 0.3),
    ("ot/large", 0.25),
    ("mie/powder", 0.05),
];

/// `ALGORITHM/WORKLOAD` for each; a rehearsal takes the small samples.
pub fn names(options: &Options) -> Vec<String> {
    let mut names = Vec::new();
    for entry in scicube::registry().entries() {
        let own = entry.workloads().into_iter().map(|case| case.name);
        let own = if options.quick {
            vec!["small".into()]
        } else {
            Vec::from_iter(own)
        };
        names.extend(own.iter().map(|name| format!("{}/{name}", entry.name)));
    }
    names.into_iter().chain(["sum".into()]).collect()
}

pub fn time(name: &str, device: &Device, precision: Precision, options: &Options) -> Result<Value> {
    let mut figures = match (device.require(precision), name.split_once('/')) {
        (Err(refusal), _) => {
            json!({ "passed": true, "refused": true, "reason": refusal.to_string() })
        }
        (_, None) => with_precision!(precision, F => sum::<F>(device, options.quick))?,
        (_, Some((algorithm, own))) => {
            let entry = scicube::registry().get(algorithm)?.clone();
            let named = entry.workloads().into_iter().find(|case| case.name == own);
            let workload = match named {
                Some(case) => case.workload(),
                None => entry.sample(own.parse::<SampleSize>()?, 0),
            };
            beside_the_cpu(&workload, device, precision)?
        }
    };
    let target = H100_TARGETS
        .iter()
        .find(|own| own.0 == name && precision == Precision::F32);
    figures["h100_target_seconds"] = target.map(|own| own.1).into();
    figures["name"] = name.into();
    figures["device"] = device.to_string().into();
    figures["precision"] = json!(precision);
    Ok(figures)
}

fn measure(device: &Device, mut run: impl FnMut() -> Result<()>) -> Result<Value> {
    let mut timed = || {
        let start = Instant::now();
        run().map(|()| start.elapsed().as_secs_f64())
    };
    let first = timed()?;
    let is_warm = device.kind() != DeviceKind::Cpu || first < LONG_ON_CPU;
    let mut runs = vec![if is_warm { timed()? } else { first }];
    while runs.len() < MOST_RUNS && runs.iter().sum::<f64>() < PATIENCE {
        runs.push(timed()?);
    }
    runs.sort_by(f64::total_cmp);
    Ok(
        json!({ "seconds": runs[runs.len() / 2], "warm": is_warm, "first_seconds": first, "runs": runs.len() }),
    )
}

fn with_verdict(mut figures: Value, verdict: Verdict) -> Value {
    figures["passed"] = verdict.fault.is_none().into();
    figures["error"] = verdict.error.into();
    figures["reason"] = verdict.fault.into();
    figures
}

/// The references would take too long, so the result is held to the CPU's in f64; and that one to the CPU's in f32.
fn beside_the_cpu(workload: &Workload, device: &Device, precision: Precision) -> Result<Value> {
    let watch = Watch::default();
    let mut plan = workload.plan(device, precision)?;
    let mut figures = measure(device, || plan.run(&watch))?;
    figures["items"] = workload.cost(precision).items.into();
    if device.kind() != DeviceKind::Cpu {
        let profile = workload.time(device, precision, Some(1))?.0.profile;
        figures["kernel_seconds"] = profile.kernel_seconds().into();
        figures["transfer_seconds"] = profile.transfer_seconds.into();
        figures["kernels"] = json!(profile.kernels);
    }
    let is_that_one = device.kind() == DeviceKind::Cpu && precision == Precision::F64;
    let other = if is_that_one {
        Precision::F32
    } else {
        Precision::F64
    };
    let mut other = workload.plan(&Device::open("cpu".parse()?)?, other)?;
    other.run(&watch)?;
    Ok(with_verdict(figures, plan.verdict_beside(&other)?))
}

/// values[i] = (i mod 1000) / 1000
#[cube(launch)]
fn fill<F: Real>(items: Items, values: &mut Buffer<F>) {
    for i in items.start()..items.end() {
        values[i] = F::cast_from(i % 1000) / F::from_int(1000);
    }
}

/// Of values that are already on the device, in as few arrays as it allows.
fn sum<F: Real>(device: &Device, is_quick: bool) -> Result<Value, Error> {
    let limits = device.limits();
    let most = |bytes: usize| bytes / size_of::<F>() / 1000 * 1000;
    // wgpu may not know its memory, and a CPU's is also the system's.
    let memory = if limits.memory_bytes == usize::MAX {
        1 << 31
    } else {
        limits.memory_bytes
    };
    let count = most(memory / 3).min(if is_quick { 10_000_000 } else { 1_000_000_000 });
    let at_once = most(limits.buffer_bytes - 64);
    let part = |first: usize| {
        let values = DeviceArray::<F>::uninit(device, (count - first).min(at_once))?;
        launch!(Launch::items(values.len()), device, fill::<F>(values.arg())).map(|()| values)
    };
    let parts: Vec<_> = (0..count)
        .step_by(at_once)
        .map(part)
        .collect::<Result<_>>()?;
    let sum =
        |values: &DeviceArray<F>| Ok(reduce::sum(values, &Rows::whole(values.len()))?.to_f64()?[0]);
    let mut total = 0.0;
    let mut figures = measure(device, || {
        parts
            .iter()
            .map(sum)
            .sum::<Result<f64>>()
            .map(|own| total = own)
    })?;
    figures["values"] = count.into();
    Ok(with_verdict(
        figures,
        Verdict::close("the sum", &[total], &[0.4995 * count as f64], 1e-5),
    ))
}
