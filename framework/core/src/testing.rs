//! Devices and data for tests, where either may be absent.

use crate::device::Card;
use crate::{Device, DeviceChoice, DeviceKind, Limits, Precision};
use std::io::Write;
use std::path::PathBuf;

/// Says that the running test was skipped, past the test harness's capture of output.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    let _ = writeln!(
        std::io::stderr(),
        "SKIPPED {}: {reason}",
        thread.name().unwrap_or("a test")
    );
}

/// The device of this kind if it computes in this precision; otherwise reports a skip. It is the
/// first, unless `SCICUBE_TEST_DEVICE` gives another number. If that is `checked` or `checked:gpu`, the
/// CPU is in [checked mode](Device::checked).
///
/// # Panics
/// If the environment has `SCICUBE_REQUIRE_DEVICES` and `cpu` or `wgpu` is missing, or lacks f32 or f64.
pub fn device(kind: DeviceKind, precision: Precision) -> Option<Device> {
    let opened = Device::open(match std::env::var("SCICUBE_TEST_DEVICE") {
        Ok(name) if name.starts_with("checked") && kind == DeviceKind::Cpu => {
            name.parse().expect("it is checked or checked:gpu")
        }
        Ok(number) if !number.starts_with("checked") => DeviceChoice::Numbered(
            kind,
            number.parse().expect("SCICUBE_TEST_DEVICE is a number"),
        ),
        _ => DeviceChoice::Numbered(kind, 0),
    });
    match opened.and_then(|device| device.require(precision).map(|()| device)) {
        Ok(device) => Some(device),
        Err(error) => {
            let required = std::env::var_os("SCICUBE_REQUIRE_DEVICES").is_some()
                && matches!(kind, DeviceKind::Cpu | DeviceKind::Wgpu)
                && precision >= Precision::F32;
            assert!(!required, "SCICUBE_REQUIRE_DEVICES is set: {error}");
            skip(&error.to_string());
            None
        }
    }
}

/// The limits of an H100, of a laptop's GPU with 4 GiB, and of a software driver with the least that
/// WebGPU allows, by name: for testing a choice of schedule with no device.
pub fn gpus() -> [(&'static str, Limits); 3] {
    let nvidia = |processors, shared_kib: usize, memory_gib: usize, launch_factor| Card {
        is_software: false,
        arrays_per_kernel: 1023,
        launch_factor,
        processors: Some(processors),
        units: 1024,
        shared_bytes: shared_kib << 10,
        buffer_bytes: (memory_gib << 30) / 4,
        memory_bytes: memory_gib << 30,
        cubes_per_axis: 65_535,
    };
    let least = Card {
        is_software: true,
        arrays_per_kernel: 6,
        launch_factor: 1,
        processors: None,
        units: 256,
        shared_bytes: 16 << 10,
        buffer_bytes: 128 << 20,
        memory_bytes: usize::MAX,
        cubes_per_axis: 65_535,
    };
    [
        ("H100", nvidia(132, 227, 80, 32)),
        ("laptop", nvidia(20, 99, 4, 1)),
        ("WebGPU's minimum", least),
    ]
    .map(|(name, card)| (name, Limits::of_card(&card)))
}

/// Runs `work` on the device, and also returns the most bytes that its arrays held at once.
pub fn with_peak_bytes<R>(device: &Device, work: impl FnOnce(&Device) -> R) -> (R, usize) {
    let device = device.metered();
    (work(&device), device.memory.peak())
}

/// A file under the folder that `SCICUBE_DATA` names; reports a skip if the variable is unset.
///
/// # Panics
/// If the variable is set and the file is missing.
pub fn data(relative: &str) -> Option<PathBuf> {
    let Some(root) = std::env::var_os("SCICUBE_DATA") else {
        skip(&format!(
            "SCICUBE_DATA is not set, so there is no {relative}"
        ));
        return None;
    };
    let path = PathBuf::from(root).join(relative);
    assert!(path.exists(), "{} is missing", path.display());
    Some(path)
}

/// Makes a test for each back end and precision out of each `fn name<F: Real>(device: &Device)`:
/// `name::cpu_f32`, `name::wgpu_f64` and so on. The CUDA tests run with `--include-ignored`.
#[macro_export]
macro_rules! device_tests {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            $crate::device_tests!(@test $name cpu_f32 Cpu f32);
            $crate::device_tests!(@test $name cpu_f64 Cpu f64);
            $crate::device_tests!(@test $name wgpu_f32 Wgpu f32);
            $crate::device_tests!(@test $name wgpu_f64 Wgpu f64);
            $crate::device_tests!(@test $name cuda_f32 Cuda f32 #[ignore = "needs an NVIDIA card"]);
            $crate::device_tests!(@test $name cuda_f64 Cuda f64 #[ignore = "needs an NVIDIA card"]);
        }
    )+};
    (@test $name:ident $test:ident $kind:ident $F:ident $(#[$attribute:meta])?) => {
        #[test]
        $(#[$attribute])?
        fn $test() {
            if let Some(device) = $crate::testing::device($crate::DeviceKind::$kind, <$F as $crate::Real>::PRECISION) {
                super::$name::<$F>(&device);
            }
        }
    };
}
