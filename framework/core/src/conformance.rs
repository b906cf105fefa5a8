//! The checks that every [`Algorithm`] must pass.
//!
//! - Tiny and small samples agree with the reference, with scratch arrays full of NaN.
//! - A second run, and a plan that has run other input, give the same bits as a fresh plan.
//! - The device memory held stays within [`Algorithm::cost`].
//! - Empty, shortened, zero, negative, huge and NaN input gives a result or an error, not a panic.

mod damage;

use crate::{Algorithm, Case, Device, Error, Real, SampleSize, Watch};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs the suite and returns the faults found: none, if `A` conforms. A precision that `A`'s
/// plan refuses with [`Error::Precision`] conforms.
pub fn check<A: Algorithm, F: Real>(device: &Device) -> Vec<String> {
    let mut faults = Vec::new();
    let mut attempt = |name: &str, check: &dyn Fn() -> Result<(), Fault>| match catch_unwind(
        AssertUnwindSafe(check),
    ) {
        Ok(Ok(()) | Err(Fault::Refused)) => {}
        Ok(Err(Fault::Found(fault))) => faults.push(format!("{name}: {fault}")),
        Err(_) => faults.push(format!("{name}: it panicked")),
    };
    attempt("tiny sample", &|| agrees::<A, F>(device, SampleSize::Tiny));
    attempt("small sample", &|| {
        agrees::<A, F>(device, SampleSize::Small)
    });
    attempt("reused plan", &|| repeats::<A, F>(device));
    let case = A::sample(SampleSize::Tiny, 0);
    for (name, input) in damage::variants(&case.input) {
        attempt(&name, &|| {
            let _either = A::run(&mut plan::<A, F>(device, &case)?, &input, &Watch::default());
            Ok(())
        });
    }
    faults
}

enum Fault {
    Refused,
    Found(String),
}

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Found(error.to_string())
    }
}

fn plan<A: Algorithm, F: Real>(device: &Device, case: &Case<A>) -> Result<A::Plan<F>, Fault> {
    A::plan::<F>(device, &case.params, &case.setup).map_err(|error| match error {
        Error::Precision { .. } => Fault::Refused,
        other => other.into(),
    })
}

fn agrees<A: Algorithm, F: Real>(device: &Device, size: SampleSize) -> Result<(), Fault> {
    let mut device = device.metered();
    device.poisoned = true;
    let case = A::sample(size, 0);
    let got = A::run(
        &mut plan::<A, F>(&device, &case)?,
        &case.input,
        &Watch::default(),
    )?;
    if let Some(fault) = A::compare(&case, &got, &A::reference(&case)?, F::PRECISION).fault {
        return Err(Fault::Found(fault));
    }
    let (held, stated) = (
        device.memory.peak() as u64,
        A::cost(&case, F::PRECISION).peak_bytes,
    );
    if held > stated {
        return Err(Fault::Found(format!(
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
    let mut fresh = plan::<A, F>(device, &case)?;
    let first = run(&mut fresh, &case.input)?;
    if run(&mut fresh, &case.input)? != first {
        return Err(Fault::Found("a second run gave other bits".into()));
    }
    let mut used = plan::<A, F>(device, &case)?;
    run(&mut used, &other.input)?;
    if run(&mut used, &case.input)? != first {
        return Err(Fault::Found("an earlier input changed the result".into()));
    }
    Ok(())
}

/// Makes a test of the [conformance suite](mod@crate::conformance) for each back end and precision.
#[macro_export]
macro_rules! conformance {
    ($algorithm:ty) => {
        fn conforms<F: $crate::Real>(device: &$crate::Device) {
            let faults = $crate::conformance::check::<$algorithm, F>(device);
            assert!(faults.is_empty(), "{faults:#?}");
        }
        $crate::device_tests!(conforms);
    };
}
