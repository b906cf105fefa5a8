//! Data and devices that several modules use.

use scicube_core::math::random::HostDraw;
use scicube_core::{Device, DeviceArray, Element, Real, Result};

/// More cubes than one axis of a wgpu grid holds.
pub const MANY_CUBES: usize = 65_535 + 8;

/// 0, 1, a prime, one past a vector and one past a cube.
pub fn awkward_sizes<T>(device: &Device) -> [usize; 5] {
    let limits = device.limits();
    [
        0,
        1,
        1009,
        limits.lanes::<T>() + 1,
        limits.units * limits.lanes::<T>() + 1,
    ]
}

/// The device with a GPU's schedules on cubes of one unit, so that many cubes cost little.
pub fn with_tiny_cubes(device: &Device) -> Device {
    device.with_limits(|limits| {
        limits.cooperative = true;
        limits.units = 1;
        limits.cubes_per_axis = 65_535;
    })
}

/// Uniform on [0, 1).
pub fn noise(len: usize, seed: u32) -> Vec<f64> {
    (0..len as u32)
        .map(|i| HostDraw::new([seed, 0], [i, 0, 0, 0]).uniform())
        .collect()
}

/// Whole numbers from −50 to 50, whose sums are exact in any order.
pub fn whole_numbers(len: usize, seed: u32) -> Vec<f64> {
    noise(len, seed)
        .iter()
        .map(|u| (101.0 * u).floor() - 50.0)
        .collect()
}

pub fn upload<F: Real>(device: &Device, values: &[f64]) -> DeviceArray<F> {
    DeviceArray::from_f64(device, values.iter().copied()).unwrap()
}

pub fn array<T: Element>(device: &Device, values: &[T]) -> DeviceArray<T> {
    DeviceArray::from_slice(device, values).unwrap()
}

pub fn download<F: Real, D: scicube_core::ndarray::Dimension>(
    array: &DeviceArray<F, D>,
) -> Vec<f64> {
    array.to_f64().unwrap()
}

/// `x` as `F` holds it.
pub fn rounded<F: Real>(x: f64) -> f64 {
    F::narrow(x).widen()
}

/// `single` in f32 and `double` in f64.
pub fn either<F: Real, T>(single: T, double: T) -> T {
    if size_of::<F>() == 4 { single } else { double }
}

/// Equality of long lists, with a failure that names only the first difference.
#[track_caller]
pub fn assert_same<T: PartialEq + std::fmt::Debug>(
    got: &[T],
    want: &[T],
    what: impl std::fmt::Debug,
) {
    assert_eq!(got.len(), want.len(), "{what:?}");
    if let Some(i) = (0..got.len()).find(|&i| got[i] != want[i]) {
        panic!("{what:?}: element {i} is {:?}, not {:?}", got[i], want[i]);
    }
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, words: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(words), "`{message}` lacks `{words}`");
}

/// For a test that needs a process of its own. The first call runs the test `name` again in one, in
/// an empty folder and after the shell's `setup`, and is false. There it is true.
#[cfg(unix)]
pub fn is_alone(name: &str, setup: &str) -> bool {
    const CHILD: &str = "SCICUBE_TEST_IS_ALONE";
    if std::env::var_os(CHILD).is_some() {
        return true;
    }
    let folder = tempfile::tempdir().unwrap();
    let output = std::process::Command::new("sh")
        .args(["-c", &format!("{setup}\nexec \"$0\" --exact {name}")])
        .arg(std::env::current_exe().unwrap())
        .current_dir(&folder)
        .env(CHILD, "1")
        .stderr(std::process::Stdio::inherit())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed"), "{}: {report}", output.status);
    false
}

/// A size in `/proc/self/status`.
#[cfg(target_os = "linux")]
pub fn process_bytes(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<u64>()
        .unwrap()
        << 10
}
