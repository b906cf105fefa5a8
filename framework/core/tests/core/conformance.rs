//! The conformance suite passes a sound plugin, and catches each of several faulty ones.

use crate::support::*;
use scicube_core::reduce::{self, Rows};
use scicube_core::{
    Algorithm, Case, Cost, Device, DeviceArray, Error, Precision, Real, Registry, Result,
    SampleSize, Verdict, Watch, check_finite, conformance, device_tests,
};
use std::thread::{self, ThreadId};

conformance!(Total<SOUND>);
device_tests!(
    faults_are_caught,
    check_finds_what_bench_finds,
    a_registry_runs_a_plugin_by_name
);

const SOUND: u8 = 0;
const DROPS_A_TERM: u8 = 1;
const KEEPS_STALE_STATE: u8 = 2;
const PANICS_WHEN_EMPTY: u8 = 3;
const READS_UNINIT: u8 = 4;
const UNDERSTATES_MEMORY: u8 = 5;
const SEVEN_DIGITS: u8 = 6;
const OVERSTATES_MEMORY: u8 = 7;
const LEAKS: u8 = 8;
const REFUSES_PRECISION: u8 = 9;
const PASSES_NAN_ON: u8 = 10;
const NAN_THAT_COMPARE_MISSES: u8 = 11;
const BOUND_TO_A_THREAD: u8 = 12;
const WRONG_AT_MEDIUM_SIZE: u8 = 13;

const FACTOR: f64 = 0.1;

/// A tenth of the sum of a list, with one fault or none.
struct Total<const FAULT: u8>;

struct Plan {
    device: Device,
    first_answer: Option<f64>,
    thread: ThreadId,
    leaked: Vec<DeviceArray<u32>>,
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
        if FAULT == REFUSES_PRECISION {
            return Err(Error::Precision {
                precision: F::PRECISION,
                reason: "the planted fault".into(),
            });
        }
        Ok(Plan {
            device: device.clone(),
            first_answer: None,
            thread: thread::current().id(),
            leaked: Vec::new(),
        })
    }

    fn run<F: Real>(plan: &mut Plan, input: &Vec<f64>, _: &Watch) -> Result<f64> {
        if input.is_empty() {
            assert_ne!(FAULT, PANICS_WHEN_EMPTY, "the planted fault");
            return Err(Error::input("there is nothing to add"));
        }
        if FAULT != PASSES_NAN_ON {
            check_finite("the terms", input)?;
        }
        if FAULT == NAN_THAT_COMPARE_MISSES {
            return Ok(f64::NAN);
        }
        if FAULT == LEAKS {
            plan.leaked.push(DeviceArray::zeros(&plan.device, 1)?);
        }
        let drops_a_term = FAULT == DROPS_A_TERM
            || FAULT == BOUND_TO_A_THREAD && plan.thread != thread::current().id()
            || FAULT == WRONG_AT_MEDIUM_SIZE && input.len() > 1009;
        let terms = upload::<F>(&plan.device, &input[usize::from(drops_a_term)..]);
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
        let len = [5, 1009, 2003, 4001][size as usize];
        Case {
            params: (),
            setup: (),
            input: noise(len, seed as u32),
        }
    }

    fn cost(case: &Case<Self>, precision: Precision) -> Cost {
        let bytes = match FAULT {
            UNDERSTATES_MEMORY => 0,
            OVERSTATES_MEMORY => 800 << 20,
            _ => case.input.len() * precision.bytes(),
        };
        Cost::new(case.input.len() as u64, bytes as u64 + 1024)
    }

    fn compare(_: &Case<Self>, got: &f64, want: &f64, precision: Precision) -> Verdict {
        let error = (got / want - 1.0).abs();
        Verdict::within(
            "the total",
            if FAULT == NAN_THAT_COMPARE_MISSES {
                error.max(0.0)
            } else {
                error
            },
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
    assert_caught::<OVERSTATES_MEMORY, F>(device, "too far above");
    assert_caught::<LEAKS, F>(device, "a further run kept 64 more bytes");
    assert_caught::<REFUSES_PRECISION, F>(device, "refuses a precision");
    assert_caught::<PASSES_NAN_ON, F>(device, "input with one NaN: it gave NaN in output");
    assert_caught::<NAN_THAT_COMPARE_MISSES, F>(device, "where the reference has none");
    assert_caught::<BOUND_TO_A_THREAD, F>(device, "second thread: a plan gave other bits");
    if F::PRECISION == Precision::F64 {
        assert_caught::<SEVEN_DIGITS, F>(device, "the total is off");
    }
}

fn check_finds_what_bench_finds<F: Real>(device: &Device) {
    let registry = Registry::new().with::<Total<WRONG_AT_MEDIUM_SIZE>>();
    let entry = registry.get("total").unwrap();
    let benchmarked = entry.sample(SampleSize::Medium, 0);
    let (_, plan) = benchmarked.time(device, F::PRECISION, Some(1)).unwrap();
    let fault = plan.verdict().unwrap().fault.unwrap();
    assert_eq!(
        entry.check(device, F::PRECISION),
        Ok(vec![format!("medium sample: {fault}")])
    );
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
