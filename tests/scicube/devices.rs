//! Several devices on one batch, and the GPU schedules on the CPU.

use crate::support::{assert_refused, json, scicube, test_data};
use scicube::lsp::Lsp;
use scicube::{Algorithm, Device, DeviceKind, Error, Precision, SampleSize, Watch, testing};
use serde_json::Value;

fn cpu_and_wgpu() -> Option<Device> {
    testing::device(DeviceKind::Wgpu, Precision::F64)?;
    Some(Device::open("cpu,wgpu".parse().unwrap()).unwrap())
}

#[test]
fn a_list_of_devices_gives_each_batch_jobs_answer() {
    let Some(both) = cpu_and_wgpu() else { return };
    let cpu = both.members().pop().unwrap();
    let registry = scicube::registry();
    let batches = Vec::from_iter(registry.entries().iter().filter(|entry| entry.is_batch));
    assert_eq!(
        Vec::from_iter(batches.iter().map(|entry| entry.name)).join(" "),
        "bls bls-search lsp lsp-prewhiten match-verify mie mie-fields"
    );
    for entry in batches {
        let workload = entry.sample(SampleSize::Small, 0);
        let [shared, alone] = [&both, &cpu].map(|device| {
            let mut plan = workload.plan(device, Precision::F64).unwrap();
            plan.run(&Watch::default()).unwrap();
            plan
        });
        assert_eq!(
            shared.verdict_beside(&alone).unwrap().fault,
            None,
            "{}",
            entry.name
        );
    }
}

#[test]
fn a_bad_member_of_a_shared_batch_keeps_its_place() {
    let Some(both) = cpu_and_wgpu() else { return };
    let case = Lsp::sample(SampleSize::Tiny, 0);
    let mut solver = case.open(&both, Precision::F64).unwrap();
    let mut batch = vec![case.input[0].clone(); 6];
    batch[0].value.fill(f64::NAN);
    let are_ok = |found: Vec<Result<_, _>>| Vec::from_iter(found.iter().map(Result::is_ok));
    let found = solver.run(&batch, &Watch::default()).unwrap();
    assert_eq!(are_ok(found), [false, true, true, true, true, true]);
    batch[4].value.pop();
    let Err(Error::Input(fault)) = solver.run(&batch, &Watch::default()) else {
        panic!("the batch is refused as a whole");
    };
    assert_eq!(fault.row, Some(4));
    let found = solver.run_each(&mut batch, &Watch::default()).unwrap();
    assert_eq!(are_ok(found), [false, true, true, true, false, true]);
}

#[test]
fn the_shell_shares_a_survey() {
    if cpu_and_wgpu().is_none() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let periods = [0.31, 0.47, 0.83, 1.3, 1.9, 2.3, 3.1];
    let mut table = "id,time,flux\n".to_owned();
    for (star, period) in periods.iter().enumerate() {
        for time in (0..200).map(|point| f64::from(point).powf(1.1) * 0.1) {
            table += &format!(
                "{star},{time},{}\n",
                (std::f64::consts::TAU * time / period).sin()
            );
        }
    }
    let path = folder.path().join("stars.csv");
    std::fs::write(&path, table).unwrap();
    let found = json("lsp --device cpu,wgpu --min-period 0.25", &[&path]);
    let named = found["device"].as_str().unwrap();
    assert!(
        named.starts_with("wgpu:0") && named.contains(", cpu ("),
        "{named}"
    );
    let period = |star: &Value| star["solution"]["period"].as_f64().unwrap();
    let found = Vec::from_iter(found["objects"].as_array().unwrap().iter().map(period));
    assert_eq!(found.len(), periods.len());
    for (found, period) in found.into_iter().zip(periods) {
        crate::support::assert_close(found, period, 1e-6);
    }
}

#[test]
fn a_list_is_checked() {
    assert_refused("list --device cpu,auto", &[], "`auto` cannot be in a list");
    assert_refused("list --device cpu,", &[], "unknown device ``");
    assert_refused("list --device cpu,wgpu:63", &[], "wgpu");
    assert_eq!(
        json("list --device cpu,cpu:0", &[])["device"],
        json("list --device cpu", &[])["device"]
    );
}

/// A GPU's shared memory does not hold this box, and `auto` must not make that the user's problem.
#[test]
fn a_box_that_a_gpu_refuses_is_searched_on_the_cpu() {
    let Some(both) = cpu_and_wgpu() else { return };
    let line = "bls spectrum --device wgpu --durations 0.002,0.4 --min-period 1 --max-period 1.001";
    let refused = scicube(line, &[&test_data("bls/tess_bjd/lightcurve.csv")]);
    assert!(String::from_utf8_lossy(&refused.stderr).contains("the longest box"));

    let mut case = scicube::bls::Bls::sample(SampleSize::Small, 0);
    case.setup = scicube::bls::Grid::new(vec![1.0, 1.5], vec![0.002, 0.4]);
    let [gpu, cpu] = <[Device; 2]>::try_from(both.members()).unwrap();
    let want = case.solve::<f64>(&cpu).unwrap();
    let selector = scicube::DeviceSelector::between(cpu, 0, move || Some(gpu.clone()));
    assert_eq!(
        selector.compute(Precision::F64, |device| case.solve::<f64>(device)),
        Ok(want.clone())
    );
    let mut shared = case.open(&both, Precision::F64).unwrap();
    assert_eq!(shared.run(&case.input, &Watch::default()), Ok(want));
}

/// Real threads meet at the barriers, in code from the compiler that CUDA's kernels go through too.
fn gpu_schedules_agree_with_the_references(precision: Precision) {
    let Some(cpu) = testing::device(DeviceKind::Cpu, precision) else {
        return;
    };
    let device = cpu.with_limits(|limits| {
        *limits = testing::gpus()[1].1.clone();
        (limits.units, limits.busy_units) = (2, 64);
    });
    for entry in scicube::registry().entries() {
        let workload = entry.sample(SampleSize::Small, 0);
        let mut plan = workload.plan(&device, precision).unwrap();
        plan.run(&Watch::default()).unwrap();
        assert_eq!(plan.verdict().unwrap().fault, None, "{}", entry.name);
    }
}

#[test]
fn gpu_schedules_on_two_threads_f32() {
    gpu_schedules_agree_with_the_references(Precision::F32);
}

#[test]
fn gpu_schedules_on_two_threads_f64() {
    gpu_schedules_agree_with_the_references(Precision::F64);
}
