//! The conformance suite passes a sound plugin, and catches each of several faulty ones.

use crate::support::*;
use scicube_core::reduce::{self, Rows};
use scicube_core::{
    Algorithm, Case, Cost, Device, DeviceArray, Error, Precision, Real, Registry, Result,
    SampleSize, Verdict, Watch, conformance, device_tests,
};

conformance!(Total<SOUND>);
device_tests!(faults_are_caught, a_registry_runs_a_plugin_by_name);

const SOUND: u8 = 0;
const DROPS_A_TERM: u8 = 1;
const KEEPS_STALE_STATE: u8 = 2;
const PANICS_WHEN_EMPTY: u8 = 3;
const READS_UNINIT: u8 = 4;
const UNDERSTATES_MEMORY: u8 = 5;
const SEVEN_DIGITS: u8 = 6;

const FACTOR: f64 = 0.1;

/// A tenth of the sum of a list, with one fault or none.
struct Total<const FAULT: u8>;

struct Plan {
    device: Device,
    first_answer: Option<f64>,
}

impl<const FAULT: u8> Algorithm for Total<FAULT> {
    const NAME: &'static str = "total";
    const SUMMARY: &'static str = "A tenth of a sum";

    type Params = ();
    type Setup = ();
    type Input = Vec<f64>;
    type Output = f64;
    type Plan<F: Real> = Plan;

    fn plan<F: Real>(device: &Device, _: &(), _: &()) -> Result<Plan> {
        Ok(Plan {
            device: device.clone(),
            first_answer: None,
        })
    }

    fn run<F: Real>(plan: &mut Plan, input: &Vec<f64>, _: &Watch) -> Result<f64> {
        if input.is_empty() {
            assert_ne!(FAULT, PANICS_WHEN_EMPTY, "the planted fault");
            return Err(Error::input("there is nothing to add"));
        }
        let terms = upload::<F>(&plan.device, &input[usize::from(FAULT == DROPS_A_TERM)..]);
        let mut sum = reduce::sum(&terms, &Rows::whole(terms.len()))?.to_vec()?[0].widen();
        if FAULT == READS_UNINIT {
            sum += DeviceArray::<F>::uninit(&plan.device, 1)?.to_vec()?[0].widen();
        }
        let answer = sum
            * if FAULT == SEVEN_DIGITS {
                rounded::<f32>(FACTOR)
            } else {
                FACTOR
            };
        Ok(if FAULT == KEEPS_STALE_STATE {
            *plan.first_answer.get_or_insert(answer)
        } else {
            answer
        })
    }

    fn reference(case: &Case<Self>) -> Result<f64> {
        Ok(case.input.iter().sum::<f64>() * FACTOR)
    }

    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let len = if size == SampleSize::Tiny { 5 } else { 1009 };
        Case {
            params: (),
            setup: (),
            input: noise(len, seed as u32),
        }
    }

    fn cost(case: &Case<Self>, precision: Precision) -> Cost {
        let bytes = if FAULT == UNDERSTATES_MEMORY {
            0
        } else {
            case.input.len() * precision.bytes()
        };
        Cost::new(case.input.len() as u64, bytes as u64 + 1024)
    }

    fn compare(_: &Case<Self>, got: &f64, want: &f64, precision: Precision) -> Verdict {
        Verdict::within(
            "the total",
            (got / want - 1.0).abs(),
            30.0 * precision.epsilon(),
        )
    }
}

#[track_caller]
fn assert_caught<const FAULT: u8, F: Real>(device: &Device, words: &str) {
    let faults = conformance::check::<Total<FAULT>>(device, F::PRECISION).unwrap();
    assert!(
        faults.iter().any(|fault| fault.contains(words)),
        "no `{words}` in {faults:?}"
    );
}

fn faults_are_caught<F: Real>(device: &Device) {
    assert_caught::<DROPS_A_TERM, F>(device, "tiny sample: the total is off");
    assert_caught::<KEEPS_STALE_STATE, F>(device, "an earlier input changed the result");
    assert_caught::<PANICS_WHEN_EMPTY, F>(device, "input empty: it panicked");
    assert_caught::<READS_UNINIT, F>(device, "off by NaN");
    assert_caught::<UNDERSTATES_MEMORY, F>(device, "its cost says 1024");
    if F::PRECISION == Precision::F64 {
        assert_caught::<SEVEN_DIGITS, F>(device, "the total is off");
    }
}

fn a_registry_runs_a_plugin_by_name<F: Real>(device: &Device) {
    let registry = Registry::new().with::<Total<SOUND>>();
    let entry = registry.get("total").unwrap();
    let workload = entry
        .parse(r#"{"params": null, "setup": null, "input": [4, 6]}"#)
        .unwrap();
    let mut plan = workload.plan(device, F::PRECISION).unwrap();
    assert_fails(plan.output(), "has not run");
    plan.run(&Watch::default()).unwrap();
    assert_eq!(plan.output().unwrap(), 1.0);
    assert_eq!(plan.verdict().unwrap().error, 0.0);
    assert_fails(entry.parse("{}"), "missing field `params`");
    assert_fails(registry.get("sum"), "unknown algorithm `sum`: use total");
}

#[test]
fn verdicts_fail_on_nan_and_on_unequal_lengths() {
    assert_eq!(
        Verdict::close("x", &[1.0, 4.5], &[1.0, 4.0], 0.2).error,
        0.125
    );
    for got in [&[1.0, 5.0][..], &[-f64::NAN, 4.0], &[1.0]] {
        let verdict = Verdict::close("x", got, &[1.0, 4.0], 0.2);
        assert!(verdict.fault.is_some() && (verdict.error > 0.2 || verdict.error.is_nan()));
    }
}
