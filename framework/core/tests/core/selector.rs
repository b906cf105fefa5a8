//! `auto`, with a software driver in the place of a GPU.

use scicube_core::reduce::{Rows, sum};
use scicube_core::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const SMALL: usize = 100;
const LARGE: usize = 1 << 20;

/// Adds up so many ones, and says where.
struct Count;

impl Algorithm for Count {
    const NAME: &'static str = "count";
    const SUMMARY: &'static str = "";
    type Params = ();
    type Setup = ();
    type Input = usize;
    type Output = (f64, DeviceKind);
    type Plan<F: Real> = Device;

    fn plan<F: Real>(device: &Device, (): &(), (): &()) -> Result<Device> {
        Ok(device.clone())
    }

    fn run<F: Real>(device: &mut Device, &len: &usize, _: &Watch) -> Result<Self::Output> {
        let ones = DeviceArray::from_vec(device, vec![1f32; len])?;
        Ok((sum(&ones, &Rows::whole(len))?.to_f64()?[0], device.kind()))
    }

    fn sample(_: SampleSize, _: u64) -> Case<Self> {
        Case::new((), (), SMALL)
    }

    fn cost(_: &Case<Self>, _: Precision) -> Cost {
        Cost::default()
    }
}

/// Also the number of times that it has opened the GPU.
fn selector(has_gpu: bool) -> Option<(DeviceSelector, Arc<AtomicUsize>)> {
    let cpu = testing::device(DeviceKind::Cpu, Precision::F32)?;
    let gpu = testing::device(DeviceKind::Wgpu, Precision::F32)?;
    let starts = Arc::new(AtomicUsize::new(0));
    let counted = starts.clone();
    let open = move || {
        counted.fetch_add(1, Relaxed);
        has_gpu.then(|| gpu.clone())
    };
    Some((DeviceSelector::between(cpu, LARGE / 256, open), starts))
}

fn count(selector: &DeviceSelector, precision: Precision, len: usize) -> DeviceKind {
    let job = |device: &Device| Count::run::<f32>(&mut device.clone(), &len, &Watch::default());
    let (total, kind) = selector.compute(precision, job).unwrap();
    assert_eq!(total, len as f64);
    kind
}

#[test]
fn only_a_large_job_starts_the_gpu() {
    let Some((selector, starts)) = selector(true) else {
        return;
    };
    for _ in 0..200 {
        assert_eq!(count(&selector, Precision::F32, SMALL), DeviceKind::Cpu);
    }
    assert_eq!(starts.load(Relaxed), 0);
    for len in [LARGE, SMALL] {
        assert_eq!(count(&selector, Precision::F32, len), DeviceKind::Wgpu);
    }
    assert_eq!(starts.load(Relaxed), 1);
}

#[test]
fn a_plan_moves_with_its_first_large_run() {
    let Some((selector, _)) = selector(true) else {
        return;
    };
    let mut solver = selector.open::<Count>(Precision::F32, &(), &()).unwrap();
    let found = [SMALL, LARGE, SMALL].map(|len| solver.run(&len, &Watch::default()).unwrap());
    let want = [
        (SMALL as f64, DeviceKind::Cpu),
        (LARGE as f64, DeviceKind::Wgpu),
        (SMALL as f64, DeviceKind::Wgpu),
    ];
    assert_eq!(found, want);
    assert_eq!(selector.device(Precision::F32).kind(), DeviceKind::Wgpu);
}

#[test]
fn a_large_job_stays_if_no_gpu_starts() {
    let Some((selector, starts)) = selector(false) else {
        return;
    };
    for _ in 0..2 {
        assert_eq!(count(&selector, Precision::F32, LARGE), DeviceKind::Cpu);
    }
    assert_eq!(starts.load(Relaxed), 1);
}

#[test]
fn a_run_that_the_gpu_refuses_goes_back_to_the_cpu() {
    let cpu = testing::device(DeviceKind::Cpu, Precision::F32);
    let Some((cpu, gpu)) = cpu.zip(testing::device(DeviceKind::Wgpu, Precision::F32)) else {
        return;
    };
    let small_gpu = gpu.with_limits(|limits| limits.buffer_bytes = 4 * LARGE);
    let selector = DeviceSelector::between(cpu, LARGE / 256, move || Some(small_gpu.clone()));
    let mut solver = selector.open::<Count>(Precision::F32, &(), &()).unwrap();
    for (len, kind) in [
        (2 * LARGE, DeviceKind::Cpu),
        (LARGE, DeviceKind::Wgpu),
        (2 * LARGE, DeviceKind::Cpu),
    ] {
        assert_eq!(solver.run(&len, &Watch::default()), Ok((len as f64, kind)));
        assert_eq!(selector.device(Precision::F32).kind(), kind);
    }
}
