//! Devices and data for tests, where either may be absent.

use crate::{Device, DeviceChoice, DeviceKind, Precision};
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

/// The first device of this kind if it computes in this precision; otherwise reports a skip.
///
/// # Panics
/// If the environment has `SCICUBE_REQUIRE_DEVICES` and `cpu` or `wgpu` is missing, or lacks f32 or f64.
pub fn device(kind: DeviceKind, precision: Precision) -> Option<Device> {
    let opened = Device::open(DeviceChoice::Numbered(kind, 0));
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
