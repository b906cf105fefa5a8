//! The checks that every [`Algorithm`] must pass.
//!
//! - Tiny and small samples agree with the reference, with scratch arrays full of NaN.
//! - A second run, and a plan that has run other input, give the same bits as a fresh plan.
//! - The device memory held stays within [`Algorithm::cost`].
//! - Empty, shortened, zero, negative, huge and NaN input gives a result or an error, not a panic.

mod damage;

use crate::{
    Algorithm, Device, DeviceKind, Error, Precision, Real, SampleSize, Watch, testing,
    with_precision,
};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs the suite and returns the faults found: none, if `A` conforms.
///
/// # Errors
/// [`Error::Precision`], if this build, the device or `A` refuses the precision.
pub fn check<A: Algorithm>(device: &Device, precision: Precision) -> Result<Vec<String>, Error> {
    with_precision!(precision, F for A => check_in::<A, F>(device))
}

fn check_in<A: Algorithm, F: Real>(device: &Device) -> Result<Vec<String>, Error> {
    let case = A::sample(SampleSize::Tiny, 0);
    if let Ok(Err(refusal @ Error::Precision { .. })) =
        catch_unwind(AssertUnwindSafe(|| case.plan::<F>(device)))
    {
        return Err(refusal);
    }
    let mut faults = Vec::new();
    let mut attempt = |name: &str, check: &dyn Fn() -> Result<(), Fault>| match catch_unwind(
        AssertUnwindSafe(check),
    ) {
        Ok(Ok(())) => {}
        Ok(Err(Fault(fault))) => faults.push(format!("{name}: {fault}")),
        Err(_) => faults.push(format!("{name}: it panicked")),
    };
    attempt("tiny sample", &|| agrees::<A, F>(device, SampleSize::Tiny));
    attempt("small sample", &|| {
        agrees::<A, F>(device, SampleSize::Small)
    });
    attempt("reused plan", &|| repeats::<A, F>(device));
    for (name, input) in damage::variants(&case.input) {
        attempt(&name, &|| {
            let _either = A::run(&mut case.plan::<F>(device)?, &input, &Watch::default());
            Ok(())
        });
    }
    Ok(faults)
}

struct Fault(String);

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

fn agrees<A: Algorithm, F: Real>(device: &Device, size: SampleSize) -> Result<(), Fault> {
    let mut device = device.metered();
    device.poisoned = true;
    let case = A::sample(size, 0);
    let got = case.solve::<F>(&device)?;
    if let Some(fault) = A::compare(&case, &got, &A::reference(&case)?, F::PRECISION).fault {
        return Err(Fault(fault));
    }
    let (held, stated) = (
        device.memory.peak() as u64,
        A::cost(&case, F::PRECISION).peak_bytes,
    );
    if held > stated {
        return Err(Fault(format!(
            "it held {held} bytes, and its cost says {stated}"
        )));
    }
    Ok(())
}

fn repeats<A: Algorithm, F: Real>(device: &Device) -> Result<(), Fault> {
    let (case, other) = (
        A::sample(SampleSize::Small, 0),
        A::sample(SampleSize::Small, 1),
    );
    // JSON keeps every digit of a float, so equal text means equal values.
    let run = |plan: &mut A::Plan<F>, input| -> Result<String, Fault> {
        Ok(serde_json::to_string(&A::run(
            plan,
            input,
            &Watch::default(),
        )?)?)
    };
    let mut fresh = case.plan::<F>(device)?;
    let first = run(&mut fresh, &case.input)?;
    if run(&mut fresh, &case.input)? != first {
        return Err(Fault("a second run gave other bits".into()));
    }
    let mut used = case.plan::<F>(device)?;
    run(&mut used, &other.input)?;
    if run(&mut used, &case.input)? != first {
        return Err(Fault("an earlier input changed the result".into()));
    }
    Ok(())
}

/// The body of each test that [`conformance!`](crate::conformance!) makes.
#[doc(hidden)]
pub fn assert_conforms<A: Algorithm>(kind: DeviceKind, precision: Precision) {
    if !precision.is_offered(A::LEAST_PRECISION) {
        return testing::skip(&precision.refusal(A::LEAST_PRECISION).to_string());
    }
    match testing::device(kind, precision).map(|device| check::<A>(&device, precision)) {
        Some(Ok(faults)) => assert!(faults.is_empty(), "{faults:#?}"),
        Some(Err(refusal)) => testing::skip(&refusal.to_string()),
        None => {}
    }
}

/// Makes a test of the [conformance suite](mod@crate::conformance) for each back end and
/// precision: `conforms::cpu::f32` and so on. A device that is absent, or a precision that is
/// refused, is reported as skipped. The CUDA tests run with `--include-ignored`.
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
    ($algorithm:ty) => {
        #[cfg(test)]
        fn conforms(kind: $crate::DeviceKind, precision: $crate::Precision) {
            $crate::conformance::assert_conforms::<$algorithm>(kind, precision);
        }
        #[cfg(test)]
        mod conforms {
            $crate::conformance!(@device cpu Cpu);
            $crate::conformance!(@device wgpu Wgpu);
            $crate::conformance!(@device cuda Cuda #[ignore = "needs an NVIDIA card"]);
        }
    };
}
