//! The checks that every [`Algorithm`] must pass.
//!
//! - A precision that [`Algorithm::LEAST_PRECISION`] and the device allow is not refused.
//! - The samples up to the medium one, which `bench` judges too, agree with the reference, with
//!   scratch arrays full of NaN. They have NaN only where it has. Without a reference, their
//!   findings are within their tolerances.
//! - On `cpu`, the two smaller samples also agree in [checked mode](Device::checked), with a CPU's
//!   limits and with a GPU's: no index is out of bounds, no units race, and no barrier is missing.
//! - A second run, a plan that has run other input, and a plan on another thread give the same
//!   bits as a fresh plan.
//! - The device memory held stays within [`Algorithm::cost`], and does not grow from run to run. For
//!   the two smaller samples, that cost is at most 64 MiB over 16 times what is held.
//! - Empty, shortened, zero, negative, huge and NaN input gives an error or a result without NaN.

mod damage;
mod numbers;

pub(crate) use numbers::numbers_in;

use crate::{
    Algorithm, Case, Cost, Device, DeviceKind, Error, Precision, Registry, SampleSize, Solver,
    Verdict, Watch, testing,
};
use numbers::new_nan;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread;

/// A cost holds for every device, so it may be this far above what one of them takes.
const COST_FACTOR: u64 = 16;
const COST_SLACK: u64 = 64 << 20;

/// Runs the suite and returns the faults found: none, if `A` conforms.
///
/// # Errors
/// [`Error::Precision`], if this build, the device or [`Algorithm::LEAST_PRECISION`] rules out the precision.
pub fn check<A: Algorithm>(device: &Device, precision: Precision) -> Result<Vec<String>, Error> {
    if !precision.is_offered(A::LEAST_PRECISION) {
        return Err(precision.refusal(A::LEAST_PRECISION));
    }
    device.require(precision)?;
    Ok(faults::<A>(device, precision))
}

fn faults<A: Algorithm>(device: &Device, precision: Precision) -> Vec<String> {
    if !A::has_sample() {
        return vec!["it has no `sample` to be checked on".into()];
    }
    let mut faults = Vec::new();
    if device.kind() == DeviceKind::Cpu {
        match checked::<A>(precision) {
            Ok(found) => faults = found,
            // Unchecked, such a kernel could overwrite the process's memory.
            Err(Fault(fault)) => return vec![fault],
        }
    }
    let case = A::sample(SampleSize::Tiny, 0);
    let solve = || {
        case.open(device, precision)?
            .run(&case.input, &Watch::default())
    };
    let sound = catch_unwind(AssertUnwindSafe(solve)).ok();
    if let Some(Err(refusal @ Error::Precision { .. })) = sound {
        return vec![format!(
            "it refuses a precision that its LEAST_PRECISION and the device allow: {refusal}"
        )];
    }
    let mut attempt = |name: &str, check: &dyn Fn() -> Result<(), Fault>| match catch_unwind(
        AssertUnwindSafe(check),
    ) {
        Ok(Ok(())) => {}
        Ok(Err(Fault(fault))) => faults.push(format!("{name}: {fault}")),
        Err(_) => faults.push(format!("{name}: it panicked")),
    };
    for size in [SampleSize::Tiny, SampleSize::Small, SampleSize::Medium] {
        attempt(&format!("{size} sample"), &|| {
            agrees::<A>(device, precision, size)
        });
    }
    attempt("reused plan", &|| repeats::<A>(device, precision));
    attempt("second thread", &|| crosses_threads::<A>(device, precision));
    for (name, input) in damage::variants(&case.input) {
        attempt(&name, &|| {
            let got = case.open(device, precision)?.run(&input, &Watch::default());
            match (&got, &sound) {
                (Ok(got), Some(Ok(sound))) => new_nan(got, sound).map_or(Ok(()), |field| {
                    Err(Fault(format!("it gave NaN in {field}, and no error: refuse such input, as `check_finite` does")))
                }),
                _ => Ok(()),
            }
        });
    }
    faults
}

/// The wrong answers in checked mode, or else the first fault of a kernel. Other errors and panics
/// are left to the checks on the device itself.
fn checked<A: Algorithm>(precision: Precision) -> Result<Vec<String>, Fault> {
    let mut faults = Vec::new();
    for size in [SampleSize::Tiny, SampleSize::Small] {
        let case = A::sample(size, 0);
        for (as_gpu, limits) in [(false, "a CPU's"), (true, "a GPU's")] {
            let device = Device::checked(as_gpu)?;
            let solve = || {
                case.open(&device, precision)?
                    .run(&case.input, &Watch::default())
            };
            let named = |fault| format!("{size} sample, checked with {limits} limits: {fault}");
            match catch_unwind(AssertUnwindSafe(solve)) {
                Ok(Ok(got)) => {
                    faults.extend(verdict(&case, size, &got, precision)?.fault.map(named))
                }
                Ok(Err(Error::Device(fault))) => return Err(Fault(named(fault))),
                _ => {}
            }
        }
    }
    Ok(faults)
}

struct Fault(String);

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

/// The one verdict on an output, for this suite and for benchmarks. [`Algorithm::compare`] may look
/// at only some fields, and `f64::max` passes over NaN.
pub(crate) fn judge<A: Algorithm>(
    case: &Case<A>,
    got: &A::Output,
    want: &A::Output,
    precision: Precision,
) -> Verdict {
    let verdict = A::compare(case, got, want, precision);
    match new_nan(got, want) {
        Some(field) => verdict.and(Verdict::failed(format!(
            "it gave NaN in {field}, where the reference has none"
        ))),
        None => verdict,
    }
}

fn verdict<A: Algorithm>(
    case: &Case<A>,
    size: SampleSize,
    got: &A::Output,
    precision: Precision,
) -> Result<Verdict, Error> {
    Ok(match A::reference(case) {
        Err(Error::NoReference) => Verdict::of_findings(&A::findings(size, 0, got)),
        want => judge(case, got, &want?, precision),
    })
}

fn agrees<A: Algorithm>(
    device: &Device,
    precision: Precision,
    size: SampleSize,
) -> Result<(), Fault> {
    let mut device = device.metered();
    device.poisoned = true;
    let case = A::sample(size, 0);
    let got = case
        .open(&device, precision)?
        .run(&case.input, &Watch::default())?;
    if let Some(fault) = verdict(&case, size, &got, precision)?.fault {
        return Err(Fault(fault));
    }
    let held = device.memory.peak() as u64;
    let stated = A::cost(&case, precision).peak_bytes;
    if held > stated {
        return Err(Fault(format!(
            "it held {held} bytes, and its cost says {stated}"
        )));
    }
    if size <= SampleSize::Small
        && stated != Cost::UNBOUNDED
        && stated > COST_FACTOR * held + COST_SLACK
    {
        return Err(Fault(format!(
            "its cost says {stated} bytes, which is too far above the {held} that it held to be checked: work it out from the case"
        )));
    }
    Ok(())
}

/// The output in a form that keeps every bit of a float.
fn run_to_bytes<A: Algorithm>(plan: &mut Solver<A>, input: &A::Input) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    ciborium::into_writer(&plan.run(input, &Watch::default())?, &mut bytes)?;
    Ok(bytes)
}

fn repeats<A: Algorithm>(device: &Device, precision: Precision) -> Result<(), Fault> {
    let device = device.metered();
    let case = A::sample(SampleSize::Small, 0);
    let mut fresh = case.open(&device, precision)?;
    let first = run_to_bytes(&mut fresh, &case.input)?;
    let mut held = [0; 2];
    for held in &mut held {
        if run_to_bytes(&mut fresh, &case.input)? != first {
            return Err(Fault("a second run gave other bits".into()));
        }
        *held = device.memory.held();
    }
    if held[1] > held[0] {
        let growth = held[1] - held[0];
        return Err(Fault(format!("a further run kept {growth} more bytes")));
    }
    let mut used = case.open(&device, precision)?;
    run_to_bytes(&mut used, &A::sample(SampleSize::Small, 1).input)?;
    if run_to_bytes(&mut used, &case.input)? != first {
        return Err(Fault("an earlier input changed the result".into()));
    }
    Ok(())
}

/// A plan made here runs first on another thread, and then here again.
fn crosses_threads<A: Algorithm>(device: &Device, precision: Precision) -> Result<(), Fault> {
    // A case need not be `Sync`, so each thread makes its own.
    let run = |plan: &mut Solver<A>| run_to_bytes(plan, &A::sample(SampleSize::Small, 0).input);
    let case = A::sample(SampleSize::Small, 0);
    let want = run(&mut case.open(device, precision)?)?;
    let mut plan = case.open(device, precision)?;
    let there = thread::scope(|scope| scope.spawn(|| run(&mut plan)).join());
    if there.unwrap_or_else(|panic| resume_unwind(panic))? != want || run(&mut plan)? != want {
        return Err(Fault(
            "a plan gave other bits once it had changed threads".into(),
        ));
    }
    Ok(())
}

/// The body of each test that [`conformance!`](crate::conformance!) makes.
#[doc(hidden)]
pub fn assert_conforms(registry: &Registry, kind: DeviceKind, precision: Precision) {
    let mut faults = Vec::new();
    for entry in registry.entries() {
        let checked = match entry.precisions().contains(&precision) {
            true => testing::device(kind, precision).map(|device| entry.check(&device, precision)),
            false => Some(Err(precision.refusal(entry.least))),
        };
        match checked {
            Some(Ok(own)) => {
                faults.extend(own.iter().map(|fault| format!("{}: {fault}", entry.name)))
            }
            Some(Err(refusal)) => testing::skip(&format!("{}: {refusal}", entry.name)),
            None => return,
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// For an algorithm, or for `in` and a [`Registry`](crate::Registry), makes a test of the
/// [conformance suite](mod@crate::conformance) for each back end and
/// precision: `conforms::cpu::f32` and so on. A device that is absent, or a precision that the
/// build, the device or `LEAST_PRECISION` rules out, is reported as skipped. The CUDA tests run with `--include-ignored`.
#[macro_export]
macro_rules! conformance {
    (@device $module:ident $kind:ident $(#[$attribute:meta])?) => {
        mod $module {
            $crate::conformance!(@test $kind bf16 Bf16 $(#[$attribute])?);
            $crate::conformance!(@test $kind f16 F16 $(#[$attribute])?);
            $crate::conformance!(@test $kind f32 F32 $(#[$attribute])?);
            $crate::conformance!(@test $kind f64 F64 $(#[$attribute])?);
        }
    };
    (@test $kind:ident $test:ident $precision:ident $(#[$attribute:meta])?) => {
        #[test]
        $(#[$attribute])?
        fn $test() {
            super::super::conforms($crate::DeviceKind::$kind, $crate::Precision::$precision);
        }
    };
    (in $registry:expr) => {
        #[cfg(test)]
        fn conforms(kind: $crate::DeviceKind, precision: $crate::Precision) {
            $crate::conformance::assert_conforms(&$registry, kind, precision);
        }
        #[cfg(test)]
        mod conforms {
            $crate::conformance!(@device cpu Cpu);
            $crate::conformance!(@device wgpu Wgpu);
            $crate::conformance!(@device cuda Cuda #[ignore = "needs an NVIDIA card"]);
        }
    };
    ($algorithm:ty) => {
        $crate::conformance!(in $crate::Registry::new().with::<$algorithm>());
    };
}
