//! Checked mode, shown by a plugin with one fault at a time.

use crate::support::*;
use scicube_core::prelude::*;
use scicube_core::{Job, Result, SampleSize, check_finite, conformance, lanes};

const SOUND: u8 = 0;
const READS_PAST_THE_END: u8 = 1;
const SHORT_OUTPUT: u8 = 2;
const WRONG_COLUMN: u8 = 3;
const PAST_A_PRIVATE_ARRAY: u8 = 4;
const VECTOR_PAST_THE_END: u8 = 5;
const SHARES_A_TOTAL: u8 = 6;
const WORKS_IN_PLACE: u8 = 7;
const NO_BARRIER: u8 = 8;
const NO_SECOND_BARRIER: u8 = 9;
const BARRIER_IN_A_BRANCH: u8 = 10;
const IN_A_FORMULA: u8 = 11;

/// out[i] = x[i + 1], wrapping round
#[cube(launch)]
fn rotate<F: Real>(
    items: Items,
    x: &Buffer<F>,
    table: &View2<F>,
    out: &mut Buffer<F>,
    #[comptime] fault: u8,
) {
    let mut own = Array::<F>::new(2usize);
    for i in items.start()..items.end() {
        let next = (i + 1) % x.len();
        if comptime!(fault == READS_PAST_THE_END) {
            out[i] = x[i + 1];
        } else if comptime!(fault == WRONG_COLUMN) {
            out[i] = table[(0, next)];
        } else if comptime!(fault == PAST_A_PRIVATE_ARRAY) {
            own[next] = x[next];
            out[i] = own[next];
        } else if comptime!(fault == VECTOR_PAST_THE_END) {
            out[i] = lanes::load::<F, Const<4>>(x, next).extract(0usize);
        } else if comptime!(fault == SHARES_A_TOTAL) {
            out[0] += x[next];
        } else {
            out[i] = x[next];
        }
    }
}

/// The same by one cube, which passes a value from each unit to its neighbour.
#[cube(launch)]
fn rotate_in_cube<F: Real>(
    _items: Items,
    x: &Buffer<F>,
    out: &mut Buffer<F>,
    #[comptime] fault: u8,
) {
    let mut passed = View1::<F>::shared(1024);
    let (unit, units) = (UNIT_POS as usize, CUBE_DIM as usize);
    for first in range_stepped(0, x.len(), units) {
        passed[(unit + 1) % units] = x[(first + (unit + 1) % units + 1) % x.len()];
        if comptime!(fault == BARRIER_IN_A_BRANCH) {
            if unit > 0 {
                sync_cube();
            }
        } else if comptime!(fault != NO_BARRIER) {
            sync_cube();
        }
        if first + unit < x.len() {
            out[first + unit] = passed[unit];
        }
        if comptime!(fault != NO_SECOND_BARRIER) {
            sync_cube();
        }
    }
}

#[cube]
fn previous<F: Real>(i: usize, x: &Buffer<F>) -> F {
    x[i - 1]
}

struct Rotation<const FAULT: u8>;

impl<const FAULT: u8> Job for Rotation<FAULT> {
    const NAME: &str = "rotation";
    type Params = ();
    type Input = Vec<f64>;
    type Output = Vec<f64>;

    fn run<F: Real>(device: &Device, (): &(), values: &Vec<f64>) -> Result<Vec<f64>> {
        check_finite("values", values)?;
        let (len, x) = (values.len(), upload::<F>(device, values));
        let own = DeviceArray::zeros(device, len - usize::from(FAULT == SHORT_OUTPUT))?;
        let out = if FAULT == WORKS_IN_PLACE { &x } else { &own };
        if FAULT == IN_A_FORMULA {
            return formula::map(device, [len], formula!(previous::<F>(x.arg())))?.to_f64();
        } else if device.limits().cooperative {
            launch!(
                Launch::cubes(1),
                device,
                rotate_in_cube::<F>(x.arg(), out.arg(), FAULT)
            )?;
        } else {
            let table = || x.view_as([2, len / 2]);
            launch!(
                Launch::items(len),
                device,
                rotate::<F>(x.arg(), table(), out.arg(), FAULT)
            )?;
        }
        out.to_f64()
    }

    fn reference((): &(), values: &Vec<f64>) -> Result<Vec<f64>> {
        Ok([&values[1..], &values[..1]].concat())
    }

    fn sample(size: SampleSize, seed: u64) -> Option<((), Vec<f64>)> {
        Some(((), noise([6, 32, 500, 500][size as usize], seed as u32)))
    }
}

fn faults<const FAULT: u8>() -> Vec<String> {
    let device = Device::open("cpu".parse().unwrap()).unwrap();
    conformance::check::<Rotation<FAULT>>(&device, Precision::F32).unwrap()
}

#[track_caller]
fn assert_caught<const FAULT: u8>(words: &str) {
    let faults = faults::<FAULT>();
    assert!(
        faults.iter().any(|fault| fault.contains(words)),
        "{faults:#?}"
    );
}

#[test]
fn a_sound_plugin_passes() {
    assert_eq!(faults::<SOUND>(), [""; 0]);
}

#[test]
fn an_index_out_of_bounds_is_named() {
    assert_caught::<READS_PAST_THE_END>(
        "in `rotate`, index 6 is out of bounds for length 6 in array argument 1",
    );
    assert_caught::<SHORT_OUTPUT>(
        "in `rotate`, index 5 is out of bounds for length 5 in array argument 3",
    );
    assert_caught::<WRONG_COLUMN>("in `rotate`, index 3 is out of bounds for length 3");
    assert_caught::<PAST_A_PRIVATE_ARRAY>("in `rotate`, index 2 is out of bounds for length 2");
    assert_caught::<VECTOR_PAST_THE_END>("in `rotate`, index 32 is out of bounds for length 32");
    assert_caught::<IN_A_FORMULA>("in `previous`, index -1 is out of bounds for length 6");
}

#[test]
fn a_race_is_named() {
    assert_caught::<SHARES_A_TOTAL>("in `rotate`, a race at index 0 of array argument 3");
    assert_caught::<WORKS_IN_PLACE>(
        "in `rotate`, a race at index 1 of array argument 3, which one unit writes and another reads",
    );
}

#[test]
fn a_missing_barrier_is_named() {
    assert_caught::<NO_BARRIER>(
        "in `rotate_in_cube`, a race at index 1 of shared array 1, which one unit reads and another writes: a `sync_cube()` is missing",
    );
    assert_caught::<NO_SECOND_BARRIER>("a `sync_cube()` is missing");
    assert_caught::<BARRIER_IN_A_BRANCH>("units 0 and 1 of cube 0 do not reach the same barrier");
}

#[test]
fn any_run_can_be_checked_and_the_device_goes_on() {
    let device = Device::open("checked".parse().unwrap()).unwrap();
    let values = vec![1.0, 2.0];
    assert_fails(
        Rotation::<READS_PAST_THE_END>::solve::<f64>(&device, &(), &values),
        "index 2 is out of bounds",
    );
    assert_eq!(
        Rotation::<SOUND>::solve::<f64>(&device, &(), &values).unwrap(),
        [2.0, 1.0]
    );
}

struct Bare;

impl Job for Bare {
    const NAME: &str = "bare";
    type Params = ();
    type Input = f64;
    type Output = f64;

    fn run<F: Real>(_: &Device, (): &(), number: &f64) -> Result<f64> {
        Ok(rounded::<F>(*number))
    }
}

#[test]
fn a_job_without_a_sample_runs_and_earns_no_check() {
    let device = Device::open("cpu".parse().unwrap()).unwrap();
    let registry = scicube_core::Registry::new().with::<Bare>();
    let entry = registry.get("bare").unwrap();
    let case = entry
        .parse(r#"{"params": null, "setup": null, "input": 0.1}"#)
        .unwrap();
    let mut plan = case.plan(&device, Precision::F32).unwrap();
    plan.run(&Watch::default()).unwrap();
    assert_eq!(plan.output().unwrap(), f64::from(0.1f32));
    assert_fails(entry.require_sample(), "bare has no sample");
    assert!(entry.workloads().is_empty());
    assert_eq!(
        entry.check(&device, Precision::F32).unwrap(),
        ["it has no `sample` to be checked on"]
    );
}
