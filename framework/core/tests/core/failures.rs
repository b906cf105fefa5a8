//! A failure is an error, after which the device goes on.

use crate::accumulate::{Deal, DealLaunch};
use crate::support::*;
use scicube_core::accumulate::Accumulator;
use scicube_core::fft::{Direction, Fft};
use scicube_core::reduce::{Rows, sum};
use scicube_core::{DeviceKind, Error, device_tests, prelude::*, testing};
use std::ops::ControlFlow;

device_tests!(a_watched_device_stops_launching);

fn assert_usable(device: &Device) {
    let values = upload::<f32>(device, &[1.0, 2.0, 4.0]);
    assert_eq!(download(&sum(&values, &Rows::whole(3)).unwrap()), [7.0]);
}

#[test]
fn another_devices_array_is_an_error() {
    let [Some(cpu), Some(wgpu)] =
        [DeviceKind::Cpu, DeviceKind::Wgpu].map(|kind| testing::device(kind, Precision::F32))
    else {
        return;
    };
    for (device, other) in [(&cpu, &wgpu), (&wgpu, &cpu)] {
        let foreign = upload::<f32>(other, &[1.0; 16]);
        let fft = Fft::<f32>::new(device, 8).unwrap();
        assert_fails(
            fft.transform(&foreign, Direction::Forward),
            "another device",
        );
        assert_fails(fft.scramble(&foreign), "another device");
        let mut sums = Accumulator::<f32>::new(device, 1).unwrap();
        let added = sums.add::<Deal<f32>>(16, 2, || DealLaunch::new(foreign.arg(), 1, 1));
        assert!(matches!(added, Err(Error::Input(_))), "{added:?}");

        let own = upload::<f32>(device, &[1.0; 16]);
        sums.add::<Deal<f32>>(16, 2, || DealLaunch::new(own.arg(), 1, 1))
            .unwrap();
        assert_eq!(download(&sums.totals().unwrap()), [16.0]);
        assert_usable(device);
    }
}

/// Leaves the process 1 GiB more of address space, and asks for more in every way.
#[cfg(target_os = "linux")]
fn run_out_of_memory(kind: DeviceKind) {
    let Some(device) = &testing::device(kind, Precision::F32) else {
        return;
    };
    assert_usable(device);
    let earlier = upload::<f32>(device, &[5.0]);
    let most = process_bytes("VmSize") + (1 << 30);
    let limit = libc::rlimit {
        rlim_cur: most,
        rlim_max: most,
    };
    // SAFETY: the argument is a whole `rlimit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);

    if kind == DeviceKind::Cpu {
        let len = 900_000_000;
        let one = scicube_core::ndarray::arr1(&[1f32]);
        assert_fails(DeviceArray::<f32>::zeros(device, len), "no room left");
        assert_fails(DeviceArray::<f32>::uninit(device, len), "no room left");
        assert_fails(Accumulator::<f32>::new(device, len), "no room left");
        assert_fails(Accumulator::<u32>::new(device, len), "no room left");
        assert_fails(
            DeviceArray::from_ndarray(device, &one.broadcast(len).unwrap()),
            "no room left",
        );
        assert_fails(
            DeviceArray::<f32>::from_f64(device, (0..len).map(|_| 1.0)),
            "no room left",
        );
        let large = DeviceArray::<f32>::uninit(device, 150_000_000).unwrap();
        assert_fails(large.to_f64(), "no room left");
    }
    let mut held = Vec::new();
    let failure = loop {
        match DeviceArray::<f32>::uninit(device, 25_000_000) {
            Ok(array) if held.len() < 30 => held.push(array),
            other => break other,
        }
    };
    assert_fails(failure, "no room left");
    drop(held);
    assert_eq!(download(&earlier), [5.0]);
    assert_usable(device);
}

#[test]
#[cfg(target_os = "linux")]
fn a_cpu_outlives_a_lack_of_memory() {
    if is_alone("failures::a_cpu_outlives_a_lack_of_memory", "") {
        run_out_of_memory(DeviceKind::Cpu);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_software_gpu_outlives_a_lack_of_memory() {
    if testing::device(DeviceKind::Wgpu, Precision::F32).is_some_and(|device| !device.is_software())
    {
        return testing::skip("a real GPU's memory is not the process's");
    }
    if is_alone("failures::a_software_gpu_outlives_a_lack_of_memory", "") {
        run_out_of_memory(DeviceKind::Wgpu);
    }
}

fn a_watched_device_stops_launching<F: Real>(device: &Device) {
    let stopped = device.cancelled_by(&Watch::new(|_| ControlFlow::Break(())));
    let values = upload::<F>(&stopped, &[1.0; 4]);
    assert_eq!(sum(&values, &Rows::whole(4)).err(), Some(Error::Cancelled));
    assert_eq!(stopped.check_cancelled(), Err(Error::Cancelled));
    assert_usable(device);
}
